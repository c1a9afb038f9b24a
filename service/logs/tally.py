"""Gather results into a report, within bounded memory."""

import msgspec

from .paths import PathResolver
from .records import Failure, FailureKind, LogReport
from .signatures import signature
from .tracebacks import MAX_ERROR, Raised

MAX_FAILURES = 200
MAX_CASES = 50
MAX_FILES = 50_000
MAX_NAME = 500


class Tally:
    """Takes resolved test paths. `note` is for gaps: a report with a note has not passed."""

    def __init__(self, source: str, paths: PathResolver) -> None:
        self.paths = paths
        self.report = LogReport(source=source, outcome="unknown")
        self._failures: dict[tuple[str, str], Failure] = {}
        self._passed: dict[str, bool] = {}  # true if only on a retry
        self._skipped: dict[str, None] = {}
        self.any_pass = False
        self.failure_count = 0

    def saw(self, log_format: str) -> None:
        if log_format not in self.report.formats:
            self.report.formats.append(log_format)

    def note(self, text: str) -> None:
        if text not in self.report.notes and len(self.report.notes) < MAX_CASES:
            self.report.notes.append(text)

    def passed(self, path: str, on_retry: bool = False) -> None:
        self.any_pass = True
        if path and self._has_room(self._passed):
            self._passed[path[:MAX_NAME]] = on_retry or self._passed.get(path, False)

    def took(self, path: str, seconds: float) -> None:
        if path and self._has_room(self.report.seconds):
            self.report.seconds[path[:MAX_NAME]] = seconds

    def skipped(self, path: str) -> None:
        """A test of the file was skipped. That is the file's result only if it gets no other."""
        if self._has_room(self._skipped):
            self._skipped[path[:MAX_NAME]] = None

    def never_ran(self, path: str) -> None:
        if self._has_room(self.report.never_ran):
            self.report.never_ran.append(path[:MAX_NAME])

    def failed(self, path: str, raised: Raised, case: str = "", kind: FailureKind = "failed") -> None:
        self.failure_count += 1
        path, error = path[:MAX_NAME], raised.error[:MAX_ERROR]
        frames = [msgspec.structs.replace(frame, path=self.paths.resolve(frame.path)) for frame in raised.frames]
        key = path, signature(path, error, frames)
        if key not in self._failures:
            if len(self._failures) >= MAX_FAILURES:
                self._passed.pop(path, None)
                self._skipped.pop(path, None)
                self.note(f"Only the first {MAX_FAILURES} distinct failures are listed.")
                return
            self._failures[key] = Failure(
                path=path, error=error, signature=key[1], kind=kind, traceback=raised.text, frames=frames
            )
        cases = self._failures[key].cases
        if case and case[:MAX_NAME] not in cases and len(cases) < MAX_CASES:
            cases.append(case[:MAX_NAME])

    def _has_room(self, collection: dict | list) -> bool:
        if len(collection) >= MAX_FILES:
            self.note(f"Only the first {MAX_FILES:,} test files are listed.")
        return len(collection) < MAX_FILES

    def finish(self) -> LogReport:
        report, failed = self.report, {path for path, _ in self._failures}
        report.failures = list(self._failures.values())
        report.passed = [path for path in self._passed if path not in failed]
        report.passed_on_retry = [path for path in report.passed if self._passed[path]]
        report.skipped = [path for path in self._skipped if path not in failed and path not in self._passed]
        if report.failures:
            report.outcome = "failed"
        elif self.any_pass and not report.notes and not report.never_ran:
            report.outcome = "passed"
        elif not report.notes:
            self.note("It shows no test that passed or failed.")
        return report
