"""Defining functions, and following calls to them."""

from __future__ import annotations

import ast
from collections.abc import Callable

from . import limits, messages, signatures, syntax, unfollowed
from .machine import Exit, Machine, exception_names
from .values import (
    MISSING,
    OPEN,
    UNKNOWN,
    Args,
    Choice,
    Class,
    Descriptor,
    EmptyResult,
    External,
    Frame,
    Function,
    Lazy,
    Mark,
    Obj,
    Site,
    Suspended,
    Unknown,
    Value,
    join,
    join_all,
)


def define(m: Machine, node: syntax.Callee, lazily: bool = False, owner: Class | None = None) -> Value:
    function = plain(m, node, lazily, owner)
    return function if isinstance(node, ast.Lambda) else decorate(m, function, node.decorator_list)


def plain(m: Machine, node: syntax.Callee, lazily: bool = False, owner: Class | None = None) -> Function:
    """The function without its decorators."""
    frame, parameters = m.frame, node.args
    name = getattr(node, "name", "lambda")
    positional = parameters.posonlyargs + parameters.args
    pairs = [
        *zip(reversed(positional), reversed(parameters.defaults), strict=False),
        *zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True),
    ]
    defaults = {parameter.arg: m.defer(value, lazily) for parameter, value in pairs if value}
    closure = frame.parent if owner and frame.parent else frame  # a method does not see its class's names
    return Function(m.heap.clock, {}, node, closure, f"{owner.name}.{name}" if owner else name, defaults, owner)


def decorate(m: Machine, value: Value, decorators: list[ast.expr]) -> Value:
    for node in reversed(decorators):
        m.frame.line = node.lineno
        decorator = m.evaluate(node)
        if type(decorator) is Unknown or type(decorator) is External:
            value = _under_unknown_decorator(m, value)
        else:
            result = m.call(decorator, Args([value]))
            keeps = type(result) is Unknown and (type(value) is Class or getattr(value, "test_side", False))
            value = _under_unknown_decorator(m, value) if keeps else result
    return value


def _under_unknown_decorator(m: Machine, value: Value) -> Value:
    if type(value) is Class:
        m.heap.write(value, OPEN, True)
    elif type(value) is Function:
        value.loose = True
    else:
        return UNKNOWN
    return value


def apply_mark(mark: Mark, args: Args) -> Value:
    """`@mark` notes itself on its target; `mark(…)` is the same mark with arguments."""
    target = args.get(0)
    marked = target.target if type(target) is Descriptor else target
    if type(marked) in (Function, Class) and len(args.positional) == 1:
        marked.marks.append(mark)
        return target
    return UNKNOWN if mark.args.values() and len(args.positional) == 1 else Mark(mark.name, args)


def call(m: Machine, function: Function, args: Args) -> Value:
    if function.marks and any(mark.name == "patch" for mark in function.marks):
        return m.call_patched(function.marks, args, lambda patched: _call(m, function, patched))
    result = _call(m, function, args)
    if function.marks and function.mark("cached"):  # it may hand back what an earlier call made, and others altered
        unfollowed.loosen(m, result)
        if type(result) is Obj and result.cls.members is None:
            unfollowed.age(m, result)
    return result


def start(m: Machine, test: Function, args: Args) -> Value:
    """Call a test as its runner does: we may not know every argument that it gets."""
    return resume(m, _enter(m, test, args, check=False))


def is_coroutine(value: Value) -> bool:
    function = value.frame.function if type(value) is Suspended else None
    return function is not None and not syntax.is_generator(function.node)


def _call(m: Machine, function: Function, args: Args) -> Value:
    node = function.node
    m.steps += 1
    if function.loose and not function.test_side:
        unfollowed.escape(m, args.values())
        with m.doubting():
            return join(_enter(m, function, args), UNKNOWN)
    if (kind := syntax.placeholder(node)) and (result := _inherited_placeholder(function, args)):
        if kind == "raises":
            messages.empty_result(m, result, "NotImplementedError")
        return result if kind == "empty" and not isinstance(node, ast.AsyncFunctionDef) else UNKNOWN
    return _enter(m, function, args)


