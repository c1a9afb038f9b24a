"""Writes, refreshes and checks the files of generated fakes."""

from __future__ import annotations

import ast
import difflib
import io
import os
import posixpath
import re
import tokenize
from collections.abc import Iterable
from dataclasses import dataclass, replace
from importlib.util import decode_source
from pathlib import Path
from typing import Literal

from ...core.errors import InputError
from ...core.files import write_file
from ...core.git.snapshot import Snapshot
from ...depgraph.python.modules import ModuleMap
from ...depgraph.python.parsing import Unparsable, parse
from ...depgraph.python.syntax import Function, last_name
from ..finders import SnapshotFinder
from ..interface.reader import Interfaces
from ..sources import Class, Sources
from .module import SHARED_BASE, SHARED_HEAD, FakeModule, fake_name, shared_base
from .reach import Reach, Used
from .region import MARKER, FakeFile, Recipe, read_fake_file
from .search import find_class, find_consumer
from .usage import names_used

_ROUNDS = 5  # each new member may lead the tests on to more
State = Literal["current", "missing", "stale", "edited"]


@dataclass(frozen=True)
class Draft:
    """A fake as it should be, beside what its file holds now."""

    path: Path
    new: FakeFile
    old: FakeFile | None
    warnings: list[str]
    shared: bool = False  # it imports its base from a file beside it
    base_is_current: bool = True

    @property
    def base_path(self) -> Path:
        return self.path.with_name(f"{SHARED_BASE}.py")

    @property
    def state(self) -> State:
        if self.old is None:
            return "missing"
        if self.old.edited:
            return "edited"
        return "current" if self.old.means_the_same(self.new) and self.base_is_current else "stale"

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
        if not self.base_is_current:
            if SHARED_HEAD.encode() not in (_bytes_at(self.base_path) or SHARED_HEAD.encode()):
                raise InputError(
                    f"{self.base_path} exists, and suitegate did not write it.", "Choose another --output."
                )
            write_file(self.base_path, shared_base())
        try:
            _replace_file(self.path.resolve(), self.new.text())
        except OSError as error:
            raise InputError(f"{self.path} cannot be written: {error.strerror}.", "Choose another --output.") from None
        except UnicodeEncodeError as error:
            raise InputError(
                f"{self.path} declares the encoding {error.encoding}, which cannot hold this fake.", "Save it as UTF-8."
            ) from None


