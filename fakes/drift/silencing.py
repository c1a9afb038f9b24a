"""`# suitegate: ignore[NAME]` comments. NAME is a rule, or the member that a finding is about."""

from __future__ import annotations

import io
import re
import tokenize
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ...core.findings import Finding
from .faults import Fault
from .interpreter.program import Program

COMMENT = re.compile(r"#\s*suitegate:\s*ignore\b(?:\[([^\]]*)\])?", re.IGNORECASE)


class Silencer:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._comments: dict[str, dict[int, set[str]]] = {}
        self._used: set[tuple[str, int]] = set()

    def silences(self, fault: Fault) -> bool:
        """A comment counts where the fake is built, and on any line of the chain."""
        names = {fault.rule, *fault.member.split(", ")}
        for place in filter(None, [fault.built, *fault.chain]):
            listed = self._in(place.path).get(place.line)
            if listed is not None and (not listed or listed & names):
                self._used.add((place.path, place.line))
                return True
        return False

    def unused(self, tests: Iterable[str]) -> Iterator[Finding]:
        for path in tests:
            for line in self._in(path):
                if (path, line) not in self._used:
                    message = "this `suitegate: ignore` comment silences nothing"
                    yield Finding("unused-ignore", "warning", message, path, line, fix="Remove it.")

    def _in(self, path: str) -> dict[int, set[str]]:
        if path not in self._comments:
            found = self._comments[path] = {}
            text = self.program.text(path)
            if b"suitegate:" in text.lower():
                with suppress(SyntaxError, tokenize.TokenError, UnicodeError):
                    for token in tokenize.tokenize(io.BytesIO(text).readline):
                        if token.type == tokenize.COMMENT and (match := COMMENT.search(token.string)):
                            found[token.start[0]] = set(re.findall(r"[\w.-]+", match[1] or ""))
        return self._comments[path]
