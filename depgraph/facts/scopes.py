"""Keeps the references of one piece of code, with local names told from global ones."""

import ast
import builtins
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from ..libraries import FIXTURES
from ..python.syntax import chain_of
from .records import ANY_FIELD, ANY_MEMBER, KEY, OWN_CLASS, UNKNOWN, Call, Guard, Is, Lookup, Text, Use, Uses, Value
from .strings import pattern_of

BUILT_IN = frozenset(name for name in dir(builtins) if name[0] != "_" or name == "__import__")
_IGNORED_FIELDS = {"ctx", "op", "ops", "type_comment", "kind"}
_child_fields: dict[type, tuple[str, ...]] = {}
_SELF = Value(Is.SELF)
_MAX_HELD = 32
_HOLDING: dict[type, tuple[str, ...]] = {
    **dict.fromkeys((ast.List, ast.Tuple, ast.Set), ("elts",)),
    **dict.fromkeys((ast.Dict, ast.BoolOp), ("values",)),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.GeneratorExp), ("elt",)),
    **dict.fromkeys((ast.DictComp, ast.Starred), ("value",)),
    ast.Lambda: ("body",),
    ast.IfExp: ("body", "orelse"),
}


class FileContext:
    """What the collectors of one file share."""

    def __init__(self, executes: bool, sets_attributes: bool) -> None:
        self.sets_attributes = sets_attributes
        self.executes = executes  # it runs source that it puts together, which may name anything in the file
        self.constants: dict[str, str] = {}  # top-level variables that hold a known pattern
        self.imported: dict[str, list[str]] = {}
        self.built_in = set(BUILT_IN)  # those that the file does not define
        self.loggers: set[str] = set()
        self.spawns = self.republishes = self.is_lazy = False


class Part:
    """What is gathered for one `Uses`."""

    __slots__ = ("calls", "lookups", "names", "own", "receivers", "refs", "texts", "words")

    def __init__(self) -> None:
        self.refs: set[tuple[int, str]] = set()
        self.names: set[str] = set()
        self.own: set[str] = set()
        self.words: set[str] = set()
        self.texts: set[tuple[int, str]] = set()
        self.calls: dict[Call, None] = {}
        self.lookups: dict[Lookup, None] = {}
        self.receivers: set[tuple[str, str]] = set()

    def finish(self, rebound: set[str] | frozenset[str] = frozenset()) -> Uses:
        """A parameter in `rebound` is assigned to, so it need not be what the caller gave."""
        calls, lookups = [*self.calls], [*self.lookups]
        if rebound:
            lost = {Value(Is.PARAMETER, name) for name in rebound}
            for at, call in enumerate(calls):
                if not lost.isdisjoint(call.arguments):
                    arguments = tuple(UNKNOWN if value in lost else value for value in call.arguments)
                    calls[at] = Call(call.callee, arguments, call.keywords, call.spread)
            lookups = [Lookup(each.meaning, each.target, UNKNOWN) if each.key in lost else each for each in lookups]
        names, own, words = sorted(self.names), sorted(self.own), sorted(self.words)
        return Uses(sorted(self.refs), names, own, words, sorted(self.texts), calls, lookups, sorted(self.receivers))


class Scope:
    __slots__ = ("bound", "constants", "holds", "imports", "made", "outer", "rebound", "shared", "uses")

    def __init__(self, bound: Iterable[str] = ()) -> None:
        self.bound = set(bound)
        self.rebound: set[str] = set()
        self.shared: set[str] = set()  # declared global or nonlocal
        self.imports: dict[str, list[str]] = {}
        self.constants: dict[str, str] = {}
        self.made: dict[str, Value] = {}  # what a variable was given
        self.holds: dict[str, list[Value]] = {}  # the objects that were put in a variable, or that it goes through
        self.uses: list[tuple[str, str, Part]] = []  # attributes of those variables
        self.outer: list[tuple[str, int, str, Part]] = []  # references that were taken for global ones


