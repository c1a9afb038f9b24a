"""The options that `select` and `why` share, and the plan that they stand for."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from ...core.errors import InputError
from .options import (
    ANY_PATH,
    PATH,
    base_option,
    config_option,
    head_option,
    merged_option,
    open_project,
    repo_option,
    stacked,
)

if TYPE_CHECKING:
    from ...core.git.snapshot import Snapshot
    from ...suites.project import Change, Project
    from ..planning.planner import Planned

planning_options = stacked(
    repo_option,
    base_option,
    head_option,
    merged_option,
    click.option(
        "--files", multiple=True, type=PATH, metavar="PATH...", help="Suppose that these files changed, in any way."
    ),
    click.option("--backend", "backends", multiple=True, metavar="NAME...", help="Only these, such as cuda or cpu."),
    click.option(
        "--label", "labels", multiple=True, metavar="NAME...", help="The pull request's labels.  [default: all]"
    ),
    click.option("--drift", is_flag=True, help="Also run every test whose fakes the change made stale."),
    click.option(
        "--budget", metavar="LIMIT", help="GPU minutes (90), a share (10%) or `filters`; the rest is deferred."
    ),
    click.option("--recording", "recordings", multiple=True, type=ANY_PATH, help="Narrow by what tests really ran."),
    click.option("--history", type=ANY_PATH, help="Run records, for real durations and failure rates."),
    config_option,
)


class PlanRequest(msgspec.Struct, frozen=True):
    repo: Path
    base: str | None
    head: str | None
    merged: bool
    files: Sequence[str]
    backends: Sequence[str]
    labels: Sequence[str]
    drift: bool
    budget: str | None
    recordings: Sequence[Path]
    history: Path | None
    config: Path | None

    def open(self) -> tuple[Project, Change]:
        from ...suites.project import Change

        project = open_project(self.repo, self.head, self.config)
        if not self.files:
            return project, project.change(self.base, self.head, self.merged)
        if self.base or self.merged:
            raise InputError("--files stands in for a diff.", "Leave out --base and --merged, or --files.")
        return project, Change.of_files(project.snapshot(self.head), [from_root(project, name) for name in self.files])

    def plan(self, project: Project, change: Change, against_today: bool = False) -> Planned:
        from ..planning.planner import make_plan

        history = None
        if self.history:
            from ..runs.records import load_runs

            history = load_runs(self.history)
        return make_plan(
            project,
            change,
            backends=[backend.lower() for backend in self.backends],
            labels=self.labels or None,
            drift=self.drift,
            budget=self.budget,
            recordings=self.recordings,
            history=history,
            against_today=against_today,
        )


def from_root(project: Project, name: str) -> str:
    """A path that exists from the current folder, as the repository spells it; any other as it was given."""
    root, location = project.repo.root, Path(os.path.abspath(name))
    if root and os.path.lexists(location) and (real := location.parent.resolve() / location.name).is_relative_to(root):
        return real.relative_to(root).as_posix()
    return name.replace("\\", "/").removeprefix("./").rstrip("/")


def symbol_from_root(project: Project, snapshot: Snapshot, symbol: str, *, here_first: bool = False) -> str:
    """`path::name` with its path from the root. A file of `snapshot` counts even if the working tree has lost it."""
    file, mark, name = symbol.partition("::")
    given, root = file.replace("\\", "/").removeprefix("./"), project.repo.root
    spellings = [from_root(project, file), given] if here_first else [given, from_root(project, file)]
    if root and (here := Path(os.path.abspath(given))).is_relative_to(root):
        spellings.append(here.relative_to(root).as_posix())
    return next((path for path in spellings if path in snapshot.files), file) + mark + name
