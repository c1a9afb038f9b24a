"""The records that describe a class's interface."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from ...core.text import nearest
from ...depgraph.python.syntax import Function
from ..sources import Class, Module


class Kind(Enum):
    METHOD = "method"
    STATIC_METHOD = "static method"
    CLASS_METHOD = "class method"
    PROPERTY = "property"
    ATTRIBUTE = "attribute"


_OPERATORS = "add sub mul matmul truediv floordiv mod pow and or xor lshift rshift".split()
# The special methods that a fake has when the real class has them. Identity, hashing and printing stay the fake's own.
PROTOCOL_METHODS = frozenset(
    f"__{name}__"
    for name in (
        *("bool", "len", "contains", "getitem", "setitem", "delitem", "iter", "next", "reversed", "call"),
        *("enter", "exit", "aenter", "aexit", "aiter", "anext", "await", "fspath"),
        *("int", "float", "index", "neg", "pos", "abs", "invert", "lt", "le", "gt", "ge"),
        *(side + operator for operator in _OPERATORS for side in ("", "r", "i")),
    )
)
MOCK_SETTINGS = ("return_value", "side_effect")  # after a method's name, these set the mock and not its result


def is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


@dataclass(frozen=True)
class Routine:
    """A function's source, and the module whose globals it sees."""

    module: Module
    node: Function


@dataclass(frozen=True)
class Assignment:
    """One `self.name = value`. `value` is None where it cannot be singled out, as in unpacking."""

    name: str
    value: ast.expr | None
    annotation: ast.expr | None
    routine: Routine
    receiver: str  # what the routine calls the instance
    line: int


@dataclass(frozen=True)
class Live:
    """The object that an imported class holds under a name, taken from its `__dict__` and so never evaluated."""

    value: Any


@dataclass
class Member:
    name: str
    kind: Kind
    owner: Class | None = None
    line: int = 0
    routine: Routine | None = None  # the body of a method or property
    parameters: ast.arguments | None = None  # what callers pass, `self` included; None accepts anything
    wrapped: bool = False  # `parameters` takes account of a decorator whose source was read
    is_async: bool = False
    annotation: ast.expr | None = None  # in the class body
    default: ast.expr | None = None  # the class-level value or field default
    declared_only: bool = False  # an annotation, assignment or setter, which hides nothing in a base class
    assignments: list[Assignment] = field(default_factory=list)
    live: Live | None = None

    @property
    def is_method(self) -> bool:
        return self.kind not in (Kind.PROPERTY, Kind.ATTRIBUTE)

    @property
    def constant(self) -> ast.expr | None:
        """The literal that every instance starts with: a default that no method assigns over."""
        return self.default if self.default and not self.assignments and is_literal(self.default) else None


@dataclass(eq=False)
class Interface:
    dotted: str
    members: dict[str, Member]
    open_because: list[str]  # why instances may have members that are not listed; empty when the list is complete
    cls: Class | None = None

    @property
    def name(self) -> str:
        return self.dotted.rpartition(".")[2]

    def misspelt(self, name: str) -> str | None:
        """The member that an unlisted name nearly spells. Names that differ only in a number are a series."""
        if name in self.members:
            return None
        series = re.sub(r"\d+", "0", name)
        others = (other for other in self.members if re.sub(r"\d+", "0", other) != series and not is_special(other))
        return next(iter(nearest(name, others, cutoff=0.88)), None)

    def enclosing(self, key: str) -> tuple[Member | None, str]:
        """The member that `name__inner` or `name.inner` reaches into, and `inner`."""
        heads = [name for name in self.members if key.startswith((f"{name}__", f"{name}.")) and key != f"{name}__"]
        if not heads:
            return None, key
        member = self.members[max(heads, key=len)]
        rest = key.removeprefix(member.name)
        rest = rest[1:] if rest.startswith(".") else rest[2:]
        return member, rest.removeprefix("return_value.") if member.is_method else rest


def is_literal(node: ast.expr) -> bool:
    try:
        ast.literal_eval(node)
    except (ValueError, TypeError):
        return False
    return True
