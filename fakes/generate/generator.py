"""Writes, refreshes and checks the files of generated fakes."""

from __future__ import annotations

import difflib
import io
import re
import tokenize
from dataclasses import dataclass, replace
from importlib.util import decode_source
from pathlib import Path
from typing import Literal

from ...core.errors import InputError
from ...core.files import write_file
from ...core.git.snapshot import Snapshot
from ...depgraph.python.modules import ModuleMap
from ..finders import SnapshotFinder
from ..interface.reader import Interfaces
from ..sources import Sources
from .module import FakeModule, fake_name
from .region import MARKER, FakeFile, Recipe, read_fake_file
from .search import find_class, find_consumer
from .usage import names_used

State = Literal["current", "missing", "stale", "edited"]


@dataclass(frozen=True)
class Draft:
    """A fake as it should be, beside what its file holds now."""

    path: Path
    new: FakeFile
    old: FakeFile | None
    warnings: list[str]

    @property
    def state(self) -> State:
        if self.old is None:
            return "missing"
        return "edited" if self.old.edited else "current" if self.old.means_the_same(self.new) else "stale"

    def diff(self) -> str:
        old = self.old.text() if self.old else ""
        lines = difflib.unified_diff(
            old.splitlines(), self.new.text().splitlines(), "now", "generated", lineterm="", n=1
        )
        return "\n".join(lines)

    def save(self, force: bool = False) -> None:
        if self.state == "edited" and not force:
            raise InputError(
                f"{self.path} was edited between its markers, and regenerating would lose that.",
                f"--check shows the edit. Move it into {self.new.recipe.name}, below the markers, then add --force.",
            )
        try:
            _replace_file(self.path.resolve(), self.new.text())
        except OSError as error:
            raise InputError(f"{self.path} cannot be written: {error.strerror}.", "Choose another --output.") from None
        except UnicodeEncodeError as error:
            raise InputError(
                f"{self.path} declares the encoding {error.encoding}, which cannot hold this fake.", "Save it as UTF-8."
            ) from None


class Generator:
    def __init__(self, snapshot: Snapshot, modules: ModuleMap) -> None:
        self.snapshot = snapshot
        self.sources = Sources(SnapshotFinder(snapshot, modules))
        self.interfaces = Interfaces(self.sources)

    def draft(
        self, target: str, path: Path | None = None, real: bool | None = None, used_by: tuple[str, ...] = ()
    ) -> Draft:
        """The fake of `target` for the file `path`. Options that are not given stay as that file has them."""
        cls = find_class(self.sources, self.snapshot, target)
        path = path or Path(f"fake_{_snake_case(cls.node.name)}.py")
        old = _read(path)
        if old and old.recipe.qualname != cls.qualname and self._exists(old.recipe.target):
            raise InputError(
                f"{path} holds the fake of {old.recipe.qualname}, not of {cls.qualname}.",
                "Choose another --output.",
            )
        real = bool(old and old.recipe.real) if real is None else real
        typed = used_by or (old.recipe.used_by if old else ())
        consumers = dict(find_consumer(self.sources, self.snapshot, consumer) for consumer in typed)
        used = {name for symbol in consumers.values() for name in names_used(self.sources, symbol, cls)}
        name = old.recipe.name if old else fake_name(cls)
        module = FakeModule(self.interfaces, cls, name, real, used if consumers else None)
        recipe = Recipe(cls.module.path, cls.qualname, name, real, tuple(sorted(consumers)))
        new = FakeFile(module.head(), recipe, module.code(), module.tail())
        warnings = [f"{name} accepts any member, because {why}." for why in module.open_because]
        if consumers and not used & self.interfaces.of(cls).members.keys():
            warnings.append(f"{', '.join(consumers)} uses no member of {cls.qualname}.")
        return Draft(path, replace(new, before=old.before, after=old.after) if old else new, old, warnings)

    def _exists(self, target: str) -> bool:
        try:
            find_class(self.sources, self.snapshot, target)
        except InputError:
            return False
        return True

    def redraft(self, path: Path) -> Draft:
        """The fake that a generated file asks for."""
        old = _read(path)
        if old is None:
            raise InputError(f"There is no generated fake at {path}.", "Name the CLASS to fake.")
        try:
            return self.draft(old.recipe.target, path)
        except InputError as error:
            remedy = f"If it moved or was renamed, run `suitegate fakes generate CLASS --output {path}`."
            raise InputError(f"{path}: {error.message}", f"{error.remedy} {remedy}".strip()) from None

    def generated_files(self) -> list[str]:
        marker = re.compile(b"^" + MARKER.encode(), re.MULTILINE)
        contents = self.snapshot.read_many(path for path in self.snapshot.files if path.endswith(".py"))
        return sorted(path for path, data in contents.items() if MARKER.encode() in data and marker.search(data))


def _read(path: Path) -> FakeFile | None:
    """None where there is nothing to keep."""
    try:
        text = decode_source(path.read_bytes())
    except FileNotFoundError:
        return None
    except (OSError, SyntaxError, UnicodeDecodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not text in UTF-8"
        raise InputError(f"{path} cannot be read: {reason}.", "Choose another --output.") from None
    found = read_fake_file(str(path), text)
    if found is None and text.strip():
        raise InputError(f"{path} exists, and is not a generated fake.", "Choose another --output, or delete it.")
    return found


def _replace_file(path: Path, text: str) -> None:
    """The file's encoding and line endings are kept."""
    old = path.read_bytes() if path.exists() else b""
    encoding, _ = tokenize.detect_encoding(io.BytesIO(old).readline)
    write_file(path, text.replace("\n", "\r\n" if b"\r\n" in old else "\n").encode(encoding))


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).strip("_").lower()
