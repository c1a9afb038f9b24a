"""The tests and suites that CI files define, for a repository whose configuration has none."""

import glob
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ...core.config.settings import SuiteRule
from ...core.git.snapshot import Snapshot
from ...depgraph.python.layout import Layout
from ...suites.project import Project
from ...suites.registry.assembly import CPU, DEFAULT_SUITE
from ...suites.registry.discovery import Search
from ..actions.workflow import Workflow
from ..files.problems import Unreadable
from ..pipelines.buildkite import FOLDER, Step
from ..pipelines.hardware import is_hosted
from ..pipelines.pipeline import BEFORE_MERGE, Event, JobRun, Trigger
from .executed import hardware_of
from .invocations import CommandReader
from .launches import launches_of
from .simulation import Simulation

_SHARE_OF_TIMEOUT = 0.5  # a step's timeout is the only sign of how long it takes
_GENERAL_LABELS = {"self-hosted", "linux", "x64", "arm64"}


class _Seen(NamedTuple):
    """Tests that a command runs on a backend, or, if not `known`, among which it picks."""

    backend: str
    runner: str
    tests: frozenset[str]
    known: bool


def ci_suites(simulation: Simulation, tests: Collection[str], layout: Layout) -> list[SuiteRule]:
    """The suites of the Buildkite steps, or else one for each kind of hardware that the workflows test on."""
    reader = CommandReader(simulation.sources, tests, layout.pytest)
    by_step = [rule for step in simulation.steps if (rule := _step_suite(step, reader))]
    return by_step or _hardware_suites(simulation, reader)


def main_pipeline(project: Project, snapshot: Snapshot) -> Step | None:
    """A step of the Buildkite pipeline that tests the most, if any runs a test. A generator's comes first."""
    if not any(path.startswith(f"{FOLDER}/") for path in snapshot.files):
        return None
    simulation = Simulation(snapshot)
    reader = CommandReader(simulation.sources, project.registry(snapshot).tests, project.layout(snapshot).pytest)
    testing = [step for step in simulation.steps if any(map(reader.read, step.commands))]
    counts = Counter(step.pipeline for step in testing)
    return max(testing, key=lambda step: (bool(step.generator), counts[step.pipeline]), default=None)


def ci_searches(simulation: Simulation, layout: Layout) -> list[Search]:
    """Where the commands of every job look for tests."""
    reader = CommandReader(simulation.sources, (), layout.pytest)
    commands = [command for step in simulation.steps for command in step.commands]
    for job in _jobs_on(simulation, (*BEFORE_MERGE, "push", "schedule")):
        commands += [command for step in job.steps for command in step.commands]
    for command in commands:
        reader.read(command)
    return sorted(reader.searches)


def _step_suite(step: Step, reader: CommandReader) -> SuiteRule | None:
    known = [(command, each) for command in step.commands for each in reader.read(command) if not each.unknown]
    members = sorted({test for _, each in known for test in each.tests})
    if not members:
        return None
    return SuiteRule(
        step.name,
        step.backend,
        tuple(map(glob.escape, members)),
        runner=step.device,
        schedule="nightly" if step.optional else "commit",
        gpus=step.gpus,
        seconds=step.minutes and max(round(step.minutes * 60 * _SHARE_OF_TIMEOUT / len(members)), 1),
        launches=tuple(launch for command, each in known for launch in launches_of(command, each, reader)),
    )


def _hardware_suites(simulation: Simulation, reader: CommandReader) -> list[SuiteRule]:
    """One per-commit suite for each kind of hardware, under the default name, so that every test has a run."""
    early = list(_seen_on(simulation, reader, BEFORE_MERGE))
    members = _by_backend(early)
    late = list(_seen_on(simulation, reader, ("push", "schedule")))
    placed = set().union(*members.values())
    for backend, tests in sorted(_by_backend(late).items(), key=lambda item: (item[0] != CPU, item[0] != "cuda")):
        if unplaced := tests - placed:  # a test that waits for the merge today still needs its hardware
            members.setdefault(backend, set()).update(unplaced)
            placed |= unplaced
    if members.keys() <= {CPU}:
        return []
    rules = []
    for backend, tests in sorted(members.items()):
        runners = Counter(seen.runner for seen in early + late if seen.backend == backend and seen.runner)
        runner = runners.most_common(1)[0][0] if runners and backend != CPU else None
        rules.append(SuiteRule(DEFAULT_SUITE, backend, tuple(map(glob.escape, sorted(tests))), runner=runner))
    return rules


def _by_backend(seen: list[_Seen]) -> dict[str, set[str]]:
    """The tests by backend. A command that is not understood counts only on a backend that has no understood one."""
    understood = {each.backend for each in seen if each.known}
    members: dict[str, set[str]] = {}
    for each in seen:
        if each.known or each.backend not in understood:
            members.setdefault(each.backend, set()).update(each.tests)
    return members


def _seen_on(simulation: Simulation, reader: CommandReader, events: tuple[Event, ...]) -> Iterator[_Seen]:
    for job in _jobs_on(simulation, events):
        for command, found in (pair for step in job.steps for pair in reader.read_step(step)):
            if found.tests:
                backend = command.hardware or hardware_of(job) or CPU
                yield _Seen(backend, _runner(job), found.tests, not found.unknown)


def _jobs_on(simulation: Simulation, events: tuple[Event, ...]) -> Iterator[JobRun]:
    for workflow in simulation.workflows:
        for trigger in (trigger for event in events if event in workflow.events for trigger in _tries(workflow, event)):
            yield from simulation.assuming(workflow, trigger, None)[0]


def _tries(workflow: Workflow, event: Event) -> list[Trigger]:
    if event == "schedule":
        return [Trigger(event, cron=cron) for cron, _ in workflow.crons]
    if event != "pull_request":
        return [Trigger(event)]
    labels = dict.fromkeys([frozenset[str](), frozenset(workflow.labels)])
    return [] if _only_tries_itself(workflow) else [Trigger(event, each) for each in labels]


def _only_tries_itself(workflow: Workflow) -> bool:
    """Whether this is a nightly workflow that a pull request starts only by editing the workflow's own file."""
    gate, paths = workflow.path_filter("pull_request"), workflow.shell.sources.paths
    try:
        return bool(gate and workflow.crons and not gate.select(paths) & ~paths.folder_mask(".github"))
    except Unreadable:
        return False


def _runner(job: JobRun) -> str:
    """All of `runs-on`, as a suite's `runner` spells it: a label left out could admit a wrong runner."""
    known = [word for word in job.runs_on if "…" not in word]
    says_nothing = is_hosted(job.runner) or {word.lower() for word in known} <= _GENERAL_LABELS
    return "" if says_nothing else ",".join(known)
