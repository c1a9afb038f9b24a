"""Forked processes for the heavy parts of indexing. Where forking is not safe, callers do the work themselves."""

import gc
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


def usable_cores() -> int:
    """1 where no fork can be made: a spawned worker would import the caller's main module, and threads can hang one."""
    if not hasattr(os, "fork") or threading.active_count() > 1:
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def collector_off() -> Iterator[None]:
    """Millions of objects are about to be made; scanning them again and again would be most of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def start_worker(parent: int) -> None:
    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=leave_with_parent, daemon=True).start()
    gc.freeze()


def compute_aside(compute: Callable[[], tuple[bytes, object]], meanwhile: Callable[[], object]) -> bytes | None:
    """Runs `compute` in a child, which exits without freeing the object that it returns beside its result.

    None if the child failed in any way; doing the work again in this process then shows why.
    """
    parent = os.getpid()
    reading, writing = os.pipe()
    child = os.fork()
    if not child:
        try:
            os.close(reading)
            start_worker(parent)
            result, _unfreed = compute()
            with open(writing, "wb") as pipe:
                pipe.write(len(result).to_bytes(8, "big"))
                pipe.write(result)
        finally:
            os._exit(0)
    try:
        os.close(writing)
        with open(reading, "rb") as pipe:
            meanwhile()
            size = int.from_bytes(pipe.read(8), "big")
            result = pipe.read(size)
        return result if size and len(result) == size else None
    finally:
        with suppress(OSError):
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
