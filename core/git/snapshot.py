"""The files of one commit, tree or working tree, and the difference between two."""

from __future__ import annotations

import hashlib
import os
import posixpath
import stat
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

import msgspec

from ..errors import InputError
from .repository import Repository, split_paths

PLAIN, EXECUTABLE, SYMLINK, SUBMODULE = "100644", "100755", "120000", "160000"
MAX_FILE_BYTES = 16 * 2**20
MAX_EDITED_BYTES = 256 * 2**20  # of edited and untracked files other than Python source
MAX_LINKED_FILES = 500_000
UNREADABLE = "is over the limit of 16 MiB, or absent from this clone"
_MAX_LINKS = 8
_REMEMBERED = 200


class FileChange(msgspec.Struct, frozen=True):
    """`old` and `new` are blob ids, None where the file is absent. A rename is a deletion and an addition."""

    path: str
    old: str | None
    new: str | None


class Snapshot:
    """`files` maps each path to its blob id; `modes` holds the modes other than a plain file's."""

    def __init__(self, repo: Repository, tree: str | None, commit: str | None = None) -> None:
        self.repo = repo
        self.tree = tree
        self.commit = commit
        self._unstored: dict[str, bytes | None] = {}  # edited files' contents; None is too large to keep
        self._recent: dict[str, bytes] = {}
        self._room = MAX_EDITED_BYTES

    @classmethod
    def of(cls, repo: Repository, revision: str | None) -> Snapshot:
        """The snapshot of `revision`. None means the working tree, or HEAD in a bare repository."""
        if revision is None and repo.root is not None:
            return cls(repo, None)
        commit = repo.resolve(revision or "HEAD")
        return cls(repo, repo.find(commit, "tree"), commit)

    @property
    def files(self) -> dict[str, str]:
        return self._listing[0]

    @property
    def modes(self) -> dict[str, str]:
        return self._listing[1]

    @property
    def linked(self) -> frozenset[str]:
        """The paths that reach their content through a symbolic link."""
        return self._listing[2]

    @cached_property
    def key(self) -> str:
        """Equal keys mean equal contents."""
        return self.tree or hashlib.sha256(msgspec.msgpack.encode(self._listing, order="sorted")).hexdigest()

    @property
    def label(self) -> str:
        return (self.commit or self.tree or "")[:10] or "the working tree"

    def with_contents(self, contents: Mapping[str, bytes]) -> Snapshot:
        """These files with some replaced or added. Nothing is written to the repository."""
        edited = Snapshot(self.repo, self.tree, self.commit)
        edited._unstored = dict(self._unstored)
        algorithm = "sha256" if len(next(iter(self.files.values()), "")) == 64 else "sha1"
        blobs = {path: edited._keep(data, algorithm) for path, data in contents.items()}
        edited._listing = self.files | blobs, self.modes, self.linked
        edited.key = hashlib.sha256(f"{self.key}+{sorted(blobs.items())}".encode()).hexdigest()
        return edited

    def is_regular(self, path: str) -> bool:
        return path in self.files and self.modes.get(path) not in (SYMLINK, SUBMODULE)

    def read(self, path: str) -> bytes:
        """A file's bytes. An absent path is a KeyError, and a file over MAX_FILE_BYTES an InputError."""
        if path not in self.files:
            raise KeyError(path)
        found = self.read_many([path])
        if path not in found:
            raise InputError(f"{path} {UNREADABLE}.", "Fetch it, split it, or ignore it.")
        return found[path]

    def read_many(self, paths: Iterable[str]) -> dict[str, bytes]:
        """The bytes of those of `paths` that are in this clone and within MAX_FILE_BYTES. A submodule is empty."""
        ids = {path: self.files[path] for path in paths if path in self.files}
        stored = {blob for path, blob in ids.items() if self.modes.get(path) != SUBMODULE}
        blobs: dict[str, bytes | None] = self._unstored | self._recent
        stored -= blobs.keys()
        if stored:
            self.repo.prefetch(self.tree or "HEAD^{tree}", stored)
            readable = {blob for blob, size in self.repo.blob_sizes(stored).items() if size <= MAX_FILE_BYTES}
            fresh = self.repo.read_blobs(sorted(readable))
            blobs |= dict.fromkeys(stored - readable) | fresh
            if len(fresh) <= _REMEMBERED:  # a change's files are asked for again and again
                self._recent = fresh
        return {path: data for path, blob in ids.items() if (data := blobs.get(blob, b"")) is not None}

    @cached_property
    def _listing(self) -> tuple[dict[str, str], dict[str, str], frozenset[str]]:
        command = ("ls-tree", "-rz", "--full-tree", self.tree) if self.tree else ("ls-files", "-sz")
        id_column = 2 if self.tree else 1
        files, modes = {}, {}
        for record in split_paths(self.repo.run(*command)):
            columns, _, path = record.partition("\t")
            files[path] = columns.split(" ")[id_column]
            if not columns.startswith(PLAIN):
                modes[path] = columns[:6]
        if not self.tree:
            self._overlay_edits(files, modes)
        return files, modes, self._follow_links(files, modes)

    def _follow_links(self, files: dict[str, str], modes: dict[str, str]) -> frozenset[str]:
        """A link to a file of the repository becomes a copy of it, and a link to a folder a copy of its files."""
        links = {path: files[path] for path, mode in modes.items() if mode == SYMLINK}
        blobs = self._unstored | self.repo.read_blobs(set(links.values()) - self._unstored.keys())
        targets = {
            path: posixpath.normpath(posixpath.join(path, "..", (blobs[blob] or b"").decode("utf-8", "replace")))
            for path, blob in links.items()
        }
        copies = {}
        plain = sorted(path for path in files if modes.get(path) not in (SYMLINK, SUBMODULE)) if links else []
        for path, target in targets.items():
            for _ in range(_MAX_LINKS):
                target = targets.get(target, target)
            if target in files and target not in links and modes.get(target) != SUBMODULE:
                copies[path] = files[target]
                del modes[path]
            elif not path.startswith(f"{target}/"):  # a link to a folder above it would never end
                inside = plain[bisect_left(plain, f"{target}/") : bisect_left(plain, f"{target}0")]  # `0` follows `/`
                copies |= {path + other[len(target) :]: files[other] for other in inside}
            if len(copies) > MAX_LINKED_FILES:
                raise InputError(
                    f"Symbolic links repeat more than {MAX_LINKED_FILES:,} files, counting up to {path}.",
                    "Remove some of the links to large folders.",
                )
        files |= copies
        return frozenset(copies)

    def _overlay_edits(self, files: dict[str, str], modes: dict[str, str]) -> None:
        assert self.repo.root
        edited = self.repo.run("diff", "--name-only", "--no-renames", "--no-ext-diff", "--ignore-submodules=none", "-z")
        untracked = self.repo.run("ls-files", "--others", "--exclude-standard", "-z")
        algorithm = self.repo.run("rev-parse", "--show-object-format").decode().strip()
        listed = edited + untracked
        for raw, name in zip(listed.split(b"\0"), split_paths(listed), strict=False):
            path, location = name.rstrip("/"), self.repo.root / os.fsdecode(raw)
            if location.is_symlink():
                modes[path] = SYMLINK
                files[path] = self._keep(os.fsencode(os.readlink(location)), algorithm)
            elif location.is_file():
                files[path] = self._keep_file(location, algorithm)
                if self._is_executable(location, modes.pop(path, PLAIN)):
                    modes[path] = EXECUTABLE
            elif (location / ".git").exists():
                modes[path], files[path] = SUBMODULE, f"edited {files.get(path, '')}"
            else:
                files.pop(path, None)
                modes.pop(path, None)

    def _is_executable(self, location: Path, staged_mode: str) -> bool:
        """As `git add` would have it."""
        on_disk, staged = bool(location.stat().st_mode & stat.S_IXUSR), staged_mode == EXECUTABLE
        return on_disk if on_disk != staged and self._trusts_file_modes else staged

    @cached_property
    def _trusts_file_modes(self) -> bool:
        return self.repo.attempt("config", "--type=bool", "core.fileMode").stdout.strip() != b"false"

    def _keep_file(self, location: Path, algorithm: str) -> str:
        try:
            status = location.stat()
            charge = 0 if location.suffix == ".py" else status.st_size
            if status.st_size <= MAX_FILE_BYTES and charge <= self._room:
                self._room -= charge
                return self._keep(location.read_bytes(), algorithm)
        except OSError as error:
            raise InputError(f"{location} cannot be read: {error.strerror}.", "Mend its permissions.") from None
        blob = f"large {status.st_size} {status.st_mtime_ns}"
        self._unstored[blob] = None
        return blob

    def _keep(self, data: bytes, algorithm: str) -> str:
        # The id is the hash of these bytes, so facts cached under it stay right even if the file is edited meanwhile.
        blob = hashlib.new(algorithm, b"blob %d\0%s" % (len(data), data)).hexdigest()
        self._unstored[blob] = data
        return blob


def diff(base: Snapshot, head: Snapshot) -> list[FileChange]:
    before, after = base.files, head.files
    paths = {path for path, _ in (before.items() ^ after.items()) | (base.modes.items() ^ head.modes.items())}
    return [FileChange(path, before.get(path), after.get(path)) for path in sorted(paths)]
