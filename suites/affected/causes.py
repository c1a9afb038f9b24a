"""A cause is one reason for tests to be affected. This module holds what the finders of causes share."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec

from ...core.git.snapshot import Snapshot
from ...depgraph.index.lookup import Index
from ..planning.plan import Widening
from ..project import Change, Project
from ..registry.model import Registry, SuiteKey

if TYPE_CHECKING:
    from ...depgraph.changes.effects import TopLevels

_WORD = re.compile(rb"\w+")


class Cause(msgspec.Struct, frozen=True):
    path: str
    text: str  # a clause: "`rate` changed in shop/tax.py"
    tests: frozenset[str]
    nodes: tuple[int, ...] = ()  # in the base's index: where chains to it end
    symbol: str | None = None
    line: int = 1
    end_line: int = 1
    body_only: bool = False  # only a test that runs this function can feel it
    on_import: bool = False  # importing the module is enough to feel it
    as_text: bool = False  # the tests read the file, and need not run it
    suites: frozenset[SuiteKey] | None = None  # where set, the tests are affected only in these
    widening: Widening | None = None
    may_raise: bool = False  # only by failing on import, so that a canary can stand for the tests
    # By backend, with "" for the rest: tests that get there only across a gap, and those that cannot on that hardware.
    deferrable: dict[str, frozenset[str]] = {}
    idle: dict[str, frozenset[str]] = {}

    def sure_only_for(self, tests: frozenset[str]) -> "Cause":
        """The others feel it only if a library inspects that very object, which cannot be told: that is a gap too."""
        deferrable = {backend: across | self.tests - tests for backend, across in self.deferrable.items()}
        return msgspec.structs.replace(self, deferrable=deferrable)


class Inquiry:
    """One change, with the base's index at hand. The index is built only if a question needs it."""

    def __init__(self, project: Project, change: Change) -> None:
        assert change.base
        self.project = project
        self.change = change
        self.base = change.base
        self.head = change.head
        self._top_levels: dict[Snapshot, TopLevels] = {}
        self._sets: dict[int, frozenset[str]] = {}

    @cached_property
    def registry(self) -> Registry:
        """Asked for late, since indexing reads the tests' registrations on a core that is otherwise idle."""
        return self.project.registry(self.head)

    @cached_property
    def index(self) -> Index:
        return self.project.index(self.base)

    @cached_property
    def new_sources(self) -> dict[str, bytes]:
        return self.head.read_many(file.path for file in self.change.files)

    @cached_property
    def old_sources(self) -> dict[str, bytes]:
        return self.base.read_many(file.path for file in self.change.files if file.path.endswith((".py", ".toml")))

    def tests(self, bits: int) -> frozenset[str]:
        if bits not in self._sets:
            self._sets[bits] = frozenset(self.index.paths(bits))
        return self._sets[bits]

    def reaching(
        self, path: str, text: str, nodes: Iterable[int], *, wider: str | None = None, among: int = -1
    ) -> Cause:
        """A cause for the tests that reach `nodes`, and are `among` these. `wider` says what was not known."""
        index, nodes = self.index, tuple(nodes)
        bits, deferrable, idle = index.union(nodes) & among, {}, {}
        for backend in ("", *index.restricted) if bits else ():
            possible = index.union(nodes, index.view(backend)) & bits if backend else bits
            deferrable[backend] = self.tests(possible & ~index.union(nodes, index.view(backend, sure=True)))
            idle[backend] = self.tests(bits & ~possible)
        widening = Widening(path, wider, everything=False) if wider else None
        return Cause(path, text, self.tests(bits), nodes, widening=widening, deferrable=deferrable, idle=idle)

    def top_levels(self, snapshot: Snapshot) -> "TopLevels":
        from ...depgraph.changes.effects import TopLevels

        if snapshot not in self._top_levels:
            self._top_levels[snapshot] = TopLevels(snapshot, self.project.modules(snapshot), self.project.cache)
        return self._top_levels[snapshot]

    def everything(self, path: str, text: str, remedy: str = "") -> Cause:
        widening = Widening(path, f"{text}. {remedy}".strip(), everything=True)
        return Cause(path, text, frozenset(self.registry.tests), widening=widening)

    def is_named_by_the_change(self, path: str, word: str, suffixes: tuple[str, ...]) -> bool:
        """Whether another changed file holds `word`: a new file's users are then selected by their own change."""
        words = _WORD.findall(word.encode())
        holders = self._holders.get(max(words, key=lambda each: -len(self._holders.get(each, ())), default=b""), ())
        others = (other for other in holders if other != path and other.endswith(suffixes))
        return any(word.encode() in self.new_sources[other] for other in others)

    @cached_property
    def _holders(self) -> dict[bytes, list[str]]:
        """The changed files that hold each word of a new file's name."""
        wanted = {word for file in self.change.files if not file.old for word in _WORD.findall(file.path.encode())}
        holders: dict[bytes, list[str]] = {}
        for path, text in self.new_sources.items():
            for word in wanted.intersection(_WORD.findall(text)):
                holders.setdefault(word, []).append(path)
        return holders
