"""Which files a string in the code may name. The answers are globs, so that they also hold for files added later."""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import lru_cache

import msgspec

from ..core.globs import matcher

_TEST_SIDE = re.compile(r"(?:^|/)(?:tests?|testing|\w+_tests?)/|(?:^|/)(?:test_[^/]*|[^/]*_test|conftest)\.py$")
_IN_EVERY_PROJECT = re.compile(r"(?:README|LICEN[SC]E|NOTICE|CHANGELOG)(?:\.\w+)?|\.git(?:ignore|attributes)")
_EVERYWHERE = ("__init__.py", "conftest.py", "setup.py", "__main__.py")


class Claim(IntEnum):
    """How sure it is that code which matches a file is what the file is for."""

    LISTED = 0  # a broad scan sees it; that explains nothing about it
    FOLDER = 1  # the code names its folder
    NAMED = 2


class Read(msgspec.Struct, array_like=True, frozen=True, gc=False):
    glob: str  # only `*` and `**` are special
    claim: int
    python: bool  # whether Python files count as matches

    def matches(self, path: str) -> bool:
        glob = self.glob
        if not path.endswith(glob[glob.rfind("*") + 1 :].lstrip("/")) or (path.endswith(".py") and not self.python):
            return False
        if not path.startswith(glob.partition("*")[0]):
            return False
        if glob.startswith("**/") and "*" not in glob[3:]:
            return f"/{path}".endswith(glob[2:])
        if max(glob.split("*"), key=len).strip("/") not in path:
            return False
        return matcher([re.sub(r"[][?{}]", "?", glob)])(path)


@lru_cache(maxsize=1024)
def is_test_side(path: str) -> bool:
    return _TEST_SIDE.search(path) is not None


def is_in_every_project(path: str) -> bool:
    return _IN_EVERY_PROJECT.fullmatch(path.rpartition("/")[2]) is not None


