"""Opens, updates and closes incidents' issues. Each change reads the issue afresh under one lock."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TypeVar

import msgspec

from ...core.errors import InputError
from ...core.text import markdown_block, markdown_code, markdown_sentence
from ..escapes.incident import IncidentState, Tracked
from ..escapes.postmortem.report import postmortem_title
from ..escapes.records import Postmortem
from ..escapes.triage.verdicts import Verdict
from ..github.locks import digest
from ..github.runs import read_run, recent_records
from ..github.transport import GitHubError, Unavailable
from ..github.workspace import Workspace
from ..logs.records import Failure
from ..runs.records import Run, RunRecords
from . import notices
from .postmortems import explain, postmortem_text
from .state import MARKER, MAX_RUNS, MAX_TESTS, issue_text, load_incidents, read_incident

T = TypeVar("T")

FIX_CANDIDATES = 20


def covering(workspace: Workspace, incidents: Iterable[Tracked], run: Run, failure: Failure) -> Tracked | None:
    """The incident that a failure belongs to. A closed one covers the commits that lack its fix."""
    under = run.main_commit or run.commit
    for tracked in sorted(incidents, key=lambda tracked: not tracked.open):
        state = tracked.state
        # On the default branch, a test that goes on failing in another way is still not fixed.
        if failure.signature != state.signature and not (run.pr is None and failure.path in state.tests):
            continue
        if tracked.open:
            return tracked
        end = state.fixed or state.latest  # one that was closed by hand has no fix
        if under == end or not workspace.clone.contains(under, end):
            return tracked
    return None


def open_incident(workspace: Workspace, run: Run, verdict: Verdict, records: RunRecords) -> list[str]:
    client, signature = workspace.client, verdict.failure.signature
    sightings = [
        (seen, job, f) for seen in records.in_order() for job, f in seen.failures() if f.signature == signature
    ]
    job, failure = next((job, failure) for seen, job, failure in sightings if seen.id == run.id)
    if _passed_since(workspace, run, failure.path, records):
        return []
    found, text = _explained(workspace, failure, run.commit, records)  # slow, so not under the lock
    # The same error on a branch that was cut before the break is that branch's own.
    start = found.good if found and found.culprit else ""
    hit = [seen for seen, _, _ in sightings if seen.pr and not _predates(workspace, seen, start)]
    state = IncidentState(
        failure=msgspec.structs.replace(failure, traceback="", cases=failure.cases[:5], frames=failure.frames[-10:]),
        job=job.name,
        tests=_joined([failure.path], (f.path for seen, _, f in sightings if seen.id == run.id), MAX_TESTS),
        bad=run.commit,
        latest=run.commit,
        good=found.good if found else "",
        culprit=found.culprit.commit if found and found.culprit else "",
        pulls=_joined([], (seen.pr for seen in hit if seen.pr)),
        runs=_joined([run.id], (seen.id for seen in hit), MAX_RUNS),
    )
    title = postmortem_title(found) if found else f"Postmortem: {failure.path} fails on the default branch"
    with client.lock("incidents"):
        if covering(workspace, load_incidents(workspace, "all"), run, failure):
            return []
        marker = f"{MARKER}{digest(signature, run.commit)} -->"
        issue = client.issue_once(workspace.settings.incident_label, marker, title, issue_text(state, text))
        if tracked := read_incident(issue):
            workspace.on_incident(tracked, found)
            _tell(workspace, tracked, state.pulls)
    return [f"Opened {issue.html_url} for `{failure.path}`."]


def _predates(workspace: Workspace, run: Run, good: str) -> bool:
    return bool(good and run.base) and workspace.clone.contains(good, run.base)


def _passed_since(workspace: Workspace, run: Run, test: str, records: RunRecords) -> bool:
    later = (other for other in records.runs if other.pr is None and other.commit != run.commit)
    passes = (other for other in later if other.passed(test) or other.vouches_for(run.workflow))
    return any(workspace.clone.contains(other.commit, run.commit) for other in passes)


def _explained(
    workspace: Workspace, failure: Failure, bad: str, records: RunRecords, fix: str | None = None
) -> tuple[Postmortem | None, str]:
    """A break is reported even where it cannot be explained."""
    try:
        found = explain(workspace, failure, bad, records, fix)
    except Unavailable:
        raise
    except InputError as error:
        heading = f"{markdown_code(failure.path)} fails at {bad}:"
        why = f"No postmortem could be written. {markdown_sentence(error.message)}"
        return None, "\n\n".join([heading, markdown_block(failure.error), why])
    return found, postmortem_text(found)


def add_sighting(workspace: Workspace, number: int, run: Run, failures: Sequence[Failure]) -> list[str]:
    with workspace.client.lock("incidents"):
        if (tracked := _reload(workspace, number)) is None:
            return []
        state, before = tracked.state, msgspec.json.encode(tracked.state)
        if run.pr is not None:
            if run.pr not in state.pulls:
                state.pulls, state.runs = [*state.pulls, run.pr], _joined(state.runs, [run.id], MAX_RUNS)
        elif tracked.open and workspace.clone.contains(run.commit, state.latest):
            failed = [failure.path for failure in failures]
            state.latest, state.tests = run.commit, _joined(state.tests, failed, MAX_TESTS)
            state.passing = [test for test in state.passing if test not in failed]
        if msgspec.json.encode(state) != before:
            _save(workspace, tracked)
        # A run of the default branch also makes up for notices that a killed job did not send.
        _tell(workspace, tracked, [run.pr] if run.pr else state.pulls if tracked.open else [])
    return [f"{run.label.capitalize()} belongs to the incident in {tracked.url}."]


def note_passes(workspace: Workspace, tracked: Tracked, run: Run) -> list[str]:
    """Close the incident once each of its tests has passed on the default branch, at or after the last failure."""

    def passing(state: IncidentState) -> list[str]:
        passed = [test for test in state.tests if run.passed(test)]
        return _joined(state.passing, passed) if passed and workspace.clone.contains(run.commit, state.latest) else []

    if not passing(tracked.state):
        return []
    found = None
    if set(passing(tracked.state)) >= set(tracked.state.tests):
        found = _final_postmortem(workspace, tracked.state, run)
    with workspace.client.lock("incidents"):
        current = _reload(workspace, tracked.number)
        if current is None or not current.open or not (passed := passing(current.state)):
            return []
        state = current.state
        state.passing = passed
        if set(passed) >= set(state.tests):
            state.fixed, current.open = run.commit, False
            current.text = postmortem_text(found) if found else current.text
            _tell(workspace, current, state.pulls)  # first, since a closed issue is never read again
        _save(workspace, current, found)
    return [f"Closed {current.url}: it passes at {run.commit[:10]}."] if state.fixed else []


def _final_postmortem(workspace: Workspace, state: IncidentState, run: Run) -> Postmortem | None:
    evidence = [run]
    for run_id in state.runs:
        with suppress(GitHubError):  # deleted, or past its retention
            evidence += filter(None, [read_run(workspace, workspace.client.run(run_id), "first failed")])
    records = recent_records(workspace, evidence[::-1])
    return _explained(workspace, state.failure, state.bad, records, _fix(workspace, state, run.commit))[0]


def _fix(workspace: Workspace, state: IncidentState, passing: str) -> str | None:
    """The one commit since the last failure that affects the test, if there is just one."""
    commits = workspace.clone.repo.run("rev-list", "--first-parent", f"{state.latest}..{passing}").decode().split()
    if 1 < len(commits) <= FIX_CANDIDATES:
        changes = {commit: workspace.change(workspace.clone.parents(commit)[0], commit) for commit in commits}
        commits = [c for c in commits if state.failure.path in workspace.plan(changes[c], defer=False).plan.paths()]
    return commits[0] if len(commits) == 1 else None


def _tell(workspace: Workspace, tracked: Tracked, pulls: Iterable[int]) -> None:
    for pull in pulls:
        with suppress(GitHubError):  # a locked conversation must not hold up the others
            if tracked.state.fixed:
                notices.update_your_branch(workspace, tracked, pull)
            elif tracked.open:
                notices.not_your_fault(workspace, tracked, pull)


def _reload(workspace: Workspace, number: int) -> Tracked | None:
    return read_incident(workspace.client.issue(number))


def _save(workspace: Workspace, tracked: Tracked, found: Postmortem | None = None) -> None:
    body = f"{tracked.marker}\n{issue_text(tracked.state, tracked.text)}"
    workspace.client.edit_issue(tracked.number, body, close=bool(tracked.state.fixed) and not tracked.open)
    workspace.on_incident(tracked, found)


def _joined(first: Iterable[T], more: Iterable[T], limit: int | None = None) -> list[T]:
    return list(dict.fromkeys([*first, *more]))[:limit]
