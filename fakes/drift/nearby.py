"""The test files in which a change can introduce drift, from the base's index."""

from __future__ import annotations

import ast
import functools
import posixpath
import re
from collections.abc import Iterator, Sequence

from ...core.git.snapshot import FileChange
from ...depgraph.changes.symbols import SymbolChange, changed_symbols
from ...depgraph.facts.records import MODULE
from ...depgraph.index.lookup import Index
from ...depgraph.index.stored import NO_CONDITION
from ...depgraph.link.marks import LAUNCHED, LIVE, MEMBERS, symbol_of
from ...depgraph.python.parsing import Unparsable
from ...suites.project import Change, Project
from .interpreter.program import TEST_SIDE, Program
from .removed_names import MANY_IMPORTERS, tests_naming_removed

FEW_TESTS = 40  # following so many costs less than choosing among them
STEPS = 6  # symbols of real code between test code and a changed symbol
UNSEEN_CALL = 3  # the steps that a method counts when no test code names it
SURE_STEPS = 3  # beyond these, the search stops at a step that would bring it to a crowd of tests
CROWD = 60
FEW_CALLERS = 8
DIRECT = 1  # within so many, a test needs no fake to go stale: it may call, import or patch the symbol
BUILDS_FAKES = re.compile(
    rb"Namespace|__new__|Mock|mocker|patch|autospec|\btype\(.*,|\bclass (?!Test)\w+(?!\w|\(.*Test)"
)
RETURNS_A_FAKE = re.compile(rb"return [\w.]*(?:Namespace|Mock|__new__)\(")
_DEF = re.compile(rb"def (\w+)")
_is_test_side = functools.cache(TEST_SIDE.search)


def nearby_tests(project: Project, change: Change, base: Program, head: Program, tests: Sequence[str]) -> list[str]:
    files = [file for file in change.files if file.path.endswith(".py")]
    if not files or len(tests) <= FEW_TESTS:
        return list(tests) if files else []
    found = {file.path for file in files}
    search = Search(project.index(base.snapshot), base, found.copy())
    for file in files:
        if posixpath.basename(file.path) == "conftest.py":
            found.update(test for test in tests if test.startswith(file.path.removesuffix("conftest.py")))
        elif file.old:
            found.update(search.around(file, head))
            found.update(tests_naming_removed(search.index, file, base, head))
    return [test for test in tests if test in found]


