"""Opens a project with everything that the lower layers cannot add themselves."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from ..core.cache import Cache
from ..core.config.settings import Config, SuiteRule
from ..core.git.snapshot import Snapshot
from ..core.progress import Progress, no_progress
from ..depgraph.version import cache_key, source_version
from ..suites.project import Project

_CI_FOLDERS = (".github/workflows/", ".buildkite/")
_NAMED_BY_LINE = re.compile(r"-\d+$")


class _Found(msgspec.Struct):
    rules: list[SuiteRule]
    read: dict[str, str | None]  # the blob of each file that they come from


def open_project(
    folder: str | os.PathLike[str] = ".",
    *,
    head: str | None = None,
    config: str | os.PathLike[str] | None = None,
    cache: Cache | None = None,
    progress: Progress = no_progress,
    files: Snapshot | None = None,
) -> Project:
    """`Project.open`, where a repository that declares no suites gets those of its CI files."""
    project = Project.open(folder, head=head, config=config, cache=cache, progress=progress, files=files)
    if not project.config.registration and not any(rule.tests for rule in project.config.suites):
        project.found_suites = lambda snapshot, tests: _found_suites(project, snapshot, tests)
        project.config = _with_current_names(project.config, project.snapshot(head))
    return project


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
    from ..workflows.simulation import Simulation

    return {step.name_by_line: step.name for step in Simulation(snapshot).steps if step.name_by_line in names}


def _found_suites(project: Project, snapshot: Snapshot, tests: list[str]) -> list[SuiteRule]:
    files = snapshot.files
    if not has_ci_files(snapshot):
        return []
    inputs = sorted(item for item in files.items() if item[0].startswith(_CI_FOLDERS) or item[0].endswith(".sh"))
    version = source_version(Path(__file__).parent.parent / "workflows")
    key = cache_key("found suites", inputs, tests, project.layout(snapshot), version=version)
    if stored := project.cache.get(key):
        found = msgspec.msgpack.decode(stored, type=_Found)
        if all(files.get(path) == blob for path, blob in found.read.items()):
            return found.rules
    from ..workflows.ci_suites import ci_suites
    from ..workflows.simulation import Simulation

    simulation = Simulation(snapshot)
    rules = ci_suites(simulation, tests, project.layout(snapshot))
    read = {path: files.get(path) for path in simulation.sources.read}
    project.cache.put(key, msgspec.msgpack.encode(_Found(rules, read)))
    return rules
