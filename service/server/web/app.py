"""The web application: its routes, who may use them, and what every reply carries."""

import time
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..logs import log
from ..settings import Settings
from ..storage.database import Database
from . import api, pages
from .access import reader_check
from .monitoring import Monitoring
from .webhooks import webhook_routes

# Pages have no script and load nothing from elsewhere, so text that escaped its escaping could still do nothing.
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; form-action 'self'; "
        b"frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"private, no-cache"),
]


def create_app(settings: Settings, database: Database) -> ASGIApp:
    # FastAPI's own documentation pages load scripts from elsewhere.
    app = FastAPI(title="suitegate", version=version("suitegate"), openapi_url=None)
    app.state.settings, app.state.database = settings, database
    monitoring = Monitoring(settings, database)
    is_open = settings.demo and not settings.password  # the demo shows only a scratch repository of its own
    readers = [] if is_open else [Depends(reader_check(settings.password))]
    app.include_router(webhook_routes(settings, database))
    app.include_router(api.router, dependencies=readers)
    app.include_router(monitoring.health_routes())
    app.include_router(monitoring.metrics_routes(), dependencies=readers)
    app.include_router(pages.router, dependencies=readers, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in (HTTPException, RequestValidationError, SQLAlchemyError):
        app.add_exception_handler(kind, _refuse)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
                if scope["path"] == "/webhook":
                    monitoring.webhooks.labels(message["status"]).observe(time.perf_counter() - started)
            await send(message)

        await app(scope, receive, send_with_headers)

    return guarded


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        status, message, headers = 422, " ".join(f"{e['loc'][-1]}: {e['msg']}." for e in error.errors()), None
    else:
        log.error("The database failed: %s", getattr(error, "orig", error))
        status, message, headers = 503, "The database does not answer. Try again later.", None
    if "text/html" in request.headers.get("accept", "") and not request.url.path.startswith("/api/"):
        return pages.refusal(status, message, headers)
    return JSONResponse({"error": message}, status, headers)
