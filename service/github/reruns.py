"""Running named tests through the repository's rerun workflow, and recognising those runs afterwards.

The workflow may put its inputs in a shell, so they are built from known files and an allowed set of characters.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

import msgspec

from ...core.config.github import Rerun, RerunRule, RunsOn
from ...core.errors import InputError
from ...core.globs import matcher
from ...suites.registry.model import Registry, Suite
from .locks import digest
from .records import WorkflowRun
from .runners import labels_of
from .workspace import Workspace

_SAFE_PATH = re.compile(r"\w[\w./+-]*", re.ASCII)
_SAFE_VALUE = re.compile(r"(?:\w[\w ./,:@+=-]*)?", re.ASCII)
_FIELD = re.compile(r"\{([\w.]+)(\?)?\}")
_COMMIT = re.compile(r"(?<!\S)[0-9a-f]{40}(?!\S)")
_SELECTOR = re.compile(r"::|\.py\s+(?![0-9a-f]{40}\b)(?!\S*(?:/|\.py\b))\w")
_TITLE_KEPT = 500  # GitHub cuts a run's title at 512 characters
_PER_BATCH = ("tests", "suites", "request")


class Target(NamedTuple):
    path: str
    selector: tuple[str, ...] = ()  # such as ("TestPool", "test_read")


class Batch(msgspec.Struct, frozen=True):
    """One run of the rerun workflow."""

    request: str  # the same whenever the same thing is asked for the same reason
    runner: str
    tests: list[str]  # as the workflow names them
    commands: list[str]
    inputs: dict[str, str]
    title: str


class _Placed(NamedTuple):
    rule: RerunRule
    suite: Suite
    test: str  # as the workflow names it
    fields: dict[str, str]


def batches_for(
    workspace: Workspace, commit: str, targets: Iterable[Target], reason: str, job: str | None = None
) -> tuple[list[Batch], list[tuple[Target, str]]]:
    """Group tests by what their runs need, and say why any cannot run. With `job`, each runs only where that did."""
    groups: dict[str, list[_Placed]] = {}
    problems, project = [], workspace.project
    registry, trusted = (project.registry(project.snapshot(at)) for at in (commit, workspace.main))
    for target in targets:
        try:
            places = _places(workspace, commit, target, registry, trusted)
        except InputError as error:
            problems.append((target, f"{error.message} {error.remedy}"))
            continue
        if job is not None:
            places = [max(places, key=lambda place: len(place.suite.name) * (place.suite.name in job))]
        for place in places:
            shared = _inputs(place.rule, place.fields | dict.fromkeys(_PER_BATCH, ""))
            groups.setdefault(digest(shared, place.suite.install), []).append(place)
    return [_batch(workspace.settings.rerun, reason, key, group) for key, group in groups.items()], problems


def _places(workspace: Workspace, commit: str, target: Target, registry: Registry, trusted: Registry) -> list[_Placed]:
    """`registry` says which suites the test is in; `trusted`, the default branch's, how those run."""
    entries = registry.tests[target.path].entries if target.path in registry.tests else ()
    places, refusals = [], []
    for key in dict.fromkeys(entry.key for entry in entries):
        suite = trusted.suites.get(key) or registry.suites[key]
        if rule := next((rule for rule in workspace.settings.rerun.rules if _applies(rule, suite)), None):
            try:
                places.append(_place(rule, suite, target, workspace.runs_on(suite.runner), commit))
            except InputError as error:
                refusals.append(error)
    if places:
        return [place for place in places if not place.rule.fallback] or places[:1]
    if refusals:
        raise refusals[0]
    if entries:
        backends = ", ".join(sorted({entry.backend for entry in entries}))
        raise InputError(f"The rerun workflow has no runner for {backends}.", "Start that backend's own workflow.")
    raise InputError("It is registered in no suite.", "Register it first.")


def _applies(rule: RerunRule, suite: Suite) -> bool:
    return rule.backend in (None, suite.backend) and matcher(rule.suites)(suite.name.replace("/", "-"))


