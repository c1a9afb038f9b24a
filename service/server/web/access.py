"""Who may read: whoever has the password. FastAPI's `HTTPBasic` is not used: it refuses all but ASCII."""

import base64
import hmac
from collections.abc import Awaitable, Callable
from contextlib import suppress

from fastapi import HTTPException, Request


def reader_check(password: str) -> Callable[[Request], Awaitable[None]]:
    async def check(request: Request) -> None:
        if not password or not hmac.compare_digest(_given(request), password.encode(errors="surrogateescape")):
            challenge = {"WWW-Authenticate": 'Basic realm="suitegate", charset="UTF-8"'}
            raise HTTPException(401, "Give the service's password, with any user name or as a bearer token.", challenge)

    return check


def _given(request: Request) -> bytes:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.encode("latin-1") if scheme.lower() == "bearer" else b""
