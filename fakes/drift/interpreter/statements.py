"""Running statements."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from ..models import containers, mocks
from . import attributes, classes, exceptions, expressions, functions, loops, messages, modules, operators
from .machine import STEPS_PER_TEST, Exit, Machine, OutOfSteps
from .values import CONSTANTS, MISSING, UNKNOWN, Choice, Seq, Value, join_all


def run(m: Machine, body: list[ast.stmt]) -> None:
    frame = m.stack[-1]
    for node in body:
        m.steps += 1
        if m.steps > STEPS_PER_TEST:
            raise OutOfSteps
        frame.line = node.lineno
        if runner := RUNNERS.get(type(node)):
            runner(m, node)


def assign(m: Machine, target: ast.expr, value: Value) -> None:
    if type(target) is ast.Name:
        m.bind(target.id, value)
    elif type(target) is ast.Attribute:
        attributes.write(m, m.evaluate(target.value), expressions.private_name(target.attr), value)
    elif type(target) is ast.Subscript:
        containers.assign(m, m.evaluate(target.value), m.evaluate(target.slice), value)
    elif isinstance(target, ast.Tuple | ast.List):
        for element, item in zip(target.elts, _unpack(m, target.elts, value), strict=True):
            assign(m, element.value if isinstance(element, ast.Starred) else element, item)


def _unpack(m: Machine, targets: list[ast.expr], value: Value) -> list[Value]:
    count = len(targets)
    if type(value) is Choice:
        with m.doubting():
            rows = [_unpack(m, targets, option) for option in value.options if option is not None]
        return [join_all(row[index] for row in rows) for index in range(count)]
    m.frame.line = targets[0].lineno if targets else m.frame.line
    items, exact = containers.elements(m, value)
    star = next((index for index, target in enumerate(targets) if isinstance(target, ast.Starred)), None)
    if exact and star is None and len(items) == count:
        return list(items)
    if exact and star is not None and len(items) >= count - 1:
        end = len(items) - (count - star - 1)
        return [*items[:star], m.new_list(items[star:end]), *items[end:]]
    if type(value) is tuple:
        messages.tuple_length(m, value, count - (star is not None))
    mocks.unpacked(m, value)
    return [UNKNOWN] * count


def _assign(m: Machine, node: ast.Assign) -> None:
    value = m.evaluate(node.value)
    for target in node.targets:
        assign(m, target, value)


def _annotated(m: Machine, node: ast.AnnAssign) -> None:
    if node.value:
        assign(m, node.target, m.evaluate(node.value))


def _augmented(m: Machine, node: ast.AugAssign) -> None:
    old, operand = m.evaluate(node.target), m.evaluate(node.value)
    if type(old) is Seq and type(node.op) is ast.Add:
        containers.extend(m, old, *containers.elements(m, operand))
    else:
        assign(m, node.target, operators.arithmetic(m, node.op, old, operand))


def _delete(m: Machine, node: ast.Delete) -> None:
    for target in node.targets:
        if isinstance(target, ast.Attribute | ast.Subscript):
            assign(m, target, MISSING)


def _if(m: Machine, node: ast.If) -> None:
    answer = m.decide(node.test)
    m.seen.add((node, answer))
    if answer is None:
        m.fork(lambda: run(m, node.body), lambda: run(m, node.orelse))
    else:
        run(m, node.body if answer else node.orelse)


def _match(m: Machine, node: ast.Match) -> None:
    subject = m.evaluate(node.subject)

    def from_case(index: int) -> None:
        if index == len(node.cases):
            return
        case = node.cases[index]
        answer = _matches(m, case.pattern, subject)

        def take() -> None:
            for inner in ast.walk(case.pattern):
                if name := getattr(inner, "name", None) or getattr(inner, "rest", None):
                    m.bind(name, subject if inner is case.pattern and type(inner) is ast.MatchAs else UNKNOWN)
            run(m, case.body)

        if answer is False:
            from_case(index + 1)
        elif answer and not case.guard:
            take()
        else:
            m.fork(take, lambda: from_case(index + 1))

    from_case(0)


def _matches(m: Machine, pattern: ast.pattern, subject: Value) -> bool | None:
    match pattern:
        case ast.MatchValue(value=value):
            return m.equal(subject, m.evaluate(value))
        case ast.MatchSingleton(value=constant):
            return operators.identical(subject, constant)
        case ast.MatchOr(patterns=patterns):
            return operators.any_of(_matches(m, option, subject) for option in patterns)
        case ast.MatchAs(pattern=inner):
            return _matches(m, inner, subject) if inner else True
    return False if type(subject) in CONSTANTS and not isinstance(pattern, ast.MatchClass) else None


def _return(m: Machine, node: ast.Return) -> None:
    raise Exit("return", m.evaluate(node.value) if node.value else None)


def _leave(m: Machine, node: ast.Break | ast.Continue) -> None:
    raise Exit("break" if isinstance(node, ast.Break) else "continue")


def _import(m: Machine, node: ast.Import | ast.ImportFrom) -> None:
    for alias in node.names:
        if alias.name != "*":
            m.bind(alias.asname or alias.name.partition(".")[0], modules.imported(m, node, alias))
        elif isinstance(node, ast.ImportFrom) and modules.origin(m, m.frame.space, node) is MISSING:
            messages.missing_module(m, "." * node.level + (node.module or ""))


def _declare(m: Machine, node: ast.Global | ast.Nonlocal) -> None:
    frame = m.frame
    frame.outer = frame.outer or {}
    for name in node.names:
        holder = frame.parent if isinstance(node, ast.Nonlocal) else None
        while holder and name not in holder.slots:
            holder = holder.parent
        frame.outer[name] = holder or (frame.space if isinstance(node, ast.Global) else frame)


def _function(m: Machine, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    m.bind(node.name, functions.define(m, node))


RUNNERS: dict[type, Callable[[Machine, Any], object]] = {
    ast.Expr: lambda m, node: m.evaluate(node.value),
    ast.Assign: _assign,
    ast.AnnAssign: _annotated,
    ast.AugAssign: _augmented,
    ast.Delete: _delete,
    ast.If: _if,
    ast.Match: _match,
    ast.Return: _return,
    ast.Break: _leave,
    ast.Continue: _leave,
    ast.Import: _import,
    ast.ImportFrom: _import,
    ast.Global: _declare,
    ast.Nonlocal: _declare,
    ast.FunctionDef: _function,
    ast.AsyncFunctionDef: _function,
    ast.ClassDef: lambda m, node: m.bind(node.name, classes.define(m, node)),
    ast.For: lambda m, node: loops.run_for(m, node),
    ast.AsyncFor: lambda m, node: loops.run_for(m, node),
    ast.While: lambda m, node: loops.run_while(m, node),
    ast.Raise: lambda m, node: exceptions.run_raise(m, node),
    ast.Assert: lambda m, node: exceptions.run_assert(m, node),
    ast.Try: lambda m, node: exceptions.run_try(m, node),
    ast.TryStar: lambda m, node: exceptions.run_try(m, node),
    ast.With: lambda m, node: exceptions.run_with(m, node),
    ast.AsyncWith: lambda m, node: exceptions.run_with(m, node),
}
