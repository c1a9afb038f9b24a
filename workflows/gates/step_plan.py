"""A plan in terms of the project's own jobs and steps: which must run, after which others, and with which files."""

import re
from collections.abc import Collection, Iterable, Sequence

import msgspec

from ...core.text import plural
from ...suites.planning.plan import Plan
from ...suites.project import Change
from ...suites.registry.hardware import backend_of
from ..files.problems import readable
from ..pipelines.buildkite import Step
from ..pipelines.pipeline import JobRun, Trigger
from ..shell.state import Command
from ..shell.wrappers import program
from .executed import Batch, hardware_of
from .model import GateModel
from .named_files import References

# Programs that check something other than Python tests. The shell's reader passes over them, since they run none.
_CHECKS = re.compile(
    r"(?m)(?:^|[;&|]\s*)\s*(cargo|ctest|go|np[mx]|pnpm|yarn|cmake|mypy|pyright|ruff|flake8|pylint|pre-commit|diff)\s"
)
_PREPARES = re.compile(
    r"(?:python[\d.]* -m )?(?:uv )?pip\b|(?:uv|poetry|conda|pipx) (?:sync|install|venv)|\S*-smi\b|rocminfo|unset\b"
)


class PlannedStep(msgspec.Struct, frozen=True):
    """A job of a workflow, or a Buildkite step."""

    name: str
    key: str  # what its pipeline calls it, and `needs` too; a Buildkite step may have none
    label: str
    pipeline: str  # the workflow, the pipeline's file, or the settings of its generator
    path: str
    line: int
    backend: str | None
    runner: str
    runs: bool
    reason: str
    needs: tuple[str, ...]
    files: tuple[str, ...]  # the planned test files among those that it runs, or may run
    left_out: tuple[str, ...]  # those that it may leave out: none, unless all that it does is understood


def plan_steps(
    model: GateModel, change: Change, plan: Plan, labels: Collection[str] | None = None, backends: Collection[str] = ()
) -> list[PlannedStep]:
    """Every job that a pull request can start, and the optional Buildkite steps."""
    planner = _Planner(model, change, plan, labels, backends)
    together: dict[tuple[object, ...], list[JobRun]] = {}
    for job in model.everything(labels).jobs:
        if job.status != "skipped" and not job.suite:
            together.setdefault(_identity(job), []).append(job)
    steps = [planner.step(jobs, None) for jobs in together.values()]
    steps += [
        planner.step(model.probe(each, Trigger("schedule")).outcome.jobs, each) for each in model.simulation.steps
    ]
    return _with_prerequisites(_placing_strays(steps))


def _identity(job: JobRun) -> tuple[object, ...]:
    """The jobs of a matrix count as one, where they run on the same hardware."""
    return job.workflow, job.line, job.base_name, hardware_of(job)


