"""Mutable state with an undo log, so that both sides of a branch can be followed and then merged."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any

from .values import MISSING, Table, Value, join, join_all

Cell = tuple[Table, Any]
Delta = dict[Cell, Value]
IMPORT_TIME = -(10**12)


@dataclass(slots=True)
class Moment:
    position: int  # in the trail
    clock: int  # tables born from then on did not exist


@dataclass(slots=True)
class World:
    """A state that was set aside: the state at `moment`, with `delta` written over it."""

    moment: Moment
    delta: Delta


def _put(table: Table, key: Any, value: Value) -> None:
    if value is MISSING:
        table.slots.pop(key, None)
    else:
        table.slots[key] = value


class Heap:
    def __init__(self) -> None:
        self.clock = IMPORT_TIME
        self.trail: list[tuple[Table, Any, Value]] = []
        self._import_clock = IMPORT_TIME
        self._pristine: Delta = {}  # what a test overwrote in the tables of import time

    def write(self, table: Table, key: Any, value: Value) -> None:
        if table.born < self.clock:  # a younger table exists in this branch alone, so there is nothing to undo
            old = table.slots.get(key, MISSING)
            self.trail.append((table, key, old))
            if table.born < 0 < self.clock:
                self._pristine.setdefault((table, key), old)
        if value is MISSING:
            table.slots.pop(key, None)
        else:
            table.slots[key] = value

    def now(self) -> Moment:
        self.clock += 1
        return Moment(len(self.trail), self.clock)

    def start_tests(self) -> None:
        self._import_clock, self.clock = self.clock, 1
        self.trail.clear()

    def overwritten(self, moment: Moment) -> Delta:
        """The cells written since `moment`, with the values that they had then."""
        clock = moment.clock
        return {(table, key): old for table, key, old in reversed(self.trail[moment.position :]) if table.born < clock}

    def rewind(self, moment: Moment) -> Delta:
        """Go back to `moment`, and return what had been written since."""
        delta: Delta = {}
        if len(self.trail) > moment.position:
            for (table, key), old in self.overwritten(moment).items():
                delta[table, key] = table.slots.get(key, MISSING)
                _put(table, key, old)
            del self.trail[moment.position :]
        return delta

    def apply(self, deltas: list[Delta]) -> None:
        """Make the state cover each of several branches that started from it."""
        for table, key in dict.fromkeys(chain.from_iterable(deltas)):
            before = table.slots.get(key, MISSING)
            self.write(table, key, join_all(delta.get((table, key), before) for delta in deltas))

    def rebase(self, world: World, moment: Moment) -> None:
        """Describe `world` from an earlier moment, because the trail is about to be rewound to it."""
        world.delta = self.overwritten(world.moment) | world.delta
        for table, key, _ in self.trail[moment.position : world.moment.position]:
            if table.born < moment.clock:
                world.delta.setdefault((table, key), table.slots.get(key, MISSING))
        world.moment = moment

    def absorb(self, worlds: list[World]) -> None:
        """Make the state cover `worlds` too."""
        for delta in [self.overwritten(world.moment) | world.delta for world in worlds]:
            for (table, key), value in delta.items():
                current = table.slots.get(key, MISSING)
                if current is not value:
                    self.write(table, key, join(current, value))

    def installed(self) -> Iterator[Value]:
        """What the test has put in process-wide places."""
        return (table.slots.get(key) for table, key in self._pristine)

    @contextmanager
    def at_import_time(self) -> Iterator[None]:
        """Evaluate module-level code late, yet as if no test had patched anything; what it makes is kept for good."""
        trail, clock = self.trail, self.clock
        patched: Delta = {}
        if clock > 0:
            for (table, key), original in self._pristine.items():
                if (current := table.slots.get(key, MISSING)) is not original:
                    patched[table, key] = current
                    _put(table, key, original)
            self._pristine = {cell: self._pristine[cell] for cell in patched}
            self.clock = self._import_clock
        self.trail = []
        try:
            yield
        finally:
            self.trail = trail
            if clock > 0:
                self._import_clock, self.clock = self.clock, clock
                for (table, key), value in patched.items():
                    _put(table, key, value)
