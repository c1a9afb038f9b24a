"""The drift in one snapshot, and the drift that a change introduces."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from ...core.errors import InputError
from ...core.git.snapshot import Snapshot
from ...core.text import nearest
from ...depgraph.paths import is_test_side
from ...suites.project import Change, Project
from .batch import examine_all
from .faults import Examination, Fault
from .interpreter.program import TEST_SIDE, Program
from .nearby import nearby_tests
from .report import DriftReport, findings_of
from .silencing import Silencer

NO_TESTS = "no test file was found. Name them under `tests` in suitegate.toml."
_DEFINES_TESTS = re.compile(rb"(?m)^\s*(?:async )?def test|^class Test")


def check_snapshot(project: Project, snapshot: Snapshot, *, tests: Iterable[str] | None = None) -> DriftReport:
    """Every fault on a path that must run. One on a path that only may run is news only in a change."""
    program = Program(snapshot, project.modules(snapshot))
    chosen = _all_tests(project, snapshot) if tests is None else _existing(snapshot, tests)
    results = examine_all(project, program, chosen)
    silencer = Silencer(program)
    faults = [(test, fault, silencer.silences(fault)) for test, found in results.items() for fault in found.faults]
    certain = [(test, fault, silenced) for test, fault, silenced in faults if fault.certain]
    made = findings_of(program, [(test, fault) for test, fault, silenced in certain if not silenced])
    findings = list(made)
    if tests is None:
        findings += silencer.unused(test for test, found in results.items() if not found.incomplete)
    idle = NO_TESTS if tests is None and not chosen else ""
    return DriftReport(
        findings, chosen, _unexamined(results), sum(quiet for _, _, quiet in certain), "", idle, made, _read(results)
    )


def check_change(project: Project, change: Change, *, tests: Iterable[str] | None = None) -> DriftReport:
    """The faults of the head that the base does not have. With `tests`, only those are followed, and with no index."""
    if change.base is None:
        raise InputError(change.problem or "There is no base to compare with.", "Or leave out --base to check it all.")
    base = Program(change.base, project.modules(change.base))
    head = Program(change.head, project.modules(change.head), earlier=base)
    if tests is None:
        chosen = nearby_tests(project, change, base, head, _all_tests(project, change.head))
    else:
        chosen = _existing(change.head, tests)
    after = examine_all(project, head, chosen)
    silencer = Silencer(head)
    new = [
        (test, fault, silencer.silences(fault))
        for test, fault in _new_faults(project, change, base, after)
        if not _is_just_written(fault, base, head)
    ]
    changed = [file.path for file in change.files if file.new]
    made = findings_of(head, [(test, fault) for test, fault, silenced in new if not silenced], changed)
    scope = " near the change" if tests is None else ""
    idle = _why_none_is_near(project, change) if tests is None and not chosen else ""
    sources = [path for path in changed if path.endswith(".py")] if chosen or idle else []
    unexamined = _unexamined(after) | {path: error for path in sources if (error := head.source(path).error)}
    return DriftReport(
        list(made), chosen, unexamined, sum(silenced for _, _, silenced in new), scope, idle, made, _read(after)
    )


def _why_none_is_near(project: Project, change: Change) -> str:
    if not _all_tests(project, change.head):
        return NO_TESTS
    if not any(file.path.endswith(".py") for file in change.files):
        return "no Python file changed."
    return "no test file is near the change."


def tests_named(project: Project, snapshot: Snapshot, names: Iterable[str]) -> list[str]:
    """The test files that paths stand for, given from the current folder or from the repository's root."""
    root, every, chosen = project.repo.root, _all_tests(project, snapshot), []
    for name in names:
        here = Path(name).resolve()
        spellings = [here.relative_to(root).as_posix()] if root and here.is_relative_to(root) else []
        for path in [*spellings, posixpath.normpath(name)]:
            if found := _existing(snapshot, [path]) or [t for t in every if path == "." or t.startswith(f"{path}/")]:
                if found == [path] and not _is_test_code(snapshot, path, every):
                    raise InputError(
                        f"{name} is not a test file, and holds no test to follow.",
                        f"Name the tests that `suitegate impact {path}` lists, or check a change to it with --base.",
                    )
                chosen += found
                break
        else:
            folders = sorted({str(folder) for test in every for folder in PurePosixPath(test).parents[:-1]})
            candidates = every if name.endswith(".py") else [*folders, *every]
            close = "".join(f" Did you mean {path}?" for path in nearest(posixpath.normpath(name), candidates))
            raise InputError(
                f"{name} is no Python file or folder of tests in {snapshot.label}.", f"Check the path.{close}"
            )
    return chosen


