"""`test`, `[` and `[[`."""

import operator
import re
from collections.abc import Callable
from fnmatch import fnmatchcase

import regex

from ..files.problems import Unknown, unknown_in
from .state import Status

_NUMERIC = {f"-{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_BINARY = {"=", "==", "!=", "=~", *_NUMERIC}
_UNDECIDED = Unknown("a shell test")


def negate(status: Status) -> Status:
    return status if isinstance(status, Unknown) else not status


def either(first: Status, second: Status) -> Status:
    return True if first is True or second is True else first if isinstance(first, Unknown) else second


def both(first: Status, second: Status) -> Status:
    return negate(either(negate(first), negate(second)))


def matches(text: str, pattern: str) -> Status:
    unknown = unknown_in(text) or unknown_in(pattern)
    if unknown and pattern != "*":
        return unknown.truth is False if unknown.truth is not None and not pattern else Unknown(unknown.reason)
    return text == pattern or fnmatchcase(text, pattern)


def evaluate_test(words: list[str], exists: Callable[[str], bool]) -> Status:
    """`exists` tells whether a path is in the repository; any other path may or may not be on the runner."""
    pending = words[::-1]

    def alternatives() -> Status:
        status = conjunction()
        while pending and pending[-1] in ("||", "-o"):
            pending.pop()
            status = either(status, conjunction())
        return status

    def conjunction() -> Status:
        status = term()
        while pending and pending[-1] in ("&&", "-a"):
            pending.pop()
            status = both(status, term())
        return status

    def term() -> Status:
        word = pending.pop()
        if len(pending) > 1 and pending[-1] in _BINARY:
            return _compare(word, pending.pop(), pending.pop())
        if word == "!":
            return negate(term())
        if word == "(":
            status = alternatives()
            return status if pending.pop() == ")" else _UNDECIDED
        if word in ("-z", "-n"):
            empty = matches(pending.pop(), "")
            return empty if word == "-z" else negate(empty)
        if re.fullmatch("-[a-zA-Z]", word):
            path = pending.pop()
            return (word in ("-e", "-f", "-d") and exists(path)) or Unknown("whether a file exists on the runner")
        return negate(matches(word, ""))

    try:
        result = alternatives()
    except IndexError:
        return _UNDECIDED
    return _UNDECIDED if pending else result


def _compare(left: str, comparison: str, right: str) -> Status:
    if comparison in ("=", "==", "!="):
        equal = matches(left, right)
        return negate(equal) if comparison == "!=" else equal
    if unknown := unknown_in(left) or unknown_in(right):
        return Unknown(unknown.reason)
    try:
        if comparison == "=~":
            return regex.search(right, left, timeout=0.05) is not None if "{" not in right else _UNDECIDED
        return _NUMERIC[comparison](int(left), int(right))
    except (ValueError, regex.error, TimeoutError):
        return _UNDECIDED
