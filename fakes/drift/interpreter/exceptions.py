"""Exceptions and context managers."""

from __future__ import annotations

import ast
from collections.abc import Callable

from . import functions, syntax
from .machine import Exit, Handler, Machine, Model, exception_names
from .values import MISSING, UNKNOWN, Args, Class, External, Function, Mock, Obj, Suspended, Value, class_slot

Undo = Callable[[], None] | None
ANYTHING = frozenset({"?"})


class Catching(Model):
    """`assertRaises`, `pytest.raises` or `suppress`."""

    def __init__(self, handler: Handler) -> None:
        self.handler = handler


def class_names(value: Value) -> frozenset[str]:
    """The names of the classes in an `except` clause."""
    if type(value) is tuple:
        return frozenset().union(*map(class_names, value))
    if type(value) is External:
        return frozenset({value.dotted.rpartition(".")[2]})
    return frozenset({value.name}) if type(value) is Class else ANYTHING


def lineage(value: Value) -> frozenset[str]:
    """The names of an exception's class and its ancestors."""
    value = value.cls if type(value) is Obj else value
    if type(value) is Class:
        foreign = (lineage(External(name)) if name != "?" else ANYTHING for name in value.outside)
        return frozenset(cls.name for cls in value.mro).union(*foreign)
    return exception_names(value.dotted.rpartition(".")[2]) if type(value) is External else ANYTHING


def run_raise(m: Machine, node: ast.Raise) -> None:
    raised = node.exc.func if isinstance(node.exc, ast.Call) else node.exc
    names = lineage(m.evaluate(raised)) if raised else ANYTHING
    if isinstance(node.exc, ast.Call):
        m.arguments(node.exc)
    if "SkipTest" in names:
        return skip(m)
    if not m.forks and not m.parked and not m.is_handled(names):
        m.unsure = True  # the test would always fail: more likely we have misread it, so go on without certainty
        raise Exit("return", UNKNOWN)
    raise Exit("raise", UNKNOWN, names)


def skip(m: Machine) -> None:
    """A conditional skip is assumed not to happen. Behind a certain one, drift is latent: a warning."""
    if m.forks:
        raise Exit("skip")
    m.unsure = True


def run_assert(m: Machine, node: ast.Assert) -> None:
    answer = m.decide(node.test)
    failure = Exit("raise", UNKNOWN, exception_names("AssertionError"))
    if answer is False and (m.forks or m.is_handled(failure.names)):
        raise failure


def run_try(m: Machine, node: ast.Try | ast.TryStar) -> None:
    if node.finalbody:
        _finally(m, lambda: _try_except(m, node), lambda: m.run(node.finalbody))
    else:
        _try_except(m, node)


def _finally(m: Machine, body: Callable[[], None], cleanup: Callable[[], None]) -> None:
    since = len(m.parked)
    try:
        body()
    except Exit as exit:
        if not (exit.kind == "return" and m.frame.pauses):  # a paused fixture has not got there yet
            m.finish(since, cleanup)
        raise
    m.finish(since, cleanup)


def _try_except(m: Machine, node: ast.Try | ast.TryStar) -> None:
    def handle(clause: ast.ExceptHandler) -> None:
        if clause.name:
            m.bind(clause.name, UNKNOWN)
        m.run(clause.body)

    clauses = []
    for clause in node.handlers:
        names = class_names(m.evaluate(clause.type)) if clause.type else frozenset({"BaseException"})
        clauses.append((Handler(names, reraises=syntax.reraises(clause)), lambda clause=clause: handle(clause)))
    protect(m, lambda: m.run(node.body), clauses, lambda: m.run(node.orelse))


def protect(
    m: Machine,
    body: Callable[[], object],
    clauses: list[tuple[Handler, Callable[[], None]]],
    otherwise: Callable[[], None] = lambda: None,
) -> None:
    """Run `body`, then whichever of `otherwise` and the handlers can follow it."""
    since, depth, blind_calls = len(m.parked), len(m.handlers), m.blind_calls
    left: Exit | None = None
    m.handlers += [handler for handler, _ in reversed(clauses)]
    try:
        body()
    except Exit as exit:
        left = exit
    finally:
        del m.handlers[depth:]

    def clause_for(exit: Exit) -> Callable[[], None] | None:
        matching = (action for handler, action in clauses if exit.kind == "raise" and handler.catches(exit.names))
        return next(matching, None)

    def go_on() -> None:
        if left:
            raise left
        otherwise()

    def unforeseen(action: Callable[[], None]) -> None:
        with m.muting():
            action()

    paths = [(left and clause_for(left)) or go_on]
    paths += [clause_for(exit) or go_on for exit in m.rejoin(since, lambda exit: clause_for(exit) is not None)]
    paths = list(dict.fromkeys(paths))
    if m.blind_calls > blind_calls and not m.frame.pauses:
        # A call that we cannot see into may raise, and tests do provoke that: allow for what the handlers then do.
        paths += [
            lambda action=action: unforeseen(action) for h, action in clauses if action not in paths and not h.reraises
        ]
    if len(paths) == 1:
        paths[0]()
    else:
        m.fork(*paths)


def run_with(m: Machine, node: ast.With | ast.AsyncWith, index: int = 0) -> None:
    if index == len(node.items):
        return m.run(node.body)
    item = node.items[index]
    manager = m.evaluate(item.context_expr)
    m.frame.line = item.context_expr.lineno
    value, undo = enter(m, manager)
    if item.optional_vars:
        m.assign(item.optional_vars, value)
    handler = _handler_of(m, manager)

    def body() -> None:
        if handler:
            protect(m, lambda: run_with(m, node, index + 1), [(handler, lambda: None)])
        else:
            run_with(m, node, index + 1)

    return _finally(m, body, undo) if undo else body()


def _handler_of(m: Machine, manager: Value) -> Handler | None:
    if type(manager) is Catching:
        return manager.handler
    if type(manager) is Suspended and manager.frame.function:
        swallows = syntax.catches_at_yield(manager.frame.function.node)
    elif type(manager) is Obj:
        method = class_slot(manager.cls, "__exit__")
        swallows = type(method) is Function and syntax.may_return_true(method.node)
    else:
        swallows = manager is UNKNOWN and m.in_test_code
        return Handler(frozenset(), expects=True) if swallows else None
    return Handler(ANYTHING, expects=True) if swallows else None


def enter(m: Machine, manager: Value) -> tuple[Value, Undo]:
    """The value that `with manager` binds, and what ends the block."""
    if isinstance(manager, Model):
        return manager.enter(m)
    if type(manager) is Suspended:
        return functions.up_to_yield(m, manager)
    if type(manager) is Mock:
        return m.call(m.read(manager, "__enter__"), Args()), None
    if type(manager) is Obj:
        for start, end in (("__enter__", "__exit__"), ("__aenter__", "__aexit__")):
            if (value := m.call_special(manager, start)) is not MISSING:

                def undo(end: str = end) -> None:
                    functions.resume(m, m.call_special(manager, end, None, None, None))

                return functions.resume(m, value), undo
    return UNKNOWN, None
