"""Answers, from recordings, which tests used a function, a file or a folder."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import PurePosixPath

from ...core.git.snapshot import Snapshot
from ...depgraph.python.parsing import Unparsable
from .format import Recording
from .functions import Functions


class Sources:
    """Parses each version of a file once."""

    def __init__(self) -> None:
        self._parsed: dict[str, Functions | None] = {}

    def functions(self, snapshot: Snapshot, path: str) -> Functions | None:
        """None where the file is absent, is not Python, or cannot be parsed."""
        blob = snapshot.files.get(path)
        if blob is None or not path.endswith(".py"):
            return None
        if blob not in self._parsed:
            source = snapshot.read_many([path]).get(path)
            try:
                self._parsed[blob] = None if source is None else Functions(source)
            except (Unparsable, RecursionError):
                self._parsed[blob] = None
        return self._parsed[blob]


class Uses:
    """Each recording comes with the snapshot of its commit, which gives its line numbers their meaning."""

    def __init__(self, recordings: Sequence[tuple[Recording, Snapshot]], sources: Sources) -> None:
        self.recordings, self.sources = recordings, sources
        self._traces = [trace for recording, _ in recordings for trace in recording.traces]
        self._runners = cache(self._find_runners)

    def loading(self, path: str) -> set[str]:
        return {trace.test for trace in self._traces if path in trace.calls}

    def reading(self, path: str) -> set[str]:
        return {trace.test for trace in self._traces if path in trace.reads}

    def handing_over(self, path: str) -> set[str]:
        """The tests that named the file, or a folder above it, to another program."""
        places = {path, *map(str, PurePosixPath(path).parents)}
        return {trace.test for trace in self._traces if not places.isdisjoint(trace.arguments)}

    def listing(self, path: str) -> set[str]:
        """The tests that would have seen the file, or its folder, come or go."""
        folder = posixpath.dirname(path)
        around = {folder or ".", posixpath.dirname(folder) or "."}
        return {trace.test for trace in self._traces if not around.isdisjoint(trace.listings)}

    def running(self, path: str, name: str) -> set[str]:
        runners = self._runners(path)
        return runners.get(name, set()) | runners.get(None, set())

    def functions_run(self, path: str) -> list[str]:
        return [name for name in self._runners(path) if name]

    def _find_runners(self, path: str) -> dict[str | None, set[str]]:
        """Under None stand the tests that may have run anything in the file."""
        runners: dict[str | None, set[str]] = defaultdict(set)
        for recording, snapshot in self.recordings:
            for trace in recording.traces:
                if lines := trace.calls.get(path):
                    functions = self.sources.functions(snapshot, path)
                    for name in functions.at(lines) if functions else [None]:
                        runners[name].add(trace.test)
        return runners
