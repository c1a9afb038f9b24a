"""The Action's steps that plan and judge. Neither runs any of the repository's code."""

import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from ...core.errors import InputError
from ...suites.planning.plan import Plan
from ...suites.project import Change
from ..github.runs import runs_at
from ..github.transport import GitHubError
from ..github.workspace import RECORDING_ARTIFACT, RECORDING_FILE
from .environment import Step, add_summary, annotate, annotate_findings, artifact_path, own_command, say, set_outputs
from .events import event_report, keeping
from .outputs import plan_outputs
from .rendering import post_report, report_markdown, report_title, verdict_line
from .report import REPORT_ARTIFACT, REPORT_FILE, Report, usable_report
from .results import results_of
from .verdict import earlier_results, judge


class Inputs(msgspec.Struct, frozen=True):
    backends: Sequence[str]
    shadow: bool
    comment: bool
    only_deferred: bool


def plan_step(step: Step, inputs: Inputs) -> None:
    workspace, report = step.workspace, _report(step, inputs)
    plan = report.plan
    if inputs.shadow:
        change = Change(None, workspace.project.snapshot(step.commit), [], "Shadow mode.")
        labels = step.event.pull_request and step.event.pull_request.label_names
        plan = plan if plan.base is None else workspace.plan(change, labels, inputs.backends, budgeted=False).plan
    outputs = plan_outputs(workspace, plan, step.commit, _without_results(step, report, plan))
    on_main = step.event_name in ("push", "schedule") and workspace.clone.landed(step.commit, workspace.main)
    set_outputs(outputs | {"save-cache": str(on_main).lower()})
    annotate_findings(report.findings)
    say(f"{report_title(report)}.")
    _publish(step, report)
    if on_main:
        with suppress(Exception):  # only a saving for the pull requests to come, which would report the same fault
            workspace.project.index(workspace.project.snapshot(step.commit))


def _report(step: Step, inputs: Inputs) -> Report:
    report = event_report(step, inputs.backends, inputs.only_deferred)
    report.shadow, report.comment = inputs.shadow, inputs.comment
    return report


def _without_results(step: Step, report: Report, plan: Plan) -> Plan:
    """A label or a new title starts the workflow again, but must not spend runners on what this head has run."""
    workspace, event = step.workspace, step.event
    if report.pull is None or event.action not in ("labeled", "unlabeled", "edited") or "base" in (event.changes or {}):
        return plan
    try:
        client, earlier = workspace.client, []
        workflow = client.run(step.run_id).workflow
        for run in runs_at(workspace, report.head):
            theirs = usable_report(client, run.id) if run.workflow == workflow and run.id < step.run_id else None
            if theirs and (theirs.pull, theirs.base_branch) == (report.pull, report.base_branch):
                earlier.append(earlier_results(workspace, run))
    except InputError as error:
        annotate("warning", f"Earlier results at this head are not used. {error.message}")
        return plan
    report.reused = [run.id for run in earlier]
    return keeping(plan, {path for path, result in results_of(plan, earlier).items() if result == "never ran"})


def verdict_step(step: Step, inputs: Inputs) -> bool:
    """Whether the change may merge."""
    workspace = step.workspace
    workspace.open_for(step.commit)
    # With no artifact, the plan job failed or could not upload; the plan is then made again.
    report = usable_report(workspace.client, step.run_id) or _report(step, inputs)
    report.shadow = inputs.shadow or report.shadow
    report.verdict = verdict = judge(workspace, report, workspace.client.run(step.run_id))
    line = f"Verdict: {verdict_line(verdict)}."
    if verdict.ok:
        say(line)
    else:
        annotate("warning" if report.shadow else "error", line)
    if verdict.stale:
        annotate("warning", "The base has since changed what the affected tests depend on. Update the branch.")
    _publish(step, report)
    if step.event_name == "schedule":
        _merge_recordings(step)
    return verdict.ok or report.shadow


def _publish(step: Step, report: Report) -> None:
    add_summary(report_markdown(report))
    artifact_path(REPORT_ARTIFACT, REPORT_FILE).write_bytes(msgspec.json.encode(report))
    if report.pull is None or not report.comment:
        return
    try:
        post_report(step.workspace.client, report.pull, report)
    except InputError as error:
        if isinstance(error, GitHubError) and error.status == 403:
            say("This run's token cannot comment. The bot's workflow will, when the run ends.")
        else:
            annotate("warning", f"The comment is not up to date. {error.message}")


def _merge_recordings(step: Step) -> None:
    """Join the shards' recordings, so that each pull request has one file to fetch. It takes the report's place."""
    client = step.workspace.client
    parts = [found for found in client.artifacts(step.run_id) if found.name.startswith(f"{RECORDING_ARTIFACT}-")]
    if not parts:
        return
    with tempfile.TemporaryDirectory() as folder:
        for part in parts:
            Path(folder, f"{part.id}.sgrec").write_bytes(client.artifact_file(part, RECORDING_FILE))
        merged = artifact_path(RECORDING_ARTIFACT, RECORDING_FILE)
        subprocess.run(own_command("record", "--merge", folder, "--output", str(merged)), check=False)
