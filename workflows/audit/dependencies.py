"""Which tests depend on each file, for the audit.

Selection runs a test on any suspicion. An audit that accused on the same grounds would not be read. So where the graph
says that a large part of all tests reach a file, which guessed method calls and computed imports can bring about, only
the tests with a plain chain of imports to it count. Prose counts only for tests of the documentation.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from ...depgraph.facts.records import MODULE
from ...depgraph.facts.text import NATIVE, SCRIPTS
from ...depgraph.index.lookup import Index
from ...depgraph.link.marks import LAUNCHED
from ...depgraph.paths import is_test_side
from ..files.sources import Sources

_PROSE = (".md", ".mdx", ".rst", "LICENSE")
_TESTS_PROSE = re.compile(r"(readme|doc|markdown|tutorial|changelog|license|snippet)[^/]*$", re.IGNORECASE)
_STARTS_PROGRAMS = re.compile(r"subprocess|Popen|os\.system|[\"']bash\b")
_FOLLOWS_SETTINGS = re.compile(r"hydra|(?i:omegaconf)|load|subprocess|Popen")
_HANDLES_FILES = re.compile(
    r"(?m)^[^#\n]*?(?:open\w*\(|(?i:path|dir\b|_file|file_|folder)|(?<![a-z])(?:load|read)|glob\(|hydra|subprocess"
    r"|resources|[\"'][\w./-]*\w\.\w+[\"'])"
)
_FINDS_OWN_FILES = re.compile(
    r"(?<!getLogger\()__file__|__path__|resources|pkgutil|hydra|ROOT|BASE_DIR|(?:repo|project|package)_root"
)
_FEW_TESTS = 10
_LARGE_PART = 0.25


class Dependencies:
    """Sets of tests are the index's bits. `users` has every file that a test depends on; `direct`, its importers."""

    def __init__(self, index: Index, sources: Sources) -> None:
        self.index = index
        self._many = max(len(index.tests) * _LARGE_PART, _FEW_TESTS)
        self._behind = cache(lambda node: tuple(self._sources(node)))
        self._text = cache(lambda path: sources.text(path) or "")
        self._says = cache(lambda path, pattern: pattern.search(self._text(path)))
        self._tests_below = cache(lambda folder: sum(bit for t, bit in index.bit_of.items() if t.startswith(folder)))
        self.direct: dict[str, int] = {}
        self.users: dict[str, int] = {}
        paths = sources.paths.paths
        self._plain = self._plain_importers([path for path in paths if path.endswith(".py")])
        for path in paths:
            if path.endswith(".py"):
                self.users[path] = self._trusted(index.union(index.labels(path).values()), path)
        reads = [(path, *read) for path in paths if not path.endswith(".py") for read in self._readers(path).items()]
        sources.fetch({reader for path, reader, _ in reads if not path.endswith(NATIVE)})
        names = cache(lambda reader, folder: re.search(rf"[\"'/]{re.escape(folder)}[\"'/]", sources.text(reader) or ""))
        for path, reader, tests in reads:
            is_read = path.endswith(NATIVE) or self._may_open(reader, path)
            if is_read and (not _is_far(path, reader) or names(reader, path.partition("/")[0])):
                self.users[path] = self.users.get(path, 0) | tests
        self.users = {path: tests for path, tests in self.users.items() if tests}

    def _may_open(self, reader: str, path: str) -> bool:
        """`"actor/"` may be a metric's name, and `join(checkpoint, "model")` is no folder of the repository."""
        if not self._says(reader, _HANDLES_FILES):
            return False
        if is_test_side(reader) or path.startswith(reader.rpartition("/")[0]) or self._says(reader, _FINDS_OWN_FILES):
            return True
        text = self._text(reader)
        return path.rpartition("/")[2] in text or "/".join(path.split("/")[-3:-1]) in text

    def _trusted(self, tests: int, path: str) -> int:
        plain = self._plain.get(path, 0)
        if tests.bit_count() > self._many:
            return tests & plain
        if is_test_side(path) and tests & ~plain:  # a word in a distant test may only happen to be a helper's name
            named = self.index.union(self.index.find(path, LAUNCHED) + self.index.readers(path).nodes)
            return tests & (plain | named | self._tests_below(path.rpartition("/")[0] + "/"))
        return tests

    def _plain_importers(self, modules: list[str]) -> dict[str, int]:
        """The tests that load each module through top-level imports, after at most one import inside a function."""
        index = self.index
        top = {path: node for path in modules for node in index.find(path, MODULE) if index.bits(node)}
        top_level = set(top.values())
        imports: dict[str, list[str]] = {}
        deferred: list[tuple[int, str]] = []
        for path, node in top.items():
            for source in {source for source, _ in index.incoming(node)}:
                importer = index.path_of(source)
                if importer in index.bit_of and importer != path:
                    self.direct[path] = self.direct.get(path, 0) | index.bit_of[importer]
                if source in top_level:
                    imports.setdefault(importer, []).append(path)
                elif importer not in ("", path):
                    deferred.append((source, path))
        reached = dict(index.bit_of)
        for source, path in deferred:
            importer = index.path_of(source)
            near = index.bit_of.get(importer, 0) | self.direct.get(importer, 0)
            reached[path] = reached.get(path, 0) | (near and near & index.bits(source))
        pending = set(reached)
        while pending:
            changed = set()
            for importer in pending:
                for path in imports.get(importer, ()):
                    if (joined := reached.get(path, 0) | reached[importer]) != reached.get(path):
                        reached[path] = joined
                        changed.add(path)
            pending = changed
        return reached

    def _readers(self, path: str) -> dict[str, int]:
        """The modules that read a file, each with the tests that get there."""
        index, found = self.index, {}
        readers = index.readers(path)
        for start in readers.nodes if readers.owned else ():
            for node in self._behind(start) if index.path_of(start) in ("", path) else (start,):
                reader = index.path_of(node)
                if not path.endswith(_PROSE) or (is_test_side(reader) and _TESTS_PROSE.search(reader)):
                    found[reader] = found.get(reader, 0) | (index.bits(node) & self.users.get(reader, 0))
        return {reader: tests for reader, tests in found.items() if tests}

    def _sources(self, start: int) -> Iterator[int]:
        """The Python code behind a node, through the files that include or name one another."""
        is_script = self.index.path_of(start).endswith(SCRIPTS)
        pending: list[tuple[int, re.Pattern[str] | None]] = [(start, None)]
        seen = {start}
        while pending:
            node, needed = pending.pop()
            for source, _ in self.index.incoming(node):
                if source not in seen:
                    seen.add(source)
                    path = self.index.path_of(source)
                    if path.endswith(".py"):
                        if needed is None or self._says(path, needed):
                            yield source
                    elif not path or path.endswith(NATIVE):
                        pending.append((source, needed))
                    elif path.endswith(SCRIPTS):  # naming a script does not run it
                        pending.append((source, _STARTS_PROGRAMS))
                    elif not is_script:  # a data file runs no script
                        pending.append((source, _FOLLOWS_SETTINGS if path.endswith((".yaml", ".yml")) else needed))


def _is_far(path: str, reader: str) -> bool:
    """A data file in another top-level folder may only share its name with the one that is read."""
    return "/" in path and not path.endswith(NATIVE) and path.partition("/")[0] != reader.partition("/")[0]
