"""The whole of `fakes check`: drift, generated fakes that are out of date, and the repairs for both."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from ..core.errors import InputError
from ..core.files import write_file
from ..core.findings import Edit, Finding
from ..core.git.snapshot import Snapshot
from ..suites.project import Change, Project
from .drift import DriftReport, check_change, check_snapshot
from .drift.faults import Fault
from .generate import outdated
from .repair.repairing import Key, Repairer, Repairs, edits_between

TRIALS_FOR_A_REPORT, TRIALS_FOR_A_FIX = 20, 1000


def check(project: Project, head: Snapshot, change: Change | None, tests: Sequence[str] | None = None) -> DriftReport:
    """With `tests`, only the generated fakes that they import are looked at."""
    report = check_change(project, change, tests=tests) if change else check_snapshot(project, head, tests=tests)
    only = None if tests is None else report.read
    fakes = (
        outdated.newly_outdated_fakes(project, change, only) if change else outdated.outdated_fakes(project, head, only)
    )
    return replace(report, findings=[*fakes, *report.findings])


def repair(
    project: Project,
    head: Snapshot,
    change: Change | None,
    findings: Sequence[Finding],
    faults: dict[Finding, Fault],
    trials: int,
) -> Repairs:
    repairer = Repairer(project, head, change, trials)
    for finding in findings:
        if finding.rule == outdated.RULE:
            repairer.regenerate(finding.path)
    for finding in findings:
        if finding in faults:
            repairer.repair(faults[finding], finding.tests)
    return repairer.done


def with_repairs(
    project: Project, head: Snapshot, change: Change | None, findings: Sequence[Finding], faults: dict[Finding, Fault]
) -> list[Finding]:
    """The findings, with the edits that `--fix` would make. A file's edits go with the first that they are for."""
    try:
        done = repair(project, head, change, findings, faults, TRIALS_FOR_A_REPORT) if findings else Repairs()
    except Exception:  # a report stands without repairs, and `--fix` would show the fault
        return list(findings)
    result, shown = [], set()
    for finding in findings:
        paths = sorted(done.touched.get(key_of(finding, faults), set()) - shown)
        shown.update(paths)
        result.append(
            replace(finding, edits=tuple(e for path in paths for e in edits_between(head, path, done.files[path])))
        )
    return result


def fix(
    project: Project, head: Snapshot, change: Change | None, tests: Sequence[str] | None, report: DriftReport
) -> tuple[DriftReport, list[Edit]]:
    """Write the repairs into the working tree, which is `head`. Each finding that is left says why."""
    root = project.repo.root
    if root is None:
        raise InputError("--fix edits the working tree, and this repository has none.", "Run it in a checkout.")
    done = repair(project, head, change, report.findings, report.faults, TRIALS_FOR_A_FIX)
    if done.files:
        repaired = head.with_contents(done.files)
        report = check(project, repaired, change and change.base and Change.between(change.base, repaired), tests)
    for path in done.files:
        # git may convert line endings on checkout, and an editor may have saved the file meanwhile.
        if (root / path).exists() and (root / path).read_bytes().splitlines() != head.read_many([path]).get(
            path, b""
        ).splitlines():
            raise InputError(f"{path} changed while it was being repaired. Nothing was written.", "Run this again.")
    for path, data in done.files.items():
        is_crlf = (root / path).exists() and b"\r\n" in (root / path).read_bytes() and b"\r\n" not in data
        write_file(root / path, data.replace(b"\n", b"\r\n") if is_crlf else data)

    def explained(finding: Finding) -> Finding:
        reason = done.reasons.get(key_of(finding, report.faults))
        return replace(finding, fix=f"{finding.fix} This needs a person: {reason}.") if reason else finding

    edits = [edit for path, data in sorted(done.files.items()) for edit in edits_between(head, path, data)]
    return replace(report, findings=list(map(explained, report.findings))), edits


def key_of(finding: Finding, faults: dict[Finding, Fault]) -> Key:
    return faults[finding].key if finding in faults else (finding.rule, finding.path, "")
