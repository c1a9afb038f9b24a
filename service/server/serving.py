"""Starts the parts of the service that its role asks for, and runs until a signal stops it."""

import gc
import signal
import socket
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec
import uvicorn

from ...core.errors import InputError
from .connections import MAX_CONNECTIONS, WatchedConnection
from .logs import log, start_logging
from .password import PASSWORD_FILE, stored_password
from .settings import Settings, check
from .storage.migrating import open_database
from .supervisor import supervised_worker
from .web.app import create_app


def serve(settings: Settings) -> None:
    check(settings)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        listener = None if settings.role == "worker" else stack.enter_context(_listen(settings))
        if settings.demo:
            from .demo import own_folder

            data = settings.data or stack.enter_context(tempfile.TemporaryDirectory(prefix="suitegate-demo-"))
            settings = msgspec.structs.replace(settings, data=str(stack.enter_context(own_folder(Path(data)))))
        database = open_database(settings)
        needs_password = listener is not None and not settings.password and not settings.demo
        if needs_password:
            settings = msgspec.structs.replace(settings, password=stored_password(settings, database))
        start_logging(settings)
        if needs_password:
            log.info("The dashboard's password is in %s.", settings.folder / PASSWORD_FILE)
        if settings.demo:
            from .demo import fill

            log.info("Replaying the demo's incidents.")
            fill(database, Path(settings.data))
        elif settings.role != "web":
            stack.enter_context(supervised_worker(settings))
        if listener is None:
            log.info("Working for %s.", ", ".join(settings.repositories))
            while True:
                signal.pause()
        config = uvicorn.Config(
            create_app(settings, database),
            http=WatchedConnection,
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            limit_concurrency=MAX_CONNECTIONS,
            timeout_graceful_shutdown=3,
        )
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        log.info("Serving on http://%s:%s", host, listener.getsockname()[1])
        gc.freeze()  # else a full collection of all that is imported stalls the webhooks behind it
        sys.setswitchinterval(0.001)  # a webhook needs the interpreter several times, and a busy page holds it
        uvicorn.Server(config).run([listener])


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {settings.host}, port {settings.port}: {error.strerror}.",
            "Choose another --host or --port.",
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # else a reply's body waits 40 ms for an ACK
    return listener
