"""Classes whose members are generated: dataclasses, named tuples, structs, slots and enums."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from ....depgraph.python.syntax import last_name
from ..interpreter import attributes, functions, signatures
from ..interpreter.machine import Machine, Native
from ..interpreter.values import (
    MISSING,
    OPEN,
    UNKNOWN,
    Args,
    Bound,
    Class,
    Descriptor,
    External,
    Field,
    Function,
    Map,
    Marker,
    Obj,
    Seq,
    Value,
    class_slot,
    fields_of,
    options,
)
from . import containers, library_bases

AUTO = Marker("enum.auto()")


def complete(m: Machine, cls: Class, keywords: dict[str, Value]) -> None:
    """Do what the class's metaclass would."""
    if any(name.startswith("enum.") for name in cls.outside):
        _make_members(m, cls)
    elif "msgspec.Struct" in cls.outside or (library_bases.is_tuple(cls) and len(cls.mro) == 1):
        _make_record(m, cls, keywords)


def dataclass(m: Machine, args: Args) -> Value:
    cls = args.get(0)
    if cls is MISSING:
        return Bound(Native(dataclass), args)
    if type(cls) is Class:
        _make_record(m, cls, args.named)
    return cls


def field(m: Machine, args: Args) -> Value:
    named = args.named
    keyword_only = named.get("kw_only") is True
    return Field(
        "",
        named.get("default", MISSING),
        named.get("default_factory", MISSING),
        named.get("init") is not False,
        keyword_only,
    )


def _make_record(m: Machine, cls: Class, settings: dict[str, Value]) -> None:
    fields: dict[str, Field] = {}
    for base in reversed(cls.mro[1:]):
        fields |= base.fields or {}
    keyword_only = settings.get("kw_only") is True
    body = cls.node.body if cls.node else []
    annotated = {n.target.id: n for n in body if isinstance(n, ast.AnnAssign) and isinstance(n.target, ast.Name)}
    for name, node in annotated.items():
        kind = _annotation_name(node.annotation)
        keyword_only |= kind == "KW_ONLY"
        if kind not in ("ClassVar", "KW_ONLY"):
            found = fields[name] = _field(m, cls, name, node.value)
            found.keyword_only |= keyword_only
    if any(isinstance(node, ast.If | ast.Try) for node in body):
        cls.slots[OPEN] = True  # it may declare fields conditionally
    _give_fields(cls, fields, settings)


def named_tuple(m: Machine, name: str, fields: Sequence[str]) -> Class:
    cls = m.create_class(name, [External("typing.NamedTuple")], {})
    _give_fields(cls, {field: Field(field) for field in fields}, {})
    return cls


def _give_fields(cls: Class, fields: dict[str, Field], settings: dict[str, Value]) -> None:
    cls.fields = fields
    if settings.get("init") is not False and "__init__" not in cls.slots:
        cls.slots["__init__"] = Descriptor("method", Native(lambda m, args: _initialise(m, cls, args)))


def _annotation_name(node: ast.expr) -> str:
    if isinstance(node, ast.Constant):
        return str(node.value).partition("[")[0].rpartition(".")[2]
    node = node.value if isinstance(node, ast.Subscript) else node
    return last_name(node)


def _field(m: Machine, cls: Class, name: str, node: ast.expr | None) -> Field:
    value = class_slot(cls, name)
    if isinstance(node, ast.Call) and _annotation_name(node.func).endswith("field"):
        found = functions.force(m, value)
        if type(found) is Field:
            found.name = name
            if found.default is MISSING:
                del cls.slots[name]
            else:
                cls.slots[name] = found.default
            return found
    return Field(name, value)


