"""Lists, sets, dicts, tuples and strings."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any

from ..interpreter import functions, messages, unfollowed
from ..interpreter.machine import Machine, Native
from ..interpreter.values import (
    CONSTANTS,
    ITEMS,
    LARGEST,
    MISSING,
    OPEN,
    SAMPLE,
    SOMETHING,
    UNKNOWN,
    Args,
    Choice,
    Class,
    EmptyResult,
    External,
    Function,
    Map,
    Marker,
    Mock,
    Obj,
    Seq,
    Suspended,
    Value,
    any_item,
    fields_of,
    join,
    join_all,
    maybe_missing,
    options,
    present,
)
from . import library_bases

LONGEST = 600  # items that a list may have and still be known exactly
STRING_METHODS = frozenset(
    "capitalize casefold endswith find isdigit lower lstrip partition removeprefix removesuffix rpartition rsplit "
    "rstrip split splitlines startswith strip title upper".split()
)
POPPERS = ("pop", "popleft")
READERS = frozenset({"index", "count", "issubset", "issuperset", "isdisjoint", "union", "intersection", "difference"})


def is_key(value: Value) -> bool:
    """Whether we can tell `value` from every other dict key."""
    kind = type(value)
    if kind is tuple:
        return all(map(is_key, value))
    if kind is Obj:
        return value.cls.members is not None and not library_bases.is_valued_enum(value.cls)
    return kind in CONSTANTS or kind is Class or kind is Function


def elements(m: Machine, value: Value) -> tuple[Sequence[Value], bool]:
    """What iterating gives, and whether that is exact. If not, each item may or may not come, among others."""
    kind = type(value)
    if kind is tuple:
        return value, True
    if kind is Seq:
        return elements(m, value.slots[ITEMS])
    if kind is Map:
        found, exact = pairs(m, value)
        return list(found), exact and not any(map(maybe_missing, found.values()))
    if kind is Choice:
        found = {id(item): item for option in value.options if option for item in _quiet_elements(m, option)}
        return list(found.values())[:SAMPLE], False
    if kind is Suspended:
        return elements(m, functions.resume(m, value))
    if kind is Class and value.members is not None:
        return list(value.members.values()), True
    if kind is Obj and library_bases.is_tuple(value.cls):
        return [value.slots.get(name, UNKNOWN) for name in fields_of(value.cls)], True
    if kind is EmptyResult:
        messages.empty_result(m, value)
    return (), False


def _quiet_elements(m: Machine, value: Value) -> Sequence[Value]:
    return elements(m, value)[0] if type(value) in (tuple, Seq, Map) else ()


def pairs(m: Machine, value: Value) -> tuple[dict[Any, Value], bool]:
    """The items of a dict or of a list of pairs, and whether there are no others."""
    if type(value) is Map:
        return {key: item for key, item in value.slots.items() if type(key) is not Marker}, OPEN not in value.slots
    if type(value) is Choice:
        sides = [pairs(m, option) for option in value.options if option is not None]
        keys = dict.fromkeys(key for found, _ in sides for key in found)
        merged = {key: join_all(found.get(key, MISSING) for found, _ in sides) for key in keys}
        return merged, all(exact for _, exact in sides)
    rows, exact = elements(m, value) if type(value) in (tuple, Seq) else ((), False)
    found = {row[0]: row[1] for row in rows if type(row) is tuple and len(row) == 2 and is_key(row[0])}
    return (found, len(found) == len(rows)) if exact else ({}, False)


def new_set(m: Machine, items: Sequence[Value], exact: bool) -> Seq:
    result = m.new_list([], kind=set)
    extend(m, result, items, exact)
    return result


def extend(m: Machine, target: Seq, items: Sequence[Value], exact: bool) -> None:
    old, was_exact = elements(m, target)
    new = (*old, *items)
    if target.kind is set:
        exact = exact and all(map(is_key, new))
        new = tuple(dict.fromkeys(new)) if exact else new
    m.heap.write(target, ITEMS, new if exact and was_exact and len(new) < LONGEST else join(new[:SAMPLE], UNKNOWN))


def store(m: Machine, target: Map, key: Value, value: Value) -> None:
    if target is m.stand_ins and value is not MISSING:
        m.ever_replaced.add(key if type(key) is str else UNKNOWN)
    if is_key(key):
        m.heap.write(target, key, value)
    else:
        unfollowed.loosen(m, target)
        unfollowed.escape(m, [value])


def update(m: Machine, target: Map, source: Value) -> None:
    found, exact = pairs(m, source)
    if target is m.stand_ins:
        m.ever_replaced.update(found if exact else [*found, UNKNOWN])
    if not exact:
        unfollowed.loosen(m, target)
    for key, value in found.items():
        m.heap.write(
            target, key, join(target.slots.get(key, MISSING), present(value)) if maybe_missing(value) else value
        )


def shared(m: Machine, value: Value) -> Value:
    """A class attribute or default that starts empty is there to be filled, perhaps before the test."""
    if type(value) in (Seq, Map) and not elements(m, value)[0]:
        unfollowed.loosen(m, value)
    return value


def combine(m: Machine, op: ast.operator, a: Value, b: Value) -> Value:
    if type(a) is Map and type(op) is ast.BitOr:
        merged = m.new_dict(dict(a.slots))
        update(m, merged, b)
        return merged
    items, exact = elements(m, a)
    if type(op) is ast.Add and type(a) is Seq:
        more, complete = elements(m, b)
        return m.new_list([*items, *more][:LONGEST], exact and complete and len(items) + len(more) < LONGEST)
    if type(op) is ast.Mult:
        exact = exact and type(b) is int and 0 <= len(items) * b < LONGEST and b < LONGEST
        return m.new_list(list(items) * b if exact else items, exact)
    return SOMETHING


def _get(m: Machine, owner: Map, key: Value) -> Value:
    """A dict's item: MISSING, or a choice with it, where there may be none."""
    if is_key(key) and (key in owner.slots or type(key) is str):
        return owner.slots.get(key, UNKNOWN if OPEN in owner.slots else MISSING)
    found, exact = pairs(m, owner)
    answers = [(m.equal(key, candidate), value) for candidate, value in found.items()]
    sure = next((value for answer, value in answers if answer), MISSING)
    if sure is not MISSING:
        return sure
    possible = [value for answer, value in answers if answer is None]
    return join_all([*possible[:SAMPLE], *[UNKNOWN] * (len(possible) > SAMPLE), MISSING if exact else UNKNOWN])


