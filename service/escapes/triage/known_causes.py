"""Recognise the failures that their text alone explains."""

import re
from pathlib import Path

import msgspec

from ...logs.records import Failure
from .verdicts import Cause

_REPEATABLE = re.compile(r"(?:Attribute|Import|ModuleNotFound|Name|UnboundLocal|Syntax|Indentation|Type|Key)Error\b")


class Known(msgspec.Struct, frozen=True):
    cause: Cause
    pattern: str
    means: str
    next_step: str


_KNOWN = msgspec.toml.decode(Path(__file__).with_name("known_causes.toml").read_bytes(), type=dict[str, list[Known]])


def known_cause(failure: Failure) -> tuple[Known, str] | None:
    """The cause, and the line of the log that shows it."""
    # A traceback quotes source code, which may mention anything; without one, the text is the end of the output.
    lines = [failure.error] + ([] if failure.frames else failure.traceback.splitlines()[::-1])
    for line in lines:
        for known in _KNOWN["known"]:
            applies = (
                failure.kind == "step"
                or known.cause == "infrastructure"
                or (failure.kind == "interrupted" and known.cause == "consequence" and line == failure.error)
            )
            if applies and not line.startswith("AssertionError") and re.search(known.pattern, line, re.IGNORECASE):
                return known, line.strip()
    return None


def is_repeatable(failure: Failure) -> bool:
    """Whether this kind of error comes from the code itself, and not from timing or numerics."""
    return bool(_REPEATABLE.match(failure.error))
