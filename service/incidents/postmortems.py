"""A postmortem with what only GitHub knows: the culprit's runs, its plan, and the open pull requests."""

from contextlib import suppress
from itertools import islice

import msgspec

from ...core.errors import InputError
from ...core.text import markdown_block, markdown_code
from ..escapes.postmortem.report import postmortem_markdown
from ..escapes.records import Postmortem
from ..github.records import Pull, WorkflowRun
from ..github.runs import latest_runs, read_run
from ..github.workspace import Workspace
from ..logs.records import Failure
from ..reports.report import usable_report
from ..runs.records import PullRequest, Run, RunRecords

OPEN_PULLS = 10  # looked through for the fix


def explain(
    workspace: Workspace, failure: Failure, bad: str, records: RunRecords, fix: str | None = None
) -> Postmortem:
    from ..escapes.postmortem.assembly import postmortem  # brings in every analysis, which most events do without

    workspace.clone.complete(workspace.main)
    workflows = {run.workflow for run in records.runs if run.failure_of(failure.path)}
    good = _last_good(workspace, failure.path, bad, records, workflows)

    def write(records: RunRecords) -> Postmortem:
        facts = {"error": failure.error, "frames": failure.frames, "cases": failure.cases, "fix": fix}
        return postmortem(workspace.project, failure.path, bad, good, records=records, **facts)

    draft = write(records)
    merged = draft.culprit and workspace.client.merged_pull(draft.culprit.commit)
    runs = {(run.id, run.attempt): run for run in records.runs}
    pulls = [] if fix else _open_pulls(workspace)
    if draft.culprit and merged:
        pulls.append(_record(merged, draft.culprit.commit))
        for run in latest_runs(workspace, merged.head.sha):
            telling = run.workflow in (*workflows, workspace.settings.workflow)
            if telling and (record := _culprit_run(workspace, run, merged)):
                runs[record.id, record.attempt] = record
    return write(RunRecords(url=records.url, runs=list(runs.values()), pulls=pulls))


def _last_good(workspace: Workspace, test: str, bad: str, records: RunRecords, workflows: set[str]) -> str | None:
    for run in reversed(records.in_order()):
        passed = run.pr is None and (run.passed(test) or any(map(run.vouches_for, workflows)))
        if passed and run.commit != bad and workspace.clone.contains(bad, run.commit):
            return run.commit
    return None


def _open_pulls(workspace: Workspace) -> list[PullRequest]:
    latest = islice(workspace.client.pulls(sort="updated", direction="desc"), OPEN_PULLS)
    return [_record(pull) for pull in latest if workspace.clone.has(pull.head.sha)]


def _record(pull: Pull, merge_commit: str = "") -> PullRequest:
    return PullRequest(
        number=pull.number,
        title=pull.title,
        head=pull.head.sha,
        open=pull.state == "open",
        labels=pull.label_names,
        merge_commit=merge_commit,
    )


def _culprit_run(workspace: Workspace, run: WorkflowRun, pull: Pull) -> Run | None:
    record, report = read_run(workspace, run, "all", pull), usable_report(workspace.client, run.id)
    if record is None or report is None or report.shadow:
        return record
    return msgspec.structs.replace(record, selected=report.plan.paths(), deferred=report.plan.paths("deferred"))


def postmortem_text(found: Postmortem) -> str:
    """The report, and the case that keeps this escape caught."""
    from ..escapes.postmortem.replay import FOLDER, case_of, encode_case

    text = postmortem_markdown(found)
    with suppress(InputError):  # no culprit
        case = case_of(found)
        missed = found.remedy.caught is False or case.escape == "missed-by-selection"
        lead = "**The culprit's plan did not run this test.** " if missed else ""
        file = markdown_code(f"{FOLDER}/{case.name}.json")
        advice = f"{lead}Save this as {file}, and `suitegate replay` checks that selection catches it."
        text += f"\n\n## Replay case\n\n{advice}\n\n{markdown_block(encode_case(case), 'json')}"
    return text
