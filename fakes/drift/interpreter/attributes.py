"""Reading and writing attributes."""

from __future__ import annotations

import ast

from ..models import containers, library_bases
from . import messages, unfollowed
from .machine import Exit, Handler, Machine, Model, Native
from .values import (
    CONSTANTS,
    ESCAPED,
    MISSING,
    OPEN,
    UNKNOWN,
    Args,
    Bound,
    Choice,
    Class,
    Descriptor,
    EmptyResult,
    External,
    Function,
    Lazy,
    Map,
    Mock,
    Obj,
    Seq,
    Space,
    Super,
    Table,
    Value,
    class_slot,
    declares,
    join,
    join_all,
    maybe_missing,
    present,
)

CATCH_ATTRIBUTE_ERROR = Handler(frozenset({"AttributeError"}))


def read(m: Machine, owner: Value, name: str, node: ast.expr | None = None) -> Value:
    """`owner.name`, complaining if there is none. `node` is how the code spells `owner`."""
    if type(owner) is Choice:
        candidates = [option for option in owner.options if option is not None and type(option) is not EmptyResult]
        # Where one of the objects has the member, the branches that told them apart most likely lead only it here.
        if any(type(option) is Obj and _shows(option, name) for option in candidates):
            candidates = [option for option in candidates if type(option) is not Obj or _shows(option, name)]
        with m.doubting():
            if len(candidates) == 1:
                return read(m, candidates[0], name, node)
            return m.fork(*(lambda option=option: read(m, option, name, node) for option in candidates or [UNKNOWN]))
    value = lookup(m, owner, name)
    if value is not MISSING:
        return present(value) if type(value) is Choice else value
    kind = type(owner)
    if kind is Super:
        return UNKNOWN
    if kind is Space:
        if m.in_test_code:
            messages.missing_global(m, owner, name)
    elif kind is Mock or m.in_test_code or (owner.fake if kind is Obj else owner.test_side):
        spelled = ast.unparse(node) if node is not None and getattr(node, "id", "") != "self" else ""
        messages.missing_member(m, owner, name, ESCAPED in owner.slots, spelled if len(spelled) < 60 else "")
    elif CATCH_ATTRIBUTE_ERROR in m.handlers:
        m.park(Exit("raise", UNKNOWN, frozenset({"AttributeError"})))
    return UNKNOWN


def _shows(obj: Obj, name: str) -> bool:
    return bool(obj.strict) or name in obj.slots or OPEN in obj.slots or class_slot(obj.cls, name) is not MISSING


def probe(m: Machine, owner: Value, name: str) -> Value:
    """`owner.name` for `getattr` with a default and `hasattr`: MISSING, or a choice with it, where it may be absent."""
    if type(owner) is Choice:
        return join_all(probe(m, option, name) for option in owner.options)
    since = len(m.parked)
    m.handlers.append(CATCH_ATTRIBUTE_ERROR)
    try:
        value = lookup(m, owner, name)
    except Exit as exit:
        if "AttributeError" not in exit.names:
            raise
        value = MISSING
    finally:
        m.handlers.pop()
    if m.rejoin(since, lambda exit: "AttributeError" in exit.names):
        value = join(value, MISSING)
    if value is MISSING and isinstance(owner, Table) and ESCAPED in owner.slots:
        value = UNKNOWN
    if owner is None and not hasattr(None, name):
        return MISSING
    is_own = isinstance(owner, Table) and not maybe_missing(owner.slots.get(name, MISSING))
    return join(value, MISSING) if (value is UNKNOWN or type(value) is External) and not is_own else value


def lookup(m: Machine, owner: Value, name: str) -> Value:
    """`owner.name`, or MISSING if it surely has none."""
    kind = type(owner)
    if kind is Obj:
        return _of_instance(m, owner, name)
    if kind is External:
        return m.library_name(f"{owner.dotted}.{name}")
    if kind is Space:
        return m.module_member(owner, name)
    if kind is Class:
        return _of_class(m, owner, name)
    if kind is Mock:
        return m.read_mock(owner, name)
    if kind is Super:
        return _of_super(m, owner, name)
    if kind is Seq or kind is Map or kind is tuple or kind in CONSTANTS:
        return containers.method(m, owner, name)
    if kind is EmptyResult:
        messages.empty_result(m, owner, "AttributeError")
    elif kind is Function:
        if name == "__get__":
            return Native(lambda _, args: Bound(owner, Args([args.get(0)])))
        return owner.name.rpartition(".")[2] if name == "__name__" else owner.slots.get(name, UNKNOWN)
    elif kind is Descriptor:
        if name == "setter":
            return Native(lambda _, args: Descriptor(owner.kind, owner.target, args.get(0)))
        return owner.target if name in ("fget", "func", "__func__") else UNKNOWN
    elif kind is Bound and name == "__func__":
        return owner.target
    elif isinstance(owner, Model):
        return owner.attribute(m, name)
    return UNKNOWN


def class_member(m: Machine, cls: Class, name: str, start: int = 0) -> Value:
    value = class_slot(cls, name, start)
    if type(value) is Choice:
        return join_all(m.force(option) if type(option) is Lazy else option for option in value.options)
    return m.force(value) if type(value) is Lazy else value


