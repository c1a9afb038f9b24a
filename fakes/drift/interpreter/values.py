"""What the interpreter knows about a value.

Constants and tuples stand for themselves. Everything mutable is a `Table`, written only through the heap.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from . import syntax

if TYPE_CHECKING:
    from .program import Source

Value = Any
CONSTANTS = frozenset({type(None), bool, int, float, complex, str, bytes, type(...)})
MAX_OPTIONS = 8
LARGEST = 10_000  # characters or items that an operation may produce
SAMPLE = 8  # items of a container that stand for all of it, where they are not followed one by one


class Site(NamedTuple):
    path: str
    line: int


@dataclass(eq=False, slots=True)
class Marker:
    name: str


MISSING = Marker("no such key or member")
OPEN = Marker("key of a table that may hold more than we saw")
ESCAPED = Marker("key of an object that code we cannot see may have extended")
ITEMS = Marker("key of a list's content")


@dataclass(eq=False, slots=True)
class Unknown:
    """A value that was not worked out. The only two are UNKNOWN, and SOMETHING, which is never None."""


_ABSORBED = CONSTANTS | {Unknown}  # these add nothing to a choice that holds UNKNOWN
UNKNOWN = Unknown()
SOMETHING = Unknown()


@dataclass(frozen=True, slots=True)
class External:
    """A name from outside the repository, such as `torch.zeros`."""

    dotted: str


@dataclass(eq=False, slots=True)
class Choice:
    """One of several values, depending on a branch that could not be decided."""

    options: tuple[Value, ...]


@dataclass(eq=False, slots=True)
class EmptyResult:
    """The None that a fake hands back from an empty method which it merely inherits."""

    method: Function
    fake: Obj


@dataclass(eq=False, slots=True)
class Lazy:
    """A value that is worked out on first use, so that only the modules a test needs are parsed."""

    compute: Callable[[], Value] | None
    value: Value = UNKNOWN


@dataclass(eq=False, slots=True, repr=False)
class Table:
    born: int  # the heap's clock; negative for what exists before any test starts
    slots: dict[Any, Value]


@dataclass(eq=False, slots=True, repr=False)
class Seq(Table):
    """A list or set. `slots[ITEMS]` is a tuple when the content is known exactly."""

    kind: type = list


@dataclass(eq=False, slots=True, repr=False)
class Map(Table):
    """A dict."""


@dataclass(eq=False, slots=True, repr=False)
class Space(Table):
    """A module. `slots` holds what was assigned while interpreting; other names are read from source on demand."""

    name: str
    path: str | None  # None for a namespace package
    folder: str | None  # where its submodules are
    test_side: bool
    source: Source | None = None
    initial: dict[Any, Value] = field(default_factory=dict)


@dataclass(eq=False, slots=True, repr=False)
class Frame(Table):
    """The local names of a function, class body or comprehension."""

    space: Space
    parent: Frame | None = None
    function: Function | None = None
    receiver: Value = None  # the first argument, for `super()`
    line: int = 0
    top_level: bool = False  # its names are the module's
    before: int | None = None  # for module-level code: globals bound from this line on do not exist yet
    outer: dict[str, Table] | None = None  # `global` and `nonlocal` names
    yields: Seq | None = None
    pauses: bool = False  # a fixture or context manager, followed up to its `yield`


@dataclass(eq=False, slots=True, repr=False)
class Field:
    """A field of a dataclass or the like."""

    name: str
    default: Value = MISSING
    factory: Value = MISSING
    init: bool = True
    keyword_only: bool = False


@dataclass(eq=False, slots=True, repr=False)
class Class(Table):
    name: str
    site: Site
    test_side: bool = False
    node: ast.ClassDef | None = None
    space: Space | None = None
    mro: list[Class] = field(default_factory=list)
    outside: frozenset[str] = frozenset()  # ancestors without source here; "?" for one we cannot even name
    abstract: bool = False  # its metaclass enforces abstract methods
    fields: dict[str, Field] | None = None  # set where `__init__` is generated from them
    declared: frozenset[str] = frozenset()  # its `__slots__`
    members: dict[str, Obj] | None = None  # of an enum
    marks: list[Mark] = field(default_factory=list)


@dataclass(eq=False, slots=True, repr=False)
class Obj(Table):
    cls: Class
    site: Site
    fake: str | None = None  # how to name it in a message; None for a real object
    bare: bool = False  # made by `__new__` alone
    strict: Any = None  # the `StrictFake` that answers for its members


@dataclass(eq=False, slots=True, repr=False)
class Mock(Table):
    site: Site
    name: str
    spec: Value = MISSING
    autospec: bool = False
    parent: Mock | None = None  # set where nobody configured this mock: reading it made it
    path: str = ""  # how a child is reached from the mock that the test made
    children: dict[str, Mock] = field(default_factory=dict)
    unconfigured: Value = None  # called where the test gave no result, for a method of a strict fake
    spec_set: bool = False
    is_instance: bool = False  # of its spec, so calling it is no call of the class


@dataclass(eq=False, slots=True, repr=False)
class Function(Table):
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    frame: Frame  # where it was defined
    name: str
    defaults: dict[str, Value]
    owner: Class | None = None
    marks: list[Mark] = field(default_factory=list)
    loose: bool = False  # under a decorator that we cannot see, which may change how it is called

    @property
    def site(self) -> Site:
        return Site(self.frame.space.path or "", self.node.lineno)

    @property
    def test_side(self) -> bool:
        return self.frame.space.test_side

    def mark(self, name: str) -> Mark | None:
        return next((mark for mark in self.marks if mark.name == name), None)


@dataclass(slots=True)
class Args:
    positional: list[Value] = field(default_factory=list)
    named: dict[str, Value] = field(default_factory=dict)
    more_positional: bool = False  # an unknown `*args` follows
    more_named: bool = False

    def get(self, index: int, name: str = "", default: Value = MISSING) -> Value:
        if index < len(self.positional):
            return self.positional[index]
        return self.named.get(name, UNKNOWN if self.more_positional else default)

    def values(self) -> list[Value]:
        return [*self.positional, *self.named.values()]

    def prepend(self, *first: Value) -> Args:
        return Args([*first, *self.positional], self.named, self.more_positional, self.more_named)

    def drop(self, count: int) -> Args:
        return Args(self.positional[count:], self.named, self.more_positional, self.more_named)


@dataclass(eq=False, slots=True)
class Mark:
    """A decorator that only leaves a note on what it decorates: `abstractmethod`, `fixture`, `skip`."""

    name: str
    args: Args = field(default_factory=Args)


@dataclass(eq=False, slots=True)
class Bound:
    """A callable with some arguments already given: a bound method or a `partial`."""

    target: Value
    given: Args


@dataclass(eq=False, slots=True)
class Descriptor:
    kind: str  # property, cached_property, staticmethod, classmethod, or method for one that a model implements
    target: Value
    setter: Value = MISSING


@dataclass(eq=False, slots=True)
class Super:
    after: Class
    receiver: Value


@dataclass(eq=False, slots=True)
class Suspended:
    """A generator, coroutine or context manager whose body has not started."""

    frame: Frame


def options(value: Value) -> tuple[Value, ...]:
    return value.options if type(value) is Choice else (value,)


def same(a: Value, b: Value) -> bool:
    kind = type(a)
    if a is b or kind is not type(b):
        return a is b
    if kind is Bound:
        return a.target is b.target and a.given == b.given
    return (kind in CONSTANTS or kind is External) and a == b


def join(a: Value, b: Value) -> Value:
    """A value that covers both."""
    if same(a, b):
        return a
    if type(a) is tuple and type(b) is tuple and len(a) == len(b):
        return tuple(map(join, a, b))
    if (a is UNKNOWN and type(b) in _ABSORBED) or (b is UNKNOWN and type(a) in _ABSORBED):
        return UNKNOWN
    merged = list(options(a))
    merged += [option for option in options(b) if not any(same(option, known) for known in merged)]
    if len(merged) > MAX_OPTIONS or any(option is UNKNOWN for option in merged):
        objects = [option for option in merged if type(option) not in _ABSORBED]
        objects.sort(key=lambda option: option is not MISSING)
        merged = [*objects[: MAX_OPTIONS - 1], UNKNOWN]
    return merged[0] if len(merged) == 1 else Choice(tuple(merged))


def join_all(values: Iterable[Value], empty: Value = UNKNOWN) -> Value:
    iterator = iter(values)
    result = next(iterator, empty)
    for value in iterator:
        result = join(result, value)
    return result


def any_item(items: Sequence[Value]) -> Value:
    """A value that covers one of `items`, or another that we did not see."""
    return join_all([*items[:SAMPLE], UNKNOWN])


def maybe_missing(value: Value) -> bool:
    return value is MISSING or (type(value) is Choice and any(option is MISSING for option in value.options))


def present(value: Value) -> Value:
    """`value`, given that it exists."""
    if type(value) is Choice and maybe_missing(value):
        return join_all(option for option in value.options if option is not MISSING)
    return value


def class_slot(cls: Class, name: str, start: int = 0) -> Value:
    for base in cls.mro[start:] if start else cls.mro:
        if name in base.slots:
            return base.slots[name]
    return MISSING


def declares(cls: Class, name: str) -> bool:
    """Whether the source of the class or an ancestor gives instances this member, in any method."""
    return any(base.node and name in syntax.members(base.node) for base in cls.mro)


def fields_of(cls: Class) -> dict[str, Field]:
    return next((base.fields for base in cls.mro if base.fields is not None), {})
