"""What is no longer known once a value has been handed to code that is not followed."""

from __future__ import annotations

from collections.abc import Iterable

from . import syntax
from .machine import Machine
from .values import (
    CONSTANTS,
    ESCAPED,
    ITEMS,
    MISSING,
    OPEN,
    SAMPLE,
    UNKNOWN,
    Args,
    Bound,
    Choice,
    Class,
    Function,
    Map,
    Mock,
    Obj,
    Seq,
    Value,
    class_slot,
    join,
    options,
)


def holds_fake(values: Iterable[Value], depth: int = 2) -> bool:
    for value in values:
        kind = type(value)
        if kind is Obj or kind is Map or kind is Seq:
            if (kind is Obj and value.fake) or (depth and holds_fake(value.slots.values(), depth - 1)):
                return True
        elif kind is tuple or kind is Choice:
            if holds_fake(value[:SAMPLE] if kind is tuple else value.options, depth):
                return True
        elif kind is Mock or ((kind is Function or kind is Class) and value.test_side):
            return True
    return False


def loosen(m: Machine, value: Value) -> None:
    """A container may have gained, lost or replaced items."""
    if type(value) is Seq and type(value.slots[ITEMS]) is tuple:
        m.heap.write(value, ITEMS, join(value.slots[ITEMS], UNKNOWN))
    elif type(value) is Map and OPEN not in value.slots:
        for key, item in list(value.slots.items()):
            if type(item) in CONSTANTS:
                m.heap.write(value, key, UNKNOWN)
        m.heap.write(value, OPEN, True)


def forget(m: Machine, obj: Obj) -> None:
    """Any field of a real object may have been assigned."""
    if obj.cls.members is None:
        for key, value in list(obj.slots.items()):
            if type(value) in CONSTANTS and type(key) is str:
                m.heap.write(obj, key, UNKNOWN)
            loosen(m, value)
        m.heap.write(obj, OPEN, True)


def age(m: Machine, obj: Obj, depth: int = 2) -> None:
    """A process-wide object may have been filled in since it was made."""
    for key, value in list(obj.slots.items()):
        if value is None or type(value) is bool:
            m.heap.write(obj, key, UNKNOWN)
        elif type(value) is Obj and depth and value.cls.members is None:
            age(m, value, depth - 1)
        loosen(m, value)
    m.heap.write(obj, OPEN, True)


def _each_option(values: Iterable[Value]) -> list[Value]:
    return [option for value in values for option in options(value)]


def escape(m: Machine, values: Iterable[Value], depth: int = 1) -> None:
    """The values went to code that may be this repository's, and may do anything with them."""
    for value in _each_option(values):
        if type(value) is Obj and ESCAPED not in value.slots and value.cls.members is None:
            m.heap.write(value, ESCAPED, True)
            if depth:
                escape(m, [inner for inner in value.slots.values() if type(inner) is Obj], depth - 1)
        elif type(value) is Class and value.test_side:
            m.heap.write(value, OPEN, True)
        elif type(value) is Bound:
            escape(m, value.given.positional, 0)
        elif depth and type(value) in (Seq, Map, tuple):
            escape(m, value if type(value) is tuple else list(value.slots.values()), type(value) is Seq)
            loosen(m, value)


def skip_call(m: Machine, function: Function, args: Args) -> None:
    """Apply what a function that is not followed may do to its arguments."""
    m.blind_calls += 1
    for value in _each_option(args.values()):
        loosen(m, value)
        if type(value) is Obj and value.cls.members is None:
            _apply_effects(m, function, value)
            if value.fake:
                m.passed_over.add(function.node)
            m.heap.write(value, ESCAPED, True)
        elif type(value) is Class and value.test_side:
            m.heap.write(value, OPEN, True)


def _apply_effects(m: Machine, function: Function, obj: Obj) -> None:
    pending, seen = [function], set()
    while pending:
        effects = syntax.effects(pending.pop().node)
        if effects.reflective:
            return forget(m, obj)
        for name in effects.assigned:
            if name in obj.slots or class_slot(obj.cls, name) is not MISSING:
                m.heap.write(obj, name, UNKNOWN)
        for name in effects.altered & obj.slots.keys():
            inner = obj.slots[name]
            loosen(m, inner)
            if type(inner) is Obj and not inner.fake and OPEN not in inner.slots:
                forget(m, inner)
        for name in effects.methods - seen:
            seen.add(name)
            pending += [found for cls in obj.cls.mro if type(found := cls.slots.get(name)) is Function]
    return None