def _of_instance(m: Machine, obj: Obj, name: str) -> Value:
    if obj.fake:
        m.touch(obj.site, name)
        m.note_use(obj, name, given=name in obj.slots or (not obj.strict and class_slot(obj.cls, name) is not MISSING))
    value = obj.slots.get(name, MISSING)
    if obj.strict and value is MISSING:
        return obj.strict.read(m, obj, name)
    if value is MISSING or (type(value) is Choice and maybe_missing(value)):
        is_inherited = value is MISSING or (not obj.strict and class_slot(obj.cls, name) is not MISSING)
        inherited = _inherited(m, obj, name) if is_inherited else value
        value = inherited if value is MISSING or inherited is value else join(present(value), inherited)
    return join(present(value), UNKNOWN) if name in m.blind_writes and value is not MISSING else value


def _inherited(m: Machine, obj: Obj, name: str) -> Value:
    cls = obj.cls
    value = class_member(m, cls, name)
    if value is not MISSING:
        if value is UNKNOWN and obj.fake:  # perhaps a method, which is then given the object
            unfollowed.escape(m, [obj], 0)
        value = bind(m, value, obj, cls, name)
        return join(value, UNKNOWN) if OPEN in obj.slots and type(value) in CONSTANTS else value
    if (value := library_bases.instance_member(m, obj, name)) is not MISSING:
        return value
    if OPEN in obj.slots or name in m.blind_writes or any(OPEN in base.slots for base in cls.mro):
        return UNKNOWN
    if (fallback := class_member(m, cls, "__getattr__")) is not MISSING:
        return m.call(fallback, Args([obj, name]))
    declared = declares(cls, name)
    if library_bases.is_opaque(cls) and not (obj.bare and declared):
        return UNKNOWN
    # A real object's constructor may not have been followed to the end.
    return UNKNOWN if not obj.fake and declared else MISSING


def bind(m: Machine, value: Value, obj: Value, cls: Class, name: str) -> Value:
    """The descriptor protocol. `obj` is MISSING for a read through the class."""
    kind = type(value)
    if kind is Function or (kind is Mock and value.autospec and type(value.spec) is Function):
        return value if obj is MISSING else Bound(value, Args([obj]))
    if kind is Descriptor:
        if value.kind == "staticmethod":
            return value.target
        if value.kind == "classmethod":
            return Bound(value.target, Args([cls]))
        if obj is MISSING:
            return value.target if value.kind == "method" else value
        if value.kind == "method":
            return Bound(value.target, Args([obj]))
        result = m.call(value.target, Args([obj]))
        if value.kind == "cached_property" and type(obj) is Obj:
            m.heap.write(obj, name, result)
        return result
    if kind is Choice:
        return m.fork(*(lambda option=option: bind(m, option, obj, cls, name) for option in value.options))
    if kind is Obj and (getter := class_member(m, value.cls, "__get__")) is not MISSING:
        return m.call(getter, Args([value, None if obj is MISSING else obj, cls]))
    if kind is Mock and value.name == "PropertyMock":
        return m.call(value, Args())
    return value


def _of_class(m: Machine, cls: Class, name: str) -> Value:
    if cls.test_side:
        m.touch(cls.site, name)
    value = class_member(m, cls, name)
    if value is not MISSING:
        value = bind(m, value, MISSING, cls, name)
        return join(value, UNKNOWN) if name in m.blind_writes else value
    if (value := library_bases.class_member(m, cls, name)) is not MISSING:
        return value
    if library_bases.is_opaque(cls) or name in m.blind_writes or any(OPEN in base.slots for base in cls.mro):
        return UNKNOWN
    # `cls.name = …` in a method, or `Class.name = …` anywhere in its module, may have run earlier.
    pattern = rf"(\bcls|\b{cls.name}|__class__|type\(self\))\.{name}\b\s*(:[^=\n]+)?=[^=]"
    spaces = {base.space for base in cls.mro if base.space}
    return UNKNOWN if any(m.source_of(space).mentions(pattern) for space in spaces) else MISSING


def _of_super(m: Machine, parent: Super, name: str) -> Value:
    receiver = parent.receiver
    cls = receiver.cls if type(receiver) is Obj else receiver
    if type(cls) is not Class or parent.after not in cls.mro:
        return UNKNOWN
    value = class_member(m, cls, name, cls.mro.index(parent.after) + 1)
    if value is not MISSING:
        return bind(m, value, receiver if type(receiver) is Obj else MISSING, cls, name)
    if type(receiver) is Obj:
        return library_bases.instance_member(m, receiver, name)
    return library_bases.class_member(m, cls, name)


def write(m: Machine, owner: Value, name: str, value: Value) -> None:
    """`owner.name = value`; MISSING deletes."""
    kind = type(owner)
    if kind is Obj and owner.fake:
        m.note_use(owner, name, given=True)
    if kind is Obj and owner.strict:
        owner.strict.assign(m, owner, name, value)
    elif kind is Obj:
        declared = class_member(m, owner.cls, name)
        if type(declared) is Descriptor and declared.kind == "property":
            if declared.setter is not MISSING and value is not MISSING:
                m.call(declared.setter, Args([owner, value]))
            return
        if name == "__class__" or name == "__dict__":
            m.heap.write(owner, OPEN, True)
        elif value is not MISSING and (hook := class_member(m, owner.cls, "__setattr__")) is not MISSING:
            if type(hook) is Function and hook.test_side:
                m.call(hook, Args([owner, name, value]))
                return
            m.heap.write(owner, ESCAPED, True)
        m.heap.write(owner, name, value)
    elif kind is Mock:
        m.write_mock(owner, name, value)
    elif kind is Space or kind is Class or kind is Function:
        m.heap.write(owner, name, value)
    elif kind is External:
        m.heap.write(m.outside, f"{owner.dotted}.{name}", value)
    elif kind is Choice:
        m.fork(*(lambda option=option: write(m, option, name, value) for option in owner.options))
    elif owner is UNKNOWN:
        m.blind_writes.add(name)
