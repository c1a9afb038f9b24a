"""The member names that a consumer may use on an object handed to it."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ...depgraph.python.syntax import Function
from ..interface.assignments import resolve_in
from ..interface.decorators import routine_of
from ..interface.model import Routine
from ..sources import Class, External, Module, Sources, Symbol

_CALL_DEPTH = 3


def names_used(sources: Sources, consumer: Symbol, faked: Class) -> set[str]:
    """Attribute names in the consumer, its base classes and what they call. A name too many is harmless."""
    own_code = set(sources.mro(faked))  # the fake replaces it
    names: set[str] = set()
    seen: set[ast.AST] = set()
    level = [consumer]
    for _ in range(_CALL_DEPTH + 1):
        callees: list[Symbol] = []
        for module, node in (part for symbol in level for part in _code_of(sources, symbol, own_code)):
            if node not in seen:
                seen.add(node)
                names.update(attribute_names(node, skip=_other_owners(module)))
                callees += _callees(sources, module, node)
        level = callees
    return names


def _code_of(sources: Sources, symbol: Symbol, skipped: set[Class | External]) -> Iterator[tuple[Module, ast.AST]]:
    if isinstance(symbol, Module):
        for node in symbol.tree.body:
            if isinstance(node, ast.ClassDef):
                yield from _code_of(sources, Class(symbol, node, node.name), skipped)
            else:
                yield symbol, node
    elif isinstance(symbol, Class) and symbol not in skipped:
        for base in sources.mro(symbol):
            if isinstance(base, Class):
                yield from ((base.module, node) for node in base.node.body)
    elif routine := routine_of(symbol):
        yield routine.module, routine.node


def _callees(sources: Sources, module: Module, node: ast.AST) -> Iterator[Symbol]:
    """What is called with an argument that could be the fake."""
    for call in ast.walk(node):
        if isinstance(call, ast.Call):
            passed = [*call.args, *(keyword.value for keyword in call.keywords)]
            if any(not isinstance(argument, ast.Constant) for argument in passed):
                inside = Routine(module, node) if isinstance(node, Function) else None
                found = resolve_in(sources, inside, call.func) if inside else sources.resolve(module, call.func)
                if found and not isinstance(found, Module):
                    yield found


def _other_owners(module: Module) -> set[str]:
    """Names whose attributes are not the fake's: the consumer's own `self`, and imported modules."""
    return {"self", "cls"} | {name for name, bound in module.scope.items() if isinstance(bound[0].node, ast.Import)}


def attribute_names(node: ast.AST, skip: set[str]) -> Iterator[str]:
    for inner in ast.walk(node):
        match inner:
            case ast.Attribute(value=ast.Name(id=owner)) if owner in skip:
                pass
            case ast.Attribute(attr=name):
                yield name
            case ast.Call(func=ast.Name(id="getattr" | "hasattr" | "setattr"), args=[_, ast.Constant(str(name)), *_]):
                yield name
            case ast.MatchClass(kwd_attrs=attributes):
                yield from attributes
