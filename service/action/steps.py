"""The Action's steps that plan and judge. Neither runs any of the repository's code."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec

from ...core.errors import InputError
from ...core.files import write_file
from ...suites.project import Change
from ..github.transport import GitHubError
from ..reports.markdown import post_report, report_markdown, report_title, verdict_line
from ..reports.report import REPORT, REPORT_ARTIFACT, REPORT_FILE, Report, usable_report
from .batches import misses
from .earlier_results import earlier_results, remaining
from .environment import (
    Step,
    add_summary,
    annotate,
    annotate_findings,
    artifact_path,
    run_attempt,
    say,
    set_outputs,
)
from .events import event_report
from .outputs import plan_outputs
from .recordings import keep_recordings
from .verdict import judge


class Inputs(msgspec.Struct, frozen=True):
    backends: Sequence[str]
    shadow: bool
    comment: bool
    only_deferred: bool
    needs: str


def plan_step(step: Step, inputs: Inputs) -> None:
    workspace, report = step.workspace, _report(step, inputs)
    plan, report.attempt = report.plan, run_attempt()
    if inputs.shadow:
        change = Change(None, workspace.project.snapshot(step.commit), [], "Shadow mode.")
        labels = step.event.pull_request and step.event.pull_request.label_names
        plan = plan if plan.base is None else workspace.plan(change, labels, inputs.backends, defer=False).plan
    if report.closed:
        plan = msgspec.structs.replace(plan, base=step.commit, changed=(), suites=(), widened=())
    # In shadow mode a push runs everything as well.
    left = remaining(plan, report.earlier if report.pull or not inputs.shadow else (), set(report.failed_before))
    is_new_code = not report.pull or step.event.action == "synchronize"
    outputs = plan_outputs(workspace, left if is_new_code else plan, step.commit, left)
    on_main = step.event_name in ("push", "schedule") and workspace.clone.landed(step.commit, workspace.main)
    set_outputs(outputs | {"save-cache": str(on_main).lower()})
    annotate_findings(report.findings)
    say(f"{report_title(report)}.")
    _publish(step, report)
    if on_main:
        with suppress(Exception):  # only a saving for the pull requests to come, which would report the same fault
            workspace.project.index(workspace.project.snapshot(step.commit))


def _report(step: Step, inputs: Inputs) -> Report:
    report = event_report(step, inputs.backends)
    report.shadow, report.comment = inputs.shadow, inputs.comment and not report.closed
    report.earlier = earlier_results(step, report, inputs.only_deferred)
    return report


def _planned(step: Step) -> Report | None:
    """The plan job's report. There is none if that job failed, or if the server has no artifacts."""
    for data in step.artifact_files(REPORT_ARTIFACT, REPORT_FILE, REPORT.mebibytes):
        with suppress(InputError):
            return REPORT.load(data, REPORT_FILE)
    return usable_report(step.workspace.client, step.run_id)


def verdict_step(step: Step, inputs: Inputs) -> bool:
    """Whether the change may merge."""
    step.workspace.open_for(step.commit)
    planned = _planned(step)
    report = planned or _report(step, inputs)
    report.shadow = inputs.shadow or report.shadow
    report.verdict = verdict = judge(step, report, inputs.needs, has_artifacts=planned is not None)
    for note in misses(step, report):
        verdict.notes.append(note)
        annotate("warning", note)
    line = f"Verdict: {verdict_line(verdict)}."
    if verdict.ok:
        say(line)
    else:
        annotate("warning" if report.shadow else "error", line)
    if verdict.stale:
        annotate("warning", "The base has since changed what the affected tests depend on. Update the branch.")
    _publish(step, report)
    keep_recordings(step)
    return verdict.ok or report.shadow


def _publish(step: Step, report: Report) -> None:
    add_summary(report_markdown(report))
    write_file(artifact_path(REPORT_ARTIFACT, REPORT_FILE), msgspec.json.encode(report))
    if report.pull is None or not report.comment:
        return
    try:
        post_report(step.workspace.client, report.pull, report)
    except InputError as error:
        if isinstance(error, GitHubError) and error.status == 403:
            say("This run's token cannot comment. The bot's workflow will, when the run ends.")
        else:
            annotate("warning", f"The comment is not up to date. {error.message}")
