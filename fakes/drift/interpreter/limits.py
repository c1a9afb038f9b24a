"""Where the analysis spends its steps. What it passes over is treated as unknown, never as harmless."""

from __future__ import annotations

from typing import NamedTuple

from . import unfollowed
from .heap import Moment
from .machine import PATIENCE_AFTER_A_FAKE, Machine
from .values import ESCAPED, Args, Choice, Function, Map, Obj, Seq, Site, Unknown, Value

MAX_DEPTH = 20
MAX_FORKS = 4  # undecided branches under which real code is entered; twice that if it is handed a fake directly
PATIENCE_FROM_A_TEST = 40
DEAR = 40  # steps; a call or pass that takes more, and shows nothing new, is not worth repeating
STEPS_PER_LOOP = 3000


class Start(NamedTuple):
    steps: int
    seen: int
    moment: Moment


def start(m: Machine) -> Start:
    return Start(m.steps, len(m.seen), m.heap.now())


def worth_following(m: Machine, function: Function, args: Args) -> bool:
    if len(m.stack) > MAX_DEPTH or sum(frame.function is function for frame in m.stack) > 1:
        m.unsure |= function.test_side or _is_given_a_fake(function, args)
        return False
    if function.node in m.dull and m.dull[function.node].get(_fakes_in(args), 0) > 1:
        has_fake = _is_given_a_fake(function, args)
        if m.doubt or not has_fake:
            m.unsure |= has_fake
            return False
    if function.test_side:
        return True
    if m.in_test_code:
        installed = unfollowed.holds_fake(m.heap.installed())
        m.patience = m.steps + (3 * PATIENCE_AFTER_A_FAKE if installed else PATIENCE_FROM_A_TEST)
    if m.forks > MAX_FORKS:
        return m.forks <= 2 * MAX_FORKS and any(type(value) is Obj and value.fake for value in args.values())
    return m.steps <= m.patience or _is_given_a_fake(function, args)


def _is_given_a_fake(function: Function, args: Args) -> bool:
    closure = function.frame.slots.values() if function.frame.function else ()
    return unfollowed.holds_fake(args.values()) or unfollowed.holds_fake(closure, 0)


def note_call(m: Machine, function: Function, args: Args, since: Start, result: Value) -> None:
    """Count the calls in a row that were dear, showed nothing new and gave nothing to go on with."""
    if m.steps - since.steps > DEAR:
        dull = len(m.seen) == since.seen and _is_vague(result)
        if dull and (function.test_side or function.name.endswith("__init__")):
            written = m.heap.overwritten(since.moment)
            dull = all(key is ESCAPED or (type(table) in (Seq, Map) and table.born > 0) for table, key in written)
        counts, key = m.dull.setdefault(function.node, {}), _fakes_in(args)
        counts[key] = counts.get(key, 0) + 1 if dull else 0


def _is_vague(value: Value) -> bool:
    if type(value) is Choice or type(value) is tuple:
        return not any(
            isinstance(item, Obj | Function) for item in (value if isinstance(value, tuple) else value.options)
        )
    return value is None or type(value) is Unknown


def _fakes_in(args: Args) -> frozenset[Site]:
    """Where the fakes among the arguments, and among their fields, were built."""
    found, level = set(), args.values()
    for _ in range(3):
        objects = [value for value in level if type(value) is Obj]
        found.update(obj.site for obj in objects if obj.fake)
        level = [value for obj in objects for value in obj.slots.values()]
    return frozenset(found)


def loop_is_spent(m: Machine, since: Start, item: Value) -> bool:
    """Whether to follow the remaining items together, rather than one by one."""
    spent = m.steps - since.steps
    if m.in_test_code or m.steps <= m.patience:
        return spent > STEPS_PER_LOOP
    return spent > STEPS_PER_LOOP or (spent > DEAR and not unfollowed.holds_fake([item]))


def pass_was_dull(m: Machine, since: Start) -> bool:
    return m.steps - since.steps > DEAR and len(m.seen) == since.seen
