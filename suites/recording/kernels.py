"""Finds the kernels in CUDA source, and those that an edit changes."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from ...core.files import decode

CUDA = (".cu", ".cuh")
COMPILED = (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".hip", ".inc", ".inl", *CUDA)
_TOKEN = re.compile(
    r"""//(?:\\\n|[^\n])*|/\*.*?\*/|(\#(?:\\\r?\n|[^\n])*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|\w+|[-+&|<>=!]+|\S)""",
    re.DOTALL,
)
_ATTRIBUTES = re.compile(r"__\w+__|__declspec|decltype|alignas|[A-Z][A-Z_0-9]*")  # their brackets hold no parameters
_LENGTH = re.compile(r"(?<!\d)(?=([1-9]\d{0,2}))|(?=([1-9]\d?))")
_CHANGES_MACROS = re.compile(r"#\s*(define|undef|include)")


class _Parts(NamedTuple):
    kernels: dict[str, list[str]]  # the tokens of their bodies
    helpers: dict[str, list[str]]  # functions that only the device can call
    rest: list[str]


def kernel_names(source: bytes) -> set[str]:
    return set(_parts(source).kernels)


def names_in(symbols: Iterable[str]) -> set[str]:
    """All that may be a kernel's name in symbols such as `_Z5scalePf`, where each name follows its length."""
    names: set[str] = set()
    for symbol in symbols:
        names.add(symbol)
        for match in _LENGTH.finditer(symbol):
            digits = match[1] or match[2]
            names.add(symbol[match.start() + len(digits) :][: int(digits)])
    return names


def edited_kernels(path: str, old: bytes, new: bytes) -> set[str] | None:
    """None unless the edit stays within kernels, and device functions that only this file's kernels can call."""
    before, after = _parts(old), _parts(new)
    if before.rest != after.rest:
        return None
    bodies = before.kernels | before.helpers
    edited = {name for name, body in (after.kernels | after.helpers).items() if body != bodies.get(name)}
    while callers := {name for name, body in bodies.items() if (edited & before.helpers.keys()) & {*body}} - edited:
        edited |= callers
    for helper in edited & before.helpers.keys():
        # Elsewhere it may be called through a macro, a pointer, a header's user or another file.
        is_private = path.endswith(".cu") and before.rest.count(helper) == 1
        is_private &= not any(helper in token for token in before.rest if token[0] == "#")
        if not is_private or not any(helper in body for body in bodies.values()) or _is_exported(helper, before.rest):
            return None
    return edited & before.kernels.keys() or None


def _is_exported(helper: str, rest: list[str]) -> bool:
    at = rest.index(helper)
    start = max((before for before in range(at) if rest[before] in ";{}"), default=0)
    return {"static", "inline", "__forceinline__", "__inline__", "template"}.isdisjoint(rest[start:at])


def _parts(source: bytes) -> _Parts:
    tokens = [token for token in _TOKEN.findall(decode(source)) if token]
    parts, at, start = _Parts({}, {}, []), 0, 0
    while at < len(tokens):
        token = tokens[at]
        parts.rest.append(token)
        head = tokens[start:at] if token == "{" else []
        table = parts.kernels if "__global__" in head else parts.helpers if "__device__" in head else None
        name = table is not None and "__host__" not in head and _function_name(head)
        end = _closing(tokens, at) if name else None
        if table is not None and name and end:
            body = tokens[at + 1 : end]
            table.setdefault(name, []).extend([*body, "}"])
            parts.rest.extend(filter(_CHANGES_MACROS.match, body))
            at = end - 1
        at += 1
        start = at if token in ";{}" else start
    return parts


def _function_name(head: list[str]) -> str | None:
    depth = 0
    for before, token in pairwise(head):
        if token == "(" and not depth and before.isidentifier() and not _ATTRIBUTES.fullmatch(before):
            return None if "operator" in head else before
        depth += (token == "(") - (token == ")")
    return None


def _closing(tokens: list[str], start: int) -> int | None:
    """None if the braces do not pair up, as where the branches of an `#if` each open one."""
    depth = 0
    for at in range(start, len(tokens)):
        depth += (tokens[at] == "{") - (tokens[at] == "}")
        if not depth:
            return at
        if tokens[at] == "__global__":
            return None
    return None