def item(m: Machine, owner: Value, key: Value) -> Value:
    kind = type(owner)
    if kind is Map:
        value = _get(m, owner, key)
        return functions.raise_builtin(m, "KeyError") if value is MISSING else present(value)
    if kind is Obj and not library_bases.is_tuple(owner.cls):
        value = m.call_special(owner, "__getitem__", key)
        return UNKNOWN if value is MISSING else value
    if kind in (tuple, Seq, Obj, EmptyResult):
        return _by_position(m, owner, key)
    if kind is Class:
        return owner if owner.members is None else owner.members.get(key, UNKNOWN) if type(key) is str else UNKNOWN
    if kind is Choice:
        with m.doubting():
            return join_all(item(m, option, key) for option in owner.options if option is not None)
    if kind is External and owner.dotted.startswith(("typing.", "builtins.", "collections.")):
        return owner
    if kind is Mock:
        return UNKNOWN
    if isinstance(owner, library_bases.Kernel):
        return owner
    return SOMETHING if owner is SOMETHING and type(key) in (slice, tuple) else UNKNOWN


def _by_position(m: Machine, owner: Value, key: Value) -> Value:
    items, exact = elements(m, owner)
    if type(key) is slice:
        if not exact or key.stop is UNKNOWN:
            return m.new_list(items, exact=False)
        return owner[key] if type(owner) is tuple else m.new_list(items[key])
    if exact and type(key) is int:
        return items[key] if -len(items) <= key < len(items) else functions.raise_builtin(m, "IndexError")
    return any_item(items)


