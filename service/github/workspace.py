"""What every handler works with: the client, a clone, and the project as the default branch configures it."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ...core.cache import Cache
from ...core.config.github import GitHubSettings, RunsOn
from ...core.errors import InputError
from ...core.git.repository import MergeConflict
from ...suites.project import Change, Project
from ..planning.projects import open_project
from .client import Client
from .clone import Clone
from .recordings import RECORDING_FILE, Recordings
from .records import Pull
from .runners import parse_runner

if TYPE_CHECKING:
    from ..escapes.incident import Tracked
    from ..escapes.records import Postmortem
    from ..planning.planner import Planned
    from ..runs.records import Run

_HOSTED = {"cpu": "ubuntu-latest", "default": "ubuntu-latest"}


class Workspace:
    """Make one for each event: it keeps the default branch where it first saw it.

    `known_runs` gives runs that were stored earlier, and `on_incident` hears of each change to an incident.
    """

    def __init__(
        self,
        client: Client,
        clone: Clone,
        cache: Cache | None = None,
        known_runs: Callable[[], Iterable[Run]] = tuple,
        on_incident: Callable[[Tracked, Postmortem | None], object] = lambda tracked, postmortem: None,
    ) -> None:
        self.client = client
        self.clone = clone
        self.cache = cache or Cache()
        self.known_runs = known_runs
        self.on_incident = on_incident
        self._everything: str | None = None

    @cached_property
    def main(self) -> str:
        """The default branch's commit."""
        return self.tip(self.client.default_branch)

    @cached_property
    def project(self) -> Project:
        return self._open(self.main)

    def open_for(self, commit: str) -> Project:
        """The project. If the default branch's settings are broken, the change that mends them must still be tested."""
        main = self.main
        try:
            return self.project
        except InputError as error:
            self._everything = f"The settings at {main[:10]} cannot be used: {error.message}"
            self.project = self._open(commit)
            return self.project

    def _open(self, commit: str) -> Project:
        repo = self.clone.repo
        return open_project(repo.root or repo.git_dir, head=commit, cache=self.cache)

    @property
    def settings(self) -> GitHubSettings:
        return self.project.config.github

    def tip(self, branch: str) -> str:
        if (commit := self.clone.branch(branch)) is None:
            raise InputError(f"The branch `{branch}` is not on GitHub.", "It may have been deleted or renamed.")
        return commit

    def runs_on(self, runner: str) -> RunsOn:
        return self.settings.runners.get(runner) or _HOSTED.get(runner) or parse_runner(runner)

    def change(self, base: str, head: str, *, merged: bool = False) -> Change:
        """What `head` changes since it left `base`. With `merged`, what merging it would change, if it merges."""
        self.clone.merge_base(self.clone.need(base), self.clone.need(head))
        try:
            return self.project.change(base, head, merged)
        except MergeConflict:
            return self.project.change(base, head)

    def pull_change(self, pull: Pull) -> Change:
        """What CI tests: the pull request merged into its base, which for a stacked one is its parent."""
        base = self.clone.branch(pull.base.ref) if pull.merged_at is None else None
        return self.change(base or pull.base.sha, pull.head.sha, merged=True)

    def plan(
        self,
        change: Change,
        labels: Sequence[str] | None = None,
        backends: Sequence[str] = (),
        everything: str | None = None,
        *,
        nightly: bool = False,
        defer: bool = True,
    ) -> Planned:
        from ..planning.planner import make_plan
        from ..runs.records import RunRecords

        recording, warnings = self._recording if change.base else (None, [])
        history = list(self.known_runs())
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, RECORDING_FILE)
            file.write_bytes(recording or b"")
            planned = make_plan(
                self.project,
                change,
                backends=backends or self.settings.backends,
                labels=labels,
                drift=True,
                repairs=True,
                budget=self.settings.budget,
                defer=defer,
                recordings=[file] if recording else [],
                history=RunRecords(runs=history) if history else None,
                everything=everything or self._everything,
                nightly=nightly,
                against_today=True,
            )
        said = (*(warning.replace(f"{folder}{os.sep}", "") for warning in planned.plan.warnings), *warnings)
        return replace(planned, plan=replace(planned.plan, warnings=said))

    @cached_property
    def _recording(self) -> tuple[bytes | None, list[str]]:
        """The newest store, and warnings."""
        try:
            return self.recordings.newest_store(), []
        except InputError as error:
            return None, [f"No recording is used. {error.message}"]

    @cached_property
    def recordings(self) -> Recordings:
        return Recordings(self.client, self.clone, self.cache, self.settings.workflow, self.main)
