"""Posts the plan of a run that could not comment by itself, as a fork's cannot.

The report comes from an artifact that the pull request's code could have written. It is data, never Markdown, and it
has no say in where it is posted.
"""

from ...core.errors import InputError
from ..github.records import WorkflowRun
from ..github.runs import runs_at
from ..github.transport import Unavailable
from ..github.workspace import Workspace
from ..reports.markdown import mark_outdated, post_report
from ..reports.report import fetch_report


def relay(workspace: Workspace, run: WorkflowRun) -> list[str]:
    client = workspace.client
    try:
        report = fetch_report(client, run.id)
    except Unavailable:
        raise
    except InputError as error:
        return [f"Ignored the report of run {run.id}. {error.message}"]
    if report is None or not report.comment:
        return []
    pull = client.pull_of(run)
    if pull is None or (report.pull, report.head) != (pull.number, run.head_sha):
        return [f"Ignored the report of run {run.id}: it is not about that run's pull request."]
    # A newer run that awaits approval, or was skipped, has nothing to say in this one's place.
    started = [other for other in runs_at(workspace, pull.head.sha) if other.ran or other.status == "in_progress"]
    if pull.head.sha != run.head_sha or any(other.workflow == run.workflow and other.id > run.id for other in started):
        return []
    try:
        post_report(client, pull.number, report)
    except (ArithmeticError, ValueError) as error:
        return [f"Ignored the report of run {run.id}: its figures make no sense ({error})."]
    return [f"Posted the plan on pull request {pull.number}."]


def note_push(workspace: Workspace, run: WorkflowRun) -> list[str]:
    """A fork's run cannot replace the last head's verdict until it ends, which may be hours away."""
    pull = workspace.client.pull_of(run)
    if pull and pull.from_fork and pull.state == "open" and mark_outdated(workspace.client, pull.number):
        return [f"Marked the plan on pull request {pull.number} as outdated."]
    return []
