"""Plans a pull request as it is now on GitHub. Its event may be stale, and gives only the number."""

import time
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile

from ....core.findings import Step, has_errors
from ....suites.affected.finding import find_causes
from ....suites.planning.plan import Plan
from ....suites.project import Change, Project
from ...github.locks import digest
from ...github.records import Pull
from ...planning.explain import explain
from ...planning.planner import Planned
from ...reports.markdown import post_report, report_markdown, report_title
from ...reports.report import Report, pull_report
from ...reports.suggestions import post_suggestions
from ..storage.plans import Explained
from .job import Job

CHECK = "suitegate plan"
CHAIN_SECONDS = 120  # for the chains of one plan, best tests first


def plan(job: Job) -> list[str]:
    return _plan(job, _indexed_change)


def plan_everything(job: Job) -> list[str]:
    """For when the process that made the plan died, or ran out of time."""
    return _plan(job, _unknown_change)


def describe(job: Job) -> list[str]:
    with job.database.lock(_subject(job)):
        job.plans.describe(_current(job))
    return []


def chains_of(project: Project, change: Change, plan: Plan) -> dict[str, list[Step]]:
    planned = Planned(plan, [], find_causes(project, change))
    deadline = time.monotonic() + CHAIN_SECONDS
    tests = takewhile(lambda _: time.monotonic() < deadline, plan.paths())
    chains = {test: list(explain(project, change, planned, test).chain) for test in tests}
    return {test: chain for test, chain in chains.items() if chain}


def _plan(job: Job, change_of: Callable[[Job, Pull], Change]) -> list[str]:
    with job.database.lock(_subject(job)):
        pull, workspace = _current(job), job.workspace
        job.plans.describe(pull)
        inputs = digest(pull.head.sha, pull.base.ref, pull.base.sha, workspace.main, sorted(pull.label_names))
        known = job.plans.inputs(pull.number)
        if known == inputs or (known is not None and pull.state != "open"):
            return []
        change = change_of(job, pull)
        report, when = pull_report(workspace, pull, change), time.time()
        job.plans.add(pull, Explained(report, {}), when)
        if pull.state == "open":
            _post(job, pull, report)
        if report.plan.base:  # else any later event is worth another try
            job.plans.posted(pull, inputs)
    if report.plan.base:
        with suppress(Exception):  # the plan stands without its drawing
            job.plans.explain(pull, Explained(report, chains_of(workspace.project, change, report.plan)), when)
    return [f"Planned pull request {pull.number} at {pull.head.sha[:10]}: {report_title(report)}."]


def _indexed_change(job: Job, pull: Pull) -> Change:
    change = job.workspace.pull_change(pull)
    # One job builds an index, and the others wait for it. The plan meets any failure again, and reports it.
    if change.base:
        with job.mirror.lock(f"index {change.base.key}"), suppress(Exception):
            job.workspace.project.index(change.base)
    return change


def _unknown_change(job: Job, pull: Pull) -> Change:
    why = "suitegate's analysis was killed or took too long, so nothing is skipped."
    return Change(None, job.workspace.pull_change(pull).head, [], why)


def _post(job: Job, pull: Pull, report: Report) -> None:
    if not job.is_app:  # GitHub takes check runs from Apps alone
        post_report(job.client, pull.number, report)
        return
    conclusion = "failure" if has_errors(report.findings) else "success" if report.plan.base else "neutral"
    job.client.keep_check(report.head, CHECK, conclusion, report_title(report), report_markdown(report))
    post_suggestions(job.client, pull.number, report)


def _current(job: Job) -> Pull:
    assert job.event.pull_request
    return job.client.pull(job.event.pull_request.number)


def _subject(job: Job) -> str:
    assert job.event.pull_request
    return f"planning {job.repository} {job.event.pull_request.number}"
