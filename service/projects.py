"""Opens a project with everything that the lower layers cannot add themselves."""

import os
from pathlib import Path

import msgspec

from ..core.cache import Cache
from ..core.config import SuiteRule
from ..core.progress import Progress, no_progress
from ..core.snapshot import Snapshot
from ..depgraph.version import cache_key, source_version
from ..suites.project import Project


def open_project(
    folder: str | os.PathLike[str] = ".",
    *,
    head: str | None = None,
    config: str | os.PathLike[str] | None = None,
    cache: Cache | None = None,
    progress: Progress = no_progress,
) -> Project:
    """`Project.open`, where a repository that declares no suites gets those of its Buildkite pipelines."""
    project = Project.open(folder, head=head, config=config, cache=cache, progress=progress)
    if not project.config.registration and not any(rule.tests for rule in project.config.suites):
        project.found_suites = lambda snapshot, tests: _pipeline_suites(project, snapshot, tests)
    return project


def _pipeline_suites(project: Project, snapshot: Snapshot, tests: list[str]) -> list[SuiteRule]:
    if not any(path.startswith(".buildkite/") for path in snapshot.files):
        return []
    read = sorted(item for item in snapshot.files.items() if item[0].endswith((".yaml", ".yml", ".sh", "Makefile")))
    version = source_version(Path(__file__).parent.parent / "workflows")
    key = cache_key("pipeline suites", read, tests, project.layout(snapshot), version=version)
    if stored := project.cache.get(key):
        return msgspec.msgpack.decode(stored, type=list[SuiteRule])
    from ..workflows.ci_suites import ci_suites

    rules = ci_suites(snapshot, tests, project.layout(snapshot))
    project.cache.put(key, msgspec.msgpack.encode(rules))
    return rules