class Generator:
    """Without `reach`, tests are not followed, and a fake holds the whole class or what `used_by` names."""

    def __init__(self, snapshot: Snapshot, modules: ModuleMap, reach: Reach | None = None) -> None:
        self.snapshot = snapshot
        self.modules = modules
        self.reach = reach
        self.sources = Sources(SnapshotFinder(snapshot, modules))
        self.interfaces = Interfaces(self.sources)

    def draft(
        self,
        target: str,
        path: Path | None = None,
        real: bool | None = None,
        used_by: tuple[str, ...] = (),
        tests: tuple[str, ...] = (),
        whole: bool = False,
    ) -> Draft:
        """The fake of `target` for the file `path`. Options that are not given stay as that file has them."""
        cls = find_class(self.sources, self.snapshot, target)
        here = Path(f"fake_{_snake_case(cls.node.name)}.py")
        path = path or (here if here.exists() else self._earlier_file(cls))
        old = _read(path) if path else None
        if old and old.recipe.qualname != cls.qualname and self._exists(old.recipe.target):
            raise InputError(
                f"{path} holds the fake of {old.recipe.qualname}, not of {cls.qualname}.",
                "Choose another --output.",
            )
        if self.reach and not (old or tests or used_by or whole):
            inherited = {name for layer in self.interfaces.layers(cls)[1:] for name in layer.members}
            found = self.reach.importers((path or here).name)
            tests = tuple(found or self.reach.imitators(self.interfaces.of(cls), inherited))
        path = path or self._default_path(here, list(tests))
        if old is None:
            self._check_collector(path, list(tests))
        earlier = old.recipe if old else Recipe("", "", fake_name(cls), real=bool(tests))
        anew = bool(tests or used_by or whole)
        real = earlier.real or bool(tests) if real is None else real
        scope = (used_by, tests) if anew else (earlier.used_by, earlier.tests)
        recipe = Recipe(cls.module.path, cls.qualname, earlier.name, real, *scope)
        draft = self._draft(cls, recipe, path, self._place(path), old, keep=not anew)
        return replace(draft, base_is_current=self._holds_base(draft, _bytes_at(draft.base_path)))

    def _draft(
        self, cls: Class, recipe: Recipe, path: Path, place: str | None, old: FakeFile | None, keep: bool
    ) -> Draft:
        """`place` is the path within the repository. With `keep`, a small fake loses no member that the class has."""
        consumers = dict(find_consumer(self.sources, self.snapshot, consumer) for consumer in recipe.used_by)
        named = {name for symbol in consumers.values() for name in names_used(self.sources, symbol, cls)}
        recipe, interface = replace(recipe, used_by=tuple(sorted(consumers))), self.interfaces.of(cls)
        # An inline base needs the imports above the markers, which are the user's, so a file keeps its kind.
        shared = SHARED_BASE in old.code if old else bool(recipe.tests) and place is not None
        folder = posixpath.dirname(place or "")
        base = ("." * (self.modules.is_package(folder) or self.modules.in_library(folder)) + SHARED_BASE) * shared

        def write(used: Used) -> Draft:
            wanted = named | used.keys() if consumers or recipe.tests else None
            stubs = {name for name, given in used.items() if given}
            module = FakeModule(self.interfaces, cls, recipe.name, recipe.real, wanted, stubs, base)
            new = FakeFile(
                old.before if old else module.head(), recipe, module.code(), old.after if old else module.tail()
            )
            warnings = [f"{recipe.name} accepts any member, because {why}." for why in module.open_because]
            if wanted is not None and not wanted & interface.members.keys():
                warnings.append(f"{', '.join([*consumers, *recipe.tests])} uses no member of {cls.qualname}.")
            return Draft(path, new, old, warnings, shared)

        used = _members_of(old) if old and keep and recipe.tests else {}
        draft = write(used)
        if recipe.tests and self.reach:
            tests = sorted({*recipe.tests, *(self.reach.importers(place) if place else ())})
            for _ in range(_ROUNDS):
                is_stored = place in self.snapshot.files and draft.state == "current"
                files = {place: draft.new.text().encode()} if place and not is_stored else {}
                for name, given in self.reach.used(interface, tests, files).items():
                    used[name] = given and used.get(name, True)
                before, draft = draft, write(used)
                if before.new.code == draft.new.code:
                    break
        return draft

    def _place(self, path: Path) -> str | None:
        root, full = self.snapshot.repo.root, path.resolve()
        return full.relative_to(root.resolve()).as_posix() if root and full.is_relative_to(root.resolve()) else None

    def _on_disk(self, place: str) -> Path:
        return Path(os.path.relpath((self.snapshot.repo.root or Path()) / place))

    def _earlier_file(self, cls: Class) -> Path | None:
        name, notes = f"fake_{_snake_case(cls.node.name)}.py", f"# class: {cls.qualname}".encode()
        namesakes = [path for path in self.snapshot.files if posixpath.basename(path) == name]
        small = (
            self._on_disk(path)
            for path in generated_files(self.snapshot, namesakes)
            if notes in self.snapshot.read(path)
        )
        return next((path for path in small if (old := _read(path)) and old.recipe.tests), None)

    def _default_path(self, here: Path, tests: list[str]) -> Path:
        folder = self.reach.folder_for(tests, here.name) if self.reach and tests and self.snapshot.repo.root else None
        return here if folder is None else self._on_disk(posixpath.join(folder, here.name))

    def _check_collector(self, path: Path, tests: list[str]) -> None:
        if self.reach and (place := self._place(path)) and self.reach.must_be_a_test(place):
            folder = self.reach.folder_for(tests, path.name) if tests else None
            instead = f"such as {folder}/{path.name}" if folder else "among the helpers of the tests"
            raise InputError(
                f"Every Python file in {posixpath.dirname(place)} has to register as a test, "
                "so a fake there would stop the collector.",
                f"Choose another --output, {instead}.",
            )

    @staticmethod
    def _holds_base(draft: Draft, data: bytes | None) -> bool:
        try:
            return not draft.shared or (data is not None and ast.dump(parse(data)) == ast.dump(parse(shared_base())))
        except Unparsable:
            return False

    def redraft_stored(self, place: str) -> Draft:
        """As `redraft`, for a file of the snapshot."""
        try:
            old = read_fake_file(place, decode_source(self.snapshot.read(place)))
        except (SyntaxError, UnicodeDecodeError):
            old = None
        if old is None:
            raise InputError(f"{place} cannot be read.", "Restore it from git.")
        try:
            cls = find_class(self.sources, self.snapshot, old.recipe.target)
        except InputError as error:
            raise InputError(error.message, f"Run `suitegate fakes generate CLASS --output {place}`.") from None
        draft = self._draft(cls, replace(old.recipe, source=cls.module.path), Path(place), place, old, keep=True)
        base = draft.base_path.as_posix()
        return replace(draft, base_is_current=self._holds_base(draft, self.snapshot.read_many([base]).get(base)))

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


def generated_files(snapshot: Snapshot, among: Iterable[str] | None = None) -> list[str]:
    marker = re.compile(b"^" + MARKER.encode(), re.MULTILINE)
    contents = snapshot.read_many(path for path in (snapshot.files if among is None else among) if path.endswith(".py"))
    return sorted(path for path, data in contents.items() if MARKER.encode() in data and marker.search(data))


def _members_of(fake: FakeFile) -> Used:
    """What a fake holds already. A method that is no stub was needed as it is."""
    try:
        members = [member for cls in parse(fake.code).body if isinstance(cls, ast.ClassDef) for member in cls.body]
    except Unparsable:
        return {}
    fields = {last_name(member.target): True for member in members if isinstance(member, ast.AnnAssign)}
    return fields | {m.name: "raise _unset(" in ast.unparse(m) for m in members if isinstance(m, Function)}


def _bytes_at(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None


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
    write_file(path, encoded_like(path.read_bytes() if path.exists() else b"", text))


def encoded_like(old: bytes, text: str) -> bytes:
    encoding, _ = tokenize.detect_encoding(io.BytesIO(old).readline)
    return text.replace("\n", "\r\n" if b"\r\n" in old else "\n").encode(encoding)


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).strip("_").lower()
