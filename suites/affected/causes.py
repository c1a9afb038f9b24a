"""A cause is one reason for tests to be affected. This module holds what the finders of causes share."""

from collections.abc import Iterable
from functools import cached_property

import msgspec

from ...depgraph.index.lookup import Index
from ..planning.plan import Widening
from ..project import Change, Project
from ..registry.model import Registry, SuiteKey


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


class Inquiry:
    """One change, with the base's index at hand. The index is built only if a question needs it."""

    def __init__(self, project: Project, change: Change) -> None:
        assert change.base
        self.project = project
        self.change = change
        self.base = change.base
        self.head = change.head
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

    def reaching(self, path: str, text: str, nodes: Iterable[int], *, wider: str | None = None) -> Cause:
        """A cause for the tests that reach `nodes`. `wider` says what was not known."""
        nodes = tuple(nodes)
        widening = Widening(path, wider, everything=False) if wider else None
        return Cause(path, text, self.tests(self.index.union(nodes)), nodes, widening=widening)

    def everything(self, path: str, text: str, remedy: str = "") -> Cause:
        widening = Widening(path, f"{text}. {remedy}".strip(), everything=True)
        return Cause(path, text, frozenset(self.registry.tests), widening=widening)

    def is_named_by_the_change(self, path: str, word: str, suffixes: tuple[str, ...]) -> bool:
        """Whether another changed file holds `word`: a new file's users are then selected by their own change."""
        needle = word.encode()
        sources = self.new_sources.items()
        return any(other != path and other.endswith(suffixes) and needle in text for other, text in sources)
