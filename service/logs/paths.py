"""Turn the paths and module names of a runner into paths of the repository."""

import fnmatch
import glob
import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress

from .records import Frame

_WORKSPACE = re.compile(r"^.*?/(?:_?work|__w|a)/([^/]+)/\1/")
_INSTALLED = re.compile(r"^.*/(?:site|dist)-packages/")
_STANDARD_LIBRARY = re.compile(r"/lib/python\d[\d.]*/", re.IGNORECASE)
_TEST_FILE = re.compile(r"(?:^|/)(?:(?:test|bench)_[^/]*|[^/]*_test)\.py$")
_HELPER_FILE = re.compile(r"(?:^|/)test_(?:\w+_)?(?:utils?|helpers?|common|base|fixtures?)\.py$")
_MASK, _MOST_MASKED = "***", 2000


def looks_like_test(path: str) -> bool:
    return bool(_TEST_FILE.search(path))


def case_name(node: str) -> str:
    """`TestPool.test_read[a::b]` for `TestPool::test_read[a::b]`."""
    name, bracket, parameters = node.partition("[")
    return name.replace("::", ".") + bracket + parameters


class PathResolver:
    def __init__(self, files: Collection[str] = ()) -> None:
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._unmasked: dict[str, str | None] = {}
        for path in files:
            self._by_name[posixpath.basename(path)].append(path)

    def resolve(self, logged: str, near: str = "") -> str:
        """The repository's path for `logged`, or `logged` tidied. `near` is a folder that it may be relative to."""
        if logged.startswith('"'):  # `suitegate run` quotes a path that could be misread
            with suppress(ValueError):
                return json.loads(logged).encode(errors="replace").decode()
        if not near and self.knows(logged):
            return logged
        path = posixpath.normpath(logged.replace("\\", "/")) if logged else ""
        if _INSTALLED.match(path):
            return self._only_ending_in(_INSTALLED.sub("", path)) or path
        if _STANDARD_LIBRARY.search(path):
            return path
        path = _WORKSPACE.sub("", path)
        found = self._longest_tail_of(posixpath.join(near, path)) if near else None
        found = found or self._longest_tail_of(path) or self._only_ending_in(path.lstrip("./"))
        return found or self._unmask(path) or path

    def test_among(self, frames: Iterable[Frame]) -> str:
        """The test file in a traceback. One with a helper's name counts only where a test or the script is in it."""
        for frame in frames:
            path = self.resolve(frame.path)
            is_helper = _HELPER_FILE.search(path) and not frame.function.startswith(("test", "<module>"))
            if looks_like_test(path) and not is_helper and not _INSTALLED.match(path):
                return path
        return ""

    def _unmask(self, path: str) -> str | None:
        """GitHub writes `***` for the value of any secret, also where that is part of a path."""
        if _MASK in path and path not in self._unmasked and len(self._unmasked) < _MOST_MASKED:
            parts = "*".join(map(glob.escape, path.lstrip("./").split(_MASK))).split("/")[-20:]
            files = [file for name in fnmatch.filter(self._by_name, parts[-1]) for file in self._by_name[name]]
            tails = ["/".join(parts[start:]) for start in range(len(parts))]
            # The longest end of the path that fits a file decides; failing that, the path is the end of a file's.
            found = next(filter(None, (fnmatch.filter(files, tail) for tail in (*tails, f"*/{tails[0]}"))), [])
            self._unmasked[path] = found[0] if len(found) == 1 else None
        return self._unmasked.get(path)

    def knows(self, path: str) -> bool:
        return path in self._by_name.get(posixpath.basename(path), ())

    def module(self, dotted: str) -> tuple[str, list[str]]:
        """Split `tests.test_pool.TestPool` into its file and its classes."""
        parts = dotted.split(".")[:50]
        for end in range(len(parts), 0, -1):
            path = "/".join(parts[:end]) + ".py"
            if found := self._longest_tail_of(path) or self._only_ending_in(path):
                return found, parts[end:]
        end = next((index for index, part in enumerate(parts) if index and part[:1].isupper()), len(parts))
        return "/".join(parts[:end]) + ".py", parts[end:]

    def _longest_tail_of(self, path: str) -> str | None:
        tails = [file for file in self._by_name.get(posixpath.basename(path), ()) if f"/{path}".endswith(f"/{file}")]
        return max(tails, key=len, default=None)

    def _only_ending_in(self, tail: str) -> str | None:
        found = [file for file in self._by_name.get(posixpath.basename(tail), ()) if f"/{file}".endswith(f"/{tail}")]
        return found[0] if len(found) == 1 else None
