"""Name a failure so that the same fault has the same name on any runner, change or day."""

import hashlib
import posixpath
import re
from collections.abc import Sequence

from .records import Frame

_VOLATILE = [
    (re.compile(r"\. Did you mean.*"), ""),  # only some Python versions say it
    (re.compile(r"(?<![\w.])(?:[A-Za-z]:)?(?:[/\\][\w.@+~-]+){2,}"), "PATH"),
    (re.compile(r"\b(?:0x[0-9a-f]+|[0-9a-f]{8}(?:-?[0-9a-f]{4}){0,14})\b", re.IGNORECASE), "N"),
    (re.compile(r"(?<![A-Za-z_\d])-?\d+(?:\.\d+)*(?:e[-+]?\d+)?"), "N"),
    (re.compile(r"N(?:, N)+"), "N"),
    (re.compile(r"\s+"), " "),
]
# These name the broken thing themselves, so one fault has one signature in every test that it fails.
_SELF_DESCRIBING = re.compile(r"(?:Attribute|Import|ModuleNotFound|Name|UnboundLocal|Syntax|Indentation|Type)Error\b")


def without_details(error: str) -> str:
    for pattern, replacement in _VOLATILE:
        error = pattern.sub(replacement, error)
    return error[:200].strip()


def signature(test: str, error: str, frames: Sequence[Frame]) -> str:
    """A hash of the error without its numbers and paths, where it was raised and, if that says too little, the test."""
    place = posixpath.basename(frames[-1].path) if frames else ""
    name = "" if place and _SELF_DESCRIBING.match(error) else posixpath.basename(test)
    return hashlib.sha256("\n".join([name, place, without_details(error)]).encode(errors="replace")).hexdigest()[:12]
