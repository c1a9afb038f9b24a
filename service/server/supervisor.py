"""Keeps a worker process running. The worker has its own interpreter, so no analysis can hold up a webhook."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec

from .logs import log
from .settings import SECRET_VARIABLES, Settings

_RESTART_AFTER, _STOP_WITHIN = 2, 5


@contextmanager
def supervised_worker(settings: Settings) -> Iterator[None]:
    stop = threading.Event()
    thread = threading.Thread(target=_supervise, args=(settings, stop), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _supervise(settings: Settings, stop: threading.Event) -> None:
    while not stop.is_set():
        worker = _start(settings)
        while worker.poll() is None and not stop.wait(0.1):
            pass
        try:
            worker.communicate(timeout=_STOP_WITHIN)  # closes its standard input, which tells it to stop
        except subprocess.TimeoutExpired:
            worker.kill()
            worker.wait()
        if not stop.wait(_RESTART_AFTER):
            log.warning("The worker ended with status %s, and is started again.", worker.returncode)


def _start(settings: Settings) -> subprocess.Popen[bytes]:
    # Secrets go through the pipe, so that neither the list of processes nor git's environment holds them.
    environment = {name: value for name, value in os.environ.items() if name not in SECRET_VARIABLES.values()}
    command = [sys.executable, "-P", "-c", f"from {__package__}.work.worker import main; main()"]
    worker = subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, process_group=0, bufsize=0)
    assert worker.stdin
    with suppress(BrokenPipeError):
        worker.stdin.write(msgspec.json.encode(settings) + b"\n")
    return worker
