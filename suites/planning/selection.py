"""From the causes of a change to its plan: what runs, in which suites and shards, and what waits."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Protocol

import msgspec

from ...core.errors import InputError
from ...core.text import plural
from ..affected.causes import Cause, Inquiry
from ..affected.finding import find_causes
from ..affected.job_causes import CiOwner
from ..affected.nearness import Nearness, nearest_causes
from ..affected.standing import standings
from ..project import Change, Project
from ..ranking.odds import rank
from ..registry.model import Entry, Registry, SuiteKey
from .budget import Budget
from .canaries import stand_in
from .plan import STATUS_ORDER, Placement, Plan, PlannedSuite, PlannedTest, RecordedBasis, Status, Widening
from .shards import make_shards
from .warnings import warnings_for

_MAX_RERUN = 20
GAP_ALLOWANCE = 5  # of the tests that reach a change only across a gap, the best ranked that run
_GAP_NOTE = " It gets there only by a name from outside the repository."
_GAP_WARNING = (
    "Deferred until after the merge: {} that can reach the change only by a name from outside the repository, "
    "such as a checkpoint's. A recording tells which of them do."
)


class Narrowing(Protocol):
    """Knowledge of what tests really run, which may take tests from causes and add causes.

    The attributes describe the latest call of `apply` or `suppose`.
    """

    warnings: list[str]
    dropped: set[str]
    added: set[str]
    deferred: set[str]  # still in a cause, and left out only by a trace that is not current
    basis: RecordedBasis | None

    def apply(
        self, project: Project, change: Change, causes: list[Cause], backends: Collection[str]
    ) -> list[Cause]: ...

    def suppose(self, inquiry: Inquiry, path: str, name: str, causes: list[Cause]) -> list[Cause]:
        """As `apply`, for an edit to the start of the function `name`, or with no name to any part of the file."""
        ...

    def varied(self, order: list[str]) -> list[str]:
        """The same tests, with those that differ most in what they run moved forward."""
        ...


class Options(msgspec.Struct, frozen=True, kw_only=True):
    backends: Collection[str] = ()  # none: all
    labels: Collection[str] | None = None  # None: every label gate counts as open
    must_run: Mapping[str, str] = {}  # test files, each with its reason; nightly and gated ones too
    budget: Budget | None = None
    defer: bool = True  # False after the merge, when nothing can wait any longer
    everything: str | None = None  # the reason to run every per-commit test, with no budget
    nightly: bool = False  # nightly and gated suites run too
    durations: Mapping[str, float] = {}  # measured seconds, in place of estimates
    failure_rates: Mapping[str, float] = {}
    narrowing: Narrowing | None = None
    ci_owner: CiOwner | None = None


def select(project: Project, change: Change, options: Options | None = None) -> Plan:
    options = options or Options()
    return plan_from(project, change, causes_for(project, change, options), options)


def causes_for(project: Project, change: Change, options: Options) -> list[Cause]:
    for backend in sorted(options.backends):
        if backend not in (backends := project.registry(change.head).backends()):
            known = ", ".join(backends) or "none"
            raise InputError(f"No suite runs on the backend `{backend}`.", f"This repository's backends: {known}.")
    causes = find_causes(project, change, options.ci_owner)
    if options.narrowing and change.base:
        causes = options.narrowing.apply(project, change, causes, options.backends)
    if reason := options.everything:
        widening = Widening(None, reason, everything=True)
        causes.append(Cause("", reason.rstrip("."), frozenset(project.registry(change.head).tests), widening=widening))
    return causes


def plan_from(project: Project, change: Change, causes: Sequence[Cause], options: Options) -> Plan:
    registry = project.registry(change.head)
    index = project.index(change.base) if change.base and any(cause.nodes for cause in causes) else None
    nearest = nearest_causes(causes, index)
    for path, reason in options.must_run.items():
        nearest[path] = Nearness(Cause(path, reason, frozenset([path])), 0, reason)
    planner = _Planner(registry, causes, nearest, options)
    recorded = options.narrowing
    unlikely = recorded.deferred - options.must_run.keys() if recorded else set()
    distant = {
        path
        for path, placed in planner.placements.items()
        if placed and all((path, one.key) in planner.across_gap for one in placed)
    }
    signals = rank(project, change, causes, nearest, planner.costs(), options.failure_rates, unlikely, distant)
    signals = {path: signals[path] for path in recorded.varied(list(signals))} if recorded else signals
    planner.promote(signals, project.config.promote_minutes * 60)
    waiting_for_a_name = 0
    if options.defer and not options.everything:
        planner.put_off(unlikely)
        waiting_for_a_name = planner.defer_gaps(signals)
    covered = stand_in(project, change, causes, planner.placements, planner.only_raising, planner.across_gap)
    signals = {path: found for path, found in signals.items() if path in planner.placements}
    if options.defer and options.budget and not options.everything:
        planner.defer(signals, options.budget, {each.by for each in covered})
    tests = tuple(planner.planned_test(path, found) for path, found in signals.items())
    suites = _planned_suites(tests, registry)
    waiting = [test.path for test in tests if test.status in ("gated", "nightly")]
    warnings = [*warnings_for(project, change, tests), *(options.narrowing.warnings if options.narrowing else ())]
    if waiting_for_a_name:
        warnings.append(_GAP_WARNING.format(plural(waiting_for_a_name, "test file")))
    return Plan(
        base=change.base and change.base.commit,
        head=change.head.commit,
        changed=tuple(file.path for file in change.files),
        tests=tests,
        suites=suites,
        widened=tuple(dict.fromkeys(cause.widening for cause in causes if cause.widening)),
        warnings=tuple(warnings),
        known_tests=len(registry.tests),
        seconds=sum(suite.seconds for suite in suites),
        full_seconds=planner.full_seconds(gpu_only=False),
        gpu_seconds=sum(suite.seconds for suite in suites if registry.suites[suite.backend, suite.name].gpus),
        full_gpu_seconds=planner.full_seconds(gpu_only=True),
        rerun=f"/rerun-test {' '.join(waiting[:_MAX_RERUN])}" if waiting else None,
        dropped_by_recordings=tuple(sorted(recorded.dropped - signals.keys())) if recorded else (),
        added_by_recordings=tuple(sorted(recorded.added & signals.keys())) if recorded else (),
        recorded=recorded.basis if recorded else None,
        covered=covered,
    )


class _Planner:
    """Decides the status of each affected test in each of its suites."""

    def __init__(
        self, registry: Registry, causes: Sequence[Cause], nearest: Mapping[str, Nearness], options: Options
    ) -> None:
        self.registry = registry
        self.nearest = nearest
        self.options = options
        self._usual: dict[SuiteKey, Status] = {key: self._suite_status(key) for key in registry.suites}
        self._chosen = {key for key in registry.suites if not options.backends or key[0] in options.backends}
        self._notes: dict[str, str] = {}
        self.placements: dict[str, list[Placement]] = {}
        self.only_raising: set[tuple[str, SuiteKey]] = set()
        self.across_gap: set[tuple[str, SuiteKey]] = set()
        for path, by_suite in standings(registry, causes, options.must_run).items():
            entries = registry.tests[path].entries
            placed = [self._place(path, e) for e in entries if e.key in by_suite and e.key in self._chosen]
            if placed or not entries:
                self.placements[path] = placed
            self.only_raising.update((path, key) for key, how in by_suite.items() if how.may_raise and not how.is_sure)
            self.across_gap.update(
                (path, key) for key, how in by_suite.items() if how.is_deferrable and not how.is_sure
            )

    def costs(self) -> dict[str, float]:
        """What it takes to learn whether each test fails: its cheapest run, of those on a GPU if it has any."""
        return {
            path: min((one.seconds for one in [*filter(self._on_gpu, placed)] or placed), default=60)
            for path, placed in self.placements.items()
        }

    def promote(self, order: Iterable[str], allowance: float) -> None:
        for path in filter(lambda path: self.nearest[path].direct, order):
            placed, forced = self.placements[path], self.nearest[path].steps == 0
            for position, placement in enumerate(placed):
                cost = 0 if forced or not self._on_gpu(placement) else placement.seconds
                if placement.status in ("gated", "nightly") and cost <= allowance:
                    allowance -= cost
                    placed[position] = msgspec.structs.replace(placement, status="run", promoted=True)

    def put_off(self, paths: set[str]) -> None:
        for path in paths & self.placements.keys():
            self.placements[path] = [
                msgspec.structs.replace(one, status="deferred") if one.status == "run" else one
                for one in self.placements[path]
            ]

    def defer_gaps(self, order: Iterable[str]) -> int:
        """Gives how many files wait."""
        allowance, waiting = GAP_ALLOWANCE, 0
        for path in order:
            placed = self.placements[path]
            across = [one for one in placed if one.status == "run" and (path, one.key) in self.across_gap]
            if not across:
                continue
            self._notes[path] = _GAP_NOTE
            if allowance:
                allowance -= 1
                self.only_raising -= {(path, one.key) for one in across}
                continue
            waiting += 1
            self.placements[path] = [
                msgspec.structs.replace(one, status="deferred") if one in across else one for one in placed
            ]
        return waiting

    def defer(self, order: Iterable[str], budget: Budget, canaries: set[str]) -> None:
        ranked = {path: self.placements[path] for path in order}
        direct = {path for path in ranked if self.nearest[path].direct} | canaries
        totals = self.full_seconds(gpu_only=False), self.full_seconds(gpu_only=True)
        self.placements |= budget.apply(ranked, direct, self.registry, *totals)

    def planned_test(self, path: str, signals: tuple[str, ...]) -> PlannedTest:
        placed, near = self.placements[path], self.nearest[path]
        status = STATUS_ORDER[min((STATUS_ORDER.index(placement.status) for placement in placed), default=-1)]
        reason = near.reason + self._notes.get(path, "")
        return PlannedTest(path, status, tuple(placed), reason, signals, near.direct)

    def full_seconds(self, gpu_only: bool) -> float:
        counted = {key for key in self._chosen if self.registry.suites[key].gpus or not gpu_only}
        return sum(
            self.options.durations.get(path, entry.seconds)
            for path, test in self.registry.tests.items()
            for entry in test.entries
            if entry.key in counted and self._status(entry) == "run"
        )

    def _place(self, path: str, entry: Entry) -> Placement:
        seconds = self.options.durations.get(path, entry.seconds)
        return Placement(entry.suite, entry.backend, self._status(entry), seconds)

    def _status(self, entry: Entry) -> Status:
        if entry.disabled:
            return "disabled"
        return "nightly" if entry.nightly and not self.options.nightly else self._usual[entry.key]

    def _suite_status(self, key: SuiteKey) -> Status:
        suite, labels = self.registry.suites[key], self.options.labels
        if self.options.nightly:
            return "run"
        if suite.schedule == "nightly":
            return "nightly"
        given = {label.casefold() for label in labels or ()}
        return "run" if labels is None or given.issuperset(map(str.casefold, suite.labels)) else "gated"

    def _on_gpu(self, placement: Placement) -> bool:
        return self.registry.suites[placement.backend, placement.name].gpus > 0


def _planned_suites(tests: Iterable[PlannedTest], registry: Registry) -> tuple[PlannedSuite, ...]:
    running: dict[SuiteKey, dict[str, float]] = defaultdict(dict)
    for test in tests:
        for placement in test.suites:
            if placement.status == "run":
                running[placement.backend, placement.name][test.path] = placement.seconds
    planned = []
    for key, seconds in sorted(running.items()):
        suite = registry.suites[key]
        shards = make_shards(seconds, suite.shard_minutes * 60)
        planned.append(PlannedSuite(suite.name, suite.backend, suite.runner, sum(seconds.values()), shards))
    return tuple(planned)
