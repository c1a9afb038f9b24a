"""Sets of repository paths as integers, so that thousands of files go through a gate at once."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable
from functools import cached_property

from .problems import known_parts, unknown_in


class PathSet:
    """Bit `n` of a mask stands for the `n`th path in sorted order."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = sorted(paths)
        self.all = (1 << len(self.paths)) - 1
        self.listed_folders: set[str] = set()  # what `below` was asked for

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {path: number for number, path in enumerate(self.paths)}

    def __contains__(self, path: str) -> bool:
        return path in self.numbers

    def bit(self, path: str) -> int:
        return 1 << self.numbers[path] if path in self.numbers else 0

    def mask(self, paths: Iterable[str]) -> int:
        return sum(self.bit(path) for path in set(paths))

    def listed(self, mask: int) -> list[str]:
        return [self.paths[bit.start()] for bit in re.finditer("1", f"{mask:b}"[::-1])]

    def where(self, accepts: Callable[[str], bool], prefix: str = "") -> int:
        start, end = self._span(prefix)
        bits = "".join("1" if accepts(path) else "0" for path in reversed(self.paths[start:end]))
        return int(bits or "0", 2) << start

    def below(self, folder: str) -> list[str]:
        """The paths in a folder, at any depth. The root is the empty string."""
        self.listed_folders.add(folder)
        start, end = self._span(f"{folder}/" if folder else "")
        return self.paths[start:end]

    def folder_mask(self, folder: str) -> int:
        start, end = self._span(f"{folder}/" if folder else "")
        return (1 << end) - (1 << start)

    def is_folder(self, folder: str) -> bool:
        start, end = self._span(f"{folder}/" if folder else "")
        return start < end

    def locate(self, folder: str, path: str) -> str:
        """`path` as seen from `folder`, relative to the root.

        Containers mount the checkout anywhere, so an absolute path loses leading folders until it names something.
        What is not in the repository comes back unchanged or absolute, and so matches nothing.
        """
        first, slash, rest = path.partition("/")
        if (
            slash
            and unknown_in(first)
            and not any(known_parts(first))
            and (rest in self or self.is_folder(rest.rstrip("/") or "/"))
        ):
            return rest.rstrip("/")  # as in `$CHECKOUT/tests`
        joined = posixpath.normpath(posixpath.join(folder, path))
        if not joined.startswith("/"):
            return "" if joined == "." else joined
        parts = joined.strip("/").split("/")
        for start in range(len(parts)):
            candidate = "/".join(parts[start:])
            fixed = candidate.partition("*")[0].rpartition("/")[0] if "*" in candidate else candidate
            if fixed and (fixed in self or self.is_folder(fixed)):
                return candidate
        return joined

    def _span(self, prefix: str) -> tuple[int, int]:
        return bisect_left(self.paths, prefix), bisect_left(self.paths, prefix + "\U0010ffff")
