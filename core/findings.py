"""The one record for everything that a check reports."""

from collections.abc import Iterable
from typing import Literal

import msgspec

Level = Literal["error", "warning"]


class Step(msgspec.Struct, frozen=True):
    """One link of a chain: a place, and what happens there."""

    path: str
    line: int
    text: str


class Finding(msgspec.Struct, frozen=True):
    """`tests` are the test files concerned and `files` the others; `steps` lead to the fault."""

    rule: str
    level: Level
    message: str
    path: str
    line: int
    tests: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    suite: str | None = None
    fix: str | None = None
    steps: tuple[Step, ...] = ()


def has_errors(findings: Iterable[Finding]) -> bool:
    return any(finding.level == "error" for finding in findings)