class FileFinder:
    def __init__(self, files: Iterable[str], python_folders: set[str]) -> None:
        self.files = sorted(files)
        self.python_folders = python_folders
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._by_suffix: dict[str, list[str]] = defaultdict(list)
        self._folders_by_name: dict[str, list[str]] = defaultdict(list)
        self._matches: dict[Read, list[str]] = {}
        self.folders = {""}
        for path in self.files:
            folder, _, name = path.rpartition("/")
            self._by_name[name].append(path)
            self._by_suffix[name.rpartition(".")[2]].append(path)
            while folder not in self.folders:
                self.folders.add(folder)
                above, _, last = folder.rpartition("/")
                self._folders_by_name[last].append(folder)
                folder = above

    def matching(self, read: Read) -> list[str]:
        if read not in self._matches:
            self._matches[read] = self._find(read)
        return self._matches[read]

    def _find(self, read: Read) -> list[str]:
        name = read.glob.rpartition("/")[2]
        suffix = name.rpartition(".")[2]
        if "*" not in name:
            candidates = self._by_name.get(name, ())
        else:
            files, start = self.files if "*" in suffix else self._by_suffix.get(suffix, []), read.glob.partition("*")[0]
            literal = max(read.glob.split("*"), key=len).strip("/")
            below = files[bisect_left(files, start) : bisect_left(files, start + "\U0010ffff")]
            candidates = [path for path in below if literal in path]
        return [path for path in candidates if read.matches(path)]

    def included(self, includer: str, name: str) -> list[Read]:
        """An include resolves beside the includer, or else under any folder that may be on the include path."""
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(includer), name))
        if beside in self._by_name.get(posixpath.basename(beside), ()):
            return [Read(beside, Claim.NAMED, False)]
        return [Read("**/" + re.sub(r"^(\.*/)+", "", name), Claim.NAMED, False)]

    def reads(self, reader: str, pattern: str, anchored: bool, scan: bool) -> Iterator[Read]:
        """An anchored pattern starts at the repository's root; any other starts in a folder that is not known."""
        parts = posixpath.normpath(pattern or ".").split("/")
        if anchored and parts[0] == "..":
            return
        while parts and (parts[0] in ("", ".") or (not anchored and not parts[0].strip("*."))):
            if len(parts) == 1 and scan and "*" in parts[0]:
                return
            parts.pop(0)
        if not parts:
            return
        *folders, name = parts
        # A computed part of a path may hold slashes.
        glob = "/".join([*([] if anchored else ["**"]), *("**" if part == "*" else part for part in folders), name])
        placed = anchored or any(part.strip("*") for part in folders)
        if scan:
            yield from self._scanned(reader, glob, placed)
        elif not name.strip("*."):
            yield from self._in_folder(reader, glob.rpartition("/")[0], computed=True)
        elif "." in name or anchored or name[0].isupper():
            if placed or "*" not in name or re.search(r"[A-Za-z]{2}", name.rpartition(".")[0] or name):
                yield from self._named(reader, glob, name)
            if "*" not in name:
                yield from self._in_folder(reader, glob, computed=False)
        elif "*" not in name:
            yield from (Read(path, Claim.NAMED, False) for path in self.matching(Read(glob, Claim.NAMED, False)))
            yield from self._in_folder(reader, glob, computed=False)

    def _named(self, reader: str, glob: str, name: str) -> Iterator[Read]:
        if name.endswith(".py") and glob.startswith("**/"):
            beside = posixpath.join(posixpath.dirname(reader), glob[3:])
            if beside in self._by_name.get(name, ()):
                glob = beside
            elif glob == f"**/{name}" and (name in _EVERYWHERE or ("*" in name and not is_test_side(reader))):
                return  # a convention about other people's files
        if glob == f"**/{name}" and is_in_every_project(name) and not is_test_side(reader):
            # Library code means a download's or a user's, or at most that of a project that holds the code.
            folders = reader.split("/")[:-1]
            yield from (Read("/".join([*folders[:n], name]), Claim.NAMED, False) for n in range(len(folders) + 1))
            return
        yield Read(glob, Claim.NAMED, name.endswith(".py") or "*" not in name)
        # A path on another machine may end with one of the repository's.
        yield from (Read(path, Claim.NAMED, True) for path in self._by_name.get(name, ()) if _ends(glob, path))

    def _scanned(self, reader: str, glob: str, placed: bool) -> Iterator[Read]:
        root = glob.partition("*")[0].rpartition("/")[0]
        python = glob.endswith(".py") or (is_test_side(reader) and glob.endswith("*"))
        if root:
            claim = Claim.NAMED if root not in self.python_folders or not glob.endswith("*") else Claim.LISTED
            yield Read(glob, claim, python)
        elif is_test_side(reader):
            yield Read(glob, Claim.LISTED, python)
        elif placed and not python:
            yield Read(f"{_top(reader)}/{glob}".lstrip("/"), Claim.LISTED, False)
            yield Read(glob.removeprefix("**/"), Claim.LISTED, False)

    def _in_folder(self, reader: str, glob: str, computed: bool) -> Iterator[Read]:
        name = glob.rpartition("/")[2]
        for folder in self._folders_by_name.get(name, ()):
            if not Read(glob, Claim.NAMED, True).matches(folder):
                continue
            if glob == f"**/{name}" and "/" in folder and not is_test_side(reader) and _top(folder) != _top(reader):
                continue  # a bare name, which is as likely a web route as a folder of another project
            if folder not in self.python_folders:
                yield Read(f"{folder}/**", Claim.FOLDER, False)
            elif is_test_side(folder) and is_test_side(reader) and _is_within_reach(reader, folder, glob):
                yield Read(f"{folder}/**", Claim.FOLDER, True)  # a sample project
            elif computed and not glob.startswith("**"):
                yield Read(f"{folder}/**", Claim.LISTED, False)


def _is_within_reach(reader: str, folder: str, glob: str) -> bool:
    """A bare folder name is taken for one beside the reader; no test is about a folder that holds it."""
    beside = folder.startswith(reader.rpartition("/")[0]) or "/" in glob.removeprefix("**/")
    return beside and not reader.startswith(f"{folder}/")


def _top(path: str) -> str:
    return path.partition("/")[0] if "/" in path else ""


def _ends(glob: str, path: str) -> bool:
    return "/" in path and glob != f"**/{path}" and glob.endswith(f"/{path}")
