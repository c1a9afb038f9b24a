"""Triage of a run on GitHub, with what its pull request changes."""

from collections.abc import Iterable

from ..escapes.triage.judging import triage
from ..escapes.triage.verdicts import Triage
from ..runs.records import Run, RunRecords
from .records import Pull, WorkflowRun
from .runs import read_run, recent_records
from .workspace import Workspace


def triage_run(workspace: Workspace, run: Run, records: RunRecords) -> Triage:
    failing = {failure.path for _, failure in run.failures() if failure.path}
    if run.pr is None or not failing or not workspace.clone.has(run.commit):
        return triage(run, records)
    base = run.base or workspace.clone.branch(workspace.client.pull(run.pr).base.ref) or workspace.main
    change = workspace.change(base, run.commit, merged=True)
    planned = workspace.plan(change, defer=False)
    affected = {test.path: test.reason for test in planned.plan.tests}
    drifted = {test: found.message for found in planned.findings if found.level == "error" for test in found.tests}
    # A test that this revision lacks is in no plan, but that does not show that the change is innocent.
    known = failing <= workspace.project.registry(change.head).tests.keys()
    return triage(run, records, affected if known else None, drifted, [file.path for file in change.files])


def triage_runs(workspace: Workspace, runs: Iterable[WorkflowRun], pull: Pull | None = None) -> Triage:
    """The red ones among `runs`, judged together."""
    red, found = [], Triage(verdicts=[])
    conclusions = set()
    for run in runs:
        conclusions.add(run.conclusion)
        if not run.completed:
            found.notes.append(f"Run {run.id} has not finished.")
        elif run.red and (record := read_run(workspace, run, "failed", pull)):
            red.append(record)
        elif run.red:
            found.notes.append(f"Run {run.id} tested neither a pull request nor the default branch.")
    records = recent_records(workspace, red) if red else RunRecords()
    for part in (triage_run(workspace, run, records) for run in red):
        found.verdicts += part.verdicts
        found.notes += part.notes
    found.passed = conclusions - {"skipped"} == {"success"}
    return found
