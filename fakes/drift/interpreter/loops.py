"""Loops: known items are followed one by one; whatever remains, as one pass that may happen any number of times."""

from __future__ import annotations

import ast
from collections.abc import Callable

from ..models import containers
from . import limits, syntax
from .heap import Moment
from .machine import Exit, Machine
from .values import CONSTANTS, MISSING, SAMPLE, UNKNOWN, Value, join, join_all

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
    _widen(m, moment)


def _widen(m: Machine, moment: Moment) -> None:
    """What a pass changed, further passes may change again."""
    for (table, key), old in m.heap.overwritten(moment).items():
        if (new := table.slots.get(key, MISSING)) is not old:
            m.heap.write(table, key, join(new, UNKNOWN))


def each(m: Machine, iterable: Value, body: Callable[[Value], None], assigned: frozenset[str] = frozenset()) -> None:
    items, exact = containers.elements(m, iterable)
    start, done = limits.start(m), 0
    for item in items if exact else ():
        if limits.loop_is_spent(m, start, item):
            break
        this_pass = limits.start(m)
        m.steps += 1
        done += 1
        _until(m, "continue", lambda item=item: body(item))
        if done < len(items) and limits.pass_was_dull(m, this_pass):
            return _widen(m, this_pass.moment)
    if done < len(items) or not exact:
        rest = join_all([*items[done : done + SAMPLE], *[UNKNOWN] * (not exact or len(items) > done + SAMPLE)])
        _any_number_of_passes(m, lambda: body(rest), assigned)
    return None


def run_for(m: Machine, node: ast.For | ast.AsyncFor) -> None:
    def body(item: Value) -> None:
        m.assign(node.target, item)
        m.run(node.body)

    def loop() -> None:
        each(m, m.evaluate(node.iter), body, syntax.assigned_names(node))
        m.run(node.orelse)

    _until(m, "break", loop)


def run_while(m: Machine, node: ast.While) -> None:
    def body() -> None:
        m.run(node.body)

    def loop() -> None:
        parked = len(m.parked)
        for _ in range(WHILE_PASSES):
            answer = m.decide(node.test)
            if answer is False:
                return m.run(node.orelse)
            if answer is None or len(m.parked) > parked:
                break
            _until(m, "continue", body)
        _any_number_of_passes(m, body, syntax.assigned_names(node))
        return m.run(node.orelse)

    _until(m, "break", loop)
