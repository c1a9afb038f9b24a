"""Takes webhooks in. A delivery is on disk before it is answered, and a refused one changes nothing."""

import asyncio
import hmac
import re
from tempfile import SpooledTemporaryFile
from urllib.parse import unquote_to_bytes

import msgspec
from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from ...github.records import Event
from ..events import stages_for
from ..settings import Settings
from ..storage.database import Database
from ..storage.inbox import Arrival
from .intake import Intake

MAX_BODY = 25 << 20  # GitHub sends nothing larger
READ_WITHIN = 10  # seconds, after which GitHub has given up too
HANDLED = ("pull_request", "workflow_run", "issue_comment", "push")
_IN_MEMORY = 256 << 10  # of a body whose signature is not known yet
_TOO_LARGE = f"The body is over {MAX_BODY >> 20} MiB, which is more than GitHub sends."
_BAD_SIGNATURE = "The signature is missing or wrong. Give GitHub and SUITEGATE_WEBHOOK_SECRET the same secret."


def webhook_routes(settings: Settings, database: Database) -> APIRouter:
    router, intake = APIRouter(), Intake(database)

    @router.post("/webhook", include_in_schema=False)
    async def receive(request: Request) -> JSONResponse:
        body = await _signed_body(request, settings.webhook_secret)
        name, key = request.headers.get("x-github-event", ""), request.headers.get("x-github-delivery", "")
        if not name or not re.fullmatch(r"[\w-]{1,100}", key, re.ASCII):
            raise HTTPException(400, "A webhook needs the headers X-GitHub-Event and X-GitHub-Delivery.")
        event = _decode(body, name)
        if event is None:
            return JSONResponse({"status": "ignored"})
        repository = event.repository.full_name.lower() if event.repository else ""
        if repository not in settings.repositories:
            raise HTTPException(404, "This repository is not served here. Allow it with --repository.")
        if not stages_for(name, event):
            return JSONResponse({"status": "ignored"})
        new = await asyncio.wrap_future(intake.store(Arrival(key, repository, name, msgspec.json.encode(event))))
        return JSONResponse({"status": "stored" if new else "duplicate"}, 202 if new else 200)

    return router


async def _signed_body(request: Request, secret: str) -> bytes:
    signature = request.headers.get("x-hub-signature-256", "")
    if not secret or not re.fullmatch(r"sha256=[0-9a-f]{64}", signature):
        raise HTTPException(401, _BAD_SIGNATURE)
    if int(request.headers.get("content-length", 0)) > MAX_BODY:
        raise HTTPException(413, _TOO_LARGE, {"Connection": "close"})
    digest = hmac.new(secret.encode(errors="surrogateescape"), digestmod="sha256")
    with SpooledTemporaryFile(_IN_MEMORY) as body:
        try:
            async with asyncio.timeout(READ_WITHIN):
                async for chunk in request.stream():
                    if body.tell() + len(chunk) > MAX_BODY:
                        raise HTTPException(413, _TOO_LARGE, {"Connection": "close"})
                    digest.update(chunk)
                    body.write(chunk)
        except (TimeoutError, ClientDisconnect):
            raise HTTPException(408, f"The body did not arrive in {READ_WITHIN} s.", {"Connection": "close"}) from None
        if not hmac.compare_digest(signature, f"sha256={digest.hexdigest()}"):
            raise HTTPException(401, _BAD_SIGNATURE)
        body.seek(0)
        return body.read()


def _decode(body: bytes, name: str) -> Event | None:
    """Only the fields that suitegate reads. None for a well-formed event of another kind."""
    if body.startswith(b"payload="):  # the default for a repository's webhook is a form
        body = unquote_to_bytes(body.removeprefix(b"payload=").replace(b"+", b" "))
    try:
        if name not in HANDLED:
            msgspec.json.decode(body, type=dict[str, msgspec.Raw])
            return None
        event = msgspec.json.decode(body, type=Event)
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise HTTPException(400, f"The body is not a GitHub event: {str(error)[:200]}.") from None
    subjects = (event.pull_request, event.workflow_run, event.issue and event.comment, event.ref)
    if not event.repository or not subjects[HANDLED.index(name)]:
        raise HTTPException(400, f"The body is not a {name} event of a repository.")
    return event
