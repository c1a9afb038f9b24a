"""The CI files of one snapshot, and what is wrong with them."""

from collections.abc import Iterable
from typing import Any

from ...core.files import decode
from ...core.git.snapshot import Snapshot
from . import yamlfile
from .path_sets import PathSet
from .problems import Problem, Unreadable


class Sources:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.paths = PathSet(snapshot.files)
        self.problems: set[Problem] = set()
        self._bytes: dict[str, bytes] = {}
        self.read: set[str] = set()
        self._documents: dict[str, Any] = {}

    def fetch(self, paths: Iterable[str]) -> None:
        """Read many files with one call to git."""
        wanted = [path for path in paths if path in self.paths and path not in self._bytes]
        if wanted:
            too_large = b" " * (yamlfile.MAX_BYTES + 1)
            self._bytes |= dict.fromkeys(wanted, too_large) | self.snapshot.read_many(wanted)

    def data(self, path: str) -> bytes | None:
        if path.endswith(".sh") and path in self.paths and path not in self._bytes:
            self.fetch(each for each in self.paths.paths if each.endswith(".sh"))
        self.fetch([path])
        self.read.add(path)
        return self._bytes.get(path)

    def text(self, path: str) -> str | None:
        data = self.data(path)
        return None if data is None else decode(data).replace("\r\n", "\n")

    def document(self, path: str) -> Any:
        """A YAML file's content; None, with a problem noted, if it is broken."""
        if path not in self._documents:
            try:
                self._documents[path] = yamlfile.load(self.data(path) or b"")
            except Unreadable as error:
                self._documents[path] = None
                self.note(path, error.line, error.message)
        return self._documents[path]

    def was_read(self, path: str) -> bool:
        return path in self.read

    def note(self, path: str, line: int, message: str) -> None:
        self.problems.add(Problem(path, max(line, 1), message))
