"""What selection asks of the gate model."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import msgspec

from ...suites.affected.builds.crates import crate_of
from ...suites.planning.plan import Plan
from ...suites.planning.selection import Options
from ...suites.project import Change, Project
from ..pipelines.pipeline import BEFORE_MERGE
from .executed import Batch
from .model import GateModel, TestRun
from .named_files import References


@dataclass
class Owned:
    """The tests of the jobs that use a CI file, by backend and suite. With an `unknown`, any of them may be meant."""

    suites: dict[tuple[str, str], set[str]] = field(default_factory=dict)
    unknown: str = ""

    @property
    def tests(self) -> frozenset[str]:
        return frozenset().union(*self.suites.values())


class Comparison(msgspec.Struct, frozen=True):
    """A plan beside what today's workflows would run."""

    labels: tuple[str, ...]
    missed: tuple[TestRun, ...]  # the plan runs these and the workflows do not; `job` is empty where none ever does
    wasted: tuple[TestRun, ...]  # the workflows run these, and the change does not affect them
    today_seconds: float
    plan_seconds: float
    missed_seconds: float
    wasted_seconds: float
    unknown: tuple[str, ...]


def ci_owners(project: Project, change: Change, near: Sequence[GateModel] = ()) -> dict[str, Owned]:
    """The changed files that define or are used by CI jobs, before or after the change."""
    changed = {file.path for file in change.files}
    owners: dict[str, Owned] = {}
    model = None
    for snapshot in dict.fromkeys(each for each in (change.head, change.base) if each):
        given = next((each for each in near if each.sources.snapshot is snapshot), None)
        model = given or GateModel.of(project, snapshot, like=model)
        references = References(model.sources)
        automatic = {pipeline.path for event in BEFORE_MERGE for pipeline in model.started_by(event)}
        used = {job: references.of(job) & changed for job in model.potential.jobs}
        batches = [(batch, used[batch.job]) for batch in model.potential.batches]
        batches += _listing_crates(model, [path for path in changed if crate_of(snapshot, path) is not None])
        for path in changed.intersection([pipeline.path for pipeline in model.pipelines]).union(*used.values()):
            owners.setdefault(path, Owned())
        by_steps = any(job.suite in model.registry.suites for job in used)
        for batch, paths in batches:
            if batch.is_opaque and batch.job.suite and by_steps:
                continue  # the step keeps its own filter, and no other step's tests stand in for it
            # A manual or scheduled job whose tests are unknown is no reason to run tests before a merge.
            for path in () if batch.is_opaque and batch.job.workflow not in automatic else paths:
                owned = owners.setdefault(path, Owned())
                owned.unknown = owned.unknown or (
                    f"`{batch.job.name}` depends on {batch.doubt}" if batch.is_opaque else ""
                )
                for (_, test), entry in batch.entries.items():
                    for place in [entry] if entry.suite else model.registry.tests[test].entries:
                        owned.suites.setdefault(place.key, set()).add(test)
        for problem in model.problems:
            if problem.path in changed and snapshot is change.head:
                owned = owners.setdefault(problem.path, Owned())
                owned.unknown = f"line {problem.line} cannot be read: {problem.message}"
    return owners


def _listing_crates(model: GateModel, paths: list[str]) -> list[tuple[Batch, set[str]]]:
    """Nothing shows which tests start a crate's programs, so the jobs whose filters list its files count."""
    anyway = (
        {(job.workflow, job.name, job.line) for job in model.run([]).jobs if job.status != "skipped"} if paths else ()
    )
    batches = model.run(paths).batches if paths else ()
    return [(each, set(paths)) for each in batches if (each.job.workflow, each.job.name, each.job.line) not in anyway]


def seconds_today(model: GateModel, change: Change, options: Options) -> float | None:
    """The time of the tests that today's CI runs: on GPUs, if any suite has one. None if no job is seen to run any."""
    suites = {key: suite for key, suite in model.registry.suites.items() if key[0] in (options.backends or key[:1])}
    counted = {key for key, suite in suites.items() if suite.gpus} or suites.keys()
    if not any((run.backend, run.suite) in counted for run in model.everything(options.labels).runs):
        return None
    runs = (run for run in model.run(change.files, options.labels).runs if (run.backend, run.suite) in counted)
    return sum(options.durations.get(run.path, run.seconds) for run in runs)


def compare(
    project: Project, change: Change, plan: Plan, labels: Collection[str] | None = None, backends: Collection[str] = ()
) -> Comparison:
    model = GateModel.of(project, change.head)
    labels = model.usual_labels if labels is None else labels
    today = model.run(change.files, labels)
    runs = [run for run in today.runs if run.certain and (not backends or run.backend in backends)]
    possible, affected = today.possible, set(plan.paths())
    elsewhere = {(run.backend, run.path): run.job for run in model.everything(labels).runs}
    planned = [
        TestRun(
            test.path,
            place.name,
            place.backend,
            place.seconds,
            elsewhere.get((place.backend, test.path), ""),
            True,
            False,
        )
        for test in plan.tests
        for place in test.suites
        if place.status == "run"
    ]
    missed = [run for run in planned if (run.backend, run.path) not in possible]
    wasted = [run for run in runs if run.path not in affected]
    today_seconds, plan_seconds, missed_seconds, wasted_seconds = (
        sum(run.seconds for run in each) for each in (runs, planned, missed, wasted)
    )
    unknown = today.unknown if model.pipelines else ["The repository has no CI files."]
    return Comparison(
        (*sorted(labels),),
        (*missed,),
        (*wasted,),
        today_seconds,
        plan_seconds,
        missed_seconds,
        wasted_seconds,
        (*unknown,),
    )
