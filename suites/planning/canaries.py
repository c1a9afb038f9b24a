"""Where a change can only make an import fail, one importer in each environment runs for the others."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec

from ...depgraph.link.marks import symbol_of
from ..affected.causes import Cause, Inquiry
from ..affected.importers import Imports
from ..project import Change, Project
from ..registry.model import SuiteKey
from .plan import Covered, Placement

Seat = tuple[str, SuiteKey]  # a test in one of its suites
_CANDIDATES = 12  # the quickest, which are read to find one that does not skip


def stand_in(
    project: Project,
    change: Change,
    causes: Sequence[Cause],
    placements: dict[str, list[Placement]],
    only_raising: set[Seat],
    across_gap: set[Seat],
) -> tuple[Covered, ...]:
    """Takes the covered tests out of `placements`, and makes those that nothing covers run."""
    if not only_raising or not change.base:
        return ()
    chooser = _Chooser(Inquiry(project, change), placements, only_raising)
    by_module: dict[str, set[str]] = defaultdict(set)
    for cause in causes:
        if cause.may_raise and cause.nodes:
            place = chooser.index.place(cause.nodes[0])
            across = cause.deferrable.get("", frozenset())
            by_module[place.path if symbol_of(place.label) else cause.path] |= cause.tests - across
    for module in sorted(by_module, key=lambda module: (len(by_module[module]), module)):
        chooser.cover(module, by_module[module])
    covered = set()
    for path in {path for path, _ in only_raising} & placements.keys():
        kept = []
        for one in placements[path]:
            seat = path, one.key
            if seat in chooser.needed:
                kept.append(msgspec.structs.replace(one, status="run") if one.status == "deferred" else one)
                continue
            covered.update((path, by) for by in chooser.canaries.get(seat, ()))
            kept += [one] if seat not in chooser.canaries or seat in across_gap else []
        if kept:
            placements[path] = kept
        else:
            del placements[path]
    return tuple(Covered(*pair) for pair in sorted(covered))


class _Chooser:
    def __init__(self, inquiry: Inquiry, placements: dict[str, list[Placement]], only_raising: set[Seat]) -> None:
        self.inquiry, self.index, self.placements, self.only_raising = inquiry, inquiry.index, placements, only_raising
        self.imports = Imports.of(inquiry, inquiry.head)
        self.needed: set[Seat] = set()  # canaries, and importers that have none
        self.canaries: dict[Seat, set[str]] = defaultdict(set)
        self._stubbing: dict[str, set[str]] = defaultdict(set)
        for symbol, lines in self.index.preparing.items():
            for test in self.index.tests_reaching(symbol):
                self._stubbing[test].update(lines)

    def cover(self, module: str, importers: set[str]) -> None:
        seats = [(path, one) for path in sorted(importers & self.placements.keys()) for one in self.placements[path]]
        left = self._cover(module, seats)
        if left and (found := self.imports.gates(self.index, module)):
            # These get there only while they import other modules, which do the same for any importer.
            gates, entering = found
            left, passing = [s for s in left if s[0] in entering], [s for s in left if s[0] not in entering]
            for gate in sorted(gates):
                through = set(self.index.tests_reaching(gate))
                sure = self.imports.importers(gate)
                left += self._cover(gate, [s for s in passing if s[0] in through] + [s for s in seats if s[0] in sure])
        self.needed.update((path, one.key) for path, one in left)

    def _cover(self, module: str, seats: list[tuple[str, Placement]]) -> list[tuple[str, Placement]]:
        """Gives those that have no canary."""
        suites, sure = self.inquiry.registry.suites, self.imports.importers(module)
        cycle, entrances, left = self.imports.cycle_through(module), {}, []
        groups: dict[tuple[object, ...], list[tuple[str, Placement]]] = defaultdict(list)
        for path, one in seats:
            entrance = self.imports.entrance(path, cycle, entrances) if len(cycle) > 1 and path in sure else None
            suite = suites[one.key]
            environment = (suite.backend, suite.runner, suite.install, *sorted(suite.env.items()))
            groups[(environment, *sorted(self._stubbing.get(path, ()))), entrance].append((path, one))
        chosen = {key: self._choose([seat for seat in group if seat[0] in sure]) for key, group in groups.items()}
        anyone = {key[0]: canary for key, canary in chosen.items() if canary}
        for key, group in groups.items():
            # One that imports it later, or in another process, goes by any canary of its environment.
            canary = chosen[key] or (anyone.get(key[0]) if key[1] is None else None)
            for path, one in (seat for seat in group if (seat[0], seat[1].key) in self.only_raising):
                if not canary:
                    left.append((path, one))
                elif canary != (path, one.key):
                    self.canaries[path, one.key].add(canary[0])
        return left

    def _choose(self, seats: list[tuple[str, Placement]]) -> Seat | None:
        running = [(path, one) for path, one in seats if one.status in ("run", "deferred")]
        extra = {(p, one.key) for p, one in running} & self.only_raising - self.needed
        running.sort(key=lambda seat: ((seat[0], seat[1].key) in extra, seat[1].seconds, seat[0]))
        texts = self.inquiry.head.read_many(path for path, _ in running[:_CANDIDATES])
        free = [seat for seat in running[:_CANDIDATES] if (seat[0], seat[1].key) not in extra]
        ordered = [
            *(seat for seat in running[:_CANDIDATES] if b"skip" not in texts.get(seat[0], b"skip").lower()),
            *free,
            *running,
        ]
        if not ordered:
            return None
        path, one = ordered[0]
        self.needed.add((path, one.key))
        return path, one.key
