"""The files of a folder, for a checkout that was unpacked from an archive on a machine without git."""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from .repository import Repository
from .snapshot import MAX_FILE_BYTES, Snapshot


class Folder(Snapshot):
    """It has no history, and a file's id is made of its size and time, so that listing reads nothing."""

    def __init__(self, root: Path) -> None:
        super().__init__(Repository(root / ".git", root), None)
        self._root = root

    def read_many(self, paths: Iterable[str]) -> dict[str, bytes]:
        found = {path: self._root / path for path in paths if path in self.files}
        return {path: file.read_bytes() for path, file in found.items() if file.stat().st_size <= MAX_FILE_BYTES}

    @cached_property
    def _listing(self) -> tuple[dict[str, str], dict[str, str], frozenset[str]]:
        files = {}
        for folder, inner, names in os.walk(self._root):
            inner[:] = [name for name in inner if name != ".git"]
            for file in filter(Path.is_file, (Path(folder, name) for name in names)):
                status = file.stat()
                path = os.fsencode(file.relative_to(self._root).as_posix()).decode(errors="replace")
                files[path] = f"{self._root} {path} {status.st_size} {status.st_ctime_ns}"
        return dict(sorted(files.items())), {}, frozenset()