def _place(rule: RerunRule, suite: Suite, target: Target, runner: RunsOn, commit: str) -> _Placed:
    prefix = f"{rule.folder.strip('/')}/" if rule.folder else ""
    file = target.path.removeprefix(prefix)
    if not target.path.startswith(prefix):
        raise InputError(f"The rerun workflow runs only tests below `{prefix}`.", "Move the test there.")
    if not _SAFE_PATH.fullmatch(file):
        raise InputError("Its path is not safe to put in a shell.", "Use only letters, digits and `_./+-`.")
    selector = ("::" if rule.separator == "::" else ".").join(target.selector)
    test = f"{file}{rule.separator}{selector}" if selector else file
    settings = {f"runner.{name}": value for name, value in suite.runner_settings.items()}
    runs_on = runner if isinstance(runner, str) else msgspec.json.encode(runner).decode()
    fields = {"suite": suite.name, "backend": suite.backend, "runner": runs_on, "sha": commit, **settings}
    # Several labels, or a group, go as JSON. Its own punctuation is allowed, and only around names that are safe.
    words = {} if isinstance(runner, str) else {"runner": " ".join([getattr(runner, "group", ""), *labels_of(runner)])}
    templates = " ".join([*rule.inputs.values(), rule.command])
    for name, optional in _FIELD.findall(templates.replace("{suites}", "{suite}")):
        if name not in (*fields, *_PER_BATCH, "test", "comment", "marker") and not optional:
            raise InputError(f"Its suite `{suite.name}` has no `{name}`.", "Register it with a known runner.")
        if not _SAFE_VALUE.fullmatch(words.get(name, "").strip() or fields.get(name, "")):
            raise InputError(f"Its `{name}` is not safe to put in a shell.", "Use only letters, digits and `_./+-`.")
    return _Placed(rule, suite, test, fields)


def _batch(settings: Rerun, reason: str, key: str, group: list[_Placed]) -> Batch:
    by_test = {place.test: place for place in reversed(group)}
    tests, first = sorted(by_test), group[0]
    request = digest(reason, key, tests)
    suites = sorted({place.suite.name for place in group})
    fields = first.fields | {"tests": "\n".join(tests), "suites": "\n".join(suites), "request": request}
    commands = [_fill(by_test[test].rule.command, by_test[test].fields | {"test": test}) for test in tests]
    return Batch(request, fields["runner"], tests, commands, _inputs(first.rule, fields), _fill(settings.title, fields))


def _inputs(rule: RerunRule, fields: Mapping[str, str]) -> dict[str, str]:
    return {name: _fill(template, fields) for name, template in rule.inputs.items()}


def _fill(template: str, fields: Mapping[str, str]) -> str:
    # What is left in braces is filled in when the batch starts.
    return _FIELD.sub(lambda field: fields.get(field[1], "" if field[2] else field[0]), template)


def start(
    workspace: Workspace,
    batch: Batch,
    ref: str,
    since: datetime,
    taken: Collection[int] = (),
    comment: str = "",
    marker: str = "",
) -> WorkflowRun | None:
    """The batch's run, started unless there is one `since` then that is not `taken`. Call it under a lock.

    `comment` and `marker` tell a workflow that reports its own result where to write it.
    """
    client, workflow = workspace.client, workspace.settings.rerun.workflow
    wanted = _comparable(batch.title)

    def find() -> WorkflowRun | None:
        runs = client.runs(workflow, since, event="workflow_dispatch", branch=ref)
        matching = [run for run in runs if run.id not in taken and _comparable(run.display_title) == wanted]
        return matching[-1] if matching else None

    inputs = {name: _fill(value, {"comment": comment, "marker": marker}) for name, value in batch.inputs.items()}
    return find() or client.dispatch(workflow, ref, inputs, find)


def pending_on_main(workspace: Workspace, batch: Batch, since: datetime) -> WorkflowRun | None:
    """An unfinished run of the batch's tests on the default branch, at this commit or an earlier one."""
    client = workspace.client
    for run in client.runs(workspace.settings.rerun.workflow, since, branch=client.default_branch):
        if not run.completed and set(batch.tests) <= set(run.display_title.split()):
            commit = tested_commit(workspace, run)
            if commit and workspace.clone.landed(commit, workspace.main):
                return run
    return None


def _comparable(title: str) -> str:
    return " ".join(title.split())[:_TITLE_KEPT]


def tested_commit(workspace: Workspace, run: WorkflowRun) -> str | None:
    """The commit that a run tested. A fork's rerun starts on the default branch, and only its title tells."""
    if run.workflow != workspace.settings.rerun.workflow:
        return run.head_sha
    if named := _COMMIT.search(run.display_title):
        return named[0]
    cut = len(run.display_title) >= _TITLE_KEPT
    return None if cut and run.head_branch == workspace.client.default_branch else run.head_sha


def is_partial(workspace: Workspace, run: WorkflowRun) -> bool:
    """Whether a run may have been given only some of a file's cases, so that its pass proves nothing of the file."""
    return run.workflow == workspace.settings.rerun.workflow and bool(_SELECTOR.search(run.display_title))
