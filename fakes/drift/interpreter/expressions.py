"""Evaluating expressions."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable
from typing import Any

from ....depgraph.python.syntax import last_name
from ..models import containers, library, mocks
from . import functions, loops, operators, syntax
from .machine import Exit, Machine
from .values import (
    LARGEST,
    MISSING,
    SOMETHING,
    UNKNOWN,
    Args,
    Choice,
    Frame,
    Lazy,
    Mock,
    Value,
    join,
    join_all,
    options,
    present,
)


def evaluate(m: Machine, node: ast.expr) -> Value:
    return EVALUATORS.get(type(node), _unknown)(m, node)


def defer(m: Machine, node: ast.expr, lazily: bool) -> Value:
    """The value of `node`, or a `Lazy` that evaluates it in this frame later."""
    if type(node) is ast.Constant:
        return node.value
    if not lazily:
        return evaluate(m, node)
    frame = m.frame

    def compute() -> Value:
        with m.inside(frame):
            return containers.shared(m, evaluate(m, node))

    return Lazy(compute)


def decide(m: Machine, node: ast.expr) -> bool | None:
    """The truth of a condition, or None if it is undecided."""
    if type(node) is ast.BoolOp:
        return _decide_chain(m, node.values, isinstance(node.op, ast.Or))
    if type(node) is ast.UnaryOp and type(node.op) is ast.Not:
        return operators.negated(decide(m, node.operand))
    if last_name(node) == "TYPE_CHECKING":
        return False
    value = evaluate(m, node)
    if type(value) is Mock and type(node) is ast.Attribute:
        mocks.used_as_flag(m, value, node)
    return operators.truth(m, value)


def _decide_chain(m: Machine, nodes: list[ast.expr], stop_at: bool) -> bool | None:
    for index, node in enumerate(nodes):
        answer = decide(m, node)
        if answer is stop_at:
            return stop_at
        if answer is None:
            if index + 1 == len(nodes):
                return None
            rest = nodes[index + 1 :]
            merged = _either(m, rest, lambda rest=rest: _decide_chain(m, rest, stop_at), lambda: stop_at)
            return stop_at if merged is stop_at else None
    return not stop_at


def _either(m: Machine, nodes: list[ast.expr], first: Callable[[], Value], second: Callable[[], Value]) -> Value:
    """One of two ways to evaluate `nodes`. Without a call they change nothing, so no state need be merged."""
    if any(map(syntax.has_effects, nodes)):
        return m.fork(first, second)
    m.forks += 1
    try:
        return join(first(), second())
    finally:
        m.forks -= 1


def _unknown(m: Machine, node: ast.expr) -> Value:
    return UNKNOWN


def _name(m: Machine, node: ast.Name) -> Value:
    name, current = node.id, m.stack[-1]
    frame: Frame | None = current
    if current.outer and current.outer.get(name) is current.space:
        frame = None
    while frame is not None:
        if name in frame.slots:
            value = frame.slots[name]
            if type(value) is Lazy:
                return m.force(value)
            if type(value) is Choice and any(type(option) is Lazy or option is MISSING for option in value.options):
                return present(join_all(functions.force(m, option) for option in value.options))
            return value
        frame = frame.parent
    value = m.global_name(current.space, name, current.before)
    return library.builtin(m, name) if value is MISSING or value is UNKNOWN else value


def _attribute(m: Machine, node: ast.Attribute) -> Value:
    owner = evaluate(m, node.value)
    if owner is UNKNOWN or owner is SOMETHING:
        return UNKNOWN
    m.stack[-1].line = node.end_lineno or node.lineno
    return m.read(owner, private_name(node.attr), node.value)


@functools.lru_cache(1 << 14)
def private_name(name: str) -> str:
    """Undo name mangling: members are kept under the `__name` that their class spells."""
    if name[0] == "_" and name[1:2].isupper() and "__" in name and not name.endswith("__"):
        return name[name.index("__") :]
    return name


def _call(m: Machine, node: ast.Call) -> Value:
    func = node.func
    if type(func) is ast.Attribute:
        owner = evaluate(m, func.value)
        m.stack[-1].line = func.end_lineno or func.lineno
        callee = owner if owner is SOMETHING else m.read(owner, private_name(func.attr), func.value)
    else:
        callee = evaluate(m, func)
    args = arguments(m, node)
    m.stack[-1].line = node.lineno
    return m.call(callee, args)


def arguments(m: Machine, node: ast.Call) -> Args:
    positional, exact = _items(m, node.args, keep_after_gap=False)
    args = Args(positional, {}, not exact)
    for keyword in node.keywords:
        value = evaluate(m, keyword.value)
        if keyword.arg:
            args.named[keyword.arg] = value
        else:
            pairs, exact = containers.pairs(m, value)
            args.named |= {key: item for key, item in pairs.items() if type(key) is str}
            args.more_named |= not exact
    return args


def _items(m: Machine, nodes: list[ast.expr], keep_after_gap: bool = True) -> tuple[list[Value], bool]:
    items, exact = [], True
    for node in nodes:
        if type(node) is ast.Starred:
            found, complete = containers.elements(m, evaluate(m, node.value))
            exact &= complete
        else:
            found = [evaluate(m, node)]
        if exact or keep_after_gap:
            items += found
    return items, exact


def _tuple(m: Machine, node: ast.Tuple) -> Value:
    items, exact = _items(m, node.elts)
    return tuple(items) if exact else m.new_list(items, exact=False)


def _dict(m: Machine, node: ast.Dict) -> Value:
    result = m.new_dict({})
    for key, value in zip(node.keys, node.values, strict=True):
        if key is None:
            containers.update(m, result, evaluate(m, value))
        else:
            containers.store(m, result, evaluate(m, key), evaluate(m, value))
    return result


def _bool_op(m: Machine, node: ast.BoolOp, start: int = 0) -> Value:
    stop_at = isinstance(node.op, ast.Or)
    for index in range(start, len(node.values) - 1):
        value = evaluate(m, node.values[index])
        answer = operators.truth(m, value)
        if answer is stop_at:
            return value
        if answer is None:
            kept = join_all(option for option in options(value) if not (stop_at and option is None))
            rest = node.values[index + 1 :]
            return _either(m, rest, lambda index=index: _bool_op(m, node, index + 1), lambda kept=kept: kept)
    return evaluate(m, node.values[-1])


def _unary_op(m: Machine, node: ast.UnaryOp) -> Value:
    if type(node.op) is ast.Not:
        return operators.as_value(decide(m, node))
    value = evaluate(m, node.operand)
    return -value if type(node.op) is ast.USub and type(value) in operators.NUMBERS else SOMETHING


def _compare(m: Machine, node: ast.Compare) -> Value:
    left, result = evaluate(m, node.left), True
    for op, comparator in zip(node.ops, node.comparators, strict=True):
        right = evaluate(m, comparator)
        answer = operators.compare(m, op, left, right)
        if answer is False:
            return False
        left, result = right, result and answer
    return operators.as_value(result)


def _if_exp(m: Machine, node: ast.IfExp) -> Value:
    answer = decide(m, node.test)
    if answer is None:
        return _either(m, [node.body, node.orelse], lambda: evaluate(m, node.body), lambda: evaluate(m, node.orelse))
    return evaluate(m, node.body if answer else node.orelse)


def _subscript(m: Machine, node: ast.Subscript) -> Value:
    owner, key = evaluate(m, node.value), evaluate(m, node.slice)
    m.stack[-1].line = node.lineno
    return containers.item(m, owner, key)


def _slice(m: Machine, node: ast.Slice) -> Value:
    parts = [evaluate(m, part) if part else None for part in (node.lower, node.upper, node.step)]
    return (
        slice(*parts) if all(part is None or type(part) is int for part in parts) and parts[2] != 0 else slice(UNKNOWN)
    )


def _joined(m: Machine, node: ast.JoinedStr) -> Value:
    parts = [evaluate(m, part) for part in node.values]
    known = all(type(part) is str for part in parts) and sum(map(len, parts)) < LARGEST
    return "".join(parts) if known else SOMETHING


def _formatted(m: Machine, node: ast.FormattedValue) -> Value:
    value = evaluate(m, node.value)
    return str(value) if type(value) in (str, int) and node.conversion == -1 and not node.format_spec else SOMETHING


def _named(m: Machine, node: ast.NamedExpr) -> Value:
    value = evaluate(m, node.value)
    m.assign(node.target, value)
    return value


def _yield(m: Machine, node: ast.Yield | ast.YieldFrom) -> Value:
    frame, value = m.frame, evaluate(m, node.value) if node.value else None
    if frame.pauses:
        raise Exit("return", value if type(node) is ast.Yield else UNKNOWN)
    if frame.yields is not None:
        yielded = [value] if type(node) is ast.Yield else containers.elements(m, value)[0]
        containers.extend(m, frame.yields, yielded, exact=True)
    return UNKNOWN


def _comprehension(m: Machine, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Value:
    outer = m.frame
    if isinstance(node, ast.DictComp):
        result = m.new_dict({})
    else:
        result = m.new_list([], kind=set if isinstance(node, ast.SetComp) else list)

    def produce(level: int) -> None:
        if level == len(node.generators):
            if isinstance(node, ast.DictComp):
                containers.store(m, result, evaluate(m, node.key), evaluate(m, node.value))  # pyright: ignore
            else:
                containers.extend(m, result, [evaluate(m, node.elt)], exact=True)  # pyright: ignore
            return
        clause = node.generators[level]

        def body(item: Value) -> None:
            m.assign(clause.target, item)
            answer = _decide_chain(m, clause.ifs, stop_at=False)
            if answer is None:
                m.maybe(lambda: produce(level + 1))
            elif answer:
                produce(level + 1)

        loops.each(m, evaluate(m, clause.iter), body)

    frame = Frame(m.heap.clock, {}, outer.space, outer, outer.function, outer.receiver, outer.line, False, outer.before)
    with m.inside(frame):
        if isinstance(node, ast.GeneratorExp):
            with m.doubting():  # it is lazy: `any` and `next` stop early
                produce(0)
        else:
            produce(0)
    return result


EVALUATORS: dict[type, Callable[[Machine, Any], Value]] = {
    ast.Constant: lambda m, node: node.value,
    ast.Name: _name,
    ast.Attribute: _attribute,
    ast.Call: _call,
    ast.Tuple: _tuple,
    ast.List: lambda m, node: m.new_list(*_items(m, node.elts)),
    ast.Set: lambda m, node: containers.new_set(m, *_items(m, node.elts)),
    ast.Dict: _dict,
    ast.BoolOp: _bool_op,
    ast.UnaryOp: _unary_op,
    ast.BinOp: lambda m, node: operators.arithmetic(m, node.op, evaluate(m, node.left), evaluate(m, node.right)),
    ast.Compare: _compare,
    ast.IfExp: _if_exp,
    ast.Subscript: _subscript,
    ast.Slice: _slice,
    ast.JoinedStr: _joined,
    ast.FormattedValue: _formatted,
    ast.NamedExpr: _named,
    ast.Lambda: lambda m, node: functions.define(m, node),
    ast.Await: lambda m, node: functions.resume(m, evaluate(m, node.value)),
    ast.Yield: _yield,
    ast.YieldFrom: _yield,
    ast.ListComp: _comprehension,
    ast.SetComp: _comprehension,
    ast.GeneratorExp: _comprehension,
    ast.DictComp: _comprehension,
}
