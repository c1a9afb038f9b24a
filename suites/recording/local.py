"""The traces of this checkout's own runs, which `run` and `pytest --affected` keep in the cache folder."""

import hashlib
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from ..project import Project
from .format import SUFFIX, Trace, Unreadable
from .store import add_to, read

SWITCH = "SUITEGATE_RECORD"
KEPT_DAYS = 30  # since a checkout's last run


def is_on(project: Project) -> bool:
    return os.environ.get(SWITCH) != "0" and project.repo.root is not None and bool(project.repo.find("HEAD"))


def load(project: Project) -> list[Trace]:
    try:
        return read(_file(project)) if is_on(project) else []
    except Unreadable:
        return []


def save(project: Project, collect: Callable[[], Sequence[Trace]]) -> None:
    """Nobody asked for these traces, so no failure to keep them may change the run's result."""
    file, files = _file(project), project.snapshot(None).files
    with suppress(Exception):
        if traces := collect():
            add_to(file, traces, lambda trace: trace.test in files)
        for other in file.parent.iterdir():
            if other.stat().st_mtime < time.time() - KEPT_DAYS * 86400:
                other.unlink()


def _file(project: Project) -> Path:
    name = hashlib.sha256(os.fsencode(project.repo.git_dir.absolute())).hexdigest()[:16]
    return project.cache.folder / "recordings" / f"{name}{SUFFIX}"
