"""Triage from files on this machine, for the change in a local repository."""

import sys
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from pathlib import Path

from ....core.errors import InputError
from ....core.git.snapshot import Snapshot
from ....core.text import some
from ....suites.project import Change, Project
from ...logs.lines import split_plain
from ...logs.paths import PathResolver
from ...logs.reading import read_log, read_logs
from ...logs.records import Failure, Frame, LogReport
from ...logs.tracebacks import MAX_ERROR, Raised, read_chain, root_cause
from ...planning.for_tests import plan_for
from ...runs.records import Job, Run, RunRecords
from .judging import triage
from .verdicts import Triage


def read_given(logs: Sequence[Path], files: Collection[str]) -> list[LogReport]:
    """The logs named on a command line, where `-` is standard input."""
    return [
        report
        for path in logs
        for report in ([read_log(sys.stdin.buffer, "stdin", files)] if str(path) == "-" else read_logs(path, files))
    ]


def failure_in_question(bad: Snapshot, test: str | None, error: str, log: Path | None) -> tuple[Failure, list[str]]:
    """The failure that a postmortem's options describe, and warnings about what was passed over."""
    paths = PathResolver(bad.files)
    path = paths.resolve(test.partition("::")[0]) if test else ""
    reports = read_given([log], bad.files) if log else []
    warnings = [f"{report.source}: {note}" for report in reports for note in report.notes]
    failures = [found for report in reports for found in report.failures if found.path and path in ("", found.path)]
    if log and not failures:
        what = f"no failure of {path}" if path else "no failing test file"
        raise InputError(" ".join([f"{log} shows {what}.", *warnings[:3]]), "Give --test and --error without --log.")
    if not failures and not path:
        raise InputError("No test is named.", "Give --test PATH, or --log FILE.")
    if others := sorted({found.path for found in failures[1:]} - {found.path for found in failures[:1]}):
        warnings.append(f"The log has other failing files, which --test can choose: {some(others)}.")
    if not error:
        return next(iter(failures), Failure(path=path, error="", signature="")), warnings
    error = error.encode(errors="replace").decode()  # an argument need not be valid UTF-8
    raised = root_cause(read_chain(split_plain(error))) or Raised(error.strip()[:MAX_ERROR])
    frames = [Frame(paths.resolve(frame.path), frame.line, frame.function) for frame in raised.frames]
    frames = frames or next((found.frames for found in failures if raised.error in found.error), [])
    return Failure(path=path or failures[0].path, error=raised.error, signature="", frames=frames), warnings


def triage_change(
    project: Project, logs: Sequence[Path], records: RunRecords, pr: int | None, base: str | None, head: str | None
) -> Triage:
    recorded = next((run for run in reversed(records.in_order()) if pr and run.pr == pr), None)
    if not logs and not recorded:
        raise InputError(f"The run records hold no run of pull request {pr}.", "Name its log, or check --pr.")
    if recorded and head is None:
        head = project.repo.find(recorded.commit)
        base = base or (project.repo.find(recorded.base) if head and recorded.base else None)
        if head is None and not logs:
            result = triage(recorded, records)
            result.notes.append(f"The change: commit {recorded.commit[:10]} is not in this clone. Fetch it.")
            return result
    change = project.change(base, head)
    run = recorded if recorded and not logs else _run_of(read_given(logs, change.head.files), change, pr)
    failing = sorted({failure.path for _, failure in run.failures() if failure.path})
    if not failing or not change.files:
        result = triage(run, records, changed=[file.path for file in change.files])
        if failing:
            result.notes.append(f"The change: {change.problem or 'it is empty. Check it out, or give --head.'}")
        return result
    known = [path for path in failing if path in project.registry(change.head).tests]
    planned = plan_for(project, change, known)
    affected = {test.path: test.reason for test in planned.plan.tests}
    drifted = {test: found.message for found in planned.findings if found.level == "error" for test in found.tests}
    return _with_unknown_tests(run, records, affected, drifted, change, set(failing) - set(known))


def _with_unknown_tests(
    run: Run, records: RunRecords, affected: dict[str, str], drifted: dict[str, str], change: Change, unknown: set[str]
) -> Triage:
    """The plan says nothing on a test that this revision lacks, so its silence must not clear the change."""
    changed = [file.path for file in change.files]
    result = triage(run, records, affected, drifted, changed)
    if unknown:
        blind = triage(run, records, None, drifted, changed).verdicts
        result.verdicts = [verdict for verdict in result.verdicts if verdict.failure.path not in unknown]
        result.verdicts += [verdict for verdict in blind if verdict.failure.path in unknown]
        result.notes += [
            f"{path} is not a test at {change.head.label}; is this the right change?" for path in sorted(unknown)
        ]
    return result


def _run_of(reports: list[LogReport], change: Change, pr: int | None) -> Run:
    jobs = [Job(name=report.source, log=report) for report in reports]
    # The logs do not say which base CI merged into, so none is claimed. Number 0 is a change with no pull request.
    return Run(id=0, commit=change.head.commit or "", started=datetime.now(UTC), pr=pr or 0, jobs=jobs)