class Search:
    """Walks the index backwards from what changed, along the ways that the interpreter can come."""

    def __init__(self, index: Index, base: Program, changed: set[str]) -> None:
        self.index = index
        self.base = base
        self.changed = changed
        self._starts: set[int] = set()
        self._spelled_by: dict[int, int] = {}
        self._programs = {node for target in base.modules.layout.scripts.values() for node in self._nodes_of(target)}
        self._has_fakes = functools.cache(self._builds_fakes)

    def _builds_fakes(self, path: str) -> bool:
        if self._is_common(path):
            return False
        text = self.base.text(path)
        return bool(BUILDS_FAKES.search(text)) or any(name in text for name in self._common_builders)

    def _is_common(self, path: str) -> bool:
        """A helper that a large share of the tests import serves too many purposes to say anything about one."""
        index, many = self.index, max(CROWD, len(self.index.tests) // 4)
        nodes = index.find(path, MODULE)
        if index.union(nodes).bit_count() <= many:
            return False
        return len({index.path_of(user) for node in nodes for user, _ in index.incoming(node)}) > many

    @functools.cached_property
    def _common_builders(self) -> list[bytes]:
        """The functions of such helpers that hand back a fake."""
        helpers = (path for path in self.index.files if path.endswith(".py") and _is_test_side(path))
        texts = [self.base.text(path) for path in helpers if path not in self.index.bit_of and self._is_common(path)]
        functions = (part for text in texts for part in re.split(rb"\n(?=def |class )", text))
        return [found[1] for part in functions if RETURNS_A_FAKE.search(part) and (found := _DEF.match(part))]

    def _nodes_of(self, target: str) -> list[int]:
        module, _, name = target.partition(":")
        return [node for path in self.base.modules.resolve(module.strip()) for node in self.index.find(path, name)]

    def around(self, file: FileChange, head: Program) -> set[str]:
        try:
            symbols = changed_symbols(self.base.text(file.path), head.text(file.path) if file.new else None)
        except Unparsable:
            return set()  # the check names such a file
        starts = [node for symbol in symbols for node in self._affected(file.path, symbol, head)]
        callers = {test for symbol in symbols for test in self._callers(file.path, symbol, head)}
        found = self.index.paths(self._walk(starts, DIRECT))
        if len(found) <= CROWD:
            return callers.union(found)
        # Of a crowd, those with no fake matter only if they spell a name that changed.
        names = {
            part.encode() for symbol in symbols for part in symbol.name.split(".")[-1 if symbol.is_function else 0 :]
        }
        spelling = {test for test in found if any(name in self.base.text(test) for name in names)}
        return spelling.union(callers, self.index.paths(self._walk(starts, -1)))

    def _callers(self, path: str, symbol: SymbolChange, head: Program) -> list[str]:
        """The tests that name a method whose parameters change, however far away its object is made."""
        owner, _, name = symbol.name.rpartition(".")
        if not (owner and symbol.is_function) or symbol.verb == "added":
            return []
        if symbol.verb == "changed" and _parameters(self.base, path, symbol) == _parameters(head, path, symbol):
            return []
        reaching = self.index.tests_reaching(f"{path}::{symbol.name}")
        spelled = re.compile(rb"\.%s\b" % name.encode())
        found = [test for test in reaching if spelled.search(self.base.text(test))]
        is_plain = "_" not in name.strip("_")  # such as `forward` or `__init__`, which every class has
        return found if len(found) <= (FEW_CALLERS if is_plain else CROWD) else []

    def _affected(self, path: str, symbol: SymbolChange, head: Program) -> list[int]:
        index = self.index
        owner, _, name = symbol.name.rpartition(".")
        module = index.find(path, MODULE)
        if symbol.name == MODULE:  # nearly every test imports a central module; removed names are sought apart
            return module if index.union(module).bit_count() <= MANY_IMPORTERS else []
        if symbol.scope in ("docstring", "lazy", "export"):
            return []
        if symbol.verb != "added":
            nodes = index.symbol_nodes(path, symbol.name)
            return nodes + (index.symbol_nodes(path, owner) if owner and symbol.verb == "removed" else [])
        if symbol.is_function:  # it may be abstract, or override something
            matters = symbol.scope == "class" or name.startswith("__") or index.is_name_used(name)
        else:  # it may be a field that a constructor now requires
            lines = head.text(path).splitlines()[symbol.line - 1 : symbol.end_line]
            matters = not re.search(rb"=(?!\s*(\w+\.)?field\()|default", b" ".join(lines))
        return index.symbol_nodes(path, owner) if owner and matters else []

    def _walk(self, starts: list[int], direct: int) -> int:
        index, found, self._starts = self.index, 0, set(starts)
        reached: dict[int, int] = {}
        levels: list[dict[int, int]] = [{node: index.bits(node) for node in starts}, *({} for _ in range(STEPS))]
        for step, level in enumerate(levels):
            nearer = found
            while level:
                node, tests = level.popitem()
                if not (tests := tests & ~(found | reached.get(node, 0))):
                    continue
                reached[node] = reached.get(node, 0) | tests
                found |= tests & index.bit_of.get(index.path_of(node), 0)
                for source, mask, cost in self._users(node, tests & ~found, needs_fakes=step > direct):
                    if mask and step + cost <= STEPS:
                        levels[step + cost][source] = levels[step + cost].get(source, 0) | mask
            if step > SURE_STEPS and found.bit_count() > CROWD:
                return nearer
        return found

    def _users(self, node: int, tests: int, needs_fakes: bool) -> Iterator[tuple[int, int, int]]:
        """The nodes that lead to `node`, each with the tests that may come that way, and the steps that it counts."""
        index = self.index
        here, name, _ = index.place(node)
        # A module that is passed around as an object is followed only where test code fetches it by name.
        is_module_object = name.startswith(MODULE) and name != MODULE
        for source, condition in index.incoming(node) if tests else ():
            mask = tests & index.bits(source) & (-1 if condition == NO_CONDITION else index.bits(condition))
            path, label, _ = index.place(source)
            if not mask:
                continue
            if condition != NO_CONDITION and not path and (label or index.place(condition).label.endswith(LIVE)):
                # The interpreter calls a method only on an object that it saw made, so the way back is through the
                # class. Every use of the method's name would lead to nearly every test.
                if self._is_followed(condition):
                    yield condition, mask & (self._spelling(source) if label else -1), 0 if self._is_ours(here) else 1
                    yield condition, mask, 0 if self._is_ours(here) else UNSEEN_CALL
            elif self._is_ours(path) and self._is_followed(source):
                if needs_fakes and (not self._is_ours(here) or node in self._starts) and not self._has_fakes(path):
                    mask = sum(index.bit_of[test] for test in index.paths(mask) if self._has_fakes(test))
                yield source, mask, 0
            elif self._is_followed(source) and (not is_module_object or path == here):
                symbol = symbol_of(label)
                is_code = bool(path) and not label.endswith((LIVE, MEMBERS, "]")) and not symbol.isupper()
                # A table of classes or functions is no call, nor is a step within one function.
                yield source, mask, int(is_code and (path != here or symbol != symbol_of(name)))

    def _spelling(self, name: int) -> int:
        """The tests whose own code, or whose helpers' code, uses an attribute's name."""
        if name not in self._spelled_by:
            index, found = self.index, 0
            for user, _ in index.incoming(name):
                if self._is_ours(path := index.path_of(user)):
                    found |= index.bit_of.get(path) or index.bits(user)
            self._spelled_by[name] = found
        return self._spelled_by[name]

    def _is_ours(self, path: str) -> bool:
        return path in self.index.bit_of or bool(_is_test_side(path))

    def _is_followed(self, node: int) -> bool:
        """The interpreter launches no program, and runs the top level of few modules."""
        path, label, _ = self.index.place(node)
        if label == MODULE:
            return path in self.index.bit_of or path.endswith("conftest.py")
        if label.startswith(MODULE):
            return path in self.changed
        return label != LAUNCHED and node not in self._programs and bool(path or not label)


def _parameters(program: Program, path: str, method: SymbolChange) -> list[str]:
    nodes: list[ast.AST] = [program.source(path).tree]
    for part in method.name.split("."):
        nodes = [inner for node in nodes for inner in getattr(node, "body", ()) if getattr(inner, "name", "") == part]
    return [ast.dump(node.args) for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
