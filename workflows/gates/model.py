"""The gate model: given an event, changed files and labels, which jobs run and which tests they execute."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import msgspec

from ...core.git.snapshot import FileChange, Snapshot
from ...suites.project import Project
from ...suites.registry.assembly import DEFAULT_SUITE
from ..files.problems import Problem
from ..files.sources import Sources
from ..filters.path_filters import Changes, PathFilter, Status
from ..pipelines.pipeline import Event, JobRun, Pipeline, Trigger
from .executed import Batch, Key, TestMapper
from .invocations import CommandReader
from .schedule import Schedule, is_valid
from .simulation import Simulation

Files = Iterable[str | FileChange]


class TestRun(msgspec.Struct, frozen=True):
    """One test file in one suite. `suite` is empty where a job runs the file outside its suites."""

    __test__ = False

    path: str
    suite: str
    backend: str
    seconds: float
    job: str
    certain: bool
    stops_early: bool


@dataclass(frozen=True)
class Execution:
    jobs: list[JobRun]
    batches: list[Batch]

    @cached_property
    def runs(self) -> list[TestRun]:
        """Each test once for each of its suites. Commands whose tests are not known add none: see `unknown`."""
        found: dict[tuple[str, str, str], TestRun] = {}
        for batch in sorted(self.batches, key=lambda batch: bool(batch.doubt)):
            stops = bool(batch.invocation.stops_early)
            for (backend, path), entry in () if batch.is_opaque else batch.entries.items():
                run = TestRun(path, entry.suite, backend, entry.seconds, batch.job.name, not batch.doubt, stops)
                found.setdefault((path, backend, entry.suite), run)
        return [found[key] for key in sorted(found)]

    @cached_property
    def seconds(self) -> float:
        known = {id(batch.entries): batch.entries for batch in self.batches if not batch.is_opaque}
        return sum({(key, e.suite): e.seconds for entries in known.values() for key, e in entries.items()}.values())

    @property
    def tests(self) -> set[str]:
        return {run.path for run in self.runs if run.certain}

    @property
    def possible(self) -> set[Key]:
        """Every test that runs or may run."""
        return set().union(*{id(batch.entries): batch.entries for batch in self.batches}.values())

    @property
    def unknown(self) -> list[str]:
        doubts = {(batch.step.path, batch.step.line): batch.doubt for batch in self.batches if batch.doubt}
        return [f"{path}:{line}: which tests run depends on {doubt}." for (path, line), doubt in sorted(doubts.items())]


@dataclass(frozen=True)
class Probe:
    """A pipeline's outcome when one changed file opens certain gates, and the gates that it asked about."""

    outcome: Execution
    asked: Mapping[PathFilter, bool]


