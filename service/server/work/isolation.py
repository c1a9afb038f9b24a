"""Runs each job in a process of its own, forked from one that has everything imported.

A job then has one thread, so a cold index may fork its pool; it gives its memory back; its locks end with it; and
a stranger's pull request that hangs or kills the analysis takes nothing else with it.
"""

import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Literal, NamedTuple

from sqlalchemy.exc import OperationalError

from ....core.errors import InputError
from ....core.git.repository import setting_variables
from ...github.transport import GitHubError, Unavailable
from ..events import Stage
from ..logs import log, redactor, start_logging
from ..settings import Settings
from .job import Job
from .stages import STAGES

TIME_LIMIT = 30 * 60
_NICENESS = 5  # webhooks come first

Kind = Literal["done", "unavailable", "unauthorized", "fault", "died"]


class StageResult(NamedTuple):
    kind: Kind
    note: str


def outcome_of(error: Exception) -> StageResult:
    if isinstance(error, OperationalError):
        return StageResult("unavailable", f"The database does not answer: {error.orig}")
    if not isinstance(error, InputError):
        log.error("Internal error", exc_info=error)
        return StageResult("fault", f"Internal error: {error!r}")
    refused = isinstance(error, GitHubError) and error.status == 401
    kind = "unavailable" if isinstance(error, Unavailable) else "unauthorized" if refused else "fault"
    return StageResult(kind, f"{error.message} {error.remedy}".strip())


class Isolation:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings.without_github_credentials()
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload([f"{__package__}.preloaded"])
        self._lock = threading.Lock()  # multiprocessing reaps other threads' children when it starts one

    def run(self, stage: Stage, repository: str, token: str, name: str = "", document: bytes = b"{}") -> StageResult:
        reader, writer = self._context.Pipe(duplex=False)
        arguments = (writer, stage, self._settings, repository, token, name, document)
        process = self._context.Process(target=_run, args=arguments)
        with reader:
            with writer, self._lock:
                process.start()
            try:
                return reader.recv()
            except EOFError:
                with self._lock:  # `stop` keeps it: a job that it killed has no outcome, and is resumed later
                    _kill(process.pid)  # ends any git that the job had started
                return StageResult("died", f"The process of the stage `{stage}` was killed, or ran out of time.")

    def stop(self) -> None:
        """Kill every job, and start no other."""
        self._lock.acquire()
        for process in multiprocessing.active_children():
            process.kill()
            _kill(process.pid)


def _kill(group: int | None) -> None:
    if group:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGKILL)


def _run(
    pipe: Connection, stage: Stage, settings: Settings, repository: str, token: str, name: str, document: bytes
) -> None:
    os.setpgrp()
    os.nice(_NICENESS)
    signal.alarm(TIME_LIMIT)
    start_logging(settings, token)
    os.environ.update(setting_variables(("safe.bareRepository", "all")))  # a job opens only the service's own mirror
    try:
        job = Job(settings, repository, token, name, document)
        outcome = StageResult("done", " ".join(STAGES[stage](job)))
        job.database.engine.dispose()
    except Exception as error:
        outcome = outcome_of(error)
    with suppress(BrokenPipeError):  # the worker was killed, and its successor will run this again
        pipe.send(StageResult(outcome.kind, redactor(settings, token)(outcome.note)))