def assign(m: Machine, owner: Value, key: Value, value: Value) -> None:
    """`owner[key] = value`; MISSING deletes."""
    if type(owner) is Map:
        store(m, owner, key, value)
    elif type(owner) is Seq:
        items, exact = elements(m, owner)
        if exact and type(key) is int and 0 <= key < len(items) and value is not MISSING:
            m.heap.write(owner, ITEMS, (*items[:key], value, *items[key + 1 :]))
        else:
            extend(m, owner, [] if value is MISSING else [value], exact=False)
    elif type(owner) is Obj and value is not MISSING:
        m.call_special(owner, "__setitem__", key, value)
    elif type(owner) is Choice:
        m.fork(*(lambda option=option: assign(m, option, key, value) for option in options(owner)))


def method(m: Machine, owner: Value, name: str) -> Value:
    if type(owner) is str:
        return Native(lambda m, args: _string_method(m, owner, name, args))
    if type(owner) is Map:
        return Native(lambda m, args: _dict_method(m, owner, name, args))
    if type(owner) is Seq:
        return Native(lambda m, args: _list_method(m, owner, name, args))
    return UNKNOWN


def _string_method(m: Machine, text: str, name: str, args: Args) -> Value:
    given = args.positional
    if name == "join" and given:
        parts, exact = elements(m, given[0])
        known = exact and all(type(part) is str for part in parts) and len(parts) * len(text) < LARGEST
        return text.join(parts) if known and sum(map(len, parts)) < LARGEST else SOMETHING
    if name not in STRING_METHODS or args.named or args.more_positional or not all(map(_is_plain, given)):
        return SOMETHING
    try:
        result = getattr(text, name)(*given)
    except (TypeError, ValueError, OverflowError):
        return SOMETHING
    return m.new_list(result) if type(result) is list else result


def _is_plain(value: Value) -> bool:
    return all(map(_is_plain, value)) if type(value) is tuple else type(value) in CONSTANTS


def _dict_method(m: Machine, owner: Map, name: str, args: Args) -> Value:
    if name in ("get", "pop", "setdefault"):
        key = args.get(0)
        found = _get(m, owner, key)
        default = args.get(1, default=UNKNOWN if name == "pop" else None)
        if found is UNKNOWN and name == "setdefault":
            found = MISSING if owner is m.stand_ins else found
        value = default if found is MISSING else join(present(found), default) if maybe_missing(found) else found
        if name != "get":
            store(m, owner, key, value if name == "setdefault" else MISSING)
        return value
    if name in ("keys", "values", "items"):
        found, exact = pairs(m, owner)
        exact = exact and not any(map(maybe_missing, found.values()))
        rows = [(key, present(value)) for key, value in found.items()]
        return m.new_list([row if name == "items" else row[name == "values"] for row in rows], exact)
    if name == "copy":
        return m.new_dict(dict(owner.slots))
    if name == "update":
        for source in (*args.positional, m.new_dict(args.named, not args.more_named and not args.more_positional)):
            update(m, owner, source)
    elif name == "clear":
        for key in list(owner.slots):
            m.heap.write(owner, key, MISSING)
    else:
        unfollowed.loosen(m, owner)
        return UNKNOWN
    return None


def _list_method(m: Machine, owner: Seq, name: str, args: Args) -> Value:
    items, exact = elements(m, owner)
    if name in ("append", "add"):
        extend(m, owner, [args.get(0, default=UNKNOWN)], exact=True)
    elif name in ("extend", "update"):
        extend(m, owner, *elements(m, args.get(0)))
    elif name == "clear":
        m.heap.write(owner, ITEMS, ())
    elif name == "copy":
        return m.new_list(items, exact, owner.kind)
    elif name in POPPERS and exact and items and owner.kind is not set and args.get(0, default=-1) in (0, -1):
        first = name == "popleft" or args.get(0) == 0
        m.heap.write(owner, ITEMS, tuple(items[1:] if first else items[:-1]))
        return items[0] if first else items[-1]
    elif name in READERS:
        return SOMETHING
    else:
        extend(m, owner, args.positional[name != "appendleft" :], exact=False)
        return any_item(items) if name in POPPERS else UNKNOWN
    return None
