"""Turns the tracer's log into a trace that means the same on every machine."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from .format import Trace, TraceKey
from .launches import blind_spot, is_python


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

    @property
    def names(self) -> Iterable[str]:
        return self._named

    def folder(self, location: str) -> str | None:
        path = os.path.relpath(os.path.realpath(location), self.root)
        return path if path in self.folders else None

    def _own(self, location: str) -> list[str]:
        """The tracked file itself; for a link, its target too."""
        folder, name = os.path.split(location)
        spellings = {os.path.join(os.path.realpath(folder), name), os.path.realpath(location)}
        return [path for spelling in spellings if (path := os.path.relpath(spelling, self.root)) in self.files]

    def _originals(self, location: str, module: str) -> list[tuple[str, bool]]:
        """The tracked files that `location` may be an installed or built copy of, and whether each equals it."""
        name = os.path.basename(location)
        tail = module.replace(".", "/") + ("/__init__.py" if name == "__init__.py" else ".py")
        originals = []
        for path in self._named.get(name, ()):
            same = self._equal(location, path)
            top = f"/{path}".removesuffix(f"/{tail}")
            same_module = top != f"/{path}" and f"{top}/__init__.py"[1:] not in self.files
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
    def __init__(self, locator: Locator, records: Iterable[Sequence[str]]) -> None:
        self.locator = locator
        self.processes: set[int] = set()
        self.gaps: list[str] = []
        self._modules: dict[str, set[str]] = defaultdict(set)
        self._lines: dict[str, set[int]] = defaultdict(set)
        self._reads: set[str] = set()
        self._listings: set[str] = set()
        self._arguments: set[str] = set()
        for record in dict.fromkeys(map(tuple, records)):
            self._add(record)

    def _add(self, record: Sequence[str]) -> None:
        match record:
            case ["call", location, line]:
                self._lines[location].add(int(line))
            case ["module", location, name]:
                self._modules[location].add(name)
            case ["opaque", location, name]:  # compiled, or loaded by a .pth file before anything could be watched
                copied = [path for path, _ in self.locator.originals(location, name)]
                self._reads.update(self.locator.own(location) or copied)
            case ["read", location]:
                self._reads.update(self._paths_read(location))
            case ["list", location]:
                self._listings.update(filter(None, [self.locator.folder(location)]))
            case ["process", pid]:
                self.processes.add(int(pid))
            case ["launch", followed, folder, *words]:
                self.gaps += filter(None, [blind_spot(words, folder, followed == "yes")])
                self._add_arguments(words, folder)
            case ["lost", reason]:
                self.gaps.append(reason)
            case _:
                self.gaps.append("the recorder's log is damaged")

    def _add_arguments(self, words: Sequence[str], folder: str) -> None:
        """A compiler's sources, a server's settings and a linter's targets may be opened outside Python."""
        for word in {*words, *" ".join(words).split()}:
            named = os.path.join(folder, word.rpartition("=")[2].removeprefix("-I").strip("'\";"))
            if not word or not os.path.exists(named):
                continue
            files = self.locator.own(named)
            self._reads.update(path for path in files if not path.endswith(".py"))
            if not is_python(words[0]):
                self._arguments.update(filter(None, [*files, self.locator.folder(named)]))

    def _paths_read(self, location: str) -> list[str]:
        return self.locator.own(location) or [path for path, same in self.locator.originals(location, "") if same]

    def trace(self, key: TraceKey, gap: str | None) -> Trace:
        calls: dict[str, set[int]] = defaultdict(set)
        reads = set(self._reads)
        for location in self._modules.keys() | self._lines.keys():
            for path, same in self._sources(location):
                if same:
                    calls[path].update(self._lines.get(location, ()))
                else:
                    reads.add(path)  # its lines mean nothing here, so all of it counts as used
        unseen = None if key[0] in calls else "the recorder did not see the file run"
        return Trace(
            *key,
            calls={path: sorted(lines) for path, lines in calls.items()},
            reads=sorted(reads),
            listings=sorted(self._listings),
            arguments=sorted(self._arguments),
            gap=gap or next(iter(self.gaps), unseen),
        )

    def _sources(self, location: str) -> list[tuple[str, bool]]:
        if own := self.locator.own(location):
            return [(path, True) for path in own]
        names = self._modules.get(location) or [""]
        return [original for name in names for original in self.locator.originals(location, name)]