def _is_test_code(snapshot: Snapshot, path: str, tests: list[str]) -> bool:
    """A test file, even one that the settings leave out, or code that is there to serve tests."""
    if path in tests or TEST_SIDE.search(path) or is_test_side(path) or _DEFINES_TESTS.search(snapshot.read(path)):
        return True
    folder = posixpath.dirname(path)
    return bool(folder) and f"{folder}/__init__.py" not in snapshot.files and folder in map(posixpath.dirname, tests)


def _new_faults(
    project: Project, change: Change, base: Program, after: dict[str, Examination]
) -> list[tuple[str, Fault]]:
    faulty = {test: found for test, found in after.items() if found.faults and not base.agrees_with(found)}
    earlier = _earlier_paths(change, list(faulty))

    def compare(tests: list[str], only: dict[str, list[str]]) -> list[tuple[str, Fault]]:
        before = examine_all(project, base, sorted({earlier[test] for test in tests if test in earlier}), only)
        return [
            (test, fault) for test in tests for fault in _introduced(after[test], before.get(earlier.get(test, "")))
        ]

    # Nearly all faults are doubtful and old, and following just their entries in the base is enough to show that.
    doubtful = [test for test in faulty if test in earlier and not any(fault.certain for fault in after[test].faults)]
    entries = {earlier[test]: sorted({fault.entry for fault in after[test].faults}) for test in doubtful}
    unsettled = compare(doubtful, entries)
    settled = set(doubtful) - {test for test, _ in unsettled}
    found = compare([test for test in faulty if test not in settled], {})
    return [(test, fault) for test, fault in found if test not in doubtful or (test, fault) in unsettled]


def _introduced(after: Examination, before: Examination | None) -> Iterator[Fault]:
    before = before or Examination()
    for fault in after.faults:
        old = [known for known in before.faults if known.key == fault.key]
        if fault.certain:
            if not any(known.certain for known in old) or sum(
                f.certain and f.key == fault.key for f in after.faults
            ) > len(old):
                yield fault
        elif not old and not fault.unlikely and fault.entry in before.entries:
            yield fault  # not for a new test, whose author has just seen which way it goes


def _is_just_written(fault: Fault, base: Program, head: Program) -> bool:
    """A doubtful use that the change itself puts into test code, and so fits what its author has in mind."""
    path = fault.chain[-1].path
    if fault.certain or not fault.member or not TEST_SIDE.search(path) or path not in base.snapshot.files:
        return False
    return all(name in head.text(path) and name not in base.text(path) for name in fault.member.encode().split(b", "))


def _earlier_paths(change: Change, tests: list[str]) -> dict[str, str]:
    """Where each test file was in the base. One that was moved keeps its content or its name."""
    assert change.base is not None
    removed = [file for file in change.files if file.new is None]
    by_name = {file.path.rpartition("/")[2]: file.path for file in removed}
    by_content = {file.old: file.path for file in removed}
    found = {
        test: test
        if test in change.base.files
        else by_content.get(change.head.files[test]) or by_name.get(test.rpartition("/")[2])
        for test in tests
    }
    return {test: path for test, path in found.items() if path and path.endswith(".py")}


def _all_tests(project: Project, snapshot: Snapshot) -> list[str]:
    return _existing(snapshot, project.tests(snapshot))


def _existing(snapshot: Snapshot, tests: Iterable[str]) -> list[str]:
    return sorted({test for test in tests if test.endswith(".py") and snapshot.is_regular(test)})


def _unexamined(results: dict[str, Examination]) -> dict[str, str]:
    return {test: found.incomplete for test, found in results.items() if found.incomplete}


def _read(results: dict[str, Examination]) -> list[str]:
    return sorted({path for found in results.values() for path, blob in found.files.items() if blob})
