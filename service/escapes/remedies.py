"""What suitegate itself would have done about the culprit, and how to prove a fix."""

import re

from ...core.snapshot import Snapshot
from ...core.text import plural
from ...suites.project import Change, Project
from .engine import plan_for
from .replay import Case, Replayed, judge

_SAFE_IN_A_COMMENT = re.compile(r"\w[\w./+-]*", re.ASCII)
_NOT_RUN = {
    "deferred": "its budget defers it",
    "gated": "its suite needs a label",
    "nightly": "its suite is nightly",
    "disabled": "it is disabled",
    "unregistered": "it is in no suite",
}


def check_selection(project: Project, change: Change, case: Case) -> tuple[Replayed, str]:
    """Plan the culprit as CI would, and say what comes of the test."""
    plan = plan_for(project, change, [case.test]).plan
    result = judge(case, plan)
    if result.caught:
        return (
            result,
            f"`suitegate select --drift` would have run the test, among {plural(len(plan.paths('run')), 'file')}.",
        )
    if result.status in _NOT_RUN:
        return (
            result,
            f"`suitegate select --drift` lists the test as affected, but would not run it: {_NOT_RUN[result.status]}.",
        )
    return (
        result,
        "`suitegate select --drift` would have missed the test too. Declare the dependency under `[[edges]]`.",
    )


def rerun_line(project: Project, bad: Snapshot, test: str) -> str:
    """The bot runs only tests that are in a suite, and refuses odd characters."""
    known = project.registry(bad).tests.get(test)
    return f"/rerun-test {test}" if known and known.entries and _SAFE_IN_A_COMMENT.fullmatch(test) else ""
