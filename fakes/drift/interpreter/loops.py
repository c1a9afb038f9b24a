"""Loops: known items are followed one by one; whatever remains, as one pass that may happen any number of times."""

from __future__ import annotations

import ast
from collections.abc import Callable

from ..models import containers
from . import expressions, statements, syntax
from .machine import Exit, Machine
from .values import CONSTANTS, MISSING, UNKNOWN, Value, join, join_all

STEPS_PER_LOOP = 600  # after these, the remaining items are followed together
ALWAYS_FOLLOWED = 3
WHILE_PASSES = 4


def _until(m: Machine, kind: str, action: Callable[[], None]) -> None:
    """Run `action`, at whose end the paths that left by `break` or `continue` rejoin."""
    since = len(m.parked)
    try:
        action()
    except Exit as exit:
        if exit.kind != kind:
            if not m.rejoin(since, lambda other: other.kind == kind):
                raise
            m.park(exit)
    if len(m.parked) > since:
        m.rejoin(since, lambda other: other.kind == kind)


def _any_number_of_passes(m: Machine, action: Callable[[], None], assigned: frozenset[str]) -> None:
    frame, heap = m.frame, m.heap
    for name in assigned:
        if type(frame.slots.get(name, MISSING)) in CONSTANTS:
            heap.write(frame, name, UNKNOWN)
    moment = heap.now()
    m.maybe(lambda: _until(m, "continue", action))
    for (table, key), old in heap.overwritten(moment).items():
        if (new := table.slots.get(key, MISSING)) is not old:
            heap.write(table, key, join(new, UNKNOWN))


def each(m: Machine, iterable: Value, body: Callable[[Value], None], assigned: frozenset[str] = frozenset()) -> None:
    items, exact = containers.elements(m, iterable)
    start, done = m.steps, 0
    if exact:
        for item in items:
            if done >= ALWAYS_FOLLOWED and m.steps - start > STEPS_PER_LOOP:
                break
            m.steps += 1
            done += 1
            _until(m, "continue", lambda item=item: body(item))
    if done < len(items) or not exact:
        rest = join_all([*items[done : done + 8], *[UNKNOWN] * (not exact or len(items) > done + 8)])
        _any_number_of_passes(m, lambda: body(rest), assigned)


def run_for(m: Machine, node: ast.For | ast.AsyncFor) -> None:
    def body(item: Value) -> None:
        statements.assign(m, node.target, item)
        statements.run(m, node.body)

    def loop() -> None:
        each(m, expressions.evaluate(m, node.iter), body, syntax.assigned_names(node))
        statements.run(m, node.orelse)

    _until(m, "break", loop)


def run_while(m: Machine, node: ast.While) -> None:
    def body() -> None:
        statements.run(m, node.body)

    def loop() -> None:
        parked = len(m.parked)
        for _ in range(WHILE_PASSES):
            answer = expressions.decide(m, node.test)
            if answer is False:
                return statements.run(m, node.orelse)
            if answer is None or len(m.parked) > parked:
                break
            _until(m, "continue", body)
        _any_number_of_passes(m, body, syntax.assigned_names(node))
        return statements.run(m, node.orelse)

    _until(m, "break", loop)
