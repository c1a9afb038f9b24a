"""Keeps a run's reports on disk as it goes, so that even a killed run leaves whole files."""

import time
from collections.abc import Callable
from pathlib import Path

from ...core.files import is_stream, write_file
from .results import RunResults
from .runner import Observer


class Saver(Observer):
    def __init__(self, path: Path, encode: Callable[[RunResults], bytes]) -> None:
        self.path, self.encode = path, encode
        self._next = 0.0

    def progressed(self, results: RunResults) -> None:
        # A report of many thousand cases is rewritten less often, to stay a small share of the run.
        if (began := time.monotonic()) >= self._next and not is_stream(self.path):
            self.finished(results)
            self._next = began + 20 * max(0, time.monotonic() - began - 0.05)

    def finished(self, results: RunResults) -> None:
        write_file(self.path, self.encode(results))
