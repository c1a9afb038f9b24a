"""A workflow file as a pipeline: its triggers, and the check of its expressions."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from ..expressions.evaluation import Scope, parse_condition
from ..expressions.syntax import parse_template
from ..expressions.values import Partial
from ..files.path_sets import PathSet
from ..files.problems import Unknown, Unreadable
from ..files.sources import Sources
from ..files.yamlfile import Map, Text, as_list, line_of, strings
from ..filters.path_filters import Assumed, Changes, Mode, PathFilter, rules_of
from ..pipelines.pipeline import Event, JobRun, StepRun, Trigger
from ..shell.interpreter import UNREAD, Shell
from ..shell.state import Command
from .context import Delivery, Home, github_context
from .jobs import Caller, Jobs, input_defaults
from .step_limit import MAX_STEPS, Allowance
from .steps import Run

FOLDER = ".github/workflows"

_EVENTS: dict[str, Event] = {
    "pull_request": "pull_request",
    "pull_request_target": "pull_request",
    "merge_group": "merge_group",
    "push": "push",
    "schedule": "schedule",
}
_MOST_LABELS = 32  # each costs a simulation
_USUAL_TYPES = ["synchronize", "opened", "reopened"]
_LABEL = re.compile(
    r"contains\([^'\n]{0,80}label[^'\n]{0,40},\s*'([^'\n]{1,50})'\s*\)"
    r"""|label(?:\.name|_name)\W{0,4}[=!]= *['"]([^'"\n$]{1,50})['"]""",
    re.IGNORECASE,
)
_REPOSITORY = re.compile(r"github\.repository\s*==\s*'([\w.-]+/[\w.-]+)'")
_OWNER = re.compile(r"github\.repository_owner\s*==\s*'([\w.-]+)'")
_LOCAL_USE = re.compile(r"""uses:\s*["']?\./([\w./-]+)""")


class Workflow:
    def __init__(self, path: str, shell: Shell, home: Home, allowance: Allowance) -> None:
        self.path = path
        self.allowance = allowance
        self.shell = shell
        self.home = home
        document = shell.sources.document(path)
        if document is not None and not isinstance(document, Map):
            shell.sources.note(path, 1, "this is not a workflow: it needs the keys `on` and `jobs`")
        self.is_broken = any(problem.path == path for problem in shell.sources.problems)
        self.document = document if isinstance(document, Map) else Map()
        on = self.document.get("on")
        self.on = on if isinstance(on, Map) else Map(dict.fromkeys(strings(on)))
        started = frozenset[Event](_EVENTS.get(name, "manual") for name in self.on if name != "workflow_call")
        self.events: frozenset[Event] = frozenset[Event]({"pull_request"}) if self.is_broken else started
        entries = [entry for entry in as_list(self.on.get("schedule")) if isinstance(entry, Map) and entry.get("cron")]
        self.crons = [(str(entry["cron"]), entry.line) for entry in entries]
        self.labels = sorted({first or second for first, second in _LABEL.findall(self.text)})[:_MOST_LABELS]
        self.reads_file_lists = bool(re.search(r"changed-files|list-files|outputs\.[\w-]+_count", self.text))

    @cached_property
    def text(self) -> str:
        """The workflow with the workflows and actions that it uses."""
        texts, pending = {}, [self.path]
        while pending:
            if (path := pending.pop()) not in texts:
                texts[path] = self.shell.sources.text(path) or ""
                for used in _LOCAL_USE.findall(texts[path]):
                    pending += [used, f"{used}/action.yml", f"{used}/action.yaml"]
        return "\n".join(texts.values())

    def run(self, trigger: Trigger, changes: Changes) -> list[JobRun]:
        if self.is_broken:
            return [self._unreadable("it cannot be read")]
        is_trial = isinstance(changes, Assumed)  # those are the runs whose number the workflow itself decides
        allowed = self.allowance.left(self.path) if is_trial else MAX_STEPS
        run = Run(self.shell, trigger, changes, allowed)
        try:
            deliveries = list(self._deliveries(trigger, changes))
            runs = [job for delivery in deliveries for job in self._follow(run, delivery)]
        except Unreadable as error:
            self.shell.sources.note(self.path, error.line, error.message)
            return [self._unreadable(error.message)]
        finally:
            self.allowance.charge(self.path, (allowed - run.steps_left) * is_trial)
        if not deliveries:
            jobs, reason = self.document.section("jobs"), "the event does not start the workflow"
            return [JobRun(str(name), self.path, self.path, line_of(name), "skipped", reason) for name in jobs]
        best: dict[str, JobRun] = {}
        for job in runs if len(deliveries) > 1 else ():
            if job.name not in best or _rank(job) > _rank(best[job.name]):
                best[job.name] = job
        return list(best.values()) or runs

    def path_filter(self, event: str) -> PathFilter | None:
        settings = self.on.section(event)
        for key, mode in _list_keys("paths"):
            if key in settings:
                line = settings.line_of(key)
                return PathFilter(
                    f"on.{event}.{key}", self.path, line, "github", mode, rules_of(strings(settings[key]), line)
                )
        return None

    def scope(self, trigger: Trigger, delivery: Delivery) -> Scope:
        inputs: dict[str, Any] = {}
        if delivery.event == "workflow_dispatch":
            declared = self.on.section(delivery.event).section("inputs")
            defaults = input_defaults(declared, Scope({})).items()
            inputs = {name: Unknown(f"the input {name}") if value == "" else value for name, value in defaults}
        unknown = {name: Partial({}, f"{name}.{{}}") for name in ("vars", "secrets", "runner", "job", "strategy")}
        return Scope({**unknown, "github": github_context(self.home, trigger, delivery, inputs), "inputs": inputs})

    def _follow(self, run: Run, delivery: Delivery) -> list[JobRun]:
        run.spend()
        return Jobs(run, self.path, self.document, self.scope(run.trigger, delivery), Caller(self.path)).follow()

    def _unreadable(self, cause: str) -> JobRun:
        reason = f"{self.path}, since {cause}"
        tests = re.search("test|suite|make|tox|nox", self.text)
        steps = (StepRun("", self.path, 1, (Command((UNREAD,), "", reason),)),) if tests else ()
        return JobRun(self.path, self.path, self.path, 1, "unknown", cause, steps=steps, uses=frozenset([self.path]))

    def _deliveries(self, trigger: Trigger, changes: Changes) -> Iterator[Delivery]:
        names = [name for name in self.on if name != "workflow_call" and _EVENTS.get(name, "manual") == trigger.event]
        for name in names[:1] if trigger.event == "manual" else names:
            settings, gate = self.on.section(name), self.path_filter(name)
            if not trigger.forced and (not self._on_default_branch(settings) or (gate and not changes.matching(gate))):
                continue
            types = strings(settings.get("types")) or _USUAL_TYPES
            if trigger.event != "pull_request" or trigger.forced:
                yield Delivery(name)
                continue
            usual = next((kind for kind in [*_USUAL_TYPES, "ready_for_review"] if kind in types), None)
            if usual:
                yield Delivery(name, usual)
            if "labeled" in types and (not usual or re.search(r"event\.(label|action)\b", self.text)):
                yield from (Delivery(name, "labeled", label) for label in sorted(trigger.labels))

    def _on_default_branch(self, settings: Map) -> bool:
        for key, mode in _list_keys("branches"):
            if key in settings:
                rules = rules_of(strings(settings[key]), settings.line)
                return bool(
                    PathFilter(key, self.path, settings.line, "github", mode, rules).select(PathSet([self.home.branch]))
                )
        return "tags" not in settings and "tags-ignore" not in settings


