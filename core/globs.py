"""The configuration's globs: `*` and `?` stay within a name, `**` crosses folders, `{a,b}` is either.

wcmatch gives the same answers, but takes ten times as long over a repository's paths.
"""

import fnmatch
import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from .errors import InputError

_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_MAX_EXPANSIONS = 4096


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Whether a path matches any of `patterns`, which start at the repository's root. `dir/` means `dir/**`."""
    return _matcher(tuple(patterns))


@lru_cache(maxsize=1024)
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    if not patterns:
        return lambda path: False
    match = re.compile("|".join(_translate(plain) for pattern in patterns for plain in _expand(pattern))).fullmatch
    return lambda path: match(path) is not None


def _expand(pattern: str) -> list[str]:
    done, pending = [], [pattern]
    while pending:
        if len(done) + len(pending) > _MAX_EXPANSIONS:
            problem = f"The glob `{pattern[:60]}` has over {_MAX_EXPANSIONS:,} alternatives."
            raise InputError(problem, "Use fewer `{a,b}` groups in it, or a `*`.")
        current = pending.pop()
        if choice := _BRACES.search(current):
            pending += [current[: choice.start()] + word + current[choice.end() :] for word in choice[1].split(",")]
        else:
            done.append(current)
    return done


def _translate(pattern: str) -> str:
    pattern = pattern.removeprefix("./").removeprefix("/")
    *folders, name = re.sub(r"(\*\*/)+", "**/", pattern + "**" * pattern.endswith("/")).split("/")
    start = "".join("(?:[^/]+/)*" if folder == "**" else _translate_name(folder) + "/" for folder in folders)
    return start + ("(?s:.+)" if name == "**" else _translate_name(name))


def _translate_name(name: str) -> str:
    if not any(special in name for special in "*?["):
        return re.escape(name)
    # fnmatch's own translation cannot backtrack without bound; only its wildcard must stop at a slash.
    expression = fnmatch.translate(name)[4:-3]
    return re.sub(r"\\.|\[(?:\\.|[^\]])+\]|\.", lambda token: "[^/]" if token[0] == "." else token[0], expression)
