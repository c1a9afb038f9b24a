"""A job is one stage of one delivery. This is what it works with."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property

import msgspec

from ....core.cache import Cache
from ...github.client import Client
from ...github.clone import Clone
from ...github.records import Event
from ...github.transport import Pacing
from ...github.workspace import Workspace
from ..settings import Settings
from ..storage.database import Database
from ..storage.incidents import Incidents
from ..storage.locks import lock_key
from ..storage.plans import Plans
from ..storage.runs import Runs
from ..storage.schema import held_locks
from .mirror import Mirror

_SETTLING = 30  # pauses, for GitHub to list what a dead job had just sent


class Job:
    def __init__(self, settings: Settings, repository: str, token: str, name: str, document: bytes) -> None:
        self.settings, self.repository, self.name = settings, repository, name
        self.event = msgspec.json.decode(document, type=Event)
        self.database = Database(settings, durable=False)
        self.plans = Plans(self.database, repository)
        self.runs = Runs(self.database, repository)
        self.known_runs = cache(self.runs.telling)
        self.incidents = Incidents(self.database, repository)
        self.mirror = Mirror(settings.folder, repository)
        self.client = Client(repository, token, settings.api_url, pacing=Pacing(settings.pause), lock=self._lock)
        self._token = token

    @property
    def is_app(self) -> bool:
        return bool(self.settings.app_id)

    @cached_property
    def workspace(self) -> Workspace:
        clone = Clone(self.mirror.open(), f"{self.settings.github_url}/{self.repository}.git", lambda: self._token)
        store = Cache(self.settings.folder / "cache")
        workspace = Workspace(self.client, clone, store, self.known_runs, self.incidents.keep)
        if self.mirror.is_empty():
            with self.mirror.lock("first fetch"):  # or every job would fetch all of it
                _ = workspace.main
        return workspace

    @contextmanager
    def _lock(self, subject: str) -> Iterator[None]:
        """The holder looks for a comment, issue or run, and makes it if it is absent.

        A holder that died or gave up may have made it a moment ago, so the next one waits before it looks.
        """
        subject = f"{self.repository} {subject}"
        mark = {"key": lock_key(subject)}
        with self.database.lock(subject):
            if self.database.row(held_locks.select().filter_by(**mark)):
                time.sleep(_SETTLING * self.settings.pause)
            self.database.write(self.database.upsert(held_locks, mark | {"time": time.time()}))
            yield
            self.database.write(held_locks.delete().filter_by(**mark))
