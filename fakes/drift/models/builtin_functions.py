"""Built-in functions."""

from __future__ import annotations

import builtins
from collections.abc import Callable

from ..interpreter import attributes, messages, operators, unfollowed
from ..interpreter.machine import Machine
from ..interpreter.values import (
    CONSTANTS,
    MISSING,
    OPEN,
    SOMETHING,
    UNKNOWN,
    Args,
    Bound,
    Choice,
    Class,
    Descriptor,
    EmptyResult,
    External,
    Function,
    Map,
    Mock,
    Obj,
    Seq,
    Super,
    Table,
    Value,
    any_item,
    fields_of,
    join,
    maybe_missing,
    options,
    present,
)
from . import containers, library_bases, mocks

Builtin = Callable[[Machine, Args], Value]
LONGEST_RANGE = 8
NOMINAL = ("torch.", "numpy.ndarray", "builtins.", "PIL.", "pathlib.", "enum.", "types.SimpleNamespace", "array.")
# A class is one of these only by deriving from it or registering with it; the builtin containers have registered.
COLLECTIONS = {"Mapping": (dict,), "MutableMapping": (dict,), "Sequence": (list, tuple, str, bytes)}


def _getattr(m: Machine, args: Args) -> Value:
    owner, name, default = args.get(0), args.get(1), args.get(2)
    if type(name) is not str:
        if default is MISSING or (type(default) is Obj and default.cls.name == "object()"):
            _read_any_field(m, owner)
        return UNKNOWN
    if default is MISSING:
        return m.read(owner, name)
    value = attributes.probe(m, owner, name)
    return default if value is MISSING else join(present(value), default) if maybe_missing(value) else value


def _read_any_field(m: Machine, owner: Value) -> None:
    """Code that has listed a dataclass's fields reads one by name, so an object that skipped `__init__` needs all."""
    if type(owner) is Obj and owner.bare and owner.cls in m.reflected and not m.in_test_code:
        absent = (name for name in fields_of(owner.cls) if attributes.lookup(m, owner, name) is MISSING)
        if name := next(absent, None):
            messages.missing_member(m, owner, name, doubt=1)


def _hasattr(m: Machine, args: Args) -> Value:
    value = attributes.probe(m, args.get(0), args.get(1)) if type(args.get(1)) is str else join(UNKNOWN, MISSING)
    return False if value is MISSING else SOMETHING if maybe_missing(value) else True


def _setattr(m: Machine, args: Args) -> None:
    owner, name = args.get(0), args.get(1)
    if type(name) is str:
        return attributes.write(m, owner, name, args.get(2))
    for option in options(owner):
        if type(option) is Obj:
            unfollowed.forget(m, option)
        elif isinstance(option, Table):
            m.heap.write(option, OPEN, True)
            m.unsure |= m.in_test_code  # it may have replaced any function
    return None


def is_instance(value: Value, kind: Value) -> bool | None:
    if type(kind) is tuple:
        return operators.any_of(is_instance(value, option) for option in kind)
    if type(value) is Choice:
        return operators.agreed(is_instance(option, kind) for option in value.options)
    if type(value) is Mock and type(kind) in (Class, External):
        spec = value.spec.cls if type(value.spec) is Obj else value.spec
        if "__class__" in value.slots or (type(kind) is External and "Mock" in kind.dotted):
            return None
        return (
            is_subclass(spec, kind) if type(spec) is Class else False if spec is MISSING and _is_nominal(kind) else None
        )
    if type(value) is Obj and value.strict:
        return True if type(kind) is Class and kind.name in value.strict.passes_for else None
    if type(value) is Obj:
        return None if "__class__" in value.slots else is_subclass(value.cls, kind)
    native = value.kind if type(value) is Seq else {Map: dict, EmptyResult: type(None)}.get(type(value), type(value))
    if native not in CONSTANTS and native not in (list, set, dict, tuple):
        return None
    if _collection(kind):
        return native in _collection(kind)
    if type(kind) is External and kind.dotted.startswith("builtins."):
        real = getattr(builtins, kind.dotted.partition(".")[2], None)
        if type(value) is Seq and real in (tuple, frozenset):
            return None  # a tuple of unknown length is kept as a list
        return issubclass(native, real) if isinstance(real, type) else None
    return False if _is_nominal(kind) else None


