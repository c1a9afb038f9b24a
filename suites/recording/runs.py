"""What traces say about one snapshot, however many commits lie between. A set of traces is an integer."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property

from msgspec.structs import replace

from .blocks import TOP, Carried, carry, positions, split_keys
from .format import WHOLE_FILE, Trace, TraceKey, Use
from .sources import Sources


class Runs:
    def __init__(self, traces: Sequence[Trace], sources: Sources) -> None:
        """`traces` has the newest run of each test first."""
        self.traces, self.sources = traces, sources
        self.latest: dict[TraceKey, int] = {}  # the newest whole trace
        holders: dict[Use, list[int]] = defaultdict(list)
        for at, trace in enumerate(traces):
            if trace.gap is None:
                self.latest.setdefault(trace.key, 1 << at)
            for use in trace.uses:
                holders[use].append(at)
        self.uses: dict[str, list[tuple[Use, int]]] = {}
        for use, places in holders.items():
            self.uses.setdefault(use.source.path, []).append((use, sum(1 << at for at in set(places))))
        self.tests = cache(self._tests)
        self.loading = cache(self._loading)
        self.carried = cache(self._carried)

    def without_common(self) -> "Runs":
        """Only what each test was seen to use itself."""
        if not any(use.is_common for uses in self.uses.values() for use, _ in uses):
            return self
        own = (replace(trace, uses=[use for use in trace.uses if not use.is_common]) for trace in self.traces)
        return Runs(list(own), self.sources)

    def _tests(self, traces: int) -> frozenset[str]:
        return frozenset(self.traces[at].test for at in positions(traces))

    def where(self, condition: Callable[[Trace], object]) -> int:
        return sum(1 << at for at, trace in enumerate(self.traces) if condition(trace))

    def using(self, path: str, condition: Callable[[Use], object]) -> int:
        return union(traces for use, traces in self.uses.get(path, ()) if condition(use))

    def _loading(self, path: str) -> int:
        return self.using(path, lambda use: WHOLE_FILE not in use.unseen)

    def unsure_of(self, path: str, name: str) -> int:
        return self.using(path, lambda use: WHOLE_FILE in use.unseen or name in use.unseen)

    def reading(self, path: str) -> int:
        return self._by_place["reads"].get(path, 0)

    def handing_over(self, path: str) -> int:
        """The traces that named the file, or a folder above it, to another program."""
        found = self._by_place["arguments"].get(".", 0)
        while path:
            found |= self._by_place["arguments"].get(path, 0)
            path = posixpath.dirname(path)
        return found

    def listing(self, path: str) -> int:
        """The traces that would have seen the file, or its folder, come or go."""
        folder = posixpath.dirname(path)
        return union(self._by_place["listings"].get(one or ".", 0) for one in (folder, posixpath.dirname(folder)))

    @cached_property
    def _by_place(self) -> dict[str, dict[str, int]]:
        tables: dict[str, dict[str, int]] = {"reads": {}, "arguments": {}, "listings": {}}
        for at, trace in enumerate(self.traces):
            for field, table in tables.items():
                for place in getattr(trace, field):
                    table[place] = table.get(place, 0) | 1 << at
        return tables

    def is_as_recorded(self, use: Use) -> bool:
        return self.sources.snapshot.files.get(use.source.path) == use.source.blob

    def _carried(self, path: str, name: str) -> list[tuple[Carried, int]]:
        """The ways in which a function of this snapshot was run, each with its traces."""
        steps = self.sources.steps(path, name)
        if name == TOP or not steps:
            return []
        ways: dict[tuple[str, int], int] = defaultdict(int)
        for use, traces in self.uses.get(path, ()):
            if ran := use.ran.get(name):
                ways[use.source.functions.get(name, ""), ran] |= traces
        return [(carry(split_keys(keys), ran, steps), traces) for (keys, ran), traces in ways.items()]

    def running(self, path: str, name: str) -> int:
        return self.loading(path) if name == TOP else union(traces for _, traces in self.carried(path, name))

    def functions_run(self, path: str) -> set[str]:
        return {name for use, _ in self.uses.get(path, ()) for name, steps in use.ran.items() if steps}


def union(sets: Iterator[int]) -> int:
    joined = 0
    for one in sets:
        joined |= one
    return joined
