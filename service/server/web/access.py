"""Who may read: whoever has the password, or, where there is none, this machine alone."""

import base64
import hmac
from collections.abc import Awaitable, Callable
from contextlib import suppress

from fastapi import HTTPException, Request

from ..settings import is_loopback

_PROXIED = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip", "via")


def reader_check(password: str) -> Callable[[Request], Awaitable[None]]:
    async def check(request: Request) -> None:
        if not password:
            if not _is_local(request):
                raise HTTPException(403, "Only this machine may read this. Set SUITEGATE_PASSWORD to open it wider.")
        elif not hmac.compare_digest(_given(request), password.encode(errors="surrogateescape")):
            challenge = {"WWW-Authenticate": 'Basic realm="suitegate", charset="UTF-8"'}
            raise HTTPException(401, "Give SUITEGATE_PASSWORD, with any user name or as a bearer token.", challenge)

    return check


def _is_local(request: Request) -> bool:
    """A tunnel for webhooks also arrives on loopback, and so does a web page whose name is made to point there."""
    host = request.headers.get("host", "").lower()
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    return is_loopback(name) and not any(header in request.headers for header in _PROXIED)


def _given(request: Request) -> bytes:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.encode("latin-1") if scheme.lower() == "bearer" else b""
