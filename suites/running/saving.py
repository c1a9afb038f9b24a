"""Keeps a run's reports on disk as it goes, so that even a killed run leaves whole files."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from ...core.errors import InputError
from .results import RunResults
from .runner import Observer


def save(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink() or (path.exists() and not path.is_file()):
            path.write_bytes(data)  # a device or a pipe must not be replaced
            return
        partial = path.with_name(f".{path.name}.{os.getpid()}")
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.", "Name a file in a writable folder.") from None


class Saver(Observer):
    def __init__(self, path: Path, encode: Callable[[RunResults], bytes]) -> None:
        self.path, self.encode = path, encode
        self._next = 0.0

    def progressed(self, results: RunResults) -> None:
        # A report of many thousand cases is rewritten less often, to stay a small share of the run.
        if (began := time.monotonic()) >= self._next and (self.path.is_file() or not self.path.exists()):
            self.finished(results)
            self._next = began + 20 * max(0, time.monotonic() - began - 0.05)

    def finished(self, results: RunResults) -> None:
        save(self.path, self.encode(results))
