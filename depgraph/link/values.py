"""The kinds of value that following a call tells apart. A value is a set of these, since it may be any of them."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from .names import Definition

FRESH = "fresh"  # a constant, or a new object that nothing else holds
NONE = "none"
UNKNOWN = "unknown"
OPERATORS = "<operators>"  # as a table: those of `torch.ops`
Table = Definition | str  # a variable, or the name of a field


class Given(NamedTuple):
    """An argument of the call that is followed."""

    position: int
    is_itself: bool = True  # otherwise a part of it, or something that holds it


class NameOf(NamedTuple):
    position: int
    attribute: str


class Outside(NamedTuple):
    """A full name, or what calling it gave."""

    name: str


@dataclass(frozen=True)
class Shared:
    """A table that outlives the call, or with `is_entry`, something taken from it."""

    table: Table
    is_entry: bool = False


@dataclass(eq=False)
class Frame:
    function: Definition  # or the module
    outer: Frame | None = None
    variables: dict[str, set[Atom]] = field(default_factory=dict)
    chains: dict[str, str] = field(default_factory=dict)  # names that are imported in it
    shared: set[str] = field(default_factory=set)  # names that are declared global
    result: set[Atom] = field(default_factory=set)
    receiver: frozenset[Atom] = frozenset()

    def holder_of(self, name: str) -> Frame | None:
        frame: Frame | None = self
        while frame and name not in frame.variables and name not in frame.chains:
            frame = frame.outer
        return frame


@dataclass(eq=False)
class Closure:
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ClassDef
    frame: Frame

    @cached_property
    def named(self) -> set[str]:
        return {node.id for node in ast.walk(self.node) if isinstance(node, ast.Name)}


@dataclass(eq=False)
class Instance:
    cls: Definition
    variable: Definition | None = None  # the global that holds it
    fields: dict[str, set[Atom]] = field(default_factory=dict)


@dataclass(eq=False)
class Method:
    function: Definition
    receiver: Values


@dataclass(eq=False)
class Wrapped:
    """What a library's wrapper or container made of its arguments."""

    name: str
    arguments: list[Values]
    keywords: dict[str, Values]


Atom = str | Given | NameOf | Outside | Shared | Closure | Instance | Method | Wrapped | Definition
Values = frozenset[Atom]


def contents(values: Values | set[Atom]) -> list[Atom]:
    """The values, and all that they hold."""
    found, seen = [*values], {*values}
    for atom in found:
        inner: list[Atom] = []
        if isinstance(atom, Closure):
            inner = [v for name in atom.named if (at := atom.frame.holder_of(name)) for v in at.variables.get(name, ())]
        elif isinstance(atom, Instance):
            inner = [each for held in atom.fields.values() for each in held]
        elif isinstance(atom, Method):
            inner = [*atom.receiver]
        elif isinstance(atom, Wrapped):
            inner = [each for held in (*atom.arguments, *atom.keywords.values()) for each in held]
        fresh = [each for each in inner if each not in seen]
        seen.update(fresh)
        found += fresh
    return found
