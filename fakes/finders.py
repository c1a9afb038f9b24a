"""The two places where source is found: a git snapshot, and this interpreter's import path."""

from __future__ import annotations

import posixpath
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..core.git.snapshot import Snapshot
    from ..depgraph.python.modules import ModuleMap

# What these modules' names do is known; their source would only obscure it.
_KNOWN_BY_NAME = frozenset({"abc", "contextlib", "dataclasses", "enum", "functools", "typing", "typing_extensions"})


class SnapshotFinder:
    def __init__(self, snapshot: Snapshot, modules: ModuleMap) -> None:
        self.snapshot = snapshot
        self.modules = modules

    def locate(self, dotted: str, importer: str | None) -> str | None:
        return next(iter(self.modules.resolve(dotted, importer or "")), None)

    def name_of(self, path: str) -> str:
        return self.modules.name_of(path)

    def exists(self, path: str) -> bool:
        return path in self.snapshot.files

    def read(self, path: str) -> bytes:
        return self.snapshot.read(path)


class ImportPathFinder:
    """Finds what `import` would, without running even a package's `__init__.py`."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}  # by path without suffix: the module or package that it is
        self._stamps: dict[str, tuple[int, int] | None] = {}
        self._import_path = list(sys.path)

    def is_current(self) -> bool:
        """Whether the import path, and every file read so far, are as they were."""
        return self._import_path == sys.path and all(_stamp(path) == stamp for path, stamp in self._stamps.items())

    def locate(self, dotted: str, importer: str | None) -> str | None:
        top, *rest = dotted.split(".")
        if top in _KNOWN_BY_NAME or not top:
            return None
        if loaded := self.file_of_loaded(dotted):
            return loaded
        file, folders = _top_level(top)
        for part in rest:
            files = (path for folder in folders for path in (folder / part / "__init__.py", folder / f"{part}.py"))
            file = next((path for path in files if path.is_file()), None)
            folders = [folder / part for folder in folders]
        return self._remember(file, dotted) if file else None

    def file_of_loaded(self, dotted: str) -> str | None:
        """The source file of a module that is already imported."""
        file = getattr(sys.modules.get(dotted), "__dict__", {}).get("__file__")
        is_source = isinstance(file, str) and file.endswith(".py") and Path(file).is_file()
        return self._remember(Path(str(file)), dotted) if is_source else None

    def _remember(self, file: Path, dotted: str) -> str:
        path = file.absolute().as_posix()
        stem, parts = _stem(path), dotted.split(".")
        while parts:
            self._names.setdefault(stem, ".".join(parts))
            stem, parts = posixpath.dirname(stem), parts[:-1]
        return path

    def name_of(self, path: str) -> str:
        stem, below = _stem(path), []
        while stem not in self._names and posixpath.basename(stem):
            stem, last = posixpath.split(stem)
            below.insert(0, last)
        return ".".join([self._names[stem], *below] if stem in self._names else below[-1:])

    def exists(self, path: str) -> bool:
        return Path(path).is_file()

    def read(self, path: str) -> bytes:
        self._stamps[path] = _stamp(path)
        return Path(path).read_bytes()


def _top_level(name: str) -> tuple[Path | None, list[Path]]:
    """A top-level module's source file, and the folders of its submodules."""
    try:
        spec = find_spec(name)
    except (ImportError, ValueError):  # a stub in `sys.modules` has no spec
        spec = None
    if spec is None:
        return None, []
    origin = Path(spec.origin) if spec.origin and spec.origin.endswith(".py") else None
    return origin if origin and origin.is_file() else None, [Path(f) for f in spec.submodule_search_locations or ()]


def _stem(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__")


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
