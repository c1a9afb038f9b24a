"""What the verdict says of a pull request beyond its tests: whose the red checks are, and whether the base moved."""

from collections.abc import Sequence

from ..github.records import Pull, WorkflowRun
from ..github.runs import read_run, recent_records
from ..github.transport import OverBudget
from ..github.triaging import triage_run
from ..github.workspace import Workspace
from ..reports.moved_base import also_affected
from ..reports.report import MergeVerdict, RedCheck, Report, said

# A workflow's token has 1,000 requests an hour for the whole repository.
OWN_REQUESTS, HISTORY_REQUESTS = 20, 22
_OURS = ("this-change", "unknown")


def explain(workspace: Workspace, report: Report, verdict: MergeVerdict, red: Sequence[WorkflowRun]) -> None:
    assert report.pull
    pull = workspace.client.pull(report.pull)
    verdict.retargeted = pull.base.ref != report.base_branch
    if pull.head.sha != report.head:  # a push has replaced this run, and nobody will read its report
        return
    try:  # these only inform, so a fault in them must not hold up a merge
        _attribute(workspace, red, pull, verdict)
        _check_base(workspace, report, pull, verdict)
    except Exception as error:
        verdict.notes.append(f"The red checks and the base could not be examined: {said(error)}")


def _attribute(workspace: Workspace, runs: Sequence[WorkflowRun], pull: Pull, verdict: MergeVerdict) -> None:
    transport, red = workspace.client.transport, []
    try:
        with transport.budget(OWN_REQUESTS):
            for run in runs:
                red += filter(None, [read_run(workspace, run, "several failed", pull)])
    except OverBudget:
        verdict.notes.append("Not every red run was examined. `/suitegate triage` examines them all.")
    if not red:
        return
    if any(job.log is None and job.conclusion == "failure" for run in red for job in run.jobs):
        verdict.notes.append("Not every red job's log was read. `/suitegate triage` reads them all.")
    with transport.budget(HISTORY_REQUESTS):
        records = recent_records(workspace, red)
    for run in red:
        verdict.not_ours += [
            RedCheck(found.job, found.failure.path, found.cause, " ".join(e.text for e in found.evidence[:2]))
            for found in triage_run(workspace, run, records).verdicts
            if found.cause not in _OURS
        ]


def _check_base(workspace: Workspace, report: Report, pull: Pull, verdict: MergeVerdict) -> None:
    tested, tip = report.plan.base, workspace.clone.branch(pull.base.ref)
    if verdict.retargeted or tip is None or tested in (None, tip) or not workspace.clone.has(tested):
        return
    if workspace.clone.parents(tested)[1:] == [tip]:  # a layer is tested on the merge commit of the one below
        return
    verdict.base_now = tip
    # Planned anew, this change may also reach tests that the base has gained.
    ours = workspace.plan(workspace.change(tip, report.head, merged=True), pull.label_names, defer=False).plan
    verdict.stale = also_affected(workspace, ours, tested, tip)
