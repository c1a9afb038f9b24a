"""Moves incidents along as runs finish and the default branch moves.

Events may come twice, late or out of order, so commits' ancestry decides, never the order of arrival.
"""

from collections.abc import Iterable
from datetime import timedelta

from ...core.text import plural
from ..escapes.triage.verdicts import Verdict
from ..github.records import WorkflowRun
from ..github.reruns import Target, batches_for, pending_on_main, start
from ..github.runs import BRANCH_EVENTS, read_run, recent_records
from ..github.triaging import triage_run
from ..github.workspace import Workspace
from ..logs.records import Failure
from ..runs.records import Run, RunRecords
from . import notices
from .issues import add_sighting, covering, note_passes, open_incident
from .settling import report_reruns, start_reruns
from .state import load_incidents

MAX_CONFIRMED, MAX_OPENED = 3, 5  # faults taken up from one run; the next run takes up the rest
TRIED_FOR = timedelta(days=1)  # a test is not started twice on one commit within this time


def observe(workspace: Workspace, run: WorkflowRun) -> list[str]:
    if not workspace.settings.incidents or not run.ran:
        return []
    may_prove = run.event in BRANCH_EVENTS
    if not (run.red or may_prove):
        return []
    is_rerun = run.workflow == workspace.settings.rerun.workflow
    watching = may_prove and (is_rerun or bool(load_incidents(workspace, "open")))
    if run.conclusion == "success" and not watching:
        return []
    record = read_run(workspace, run, "all" if watching else "failed")
    if record is None:
        return []
    done = _on_main(workspace, record) if record.pr is None else _on_pull(workspace, record, record.pr)
    return done + (report_reruns(workspace, record) + _tell_the_blocked(workspace, record) if is_rerun else [])


def _tell_the_blocked(workspace: Workspace, rerun: Run) -> list[str]:
    """Tell the pull requests that failed a test which has now passed on the default branch, unless an incident does."""
    if rerun.pr is not None or rerun.conclusion != "success":
        return []
    records, incidents, done = recent_records(workspace, [rerun]), load_incidents(workspace, "all"), []
    for run in records.runs:
        failures = [failure for _, failure in run.failures() if run.pr and run.base and rerun.passed(failure.path)]
        if run.base != rerun.commit and any(not covering(workspace, incidents, run, one) for one in failures):
            done += notices.mended_without_incident(workspace, run, triage_run(workspace, run, records))
    return done


def _on_main(workspace: Workspace, run: Run) -> list[str]:
    done = [line for tracked in load_incidents(workspace, "open") for line in note_passes(workspace, tracked, run)]
    faults, records = _new_faults(workspace, run, done)
    for verdict in faults[:MAX_OPENED]:
        done += open_incident(workspace, run, verdict, records)
    if len(faults) > MAX_OPENED:
        done.append(f"Left {plural(len(faults) - MAX_OPENED, 'more fault')} for the next run.")
    return done + (retest(workspace) if faults else [])  # the fix may have merged while this ran


def _on_pull(workspace: Workspace, run: Run, pull: int) -> list[str]:
    done: list[str] = []
    for tracked in load_incidents(workspace, "open"):
        state = tracked.state
        # On a branch that never had the break, a pass says nothing of a fix.
        if run.passed(state.failure.path) and workspace.clone.contains(run.commit, state.culprit or state.bad):
            with workspace.client.lock("incidents"):
                notices.passes_unmerged(workspace, tracked, run)
            done.append(f"Noted in issue {tracked.number} that pull request {pull} passes.")
    faults, records = _new_faults(workspace, run, done)
    for verdict in faults[:MAX_CONFIRMED]:
        if not verdict.confirmed:
            done += _run_on_main(workspace, [verdict.failure.path], verdict.job, confirming=True)[0]
            continue
        # The default branch has shown it already, in a run whose event is late or lost.
        shown = (r for r in reversed(records.in_order()) if r.pr is None and _has(r, verdict.failure.signature))
        done += open_incident(workspace, next(shown), verdict, records)
        _untracked(workspace, run, done)
    return done


def _new_faults(workspace: Workspace, run: Run, done: list[str]) -> tuple[list[Verdict], RunRecords]:
    """One verdict for each failure that is the default branch's and has no incident, and the records behind them."""
    new = _untracked(workspace, run, done)
    if not new:
        return [], RunRecords()
    records, faults = recent_records(workspace, [run]), {}
    found = triage_run(workspace, run, records)
    done += start_reruns(workspace, run, found, records.runs) + notices.mended_without_incident(workspace, run, found)
    for verdict in found.verdicts:
        if verdict.cause == "broken-on-main" and verdict.failure.signature in new:
            faults.setdefault(verdict.failure.signature, verdict)
    return list(faults.values()), records


def _has(run: Run, signature: str) -> bool:
    return any(failure.signature == signature for _, failure in run.failures())


def _untracked(workspace: Workspace, run: Run, done: list[str]) -> set[str]:
    """Add a run's failures to the incidents that they belong to, and return the signatures of the others."""
    failures: list[Failure] = [failure for _, failure in run.failures() if failure.path]
    incidents = load_incidents(workspace, "all") if failures else []
    homes = [(failure, covering(workspace, incidents, run, failure)) for failure in failures]
    for number in {tracked.number for _, tracked in homes if tracked}:
        done += add_sighting(
            workspace, number, run, [f for f, tracked in homes if tracked and tracked.number == number]
        )
    return {failure.signature for failure, tracked in homes if tracked is None}


def retest(workspace: Workspace) -> list[str]:
    """Run each open incident's tests on the default branch, if what they depend on has changed since they failed."""
    done = []
    for tracked in load_incidents(workspace, "open") if workspace.settings.incidents else ():
        state = tracked.state
        if state.latest == workspace.main:
            continue
        known = workspace.project.registry(workspace.project.snapshot(workspace.main)).tests
        if workspace.clone.has(state.latest) and known.keys() >= set(state.tests):
            affected = workspace.plan(workspace.change(state.latest, workspace.main), defer=False).plan.paths()
            if not set(affected) & set(state.tests):
                continue
        started, unrunnable = _run_on_main(workspace, state.tests, state.job)
        done += started
        for test in unrunnable:
            with workspace.client.lock("incidents"):
                notices.cannot_retest(workspace, tracked, test)
    return done


def _run_on_main(
    workspace: Workspace, tests: Iterable[str], job: str, *, confirming: bool = False
) -> tuple[list[str], list[str]]:
    """Start tests on the default branch, once for each commit. Returns what was done, and the tests that cannot run."""
    batches, problems = batches_for(workspace, workspace.main, map(Target, tests), "default branch", job)
    done = [f"Cannot run `{target.path}` on the default branch. {why}" for target, why in problems]
    for batch in batches:
        with workspace.client.lock("incidents"):
            since = workspace.client.now() - TRIED_FOR
            # A busy branch moves on while a confirmation waits for its runner; one is enough.
            run = pending_on_main(workspace, batch, since) if confirming else None
            run = run or start(workspace, batch, workspace.client.default_branch, since)
        done.append(f"`{batch.tests[0]}` is tried on the default branch in {run.html_url if run else 'a new run'}.")
    return done, [target.path for target, _ in problems]
