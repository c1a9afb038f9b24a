"""Locks between processes that end with their holder, however it dies. They do not keep threads apart."""

import fcntl
import hashlib
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import sqlalchemy as sa

Held = Callable[[], object]  # raises if the lock has been lost
_POLLING = 0.1


def lock_key(subject: str) -> int:
    return int.from_bytes(hashlib.sha256(subject.encode(errors="replace")).digest()[:7])


@contextmanager
def file_lock(path: Path, subject: str, *, wait: bool = True) -> Iterator[Held | None]:
    """Each subject is one byte of an empty file, so nothing piles up."""
    descriptor, offset = _descriptor(path), lock_key(subject)
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB), 1, offset)
    except (BlockingIOError, PermissionError):
        yield None
        return
    try:
        yield lambda: None
    finally:
        fcntl.lockf(descriptor, fcntl.LOCK_UN, 1, offset)


@cache
def _descriptor(path: Path) -> int:
    """Never closed: that would drop every lock that this process has on the file."""
    return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)


@contextmanager
def advisory_lock(engine: sa.Engine, subject: str, *, wait: bool = True) -> Iterator[Held | None]:
    key = sa.cast(lock_key(subject), sa.BigInteger)
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        # A machine that vanishes would otherwise keep its locks for two hours.
        connection.exec_driver_sql("SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10")
        # A statement that waited would deadlock with a holder's CREATE INDEX CONCURRENTLY, which DBOS runs.
        while not connection.scalar(sa.select(sa.func.pg_try_advisory_lock(key))):
            if not wait:
                yield None
                return
            time.sleep(_POLLING)
        try:
            yield lambda: connection.execute(sa.select(1))
        finally:
            if not connection.invalidated:
                connection.execute(sa.select(sa.func.pg_advisory_unlock(key)))