def _initialise(m: Machine, cls: Class, args: Args) -> None:
    obj, fields = args.get(0), cls.fields or {}
    accepted = [found for found in fields.values() if found.init]
    signature = signatures.Signature(
        [found.name for found in accepted if not found.keyword_only],
        [found.name for found in accepted if found.keyword_only],
    )
    optional = {found.name for found in accepted if found.default is not MISSING or found.factory is not MISSING}
    complete = not library_bases.is_opaque(cls) and OPEN not in cls.slots
    given = signatures.match(m, cls, signature, optional, args.drop(1), check=complete)
    if type(obj) is not Obj:
        return
    for name, found in fields.items():
        if name in given:
            m.heap.write(obj, name, given[name])
        elif found.factory is not MISSING:
            m.heap.write(obj, name, m.call(found.factory, Args()))
        elif found.default is not MISSING:
            m.heap.write(obj, name, functions.force(m, found.default))
    if (after := attributes.class_member(m, obj.cls, "__post_init__")) is not MISSING:
        takes_more = type(after) is not Function or len(after.node.args.args) > 1  # `InitVar`s
        m.call(after, Args([obj], more_positional=takes_more))


def declare_slots(cls: Class, node: ast.expr) -> None:
    """Slots are members of the class, yet an instance lacks each until it is assigned."""
    names = [item.value for item in getattr(node, "elts", []) if isinstance(item, ast.Constant)]
    cls.declared = frozenset(name for name in names if isinstance(name, str))


def _make_members(m: Machine, cls: Class) -> None:
    members: dict[str, Obj] = {}
    last = 0
    for node in cls.node.body if cls.node else []:
        for target in getattr(node, "targets", None) or [getattr(node, "target", None)]:
            if isinstance(target, ast.Name) and target.id[0] != "_" and target.id in cls.slots:
                value = functions.force(m, cls.slots[target.id])
                if value is AUTO:
                    value = last + 1 if cls.outside <= {"enum.Enum", "enum.IntEnum"} else UNKNOWN
                last = value if type(value) is int else last
                if type(value) is not Obj or value.cls is not cls:
                    alias = (old for old in members.values() if m.equal(old.slots["value"], value))
                    value = next(alias, None) or Obj(cls.born, {"name": target.id, "value": value}, cls, cls.site)
                cls.slots[target.id] = value
                if value.slots["name"] == target.id:
                    members[target.id] = value
    cls.members = members


def enum_member(m: Machine, cls: Class, value: Value) -> Value:
    members = (cls.members or {}).values()
    return next((one for one in members if one is value or m.equal(one.slots["value"], value)), UNKNOWN)


def list_fields(m: Machine, args: Args) -> Value:
    """`dataclasses.fields`."""
    subject = args.get(0)
    cls = subject.cls if type(subject) is Obj else subject
    if type(cls) is not Class or not fields_of(cls):
        return UNKNOWN
    m.reflected.add(cls)
    return tuple(m.new_plain("Field", {"name": name, OPEN: True}, fake=False) for name in fields_of(cls))


def copy(m: Machine, args: Args) -> Value:
    """`copy.copy` and `dataclasses.replace`."""
    original = args.get(0)
    if type(original) is Obj and original.cls.members is None:
        fields = original.slots | args.named | ({OPEN: True} if args.more_named else {})
        return Obj(m.heap.clock, fields, original.cls, original.site, original.fake, original.bare, original.strict)
    if isinstance(original, Map | Seq):
        return m.call(containers.method(m, original, "copy"), Args())
    return original if len(options(original)) == 1 and type(original) is not Obj and not args.named else UNKNOWN


def deep_copy(m: Machine, args: Args, depth: int = 3) -> Value:
    original = args.get(0)
    if type(original) is tuple:
        return tuple(deep_copy(m, Args([item]), depth) for item in original)
    if not isinstance(original, Obj | Map | Seq) or getattr(getattr(original, "cls", 0), "members", None):
        return original if len(options(original)) == 1 else UNKNOWN
    if not depth:
        return UNKNOWN
    clone = copy(m, Args([original]))
    clone.slots.update({key: deep_copy(m, Args([value]), depth - 1) for key, value in clone.slots.items()})
    return clone
