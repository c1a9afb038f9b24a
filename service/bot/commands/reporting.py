"""The commands that report something and change nothing."""

from ....core.errors import InputError
from ....core.text import markdown_code
from ...escapes.triage.report import triage_markdown
from ...github.runs import latest_runs, read_run, recent_records
from ...github.triaging import triage_runs
from ...incidents import postmortems
from ...incidents.state import load_incidents
from ...reports.markdown import report_markdown
from ...reports.report import pull_report
from ...runs.records import Run
from ..access import Access
from ..named_tests import one_file
from ..request import Answer, Request
from . import command


@command("plan", "", "Shows what must run, on the base as it is now", Access.to_report)
def plan(request: Request) -> Answer:
    return Answer(report_markdown(pull_report(request.workspace, request.pull)))


@command("why", "TEST", "Shows why a test runs, or why it does not", Access.to_report)
def why(request: Request) -> Answer:
    from ...planning.explain import explain  # brings in the planner, which most comments do without
    from ...render.explanation import explanation_markdown

    if len(request.command.arguments) != 1:
        raise InputError("This is asked of one test.", "Write `/suitegate why TEST`.")
    workspace = request.workspace
    change = workspace.pull_change(request.pull)
    test = one_file(request.command.arguments[0].partition("::")[0], workspace.project.registry(change.head).tests)
    planned = workspace.plan(change, request.pull.label_names)
    return Answer(explanation_markdown(explain(workspace.project, change, planned, test)))


@command("triage", "", "Gives the cause of each failure at this head", Access.to_report)
def triage(request: Request) -> Answer:
    red = [run for run in latest_runs(request.workspace, request.pull.head.sha) if run.red]
    if not red:
        return Answer(f"No finished run has failed at {request.pull.head.sha[:10]}.")
    return Answer(triage_markdown(triage_runs(request.workspace, red, request.pull)))


@command("postmortem", "[TEST]", "Finds the commit that broke a test on the default branch", Access.to_report)
def postmortem(request: Request) -> Answer:
    workspace, red = request.workspace, _red_runs(request)
    failing = sorted({failure.path for run in red for _, failure in run.failures() if failure.path})
    named = request.command.arguments or failing
    if len(named) != 1:
        raise InputError("A postmortem is about one test.", "Name it: `/suitegate postmortem TEST`.")
    test = one_file(named[0], workspace.project.registry(workspace.project.snapshot(workspace.main)).tests)
    if tracked := next((found for found in load_incidents(workspace, "open") if test in found.state.tests), None):
        return Answer(f"The postmortem of {markdown_code(test)} is in #{tracked.number}.")
    records = recent_records(workspace, red)
    seen = [run for run in records.in_order() if run.pr in (None, request.pull.number) and run.failure_of(test)]
    if not seen:
        raise InputError("No recent run here or on the default branch shows that test failing.", "Run it first.")
    run = max(reversed(seen), key=lambda run: run.pr is None)
    failure = next(failure for _, failure in run.failures() if failure.path == test)
    found = postmortems.explain(workspace, failure, run.main_commit or workspace.main, records)
    doubt = "_The default branch has not been seen to fail. This assumes that it does._\n\n"
    return Answer(doubt * (run.pr is not None) + postmortems.postmortem_text(found))


def _red_runs(request: Request) -> list[Run]:
    runs = (run for run in latest_runs(request.workspace, request.pull.head.sha) if run.red)
    return [record for run in runs if (record := read_run(request.workspace, run, "failed", request.pull))]
