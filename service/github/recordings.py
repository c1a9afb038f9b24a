"""Finds recordings among the artifacts of runs.

The verdict of each run on the default branch uploads the store: all the traces that are known and may be trusted.
That of a pull request uploads its own traces under the same name, and only the merge makes them count.
"""

from collections.abc import Iterator
from itertools import islice

from ...core.cache import Cache
from ...suites.recording.format import Trace, Unreadable, decode
from .client import Client
from .clone import Clone
from .records import WorkflowRun

RECORDING_ARTIFACT, RECORDING_FILE = "suitegate-recording", "recording.sgrec"
OWN_EVENTS = ("push", "schedule")  # no code but the branch's own runs in these
_LISTED, _TRIED = 100, 8


def branch_runs(client: Client, workflow: str, **query: str) -> list[WorkflowRun]:
    """The latest runs of the default branch's own code, newest first."""
    runs = islice(client.runs(workflow, None, branch=client.default_branch, **query), _LISTED)
    return [run for run in runs if run.event in OWN_EVENTS]


class Recordings:
    def __init__(self, client: Client, clone: Clone, cache: Cache, workflow: str, main: str) -> None:
        self._client, self._clone, self._cache, self._workflow, self._main = client, clone, cache, workflow, main

    def stores(self) -> Iterator[bytes]:
        """The last written first: a long run ends after many that started later."""
        runs = branch_runs(self._client, self._workflow, status="completed")
        for run in sorted(runs, key=lambda run: run.updated_at, reverse=True)[:_TRIED]:
            # A tag may have the branch's name.
            if (data := self.of(run)) and self._clone.contains(self._main, run.head_sha):
                yield data

    def newest_store(self) -> bytes | None:
        """A trace counts only if its commit is seen to be merged, so the history is fetched down to the oldest."""
        data = next(self.stores(), None)
        if oldest := min(traces_in(data), key=lambda trace: trace.time, default=None):
            self._clone.contains(self._main, oldest.commit or "")
        return data

    def of(self, run: WorkflowRun) -> bytes | None:
        client = self._client
        artifact = next((one for one in client.artifacts(run.id) if one.name == RECORDING_ARTIFACT), None)
        if artifact is None:
            return None
        key = f"recording {client.html_url} {artifact.id}"
        if (data := self._cache.get(key)) is None:
            self._cache.put(key, data := client.artifact_file(artifact, RECORDING_FILE))
        return data


def traces_in(data: bytes | None) -> list[Trace]:
    try:
        return decode(data) if data else []
    except Unreadable:
        return []