class GateModel:
    def __init__(self, project: Project, snapshot: Snapshot, simulation: Simulation) -> None:
        self.simulation = simulation
        simulation.allowance.renew()
        self.workflows, self.pipelines = simulation.workflows, simulation.pipelines
        self.sources = simulation.sources if simulation.sources.snapshot is snapshot else Sources(snapshot)
        self.registry = project.registry(snapshot)
        suites = {name for _, name in self.registry.suites}
        registered = [test.path for test in self.registry.tests.values() if any(entry.line for entry in test.entries)]
        reader = CommandReader(self.sources, self.registry.tests, project.layout(snapshot).pytest, suites, registered)
        self.mapper = TestMapper(self.registry, reader)
        self._probes: dict[tuple[Pipeline, Trigger, frozenset[PathFilter] | None], Probe] = {}

    @classmethod
    def of(cls, project: Project, snapshot: Snapshot, like: GateModel | None = None) -> GateModel:
        """`like` is the model of a nearby commit, whose work is kept if the CI files are the same."""
        same = like and like.simulation.holds_for(snapshot) and like.simulation
        return cls(project, snapshot, same or Simulation(snapshot))

    @property
    def problems(self) -> list[Problem]:
        """What was wrong with the files that have been read so far."""
        return sorted(self.sources.problems | self.simulation.sources.problems)

    def run(self, files: Files, labels: Collection[str] | None = None, event: Event = "pull_request") -> Execution:
        """With no `labels` given, a pull request carries the usual ones."""
        changes = Changes(statuses_of(files))
        jobs = [
            job
            for pipeline in self.started_by(event)
            for trigger in self.triggers(pipeline, event, labels)
            for job in self.simulation.actual(pipeline, trigger, changes)
        ]
        return Execution(jobs, self.mapper.batches(jobs))

    def everything(self, labels: Collection[str] | None = None, event: Event = "pull_request") -> Execution:
        """What runs when every path filter matches."""
        outcomes = [
            self.probe(pipeline, trigger).outcome
            for pipeline in self.started_by(event)
            for trigger in self.triggers(pipeline, event, labels)
        ]
        return _joined(outcomes)

    def started_by(self, event: Event) -> list[Pipeline]:
        return [pipeline for pipeline in self.pipelines if event in pipeline.events]

    def triggers(self, pipeline: Pipeline, event: Event, labels: Collection[str] | None = None) -> list[Trigger]:
        if event == "schedule":
            return [Trigger(event, cron=cron) for cron, _ in pipeline.crons]
        if event != "pull_request" or not (labels or pipeline.labels):
            return [Trigger(event)]
        return [Trigger(event, frozenset(self.usual_labels if labels is None else labels))]

    def probe(self, pipeline: Pipeline, trigger: Trigger, opened: Iterable[PathFilter] | None = None) -> Probe:
        """What the pipeline runs when exactly the gates in `opened` are open. None opens every gate."""
        gates = None if opened is None else frozenset(opened)
        if (pipeline, trigger, gates) not in self._probes:
            jobs, asked = self.simulation.assuming(pipeline, trigger, gates)
            self._probes[pipeline, trigger, gates] = Probe(Execution(jobs, self.mapper.batches(jobs)), asked)
        return self._probes[pipeline, trigger, gates]

    def widest(self, pipeline: Pipeline) -> Trigger:
        """A pull request with the fewest labels that let the most tests run."""
        labels = frozenset(pipeline.labels)
        for label in pipeline.labels:
            if self._reach(pipeline, labels - {label}) >= self._reach(pipeline, labels):
                labels -= {label}
        return Trigger("pull_request", labels)

    def _reach(self, pipeline: Pipeline, labels: frozenset[str]) -> int:
        outcome = self.probe(pipeline, Trigger("pull_request", labels)).outcome
        return sum(map(len, {(b.step.path, b.step.line, b.invocation): b.entries for b in outcome.batches}.values()))

    @cached_property
    def usual_labels(self) -> frozenset[str]:
        """The labels without which most tests do not run, and that every pull request therefore gets."""
        widest = {pipeline: self.widest(pipeline).labels for pipeline in self.started_by("pull_request")}

        def reach(without: str) -> int:
            return sum(self._reach(pipeline, labels - {without}) for pipeline, labels in widest.items())

        return frozenset(label for label in frozenset().union(*widest.values()) if reach(label) * 2 < reach(""))

    @cached_property
    def potential(self) -> Execution:
        """What the jobs could run under any event, whatever their conditions say."""
        outcomes = [
            self.probe(pipeline, self.forced(pipeline)).outcome for pipeline in self.pipelines if pipeline.events
        ]
        # Inputs and matrices may differ by event.
        return _joined([*outcomes, *(self.everything(event=event) for event in ("merge_group", "push", "schedule"))])

    def forced(self, pipeline: Pipeline) -> Trigger:
        events: list[Event] = [event for event in get_args(Event) if event in pipeline.events]
        return Trigger(events[0] if events else "manual", forced=True)

    def default_keys(self, test: str) -> list[Key]:
        """The test on each backend of the default suite. Those backends are guesses, so a run on one counts for all."""
        return [(entry.backend, test) for entry in self.registry.tests[test].entries if entry.suite == DEFAULT_SUITE]

    def schedule_of(self, keys: Collection[Key]) -> Schedule | None:
        """The scheduled runs that execute all of `keys`, whatever changed."""
        found = [(cron, path, line) for cron, path, line, tests in self._scheduled if tests.issuperset(keys)]
        timed = [each for each in found if each[0]] or found
        return Schedule(tuple(sorted({cron for cron, _, _ in timed if cron})), *timed[0][1:]) if timed else None

    @cached_property
    def _scheduled(self) -> list[tuple[str, str, int, set[Key]]]:
        runs = []
        for pipeline in self.started_by("schedule"):
            for cron, line in pipeline.crons:
                if cron and not is_valid(cron):
                    self.sources.note(pipeline.path, line, f"the schedule {cron} is not valid; it needs five fields")
                    continue
                batches = self.probe(pipeline, Trigger("schedule", cron=cron)).outcome.batches
                keys = set().union(*(batch.entries for batch in batches if not batch.is_opaque))
                runs.append((cron, pipeline.path, line, keys.union(*(self.default_keys(path) for _, path in keys))))
        return runs


def _joined(outcomes: list[Execution]) -> Execution:
    return Execution([job for each in outcomes for job in each.jobs], [b for each in outcomes for b in each.batches])


def statuses_of(files: Files) -> dict[str, Status]:
    statuses: dict[str, Status] = {}
    for file in files:
        if isinstance(file, str):
            statuses[file] = "modified"
        else:
            statuses[file.path] = "added" if file.old is None else "deleted" if file.new is None else "modified"
    return statuses
