"""Assemble a postmortem from git, the engine and the run records."""

from collections.abc import Sequence
from datetime import datetime

from ...core.errors import InputError
from ...core.snapshot import Snapshot
from ...core.text import nearest
from ...suites.project import Change, Project
from ..logs.records import Frame
from .breaks import DriftHistory
from .classes import Gates
from .fixes import FixFinder
from .history import Commit, Window, commit_at, is_ancestor, log
from .inquiry import Inquiry
from .links import web_address
from .records import Break, Escape, Event, Postmortem, Suspect
from .remedies import check_selection, rerun_line
from .repeats import is_test_code, repeats
from .replay import Case, saved_cases
from .runs import RunRecords
from .subject import Subject
from .timeline import Course
from .wording import span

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
    subject, drift = (
        Subject(project, project.snapshot(bad), test, error, frames),
        DriftHistory(project, windows[-1].good),
    )
    inquiry = _inquire(project, windows, subject, drift, error, command)
    found = _findings(inquiry, error, records.url or web_address(project.repo))
    merged = inquiry.culprit and inquiry.window.commits[inquiry.culprit.position].ref
    course = Course(records, test, error, merged, found.test_at_culprit)
    next_run = _explain(inquiry, found, found.culprit, course, fix) if found.culprit else None
    if fix and not found.fix:
        found.fix = commit_at(project.repo, fix).ref
    found.timeline = sorted([*found.timeline, *course.events(found.escape, found.fix, next_run)], key=lambda e: e.time)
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
        moves = (
            edit.path
            for last in log(project.repo, "-1", str(bad.commit), paths=[path] if _is_inside(path) else [".git"])
            for edit in commit_at(project.repo, last.id).edits
            if edit.old_path == path != edit.path
        )
        if not (path := next(moves, "")):
            break
    hint = "".join(f" Did you mean `{found}`?" for found in nearest(test, project.registry(bad).tests))
    raise InputError(
        f"There is no file `{test}` at {bad.label}.{hint}", "Give the test's path from the repository root."
    )


def _is_inside(path: str) -> bool:
    return bool(path) and not path.startswith("/") and ".." not in path.split("/") and "\0" not in path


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
        found.finding = inquiry.drift.finding(inquiry.fault, found.bad, found.test, changed)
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


def _explain(inquiry: Inquiry, found: Postmortem, culprit: Suspect, course: Course, fix: str | None) -> datetime | None:
    """Fill in what follows from the culprit. Returns the time of the next scheduled run of the test."""
    project, finding, remedy = inquiry.project, found.finding, found.remedy
    commit = inquiry.window.commits[inquiry.window.position_of(culprit.commit)]
    roles = _roles(found, culprit)
    own = [path for path in roles if path == found.test or (is_test_code(path) and finding and path in finding.files)]
    found.chain = list(finding.steps) if finding else inquiry.subject.reach.chain(culprit.symbols)
    remedy.repair = " ".join(dict.fromkeys(fault.fix for fault in [inquiry.fault, *inquiry.related] if fault))
    finder = FixFinder(project, inquiry.drift, found.bad, culprit, inquiry.fault, own)
    landed = (
        commit_at(project.repo, fix)
        if fix
        else finder.landed(course.recovery and project.repo.find(course.recovery.commit))
    )
    found.fix, remedy.holders = (landed.ref, []) if landed else (None, finder.holders(course.records))
    if not found.test_at_culprit:
        found.escape = _late_test(found, commit)
        return None
    change = Change.between(project.snapshot(commit.parent), project.snapshot(commit.id))
    pull = course.records.pull(commit.pr)
    gates = Gates(
        project, commit, change, found.test_at_culprit, course.culprit_runs, pull.labels or None if pull else None
    )
    replayed, remedy.selection = check_selection(
        project,
        change,
        project.snapshot(found.bad),
        Case(culprit=commit.id, test=found.test_at_culprit, backend=gates.backend),
    )
    remedy.caught = replayed.caught
    found.escape = gates.escape(roles, replayed.status != "unaffected")
    remedy.gate, remedy.filter_lines = gates.remedy(found.escape)
    if change.base and found.test_at_culprit in change.base.files:
        files = [found.test_at_culprit, *own[1:]]
        found.repeats = repeats(project, inquiry.drift, str(commit.parent), files, saved_cases(project))
    return gates.next_scheduled_run()


def _roles(found: Postmortem, culprit: Suspect) -> dict[str, str]:
    """The files of the failure, the test first."""
    roles = {found.test: "the test"}
    for step in found.finding.steps if found.finding else ():
        roles.setdefault(step.path, "test code that it uses" if is_test_code(step.path) else "code that it runs")
    return roles | {symbol.partition("::")[0]: "changed by the culprit" for symbol in culprit.symbols[:3]}


def _late_test(found: Postmortem, commit: Commit) -> Escape:
    wait = f" {span(found.test_added.time - commit.time)}" if found.test_added else ""
    reason = f"The test merged{wait} after the change that it conflicts with, so that change could not have run it."
    return Escape(kind="merge-race", reason=f"{reason} The test's own pull request went in without failing on it.")


def _gaps(found: Postmortem, records: RunRecords, looked_back: bool) -> list[str]:
    gaps = []
    if looked_back and found.basis not in ("bisect", "drift"):
        gaps.append(f"Where the test last passed: only the latest {found.examined} commits were examined.")
    if not found.culprit and not found.finding:
        gaps.append("The cause. It may be an older commit, a dependency, a model or data file, the runner, or chance.")
    if not records.runs:
        gaps.append("What CI really ran, and whom the failure hit: no run records were given.")
    return gaps
