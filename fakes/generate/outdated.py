"""The generated fakes of a snapshot that no longer match their classes."""

from __future__ import annotations

from collections.abc import Collection, Iterator

import msgspec

from ...core.errors import InputError
from ...core.findings import Finding
from ...core.git.snapshot import Snapshot
from ...depgraph.version import cache_key
from ...suites.project import Change, Project
from .generator import Draft, Generator, generated_files
from .reach import Reach

RULE = "outdated-fake"
_FIXES = {
    "stale": "Run `suitegate fakes generate`.",
    "edited": "Move the edit below the markers, then run `suitegate fakes generate --force`.",
}


def outdated_fakes(project: Project, snapshot: Snapshot, only: Collection[str] | None = None) -> list[Finding]:
    paths = _listed(project, snapshot) if only is None else generated_files(snapshot, only)
    return [finding for finding, _ in _outdated(project, snapshot, paths)]


def newly_outdated_fakes(project: Project, change: Change, only: Collection[str] | None = None) -> list[Finding]:
    """A fake that was out of date in the base is reported only if the change adds to that."""
    changed = [file.path for file in change.files if file.path.endswith(".py")]
    if change.base is None or not changed:
        return []
    kept = [] if only is not None else [path for path in _listed(project, change.base) if path not in changed]
    found = list(
        _outdated(project, change.head, kept + generated_files(change.head, changed if only is None else only))
    )
    earlier = [finding.path for finding, _ in found if finding.path in change.base.files]
    known = {(finding.path, wanted) for finding, wanted in _outdated(project, change.base, earlier)}
    return [finding for finding, wanted in found if (finding.path, wanted) not in known]


def redraft(project: Project, snapshot: Snapshot, path: str) -> Draft:
    return _generator(project, snapshot).redraft_stored(path)


def _generator(project: Project, snapshot: Snapshot) -> Generator:
    return Generator(snapshot, project.modules(snapshot), Reach(project, snapshot))


def _listed(project: Project, snapshot: Snapshot) -> list[str]:
    """Cached, since it reads every Python file and each pull request asks about the same base."""
    key = cache_key("generated fakes", snapshot.key)
    if (stored := project.cache.get(key)) is None:
        project.cache.put(key, stored := msgspec.msgpack.encode(generated_files(snapshot)))
    return msgspec.msgpack.decode(stored, type=list[str])


def _outdated(project: Project, snapshot: Snapshot, paths: list[str]) -> Iterator[tuple[Finding, str]]:
    """Each finding, with what would have to change."""
    if not paths:
        return
    generator = _generator(project, snapshot)
    for path in paths:
        try:
            draft = generator.redraft_stored(path)
        except InputError as error:
            message = f"the generated fake cannot be made again: {error.message.rstrip('.')}"
            yield Finding(RULE, "error", message, path, 1, fix=error.remedy), message
            continue
        if draft.state != "current":
            recipe, line = draft.new.recipe, draft.new.before.count("\n") + 1
            problem = (
                "was edited between its markers" if draft.state == "edited" else f"no longer matches {recipe.qualname}"
            )
            finding = Finding(
                RULE, "error", f"{recipe.name} {problem}", path, line, files=(recipe.source,), fix=_FIXES[draft.state]
            )
            yield finding, draft.new.code
