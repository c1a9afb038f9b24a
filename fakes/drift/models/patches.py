"""`mock.patch` in its forms, and pytest's `monkeypatch` and `mocker`."""

from __future__ import annotations

import builtins
from collections.abc import Callable

from ..interpreter import attributes, functions, messages, modules, signatures, unfollowed
from ..interpreter.machine import Machine, Model, Native
from ..interpreter.values import (
    MISSING,
    UNKNOWN,
    Args,
    Choice,
    Class,
    Descriptor,
    External,
    Function,
    Map,
    Mark,
    Mock,
    Obj,
    Space,
    Value,
    class_slot,
)
from . import containers, mocks

Undo = Callable[[], None]
OPTIONS = frozenset({"target", "attribute", "new", "create", "autospec", "new_callable"})


class Patch(Model):
    def __init__(self, start: Callable[[Machine], Value], injects: bool = False) -> None:
        self._start = start
        self.injects = injects  # as a decorator, it passes the mock as an argument
        self._undo: Undo | None = None

    def enter(self, machine: Machine) -> tuple[Value, Undo]:
        moment = machine.heap.now()
        value = self._start(machine)
        replaced = machine.heap.overwritten(moment)

        def undo() -> None:
            for (table, key), old in replaced.items():
                machine.heap.write(table, key, old)

        return value, undo

    def attribute(self, machine: Machine, name: str) -> Value:
        def start(m: Machine, args: Args) -> Value:
            value, self._undo = self.enter(m)
            return value

        if name in ("start", "__enter__"):
            return Native(start)
        return Native(lambda m, args: self._undo() if self._undo else None) if name in ("stop", "__exit__") else UNKNOWN

    def call(self, machine: Machine, args: Args) -> Value:
        return functions.apply_mark(Mark("patch", Args([self, machine.frame.line])), args)


def around(m: Machine, marks: list[Mark], args: Args, call: Callable[[Args], Value]) -> Value:
    """Make a call under the patches that decorate the callee."""
    undos, args = [], args.prepend()
    try:
        for patch, line in (mark.args.positional for mark in marks if mark.name == "patch"):
            m.frame.line, here = line if not m.frame.function else m.frame.line, m.frame.line
            value, undo = patch.enter(m)
            m.frame.line = here
            undos.append(undo)
            if patch.injects:
                args.positional.append(value)
        result = call(args)
        return functions.resume(m, result) if functions.is_coroutine(result) else result
    finally:
        for undo in reversed(undos):
            undo()


def injected(marks: list[Mark]) -> int:
    return sum(mark.name == "patch" and mark.args.get(0).injects for mark in marks)


def locate(m: Machine, dotted: str) -> Value:
    """What a dotted name stands for, importing as far as needed."""
    top, *rest = dotted.split(".")
    found, seen = modules.find(m, top, m.frame.space), top
    for name in rest:
        if found is MISSING:
            break
        seen = f"{seen}.{name}"
        owner = found
        found = modules.find(m, seen, m.frame.space) if type(owner) in (Space, External) else MISSING
        if type(found) is not Space:
            found = attributes.lookup(m, owner, name) if type(owner) is not Choice else UNKNOWN
        if found is MISSING and (type(owner) is not Space or owner.folder is None):
            messages.missing_patch_target(m, owner, name)
            return UNKNOWN
    if found is MISSING:
        messages.missing_module(m, seen, "stale-patch")
        return UNKNOWN
    return found


def _split(m: Machine, target: Value) -> tuple[Value, Value]:
    if type(target) is not str or "." not in target:
        return UNKNOWN, UNKNOWN
    path, _, name = target.replace(":", ".").rpartition(".")
    return locate(m, path), name


def replace(m: Machine, owner: Value, name: Value, value: Value, must_exist: bool) -> None:
    if type(name) is not str:
        m.unsure = True  # anything may have been replaced
        return
    if must_exist and type(owner) in (Space, Class, Obj, Mock) and not _has(m, owner, name):
        messages.missing_patch_target(m, owner, name)
    if type(value) is Function and value.test_side and type(owner) in (Space, Class):
        _compare_with_original(m, owner, name, value)
    if type(owner) is Obj:
        m.heap.write(owner, name, value)
    else:
        attributes.write(m, owner, name, value)


def _compare_with_original(m: Machine, owner: Space | Class, name: str, replacement: Function) -> None:
    """Its caller may lie beyond the analysis, as in a running engine. The session drops this fault if it sees one."""
    original = attributes.class_member(m, owner, name) if isinstance(owner, Class) else m.module_member(owner, name)
    if type(original) is not Function or original.test_side or original.loose or replacement.loose:
        return
    real, fake = signatures.of(original.node.args), signatures.of(replacement.node.args)
    wanted = [*real.positional[len(fake.positional) :], *real.keyword_only]
    lacking = [name for name in wanted if name not in fake.positional + fake.keyword_only]
    if lacking and not fake.rest and not fake.rest_named:
        recorded = len(m.faults)
        messages.narrow_replacement(m, replacement, original, lacking)
        m.unless_called += [(replacement.node, fault) for fault in m.faults[recorded:]]
        del m.faults[recorded:]


