"""What suitegate itself would have done about the culprit, and how to prove a fix."""

import re

from ....core.git.snapshot import Snapshot
from ....fakes.drift import check_change
from ....fakes.drift.faults import Fault
from ....suites.planning.selection import Options, select
from ....suites.project import Change, Project
from ...planning.for_tests import plan_for
from ..culprit.commits import overlaid
from .replay import Case, Replayed, judge

_SAFE_IN_A_COMMENT = re.compile(r"\w[\w./+-]*", re.ASCII)
_NOT_RUN = {
    "deferred": "its budget defers it",
    "gated": "its suite needs a label",
    "nightly": "its suite is nightly",
    "disabled": "it is disabled",
    "unregistered": "it is in no suite",
}


def check_selection(project: Project, change: Change, bad: Snapshot, case: Case) -> tuple[Replayed, str]:
    """Plan the culprit as CI would, and say what comes of the test."""
    result = _caught_with_one_index(project, change, bad, case) or judge(
        case, plan_for(project, change, [case.test]).plan
    )
    if result.caught:
        return result, "`suitegate select --drift` would have run the test."
    if result.status in _NOT_RUN:
        return result, f"`suitegate select --drift` lists the test, but would not run it: {_NOT_RUN[result.status]}."
    return result, "`suitegate select --drift` would have missed it too. Declare the dependency under `[[edges]]`."


def _caught_with_one_index(project: Project, change: Change, bad: Snapshot, case: Case) -> Replayed | None:
    """Undoing the culprit at the bad commit affects the tests that it affected, and needs no second index.

    Only a yes is taken from this: a miss is an accusation, which the culprit's own plan must bear out.
    """
    if bad.files.get(case.test) != change.head.files[case.test]:
        return None
    files = [file for file in change.files if bad.files.get(file.path) == file.new]
    undone = Change.between(bad, overlaid(bad, {file.path: file.old for file in files}))
    options = Options(must_run=check_change(project, change, tests=[case.test]).must_run())
    result = judge(case, select(project, undone, options))
    return result if result.status in ("run", "unregistered", "disabled") else None


def lasting_repair(fault: Fault | None) -> str:
    """What keeps a stale fake, import or call from breaking the test again."""
    if fault is None:
        return ""
    if fault.built and not fault.rule.startswith("stale-"):
        return (
            "Derive the fake from the real class, with `autospec` or `suitegate fakes generate`, so that it follows it."
        )
    return "Run `suitegate fakes check` on every pull request: it finds this with no test run."


def rerun_line(project: Project, bad: Snapshot, test: str) -> str:
    """The bot runs only tests that are in a suite, and refuses odd characters."""
    known = project.registry(bad).tests.get(test)
    return f"/rerun-test {test}" if known and known.entries and _SAFE_IN_A_COMMENT.fullmatch(test) else ""
