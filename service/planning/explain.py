"""Why a test is in a plan, or why it is not."""

import re

import msgspec

from ...core.errors import InputError
from ...core.findings import Step
from ...core.git.snapshot import Snapshot
from ...core.text import nearest, plural, some
from ...depgraph.facts.records import MODULE, Signal
from ...depgraph.index.chains import describe, shortest_path
from ...suites.affected.causes import Cause
from ...suites.planning.plan import Placement, PlannedTest, Status
from ...suites.project import Change, Project
from .planner import Planned

_OTHER_CAUSES = 5

_BY_OUTSIDE_NAMES = (
    "It also imports or starts code by computed names. If a name from outside the repository leads it to the change, "
    "add that under `[[edges]]`, or record it."
)


class Explanation(msgspec.Struct, frozen=True, kw_only=True):
    test: str
    affected: bool
    reason: str
    status: Status | None = None
    suites: tuple[Placement, ...] = ()
    chain: tuple[Step, ...] = ()  # from the test to the change
    other_causes: tuple[str, ...] = ()
    rank: int | None = None
    signals: tuple[str, ...] = ()
    details: tuple[str, ...] = ()


def find_test(project: Project, snapshot: Snapshot, name: str) -> str:
    """The test file that a path, or the end of one, stands for."""
    tests = project.registry(snapshot).tests
    name = name.partition("::")[0].replace("\\", "/").removeprefix("./")
    matches = [name] if name in tests else [path for path in tests if path.endswith(f"/{name}")]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"`{name}` names {plural(len(matches), 'test file')}.", f"Choose one: {some(matches, 8)}.")
    if name in snapshot.files:
        raise InputError(f"{name} is not a test file.", "If it is one, add it under `tests` in suitegate.toml.")
    by_name = {path.rpartition("/")[2]: path for path in tests}
    close = [by_name[found] for found in nearest(name.rpartition("/")[2], by_name, 3)]
    remedy = f"Did you mean {' or '.join(close)}?" if close else "Give its path from the repository's root."
    raise InputError(f"There is no test file `{name}`.", remedy)


def explain(project: Project, change: Change, planned: Planned, test: str) -> Explanation:
    ranked = enumerate(planned.plan.tests, 1)
    rank, entry = next(((rank, entry) for rank, entry in ranked if entry.path == test), (None, None))
    causes = [cause for cause in planned.causes if test in cause.tests]
    if entry is None:
        return _skipped(project, change, planned, test, causes)
    main = next((cause for cause in causes if entry.reason.casefold().startswith(cause.text.casefold())), None)
    main = main or min((cause for cause in causes if cause.nodes), key=lambda cause: len(cause.tests), default=None)
    others = list(dict.fromkeys(cause.text for cause in causes if cause is not main))
    return Explanation(
        test=test,
        affected=True,
        reason=entry.reason,
        status=entry.status,
        suites=entry.suites,
        chain=tuple(_chain(project, change, test, main)),
        other_causes=(
            *others[:_OTHER_CAUSES],
            *[f"{len(others) - _OTHER_CAUSES} more"] * (len(others) > _OTHER_CAUSES),
        ),
        rank=rank,
        signals=entry.signals,
        details=tuple(_waiting(project, change, entry)),
    )


def _chain(project: Project, change: Change, test: str, cause: Cause | None) -> list[Step]:
    if not cause or not cause.nodes or not change.base:
        return []
    index = project.index(change.base)
    steps = describe(index, shortest_path(index, test, cause.nodes))
    sources = change.base.read_many(step.path for step in steps)
    following = [*steps[1:], None]
    steps = [_at_use(step, after, sources.get(step.path, b"")) for step, after in zip(steps, following, strict=False)]
    return [*steps, Step(cause.path, cause.line, cause.text.removesuffix(f" in {cause.path}"))]


def _at_use(step: Step, following: Step | None, source: bytes) -> Step:
    """A top level has no line of its own: point at where it names the next file."""
    if step.line > 1 or following is None or following.path == step.path:
        return step
    stem = following.path.removesuffix("/__init__.py").rpartition("/")[2].partition(".")[0]
    found = re.search(rb"(?m)^[^#\n]*(?:import|include|from)\b.*\b" + re.escape(stem.encode()) + rb"\b", source)
    return Step(step.path, source.count(b"\n", 0, found.start()) + 1, step.text) if found else step


def _waiting(project: Project, change: Change, entry: PlannedTest) -> list[str]:
    registry = project.registry(change.head)
    details = [f"Disabled in {e.suite}: {e.disabled}" for e in registry.tests[entry.path].entries if e.disabled]
    for place in entry.suites:
        if place.status == "gated":
            details.append(
                f"{place.name} needs the label {', '.join(registry.suites[place.backend, place.name].labels)}."
            )
    if entry.status in ("gated", "nightly", "deferred"):
        details.append(f"To run it now: /rerun-test {entry.path}")
    return details + ["No suite holds it, so CI never runs it."] * (entry.status == "unregistered")


def _skipped(project: Project, change: Change, planned: Planned, test: str, causes: list[Cause]) -> Explanation:
    if canaries := [each.by for each in planned.plan.covered if each.path == test]:
        reason = f"The change can only stop it from importing, and its canary {some(canaries)} would show that."
        return Explanation(test=test, affected=False, reason=reason, other_causes=(*(c.text for c in causes[:1]),))
    if causes and any(test in idle for cause in causes for idle in cause.idle.values()):
        reason = f"It reaches the change ({causes[0].text}) only on other hardware than that of its suites."
        return Explanation(test=test, affected=False, reason=reason)
    if causes:
        reason = f"It is affected ({causes[0].text}), but is in no suite that this concerns on the chosen backends."
        return Explanation(test=test, affected=False, reason=reason)
    if not change.files or not change.base:
        return Explanation(test=test, affected=False, reason="Nothing changed.")
    index, details = project.index(change.base), []
    bit = index.bit_of.get(test, 0)
    for file in change.files:
        own = [cause for cause in planned.causes if cause.path == file.path]
        symbols = [f"`{cause.symbol}`" for cause in own if cause.symbol and cause.symbol != MODULE]
        if not own:
            details.append(f"{file.path} is ignored by the configuration.")
        elif file.path.endswith(".py") and len(own) == 1 and not own[0].symbol and not own[0].widening:
            details.append(f"{file.path} changed only in comments or layout.")
        elif any(index.union(cause.nodes) & bit for cause in own if cause.body_only):
            details.append(f"It could reach {some(symbols)} in {file.path}, but its recording shows that it does not.")
        elif symbols and index.union(index.find(file.path, MODULE)) & bit:
            details.append(f"It imports {file.path}, but never reaches {some(symbols)}.")
        else:
            details.append(f"It neither imports nor reads {file.path}.")
    if index.union(index.attribute(Signal.IMPORT, Signal.LAUNCH, Signal.SPAWN)) & bit:
        details.append(_BY_OUTSIDE_NAMES)
    reason = f"It reaches nothing that changed in {plural(len(change.files), 'file')}."
    return Explanation(test=test, affected=False, reason=reason, details=tuple(details))
