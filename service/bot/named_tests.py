"""Turns what a person typed into test files of one commit. Nothing typed goes further than this, but a selector."""

import re
from collections.abc import Collection, Iterable

from ...core.errors import InputError
from ...core.git.snapshot import Snapshot
from ...core.globs import matcher
from ...core.text import nearest, some
from ..github.reruns import Target

MAX_SPEC = 400
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)


def targets_of(spec: str, tests: Collection[str], snapshot: Snapshot) -> list[Target]:
    """A path, the end of one, or a glob; after a single file, `::Class.method` or `::Class::method`."""
    location, separator, selector = _checked(spec).partition("::")
    if location not in tests and any(special in location for special in "*?[{"):
        if separator:
            raise InputError("A glob cannot take a selector.", "Name one file.")
        matches = matcher([location, f"**/{location}"])
        if found := sorted(filter(matches, tests)):
            return [Target(path) for path in found]
        raise InputError("No test file matches this glob.", "`*` stays within a folder, and `**/` crosses folders.")
    path = one_file(location, tests)
    return [Target(path, _selector(selector, snapshot.read(path)) if separator else ())]


def group_of(spec: str, tests: Collection[str]) -> list[Target]:
    """The tests below a folder, which is given by its path or the end of it. The shallowest such folder is meant."""
    folders = {path[:slash] for path in tests for slash, letter in enumerate(path) if letter == "/"}
    name = _checked(spec).rstrip("/")
    matches = _ending_with(name, folders)
    if not matches:
        raise InputError("No folder of tests has this name.", _guess(name, folders))
    depth = min(folder.count("/") for folder in matches)
    folder = _only([folder for folder in matches if folder.count("/") == depth], "folders")
    return [Target(path) for path in sorted(tests) if path.startswith(f"{folder}/")]


def _checked(spec: str) -> str:
    if len(spec) > MAX_SPEC:
        raise InputError(f"This is longer than {MAX_SPEC} characters.", "Give the file's name.")
    return spec.removeprefix("./").lstrip("/")


def one_file(spec: str, tests: Collection[str]) -> str:
    name = _checked(spec)
    matches = _ending_with(name, tests) or _ending_with(f"{name}.py", tests)
    if not matches:
        folder = any(f"/{name.rstrip('/')}/" in f"/{path}" for path in tests)
        remedy = "`/rerun-group` runs a folder." if folder else _guess(name, tests)
        raise InputError("No test file has this name.", remedy)
    return _only(matches, "files")


def _ending_with(name: str, paths: Collection[str]) -> list[str]:
    return [name] if name in paths else sorted(path for path in paths if path.endswith(f"/{name}"))


def _only(matches: list[str], kind: str) -> str:
    if len(matches) > 1:
        raise InputError(f"{len(matches)} {kind} have this name.", f"Choose from {_quoted(matches, 10)}.")
    return matches[0]


def _guess(name: str, paths: Collection[str]) -> str:
    close = nearest(name.rpartition("/")[2].lower(), {path.rpartition("/")[2] for path in paths}, cutoff=0.6)
    if not close:
        return "Give its path from the repository's root."
    return f"Did you mean {_quoted(_ending_with(close[0], paths), 3)}?"


def _quoted(paths: Iterable[str], limit: int) -> str:
    return some([f"`{path}`" for path in paths], limit)


def _selector(text: str, source: bytes) -> tuple[str, ...]:
    names = re.split(r"::|\.", text)
    if len(names) > 4 or not all(_NAME.fullmatch(name) for name in names):
        raise InputError("A selector is made of names alone.", "Write it as `Class.method`, with no parameters.")
    # Only the first name must be in this file: a method may be inherited.
    words = {word.decode() for word in re.findall(rb"\w+", source)}
    if names[0] not in words:
        close = nearest(names[0], (word for word in words if "test" in word.lower()))
        raise InputError(f"The file has no `{names[0]}`.", f"Did you mean `{close[0]}`?" if close else "")
    return tuple(names)
