"""Truth, comparison and arithmetic. An answer of None means undecided."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterable
from typing import Any

from ..models import containers, library_bases, mocks
from . import messages
from .machine import Machine
from .values import (
    CONSTANTS,
    LARGEST,
    MISSING,
    OPEN,
    SOMETHING,
    UNKNOWN,
    Bound,
    Choice,
    Class,
    EmptyResult,
    External,
    Function,
    Map,
    Mock,
    Obj,
    Seq,
    Space,
    Unknown,
    Value,
    class_slot,
    options,
)

ORDERINGS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}
ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
}
NUMBERS = (int, float, bool)
DISTINCT = frozenset({Obj, Mock, Class, Function, Space, Seq, Map})  # each stands for one object at run time


def agreed(answers: Iterable[bool | None]) -> bool | None:
    distinct = set(answers)
    return distinct.pop() if len(distinct) == 1 else None


def any_of(answers: Iterable[bool | None]) -> bool | None:
    distinct = set(answers)
    return True if True in distinct else None if None in distinct else False


def negated(answer: bool | None) -> bool | None:
    return None if answer is None else not answer


def as_value(answer: bool | None) -> Value:
    return SOMETHING if answer is None else answer


def truth(m: Machine, value: Value) -> bool | None:
    kind = type(value)
    if kind in CONSTANTS or kind is tuple:
        return bool(value)
    if kind is Unknown or kind is External:
        return None
    if kind is Choice:
        return agreed(truth(m, option) for option in value.options)
    if kind is Seq or kind is Map:
        items, exact = containers.elements(m, value)
        return bool(items) if exact else None
    if kind is Obj:
        for name in ("__bool__", "__len__"):
            if (result := m.call_special(value, name)) is not MISSING:
                return None if type(result) is Obj else truth(m, result)
        if value.cls.members is not None and library_bases.is_valued_enum(value.cls):
            return truth(m, value.slots["value"])
        return None if library_bases.is_opaque(value.cls) or library_bases.is_tuple(value.cls) else True
    if kind is Mock:
        return None if "__bool__" in value.slots else True
    return False if kind is EmptyResult else True if kind in (Class, Function, Bound, Space) else None


def identical(a: Value, b: Value) -> bool | None:
    if type(a) is Choice or type(b) is Choice:
        return agreed(identical(x, y) for x in options(a) for y in options(b))
    a, b = (None if type(value) is EmptyResult else value for value in (a, b))
    kinds = {type(a), type(b)}
    if Unknown in kinds or External in kinds:
        if (a is None and b is SOMETHING) or (b is None and a is SOMETHING):
            return False
        return True if kinds == {External} and a == b else None
    if len(kinds) == 2:
        return False
    return a is b if a is None or type(a) is bool or type(a) in DISTINCT else None


def equal(m: Machine, a: Value, b: Value) -> bool | None:
    if type(a) is Choice or type(b) is Choice:
        return agreed(equal(m, x, y) for x in options(a) for y in options(b))
    if a is not b:
        a, b = map(_plain, (a, b))
    if type(a) in CONSTANTS and type(b) in CONSTANTS:
        return a == b
    if type(a) is tuple and type(b) is tuple:
        return len(a) == len(b) and negated(any_of(negated(equal(m, x, y)) for x, y in zip(a, b, strict=True)))
    if any(type(value) in (Seq, Map, Bound, Unknown) or _defines_equality(value) for value in (a, b)):
        return None
    return identical(a, b)


def _plain(value: Value) -> Value:
    is_valued = type(value) is Obj and value.cls.members is not None and library_bases.is_valued_enum(value.cls)
    return value.slots["value"] if is_valued else value


def _defines_equality(value: Value) -> bool:
    if type(value) is not Obj or value.cls.members is not None:
        return False
    cls = value.cls
    has_fields = any(base.fields is not None for base in cls.mro) or cls.node is None
    return has_fields or library_bases.is_opaque(cls) or class_slot(cls, "__eq__") is not MISSING


def contains(m: Machine, container: Value, item: Value) -> bool | None:
    kind = type(container)
    if kind is str:
        return item in container if type(item) is str else None
    if kind is Map and containers.is_key(item):
        if item in container.slots:
            return True if all(option is not MISSING for option in options(container.slots[item])) else None
        if OPEN in container.slots or type(item) is str:
            return None if OPEN in container.slots else False
    if kind is Obj and (result := m.call_special(container, "__contains__", item)) is not MISSING:
        return truth(m, result)
    if kind in (tuple, Seq, Map, EmptyResult):
        items, exact = containers.elements(m, container)
        return any_of(equal(m, item, candidate) for candidate in items) if exact else None
    return None


def compare(m: Machine, op: ast.cmpop, a: Value, b: Value) -> bool | None:
    kind = type(op)
    if kind in ORDERINGS:
        _use(m, a, b)
        mocks.compared(m, (a, b))
        a, b = _plain(a), _plain(b)
        pairs = [(x, y) for x in options(a) for y in options(b)]
        return agreed(ORDERINGS[kind](x, y) if type(x) in NUMBERS and type(y) in NUMBERS else None for x, y in pairs)
    if kind is ast.Is or kind is ast.IsNot:
        answer = identical(a, b)
    else:
        answer = equal(m, a, b) if kind is ast.Eq or kind is ast.NotEq else contains(m, b, a)
    return answer if kind in (ast.Is, ast.Eq, ast.In) else negated(answer)


def _use(m: Machine, *operands: Value) -> None:
    for operand in operands:
        if type(operand) is EmptyResult:
            messages.empty_result(m, operand)


def arithmetic(m: Machine, op: ast.operator, a: Value, b: Value) -> Value:
    kind = type(op)
    if type(a) in NUMBERS and type(b) in NUMBERS and kind in ARITHMETIC:
        if abs(a) > 2**128 or (kind in (ast.Pow, ast.LShift) and abs(b) > 128):
            return SOMETHING
        try:
            return ARITHMETIC[kind](a, b)
        except (ArithmeticError, TypeError, ValueError):
            return SOMETHING
    if type(a) is not str:
        _use(m, a, b)
    if type(a) in NUMBERS or type(b) in NUMBERS:
        mocks.computed_with(m, (a, b))
    if kind is ast.Add and type(a) is type(b) and type(a) in (str, tuple):
        return a + b if len(a) + len(b) < LARGEST else SOMETHING
    if type(a) in (Seq, Map, tuple):
        return containers.combine(m, op, a, b)
    return UNKNOWN if type(a) in (Obj, Mock) else SOMETHING
