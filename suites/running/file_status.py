"""Judges one attempt at a file from its exit status and the cases that it reported."""

import ast
import re
import signal
from collections.abc import Iterator
from pathlib import Path

from ...core.text import nearest, plural
from .jobs import Job
from .results import Case, Status

NOTHING_COLLECTED = 5  # of pytest, and of unittest since Python 3.12
USAGE_ERROR = 4  # of pytest
UNFINISHED = "did not finish"
DESELECTED = "pytest's options deselected every test"
_SEVERITY = {"skipped": 0, "passed": 1, "failed": 2}


def read_records(log: Path) -> Iterator[list[str]]:
    """The records that the injected code logged, without one that a kill cut short."""
    for record in log.read_bytes().split(b"\0")[:-1]:
        yield record.decode("utf-8", "surrogatepass").split("\x1f")


class Report:
    """The cases of one attempt. Phases, subtests and the ranks of a distributed test count once, by their worst."""

    def __init__(self, log: Path) -> None:
        notes: set[str] = set()
        finished: dict[str, Case] = {}
        started: list[str] = []
        for name, status, seconds, message in read_records(log) if log.exists() else ():
            notes.add(status)
            if status == "started":
                started.append(name)
            elif status in ("passed", "failed", "skipped"):
                known = finished.get(name)
                if known is None or _SEVERITY[status] > _SEVERITY[known.status]:
                    printable = message.encode("utf-8", "replace").decode()
                    finished[name] = Case(name, status, round(float(seconds), 3), printable)
        self.called_directly = "called" in notes
        self.all_deselected = "deselected" in notes
        self.coverage_floor_lifted = "floor lifted" in notes
        self.is_partial = "partial" in notes  # pytest chose among the tests by what earlier runs left behind
        self.unfinished = [name for name in dict.fromkeys(started) if name not in finished]
        self.cases = [*finished.values(), *(Case(name, "failed", message=UNFINISHED) for name in self.unfinished)]

    def count(self, status: str) -> int:
        return sum(case.status == status for case in self.cases)

    @property
    def is_empty(self) -> bool:
        return not self.cases and not self.all_deselected

    @property
    def where(self) -> str:
        return f" in {self.unfinished[0]}" if self.unfinished else ""


def judge(job: Job, exit_code: int, report: Report, output: str, file: Path) -> tuple[Status, str]:
    """`output` is the end of what the attempt printed, and `file` the test file."""
    failed, passed, skipped = report.count("failed"), report.count("passed"), report.count("skipped")
    if report.unfinished:
        return "failed", _describe_exit(exit_code) + report.where
    if failed:
        hidden = ", though the file exited with status 0" if exit_code == 0 else ""
        return "failed", f"{failed} of {plural(len(report.cases), 'test')} failed{hidden}"
    explained = skipped or report.all_deselected or job.style == "pytest"
    nothing_collected = exit_code == NOTHING_COLLECTED and not passed and explained
    if exit_code == USAGE_ERROR and (missing := _not_found(job.selectors, output)):
        return "failed", _no_match(missing, file)
    if exit_code and not nothing_collected:
        return "failed", _describe_exit(exit_code)
    if passed and (missing := _unmatched(job.selectors, report.cases)):
        return "failed", _no_match(missing, file)
    if passed:
        counts = plural(passed, "test") + " passed" + (f", {skipped} skipped" if skipped else "")
        return "passed", counts + "; the coverage floor does not apply to one file" * report.coverage_floor_lifted
    if skipped:
        return "skipped", f"every test was skipped: {_first_line(report.cases[0].message) or 'no reason given'}"
    return _judge_without_cases(job, report, file)


def _judge_without_cases(job: Job, report: Report, file: Path) -> tuple[Status, str]:
    if report.called_directly:
        return "passed", "called its tests itself, and exited with status 0"
    if job.selectors:
        return "failed", _no_match(job.selectors, file)
    if report.all_deselected:
        return "skipped", DESELECTED
    if not job.defines_tests:
        return ("passed", "exited with status 0") if job.style == "script" else ("skipped", "holds no tests")
    if job.style == "script" and not job.has_main:
        remedy = "it is run as a script, so end it with a `__main__` block: sys.exit(pytest.main([__file__]))"
        return "failed", f"defines tests but ran none; {remedy}"
    return "failed", "defines tests but ran none"


def _unmatched(selectors: list[str], cases: list[Case]) -> list[str]:
    names = [case.name for case in cases]
    if any(name.startswith("setUp") for name in names):  # a class skipped as a whole does not name its tests
        return []
    return [s for s in selectors if not any(name == s or name.startswith((f"{s}::", f"{s}[")) for name in names)]


def _not_found(selectors: list[str], output: str) -> list[str]:
    """Those that pytest refused. Some of its versions name them without their parameters."""
    refused = set(re.findall(r"ERROR: not found: .*?\.py::([^\r\n\x1b]+)", output))
    return [selector for selector in selectors if not refused.isdisjoint([selector, selector.partition("[")[0]])]


def _no_match(selectors: list[str], file: Path) -> str:
    try:
        known = list(_test_names(ast.parse(file.read_bytes()).body))
    except (OSError, SyntaxError, ValueError, RecursionError):
        known = []
    meant: list[str] = []
    for name in (selector.partition("[")[0] for selector in selectors):
        if name not in known:
            meant += [test for test in known if test.endswith(f"::{name}")][:1] or nearest(name, known, cutoff=0.7)
    return f"no test matches {', '.join(selectors)}" + (f"; did you mean {', '.join(meant)}?" if meant else "")


def _test_names(body: list[ast.stmt]) -> Iterator[str]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            if inner := [f"{node.name}::{name}" for name in _test_names(node.body)]:
                yield from (node.name, *inner)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name.startswith("test"):
            yield node.name


def _describe_exit(code: int) -> str:
    if code - 128 in signal.valid_signals():
        return f"exited with status {code} ({signal.strsignal(code - 128)})"
    return f"exited with status {code}"


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0][:200]