class _Planner:
    def __init__(
        self, model: GateModel, change: Change, plan: Plan, labels: Collection[str] | None, backends: Collection[str]
    ) -> None:
        self.model = model
        self.backends = backends
        self.is_unknown = change.base is None
        today = model.run(change.files, labels).jobs
        self.started = {(job.workflow, job.line, job.base_name) for job in today if job.status != "skipped"}
        self.references, self.changed = References(model.sources), {file.path for file in change.files}
        self.rank = {test.path: at for at, test in enumerate(plan.tests)}
        self.places = {(test.path, *one.key) for test in plan.tests for one in test.suites if one.status == "run"}
        self.on_backend = {(path, backend) for path, backend, _ in self.places}
        self.paths = {path for path, _ in self.on_backend}

    def step(self, jobs: Sequence[JobRun], step: Step | None) -> PlannedStep:
        job, batches = jobs[0], self.model.mapper.batches(jobs)
        backend = step.backend if step else next((b.hardware for b in batches if b.hardware), hardware_of(job))
        runner = job.runner
        if step and not batches and runner == backend == "cuda":  # only the default, which suits tests and not builds
            backend, runner = backend_of(step.name), ""
        files = {path for batch in batches for path in self._planned(batch)}
        sure = {path for batch in batches if not batch.is_opaque for path in self._planned(batch)}
        known = {path for batch in batches for _, path in batch.entries}
        doubt = self._doubt(jobs, batches, backend)
        is_optional = bool(step and step.optional)
        by_filter = (job.workflow, job.line, job.base_name) in self.started or (self.is_unknown and not is_optional)
        own = sorted(self.references.of(job) & self.changed) if doubt and not (sure or by_filter or is_optional) else []
        if sure:
            reason = f"It runs {plural(len(sure), 'planned test file')}."
        elif own:
            reason = f"It uses {own[0]}, which changed."
        elif doubt:
            reason = f"{doubt}, so its own filter decides."
            reason += f" It may run {plural(len(files), 'planned test file')}." if files and not is_optional else ""
        else:
            reason = "None of its test files is planned."
        return PlannedStep(
            name=str(job.base_name),
            key=job.key if step else job.base_name,
            label=str(step.label if step else job.base_name),
            pipeline=step.pipeline if step else job.workflow,
            path=job.path,
            line=job.line,
            backend=backend,
            runner=runner,
            runs=bool(sure or own or (doubt and by_filter)),
            reason=reason,
            needs=job.needs,
            files=tuple(sorted(sure if is_optional else files, key=self.rank.__getitem__)),
            left_out=() if doubt else tuple(sorted(known - files)),
        )

    def _planned(self, batch: Batch) -> Iterable[str]:
        for (backend, path), entry in batch.entries.items():
            if batch.invocation.suite or entry.key == batch.job.suite:
                is_planned = (path, *entry.key) in self.places
            else:  # the command names files, whichever suites the settings put them in
                is_planned = (path, backend) in self.on_backend if entry.suite else path in self.paths
            if is_planned:
                yield path

    def _doubt(self, jobs: Sequence[JobRun], batches: Sequence[Batch], backend: str | None) -> str:
        """Why the plan's tests do not settle whether the job runs."""
        if not batches:
            return "It is not seen to run a Python test"
        if self.backends and backend not in self.backends:
            return "Its backend was not planned"
        if opaque := next((batch for batch in batches if batch.is_opaque), None):
            return f"Which tests it runs depends on {opaque.doubt}"
        if check := next(filter(None, (_CHECKS.search(script) for job in jobs for script in job.scripts)), None):
            return f"It also runs `{check[1]}`"
        for command in dict.fromkeys(command for batch in batches for command in batch.step.commands):
            if not self._is_understood(command):
                return f"It also runs `{readable(' '.join(command.words[:3]))[:80]}`"
        return ""

    def _is_understood(self, command: Command) -> bool:
        text, found = " ".join([program(command.words[0]), *command.words[1:]]), self.model.mapper.reader.read(command)
        runs_tests = bool(found) and all(each.tests or each.suite for each in found) and "{{" not in text
        return runs_tests or bool(_PREPARES.match(text))


def _placing_strays(steps: list[PlannedStep]) -> list[PlannedStep]:
    """A planned file that no running step has goes to the steps that may run it."""
    placed = {path for step in steps if step.runs for path in step.files}
    reason = "It may run planned test files that no other step runs."
    return [
        msgspec.structs.replace(step, runs=True, reason=reason) if not placed.issuperset(step.files) else step
        for step in steps
    ]


def _with_prerequisites(steps: list[PlannedStep]) -> list[PlannedStep]:
    by_key: dict[tuple[str, str], list[int]] = {}
    for at, step in enumerate(steps):
        parts = step.key.split(" / ")  # a job that calls a workflow stands for all of that one's jobs
        for end in range(len(parts)):
            by_key.setdefault((step.pipeline, " / ".join(parts[: end + 1])), []).append(at)
    pending = [step for step in steps if step.runs]
    while pending:
        step = pending.pop()
        for at in (at for need in step.needs for at in by_key.get((step.pipeline, need), ()) if not steps[at].runs):
            steps[at] = msgspec.structs.replace(steps[at], runs=True, reason=f"`{step.name}` needs it.")
            pending.append(steps[at])
    return steps


def unplaced(plan: Plan, steps: Iterable[PlannedStep]) -> list[str]:
    """The planned files that none of `steps` runs."""
    placed = {path for step in steps if step.runs for path in step.files}
    return [path for path in plan.paths("run") if path not in placed]
