"""Recognise the failures that their text alone explains."""

import re
from pathlib import Path

import msgspec

from ...logs.records import Failure
from .verdicts import Cause, Check

_REPEATABLE = re.compile(r"(?:Attribute|Import|ModuleNotFound|Name|UnboundLocal|Syntax|Indentation|Type|Key)Error\b")
_CHANCY = re.compile(
    r"CUDA|NCCL|HIP error|out of memory|time[d ]*out|connection|signal|killed|segmentation"
    r"|exit(?:ed with)? (?:code|status)|\bnan\b|not (?:\w+ ){0,2}(?:close|greater|less|almost)"
    r"|allclose|toleran|\d\.\d.{0,20}[<>]",
    re.IGNORECASE,
)
_RECOVERED = re.compile(r"^\$ |\bwarn(?:ing)?\b|\bretrying\b", re.IGNORECASE)  # the command, or what it got over
_SIZE = r"(\d+(?:\.\d+)?) ([KMG])iB"
_CHECKS: dict[Check, re.Pattern[str]] = {
    "lint": re.compile(
        r"^\$ .*\b(?:pre-commit|ruff|flake8|pylint|mypy|pyright|black|isort|clang-format|codespell|\w*lint\w*)\b"
        r"|^- hook id: |^would reformat|^\S+:\d+:\d+: [A-Z]+\d+ |files were modified by this hook",
        re.IGNORECASE | re.MULTILINE,
    ),
    "build": re.compile(
        r"^\S+\.(?:c|cc|cpp|cu|cuh|h|hpp)[:(][\d:)]+ (?:fatal )?error|^error\[E\d+\]|ninja: build stopped|CMake Error"
        r"|nvcc fatal|undefined reference to|Failed (?:building wheel|to build)|could not compile",
        re.MULTILINE,
    ),
}


class Known(msgspec.Struct, frozen=True):
    cause: Cause
    pattern: str
    means: str
    next_step: str
    outside_tests: bool = False
    last_output: str = ""


_KNOWN = msgspec.toml.decode(Path(__file__).with_name("known_causes.toml").read_bytes(), type=dict[str, list[Known]])
_CROWDED = Known(
    "infrastructure",
    "",
    "Other processes held most of the accelerator's memory.",
    "Rerun the job on another runner. If it fails there too, a process of an earlier test may be left running.",
)


def known_cause(failure: Failure) -> tuple[Known, str] | None:
    """The cause, and the line of the log that shows it."""
    # A traceback quotes source code, which may mention anything; without one, the text is the end of the output.
    output = [] if failure.frames else failure.traceback.splitlines()[::-1]
    last = next((line for line in output if line != failure.error and not line.startswith("Process completed")), "")
    if _memory_is_held_by_others(failure.error):
        return _CROWDED, failure.error
    for line in [failure.error, *(line for line in output if not _RECOVERED.search(line))]:
        for known in _KNOWN["known"]:
            applies = (
                failure.kind == "step"
                or (known.cause == "infrastructure" and not known.outside_tests)
                or (failure.kind == "interrupted" and known.cause == "consequence" and line == failure.error)
            )
            applies = applies and re.search(known.last_output, last, re.IGNORECASE)
            if applies and not line.startswith("AssertionError") and re.search(known.pattern, line, re.IGNORECASE):
                return known, line.strip()
    return None


def _memory_is_held_by_others(error: str) -> bool:
    """By the figures in PyTorch's out-of-memory error. In a container it lists its own process as another."""

    def size(pattern: str) -> float:
        found = re.search(pattern.format(_SIZE), error)
        return float(found[1]) * 1024 ** "KMG".index(found[2]) if found else 0

    if "out of memory" not in error:
        return False
    total = size("total capa[a-z]+ of {}")
    own = size("this process has {}") or size("{} is allocated by PyTorch") + size("{} is reserved by PyTorch")
    return bool(total and own) and total - size("{} is free") - own > total / 2


def failed_check(failure: Failure) -> Check | None:
    """What a step that failed outside any test was doing."""
    text = f"{failure.traceback}\n{failure.error}"
    return next((check for check, pattern in _CHECKS.items() if failure.kind == "step" and pattern.search(text)), None)


def is_repeatable(failure: Failure) -> bool:
    """Whether this kind of error comes from the code itself, and not from timing or numerics."""
    return bool(_REPEATABLE.match(failure.error))


def is_chancy(failure: Failure) -> bool:
    """Whether timing, numerics or the machine often give this kind of failure."""
    return not is_repeatable(failure) and (failure.kind != "failed" or bool(_CHANCY.search(failure.error)))
