"""One pattern of a path filter, in any of the dialects that CI services use."""

import re
import time
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

import regex

from ..files.problems import Unreadable
from . import picomatch

Dialect = Literal["github", "picomatch", "micromatch", "zzglob", "folder", "prefix", "regex"]

MAX_LENGTH = 2_000
_SECONDS_PER_MATCH = 0.25
_SLOW_MATCH = 0.0005
_SECONDS_IN_SLOW_MATCHES = 1.0

_GITHUB_PIECE = re.compile(r"(?<![^/])\*\*/|\*\*+|\*|\\.|\[[^\]\[\\^]+\]|.", re.DOTALL)
_ZZGLOB_PIECE = re.compile(r"(?<![^/{,])\*\*/|\*\*+|\*|\\.|\[[^\]\[\\]+\]|.", re.DOTALL)
_GITHUB_WILDCARDS = {"**/": "(?:.*/)?", "*": "[^/]*"}


class Glob:
    """`matches` ignores the pattern's negation: what that means is up to the filter."""

    def __init__(self, pattern: str, dialect: Dialect) -> None:
        if len(pattern) > MAX_LENGTH:
            raise Unreadable(f"a pattern is longer than {MAX_LENGTH:,} characters; split it")
        self.negated, self.body = picomatch.split_negation(pattern, extglobs=dialect == "picomatch")
        self._dialect = dialect
        self._slow_seconds = 0.0
        source = _translate(self.body, dialect, self.negated)
        try:
            self._regex = regex.compile(source, regex.DOTALL)
        except (regex.error, RecursionError, OverflowError):
            self._regex = regex.compile("(?!)")  # as picomatch does

    @property
    def prefix(self) -> str:
        """What every matching path starts with."""
        if self._dialect == "regex" or "|" in re.sub(r"\([^()]*\)", "", self.body):
            return ""
        body = self.body.removeprefix("./")
        literal = re.split(r"[^\w/ .-]", body, maxsplit=1)[0]
        return (literal if literal == body else literal[:-1]).rstrip("/")  # the last character may be optional

    def matches(self, path: str) -> bool:
        if self._slow_seconds <= _SECONDS_IN_SLOW_MATCHES:
            start = time.perf_counter()
            subject = picomatch.code_units(path) if self._dialect in ("picomatch", "micromatch") else path
            try:
                found = self._regex.fullmatch(subject, timeout=_SECONDS_PER_MATCH) is not None or path == self.body
            except TimeoutError:
                self._slow_seconds = float("inf")
            else:
                if time.perf_counter() - start > _SLOW_MATCH:  # perhaps only the machine is busy: count CPU time
                    start = time.thread_time()
                    self._regex.fullmatch(subject)
                    self._slow_seconds += time.thread_time() - start
                return found
        raise Unreadable(f"the pattern {self.body[:80]} takes too long to match; use fewer wildcards")


@lru_cache(maxsize=8192)
def compiled(pattern: str, dialect: Dialect) -> Glob:
    return Glob(pattern, dialect)


def _translate(pattern: str, dialect: Dialect, negated: bool) -> str:
    if dialect == "github":
        return _translate_github(pattern)
    if dialect == "zzglob":
        return "".join(_zzglob_pieces(pattern))
    if dialect == "prefix":
        return re.escape(pattern) + ".*"
    if dialect == "folder":
        return re.escape(pattern.rstrip("/")) + "(?:/.*)?"
    if dialect == "regex":
        if re.search(r"\{,?\d", pattern):  # nested counts compile to gigabytes
            raise Unreadable(f"the pattern {pattern[:80]} has a repeat count, which is not supported")
        return f"(?:{pattern}).*"
    return picomatch.translate(pattern, dialect == "picomatch", negated)


def _zzglob_pieces(pattern: str) -> Iterator[str]:
    """Buildkite's `if_changed`: as GitHub's stars, with the shell's `?` and braces."""
    depth = 0
    for piece in _ZZGLOB_PIECE.findall(pattern):
        if piece == "{" or (depth and piece in ",}"):
            depth += (piece == "{") - (piece == "}")
            yield {"{": "(?:", ",": "|", "}": ")"}[piece]
        elif piece.startswith("*") or piece == "?":
            yield "[^/]" if piece == "?" else _GITHUB_WILDCARDS.get(piece, ".*")
        else:
            yield piece if piece.startswith("[") and len(piece) > 1 else re.escape(piece[-1])


def _translate_github(pattern: str) -> str:
    """`on.paths` and `on.branches`: `?` and `+` repeat the character before them, and braces are plain text."""
    pieces: list[str] = []
    repeatable = False
    for piece in _GITHUB_PIECE.findall(pattern):
        if piece in "?+" and repeatable:
            pieces.append(piece)
        elif piece.startswith("*"):
            pieces.append(_GITHUB_WILDCARDS.get(piece, ".*"))
        else:
            pieces.append(piece if piece.startswith("[") and len(piece) > 1 else re.escape(piece[-1]))
        repeatable = piece not in "?+" and not piece.startswith("*")
    return "".join(pieces)
