"""Narrows a selection with recordings.

A test behaves as it was recorded until it meets something that changed. So with a current trace, an edit that the
trace does not touch cannot reach the test. With an older one it probably cannot, and the test is deferred.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from statistics import median_high

import msgspec

from ...core.text import plural, some
from ..affected.causes import Cause, Inquiry
from ..planning.plan import RecordedBasis
from ..project import Change, Project
from ..registry.model import Registry
from . import index_queries
from .evidence import Evidence
from .format import ANY, Trace, TraceKey
from .patching import Patch
from .runs import Runs
from .sources import Sources
from .store import load_recordings
from .trust import ages, usable
from .variety import varied

_REASONS_SHOWN = 3


class RecordedUse:
    """The `Narrowing` of a plan."""

    def __init__(
        self, recordings: Mapping[str, Sequence[Trace]], unreadable: Sequence[str] = (), own: Sequence[Trace] = ()
    ) -> None:
        """`own` are this checkout's traces. They need not be merged, and since no later run would make up for a
        deferred test, only current ones leave a test out."""
        self._recordings, self._unreadable, self._own = recordings, unreadable, own
        self._judge: _Judge | None = None
        self.warnings = list(unreadable)
        self.dropped: set[str] = set()
        self.added: set[str] = set()
        self.deferred: set[str] = set()
        self.basis: RecordedBasis | None = None
        self._causes: list[Cause] = []

    @classmethod
    def load(cls, locations: Iterable[str | os.PathLike[str]], own: Sequence[Trace] = ()) -> "RecordedUse":
        """From files and folders."""
        return cls(*load_recordings(map(Path, locations)), own)

    def apply(self, project: Project, change: Change, causes: list[Cause], backends: Collection[str]) -> list[Cause]:
        if change.base is None or not (self._recordings or self._own):
            return causes
        judge = self._start(Inquiry(project, change), backends)
        static = _tests_of(causes)
        narrowed, unrun, unreached = judge.narrow(causes)
        narrowed += judge.additions(judge.evidence.overlooked(change.files, causes), narrowed)
        narrowed += self._leave_out(judge, causes, narrowed)
        self.basis = judge.basis(static, len(self.deferred))
        if self._recordings:
            self.warnings[:0] = judge.passed_over(unreached, bool(self.dropped or self.deferred))
        if unrun:
            self.warnings.append(f"No recorded test runs the change to {some(unrun)}, so the nearest tests stay.")
        if self.added:
            files = f"{plural(len(self.added), 'test file')} that the import graph misses: {some(sorted(self.added))}"
            self.warnings.append(f"Recordings added {files}. An `[[edges]]` entry in suitegate.toml would teach it.")
        self._causes = narrowed
        return narrowed

    def suppose(self, inquiry: Inquiry, path: str, name: str, causes: list[Cause]) -> list[Cause]:
        judge = self._judge if self._judge and self._judge.inquiry is inquiry else self._start(inquiry, ())
        narrowed = judge.narrow(causes)[0]
        narrowed += judge.additions([(path, f"runs {path}", judge.evidence.seen_running(path, name))], narrowed)
        return narrowed + self._leave_out(judge, causes, narrowed)

    def varied(self, order: list[str]) -> list[str]:
        return varied(order, self._causes, self._judge.runs) if self._judge else order

    def gap_of(self, project: Project, change: Change, test: str, backends: Collection[str]) -> str | None:
        """Why no recording vouches for what a test runs, if none does."""
        judge = change.base and self._start(Inquiry(project, change), backends)
        return judge.gap_of(test) if judge and judge.runs.traces else None

    def _start(self, inquiry: Inquiry, backends: Collection[str]) -> "_Judge":
        traces, warnings = usable(inquiry.project, inquiry.base, self._recordings, self._own)
        self.warnings = [*self._unreadable, *warnings]
        self._judge = _Judge(inquiry, traces, backends, bool(self._own))
        return self._judge

    def _leave_out(self, judge: "_Judge", causes: list[Cause], narrowed: list[Cause]) -> list[Cause]:
        """Sorts the tests that no cause holds any longer. Those with an old trace get a cause again."""
        static, selected = _tests_of(causes), _tests_of(narrowed)
        feeling = _tests_of(cause for cause in narrowed if not cause.may_raise)  # a canary may stand for the others
        left = _tests_of(cause for cause in causes if not cause.may_raise) - feeling | static - selected
        old = {test for test in left if not judge.is_current(test)}
        self.dropped, self.added = static - selected - old, selected - static
        self.deferred = old if self._recordings else set()
        kept = []
        for cause in causes:
            if tests := cause.tests & (old - selected if cause.may_raise else old):
                text = f"{cause.text}; this test did not run that when recorded, but other code has changed since"
                waiting = {"": tests} if self.deferred else {}
                kept.append(Cause(cause.path, text, tests, suites=cause.suites, deferrable=waiting, idle=cause.idle))
        return kept


class _Judge:
    def __init__(self, inquiry: Inquiry, traces: list[Trace], backends: Collection[str], has_own: bool) -> None:
        self.inquiry, self._backends, self._has_own = inquiry, backends, has_own
        self.runs = Runs(traces, Sources(inquiry.base, inquiry.project.cache))
        self.evidence = Evidence(inquiry, self.runs)
        self.tests = {trace.test for trace in traces} & inquiry.registry.tests.keys()

    @cached_property
    def _vouching(self) -> dict[str, list[int]]:
        """The tests that have a whole trace for each suite that could run them, with those traces."""
        found = {test: [*map(self._latest, self._keys(test))] for test in self.tests}
        return {test: traces for test, traces in found.items() if traces and all(traces)}

    def _keys(self, test: str) -> list[TraceKey]:
        return _keys(self.inquiry.registry, test, self._backends)

    def _latest(self, key: TraceKey) -> int:
        return sum(self.runs.latest.get(wider, 0) for wider in _standing_for(key))

    def is_current(self, test: str) -> bool:
        """Whether nothing that the test ran has changed. A checkout's own trace may match the head, not the base."""
        vouching = self._vouching[test]
        fits_base = all(traces & ~self.evidence.patch.outdated for traces in vouching)
        return fits_base or (self._has_own and all(traces & ~self._outdated_at_head for traces in vouching))

    @cached_property
    def _outdated_at_head(self) -> int:
        return Patch(Runs(self.runs.traces, Sources(self.inquiry.head, self.inquiry.project.cache))).outdated

    def narrow(self, causes: list[Cause]) -> tuple[list[Cause], list[str], set[str]]:
        """The causes without the tests that cannot feel them; the code that none runs; the tests not seen to."""
        narrowed, unrun, reached = [], list[str](), set[str]()
        for cause in causes:
            reach = self.evidence.reach(cause) if self.runs.traces else None
            if reach is None:
                narrowed.append(cause)
                reached |= cause.tests
                continue
            idle = cause.tests - self.runs.tests(reach.traces)
            reached |= cause.tests - idle
            left = idle.intersection(self._vouching)
            # Code that no trace ran may run next time, with a cold cache or a retry, so the nearest tests stay.
            if left and not cause.as_text and (reach.unrun or left == cause.tests):
                left -= index_queries.nearest_users(
                    self.inquiry.index, cause, self._vouching, self.runs.tests(reach.close)
                )
            if reach.unrun and reach.unrun not in unrun and not cause.tests.isdisjoint(self._vouching):
                unrun.append(reach.unrun)
            # A trace closes a gap: a test that was seen to get there cannot wait.
            crossing = self.runs.tests(reach.traces & ~reach.undecided)
            deferrable = {backend: tests - crossing for backend, tests in cause.deferrable.items()}
            narrowed.append(msgspec.structs.replace(cause, tests=cause.tests - left, deferrable=deferrable))
        return narrowed, unrun, _tests_of(causes) - reached

    def additions(self, overlooked: Iterable[tuple[str, str, set[str]]], narrowed: list[Cause]) -> list[Cause]:
        missing = self.tests.difference(*(cause.tests for cause in narrowed if cause.suites is None))
        additions = []
        for path, what, tests in overlooked if missing else ():
            if found := frozenset(tests & missing):
                additions.append(Cause(path, f"A recording shows that this test {what}, which changed", found))
                missing -= found
        return additions

    def basis(self, static: set[str], deferred: int) -> RecordedBasis | None:
        traced = static & self._vouching.keys()
        newest = [self.runs.traces[traces.bit_length() - 1] for test in traced for traces in self._vouching[test]]
        if not newest:
            return None
        found = ages(self.inquiry.project.repo, self.inquiry.base, newest)
        return RecordedBasis(len(static), len(traced), deferred, median_high(found), max(found))

    def gap_of(self, test: str) -> str | None:
        lacking = [key for key in self._keys(test) if not self._latest(key)]
        for key in lacking:
            if gap := next(filter(None, map(self._gaps.get, _standing_for(key))), None):
                return f"when recorded, {gap}"
        return next((f"it was not recorded in the suite {suite} ({backend})" for _, backend, suite in lacking), None)

    @cached_property
    def _gaps(self) -> dict[TraceKey, str | None]:
        return {trace.key: trace.gap for trace in reversed(self.runs.traces)}

    def passed_over(self, unreached: set[str], has_narrowed: bool) -> Iterator[str]:
        """Why tests stay that were not seen to use the change. A missing trace is named only if none was of use."""
        reasons: dict[str, list[str]] = defaultdict(list)
        for test in sorted(unreached - self._vouching.keys()):
            gap = self.gap_of(test)
            if gap and (not has_narrowed or gap.startswith("when recorded")):
                reasons[gap].append(test)
        commonest = sorted(reasons.items(), key=lambda item: -len(item[1]))
        for gap, tests in commonest[:_REASONS_SHOWN]:
            yield f"Recordings cannot leave out {some(tests)}: {'for each, ' * (len(tests) > 1)}{gap}."
        if others := sum(len(tests) for _, tests in commonest[_REASONS_SHOWN:]):
            yield f"Recordings cannot leave out {plural(others, 'more test file')}; `suitegate why` gives the reasons."


def _tests_of(causes: Iterable[Cause]) -> set[str]:
    return set().union(*(cause.tests for cause in causes))


def _standing_for(key: TraceKey) -> set[TraceKey]:
    test, backend, suite = key
    return {(test, one, other) for one in (backend, ANY) for other in (suite, ANY)}


def _keys(registry: Registry, test: str, backends: Collection[str]) -> list[TraceKey]:
    """Another suite means other hardware or settings, under which the same file may run other code."""
    entries = registry.tests[test].entries if test in registry.tests else ()
    enabled = [entry for entry in entries if not entry.disabled and entry.backend in (backends or [entry.backend])]
    return sorted({(test, entry.backend, entry.suite) for entry in enabled})
