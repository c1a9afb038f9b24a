"""The interpreter's state, and how it follows both sides of a branch that it cannot decide."""

from __future__ import annotations

import ast
import builtins
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ..faults import Fault, Place
from .heap import Delta, Heap, World
from .program import Reader, Source
from .values import (
    ITEMS,
    OPEN,
    UNKNOWN,
    Args,
    Class,
    External,
    Frame,
    Lazy,
    Map,
    Mark,
    Mock,
    Obj,
    Seq,
    Site,
    Space,
    Table,
    Value,
    join,
    join_all,
)

STEPS_PER_TEST = 20_000
# Real code that is given no fake is followed for so many steps: it may build something that matters, or fetch a fake.
PATIENCE_AFTER_A_FAKE = 150
PATIENCE_FOR_GLOBALS = 150
MANY_WAYS = 5  # of one fork, as when a table of functions is given an unknown key
NAMESPACES = frozenset({"types.SimpleNamespace", "argparse.Namespace"})
BROAD = frozenset({"Exception", "BaseException", "?"})


class Exit(Exception):
    """A path leaves its block: `return`, `break`, `continue` or `raise`."""

    def __init__(self, kind: str, value: Value = None, names: frozenset[str] = frozenset()) -> None:
        self.kind = kind
        self.value = value
        self.names = names  # of a raised exception: its class and that class's ancestors


class OutOfSteps(Exception):
    """One test has used up its allowance."""


@dataclass(slots=True)
class Parked:
    """A path that left early on an undecided branch, and waits for the place where it rejoins."""

    exit: Exit
    world: World


@dataclass(slots=True)
class Handler:
    names: frozenset[str]  # "?" for a class that we cannot name
    expects: bool = False  # `assertRaises`: the test wants the exception
    reraises: bool = False

    def catches(self, names: frozenset[str]) -> bool:
        return not self.names.isdisjoint(names) or "?" in names or not self.names.isdisjoint(BROAD)


class Operations(ABC):
    """Python's operations call one another, so modules reach these through the machine. `wiring` supplies them."""

    @abstractmethod
    def run(self, /, body: list[ast.stmt]) -> None: ...
    @abstractmethod
    def assign(self, /, target: ast.expr, value: Value) -> None: ...
    @abstractmethod
    def evaluate(self, /, node: ast.expr) -> Value: ...
    @abstractmethod
    def decide(self, /, node: ast.expr) -> bool | None: ...
    @abstractmethod
    def defer(self, /, node: ast.expr, lazily: bool) -> Value: ...
    @abstractmethod
    def arguments(self, /, node: ast.Call) -> Args: ...
    @abstractmethod
    def equal(self, /, a: Value, b: Value) -> bool | None: ...
    @abstractmethod
    def read(self, /, owner: Value, name: str, node: ast.expr | None = None) -> Value: ...
    @abstractmethod
    def call(self, /, callee: Value, args: Args) -> Value: ...
    @abstractmethod
    def call_special(self, /, obj: Obj, name: str, *args: Value) -> Value: ...
    @abstractmethod
    def create_class(self, /, name: str, bases: list[Value], slots: dict[str, Value]) -> Class: ...
    @abstractmethod
    def allocate(self, /, cls: Value, args: Args | None = None) -> Value: ...
    @abstractmethod
    def global_name(self, /, space: Space, name: str, before: int | None = None, force: bool = True) -> Value: ...
    @abstractmethod
    def module_member(self, /, space: Space, name: str, force: bool = True) -> Value: ...
    @abstractmethod
    def library_name(self, /, dotted: str) -> Value: ...
    @abstractmethod
    def call_library(self, /, callee: External, args: Args) -> Value: ...
    @abstractmethod
    def read_mock(self, /, mock: Mock, name: str) -> Value: ...
    @abstractmethod
    def write_mock(self, /, mock: Mock, name: str, value: Value) -> None: ...
    @abstractmethod
    def call_patched(self, /, marks: list[Mark], args: Args, call: Callable[[Args], Value]) -> Value: ...


