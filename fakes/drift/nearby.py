"""The test files in which a change can introduce drift, from the base's index."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator

from ...core.snapshot import FileChange
from ...depgraph.graph import LAUNCHED, LIVE, MEMBERS
from ...depgraph.index import Index
from ...depgraph.modules import stem_of
from ...depgraph.stored import NO_CONDITION
from ...suites.causes import Inquiry
from ...suites.project import Change, Project
from ...suites.source_causes import code_causes
from .interpreter.program import TEST_SIDE, Program

CALLS = 6  # functions of real code between a test's own code and a changed symbol
WORD = re.compile(rb"\w+")


def nearby_tests(project: Project, change: Change, base: Program, head: Program) -> set[str]:
    files = [file for file in change.files if file.path.endswith(".py")]
    if not files:
        return set()
    inquiry = Inquiry(project, change)
    index, known = inquiry.index, inquiry.registry.tests.keys()
    found = {file.path for file in files}
    starts: set[int] = set()
    for file in files:
        for cause in code_causes(inquiry, file):
            if cause.widening and not TEST_SIDE.search(file.path):
                continue
            # Nearly every test imports a central module; what its top level can break, `_naming` finds.
            wide = cause.on_import and not TEST_SIDE.search(file.path)
            starts.update(node for node in cause.nodes if not (wide and index.place(node).label.startswith("<")))
            found.update(() if cause.nodes else cause.tests)
        found.update(_naming(index, file, base, head))
    return (found | set(index.paths(_within_reach(index, starts)))) & known


def _within_reach(index: Index, starts: Iterable[int]) -> int:
    """The tests that get to `starts` in their own process, through few enough functions of real code."""
    reached: dict[int, int] = {}
    level = {node: index.bits(node) for node in starts}
    found, sides = 0, {}
    for _ in range(CALLS + 1):
        following: dict[int, int] = {}
        while level:
            node, tests = level.popitem()
            if not (tests := tests & ~(found | reached.get(node, 0))):
                continue
            reached[node] = reached.get(node, 0) | tests
            path = index.path_of(node)
            if path not in sides:
                sides[path] = path in index.bit_of or TEST_SIDE.search(path) is not None
            if sides[path]:
                found |= tests
                continue
            for source, condition in index.incoming(node):
                mask = tests & index.bits(source) & (-1 if condition == NO_CONDITION else index.bits(condition))
                if mask and (label := index.place(source).label) != LAUNCHED:
                    queue = level if not index.path_of(source) or label.endswith((LIVE, MEMBERS)) else following
                    queue[source] = queue.get(source, 0) | mask
        level = following
    return found


def _naming(index: Index, file: FileChange, base: Program, head: Program) -> Iterator[str]:
    """The tests whose code, or whose helpers' code, spells a module or a global that the change removes."""
    if not file.old:
        return
    folder, name = posixpath.split(stem_of(file.path))
    gone = {name} if not file.new else base.source(file.path).scope.keys() - head.source(file.path).scope.keys()
    if not gone:
        return
    wanted = {word.encode() for word in gone}
    owners = (name.encode(), posixpath.basename(folder).encode())
    users = set(index.tests_using(file.path))
    head.read_everything()
    for path in head.snapshot.files:
        if path in users or (path.endswith(".py") and path not in index.bit_of and TEST_SIDE.search(path)):
            text = head.text(path)
            spells = any(owner in text for owner in owners) and any(word in text for word in wanted)
            if spells and not wanted.isdisjoint(WORD.findall(text)):
                yield from [path] if path in users else users.intersection(index.tests_using(path))
