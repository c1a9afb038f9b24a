"""Follow a test's drift through history."""

from collections.abc import Sequence

from ....core.findings import Finding
from ....core.git.snapshot import Snapshot
from ....fakes.checking import with_repairs
from ....fakes.drift.batch import examine_all
from ....fakes.drift.faults import Fault
from ....fakes.drift.interpreter.program import Program
from ....fakes.drift.report import findings_of
from ....fakes.drift.report import is_sure as is_sure
from ....suites.project import Change, Project
from .commits import Version, Window, overlaid
from .error_names import Clues
from .search import first_bad
from .words import names_in

_RAISES = {
    "missing-member": ("AttributeError",),
    "signature-mismatch": ("TypeError",),
    "abstract-method": ("TypeError",),
    "empty-method": ("TypeError", "AttributeError"),
    "tuple-length": ("ValueError",),
    "unset-mock-value": ("TypeError",),
    "unset-value": ("AssertionError", "UnsetValue"),
    "stale-import": ("ImportError", "ModuleNotFoundError", "AttributeError"),
    "stale-patch": ("AttributeError", "ModuleNotFoundError"),
}


def is_named(fault: Fault, clues: Clues) -> bool:
    """Whether the error names the very thing that `fault` misses."""
    if clues.unpacking:
        return fault.rule == "tuple-length"
    return _may_raise(fault, clues) and not clues.missing.isdisjoint(names_in(fault.member))


def _may_raise(fault: Fault, clues: Clues) -> bool:
    return not clues.kind or clues.kind in _RAISES.get(fault.rule, (clues.kind,))


def fits(fault: Fault, clues: Clues) -> bool:
    """Whether running into `fault` could give this error."""
    if clues.missing or clues.unpacking:
        return is_named(fault, clues)
    return _may_raise(fault, clues)


def is_among(fault: Fault, others: Sequence[Fault]) -> bool:
    """Whether `fault` is in the list. A fault that is certain differs from the same one behind a branch."""
    return any(other.key == fault.key and (other.certain or not fault.certain) for other in others)


class DriftHistory:
    """Drift at each commit. Doubtful and silenced faults are kept, since the test is known to have failed."""

    def __init__(self, project: Project, good: str) -> None:
        self._project = project
        # Shares parsed files among the commits, and tells a removed module from a third party's.
        self._good = Program(project.snapshot(good), project.modules(project.snapshot(good)))
        self._faults: dict[tuple[str, Version], list[Fault]] = {}

    def faults_at(self, commit: str, test: Version) -> list[Fault]:
        if (commit, test) not in self._faults:
            self._faults[commit, test] = self.faults_in(self._snapshot(commit, test), test.path)
        return self._faults[commit, test]

    def faults_in(self, snapshot: Snapshot, test: str) -> list[Fault]:
        if not test.endswith(".py") or not snapshot.is_regular(test):
            return []
        return examine_all(self._project, self._program(snapshot), [test])[test].faults

    def has(self, fault: Fault, commit: str, test: Version) -> bool:
        """Whether the commit has the fault. The test case that showed it is checked first, which is far quicker."""
        if (commit, test) not in self._faults and (snapshot := self._snapshot(commit, test)).is_regular(test.path):
            found = examine_all(self._project, self._program(snapshot), [test.path], {test.path: [fault.entry]})
            if is_among(fault, found[test.path].faults):
                return True
        return is_among(fault, self.faults_at(commit, test))

    def finding(self, fault: Fault, commit: str, test: str, changed: Sequence[str] = ()) -> Finding:
        return next(iter(findings_of(self._program(self._project.snapshot(commit)), [(test, fault)], changed)))

    def repaired(self, finding: Finding, fault: Fault, commit: str) -> Finding:
        """The finding with the edits that `fakes check --fix` would make at `commit`."""
        change = Change.between(self._good.snapshot, self._project.snapshot(commit))
        return with_repairs(self._project, change.head, change, [finding], {finding: fault})[0]

    def origin(self, fault: Fault, window: Window, suspects: Sequence[int]) -> int | None:
        """The position of the commit that brought `fault`. None: it is older than the window."""

        def probe(position: int) -> bool:
            return self.has(fault, window.id_at(position), window.test_at(position))

        return next(iter(first_bad(len(window.commits), probe, suspects)), None)

    def _program(self, snapshot: Snapshot) -> Program:
        return Program(snapshot, self._project.modules(snapshot), earlier=self._good)

    def _snapshot(self, commit: str, test: Version) -> Snapshot:
        """The commit's files, with a test that merged later laid over them."""
        stored = self._project.snapshot(commit)
        if test.blob is None:
            return stored
        return overlaid(stored, {test.path: test.blob})
