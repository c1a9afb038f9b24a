"""The members that one class body declares."""

from __future__ import annotations

import ast
from dataclasses import replace

from ...depgraph.python.syntax import Function
from ..sources import Binding, Class, Module, Sources
from .decorators import apply_decorator, kind_given_by, returned_function, routine_of
from .functions import is_coroutine, is_decorated, last_name, mangled, signature_of
from .model import Kind, Member, Routine, is_literal

_FIELD_FUNCTIONS = ("field", "Field", "ib", "attrib")
_RECORD_BASES = ("NamedTuple", "Struct", "BaseModel")
_EMPTY = {"list": "[]", "dict": "{}", "set": "set()", "tuple": "()"}


def declared_members(sources: Sources, cls: Class) -> dict[str, Member]:
    members: dict[str, Member] = {}
    for name, bindings in sources.class_scope(cls).items():
        if member := _member(sources, cls, bindings, members):
            members[name] = member
    if (slots := members.pop("__slots__", None)) and slots.default:
        for name in _slot_names(slots.default):
            members.setdefault(name, Member(name, Kind.ATTRIBUTE, cls, slots.line))
    for member in members.values():
        member.name = mangled(member.name, cls.node.name)
    return {member.name: member for member in members.values()}


def _slot_names(slots: ast.expr) -> list[str]:
    names = slots.keys if isinstance(slots, ast.Dict) else ast.walk(slots)
    return [node.value for node in names if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def _member(sources: Sources, cls: Class, bindings: list[Binding], earlier: dict[str, Member]) -> Member | None:
    """Replay a name's bindings in order, as the class body would."""
    name = bindings[0].name
    member: Member | None = None
    for binding in bindings:
        if member and _adds_to_earlier(binding.node):
            continue
        new = _bound(sources, cls, binding, earlier | {name: member} if member else earlier)
        if member and new and binding.conditional:
            new = _either(member, new)
        member = new
    return member


def _adds_to_earlier(node: ast.stmt) -> bool:
    if isinstance(node, Function):
        return is_decorated(node, "setter", "deleter")
    return isinstance(node, ast.AnnAssign) and node.value is None


def _either(first: Member, second: Member) -> Member:
    """Only running the class body would tell which one holds, so keep what they agree on."""
    if first.routine and is_decorated(first.routine.node, "overload"):
        return second
    agree = first.parameters and second.parameters and signature_of(first.parameters) == signature_of(second.parameters)
    return replace(first, parameters=first.parameters if agree else None, default=None, routine=None)


def _bound(sources: Sources, cls: Class, binding: Binding, earlier: dict[str, Member]) -> Member | None:
    node = binding.node
    member = Member(binding.name, Kind.ATTRIBUTE, cls, node.lineno)
    if isinstance(node, Function):
        if _adds_to_earlier(node):  # `@Base.name.setter`, so the getter is the base's
            return replace(member, kind=Kind.PROPERTY, declared_only=True)
        return _method(sources, member, Routine(cls.module, node))
    if isinstance(node, ast.AnnAssign):
        marker = last_name(node.annotation)
        if marker == "KW_ONLY" or (marker == "InitVar" and node.value is None):
            return None
        member.annotation, member.declared_only = node.annotation, node.value is None
    if binding.value is None:
        return member
    if function := _callable(sources, cls.module, member, binding.value, earlier):
        return function
    return replace(member, default=_default(binding.value))


def _method(sources: Sources, member: Member, routine: Routine) -> Member:
    node = routine.node
    method = replace(member, kind=Kind.METHOD, routine=routine, parameters=node.args, is_async=is_coroutine(node))
    for decorator in reversed(node.decorator_list):
        apply_decorator(sources, routine.module, method, decorator)
    return method


def _callable(
    sources: Sources, module: Module, member: Member, value: ast.expr, earlier: dict[str, Member]
) -> Member | None:
    """A method or property made by assignment: `b = a`, `b = staticmethod(a)`, `b = property(a)`, `b = lambda ...`."""
    if member.annotation is not None and member.owner and _has_fields(member.owner.node):
        return None  # a field that holds a function is not bound like a method
    match value:
        case ast.Name(id=name) if name in earlier:
            original = earlier[name]
            return replace(original, name=member.name, line=member.line, assignments=[])
        case ast.Name() | ast.Attribute():
            routine = routine_of(sources.resolve(module, value))
            return routine and _method(sources, member, routine)
        case ast.Lambda():
            return replace(member, kind=Kind.METHOD, parameters=value.args)
        case ast.Call():
            inner = _callable(sources, module, member, value.args[0], earlier) if value.args else None
            if last_name(value) == "partialmethod":
                return replace(member, kind=Kind.METHOD, is_async=bool(inner and inner.is_async))
            if kind := kind_given_by(sources, module, value.func):
                return replace(inner or member, kind=kind)
            if inner and inner.is_method and last_name(value) not in _FIELD_FUNCTIONS:
                if len(value.args) > 1 or value.keywords:
                    inner.parameters = None  # no decorator, but something like `partial`
                apply_decorator(sources, module, inner, value.func)
                return replace(inner, routine=None)
            factory = routine_of(sources.resolve(module, value.func))
            if factory and (made := returned_function(factory.node)):
                return replace(member, kind=Kind.METHOD, parameters=made.args, is_async=is_coroutine(made))
    return None


def _has_fields(node: ast.ClassDef) -> bool:
    """Whether the class may be a record, whose annotated names become fields."""
    return bool(node.decorator_list) or any(last_name(base) in _RECORD_BASES for base in node.bases)


def _default(value: ast.expr) -> ast.expr | None:
    """The value behind `field(default=...)` or `field(default_factory=...)`, or the value itself."""
    if not (isinstance(value, ast.Call) and last_name(value) in _FIELD_FUNCTIONS):
        return value
    for keyword in value.keywords:
        match keyword.arg, keyword.value:
            case "default", default:
                return default
            case "default_factory" | "factory", ast.Lambda(body=body):
                return body
            case "default_factory" | "factory", ast.Name(id=name) if name in _EMPTY:
                return ast.parse(_EMPTY[name], mode="eval").body
            case "default_factory" | "factory", factory:
                return ast.Call(factory, [], [])
    first = value.args[0] if value.args else None
    return first if first and is_literal(first) and ast.literal_eval(first) is not ... else None
