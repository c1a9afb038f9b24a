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


class Edit(msgspec.Struct, frozen=True):
    """The lines `old`, the first of which is `line`, become `new`. With none, the file is new."""

    path: str
    line: int
    old: tuple[str, ...]
    new: tuple[str, ...]


class Finding(msgspec.Struct, frozen=True):
    """`tests` are the test files concerned and `files` the others; `steps` lead to the fault, and `edits` repair it."""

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
    edits: tuple[Edit, ...] = ()


def has_errors(findings: Iterable[Finding]) -> bool:
    return any(finding.level == "error" for finding in findings)


def unified_diff(edits: Iterable[Edit]) -> str:
    """For `git apply`. The edits of a file come together, in order."""
    from difflib import unified_diff

    lines, path, shift = [], None, 0
    for edit in edits:
        if edit.path != path:
            path, shift = edit.path, 0
            lines += [f"--- {f'a/{path}' if edit.old else '/dev/null'}", f"+++ b/{path}"]
        lines.append(f"@@ -{edit.line if edit.old else 0},{len(edit.old)} +{edit.line + shift},{len(edit.new)} @@")
        lines += list(unified_diff(edit.old, edit.new, lineterm="", n=len(edit.old)))[3:]
        shift += len(edit.new) - len(edit.old)
    return "\n".join(lines)
