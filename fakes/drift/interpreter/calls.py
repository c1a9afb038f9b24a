"""Calling a value, whatever it is."""

from __future__ import annotations

from ..models import generated_fakes, mocks
from . import attributes, classes, functions, unfollowed
from .machine import Exit, Machine, Model, Native
from .values import (
    MISSING,
    SOMETHING,
    UNKNOWN,
    Args,
    Bound,
    Choice,
    Class,
    Descriptor,
    External,
    Function,
    Mark,
    Mock,
    Obj,
    Suspended,
    Value,
)


def call(m: Machine, callee: Value, args: Args) -> Value:
    kind = type(callee)
    if kind is Function:
        return functions.call(m, callee, args)
    if kind is Bound:
        args = args.prepend(*callee.given.positional)
        if callee.given.named or callee.given.more_named:
            args.named = callee.given.named | args.named
            args.more_named |= callee.given.more_named
        if callee.given.more_positional:
            args.positional, args.more_positional = list(callee.given.positional), True
        return call(m, callee.target, args)
    if kind is Native:
        return callee.run(m, args)
    if kind is External:
        return m.call_library(callee, args)
    if kind is Class:
        fake = generated_fakes.instantiate(m, callee, args)
        return classes.instantiate(m, callee, args) if fake is MISSING else fake
    if kind is Mock:
        return mocks.call(m, callee, args)
    if kind is Choice:
        candidates = [option for option in callee.options if option is not None] or [UNKNOWN]
        if len(candidates) == 1:
            with m.doubting():
                return call(m, candidates[0], args)
        return m.fork(*(lambda option=option: call(m, option, args) for option in candidates))
    if kind is Obj:
        method = attributes.lookup(m, callee, "__call__")
        return call(m, UNKNOWN if method is MISSING or type(method) is Obj else method, args)
    if kind is Descriptor and callee.kind == "staticmethod":
        return call(m, callee.target, args)
    if kind is Mark:
        return functions.apply_mark(callee, args)
    if isinstance(callee, Model):
        return callee.call(m, args)
    if callee is not SOMETHING:  # that one came from a library, so its methods are no code of this repository
        unfollowed.escape(m, args.values())
    hand_over(m, args)
    return UNKNOWN


def hand_over(m: Machine, args: Args) -> None:
    """Code that we cannot see may run the coroutines and test callbacks that it is given."""
    m.blind_calls += 1
    for value in args.values():
        if type(value) is Suspended:
            m.maybe(lambda value=value: functions.resume(m, value))
        elif type(value) is Bound:
            unfollowed.escape(m, [value])
        elif type(value) is Obj and "argparse.Namespace" in value.cls.outside and "namespace" in args.named:
            unfollowed.forget(m, value)
        elif type(value) is Function and not value.test_side and value.node.args.args:
            m.unsure |= unfollowed.holds_fake(args.values())  # it may be called on them, and alter them
        elif type(value) is Function and value.test_side and not any(f.function is value for f in m.stack):
            m.maybe(lambda value=value: guarded(m, value, Args(more_positional=True, more_named=True)))


def guarded(m: Machine, callee: Value, args: Args) -> Value:
    """A call whose exceptions do not come back to the caller, as in another thread."""
    try:
        return call(m, callee, args)
    except Exit:
        return UNKNOWN


def special(m: Machine, obj: Obj, name: str, *args: Value) -> Value:
    """Call a dunder method, or return MISSING if the class has none in source."""
    method = attributes.class_member(m, obj.cls, name)
    if method is MISSING:
        return MISSING
    if obj.strict:
        return call(m, attributes.read(m, obj, name), Args(list(args)))
    return call(m, attributes.bind(m, method, obj, obj.cls, name), Args(list(args)))
