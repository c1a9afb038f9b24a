"""What a decorator makes of a method: another kind of member, or another signature."""

from __future__ import annotations

import ast

from ...depgraph.python.syntax import Function
from ..sources import Class, External, Module, Sources, Symbol, Value
from .functions import is_coroutine, last_name, own_nodes, parameters_of, positional, returned
from .model import Kind, Member, Routine

_KINDS = {
    "staticmethod": Kind.STATIC_METHOD,
    "abstractstaticmethod": Kind.STATIC_METHOD,
    "classmethod": Kind.CLASS_METHOD,
    "abstractclassmethod": Kind.CLASS_METHOD,
    "getter": Kind.PROPERTY,
}


def routine_of(symbol: Symbol | None) -> Routine | None:
    if isinstance(symbol, Value) and isinstance(symbol.binding.node, Function):
        return Routine(symbol.module, symbol.binding.node)
    return None


def kind_given_by(sources: Sources, module: Module, decorator: ast.expr) -> Kind | None:
    """The kind of member that a decorator produces, or None if it leaves the kind alone."""
    symbol = sources.resolve(module, decorator.func if isinstance(decorator, ast.Call) else decorator)
    name = symbol.dotted.rpartition(".")[2] if isinstance(symbol, External) else last_name(decorator)
    if name in _KINDS:
        return _KINDS[name]
    return Kind.PROPERTY if name.lower().endswith("property") or _computes_on_read(sources, symbol) else None


def _computes_on_read(sources: Sources, symbol: Symbol | None) -> bool:
    """A home-made property: a descriptor class, or a function that returns `property(...)`."""
    if routine := routine_of(symbol):
        return any(isinstance(value, ast.Call) and last_name(value) == "property" for value in returned(routine.node))
    if not isinstance(symbol, Class):
        return False
    if any(isinstance(base, External) and base.dotted.endswith("property") for base in sources.mro(symbol)):
        return True
    getter = routine_of(sources.member(symbol, "__get__"))
    if getter is None or sources.member(symbol, "__call__"):
        return False
    makes_function = (
        isinstance(node, Function | ast.Lambda)
        or (isinstance(node, ast.Call) and last_name(node) in ("partial", "MethodType", "__get__"))
        for node in own_nodes(getter.node)
    )
    return not any(makes_function)


def apply_decorator(sources: Sources, module: Module, member: Member, decorator: ast.expr) -> None:
    """Update `member`. A decorator without source is taken to keep the signature, as `functools.wraps` promises."""
    if kind := kind_given_by(sources, module, decorator):
        member.kind = kind
    elif isinstance(decorator, ast.Call) and last_name(decorator) == "wraps" and decorator.args:
        original = routine_of(sources.resolve(module, decorator.args[0]))
        if original and member.parameters and member.parameters.vararg:
            member.parameters = original.node.args
    elif found := _wrapper(sources, module, decorator):
        wrapper, wrapped_name = found
        member.wrapped = True
        member.is_async = member.is_async or is_coroutine(wrapper)
        if not _forwards_unchanged(wrapper, wrapped_name):
            member.parameters = wrapper.args


def _wrapper(sources: Sources, module: Module, decorator: ast.expr) -> tuple[Function, str] | None:
    """The function that a decorator puts in the method's place, and that function's name for the method."""
    routine = routine_of(sources.resolve(module, decorator.func if isinstance(decorator, ast.Call) else decorator))
    outer = routine and (returned_function(routine.node) if isinstance(decorator, ast.Call) else routine.node)
    if outer is None or not positional(outer.args) or (wrapper := returned_function(outer)) is None:
        return None
    wrapped_name = positional(outer.args)[0].arg
    return (wrapper, wrapped_name) if _calls_to(wrapper, wrapped_name) else None


def returned_function(function: Function) -> Function | None:
    names = {node.id for value in returned(function) for node in ast.walk(value) if isinstance(node, ast.Name)}
    return next((node for node in own_nodes(function) if isinstance(node, Function) and node.name in names), None)


def _calls_to(function: Function, name: str) -> list[ast.Call]:
    calls = (node for node in ast.walk(function) if isinstance(node, ast.Call))
    return [call for call in calls if isinstance(call.func, ast.Name) and call.func.id == name]


def _forwards_unchanged(wrapper: Function, wrapped_name: str) -> bool:
    """Whether the wrapper takes `*args, **kwargs` and passes on exactly what it was given."""
    arguments = wrapper.args
    if not (arguments.vararg and arguments.kwarg) or arguments.kwonlyargs:
        return False
    for node in ast.walk(wrapper):
        match node:
            case ast.Subscript(value=ast.Name(id=name), ctx=ast.Store() | ast.Del()) if name == arguments.kwarg.arg:
                return False
            case ast.Attribute(value=ast.Name(id=name), attr="pop" | "setdefault" | "update"):
                if name == arguments.kwarg.arg:
                    return False
    received = [str(parameter) for _, parameter, _ in parameters_of(arguments)]
    calls = _calls_to(wrapper, wrapped_name)
    return all([ast.unparse(passed) for passed in (*call.args, *call.keywords)] == received for call in calls)