def _is_nominal(kind: Value) -> bool:
    """Only inheritance makes something an instance of it."""
    if type(kind) is Class:
        return not any(name.endswith(("Protocol", "?", "TypedDict")) for name in kind.outside)
    return type(kind) is External and kind.dotted.startswith(NOMINAL) and kind.dotted != "builtins.object"


def is_subclass(cls: Value, kind: Value) -> bool | None:
    if type(cls) is not Class:
        return None
    if kind in cls.mro or (type(kind) is External and kind.dotted in cls.outside):
        return True
    if type(kind) is External and (
        library_bases.is_opaque(cls) or library_bases.is_tuple(cls) or "Module" in kind.dotted
    ):
        return None if cls.outside - library_bases.ABSTRACT else False
    return False if (_is_nominal(kind) or _collection(kind)) and "?" not in cls.outside else None


def _collection(kind: Value) -> tuple[type, ...]:
    is_standard = type(kind) is External and kind.dotted.startswith(("collections.", "typing."))
    return COLLECTIONS.get(kind.dotted.rpartition(".")[2], ()) if is_standard else ()


def _type(m: Machine, args: Args) -> Value:
    first = args.get(0)
    if len(args.positional) != 3:
        return first.cls if type(first) is Obj else SOMETHING
    bases, known = containers.elements(m, args.get(1))
    members, exact = containers.pairs(m, args.get(2))
    slots = members if exact else {**members, OPEN: True}
    return m.create_class(first if type(first) is str else "type()", [*bases, *[UNKNOWN] * (not known)], slots)


def _super(m: Machine, args: Args) -> Value:
    frame = m.frame
    after = args.get(0, default=frame.function.owner if frame.function else None)
    return Super(after, args.get(1, default=frame.receiver)) if type(after) is Class else UNKNOWN


def _len(m: Machine, args: Args) -> Value:
    value = args.get(0)
    if type(value) is Obj and (result := m.call_special(value, "__len__")) is not MISSING:
        return result
    if type(value) is Choice and any(type(option) is EmptyResult for option in value.options):
        return SOMETHING
    items, exact = (value, True) if isinstance(value, str | bytes) else containers.elements(m, value)
    return len(items) if exact else SOMETHING


def _sequence(kind: type, ordered: bool = True) -> Builtin:
    def convert(m: Machine, args: Args) -> Value:
        items, exact = containers.elements(m, args.get(0, default=()))
        if kind is set:
            return containers.new_set(m, items, exact)
        exact = exact and (ordered or len(items) < 2)
        return tuple(items) if kind is tuple and exact else m.new_list(items, exact)

    return convert


def _dict(m: Machine, args: Args) -> Value:
    result = m.new_dict({})
    m.call(containers.method(m, result, "update"), args)
    return result


def _range(m: Machine, args: Args) -> Value:
    bounds = args.positional
    if not 0 < len(bounds) < 4 or not all(type(bound) is int for bound in bounds) or 0 in bounds[2:]:
        return SOMETHING
    first = range(*bounds)[: LONGEST_RANGE + 1]
    return m.new_list(first, exact=True) if len(first) <= LONGEST_RANGE else m.new_list(first[:1], exact=False)


def _enumerate(m: Machine, args: Args) -> Value:
    items, exact = containers.elements(m, args.get(0))
    start = args.get(1, "start", 0)
    known = exact and type(start) is int
    return m.new_list([(start + at if known else SOMETHING, item) for at, item in enumerate(items)], exact)


