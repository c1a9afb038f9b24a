"""What a pull request can run at one commit, and what its workflows chose."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from ...suites.planning.plan import Plan, PlannedTest
from ...suites.project import Change
from ...workflows.gates.executed import Batch, Key
from ...workflows.gates.model import GateModel
from ...workflows.pipelines.pipeline import BEFORE_MERGE


class Unit(NamedTuple):
    """One test file in one suite, or in one job where jobs name files."""

    group: str
    backend: str
    path: str
    seconds: float
    gpu: bool
    planned_as: str | None  # the backend under which a plan lists it; None for any
    is_suite: bool = False  # `group` is a suite, which a plan decides apart from the file's other suites


@dataclass(frozen=True)
class Workload:
    units: frozenset[Unit]
    today: frozenset[Unit] | None  # None: no job is seen to run a test
    possible: Collection[Key]  # what today's workflows run or may run
    unknown: list[str]
    uncounted: int = 0  # test files that, on some backend, only a command which is not understood may run

    @classmethod
    def of(cls, model: GateModel, change: Change, labels: Collection[str], backends: Collection[str]) -> Workload:
        widest = [model.everything(labels, event) for event in BEFORE_MERGE]
        actual = [model.run(change.files, labels, event) for event in BEFORE_MERGE]
        today = _units((batch for outcome in actual for batch in outcome.batches), backends)
        units = today | _units((batch for outcome in widest for batch in outcome.batches), backends)
        unknown = [line for outcome in widest for line in outcome.unknown]
        if units:
            maybe = _units((b for outcome in actual for b in outcome.batches if b.is_opaque), backends, opaque=True)
            counted = {(unit.backend, unit.path) for unit in units}
            vague = _units((b for outcome in widest for b in outcome.batches if b.is_opaque), backends, opaque=True)
            uncounted = {unit.path for unit in vague if (unit.backend, unit.path) not in counted}
            return cls(units, today, {(unit.backend, unit.path) for unit in today | maybe}, unknown, len(uncounted))
        registry = model.registry
        registered = frozenset(
            Unit(entry.suite, entry.backend, path, entry.seconds, registry.suites[entry.key].gpus > 0, entry.backend)
            for path, test in registry.tests.items()
            for entry in test.entries
            if entry.disabled is None and not registry.is_nightly(entry) and (not backends or entry.backend in backends)
        )
        return cls(registered, None, (), unknown)

    def chosen_by(self, plan: Plan) -> set[Unit]:
        running = {(place.backend, test.path) for test in plan.tests for place in test.suites if place.status == "run"}
        affected, places = set(plan.paths("run", "unregistered")), _running_places(plan)

        def is_chosen(unit: Unit) -> bool:
            if unit.is_suite:
                return (unit.group, unit.planned_as, unit.path) in places
            return (unit.planned_as, unit.path) in running if unit.planned_as else unit.path in affected

        return set(filter(is_chosen, self.units))

    def deferred_by(self, plan: Plan) -> set[Unit]:
        def resumed(test: PlannedTest) -> PlannedTest:
            places = (replace(one, status="run") if one.status == "deferred" else one for one in test.suites)
            return replace(test, suites=(*places,), status="run" if test.status == "deferred" else test.status)

        return self.chosen_by(replace(plan, tests=(*map(resumed, plan.tests),))) - self.chosen_by(plan)

    def promoted_by(self, plan: Plan) -> set[Unit]:
        """The nightly and label-gated tests that the plan adds, which are a cost of selection."""
        usual = {(unit.backend, unit.path) for unit in self.units if not unit.is_suite}
        in_suites = {(unit.group, unit.planned_as, unit.path) for unit in self.units if unit.is_suite}
        return {
            Unit("promoted tests", place.backend, test.path, place.seconds, place.backend != "cpu", place.backend)
            for test in plan.tests
            for place in test.suites
            if place.promoted and place.status == "run" and (place.backend, test.path) not in usual
            if (place.name, place.backend, test.path) not in in_suites
        }


def _running_places(plan: Plan) -> set[tuple[str, str | None, str]]:
    return {(one.name, one.backend, test.path) for test in plan.tests for one in test.suites if one.status == "run"}


def _units(batches: Iterable[Batch], backends: Collection[str], opaque: bool = False) -> frozenset[Unit]:
    units = set()
    for batch in {(each.job.workflow, each.job.base_name, id(each.entries)): each for each in batches}.values():
        by_name, hardware = batch.invocation.suite or batch.job.suite, batch.hardware
        for (backend, path), entry in batch.entries.items() if batch.is_opaque == opaque else ():
            # A repository without suites of its own has every test under `cpu`; the runner then tells.
            runs_on = hardware if backend == "cpu" and hardware and not entry.line else backend
            workflow = batch.job.workflow.rpartition("/")[2].rpartition(".")[0]
            group = entry.suite if by_name else f"{workflow} / {batch.job.base_name.rpartition(' / ')[2]}"
            if not backends or runs_on in backends:
                planned_as, is_suite = backend if entry.suite else None, bool(by_name and entry.suite)
                units.add(Unit(group, runs_on, path, entry.seconds, runs_on != "cpu", planned_as, is_suite))
    return frozenset(units)
