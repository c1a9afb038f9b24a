"""What was deferred before the merge runs after it, in batches; and a failure there is a miss."""

from datetime import timedelta

from ...core.errors import InputError
from ...core.text import some
from ..github.recordings import branch_runs
from ..reports.report import Batch, Report, usable_report
from .earlier_results import merged_runs
from .environment import Step, annotate

_TRIED = 5  # runs whose plan has yet to be made, or failed


def batch_of(step: Step) -> Batch | None:
    """The batch that this push starts, or else the latest one. None where every push is its own batch."""
    workspace, before = step.workspace, step.event.before
    pause = timedelta(minutes=workspace.settings.batch_minutes)
    if not pause or step.event_name != "push" or not workspace.clone.landed(step.commit, workspace.main):
        return None
    try:
        runs = branch_runs(workspace.client, workspace.settings.workflow)
        earlier = [run for run in runs if run.event == "push" and run.id < step.run_id]
        reports = (usable_report(workspace.client, run.id) for run in earlier[:_TRIED])
        last = next((report.batch for report in reports if report and report.batch), None)
        if last and workspace.clone.contains(before, last.head):
            run = workspace.client.run(last.run)
            if run.conclusion != "cancelled" and step.run.created_at - run.created_at < pause:
                return last
            before = last.base if run.conclusion == "cancelled" else last.head
    except InputError as error:
        annotate("warning", f"What earlier pushes deferred waits for the scheduled run. {error.message}")
    return Batch(step.run_id, before, step.commit)


def misses(step: Step, report: Report) -> list[str]:
    """A note for each merge whose plan left out a test that has now failed."""
    failed, notes = set(report.verdict.failed if report.verdict else ()), []
    if not failed or step.event_name != "push" or not report.plan.base:
        return []
    try:
        step.workspace.clone.merge_base(step.commit, report.plan.base)  # fetches the commits between
        for commit, runs in merged_runs(step, report.plan.base):
            own = [run for run in runs if run.workflow == step.run.workflow]
            if not (theirs := usable_report(step.workspace.client, own[-1].id) if own else None):
                continue
            if missed := sorted(failed & {*theirs.plan.paths("deferred"), *theirs.plan.dropped_by_recordings}):
                merge = f"#{theirs.pull}" if theirs.pull else commit[:10]
                tests = some([f"`{path}`" for path in missed])
                notes.append(f"Missed before the merge: the plan of {merge} did not run {tests}, which failed here.")
    except InputError as error:
        annotate("warning", f"It is not known whether these tests were deferred. {error.message}")
    return notes
