"""Records a run of `pytest --affected` from within, so that the next one is narrower."""

import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from ...core.errors import InputError
from ...suites.recording import local
from ...suites.recording.command import CommandRecorder
from ...suites.recording.session import Session
from ...suites.running.jobs import INJECTED_FOLDER
from ..planning.projects import open_project

_TRACER = pytest.StashKey[Any]()


@contextmanager
def paused(config: pytest.Config) -> Iterator[None]:
    """Planning reads the edited files, which must not be recorded as a test's use."""
    handlers = config.stash[_TRACER].handlers if _TRACER in config.stash else {}
    kept = dict(handlers)
    handlers.clear()
    try:
        yield
    finally:
        handlers.update(kept)


def start(config: pytest.Config, folder: Path) -> None:
    """Before any conftest.py is loaded, since code that was imported earlier cannot be watched."""
    if "SUITEGATE_TRACE_LOG" in os.environ:  # a worker of xdist, or a run that is being recorded from outside
        return
    try:
        project = open_project(folder)
        if not project.repo.root or not local.is_on(project):
            return
        session = Session(project.repo, project.repo.root, project.cache)
        recorder = CommandRecorder(session, project.registry(project.snapshot(None)).tests)
    except (InputError, OSError):
        return  # selection meets the same fault, and reports it
    before = {name: os.environ.get(name) for name in recorder.environment}
    os.environ.update(recorder.environment)
    sys.path.append(str(INJECTED_FOLDER))
    tracer: Any = importlib.import_module("suitegate_tracer").start(recorder.environment["SUITEGATE_TRACE_LOG"])
    config.stash[_TRACER] = tracer
    tracer.owners.plug_into(config.pluginmanager)

    def finish() -> None:
        tracer.stop()
        for name, value in before.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})
        local.save(project, lambda: recorder.traces(has_passed=False))

    config.add_cleanup(finish)
