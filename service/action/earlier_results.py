"""Results of earlier runs that still stand, so that their tests need not run again. A failure is never carried over."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import msgspec

from ...core.errors import InputError
from ...suites.planning.plan import Plan
from ...suites.project import Change
from ..github.records import WorkflowRun
from ..github.runs import runs_at
from ..reports.report import Report, usable_report
from ..reports.results import Result, places_of
from .environment import Step, annotate
from .outputs import settings_digest

MERGED_AT_ONCE, RUNS_TRIED = 20, 3


def earlier_results(step: Step, report: Report, only_deferred: bool) -> list[Result]:
    event = step.event
    same_code = event.action in ("labeled", "unlabeled", "edited") and "base" not in (event.changes or {})
    try:
        if report.pull and (same_code or report.closed):
            return _usable(step, report.plan, _at_this_head(step, report))
        if only_deferred and step.event_name == "push" and report.plan.base:
            return _unaffected(step, _usable(step, report.plan, _before_the_merge(step, report.plan.base)))
    except InputError as error:
        annotate("warning", f"Earlier results are not used. {error.message}")
    return []


def _at_this_head(step: Step, report: Report) -> list[Result]:
    """A label or a new title starts the workflow again, but must not spend runners on what this head has passed."""
    runs = [run for run in runs_at(step.workspace, report.head) if run.id < step.run_id]
    return _newest(step, runs, lambda theirs: (theirs.pull, theirs.base_branch) == (report.pull, report.base_branch))


def merged_runs(step: Step, base: str) -> list[tuple[str, list[WorkflowRun]]]:
    """The runs of the pull requests merged since `base`, and of the merge queue, each with the commit that landed."""
    workspace = step.workspace
    listing = ("rev-list", "--reverse", "--first-parent", f"-{MERGED_AT_ONCE}", f"{base}..{step.commit}")
    commits = workspace.clone.repo.run(*listing).decode().split()
    landed = {pull.head.sha: commit for commit in commits if (pull := workspace.client.merged_pull(commit))}
    landed |= {step.commit: step.commit} if landed else {}
    return [(commit, runs_at(workspace, head)) for head, commit in landed.items()]


def _before_the_merge(step: Step, base: str) -> Iterator[Result]:
    """What passed before this push merged it."""
    for _, runs in merged_runs(step, base):
        found = _newest(step, runs, lambda theirs: not theirs.closed)
        yield from (result for result in found if result.outcome == "passed")


def _newest(step: Step, runs: Iterable[WorkflowRun], fits: Callable[[Report], bool]) -> list[Result]:
    """Each report holds what still stood of those before it, so the newest is enough."""
    own = sorted((run for run in runs if run.workflow == step.run.workflow), key=lambda run: run.updated_at)
    for run in islice(reversed(own), RUNS_TRIED):
        if (theirs := usable_report(step.workspace.client, run.id)) and fits(theirs):
            return theirs.verdict.proven if theirs.verdict else theirs.earlier
    return []


def _usable(step: Step, plan: Plan, results: Iterable[Result]) -> list[Result]:
    """Those that the plan asks for, and that ran by the settings which their suite has now."""
    project, planned = step.workspace.project, set(places_of(plan))
    suites = project.registry(project.snapshot(step.commit)).suites
    digests = {key: settings_digest(suite) for key, suite in suites.items()}
    kept = (one for one in results if one.place in planned and one.settings == digests.get((one.backend, one.suite)))
    return list({result.place: result for result in kept}.values())


def _unaffected(step: Step, results: list[Result]) -> list[Result]:
    """Those whose file is not affected by anything that differs between the commit which it passed at and this one."""
    workspace, kept = step.workspace, []
    head = workspace.project.snapshot(step.commit)
    for commit in filter(workspace.clone.has, {result.commit for result in results}):
        change, affected = Change.between(workspace.project.snapshot(commit), head), set[str]()
        if change.files:
            try:
                since = workspace.plan(change, defer=False).plan
            except Exception:  # whatever went wrong, running the tests is safe
                continue
            affected = {*since.paths(), *since.dropped_by_recordings, *(one.path for one in since.covered)}
        kept += [result for result in results if result.commit == commit and result.path not in affected]
    return kept


def remaining(plan: Plan, results: Iterable[Result]) -> Plan:
    """The plan's suites without the files that have a result."""
    done, suites = {result.place for result in results}, []
    for suite in plan.suites:
        shards = (tuple(p for p in shard if (p, suite.name, suite.backend) not in done) for shard in suite.shards)
        suites.append(msgspec.structs.replace(suite, shards=tuple(filter(None, shards))))
    return msgspec.structs.replace(plan, suites=tuple(suite for suite in suites if suite.shards))
