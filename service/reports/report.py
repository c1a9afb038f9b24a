"""What the Action and the service say about a change, as data. It travels between jobs as an artifact."""

from collections.abc import Sequence
from typing import Annotated

import msgspec

from ...core.errors import InputError
from ...core.findings import Finding
from ...core.git.snapshot import Snapshot
from ...core.versioned import Format
from ...suites.planning.plan import Plan
from ...suites.project import Change, Project
from ..github.client import Client
from ..github.records import Pull
from ..github.transport import Unavailable
from ..github.workspace import Workspace
from .results import Result

VERSION = 1
REPORT_ARTIFACT, REPORT_FILE = "suitegate-report", "report.json"

CommitId = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{40,64}\Z")]


class RedCheck(msgspec.Struct, frozen=True):
    job: str
    test: str
    cause: str
    evidence: str


class MergeVerdict(msgspec.Struct, kw_only=True):
    passed: list[str]
    skipped: list[str]  # the file ran, and each of its tests skipped itself
    failed: list[str]
    never_ran: list[str]
    unplanned: list[str]  # they failed, and the plan would not have run them
    red_jobs: list[str] = []  # they failed, timed out or were cancelled, and no failed test explains it
    skipped_canaries: list[str] = []  # they had to pass, for the tests that they stand for
    quarantined: dict[str, int] = {}  # they failed, passed on another try, and are excused; with their issues
    not_ours: list[RedCheck] = []
    retargeted: bool = False
    base_now: CommitId | None = None  # where the base has moved to
    stale: list[str] = []  # tests that the base's new commits affect as well
    notes: list[str] = []
    proven: list[Result] = []  # the passes and skips that a later run may go by

    @property
    def ok(self) -> bool:
        faults = (self.failed, self.never_ran, self.unplanned, self.red_jobs, self.skipped_canaries, self.retargeted)
        return not any(faults)


class Batch(msgspec.Struct, frozen=True):
    """A run on the default branch that leaves nothing of these commits deferred."""

    run: int
    base: str
    head: str


class Report(msgspec.Struct, kw_only=True):
    version: int = VERSION
    plan: Plan
    findings: list[Finding] = []
    head: CommitId  # a pull request's own head, although the plan is for its merge commit
    pull: int | None = None
    base_branch: str = ""
    parent: int | None = None  # the pull request that this one is stacked on
    inherited: list[str] = []  # tests that only the parent's changes affect
    earlier: list[Result] = []  # results of earlier runs that stand, so that their files do not run again
    failed_before: list[str] = []  # at the pull request's push before; they run first
    attempt: int = 1  # the run's attempt in which this was planned
    closed: bool = False  # whether the pull request was closed when this was planned
    shadow: bool = False
    comment: bool = True
    batch: Batch | None = None  # of a push: the latest, which may be this run
    verdict: MergeVerdict | None = None


REPORT = Format(Report, VERSION, "report", "Run the workflow again, with the same suitegate in every workflow.", 16)


def pull_report(workspace: Workspace, pull: Pull, change: Change | None = None, backends: Sequence[str] = ()) -> Report:
    """The plan of a pull request merged into its base. `change` is that merge, where GitHub has made it already."""
    change, label = change or workspace.pull_change(pull), workspace.settings.full_label
    has_label = label.lower() in map(str.lower, pull.label_names)  # GitHub ignores a label's case
    forced = f"The pull request has the label `{label}`." if has_label else None
    report = change_report(
        workspace, change, pull.head.sha, labels=pull.label_names, backends=backends, everything=forced
    )
    report.pull, report.base_branch = pull.number, pull.base.ref
    if pull.base.ref != workspace.client.default_branch and change.base and change.base.commit:
        try:
            _add_inherited(workspace, report, change.base.commit, backends)
        except Exception as error:
            _warn(report, f"What the base branch changes could not be planned: {said(error)}")
    return report


def change_report(
    workspace: Workspace,
    change: Change,
    head: str,
    *,
    labels: Sequence[str] | None = None,
    backends: Sequence[str] = (),
    everything: str | None = None,
    nightly: bool = False,
    defer: bool = True,
) -> Report:
    """Whatever goes wrong in the analysis, there is a plan: it then runs everything."""
    try:
        planned = workspace.plan(change, labels, backends, everything, nightly=nightly, defer=defer)
    except Unavailable:
        raise
    except Exception as error:
        blind = Change(None, change.head, [], f"suitegate failed, so nothing is skipped: {said(error)}")
        return Report(plan=workspace.plan(blind, labels, backends, nightly=nightly, defer=False).plan, head=head)
    report = Report(plan=planned.plan, findings=planned.findings, head=head)
    if change.base and change.files:
        try:
            audited = new_audit_findings(workspace.project, change.base, change.head)
            report.findings = sorted([*planned.findings, *audited], key=lambda finding: finding.level)
        except Exception as error:
            _warn(report, f"The audit failed: {said(error)}")
    return report


def new_audit_findings(project: Project, base: Snapshot, head: Snapshot) -> list[Finding]:
    from ...workflows.audit.baseline import Baseline
    from ...workflows.audit.report import Audit

    return Audit(project, head, commits=0).report(Baseline(Audit(project, base, commits=0).accepted)).findings


def _add_inherited(workspace: Workspace, report: Report, base: str, backends: Sequence[str]) -> None:
    owner = workspace.client.repository.partition("/")[0]
    # Only a base with a pull request is a parent: a release branch's commits will never reach the default branch.
    if parent := next(workspace.client.pulls(head=f"{owner}:{report.base_branch}"), None):
        theirs = workspace.plan(workspace.change(workspace.main, base), None, backends, defer=False).plan
        own = set(report.plan.paths())
        report.parent, report.inherited = parent.number, [path for path in theirs.paths("run") if path not in own]


def _warn(report: Report, warning: str) -> None:
    report.plan = msgspec.structs.replace(report.plan, warnings=(*report.plan.warnings, warning))


def said(error: Exception) -> str:
    return (error.message if isinstance(error, InputError) else repr(error))[:500]


def fetch_report(client: Client, run_id: int) -> Report | None:
    """The report that a run uploaded. On a pull request, its author could have written every word of it."""
    artifact = next((found for found in client.artifacts(run_id) if found.name == REPORT_ARTIFACT), None)
    if artifact is None:
        return None
    return REPORT.load(client.artifact_file(artifact, REPORT_FILE, REPORT.mebibytes << 20), "It")


def usable_report(client: Client, run_id: int) -> Report | None:
    """As `fetch_report`, but None for a report that cannot be read."""
    try:
        return fetch_report(client, run_id)
    except Unavailable:
        raise
    except InputError:
        return None
