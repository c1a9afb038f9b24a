"""`unittest.mock`'s mock objects."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable

from ..interpreter import attributes, exceptions, functions, messages, signatures
from ..interpreter.machine import Exit, Machine, Native
from ..interpreter.values import (
    MISSING,
    OPEN,
    SAMPLE,
    UNKNOWN,
    Args,
    Bound,
    Choice,
    Class,
    External,
    Function,
    Mock,
    Obj,
    Seq,
    Space,
    Value,
    class_slot,
    fields_of,
    join,
    present,
)
from . import containers

RECORDS = frozenset({"called", "call_count", "call_args", "call_args_list", "mock_calls", "method_calls"})
CONTROLS = ("assert_", "await_", "reset_mock", "attach_mock", "mock_add_spec", "_mock_")
OPTIONS = frozenset({"spec", "spec_set", "name", "wraps", "unsafe", "instance"})


def factory(kind: str) -> Callable[[Machine, Args], Value]:
    def create(m: Machine, args: Args) -> Value:
        if args.named.get("wraps") is not None:
            return args.named["wraps"] if type(args.named["wraps"]) in (Function, Bound) else UNKNOWN
        strict = args.named.get("spec_set")
        spec = args.get(0, "spec") if strict is None or type(strict) is bool else strict
        spec = MISSING if spec is None else spec
        name = f"{kind}(spec={_label(spec)})" if spec is not MISSING else kind
        mock = Mock(m.heap.clock, {}, m.site, name, spec, autospec=kind == "create_autospec")
        mock.is_instance = args.named.get("instance", False) is not False
        mock.spec_set = args.named.get("spec_set") not in (None, False)
        configure(m, mock, args)
        return mock

    return create


def _label(spec: Value) -> str:
    return getattr(spec.cls if type(spec) is Obj else spec, "name", "…")


def configure(m: Machine, mock: Mock, args: Args) -> None:
    for path, value in args.named.items():
        if path not in OPTIONS:
            *parents, name = path.split(".")
            owner = mock
            for parent in parents:
                owner = m.read(owner, parent)
            attributes.write(m, owner, name, value)
    if args.more_named:
        m.heap.write(mock, OPEN, True)


def assign(m: Machine, mock: Mock, name: str, value: Value) -> None:
    if mock.spec_set and name not in ("return_value", "side_effect") and attribute(m, mock, name) is MISSING:
        messages.missing_member(m, mock, name)
    m.heap.write(mock, name, UNKNOWN if value is MISSING else value)


def attribute(m: Machine, mock: Mock, name: str) -> Value:
    value = mock.slots.get(name, MISSING)
    if value is not MISSING:
        return join(present(value), UNKNOWN) if type(value) is Choice or name in m.blind_writes else value
    if name == "configure_mock":
        return Native(lambda m, args: configure(m, mock, args))
    if name == "side_effect":
        return None
    if name in RECORDS or name.startswith(CONTROLS) or OPEN in mock.slots or name in m.blind_writes:
        return UNKNOWN
    if name.startswith("__") and name not in ("__enter__", "__aenter__"):
        return UNKNOWN
    spec = _member_spec(m, mock, name)
    if spec is MISSING and mock.spec is not MISSING and name != "return_value":
        return MISSING
    if name not in mock.children:
        spec = spec if mock.autospec and type(spec) in (Function, Bound, Class, Obj) else MISSING
        mock.children[name] = Mock(
            mock.born, {}, mock.site, mock.name, spec, mock.autospec and spec is not MISSING, mock
        )
        mock.children[name].is_instance = name == "return_value"
        mock.children[name].path = f"{mock.path or mock.name}.{name}"
    return mock.children[name]


def _member_spec(m: Machine, mock: Mock, name: str) -> Value:
    spec = mock.spec
    if spec is MISSING or name == "return_value":
        return spec if mock.autospec and type(spec) is Class else MISSING
    if type(spec) is Class:
        member = attributes.class_member(m, spec, name)
        if type(member) is Function:
            return Bound(member, Args([UNKNOWN]))
        # Newer Pythons list a dataclass's fields too.
        return UNKNOWN if member is not MISSING or name in fields_of(spec) else attributes.lookup(m, spec, name)
    if type(spec) in (Seq, tuple):
        names, exact = containers.elements(m, spec)
        return MISSING if exact and all(type(one) is str and one != name for one in names) else UNKNOWN
    if type(spec) is Obj and class_slot(spec.cls, name) is not MISSING:
        return UNKNOWN
    return attributes.lookup(m, spec, name) if type(spec) in (Obj, Space) else UNKNOWN


def call(m: Machine, mock: Mock, args: Args) -> Value:
    if mock.autospec and not mock.is_instance:
        _check_signature(m, mock.spec, args)
    effect = mock.slots.get("side_effect")
    if mock.unconfigured and not mock.slots and not mock.children:
        return UNKNOWN if m.blind_writes & {"return_value", "side_effect"} else m.call(mock.unconfigured, args)
    if effect is None:
        result = attribute(m, mock, "return_value")
        m.note_return(result, mock.site, mock.path or mock.name, test_side=True)
        return result
    if type(effect) in (Seq, tuple):
        return _next_result(m, effect)
    if _is_exception(effect):
        raise Exit("raise", UNKNOWN, exceptions.lineage(effect))
    return functions.resume(m, m.call(effect, args))


def _check_signature(m: Machine, spec: Value, args: Args) -> None:
    if type(spec) is Class and "?" not in spec.outside:
        spec = Bound(attributes.class_member(m, spec, "__init__"), Args([UNKNOWN]))
    if type(spec) is Bound:
        spec, args = spec.target, args.prepend(*spec.given.positional)
    if type(spec) is Function:
        signatures.match(m, spec, signatures.of(spec.node.args), spec.defaults, args, check=not spec.loose)


def _is_exception(value: Value) -> bool:
    return type(value) in (External, Class, Obj) and "BaseException" in exceptions.lineage(value)


def _next_result(m: Machine, results: Value) -> Value:
    items, _ = containers.elements(m, results)
    result = UNKNOWN
    for item in items[:SAMPLE]:
        if _is_exception(item):
            m.park(Exit("raise", UNKNOWN, exceptions.lineage(item)))
        else:
            result = join(item, result)
    return result


def _is_unset(m: Machine, value: Value) -> bool:
    """Real code has got hold of a member that nobody configured."""
    return type(value) is Mock and bool(value.parent) and not (value.slots or value.children or m.in_test_code)


def compared(m: Machine, operands: Iterable[Value]) -> None:
    """A mock has no order, so `<`, `min` and their like raise."""
    for operand in operands:
        if _is_unset(m, operand):
            messages.unset_value(m, operand, "compares", "TypeError")


def computed_with(m: Machine, operands: Iterable[Value]) -> None:
    """A plain `Mock`, unlike a `MagicMock`, has no arithmetic."""
    for operand in operands:
        if _is_unset(m, operand) and operand.name.partition("(")[0] in ("Mock", "NonCallableMock"):
            messages.unset_value(m, operand, "computes with", "TypeError")


def unpacked(m: Machine, value: Value) -> None:
    """A mock is empty, or not iterable at all."""
    if _is_unset(m, value):
        messages.unset_value(m, value, "unpacks", "ValueError")


def used_as_flag(m: Machine, mock: Mock, node: ast.Attribute) -> None:
    """An unset member decides a branch. It is suspect where the test took care to set other flags to false."""
    parent = mock.parent
    if parent and _is_unset(m, mock) and sum(value is False for value in parent.slots.values()) >= 2:
        messages.unset_flag(m, parent, node)
