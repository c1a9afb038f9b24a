"""Reads the tracer's log, and finds the repository's paths for the files that it names."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from itertools import takewhile
from pathlib import Path

from .blind_spots import blind_spot, is_python
from .sources import Seen

_DAMAGED = "the recorder's log is damaged"
_CUDA_TOOLS = ("nsys", "ncu", "compute-sanitizer")  # they take the kernel watcher's place


class Locator:
    """Finds the repository's paths for the files of this machine."""

    def __init__(self, root: Path, files: Iterable[str]) -> None:
        self.root = os.path.realpath(root)
        self.files = frozenset(files)
        self.folders = {parent.as_posix() for path in self.files for parent in Path(path).parents}
        self._named: dict[str, list[str]] = defaultdict(list)
        for path in self.files:
            self._named[os.path.basename(path)].append(path)
        self.own = cache(self._own)
        self.originals = cache(self._originals)

    def names(self) -> list[str]:
        """As the tracer wants them."""
        names = list(self._named)
        for path in filter(lambda path: path.endswith(".py"), self.files):
            with suppress(OSError):
                names.append(f"{os.path.getsize(os.path.join(self.root, path))}/{os.path.basename(path)}")
        return names

    def folder(self, location: str) -> str | None:
        path = os.path.relpath(os.path.realpath(location), self.root)
        return path if path in self.folders else None

    def _own(self, location: str) -> list[str]:
        """The tracked file itself; for a link, its target too."""
        folder, name = os.path.split(location)
        spellings = {os.path.join(os.path.realpath(folder), name), os.path.realpath(location)}
        return [path for spelling in spellings if (path := os.path.relpath(spelling, self.root)) in self.files]

    def _originals(self, location: str) -> list[tuple[str, bool]]:
        """The tracked files that `location` may be an installed or built copy of, and whether each equals it."""
        name = os.path.basename(location)
        above = takewhile(lambda folder: not folder.name.endswith("-packages"), Path(location).parents)
        packages = [folder for folder in above if os.path.exists(folder / "__init__.py")]
        tail = Path(location).relative_to(packages[-1].parent).as_posix() if packages else name
        originals = []
        for path in self._named.get(name, ()):
            same = self._equal(location, path)
            top = f"/{path}".removesuffix(f"/{tail}")
            same_module = name.endswith(".py") and top != f"/{path}" and f"{top}/__init__.py"[1:] not in self.files
            if same or same_module:
                originals.append((path, same))
        return originals

    def _equal(self, location: str, path: str) -> bool:
        original = Path(self.root, path)
        try:
            size = os.path.getsize(location)
            return 0 < size == original.stat().st_size and Path(location).read_bytes() == original.read_bytes()
        except OSError:
            return False


class Collector:
    """What one log says."""

    def __init__(self, locator: Locator, records: Iterable[Sequence[str]]) -> None:
        self.locator = locator
        self.processes: set[int] = set()
        self.gaps: list[str] = []
        self.seen: dict[str, Seen] = defaultdict(Seen)
        self.unwatched: dict[str, Seen] = defaultdict(Seen)  # functions that had no probes
        self.reads: set[str] = set()
        self.listings: set[str] = set()
        self.arguments: set[str] = set()
        self.kernels: set[str] = set()
        self.kernel_watch: set[str] = set()  # `seen` or `unseen`, from each process that started CUDA
        self.of_owners: list[Sequence[str]] = []
        for record in dict.fromkeys(map(tuple, records)):
            try:
                self._add(record)
            except ValueError:
                self.gaps.append(_DAMAGED)

    def _add(self, record: Sequence[str]) -> None:
        match record:
            case ["line" | "whole" | "unwatched" | "inspected" | "module" as kind, location, *lines]:
                for path, is_same in self._sources(location):
                    if not is_same:
                        self.reads.add(path)  # its lines mean nothing here, so all of it counts as used
                        continue
                    seen = (self.unwatched if kind == "unwatched" else self.seen)[path]
                    {"line": seen.lines, "inspected": seen.inspected}.get(kind, seen.whole).update(map(int, lines))
            case ["opaque", location]:  # compiled, altered, or loaded before anything could be watched
                self.reads.update(path for path, _ in self._sources(location))
            case ["read", location]:
                self.reads.update(path for path, is_same in self._sources(location) if is_same)
            case ["list", location]:
                self.listings.update(filter(None, [self.locator.folder(location)]))
            case ["process", pid]:
                self.processes.add(int(pid))
            case ["launch", followed, folder, *words]:
                self.gaps += filter(None, [blind_spot(words, folder, followed == "yes")])
                self.kernel_watch.update("unseen" for word in words[:1] if os.path.basename(word) in _CUDA_TOOLS)
                self._add_arguments(words, folder)
            case ["kernel", symbol]:
                self.kernels.add(symbol)
            case ["kernels", state]:
                self.kernel_watch.add(state)
            case ["lost" | "weak", reason]:
                self.gaps.append(reason)
            case ["begin" | "end" | "expect" | "case" | "shares" | "outlives", *_]:
                self.of_owners.append(record)
            case _:
                self.gaps.append(_DAMAGED)

    def _add_arguments(self, words: Sequence[str], folder: str) -> None:
        """A compiler's sources, a server's settings and a linter's targets may be opened outside Python."""
        for word in {*words, *" ".join(words).split()}:
            named = os.path.join(folder, word.rpartition("=")[2].removeprefix("-I").strip("'\";"))
            if not word or not os.path.exists(named):
                continue
            files = self.locator.own(named)
            self.reads.update(path for path in files if not path.endswith(".py"))
            if not is_python(words[0]):
                self.arguments.update(filter(None, [*files, self.locator.folder(named)]))

    def _sources(self, location: str) -> list[tuple[str, bool]]:
        return [(path, True) for path in self.locator.own(location)] or self.locator.originals(location)
