"""Turn the paths and module names of a runner into paths of the repository."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection

_WORKSPACE = re.compile(r"^.*?/(?:_?work|__w|a)/([^/]+)/\1/")
_INSTALLED = re.compile(r"^.*/(?:site|dist)-packages/")
_STANDARD_LIBRARY = re.compile(r"/lib/python\d[\d.]*/", re.IGNORECASE)
_TEST_FILE = re.compile(r"(?:^|/)(?:(?:test|bench)_[^/]*|[^/]*_test)\.py$")


def looks_like_test(path: str) -> bool:
    return bool(_TEST_FILE.search(path))


def case_name(node: str) -> str:
    """`TestPool.test_read[a::b]` for `TestPool::test_read[a::b]`."""
    name, bracket, parameters = node.partition("[")
    return name.replace("::", ".") + bracket + parameters


class PathResolver:
    def __init__(self, files: Collection[str] = ()) -> None:
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in files:
            self._by_name[posixpath.basename(path)].append(path)

    def resolve(self, logged: str, near: str = "") -> str:
        """The repository's path for `logged`, or `logged` tidied. `near` is a folder that it may be relative to."""
        path = posixpath.normpath(logged.replace("\\", "/")) if logged else ""
        if _INSTALLED.match(path):
            return self._only_ending_in(_INSTALLED.sub("", path)) or path
        if _STANDARD_LIBRARY.search(path):
            return path
        path = _WORKSPACE.sub("", path)
        found = self._longest_tail_of(posixpath.join(near, path)) if near else None
        return found or self._longest_tail_of(path) or self._only_ending_in(path.lstrip("./")) or path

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
