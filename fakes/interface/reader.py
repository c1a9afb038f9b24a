"""A class's whole interface: its own members and its ancestors', merged in Python's order."""

from __future__ import annotations

import ast
import builtins
from collections import namedtuple
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ..sources import Class, External, Sources
from .assignments import AssignmentScan
from .class_body import declared_members
from .decorators import routine_of
from .functions import last_name
from .introspection import live_members
from .model import Assignment, Interface, Kind, Member

# Bases, metaclasses and class decorators that give instances no member of their own.
_PLAIN_BASES = frozenset(
    {"abc.ABC", "typing.Generic", "typing.Protocol", "typing_extensions.Generic", "typing_extensions.Protocol"}
    | {"msgspec.Struct"}
)
_PLAIN_METACLASSES = ("ABCMeta", "type")
_PLAIN_DECORATORS = frozenset(
    {"dataclass", "total_ordering", "final", "runtime_checkable", "deprecated", "define", "frozen", "mutable", "s"}
)


@dataclass
class Layer:
    """What one class in the line of inheritance contributes."""

    members: dict[str, Member] = field(default_factory=dict)
    assignments: list[Assignment] = field(default_factory=list)
    open_because: list[str] = field(default_factory=list)
    unread_because: list[str] = field(default_factory=list)  # gaps that importing the class would close
    cls: Class | None = None


class Interfaces:
    """Reads interfaces from source, each class once."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self._layers: dict[Class, Layer] = {}
        self._interfaces: dict[Class, Interface] = {}

    def of(self, cls: Class) -> Interface:
        if cls not in self._interfaces:
            self._interfaces[cls] = merge(cls.dotted, self.layers(cls), cls)
        return self._interfaces[cls]

    def layers(self, cls: Class) -> list[Layer]:
        bases = self.sources.mro(cls)
        return [
            layer for base in bases for layer in ([self.layer(base)] if isinstance(base, Class) else _outside(base))
        ]

    def layer(self, cls: Class) -> Layer:
        if cls not in self._layers:
            scan = AssignmentScan(self.sources, cls)
            unread = [*self._decorate(cls, scan), *self._uncertain_bases(cls), *_metaclass(cls)]
            members = declared_members(self.sources, cls) | _patched_in(cls)
            computed = [f"{cls.node.name}: {name}() sets attributes by computed name" for name in scan.computed]
            self._layers[cls] = Layer(members, scan.found, computed, unread, cls)
        return self._layers[cls]

    def _decorate(self, cls: Class, scan: AssignmentScan) -> Iterable[str]:
        for decorator in cls.node.decorator_list:
            target = decorator.func if isinstance(decorator, ast.Call) else decorator
            if last_name(target) in _PLAIN_DECORATORS:
                continue
            if routine := routine_of(self.sources.resolve(cls.module, target)):
                scan.add_decorator(routine)
            else:
                yield f"the decorator {ast.unparse(target)} of {cls.node.name} was not found"

    def _uncertain_bases(self, cls: Class) -> Iterable[str]:
        for base in cls.node.bases:
            if isinstance(base, ast.Name):
                options = self.sources.candidates(cls.module, base.id, cls.node.lineno)
                if len({option for option in options if isinstance(option, Class)}) > 1:
                    yield f"the base class {base.id} of {cls.node.name} is chosen at run time"


def _metaclass(cls: Class) -> Iterable[str]:
    for keyword in cls.node.keywords:
        if keyword.arg == "metaclass" and last_name(keyword.value) not in _PLAIN_METACLASSES:
            yield f"the metaclass {ast.unparse(keyword.value)} of {cls.node.name} may add members"


def _patched_in(cls: Class) -> dict[str, Member]:
    """`Pool.name = value`, further down the class's own module."""
    members: dict[str, Member] = {}
    for node in cls.module.tree.body:
        for target in node.targets if isinstance(node, ast.Assign) else ():
            match target:
                case ast.Attribute(value=ast.Name(id=owner), attr=name) if owner == cls.qualname:
                    members[name] = Member(name, Kind.ATTRIBUTE, cls, node.lineno)
    return members


def _outside(base: External) -> list[Layer]:
    """A base without source. Python's own types are known; any other leaves the interface open."""
    module, _, name = base.dotted.rpartition(".")
    known = namedtuple("Empty", "") if name == "NamedTuple" else module == "builtins" and getattr(builtins, name, None)
    if isinstance(known, type):
        return [Layer(live_members(ancestor)) for ancestor in known.__mro__[:-1]]
    if base.dotted in _PLAIN_BASES:
        return []
    return [Layer(unread_because=[f"the base class {base.dotted} was not found"])]


def merge(dotted: str, layers: list[Layer], cls: Class | None) -> Interface:
    members: dict[str, Member] = {}
    for layer in layers:
        for name, member in layer.members.items():
            if name not in members or (members[name].declared_only and not member.declared_only):
                members[name] = replace(member, assignments=[])
    for layer in layers:
        for assignment in layer.assignments:
            new = Member(assignment.name, Kind.ATTRIBUTE, layer.cls, assignment.line, declared_only=True)
            members.setdefault(assignment.name, new).assignments.append(assignment)
    reasons = [reason for layer in layers for reason in layer.unread_because + layer.open_because]
    for hook in ("__getattr__", "__getattribute__"):
        if hook in members and (owner := members[hook].owner):
            reasons.append(f"{owner.node.name} defines {hook}")
    return Interface(dotted, members, list(dict.fromkeys(reasons)), cls)
