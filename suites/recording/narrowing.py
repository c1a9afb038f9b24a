"""Narrows a selection with recordings, as far as that is sound.

A test behaves as it was recorded until it meets something that changed. So its trace holds at the base if nothing
that changed since the recording reaches it, and then an edit that the trace does not touch cannot reach it either.
A trace that no longer holds still tells which tests are unlikely to fail.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, partial
from pathlib import Path

import msgspec

from ...core.errors import InputError
from ...core.git.snapshot import Snapshot
from ...core.text import plural, some
from ..affected.causes import Cause, Inquiry
from ..affected.finding import CiOwner, find_causes
from ..planning.plan import RecordedBasis
from ..project import Change, Project
from ..registry.model import Registry
from .evidence import Evidence
from .format import Recording, TraceKey
from .refactors import is_refactor
from .store import load_recordings
from .uses import Sources, Uses

CiOwners = Callable[[Project, Change], CiOwner]
_REASONS_SHOWN = 3


class RecordedUse:
    """For `Options.narrowing`. After `apply`, `dropped` and `added` name the tests that the recordings moved.

    `unlikely` names those that were not seen to use what changed, and stay only because their traces are outdated.
    """

    def __init__(self, recordings: dict[str, Recording], unreadable: list[str], ci_owner: CiOwners | None) -> None:
        self._recordings, self._unreadable, self._ci_owner = recordings, unreadable, ci_owner
        self._sources = Sources()
        self._is_too_old = False
        self.warnings = list(unreadable)
        self.dropped: set[str] = set()
        self.added: set[str] = set()
        self.unlikely: set[str] = set()
        self.deferred: set[str] = set()
        self.basis: RecordedBasis | None = None

    def suppose(self, inquiry: Inquiry, path: str, name: str, causes: list[Cause]) -> list[Cause]:
        return causes

    def varied(self, order: list[str]) -> list[str]:
        return sorted(order, key=self.unlikely.__contains__)

    @classmethod
    def load(cls, locations: Iterable[str | os.PathLike[str]], ci_owner: CiOwners | None = None) -> "RecordedUse":
        """From files and folders. Without `ci_owner`, any CI file that changed since a recording voids it."""
        return cls(*load_recordings(map(Path, locations)), ci_owner)

    def apply(self, project: Project, change: Change, causes: list[Cause], backends: Collection[str]) -> list[Cause]:
        self.warnings, self.dropped, self.added, self.unlikely = list(self._unreadable), set(), set(), set()
        recordings, self._is_too_old = dict(self._known(project)), False
        if not recordings or change.base is None:
            return causes
        inquiry = Inquiry(project, change)
        evidence = Evidence(inquiry, Uses(list(recordings.values()), self._sources))
        static = set().union(*(cause.tests for cause in causes))
        reached = [evidence.reached_by(cause) for cause in causes]
        unreached = {test for cause, tests in zip(causes, reached, strict=True) for test in cause.tests - tests}
        needed = {test: _keys(inquiry.registry, test, backends) for test in unreached.difference(*reached)}
        sound = _covered(needed, self._holding(inquiry, recordings, set().union(*needed.values())))
        narrowed = [
            msgspec.structs.replace(cause, tests=tests | (cause.tests - sound))
            for cause, tests in zip(causes, reached, strict=True)
        ]
        overlooked = list(evidence.overlooked(causes)) if set(inquiry.registry.tests).difference(*reached) else []
        narrowed += _additions(inquiry.registry, overlooked, narrowed)
        traced = _covered(needed, set().union(*(_whole(recording) for recording, _ in recordings.values())))
        self.unlikely = traced.difference(sound, *(tests for _, _, tests in overlooked))
        selected = set().union(*(cause.tests for cause in narrowed))
        self.dropped, self.added = static - selected, selected - static
        self.warnings[:0] = self._passed_over(recordings, {test: needed[test] for test in needed.keys() - sound})
        if self.added:
            files = f"{plural(len(self.added), 'test file')} that the import graph misses: {some(sorted(self.added))}"
            self.warnings.append(f"Recordings added {files}. An `[[edges]]` entry in suitegate.toml would teach it.")
        return narrowed

    def gap_of(self, project: Project, head: Snapshot, test: str, backends: Collection[str]) -> str | None:
        """Why no recording vouches for what a test runs, if none does."""
        recordings = [recording for _, (recording, _) in self._known(project)]
        return _Gaps(recordings).of(_keys(project.registry(head), test, backends)) if recordings else None

    def _passed_over(
        self, recordings: dict[str, tuple[Recording, Snapshot]], kept: dict[str, set[TraceKey]]
    ) -> Iterator[str]:
        """Why tests stay that were not seen to use the change.

        Some are always unrecorded or outdated, which is news only if nothing was dropped.
        """
        gaps = _Gaps([recording for recording, _ in recordings.values()])
        reasons: dict[str, list[str]] = defaultdict(list)
        for test, keys in sorted(kept.items()):
            gap = gaps.of(keys)
            if gap and (not self.dropped or not keys.isdisjoint(gaps.partial)):
                reasons[gap].append(test)
            elif test in self.unlikely and not self.dropped and not self._is_too_old:
                reasons["code that it ran has changed since"].append(test)
        commonest = sorted(reasons.items(), key=lambda item: -len(item[1]))
        for gap, tests in commonest[:_REASONS_SHOWN]:
            yield f"Recordings cannot leave out {some(tests)}: {'for each, ' * (len(tests) > 1)}{gap}."
        if others := sum(len(tests) for _, tests in commonest[_REASONS_SHOWN:]):
            yield f"Recordings cannot leave out {plural(others, 'more test file')}; `suitegate why` gives the reasons."

    def _known(self, project: Project) -> Iterator[tuple[str, tuple[Recording, Snapshot]]]:
        for name, recording in self._recordings.items():
            try:
                yield name, (recording, project.snapshot(recording.commit))
            except InputError:
                self.warnings.append(
                    f"The recording `{name}` is ignored: its commit {recording.commit[:10]} is not in this clone. "
                    "It is another repository's, or the commit must be fetched."
                )

    def _holding(
        self, inquiry: Inquiry, recordings: dict[str, tuple[Recording, Snapshot]], wanted: set[TraceKey]
    ) -> set[TraceKey]:
        """Those of `wanted` that have a whole trace which still holds."""
        holding: set[TraceKey] = set()
        for name, (recording, snapshot) in recordings.items():
            if useful := (wanted & _whole(recording)) - holding:
                stale = self._stale(inquiry, name, recording, snapshot)
                holding |= {key for key in useful if key[0] not in stale}
        return holding

    def _stale(self, inquiry: Inquiry, name: str, recording: Recording, snapshot: Snapshot) -> set[str]:
        since = Change.between(snapshot, inquiry.base)
        if not since.files:
            return set()
        causes = find_causes(inquiry.project, since, self._ci_owner and self._ci_owner(inquiry.project, since))
        earlier = Inquiry(inquiry.project, since)
        is_unfelt = cache(partial(self._is_refactor, earlier, inquiry.head))
        evidence = Evidence(earlier, Uses([(recording, snapshot)], self._sources), is_unfelt)
        recorded = {trace.test for trace in recording.traces}
        stale: set[str] = set()
        for cause in sorted(causes, key=lambda cause: not cause.widening):
            stale |= (reached := evidence.reached_by(cause))
            if reached >= recorded:
                self._is_too_old = True
                self.warnings.append(f"The recording `{name}` is too old to narrow anything: since then, {cause.text}.")
            if stale >= recorded:
                return stale
        return stale.union(*(tests for _, _, tests in evidence.overlooked(causes)))

    def _is_refactor(self, since: Inquiry, head: Snapshot, path: str, name: str) -> bool:
        """Whether a function does at the base what it did when recorded, through helpers that `head` leaves alone."""
        recorded, base, changed = (self._sources.functions(side, path) for side in (since.base, since.head, head))
        if not recorded or not base or not changed:
            return False

        def is_new_helper(helper: str) -> bool:
            # Code that knew the name may put something else in its place.
            was_known = helper.encode() in since.old_sources[path] or since.index.is_name_used(helper)
            return helper in base and not was_known and base.has_same_code(helper, changed)

        try:
            return is_refactor(name, recorded, base, is_new_helper)
        except RecursionError:
            return False


class _Gaps:
    def __init__(self, recordings: list[Recording]) -> None:
        self.whole = set().union(*map(_whole, recordings))
        traces = (trace for recording in recordings for trace in recording.traces)
        self.partial = {trace.key: trace.gap for trace in traces if trace.key not in self.whole}

    def of(self, keys: set[TraceKey]) -> str | None:
        lacking = sorted(keys - self.whole)
        for key in filter(self.partial.__contains__, lacking):
            return f"when recorded, {self.partial[key]}"
        return next((f"it was not recorded in the suite {suite} ({backend})" for _, backend, suite in lacking), None)


def _additions(registry: Registry, overlooked: list[tuple[str, str, set[str]]], narrowed: list[Cause]) -> list[Cause]:
    missing = set(registry.tests).difference(*(cause.tests for cause in narrowed if cause.suites is None))
    additions = []
    for path, what, tests in overlooked:
        if found := frozenset(tests & missing):
            additions.append(Cause(path, f"A recording shows that this test {what}, which changed", found))
            missing -= found
    return additions


def _whole(recording: Recording) -> set[TraceKey]:
    return {trace.key for trace in recording.traces if trace.gap is None}


def _covered(needed: dict[str, set[TraceKey]], traces: set[TraceKey]) -> set[str]:
    """The tests that have one of `traces` for each suite that could run them."""
    return {test for test, keys in needed.items() if keys and keys <= traces}


def _keys(registry: Registry, test: str, backends: Collection[str]) -> set[TraceKey]:
    """Another suite means other hardware or settings, under which the same file may run other code."""
    entries = registry.tests[test].entries if test in registry.tests else ()
    enabled = [entry for entry in entries if not entry.disabled and entry.backend in (backends or [entry.backend])]
    return {(test, entry.backend, entry.suite) for entry in enabled}
