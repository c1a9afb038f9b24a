"""Results of earlier runs that still stand, so that their tests need not run again. A failure is never carried over."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import islice

import msgspec

from ...core.errors import InputError
from ...suites.planning.plan import Plan
from ...suites.project import Change
from ..github.records import WorkflowRun
from ..github.runs import runs_at
from ..reports.report import Report, usable_report
from ..reports.results import Result, places_of
from .environment import Step, annotate, run_attempt
from .outputs import settings_digest

MERGED_AT_ONCE, RUNS_TRIED = 20, 3


def earlier_results(step: Step, report: Report, only_deferred: bool) -> list[Result]:
    """Also notes in `report` what failed at the push before."""
    event = step.event
    same_code = event.action in ("labeled", "unlabeled", "edited") and "base" not in (event.changes or {})
    try:
        if report.pull and (same_code or report.closed):
            return _usable(step, report.plan, _at_this_head(step, report))
        if report.pull and event.action == "synchronize" and (theirs := _at_the_push_before(step, report)):
            report.failed_before = theirs.verdict.failed if theirs.verdict else theirs.failed_before
            if _may_carry_over(step, report):
                return _unaffected(step, _usable(step, report.plan, _standing(theirs)))
        if only_deferred and step.event_name == "push" and report.plan.base:
            return _unaffected(step, _usable(step, report.plan, _before_the_merge(step, report.plan.base)))
    except InputError as error:
        annotate("warning", f"Earlier results are not used. {error.message}")
    return []


def _at_this_head(step: Step, report: Report) -> list[Result]:
    """A label or a new title starts the workflow again, but must not spend runners on what this head has passed."""
    runs = [run for run in runs_at(step.workspace, report.head) if run.id < step.run_id]
    return _standing(_newest(step, runs, partial(_is_for_the_same_merge, report)))


def _at_the_push_before(step: Step, report: Report) -> Report | None:
    runs = runs_at(step.workspace, step.event.before) if step.event.before else ()
    return _newest(step, runs, partial(_is_for_the_same_merge, report))


def _is_for_the_same_merge(report: Report, theirs: Report) -> bool:
    return (theirs.pull, theirs.base_branch) == (report.pull, report.base_branch)


def _may_carry_over(step: Step, report: Report) -> bool:
    """Not where everything was asked for, nor from another workflow than this one, which may have reported anything."""
    workspace, before = step.workspace, step.event.before
    is_asked_for = report.shadow or run_attempt() > 1 or any(one.path is None for one in report.plan.widened)
    if is_asked_for or not workspace.clone.has(before) or not workspace.clone.has(report.head):
        return False
    pushed = Change.between(*map(workspace.project.snapshot, (before, report.head)))
    return not any(file.path.startswith(".github/") for file in pushed.files)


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
        found = _standing(_newest(step, runs, lambda theirs: not theirs.closed))
        yield from (result for result in found if result.outcome == "passed")


def _newest(step: Step, runs: Iterable[WorkflowRun], fits: Callable[[Report], bool]) -> Report | None:
    """Each report holds what still stood of those before it, so the newest is enough."""
    own = sorted((run for run in runs if run.workflow == step.run.workflow), key=lambda run: run.updated_at)
    for run in islice(reversed(own), RUNS_TRIED):
        if (theirs := usable_report(step.workspace.client, run.id)) and fits(theirs):
            return theirs
    return None


def _standing(report: Report | None) -> list[Result]:
    return [] if report is None else report.verdict.proven if report.verdict else report.earlier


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
        # Either way round finds the same differences, and this way only one commit is indexed.
        change, affected = Change.between(head, workspace.project.snapshot(commit)), set[str]()
        if change.files:
            try:
                since = workspace.plan(change, defer=False).plan
            except Exception:  # whatever went wrong, running the tests is safe
                continue
            affected = {*since.paths(), *since.dropped_by_recordings, *(one.path for one in since.covered)}
        kept += [result for result in results if result.commit == commit and result.path not in affected]
    return kept


def remaining(plan: Plan, results: Iterable[Result], first: Collection[str] = ()) -> Plan:
    """The plan's suites without the files that have a result, and with `first` at the start of their shards."""
    done, suites = {result.place for result in results}, []
    for suite in plan.suites:
        shards = (tuple(p for p in shard if (p, suite.name, suite.backend) not in done) for shard in suite.shards)
        ordered = (tuple(sorted(shard, key=lambda path: path not in first)) for shard in shards if shard)
        suites.append(
            msgspec.structs.replace(suite, shards=tuple(sorted(ordered, key=lambda one: one[0] not in first)))
        )
    return msgspec.structs.replace(plan, suites=tuple(suite for suite in suites if suite.shards))
