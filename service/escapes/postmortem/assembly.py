"""Assemble a postmortem from git, the engine and the run records."""

from collections.abc import Sequence

import msgspec

from ....core.errors import InputError
from ....core.git.snapshot import Snapshot
from ....core.text import nearest
from ....suites.project import Project
from ...logs.records import Frame
from ...runs.records import RunRecords
from ..culprit.commits import Window, commit_at, is_ancestor, log
from ..culprit.drift_history import DriftHistory
from ..culprit.failing_test import Subject
from ..culprit.finding import Inquiry
from ..records import Break, Event, Postmortem
from .analysis import Aftermath
from .links import web_address
from .remedies import rerun_line
from .timeline import Course

LOOK_BACK = (20, 100)  # commits; the second is tried when the first gives no convincing answer
MAX_COMMITS = 1000


def postmortem(
    project: Project,
    test: str,
    bad: str,
    good: str | None = None,
    *,
    error: str = "",
    frames: Sequence[Frame] = (),
    cases: Sequence[str] = (),
    records: RunRecords | None = None,
    fix: str | None = None,
    command: str | None = None,
) -> Postmortem:
    """Explain why `test` fails at `bad`. Only a `command`, to bisect with, runs any of the repository's code."""
    records = records or RunRecords()
    bad, fix = project.repo.resolve(bad), fix and project.repo.resolve(fix)
    test = _test_at(project, project.snapshot(bad), test)
    good = project.repo.resolve(good) if good else _last_recorded_pass(project, records, test, bad)
    windows = [_window(project, test, bad, good, limit) for limit in ([MAX_COMMITS] if good else LOOK_BACK)]
    subject = Subject(project, project.snapshot(bad), test, error, frames)
    drift = DriftHistory(project, windows[-1].good)
    inquiry = _inquire(project, windows, subject, drift, error, command)
    found = _findings(inquiry, error, records.url or web_address(project.repo))
    merged = inquiry.culprit and inquiry.window.commits[inquiry.culprit.position].ref
    course = Course(records, test, error, merged, found.test_at_culprit)
    found.cases = list(
        dict.fromkeys([*cases, *(c for s in course.sightings if s.failure.path == test for c in s.failure.cases)])
    )
    found.other_tests = sorted({seen.failure.path for seen in course.sightings} - {test})
    found.fix = commit_at(project.repo, fix).ref if fix else None
    next_run = Aftermath(inquiry, found, found.culprit, course).fill_in() if found.culprit else None
    found.timeline = sorted([*found.timeline, *course.events(found, next_run)], key=lambda e: e.time)
    found.impact = course.impact(found.fix, inquiry.window.commits[-1].time, next_run)
    found.remedy.rerun = rerun_line(project, project.snapshot(bad), test)
    found.notes += _gaps(found, records, looked_back=not good)
    return found


def _test_at(project: Project, bad: Snapshot, test: str) -> str:
    """A test named as it was before a rename is followed to its name at the bad commit."""
    path = test
    for _ in range(5):
        if path in bad.files:
            return path
        if not path or path.startswith("/") or ".." in path.split("/"):
            break
        moves = (
            edit.path
            for last in log(project.repo, "-1", str(bad.commit), paths=[path])
            for edit in commit_at(project.repo, last.id).edits
            if edit.old_path == path != edit.path
        )
        path = next(moves, "")
    hint = "".join(f" Did you mean `{found}`?" for found in nearest(test, project.registry(bad).tests))
    raise InputError(
        f"There is no file `{test}` at {bad.label}.{hint}", "Give the test's path from the repository root."
    )


def _last_recorded_pass(project: Project, records: RunRecords, test: str, bad: str) -> str | None:
    workflows = {run.workflow for run in records.runs if run.failure_of(test)}
    for run in reversed(records.in_order()):
        if run.pr is None and (run.passed(test) or any(map(run.vouches_for, workflows))):
            commit = project.repo.find(run.commit)
            if commit and commit != bad and is_ancestor(project.repo, commit, bad):
                return commit
    return None


def _window(project: Project, test: str, bad: str, good: str | None, limit: int) -> Window:
    repo = project.repo
    if good and (good == bad or not is_ancestor(repo, good, bad)):
        remedy = (
            "Run `git fetch --unshallow`." if repo.is_shallow() else "--good is the older one, where the test passed."
        )
        raise InputError(f"{good[:10]} is not an earlier commit in the history of {bad[:10]}.", remedy)
    if good and int(repo.run("rev-list", "--first-parent", "--count", f"{good}..{bad}")) > limit:
        raise InputError(f"More than {limit:,} commits lie between {good[:10]} and {bad[:10]}.", "Give a later --good.")
    commits = [commit for commit in log(repo, f"-{limit}", f"{good}..{bad}" if good else bad) if commit.parent]
    if not commits:
        remedy = "Run `git fetch --unshallow`." if repo.is_shallow() else "Name a later --bad."
        raise InputError(f"{bad[:10]} has no earlier commit in this clone.", remedy)
    return Window(commits[::-1], str(commits[-1].parent), test)


def _inquire(
    project: Project, windows: list[Window], subject: Subject, drift: DriftHistory, error: str, command: str | None
) -> Inquiry:
    for window in [] if command else windows[:-1]:
        inquiry = Inquiry(project, window, subject, drift)
        inquiry.run(error, None)
        if inquiry.basis == "drift" and window.added_at is None:
            return inquiry
    inquiry = Inquiry(project, windows[-1], subject, drift)
    inquiry.run(error, command)
    return inquiry


def _findings(inquiry: Inquiry, error: str, url: str) -> Postmortem:
    window, suspects = inquiry.window, inquiry.suspects()
    found = Postmortem(
        test=window.test,
        error=error,
        good=window.good,
        bad=window.commits[-1].id,
        examined=len(window.commits),
        url=url,
        suspects=suspects,
        basis=inquiry.basis,
        notes=inquiry.notes,
    )
    changed = window.commits[inquiry.culprit.position].paths if inquiry.culprit else []
    if inquiry.fault:
        # The test did fail, so the fault that explains the failure is no longer in doubt.
        fault = msgspec.structs.replace(inquiry.fault, doubt=0) if inquiry.proof else inquiry.fault
        found.finding = inquiry.drift.finding(fault, found.bad, found.test, changed)
        found.finding = inquiry.drift.repaired(found.finding, fault, found.bad)
    for fault, since in inquiry.other_faults:
        found.other_breaks.append(Break(inquiry.drift.finding(fault, found.bad, found.test), since))
    if window.added_at is not None:
        found.test_added = window.commits[window.added_at].ref
        found.test_when_added = window.test_at(window.added_at).path
        found.timeline.append(Event(found.test_added.time, "merges, adding the test.", change=found.test_added))
    if inquiry.culprit:
        version = window.test_at(inquiry.culprit.position)
        found.culprit, found.test_at_culprit = suspects[0], "" if version.blob else version.path
    return found


def _gaps(found: Postmortem, records: RunRecords, looked_back: bool) -> list[str]:
    gaps = []
    if looked_back and found.basis not in ("bisect", "drift"):
        gaps.append(f"Where the test last passed: only the latest {found.examined} commits were examined.")
    if not found.culprit and not found.finding:
        gaps.append("The cause. It may be an older commit, a dependency, a model or data file, the runner, or chance.")
    if not records.runs:
        gaps.append("What CI really ran, and whom the failure hit: no run records were given.")
    return gaps