def _list_keys(name: str) -> list[tuple[str, Mode]]:
    return [(name, "ordered"), (f"{name}-ignore", "ignore")]


def _rank(job: JobRun) -> tuple[int, int]:
    return ("skipped", "fails", "unknown", "runs").index(job.status), len(job.steps)


def read_workflows(shell: Shell, allowance: Allowance) -> list[Workflow]:
    sources = shell.sources
    sources.fetch(path for path in sources.paths.below(".github") if path.endswith((".yml", ".yaml")))
    paths = [path for path in sources.paths.below(FOLDER) if re.fullmatch(rf"{FOLDER}/[^/]+\.ya?ml", path)]
    home = _home(sources, paths)
    return [Workflow(path, shell, home, allowance) for path in paths]


def _home(sources: Sources, paths: list[str]) -> Home:
    """The repository's name. A clone does not record it, but conditions that guard against forks do."""
    text = "\n".join(sources.text(path) or "" for path in paths)
    names = (
        _REPOSITORY.findall(text) or [f"{owner}/repository" for owner in _OWNER.findall(text)] or ["owner/repository"]
    )
    branches = Counter(
        branch
        for path in paths
        if isinstance(document := sources.document(path), Map)
        for event in ("pull_request", "pull_request_target", "push")
        for branch in strings(document.section("on").section(event).get("branches"))
        if re.fullmatch(r"[\w.-]+", branch)
    )
    usual = [name for name in ("main", "master") if name in branches]
    return Home(Counter(names).most_common(1)[0][0], max(usual or branches or ["main"], key=branches.__getitem__))


def check_expressions(sources: Sources, path: str) -> None:
    """Note every expression of a workflow or action that GitHub would refuse."""
    pending: list[tuple[str, Any]] = [("", sources.document(path))]
    while pending:
        key, value = pending.pop()
        if isinstance(value, dict):
            pending += [(name if key not in ("with", "env") else "", each) for name, each in value.items()]
        elif isinstance(value, list):
            pending += [("", each) for each in value]
        elif isinstance(value, Text) and key != "description":
            try:
                (parse_condition if key == "if" else parse_template)(value)
            except Unreadable as error:
                sources.note(path, value.first_line + error.line, error.message)
