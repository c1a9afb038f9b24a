"""What a member holds or returns, from annotations, constructor calls and factory methods."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass

from ..sources import Class, External, Module, Value, scope_of
from .assignments import resolve_in
from .decorators import routine_of
from .functions import is_generator, is_none, last_name, parameters_of, positional, returned
from .model import Interface, Kind, Member, Routine
from .reader import Interfaces

_DEPTH = 8
_TRANSPARENT = ("ClassVar", "Final", "Annotated")


@dataclass(frozen=True)
class Written:
    """An annotation that is not one class with source, such as `int` or `list[Page]`."""

    module: Module
    node: ast.expr


@dataclass(frozen=True)
class Held:
    """The union of everything that a member was seen to hold."""

    classes: tuple[Class, ...] = ()
    others: tuple[Written, ...] = ()
    optional: bool = False
    unknown: bool = False

    def __or__(self, other: Held) -> Held:
        return Held(
            tuple(dict.fromkeys(self.classes + other.classes)),
            self.others + other.others,
            self.optional or other.optional,
            self.unknown or other.unknown,
        )

    @property
    def is_known(self) -> bool:
        return bool(self.classes or self.others) and not self.unknown


UNKNOWN = Held(unknown=True)


def _union(parts: list[Held]) -> Held:
    whole = Held()
    for part in parts:
        whole |= part
    return whole


def unquoted(node: ast.expr) -> ast.expr | None:
    """An annotation with its quotes taken off, or None if the string is no expression."""
    if not (isinstance(node, ast.Constant) and isinstance(node.value, str)):
        return node
    try:
        return ast.parse(node.value.strip(), mode="eval").body
    except SyntaxError:
        return None


class Inference:
    def __init__(self, interfaces: Interfaces) -> None:
        self.interfaces = interfaces
        self.sources = interfaces.sources
        self._active: set[object] = set()  # the members and local variables being inferred

    def nested_class(self, interface: Interface, member: Member) -> Class | None:
        """The class to fake a member with: the only one that it holds, or the one that the others extend."""
        classes = self.held(interface, member).classes
        common = (base for base in classes if all(base in self.sources.mro(cls) for cls in classes))
        found = next(common, None)
        return None if found is None or self.is_enum(found) else found

    def is_enum(self, cls: Class) -> bool:
        return any(base.dotted.startswith("enum.") for base in self.sources.mro(cls))

    def held(self, interface: Interface, member: Member, depth: int = _DEPTH) -> Held:
        """What an attribute holds, or a property or method returns."""
        if id(member) in self._active:
            return Held()  # `self.n = self.n` adds nothing to the other assignments
        self._active.add(id(member))
        try:
            if member.kind is Kind.ATTRIBUTE:
                return self._attribute(interface, member, depth)
            return self._result(interface, member.routine, depth) if member.routine else UNKNOWN
        finally:
            self._active.discard(id(member))

    def _attribute(self, interface: Interface, member: Member, depth: int) -> Held:
        annotations = [self.annotation(a.routine.module, a.annotation) for a in member.assignments if a.annotation]
        if member.annotation and member.owner:
            annotations.insert(0, self.annotation(member.owner.module, member.annotation))
        seen = [self._value(interface, a.routine, a.receiver, a.value, depth) for a in member.assignments]
        if member.default and member.owner:
            seen.append(self._plain_value(member.owner.module, member.default))
        assigned = _union(seen) if seen else UNKNOWN
        if not annotations:
            return assigned
        declared = annotations[0]
        if assigned.is_known and not assigned.others and self._is_one_subclass(assigned.classes, declared.classes):
            return assigned | Held(optional=declared.optional)  # more exact than the annotation
        return declared | Held(optional=assigned.optional)

    def _is_one_subclass(self, classes: tuple[Class, ...], bases: tuple[Class, ...]) -> bool:
        return len(classes) == 1 and any(base in self.sources.mro(classes[0]) for base in bases)

    def _result(self, interface: Interface | None, routine: Routine, depth: int) -> Held:
        node = routine.node
        if is_generator(node) and node.decorator_list:
            return UNKNOWN  # most likely a context manager
        if node.returns:
            if interface and interface.cls and last_name(node.returns) == "Self":
                return Held((interface.cls,))
            return self.annotation(routine.module, node.returns)
        receiver = next((arg.arg for arg in positional(node.args)), "") if interface else ""
        values = [self._value(interface, routine, receiver, value, depth) for value in returned(node)]
        if not values or is_generator(node):
            return UNKNOWN
        return _union(values) | Held(optional=not _always_leaves(node.body))

    def annotation(self, module: Module, annotation: ast.expr, depth: int = _DEPTH) -> Held:
        node = unquoted(annotation)
        if node is None or not depth or last_name(node) == "Any":
            return UNKNOWN
        if is_none(node):
            return Held(optional=True)
        if isinstance(node, ast.BinOp):
            return self.annotation(module, node.left, depth) | self.annotation(module, node.right, depth)
        name = last_name(node)
        if isinstance(node, ast.Subscript) and name in ("Optional", "Union", *_TRANSPARENT):
            items = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            parts = [self.annotation(module, item, depth) for item in (items[:1] if name in _TRANSPARENT else items)]
            return _union(parts) | Held(optional=name == "Optional")
        match self.sources.resolve(module, node):
            case Class() as cls:
                return Held((cls,))
            case Value(module=home, binding=binding) if isinstance(binding.value, ast.Subscript | ast.BinOp):
                return self.annotation(home, binding.value, depth - 1)  # a type alias
            case External() if name not in _TRANSPARENT:
                return Held(others=(Written(module, node),))
        return UNKNOWN

    def _plain_value(self, module: Module, node: ast.expr) -> Held:
        match node:
            case ast.Constant(value=None):
                return Held(optional=True)
            case ast.Constant(value=bool() | int() | float() | str() | bytes() as value):
                return Held(others=(Written(module, ast.Name(type(value).__name__)),))
            case ast.List() | ast.ListComp() | ast.Dict() | ast.DictComp() | ast.Set() | ast.SetComp() | ast.Tuple():
                return Held(others=(Written(module, ast.Name(type(node).__name__.removesuffix("Comp").lower())),))
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant() as number):
                return self._plain_value(module, number)
            case ast.Call() if isinstance(cls := self.sources.resolve(module, node.func), Class):
                return Held((cls,))
        return UNKNOWN

    def _value(
        self, interface: Interface | None, routine: Routine, receiver: str, node: ast.expr | None, depth: int
    ) -> Held:
        def of(part: ast.expr | None) -> Held:
            return self._value(interface, routine, receiver, part, depth - 1)

        if node is None or depth <= 0:
            return UNKNOWN
        match node:
            case ast.IfExp():
                return of(node.body) | of(node.orelse)
            case ast.BoolOp(op=ast.Or(), values=[*firsts, last]):
                earlier = _union([of(value) for value in firsts])
                return Held(earlier.classes, earlier.others, unknown=earlier.unknown) | of(last)
            case ast.Name(id=name) if name == receiver and interface and interface.cls:
                return Held((interface.cls,))
            case ast.Name(id=name) if (routine.node, name) not in self._active:  # else `x = x.f()`: unknown
                self._active.add((routine.node, name))
                local = [of(binding.value) for binding in scope_of(routine.node.body).get(name, [])]
                self._active.discard((routine.node, name))
                parts = self._parameter(routine, name) + local
                return _union(parts) if parts else UNKNOWN
            case ast.Call() if classes := self._constructed(routine, node.func):
                return Held(classes)
            case ast.Call(func=ast.Name(id="cls")) if interface and interface.cls and receiver == "cls":
                return Held((interface.cls,))
            case ast.Call(func=callee) if found := routine_of(resolve_in(self.sources, routine, callee)):
                owner = resolve_in(self.sources, routine, callee.value) if isinstance(callee, ast.Attribute) else None
                return self._result(self.interfaces.of(owner) if isinstance(owner, Class) else None, found, depth - 1)
            case ast.Attribute(value=ast.Name(id=name), attr=attr) if name == receiver and interface:
                return self._member([interface], attr, called=False, depth=depth)
            case ast.Call(func=ast.Attribute(value=owner, attr=attr)) | ast.Attribute(value=owner, attr=attr):
                holder = of(owner)
                found = self._member(map(self.interfaces.of, holder.classes), attr, isinstance(node, ast.Call), depth)
                return found | Held(unknown=holder.unknown or bool(holder.others))
        return self._plain_value(routine.module, node)

    def _member(self, owners: Iterable[Interface], name: str, called: bool, depth: int) -> Held:
        parts = [
            self.held(owner, member, depth - 1) if member and member.is_method == called else UNKNOWN
            for owner in owners
            for member in [owner.members.get(name)]
        ]
        return _union(parts) if parts else UNKNOWN

    def _parameter(self, routine: Routine, name: str) -> list[Held]:
        for arg, parameter, default in parameters_of(routine.node.args):
            if arg.arg == name:
                plain = parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
                declared = self.annotation(routine.module, arg.annotation) if arg.annotation and plain else UNKNOWN
                return [declared | Held(optional=is_none(default))]
        return []

    def _constructed(self, routine: Routine, callee: ast.expr) -> tuple[Class, ...]:
        """The classes that a call builds: named directly, or held by a local variable or a parameter's default."""
        options: list[ast.expr | None] = []
        if isinstance(callee, ast.Name):
            options += [default for arg, _, default in parameters_of(routine.node.args) if arg.arg == callee.id]
            options += [b.value for b in scope_of(routine.node.body).get(callee.id, []) if not b.alias]
        options = [
            part
            for option in options or [callee]
            for part in ([option.body, option.orelse] if isinstance(option, ast.IfExp) else [option])
        ]
        symbols = [resolve_in(self.sources, routine, option) for option in options if option]
        return tuple(dict.fromkeys(symbol for symbol in symbols if isinstance(symbol, Class)))


def _always_leaves(body: list[ast.stmt]) -> bool:
    """Whether the block ends in `return value` or `raise` on every path."""
    match body[-1] if body else None:
        case ast.Return(value=ast.expr()) | ast.Raise():
            return True
        case ast.If() as last:
            return _always_leaves(last.body) and _always_leaves(last.orelse)
        case ast.With() as last:
            return _always_leaves(last.body)
    return False
