"""What a run found: the JSON of `suitegate run`."""

from typing import Literal

import msgspec

from ...core.versioned import Format

SCHEMA = 1
Status = Literal["passed", "flaky", "skipped", "failed", "timeout", "not_run"]
FAILED: tuple[Status, ...] = ("failed", "timeout")
BAD: tuple[Status, ...] = (*FAILED, "not_run")


class Case(msgspec.Struct, frozen=True):
    name: str
    status: Literal["passed", "failed", "skipped"]
    seconds: float = 0.0
    message: str = ""


class FileResult(msgspec.Struct, frozen=True):
    path: str
    status: Status
    reason: str = ""
    selectors: list[str] = []
    suite: str | None = None
    backend: str | None = None
    seconds: float = 0.0
    exit_code: int | None = None
    attempts: int = 0
    cases: list[Case] = []
    output: str = ""
    """The end of what the file printed when it failed, even if a retry then passed."""


class RunResults(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = SCHEMA
    commit: str | None = None
    interrupted: bool = False
    seconds: float = 0.0
    files: list[FileResult]

    @property
    def ok(self) -> bool:
        return not any(file.status in BAD for file in self.files)


RESULTS = Format(RunResults, SCHEMA, "whole results file", "Write one with `suitegate run --results FILE`.")
