"""Opens a project with everything that the lower layers cannot add themselves."""

import os
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

import msgspec

from ...core.cache import Cache
from ...core.config.settings import Config, SuiteRule
from ...core.errors import InputError
from ...core.git.snapshot import Snapshot
from ...core.progress import Progress, no_progress
from ...depgraph.version import cache_key, source_version
from ...suites.project import Project
from ...suites.registry.discovery import Search

if TYPE_CHECKING:
    from ...workflows.gates.simulation import Simulation

_CI_FOLDERS = (".github/workflows/", ".buildkite/")
_NAMED_BY_LINE = re.compile(r"-\d+$")


T = TypeVar("T")


class _Found(msgspec.Struct, Generic[T]):
    items: list[T]
    read: dict[str, str | None]  # the blob of each file that they come from
    listed: tuple[str, ...]  # the folders whose files a script lists
    listing: str


def open_project(
    folder: str | os.PathLike[str] = ".",
    *,
    head: str | None = None,
    config: str | os.PathLike[str] | None = None,
    cache: Cache | None = None,
    progress: Progress = no_progress,
    files: Snapshot | None = None,
) -> Project:
    """`Project.open`, where a repository that declares no tests or suites gets those of its CI files."""
    project = Project.open(folder, head=head, config=config, cache=cache, progress=progress, files=files)
    from_ci = _FromCi(project)
    project.ci_searches = from_ci.searches
    if not project.config.registration and not any(rule.tests for rule in project.config.suites):
        project.found_suites = from_ci.suites
        project.config = _with_current_names(project.config, project.snapshot(head))
    return project


def work_tree(project: Project) -> Path:
    if project.repo.root is None:
        raise InputError("A bare repository has no files to run.", "Pass a checkout with --repo.")
    return project.repo.root


def has_ci_files(snapshot: Snapshot) -> bool:
    return any(path.startswith(_CI_FOLDERS) for path in snapshot.files)


def current_suite_names(project: Project, snapshot: Snapshot, names: Sequence[str]) -> list[str]:
    """`names`, where one may be a Buildkite step's label with its line number."""
    renamed = _renamed(snapshot, names)
    known = {name for _, name in project.registry(snapshot).suites} if renamed else ()
    return [renamed[name] if renamed.get(name) in known and name not in known else name for name in names]


def _with_current_names(config: Config, snapshot: Snapshot) -> Config:
    text = msgspec.json.encode(config).decode()
    renamed = _renamed(snapshot, re.findall(r'"([\w.-]+)"', text))
    for old, new in renamed.items():
        text = text.replace(f'"{old}"', f'"{new}"')
    return msgspec.json.decode(text, type=Config) if renamed else config


def _renamed(snapshot: Snapshot, names: Sequence[str]) -> dict[str, str]:
    if not any(map(_NAMED_BY_LINE.search, names)) or not any(path.startswith(".buildkite/") for path in snapshot.files):
        return {}
    return {step.name_by_line: step.name for step in _simulate(snapshot).steps if step.name_by_line in names}


class _FromCi:
    """What a project's CI files say, cached for as long as the files that it was read from stay the same."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._simulation = lru_cache(1)(_simulate)

    def searches(self, snapshot: Snapshot) -> list[Search]:
        def read(simulation: "Simulation") -> list[Search]:
            from ...workflows.gates.ci_suites import ci_searches

            return ci_searches(simulation, self._project.layout(snapshot))

        return self._cached(_Found[Search], snapshot, [], read)

    def suites(self, snapshot: Snapshot, tests: list[str]) -> list[SuiteRule]:
        def read(simulation: "Simulation") -> list[SuiteRule]:
            from ...workflows.gates.ci_suites import ci_suites

            return ci_suites(simulation, tests, self._project.layout(snapshot))

        return self._cached(_Found[SuiteRule], snapshot, tests, read)

    def _cached(
        self, kind: type[_Found[T]], snapshot: Snapshot, tests: list[str], read: Callable[["Simulation"], list[T]]
    ) -> list[T]:
        files, cache = snapshot.files, self._project.cache
        if not has_ci_files(snapshot):
            return []
        inputs = sorted(item for item in files.items() if item[0].startswith(_CI_FOLDERS) or item[0].endswith(".sh"))
        version = source_version(Path(__file__).parents[2] / "workflows")
        key = cache_key("from ci", repr(kind), inputs, tests, self._project.layout(snapshot), version=version)
        if stored := cache.get(key):
            found = msgspec.msgpack.decode(stored, type=kind)
            same_files = all(files.get(path) == blob for path, blob in found.read.items())
            if same_files and _listing(snapshot, found.listed) == found.listing:
                return found.items
        simulation = self._simulation(snapshot)
        items, sources = read(simulation), simulation.sources
        listed = tuple(f"{folder}/".lstrip("/") for folder in sources.paths.listed_folders)
        found = _Found(items, {path: files.get(path) for path in sources.read}, listed, _listing(snapshot, listed))
        cache.put(key, msgspec.msgpack.encode(found))
        return items


def _listing(snapshot: Snapshot, folders: tuple[str, ...]) -> str:
    return cache_key("listing", sorted(path for path in snapshot.files if path.startswith(folders)))


def _simulate(snapshot: Snapshot) -> "Simulation":
    from ...workflows.gates.simulation import Simulation

    return Simulation(snapshot)