class Machine(Operations):
    """Follows one test file. Nothing that it learns is carried over to another."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.heap = Heap()
        self.spaces: dict[str, Space] = {}
        self.stand_ins = Map(self.heap.clock, {OPEN: True})  # `sys.modules`
        self.ever_replaced: set[Any] = set()  # in `sys.modules`
        self.top_folders: set[str] = set()  # namespace packages that were imported by a name without dots
        self.outside = Table(self.heap.clock, {})  # patched names of other distributions
        self.plain_classes: dict[str, Class] = {}
        self.stack: list[Frame] = []
        self.handlers: list[Handler] = []
        self.parked: list[Parked] = []
        self.faults: list[Fault] = []
        self.unless_called: list[tuple[Any, Fault]] = []  # guesses about functions, which a call to them settles
        self.called: set[Any] = set()  # functions, with arguments that we saw
        self.uses: dict[str, dict[str, bool]] = {}
        self.passed_over: set[Any] = set()  # functions that were handed a fake, and not followed
        self.reflected: set[Class] = set()  # dataclasses whose fields the code has listed
        self.entry = ""
        self.loaded: set[Space] = set()  # helper modules whose top level was followed
        self.forks = 0  # undecided branches that we are inside
        self.unsure = False  # something was skipped or went wrong, so nothing later in this test is certain
        self.muted = 0
        self.steps = 0
        self.patience = 0  # the step up to which calls that are given no fake are still followed
        self.seen: set[Any] = set()  # branches, functions and uses of fakes; repeating them teaches nothing
        self.dull: dict[Any, dict[Any, int]] = {}  # by function and fakes given: calls in a row that showed nothing new
        self.blind_calls = 0  # calls that we could not see into
        self.blind_writes: set[str] = set()  # attributes assigned on objects that we lost track of
        self.returned: dict[int, tuple[Value, Site, str, bool]] = {}  # tuples, by id, and who returned them

    @property
    def frame(self) -> Frame:
        return self.stack[-1]

    @property
    def site(self) -> Site:
        frame = self.stack[-1]
        return Site(frame.space.path or "", frame.line)

    @property
    def in_test_code(self) -> bool:
        return self.stack[-1].space.test_side

    @property
    def doubt(self) -> int:
        return self.forks + bool(self.parked) + self.unsure

    def source_of(self, space: Space) -> Source:
        if space.source is None:
            space.source = self.reader.source(space.path) if space.path else Source(b"")
        return space.source

    def bind(self, name: str, value: Value) -> None:
        frame = self.stack[-1]
        table = frame.space if frame.top_level else frame.outer.get(name, frame) if frame.outer else frame
        self.heap.write(table, name, value)

    def touch(self, site: Site, name: str) -> None:
        """Note that a fake is used."""
        if not self.stack[-1].space.test_side:
            self.patience = self.steps + PATIENCE_AFTER_A_FAKE
            self.seen.add((site, name))

    def note_use(self, fake: Obj, name: str, given: bool) -> None:
        """Keep which members a fake needs, for `fakes generate`. `given`: the test supplied this one."""
        label = f"={fake.strict.imitates}" if fake.strict else f"{fake.fake} at {fake.site.path}:{fake.site.line}"
        used = self.uses.setdefault(label, {})
        used[name] = used.get(name, True) and given

    def note_return(self, value: Value, site: Site, name: str, test_side: bool) -> None:
        if type(value) is tuple:
            self.returned.setdefault(id(value), (value, site, name, test_side))

    def new_list(self, items: Sequence[Value], exact: bool = True, kind: type = list) -> Seq:
        return Seq(self.heap.clock, {ITEMS: tuple(items) if exact else join(tuple(items), UNKNOWN)}, kind)

    def new_dict(self, items: dict[Any, Value], exact: bool = True) -> Map:
        return Map(self.heap.clock, items if exact else {**items, OPEN: True})

    def new_plain(self, class_name: str, fields: dict[Any, Value], fake: bool = True) -> Obj:
        """An instance of a library class that has no members of its own, such as `SimpleNamespace`."""
        if class_name not in self.plain_classes:
            cls = self.plain_classes[class_name] = Class(-1, {}, class_name, Site("", 0))
            cls.outside = frozenset(name for name in NAMESPACES if name.endswith(f".{class_name}"))
            cls.mro = [cls]
        label = class_name if fake and self.in_test_code else None
        return Obj(self.heap.clock, fields, self.plain_classes[class_name], self.site, label)

    def fork(self, *branches: Callable[[], Value]) -> Value:
        """Follow each branch from the current state, and go on with a state and a value that cover them all."""
        heap = self.heap
        moment = heap.now()
        ends: list[tuple[Exit | None, Value, Delta, list[Fault]]] = []
        self.forks += 1
        try:
            for branch in branches:
                parked, faults = len(self.parked), len(self.faults)
                exit, value = None, None
                try:
                    value = branch()
                except Exit as left:
                    exit = left.with_traceback(None)
                for waiting in self.parked[parked:]:
                    heap.rebase(waiting.world, moment)
                ends.append((exit, value, heap.rewind(moment), self.faults[faults:]))
        finally:
            self.forks -= 1
        # A raise that nothing catches would fail the test anyway, so it is a check on the input and not a path.
        ends = [end for end in ends if not (end[0] and self._ends_the_test(end[0]))] or ends[:1]
        if len(ends) >= MANY_WAYS:
            _discount_rare([end[3] for end in ends])
        if ends[0][3] and all(end[3] for end in ends):
            self._confirm_common([end[3] for end in ends])
        staying = [end for end in ends if end[0] is None]
        if not staying:
            staying = [ends.pop()]
        self.parked += [Parked(exit, World(moment, delta)) for exit, _, delta, _ in ends if exit]
        heap.apply([end[2] for end in staying])
        if staying[0][0]:
            raise staying[0][0]
        return join_all(end[1] for end in staying)

    def maybe(self, action: Callable[[], Value]) -> None:
        self.fork(action, lambda: None)

    def _ends_the_test(self, exit: Exit) -> bool:
        return exit.kind == "skip" or (exit.kind == "raise" and not self.is_handled(exit.names))

    def is_handled(self, names: frozenset[str]) -> bool:
        return any(handler.catches(names) and not handler.reraises for handler in self.handlers)

    def _confirm_common(self, branches: list[list[Fault]]) -> None:
        """A fault that lies on every branch does not depend on which is taken."""
        level = self.forks + 1
        common = set.intersection(*({fault.key for fault in faults if fault.doubt == level} for faults in branches))
        for faults in branches:
            for fault in faults:
                if fault.doubt == level and fault.key in common:
                    fault.doubt -= 1

    def park(self, exit: Exit) -> None:
        """Note that the path may also leave here."""
        if not self._ends_the_test(exit):
            self.parked.append(Parked(exit, World(self.heap.now(), {})))

    def rejoin(self, since: int, wanted: Callable[[Exit], bool]) -> list[Exit]:
        """Merge the paths parked from index `since` on that come back here."""
        arriving = [parked for parked in self.parked[since:] if wanted(parked.exit)]
        if arriving:
            self.parked[since:] = [parked for parked in self.parked[since:] if not wanted(parked.exit)]
            self.heap.absorb([parked.world for parked in arriving])
        return [parked.exit for parked in arriving]

    def finish(self, since: int, action: Callable[[], None]) -> None:
        """Run a `finally` block or the end of a `with`, on behalf of the paths parked inside it too."""
        waiting = self.parked[since:]
        if not waiting:
            return action()
        moment = self.heap.now()
        action()
        written = {(table, key): table.slots.get(key, UNKNOWN) for table, key in self.heap.overwritten(moment)}
        for parked in waiting:
            parked.world.delta.update(written)
        return None

    @contextmanager
    def doubting(self) -> Iterator[None]:
        self.forks += 1
        try:
            yield
        finally:
            self.forks -= 1

    @contextmanager
    def muting(self) -> Iterator[None]:
        self.muted += 1
        try:
            yield
        finally:
            self.muted -= 1

    @contextmanager
    def inside(self, frame: Frame) -> Iterator[None]:
        self.stack.append(frame)
        try:
            yield
        finally:
            self.stack.pop()

    def force(self, lazy: Lazy) -> Value:
        """Work out a module-level value, apart from whatever test needs it first."""
        compute, lazy.compute = lazy.compute, None  # a cycle finds UNKNOWN
        if compute is not None:
            saved = self.stack, self.handlers, self.parked, self.forks, self.unsure, self.steps, self.patience
            self.stack, self.handlers, self.parked = self.stack[-1:], [], []
            self.forks, self.steps, self.patience = 0, 0, PATIENCE_FOR_GLOBALS
            try:
                with self.heap.at_import_time(), self.muting():
                    lazy.value = compute()
            except (Exit, OutOfSteps):
                lazy.value = UNKNOWN
            finally:
                self.stack, self.handlers, self.parked, self.forks, self.unsure, self.steps, self.patience = saved
        return lazy.value

    def report(self, fault: Fault, raises: str | None, doubt: int = 0) -> None:
        """Record a fault here, unless the code expects the exception that it `raises`: then that is raised."""
        names = exception_names(raises) if raises else frozenset()
        handler = next((h for h in reversed(self.handlers) if raises and h.catches(names) and not h.reraises), None)
        if handler and not handler.expects and handler.names.isdisjoint(names - BROAD):
            fault.message += f"; a broad handler swallows the {raises}"
            fault.rule = "swallowed-error"
            self._record(fault, doubt)
        if handler is None:
            # Inside `assertRaises`, a call that we cannot see into is likely to raise first.
            self._record(fault, doubt + any(handler.expects for handler in self.handlers))
        elif doubt:
            self.park(Exit("raise", UNKNOWN, names))
        else:
            raise Exit("raise", UNKNOWN, names)

    def _record(self, fault: Fault, doubt: int) -> None:
        if self.muted:
            return
        fault.entry, fault.doubt = self.entry, self.doubt + doubt
        expected = {name for handler in self.handlers if handler.expects for name in handler.names} - {"?"}
        fault.unlikely = any(not expected.isdisjoint(parked.exit.names) for parked in self.parked)
        for frame in self.stack:
            place = Place(frame.space.path or "", frame.line, frame.function.name if frame.function else "<module>")
            if fault.chain and (fault.chain[-1].path, fault.chain[-1].text) == (place.path, place.text):
                fault.chain.pop()  # a comprehension has a frame of its own
            if frame.line:
                fault.chain.append(place)
        self.faults.append(fault)


def _discount_rare(branches: list[list[Fault]]) -> None:
    """A fake serves one entry of a table, so a fault in only a few of them most likely lies in the others."""
    counts = Counter(key for faults in branches for key in {fault.key for fault in faults})
    for fault in (fault for faults in branches for fault in faults):
        fault.unlikely |= 2 * counts[fault.key] < len(branches)


def exception_names(builtin: str) -> frozenset[str]:
    found = getattr(builtins, builtin, None)
    return frozenset(cls.__name__ for cls in found.__mro__[:-1]) if isinstance(found, type) else frozenset({builtin})


@dataclass(eq=False, slots=True)
class Native:
    """A callable that a model implements."""

    run: Callable[[Machine, Args], Value]


class Model:
    """A library object that a model implements."""

    def attribute(self, machine: Machine, name: str) -> Value:
        return UNKNOWN

    def call(self, machine: Machine, args: Args) -> Value:
        return UNKNOWN

    def enter(self, machine: Machine) -> tuple[Value, Callable[[], None] | None]:
        """The value of `with … as`, and what undoes the entry."""
        return self, None


class StrictFake(ABC):
    """Stands behind an object made by `autospec` or by a generated class."""

    imitates: str  # the real class's name
    passes_for: list[str]  # that name, and its ancestors'

    @abstractmethod
    def read(self, m: Machine, obj: Obj, name: str) -> Value:
        """A member that the test has not assigned, or MISSING."""

    @abstractmethod
    def assign(self, m: Machine, obj: Obj, name: str, value: Value) -> None: ...
