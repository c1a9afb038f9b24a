"""A branch under a condition that is false on a suite's hardware is reached there only by a test that can change it."""

from ..facts.records import Signal
from ..link.conditions import levers_of, worlds_of
from ..link.marks import Rule
from .base import LinkRule


class Hardware(LinkRule):
    def prepare(self) -> None:
        self.worlds, self.world_of = worlds_of(self.linker.config.other_hardware)
        self.present = [self.graph.add() for _ in self.worlds]  # each is reached only in that world's views
        self._conditions: dict[tuple[str, tuple[tuple[str, ...], ...]], int | None] = {}
        self._opened: dict[tuple[frozenset[int], frozenset[str]], int] = {}

    @property
    def conditions(self) -> list[int]:
        return [*self._opened.values()]

    def guarded(self, path: str, flags: tuple[tuple[str, ...], ...], target: int) -> int:
        """A node that leads to `target` where the flags may hold."""
        if len(self.worlds) == 1:
            return target
        if (path, flags) not in self._conditions:
            self._conditions[path, flags] = self._condition(path, flags)
        condition = self._conditions[path, flags]
        if condition is None:
            return target
        self.graph.both(node := self.graph.add(), condition, target, Rule.HARDWARE)
        return node

    def _condition(self, path: str, flags: tuple[tuple[str, ...], ...]) -> int | None:
        closed, levers = set[int](), set[str]()
        for world, false in enumerate(self.worlds):
            if false and (found := levers_of(self.names, path, flags, false)):
                closed.add(world)
                levers |= found
        if not closed:
            return None
        key = frozenset(closed), frozenset(levers)
        if key not in self._opened:
            node = self._opened[key] = self.graph.add()
            sources = [present for world, present in enumerate(self.present) if world not in closed]
            sources += map(self.linker.attribute, [Signal.SETS_ANY, *(Signal.SETS + name for name in sorted(levers))])
            for source in sources:
                self.graph.edges[source].append(node)
        return self._opened[key]

    def link(self) -> None:
        """A change may bring a new guard, and then asks who can set its condition."""
        for name in self.linker.used_names if len(self.worlds) > 1 else ():
            if name.startswith(Signal.SETS) or name == Signal.SETS_ANY:
                self.linker.attribute(name)