def _has(m: Machine, owner: Value, name: str) -> bool:
    if type(owner) is Space and hasattr(builtins, name):
        return True  # `patch` creates these
    if type(owner) is Obj and class_slot(owner.cls, name) is not MISSING:
        return True
    with m.muting():
        return attributes.probe(m, owner, name) is not MISSING


def _patch(m: Machine, find: Callable[[Machine], tuple[Value, Value]], args: Args) -> Patch:
    new = args.get(0, "new")

    def start(m: Machine) -> Value:
        owner, name = find(m)
        value = _stand_in(m, owner, name, args) if new is MISSING else new
        replace(m, owner, name, value, args.named.get("create", False) is False and not args.more_named)
        return value

    return Patch(start, injects=new is MISSING)


def _stand_in(m: Machine, owner: Value, name: Value, args: Args) -> Value:
    settings = {key: value for key, value in args.named.items() if key not in OPTIONS and value is not True}
    settings |= {key: value for key, value in args.named.items() if key in ("return_value", "side_effect")}
    maker = args.named.get("new_callable") or Native(mocks.factory("MagicMock"))
    mock = m.call(maker, Args([], settings, more_named=args.more_named))
    if args.named.get("autospec") is True and type(mock) is Mock and type(name) is str:
        original = attributes.lookup(m, owner, name) if type(owner) in (Space, Class) else UNKNOWN
        is_plain = type(owner) is not Class or type(attributes.class_member(m, owner, name)) is not Descriptor
        if type(original) is Function and is_plain:
            mock.spec, mock.autospec = original, True
        elif "side_effect" in settings:
            return UNKNOWN  # we cannot tell whether the side effect is given `self`
    return mock


def patch(m: Machine, args: Args) -> Value:
    return _patch(m, lambda m: _split(m, args.get(0, "target")), args.drop(1))


def patch_object(m: Machine, args: Args) -> Value:
    return _patch(m, lambda m: (args.get(0, "target"), args.get(1, "attribute")), args.drop(2))


def patch_multiple(m: Machine, args: Args) -> Value:
    def start(m: Machine) -> Value:
        target = args.get(0, "target")
        owner = locate(m, target) if type(target) is str else target
        for name, value in args.named.items():
            if name not in OPTIONS | {"spec", "spec_set"}:
                replace(m, owner, name, UNKNOWN if type(value) is External else value, "create" not in args.named)
        m.unsure |= args.more_named
        return UNKNOWN

    takes_mocks = any(type(value) is External and value.dotted.endswith("DEFAULT") for value in args.named.values())
    return UNKNOWN if takes_mocks else Patch(start)


def patch_dict(m: Machine, args: Args) -> Value:
    def start(m: Machine) -> Value:
        target = args.get(0, "in_dict")
        target = locate(m, target) if type(target) is str else target
        if type(target) is Map:
            if args.named.get("clear"):
                unfollowed.loosen(m, target)
            containers.update(m, target, args.get(1, "values", ()))
        return target

    return Patch(start)


class MonkeyPatch(Model):
    def attribute(self, machine: Machine, name: str) -> Value:
        if name == "context":
            return Native(lambda m, args: self)
        if name == "setitem":
            return Native(lambda m, args: containers.assign(m, args.get(0), args.get(1), args.get(2, "value")))
        if name == "syspath_prepend":
            return Native(lambda m, args: modules.note_path_edit(m))
        if name == "undo":
            return Native(lambda m, args: setattr(m, "unsure", True))
        return Native(_monkeypatch_setattr if name == "setattr" else lambda m, args: None)


def _monkeypatch_setattr(m: Machine, args: Args) -> None:
    target = args.get(0, "target")
    if type(target) is str:
        (owner, name), value = _split(m, target), args.get(1, "name", args.named.get("value", UNKNOWN))
    else:
        owner, name, value = target, args.get(1, "name"), args.get(2, "value", UNKNOWN)
    replace(m, owner, name, value, args.get(3, "raising", True) is True)


class Mocker(Model):
    """pytest-mock's fixture: the names of `unittest.mock`, with each patch started at once."""

    def __init__(self, dotted: str = "unittest.mock") -> None:
        self.dotted = dotted

    def attribute(self, machine: Machine, name: str) -> Value:
        return Mocker(f"{self.dotted}.{name}")

    def call(self, machine: Machine, args: Args) -> Value:
        made = machine.call_library(External(self.dotted), args)
        return made.enter(machine)[0] if isinstance(made, Patch) else made
