"""A repository with its settings and cache: where every analysis starts."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from ..core.cache import Cache
from ..core.config.reading import MAX_CONFIG_BYTES, Table, merge_settings, read_settings, settings_file
from ..core.config.settings import Config, SuiteRule
from ..core.errors import InputError
from ..core.files import read_within
from ..core.git.repository import Repository
from ..core.git.snapshot import FileChange, Snapshot, diff
from ..core.progress import Progress, no_progress
from ..core.text import nearest
from ..depgraph.python.layout import Layout, declaring_files, read_layout
from ..depgraph.python.modules import ModuleMap
from ..depgraph.version import cache_key
from . import presets
from .registry.assembly import assemble_registry
from .registry.discovery import Search, Start, find_tests
from .registry.model import Registry
from .registry.registrations import read_declared

if TYPE_CHECKING:
    from ..depgraph.index.lookup import Index


class Change(msgspec.Struct, frozen=True):
    """`base` is None where the two sides have no known common ancestor; `problem` then says why."""

    base: Snapshot | None
    head: Snapshot
    files: list[FileChange]
    problem: str | None = None
    hypothetical: bool = False  # the files are only supposed to change, in every way

    @classmethod
    def between(cls, base: Snapshot, head: Snapshot) -> Change:
        return cls(base, head, diff(base, head))

    @classmethod
    def of_files(cls, head: Snapshot, names: Iterable[str]) -> Change:
        """A change to the named files, and to every file in the named folders."""
        paths: set[str] = set()
        for name in names:
            found = [name] if name in head.files else [p for p in head.files if name == "." or p.startswith(f"{name}/")]
            if not found:
                close = nearest(name, head.files, cutoff=0.7)
                remedy = f"Did you mean {close[0]}?" if close else "Give paths from the repository's root."
                raise InputError(f"There is no file or folder `{name}` in {head.label}.", remedy)
            paths.update(found)
        files = [FileChange(path, head.files[path], head.files[path]) for path in sorted(paths)]
        return cls(head, head, files, hypothetical=True)


class Project:
    """Remembers its latest few snapshots and indexes, so ask it again rather than keep them."""

    def __init__(
        self, repo: Repository, config: Config, cache: Cache | None = None, progress: Progress = no_progress
    ) -> None:
        self.repo = repo
        self.config = config
        self.cache = cache or Cache()
        self.progress = progress
        # Suites that a higher layer finds in CI files, given the test paths. Configured rules adjust them.
        self.found_suites: Callable[[Snapshot, list[str]], list[SuiteRule]] = lambda snapshot, tests: []
        # And what the commands in those files give to pytest.
        self.ci_searches: Callable[[Snapshot], list[Search]] = lambda snapshot: []
        self._snapshot: Callable[[str | None], Snapshot] = lru_cache(8)(lambda commit: Snapshot.of(repo, commit))
        self.layout: Callable[[Snapshot], Layout] = lru_cache(8)(self._layout)
        self.modules: Callable[[Snapshot], ModuleMap] = lru_cache(4)(self._modules)
        self.tests: Callable[[Snapshot], dict[str, Start]] = lru_cache(8)(self._tests)
        self.registry: Callable[[Snapshot], Registry] = lru_cache(4)(self._registry)
        self.index: Callable[[Snapshot], Index] = lru_cache(2)(self._index)

    @classmethod
    def open(
        cls,
        folder: str | os.PathLike[str] = ".",
        *,
        head: str | None = None,
        config: str | os.PathLike[str] | None = None,
        cache: Cache | None = None,
        progress: Progress = no_progress,
        files: Snapshot | None = None,
    ) -> Project:
        """Settings come from the file `config`, or else from `head`: in CI, name the default branch there.

        `files` stands for the working tree where there is no git.
        """
        project = cls(files.repo if files else Repository.open(folder), Config(), cache, progress)
        if files:
            project._snapshot = lambda commit: files
        snapshot = project.snapshot(head)
        settings = _settings_in(snapshot) if config is None else _settings_at(Path(config))
        preset = settings.get("preset") or presets.detect(snapshot.files)
        project.config = merge_settings(presets.load(preset), settings, {"preset": preset})
        return project

    def snapshot(self, revision: str | None) -> Snapshot:
        """The files at `revision`. None is the working tree, as it was when first asked for."""
        return self._snapshot(None if revision is None else self.repo.resolve(revision))

    def change(self, base: str | None = None, head: str | None = None, merged: bool = False) -> Change:
        """What `head` changes since it left `base`; with `merged`, what merging it changes in `base`."""
        after = self.snapshot(head)
        tip = after.commit or self.repo.find("HEAD")
        if tip is None:
            return Change(None, after, [], "The repository has no commit yet, so there is nothing to compare with.")
        name = base or self.repo.default_branch()
        if not base and name == "HEAD" and self.repo.may_lack_default_branch():
            remedy = "Fetch it, as with `git fetch origin main:main`, or name a --base."
            return Change(None, after, [], f"This clone has one branch, which may not be the default one. {remedy}")
        target = self.repo.find(name)
        if target is None and not (self.repo.is_shallow() and self.repo.find(name.rstrip("^~0123456789") or name)):
            target = self.repo.resolve(name)
        fork = self.repo.merge_base(target, tip) if target else None
        if target is None or fork is None:
            remedy = "Run `git fetch --unshallow`." if self.repo.is_shallow() else "Name a related --base."
            return Change(None, after, [], f"`{name}` and {after.label} have no merge base in this clone. {remedy}")
        if merged and fork != target:
            tree = self.repo.merge_tree(target, after.commit or self.repo.commit_working_tree())
            return Change.between(self._snapshot(target), Snapshot(self.repo, tree, after.commit))
        return Change.between(self._snapshot(fork), after)

    def _layout(self, snapshot: Snapshot) -> Layout:
        paths = declaring_files(snapshot.files)
        key = cache_key("layout", [(path, snapshot.files[path]) for path in paths])
        if stored := self.cache.get(key):
            return msgspec.msgpack.decode(stored, type=Layout)
        layout = read_layout(snapshot.read_many(paths))
        self.cache.put(key, msgspec.msgpack.encode(layout))
        return layout

    def _modules(self, snapshot: Snapshot) -> ModuleMap:
        return ModuleMap(snapshot.files, self.layout(snapshot), self.config.source_roots)

    def _tests(self, snapshot: Snapshot) -> dict[str, Start]:
        searches = [] if self.config.tests else self.ci_searches(snapshot)
        return find_tests(snapshot, self.config, self.layout(snapshot), searches)

    def _registry(self, snapshot: Snapshot) -> Registry:
        paths = list(self.tests(snapshot))
        config = msgspec.structs.replace(self.config, suites=(*self.found_suites(snapshot, paths), *self.config.suites))
        return assemble_registry(snapshot, self.tests(snapshot), config, self.cache)

    def _index(self, snapshot: Snapshot) -> Index:
        from ..depgraph.index.lookup import Index

        config = self.config
        tests = list(self.tests(snapshot))
        settings = config.source_roots, config.edges, config.other_hardware, config.boundaries
        key = cache_key("index", snapshot.key, tests, settings)
        stored = self.cache.get(key)
        if stored is None:
            from ..depgraph.index.build import build_index
            from .ranking.vocabulary import Vocabulary

            def read_tests() -> None:
                read_declared(snapshot, tests, config.registration, self.cache)
                Vocabulary(snapshot, tests, self.cache)

            modules = self.modules(snapshot)
            stored = build_index(snapshot, modules, tests, config, self.cache, self.progress, read_tests)
            self.cache.put(key, stored)
        return Index(stored)


def _settings_at(path: Path) -> Table:
    return read_settings(str(path), read_within(path, MAX_CONFIG_BYTES >> 20, "Check the path given to --config."))


def _settings_in(snapshot: Snapshot) -> Table:
    return read_settings(name, snapshot.read(name)) if (name := settings_file(snapshot)) else {}
