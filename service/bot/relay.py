"""Posts the plan of a run that could not comment by itself, as a fork's cannot.

The report comes from an artifact that the pull request's code could have written. It is data, never Markdown, and it
has no say in where it is posted.
"""

from ...core.errors import InputError
from ..action.rendering import post_report
from ..action.report import fetch_report
from ..github.records import WorkflowRun
from ..github.runs import latest_runs
from ..github.transport import Unavailable
from ..github.workspace import Workspace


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
    if run.id not in (latest.id for latest in latest_runs(workspace, pull.head.sha)):
        return []
    try:
        post_report(client, pull.number, report)
    except (ArithmeticError, ValueError) as error:
        return [f"Ignored the report of run {run.id}: its figures make no sense ({error})."]
    return [f"Posted the plan on pull request {pull.number}."]