def _zip(m: Machine, args: Args) -> Value:
    columns = [containers.elements(m, value) for value in args.positional]
    if args.more_positional:
        return SOMETHING
    if all(exact for _, exact in columns):
        return m.new_list(list(zip(*(items for items, _ in columns), strict=False)))
    return m.new_list([tuple(any_item(items) for items, _ in columns)], exact=False)


def _quantifier(stop_at: bool) -> Builtin:
    def decide(m: Machine, args: Args) -> Value:
        items, exact = containers.elements(m, args.get(0))
        answers = {operators.truth(m, item) for item in items}
        if exact and stop_at in answers:
            return stop_at
        return not stop_at if exact and None not in answers else SOMETHING

    return decide


def _numeric(function: Callable[..., Value]) -> Builtin:
    def compute(m: Machine, args: Args) -> Value:
        values, exact = args.positional, not args.more_positional and not args.named
        if function in (min, max) and len(values) > 1 and "key" not in args.named:
            mocks.compared(m, values)
        if len(values) == 1 and type(values[0]) in (Seq, tuple, EmptyResult):
            items, complete = containers.elements(m, values[0])
            values, exact = [items], exact and complete and all(type(item) in operators.NUMBERS for item in items)
        elif not all(type(value) in (*operators.NUMBERS, str) for value in values):
            exact = False
        try:
            return function(*values) if exact else UNKNOWN if function in (min, max) else SOMETHING
        except (TypeError, ValueError, ArithmeticError):
            return SOMETHING

    return compute


def _str(m: Machine, args: Args) -> Value:
    value = args.get(0, default="")
    return str(value) if type(value) in (str, int, bool) else SOMETHING


def _callable(m: Machine, args: Args) -> Value:
    kind = type(args.get(0))
    return True if kind in (Function, Bound, Class) else False if kind in CONSTANTS else SOMETHING


def _next(m: Machine, args: Args) -> Value:
    return any_item(containers.elements(m, args.get(0))[0])


def _descriptor(kind: str) -> Builtin:
    return lambda m, args: Descriptor(kind, args.get(0, "fget", UNKNOWN), args.get(1, "fset"))


BUILTINS: dict[str, Builtin] = {
    "getattr": _getattr,
    "hasattr": _hasattr,
    "setattr": _setattr,
    "delattr": _setattr,
    "isinstance": lambda m, args: operators.as_value(is_instance(args.get(0), args.get(1))),
    "issubclass": lambda m, args: operators.as_value(is_subclass(args.get(0), args.get(1))),
    "type": _type,
    "super": _super,
    "len": _len,
    "list": _sequence(list),
    "tuple": _sequence(tuple),
    "set": _sequence(set),
    "frozenset": _sequence(set),
    "sorted": _sequence(list, ordered=False),
    "reversed": _sequence(list, ordered=False),
    "iter": _sequence(list, ordered=False),
    "dict": _dict,
    "range": _range,
    "enumerate": _enumerate,
    "zip": _zip,
    "any": _quantifier(True),
    "all": _quantifier(False),
    "str": _str,
    "bool": lambda m, args: operators.as_value(operators.truth(m, args.get(0, default=False))),
    "callable": _callable,
    "next": _next,
    "vars": lambda m, args: library_bases.fields_view(args.get(0)) if type(args.get(0)) is Obj else SOMETHING,
    "object": lambda m, args: m.new_plain("object()", {}),
    "object.__new__": lambda m, args: m.allocate(args.get(0)),
    "object.__setattr__": library_bases.set_field,
    "object.__getattribute__": library_bases.own_field,
    **{name: _descriptor(name) for name in ("property", "staticmethod", "classmethod")},
    **{function.__name__: _numeric(function) for function in (int, float, abs, min, max, sum, round)},
    **dict.fromkeys(("print", "repr", "id", "hash", "format"), lambda m, args: SOMETHING),
}
