"""Facts that a node's syntax alone gives. Each is worked out once and kept on the node."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from ....depgraph.python.syntax import blocks_of, last_name

Result = TypeVar("Result")
Callee = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)


def _kept(compute: Callable[[Any], Result]) -> Callable[[Any], Result]:
    key = f"_{compute.__name__}"

    @functools.wraps(compute)
    def get(node: ast.AST) -> Result:
        facts = node.__dict__
        if key not in facts:
            facts[key] = compute(node)
        return facts[key]

    return get


def _statements(body: list[Any]) -> Iterator[Any]:
    """The statements of a block at any depth, without those of nested functions and classes."""
    for node in body:
        yield node
        if not isinstance(node, SCOPES):
            for block in blocks_of(node):
                yield from _statements(block)


def _targets(node: ast.AST) -> Iterator[ast.expr]:
    pending = list(getattr(node, "targets", ())) or [getattr(node, "target", None)]
    while pending:
        target = pending.pop()
        if isinstance(target, ast.Tuple | ast.List):
            pending += target.elts
        elif target is not None:
            yield target


@_kept
def is_generator(node: Callee) -> bool:
    def is_yield(value: object) -> bool:
        return isinstance(value, ast.Yield | ast.YieldFrom)

    return isinstance(node.body, list) and any(is_yield(getattr(s, "value", None)) for s in _statements(node.body))


@_kept
def cleans_up(node: Callee) -> bool:
    """A context manager that does something after its `yield`."""
    return isinstance(node.body, list) and not isinstance(getattr(node.body[-1], "value", None), ast.Yield)


@_kept
def catches_at_yield(node: Callee) -> bool:
    tries = (s for s in _statements(node.body) if isinstance(s, ast.Try)) if isinstance(node.body, list) else ()
    return any(
        not all(map(reraises, found.handlers))
        and any(isinstance(getattr(s, "value", None), ast.Yield) for s in _statements(found.body))
        for found in tries
    )


@_kept
def may_return_true(node: Callee) -> bool:
    returns = (
        (s.value for s in _statements(node.body) if isinstance(s, ast.Return)) if isinstance(node.body, list) else ()
    )
    return any(value and getattr(value, "value", True) not in (None, False) for value in returns)


@_kept
def has_effects(node: ast.expr) -> bool:
    return any(isinstance(inner, ast.Call | ast.NamedExpr | ast.Await) for inner in ast.walk(node))


def reraises(handler: ast.ExceptHandler) -> bool:
    last = handler.body[-1]
    if any(isinstance(node, ast.Return | ast.Continue | ast.Break) for node in _statements(handler.body)):
        return False
    return isinstance(last, ast.Raise) and (last.exc is None or getattr(last.exc, "id", 0) == handler.name)


@_kept
def placeholder(node: Callee) -> str | None:
    """`empty` for a body of docstring, `pass` or `...`; `raises` for one that only raises NotImplementedError."""
    if not isinstance(node.body, list):
        return None
    body = [s for s in node.body if not isinstance(s, ast.Pass) and not _is_literal_statement(s)]
    if len(body) == 1 and isinstance(body[0], ast.Raise) and body[0].exc:
        raised = getattr(body[0].exc, "func", body[0].exc)
        return "raises" if last_name(raised) == "NotImplementedError" else None
    return None if body else "empty"


def _is_literal_statement(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


@_kept
def assigned_names(loop: ast.For | ast.While) -> frozenset[str]:
    targets = (target for node in _statements(loop.body) for target in _targets(node))
    return frozenset(target.id for target in targets if isinstance(target, ast.Name))


@_kept
def members(cls: ast.ClassDef) -> dict[str, int]:
    """What a class or its instances are given anywhere in its body, with the first line that does so."""
    found: dict[str, int] = {}
    for node in _statements(cls.body):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            found.setdefault(node.name, node.lineno)
            for statement in _statements(node.body):
                for target in _targets(statement):
                    if isinstance(target, ast.Attribute) and getattr(target.value, "id", None) in ("self", "cls"):
                        found.setdefault(target.attr, target.lineno)
        for target in _targets(node):
            if isinstance(target, ast.Name):
                found.setdefault(target.id, target.lineno)
    return found


class Effects(NamedTuple):
    """What a function may do to the objects that it is given."""

    assigned: frozenset[str]  # x.NAME = …
    altered: frozenset[str]  # x.NAME[…] = …, x.NAME.y = … or x.NAME.method(…)
    methods: frozenset[str]  # x.NAME(…)
    reflective: bool  # setattr and the like


@_kept
def effects(node: Callee) -> Effects:
    assigned, altered, methods, reflective = set(), set(), set(), False
    for statement in _statements(node.body) if isinstance(node.body, list) else ():
        changed = list(_targets(statement))
        assigned.update(target.attr for target in changed if isinstance(target, ast.Attribute))
        if isinstance(call := getattr(getattr(statement, "value", None), "func", None), ast.Attribute):
            methods.add(call.attr)
            changed.append(call)
        reflective |= getattr(call, "id", None) == "setattr" or getattr(call, "attr", None) == "__setattr__"
        for target in changed:
            while isinstance(target, ast.Attribute | ast.Subscript):
                target = target.value
                if isinstance(target, ast.Attribute):
                    altered.add(target.attr)
    return Effects(frozenset(assigned), frozenset(altered), frozenset(methods), reflective or "__dict__" in altered)


@_kept
def attribute_names(function: Callee) -> frozenset[str]:
    return frozenset(node.attr for node in ast.walk(function) if isinstance(node, ast.Attribute))