def _inherited_placeholder(function: Function, args: Args) -> EmptyResult | None:
    receiver = args.get(0)
    if function.owner is None or function.test_side or type(receiver) is not Obj or not receiver.cls.test_side:
        return None
    name = function.name.rpartition(".")[2]
    overridden = any(name in cls.slots for cls in receiver.cls.mro if cls.test_side)  # so this is a `super()` call
    return None if overridden or not receiver.fake else EmptyResult(function, receiver)


def _enter(m: Machine, function: Function, args: Args, check: bool = True) -> Value:
    node = function.node
    check = check and not function.loose
    given = signatures.match(m, function, signatures.of(node.args), function.defaults, args, check)
    if not (args.more_positional and args.more_named):
        m.called.add(node)
    if not limits.worth_following(m, function, args):
        unfollowed.skip_call(m, function, args)
        return UNKNOWN
    if m.in_test_code and not function.test_side:
        given |= signatures.misfits(m, function, given)
    for name, default in function.defaults.items():
        if name not in given:
            given[name] = default
    frame = Frame(m.heap.clock, given, function.frame.space, function.frame, function, args.get(0), node.lineno)
    if isinstance(node, ast.AsyncFunctionDef) or syntax.is_generator(node):
        return Suspended(frame)
    start = limits.start(m)
    result = _run(m, frame)
    limits.note_call(m, function, args, start, result)
    return result


def _run(m: Machine, frame: Frame) -> Value:
    function = frame.function
    assert function is not None
    body, since = function.node.body, len(m.parked)
    m.seen.add(function.node)
    m.stack.append(frame)
    try:
        if isinstance(body, list):
            m.run(body)
            value = None
        else:
            value = m.evaluate(body)
    except Exit as exit:
        if exit.kind != "return":
            return _abandon(m, exit, since)
        value = exit.value
    finally:
        m.stack.pop()
    if len(m.parked) > since:
        value = join_all([*(exit.value for exit in m.rejoin(since, _is_return)), value])
    m.note_return(value, Site(frame.space.path or "", frame.line), function.name, function.test_side)
    return value


def _is_return(exit: Exit) -> bool:
    return exit.kind == "return"


def _abandon(m: Machine, exit: Exit, since: int) -> Value:
    """The last path through a function raised; others may have returned earlier."""
    returns = m.rejoin(since, _is_return)
    if not returns:
        raise exit
    m.park(exit)
    return join_all(found.value for found in returns)


def resume(m: Machine, value: Value) -> Value:
    """Await a coroutine, or run a generator to its end and return a list of what it yields."""
    if type(value) is Choice and any(type(option) is Suspended for option in value.options):
        return m.fork(*(lambda option=option: resume(m, option) for option in value.options))
    if type(value) is not Suspended:
        return value if type(value) is not EmptyResult else UNKNOWN
    frame = _fresh(m, value.frame)
    assert frame.function is not None
    if not syntax.is_generator(frame.function.node):
        return _run(m, frame)
    frame.yields = m.new_list([])
    with m.doubting():  # its consumer may stop early, and runs between its steps
        _run(m, frame)
    unfollowed.loosen(m, frame.yields)
    return frame.yields


def _fresh(m: Machine, frame: Frame) -> Frame:
    return Frame(m.heap.clock, dict(frame.slots), frame.space, frame.parent, frame.function, frame.receiver, frame.line)


def up_to_yield(m: Machine, suspended: Suspended) -> tuple[Value, Callable[[], None] | None]:
    """Start a fixture or context manager. What follows its `yield` is taken to restore what it replaced."""
    frame = _fresh(m, suspended.frame)
    frame.pauses = True
    assert frame.function is not None
    moment = m.heap.now()
    value = _run(m, frame)
    replaced = m.heap.overwritten(moment)

    def restore() -> None:
        for (table, key), old in replaced.items():
            # A member that the context manager added to an object may well stay.
            m.heap.write(table, key, UNKNOWN if old is MISSING and type(table) is Obj else old)

    return value, restore if syntax.cleans_up(frame.function.node) else None


def raise_builtin(m: Machine, name: str) -> Value:
    """An operation on known values fails. Unless the code expects that, we have more likely misread something."""
    names = exception_names(name)
    if m.is_handled(names):
        raise Exit("raise", UNKNOWN, names)
    return UNKNOWN


def force(m: Machine, value: Value) -> Value:
    return m.force(value) if type(value) is Lazy else value
