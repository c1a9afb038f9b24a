"""How far one test is from everything that it reaches."""

import glob
import math
from collections.abc import Iterable, Sequence
from functools import cache

import msgspec

from ....core.errors import InputError
from ....core.findings import Step
from ....core.git.snapshot import Snapshot
from ....depgraph.facts.records import MODULE
from ....depgraph.index.lookup import Index
from ....suites.project import Project
from .distances import FAR, costs_from

READ = 0.3  # the nearness of a file that the test only reads as text


def _index_with(project: Project, snapshot: Snapshot, test: str) -> Index:
    """The index, with the failing file counted as a test even if the settings leave it out."""
    if test not in project.registry(snapshot).tests:
        config = msgspec.structs.replace(project.config, tests=(glob.escape(test),), not_tests=())
        project = Project(project.repo, config, project.cache, project.progress)
    index = project.index(snapshot)
    if test not in index.bit_of:
        raise InputError(f"`{test}` is not a Python test file.", "Name the file that failed with --test.")
    return index


def _fading(cost: float) -> float:
    return math.exp(-cost / 1.5)


class Reach:
    def __init__(self, project: Project, snapshot: Snapshot, test: str) -> None:
        self._index = index = _index_with(project, snapshot, test)
        self._test, self._bit = test, index.bit_of[test]
        self._costs = costs_from(index, test)
        self._readers = cache(lambda path: index.readers(path).nodes)
        self._nearness: dict[tuple[str, str], float] = {}

    def knows(self, path: str, symbol: str) -> bool:
        return not symbol or symbol in self._index.labels(path)

    def _cost(self, path: str, symbol: str) -> float:
        return self._cheapest(self._index.symbol_nodes(path, symbol) if symbol else self._index.file_nodes(path))

    def _cheapest(self, nodes: Iterable[int]) -> float:
        reached = (node for node in nodes if self._index.bits(node) & self._bit)
        return min((self._costs.get(node, FAR) for node in reached), default=math.inf)

    def is_name_used(self, name: str) -> bool:
        return self._index.is_name_used(name)

    def uses(self, path: str) -> bool:
        return self.nearness(path, "") > 0

    def nearness(self, path: str, symbol: str) -> float:
        """From 1 for what the test itself calls, falling with distance; 0 if it is not reached."""
        if (path, symbol) not in self._nearness:
            near = _fading(self._cost(path, symbol))
            if symbol == MODULE or (not symbol and path.endswith(".py")):
                near *= 0.4  # imports and other top-level lines seldom decide a result
            self._nearness[path, symbol] = max(near, READ * _fading(self._cheapest(self._readers(path))))
        return self._nearness[path, symbol]

    def only_reads(self, path: str, symbol: str) -> bool:
        """Whether the test is nearer to reading this Python file as text than to running its code."""
        return path.endswith(".py") and self._cheapest(self._readers(path)) < self._cost(path, symbol)

    def describe(self, path: str, symbol: str) -> str:
        """How the test reaches it, as words that complete "which the test …"."""
        if not path.endswith(".py"):
            return "depends on"
        if self.only_reads(path, symbol):
            return "reads as text"
        return "imports" if symbol == MODULE else "uses directly" if self._cost(path, symbol) < 0.5 else "reaches"

    def chain(self, targets: Sequence[str]) -> list[Step]:
        return next(filter(None, (self._index.chain(self._test, target) for target in targets[:3])), [])
