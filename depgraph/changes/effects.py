"""The state that a top level changes as it runs: tables and variables of the repository, or something unknown."""

import ast
from collections.abc import Iterable

import msgspec

from ...core.cache import Cache
from ...core.git.snapshot import Snapshot
from ..facts.store import FactsOnDemand
from ..libraries import is_familiar
from ..link.following import Follower, TooLong
from ..link.graph import Graph
from ..link.hierarchy import Hierarchy
from ..link.imports import imports_of
from ..link.names import Definition, Names
from ..link.sources import Sources
from ..link.values import FRESH, OPERATORS, Frame, Given, Method
from ..python.modules import ModuleMap
from ..python.syntax import Function, blocks_of, defaults, heads_of, is_main_guard, is_type_checking, text_of

_SUBJECT = Given(0)


class Effects(msgspec.Struct):
    variables: set[tuple[str, str]] = set()  # by file and name
    fields: set[str] = set()
    operators: set[str] = set()  # the words in a statement that files something with a library
    bases: set[tuple[str, str]] = set()  # classes that gain or lose a subclass
    unknown: str = ""  # a clause: "calls `atexit.register`"

    def add(self, other: "Effects") -> None:
        self.variables |= other.variables
        self.fields |= other.fields
        self.operators |= other.operators
        self.bases |= other.bases
        self.unknown = self.unknown or other.unknown


class TopLevels:
    """The modules of one snapshot. Only those that a question leads to are read."""

    def __init__(self, snapshot: Snapshot, modules: ModuleMap, cache: Cache) -> None:
        self.names = Names(FactsOnDemand(snapshot, cache), modules, Graph())
        self._hierarchy = Hierarchy(self.names)
        self._sources = Sources(snapshot.read_many)
        self._modules: dict[str, Effects] = {}

    def imports(self, path: str) -> list[tuple[str, bool]]:
        return imports_of(self.names, path) if self.names.is_python(path) else []

    def unfamiliar_imports(self, path: str) -> set[str]:
        """The outside libraries that it imports, whose import may change anything."""
        modules = (chain.partition(":")[0] for chain, _ in self.names.facts[path].order)
        outside = (name for name in modules if name[0] != "." and not self.names.modules.start(name, path)[0])
        return {name.partition(".")[0] for name in outside if not is_familiar(name)}

    def of_module(self, path: str) -> Effects:
        """Of its own statements, without those of the modules that it imports."""
        if path not in self._modules:
            error = self.names.facts[path].error
            found = self.of_statements(path, [("", node) for node in self._sources.top_level(path)], whole=True)
            self._modules[path] = Effects(unknown="cannot be parsed") if error else found
        return self._modules[path]

    def of_statements(self, path: str, statements: Iterable[tuple[str, ast.stmt]], whole: bool = False) -> Effects:
        """Each comes with the qualified name that it defines. Unless `whole`, a class stands for its first line."""
        effects = Effects()
        for name, node in statements:
            follower = Follower(self.names, self._hierarchy, self._sources, every_call=True)
            follower.subject = _SUBJECT
            frame = Frame(self.names.module(path))
            try:
                self._run(follower, node, frame, name.rpartition(".")[0], effects, whole)
            except (TooLong, RecursionError):
                follower.unknown_effect = "runs too much code to follow"
            effects.unknown = effects.unknown or follower.unknown_effect
            for table in follower.written:
                if isinstance(table, Definition):
                    effects.variables.add((table.path, table.symbol.name))
                elif table != OPERATORS:
                    effects.fields.add(table)
                else:
                    words = (text_of(part) or getattr(part, "id", "") for part in ast.walk(node))
                    effects.operators.update(word.rpartition("::")[2] for word in words if word)
        return effects

    def _run(self, follower: Follower, node: ast.stmt, frame: Frame, owner: str, into: Effects, whole: bool) -> None:
        if isinstance(node, ast.If | ast.Try):
            is_idle = isinstance(node, ast.If) and (is_type_checking(node) or is_main_guard(node))
            for head in heads_of(node):
                follower.value(head, frame)
            for inner in (statement for block in blocks_of(node)[is_idle:] for statement in block):
                self._run(follower, inner, frame, owner, into, whole)
        elif isinstance(node, Function | ast.ClassDef):
            for part in defaults(node) if isinstance(node, Function) else (*node.bases, *node.keywords):
                follower.value(part, frame)
            for decorator in node.decorator_list:
                if not (owner and getattr(decorator, "attr", "") in ("setter", "getter", "deleter")):
                    follower.call(follower.value(decorator, frame), [frozenset([_SUBJECT])], {}, frame)
            if isinstance(node, ast.ClassDef):
                name = f"{owner}.{node.name}".lstrip(".")
                self._create(follower, node, name, frame, into)
                body = Frame(frame.function, frame)
                for inner in node.body if whole else ():
                    self._run(follower, inner, body, name, into, whole)
        else:
            follower.statement(node, frame)

    def _create(self, follower: Follower, node: ast.ClassDef, name: str, frame: Frame, into: Effects) -> None:
        hierarchy = self._hierarchy
        for cls in (each for each in self.names.definitions[frame.function.path] if each.symbol.name == name):
            is_kept = hierarchy.is_open(cls) and "keeps_no_subclass" not in hierarchy.roles(cls)
            if hierarchy.is_seen_by_metaclass(cls) or (is_kept and not all(map(is_familiar, hierarchy.outside(cls)))):
                into.unknown = into.unknown or f"creates `{name}`, which its base or metaclass may keep"
            keywords = {keyword.arg or "*": frozenset([FRESH]) for keyword in node.keywords}
            for base in hierarchy.lineage(cls)[1:]:
                into.bases.add((base.path, base.symbol.name))
                if hook := base.members.get("__init_subclass__"):
                    follower.call(frozenset([Method(hook, frozenset([_SUBJECT]))]), [], {**keywords}, frame)