class ScopedUses:
    """Nested functions and classes count as part of the code that holds them."""

    handlers: ClassVar[dict[type, Callable[[Any, Any], None]]] = {}  # by the type of node

    def __init__(self, context: FileContext) -> None:
        self.context = context
        self.scopes: list[Scope] = []  # empty at the top level
        self.part = Part()
        self.branches: list[tuple[Guard, Part, int, int, int]] = []
        self.branch = -1
        self.parameters: set[str] = set()  # of the outermost function
        self.rebound: set[str] = set()
        self.stored: set[str] = set()  # global names that are assigned
        self.receiver = ""

    def visit(self, node: Any) -> None:
        handler = self.handlers.get(type(node))
        if handler:
            handler(self, node)
        else:
            self.visit_children(node)

    def visit_children(self, node: ast.AST) -> None:
        fields = _child_fields.get(type(node))
        if fields is None:
            fields = _child_fields[type(node)] = tuple(name for name in node._fields if name not in _IGNORED_FIELDS)
        for field in fields:
            child = getattr(node, field)
            if type(child) is list:
                for item in child:
                    if isinstance(item, ast.AST):
                        self.visit(item)
            elif isinstance(child, ast.AST):
                self.visit(child)

    def visit_all(self, nodes: Iterable[ast.AST]) -> None:
        for node in nodes:
            self.visit(node)

    def open_branch(self, guard: Guard, line: int, end_line: int) -> tuple[Part, int]:
        """Gives what `close_branch` needs."""
        outer = self.part, self.branch
        self.part = Part()
        self.branches.append((guard, self.part, self.branch, line, end_line))
        self.branch = len(self.branches) - 1
        return outer

    def close_branch(self, outer: tuple[Part, int]) -> None:
        self.part, self.branch = outer

    def scope_of(self, name: str) -> Scope | None:
        for scope in reversed(self.scopes):
            if name in scope.bound or name in scope.imports:
                return scope
        return None

    def bind(self, name: str) -> None:
        if not self.scopes:
            self.stored.add(name)
            return
        scope = self.scopes[-1]
        if name in scope.shared:
            scope = self.scope_of(name)
            if scope is None:
                self.part.refs.add((Use.REPLACE, name))
                return
        if name in scope.bound:
            scope.rebound.add(name)
            scope.constants.pop(name, None)
        scope.bound.add(name)

    def refer(self, use: int, chain: str) -> None:
        root, _, rest = chain.partition(".")
        scope = self.scope_of(root)
        if scope is None:
            if root not in self.context.built_in or rest:
                self.part.refs.add((use, chain))
                if self.scopes:
                    self.scopes[0].outer.append((root, use, rest, self.part))
            return
        for start in scope.imports.get(root, ()):
            self.part.refs.add((Use.VALUE if use == Use.CALL and root in scope.bound else use, joined(start, rest)))
        if root not in scope.bound:
            return
        if root == self.receiver:
            self._on_receiver(use, rest)
        elif rest and root in scope.made:
            scope.uses.append((root, rest, self.part))
        elif rest:
            self.part.names.update(rest.split("."))

    def _on_receiver(self, use: int, rest: str) -> None:
        own = self.part.own
        if rest:
            name, *attributes = rest.split(".")
            own.add(OWN_CLASS if name == "__class__" and not attributes and use <= Use.CALL else name)
            self.part.names.update(attributes)
        elif use <= Use.CALL and self.receiver != "self":
            own.add(OWN_CLASS)
        elif use == Use.MEMBERS:
            own.add(ANY_MEMBER)
        elif use == Use.FIELDS:
            own.add(ANY_FIELD)

    def global_chain(self, chain: str) -> str:
        """The chain as the linker can resolve it. Empty if it starts at a local variable."""
        root, _, rest = chain.partition(".")
        scope = self.scope_of(root)
        if scope is None:
            return chain
        starts = scope.imports.get(root, ())
        return joined(starts[0], rest) if len(starts) == 1 and root not in scope.bound else ""

    def full_name(self, chain: str) -> str:
        """`functools.wraps` for `wraps`, if that is how the file imported it. Empty for anything of its own."""
        root, _, rest = chain.partition(".")
        scope = self.scope_of(root)
        if scope and root in scope.bound:
            return f"pytest.{chain}" if root in FIXTURES and rest else ""
        if starts := (scope.imports if scope else self.context.imported).get(root):
            return joined(starts[0], rest).replace(":", ".").rstrip(".")
        return f"builtins.{chain}" if root in self.context.built_in else ""

    def value_of(self, node: ast.AST) -> Value:
        if type(node) is ast.Constant:
            return Value(Is.LITERAL, node.value) if type(node.value) is str and _is_key(node.value) else UNKNOWN
        kind, chain = (Is.MADE, chain_of(node.func)) if type(node) is ast.Call else (Is.NAMED, chain_of(node))
        if not chain:
            return UNKNOWN
        root, _, rest = chain.partition(".")
        scope = self.scope_of(root)
        if scope is None:
            return UNKNOWN if root in self.context.built_in else Value(kind, chain)
        if root not in scope.bound:
            return Value(kind, joined(scope.imports[root][0], rest))
        if kind == Is.MADE or "." in rest:
            return UNKNOWN
        if root == self.receiver:
            return Value(Is.SELF, rest) if rest else _SELF
        if rest:
            return UNKNOWN
        if root in self.parameters and scope is self.scopes[0]:
            return Value(Is.PARAMETER, root)
        return scope.made.get(root, UNKNOWN)

    def objects_in(self, node: ast.AST | None) -> list[Value]:
        """What a container, a lambda or a choice gives to whoever is handed it, besides itself."""
        kind = type(node)
        if kind is ast.Name:
            scope = self.scope_of(name := getattr(node, "id", ""))
            return scope.holds.get(name, []) if scope else []
        found = []
        for field in _HOLDING.get(kind, ()):
            parts = getattr(node, field)
            for part in parts[:_MAX_HELD] if type(parts) is list else [parts]:
                found += self.with_objects(part)
        return found

    def with_objects(self, node: ast.AST) -> list[Value]:
        value = self.value_of(node)
        return [value] * (value.kind > Is.LITERAL) + self.objects_in(node)

    def hold(self, target: ast.AST, objects: list[Value]) -> None:
        """They are put in a local variable, or in an item of one."""
        name = chain_of(target.value if type(target) is ast.Subscript else target)
        if objects and (scope := self.scope_of(name)):
            scope.holds[name] = [*dict.fromkeys([*scope.holds.get(name, ()), *objects])][:_MAX_HELD]

    def pattern(self, node: ast.AST) -> str:
        return pattern_of(node, self._constant)

    def keyed_pattern(self, node: ast.AST) -> tuple[str, str]:
        """The pattern with `KEY` in the place of a parameter, if just one is in it, and that parameter."""
        found: list[str] = []

        def known(name: str) -> str | None:
            if name in self.parameters and name != self.receiver and self.scope_of(name) is self.scopes[0]:
                found.append(name)
                return KEY
            return self._constant(name)

        pattern = pattern_of(node, known)
        if len(found) == 1 and pattern.count(KEY) == 1:
            return pattern, found[0]
        return self.pattern(node) if found else pattern, ""

    def look_up(self, meaning: int, target: str, key: Value) -> None:
        self.part.lookups[Lookup(meaning, target, key)] = None

    def look_up_entry(self, chain: str, key: ast.expr) -> bool:
        """Notes `chain[key]`. False unless the chain is a global one or a field of the receiver."""
        root, _, field = chain.partition(".")
        table = f".{field}" if root == self.receiver and field.isidentifier() else self.global_chain(chain)
        if not table or table in self.context.built_in:
            return False
        value = self.value_of(key)
        self.look_up(Text.ENTRY, table, value if value.kind in (Is.LITERAL, Is.PARAMETER) else UNKNOWN)
        self.refer(Use.MENTION, root if table[0] == "." and ":" not in table else chain)
        return True

    def in_scope(self, bound: Iterable[str], visit: Callable[[], None]) -> None:
        scope = Scope(bound)
        first = len(self.scopes[0].outer) if self.scopes else 0
        self.scopes.append(scope)
        visit()
        # A loop or a nested function can use a variable above the line that binds it.
        for root, use, rest, part in self.scopes[0].outer[first:]:
            if root in scope.bound:
                part.names.update(rest.split(".") if rest else ())
            elif root in scope.imports and root not in scope.shared:
                part.refs.update((Use.VALUE if use == Use.CALL else use, joined(s, rest)) for s in scope.imports[root])
        self.scopes.pop()
        for root, rest, part in scope.uses:
            name, *attributes = rest.split(".")
            if root in scope.rebound or scope.made[root].kind != Is.MADE:
                attributes.append(name)
            else:
                part.receivers.add((scope.made[root].text, name))
            part.names.update(attributes)
        if not self.scopes:
            self.rebound |= scope.rebound & self.parameters
        for name in scope.shared & scope.imports.keys():
            self.context.imported.setdefault(name, []).extend(scope.imports[name])

    def _constant(self, name: str) -> str | None:
        scope = self.scope_of(name)
        return (scope or self.context).constants.get(name)


def joined(start: str, rest: str) -> str:
    return f"{start}{'.' if rest and start[-1] != ':' else ''}{rest}"


def _is_key(text: str) -> bool:
    return len(text) <= 120 and text.isprintable()
