"""From the faults of each test file to findings."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import msgspec

from ...core.findings import Finding, Step
from ...core.text import plural, some
from .faults import Fault
from .interpreter.program import Program
from .real_members import new_home, real_member

ONLY_WARNINGS = frozenset({"swallowed-error", "unset-mock-flag"})


class DriftReport(msgspec.Struct, frozen=True):
    findings: list[Finding]
    examined: list[str]
    unexamined: dict[str, str] = {}  # test files that were not followed in full, and why
    silenced: int = 0
    scope: str = ""  # how the examined files were chosen
    idle_because: str = ""  # why no file was examined
    faults: dict[Finding, Fault] = {}  # what each finding was made from
    read: list[str] = []  # the files that the tests were followed into

    def summary(self) -> str:
        sentences = [f"Followed {plural(len(self.examined), 'test file')}{self.scope}."]
        if self.idle_because:
            sentences = [f"Nothing was examined: {self.idle_because}"]
        if self.unexamined:
            sentences.append(f"Not followed in full: {some(sorted(self.unexamined))}.")
        if self.silenced:
            sentences.append(f"{plural(self.silenced, 'finding')} silenced.")
        return " ".join(sentences)

    def must_run(self) -> dict[str, str]:
        reasons: dict[str, str] = {}
        for finding in self.findings:
            for test in finding.tests:
                reasons.setdefault(test, f"A drift {finding.level} names it: {finding.message}.")
        return reasons


def findings_of(
    program: Program, faults: Iterable[tuple[str, Fault]], changed: Sequence[str] = ()
) -> dict[Finding, Fault]:
    """One finding for each stale fake and member, however many test files use it. Errors come first."""
    groups: dict[object, list[tuple[str, Fault]]] = {}
    for test, fault in faults:
        place = fault.built or fault.chain[-1]
        groups.setdefault((fault.key, place.path, place.line, is_sure(fault)), []).append((test, fault))
    found = [(_finding(program, group, changed), group[0][1]) for group in groups.values()]
    return dict(sorted(found, key=lambda pair: (pair[0].level, pair[0].path, pair[0].line, pair[0].message)))


def is_sure(fault: Fault) -> bool:
    """Whether it is an error rather than a warning."""
    return fault.certain and fault.rule not in ONLY_WARNINGS


def _finding(program: Program, group: list[tuple[str, Fault]], changed: Sequence[str]) -> Finding:
    fault = min((fault for _, fault in group), key=lambda fault: len(fault.chain))
    tests = tuple(sorted({test for test, _ in group}))
    *callers, use = fault.chain
    callees = zip(callers, fault.chain[1:], strict=True)
    steps = [Step(at.path, at.line, f"{at.text} calls {callee.text}") for at, callee in callees]
    steps.append(Step(use.path, use.line, f"{use.text} {'fails' if is_sure(fault) else 'may go wrong'} here"))
    if built := fault.built:
        steps.insert(0, Step(built.path, built.line, built.text))
    if real := fault.real or (built and real_member(program, fault, changed)):
        steps.append(Step(real.path, real.line, real.text))
    home = new_home(program, fault, changed) if fault.rule == "stale-import" else None
    return Finding(
        rule=fault.rule,
        level="error" if is_sure(fault) else "warning",
        message=fault.message,
        path=use.path,
        line=use.line,
        tests=tests,
        files=tuple(sorted({step.path for step in steps}.difference(tests))),
        fix=f"Import it from where it is now: `{home}`." if home else fault.fix,
        steps=tuple(steps),
    )
