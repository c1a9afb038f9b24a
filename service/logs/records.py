"""What a log says."""

from typing import Literal

import msgspec

Outcome = Literal["passed", "failed", "skipped", "never ran"]  # of one test file
FailureKind = Literal["failed", "timeout", "interrupted", "step"]


class Frame(msgspec.Struct, frozen=True):
    path: str
    line: int
    function: str = ""


class Failure(msgspec.Struct, kw_only=True):
    """One way in which one test file failed. Kind `step` is a job that failed outside any test, and has no path."""

    path: str
    error: str
    signature: str  # equal for the same fault on any runner, change or day
    kind: FailureKind = "failed"
    cases: list[str] = []  # such as `TestPool.test_read`
    traceback: str = ""
    frames: list[Frame] = []  # outermost first


class LogReport(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One job's log or result file. Only a log read to its runner's closing summary can have passed."""

    source: str
    outcome: Literal["passed", "failed", "unknown"]
    formats: list[str] = []
    failures: list[Failure] = []
    passed: list[str] = []
    passed_on_retry: list[str] = []  # also in `passed`
    skipped: list[str] = []  # files whose every test was skipped
    never_ran: list[str] = []
    seconds: dict[str, float] = {}
    filters: dict[str, bool] = {}  # the verdicts that a path filter logged
    notes: list[str] = []  # what could not be read, and why

    def failure_of(self, path: str) -> Failure | None:
        return next((failure for failure in self.failures if failure.path == path), None)

    def outcomes(self) -> dict[str, Outcome]:
        """Each test file's outcome. Where the log gives several for a file, the later in this list counts."""
        kinds: dict[Outcome, list[str]] = {
            "never ran": self.never_ran,
            "skipped": self.skipped,
            "passed": self.passed,
            "failed": [failure.path for failure in self.failures if failure.path],
        }
        return {path: outcome for outcome, paths in kinds.items() for path in paths}
