"""What makes a plan large: the causes that select the most tests, and the step at which each spreads."""

from collections import Counter

import msgspec

from ...core.findings import Step
from ...depgraph.facts.records import MODULE
from ...depgraph.index.chains import Hop, describe, hops, shortest_path
from ...depgraph.index.lookup import Index
from ...depgraph.link.marks import Rule, symbol_of
from ...suites.affected.causes import Cause
from ...suites.project import Change, Project
from .planner import Planned

_SHOWN, _SAMPLED = 5, 5
_SHARED = 0.8  # of a cause's tests, for a step to count as common to them
_RECORD = "A recording would tell which of these tests run it."
_SUPPOSED = "--files supposes any change, also to the top level. `suitegate impact` asks about one function."
_REMEDIES = {
    Rule.IMPORT: "It runs on import, for every importer. Call it on first use instead.",
    Rule.ON_IMPORT: "A decorator or a base that cannot be followed may run it. Register it in a plain table instead.",
    Rule.METHOD: f"The method is matched by its name, on any object. {_RECORD}",
    Rule.INSTANCE: f"It comes with every instance of its class. {_RECORD}",
    Rule.TABLE: "The table is read whole, or by a computed key. Pass the key as a literal, or record the tests.",
    Rule.GUARD: "The branch depends on an argument that is not a literal here. " + _RECORD,
    Rule.ESCAPE: f"Its object is handed to code that may call any member. {_RECORD}",
    Rule.ANNOTATION: f"Reached code builds objects from annotations. {_RECORD}",
    Rule.SCAN: "Its package is imported by computed names. Import each module only when it is asked for.",
    Rule.TOLERANT_SCAN: "Its whole package is imported. Import each module only when it is asked for.",
    Rule.FIXTURE: "A conftest file or an autouse fixture uses it. Let the tests that need it ask for the fixture.",
    Rule.PROGRAM: f"These tests launch a program, which counts with all that it can reach. {_RECORD}",
    Rule.CONFIGURED: "Narrow the `[[edges]]` entry in suitegate.toml.",
}


class WideCause(msgspec.Struct, frozen=True, kw_only=True):
    cause: str
    tests: int  # that run, and that no wider cause selects
    rule: str | None = None
    chain: tuple[Step, ...] = ()  # the steps that most of them share
    remedy: str


def widest_causes(project: Project, change: Change, planned: Planned) -> list[WideCause]:
    left, found = set(planned.plan.paths("run", "gated", "nightly", "unregistered")), []
    causes = [(cause, cause.tests - cause.deferrable.get("", frozenset())) for cause in planned.causes]
    # A canary may stand for the tests of a cause that can only raise, so any other explains a test better.
    for group in ([c for c in causes if not c[0].may_raise], [c for c in causes if c[0].may_raise]):
        while len(found) < _SHOWN and (best := max(group, key=lambda c: len(c[1] & left), default=None)):
            cause, tests = best[0], sorted(best[1] & left)
            if not tests:
                break
            left.difference_update(tests)
            index = project.index(change.base) if change.base and cause.nodes else None
            wide = _explain(index, cause, tests)
            is_supposed = change.hypothetical and wide.rule == Rule.IMPORT.title
            found.append(msgspec.structs.replace(wide, chain=(), remedy=_SUPPOSED) if is_supposed else wide)
    return sorted(found, key=lambda wide: -wide.tests)


def _explain(index: Index | None, cause: Cause, tests: list[str]) -> WideCause:
    wide = WideCause(cause=cause.text, tests=len(tests), remedy="")
    if cause.widening:
        return msgspec.structs.replace(wide, remedy=cause.widening.reason.removeprefix(f"{cause.text}.").strip())
    if cause.may_raise:
        remedy = "The import may fail. A quick test that imports it at its top would be their canary."
        return msgspec.structs.replace(wide, rule=Rule.IMPORT.title, remedy=remedy)
    if cause.on_import:
        remedy = "What this changes is not known, so every importer runs. Move it into a function."
        return msgspec.structs.replace(wide, rule=Rule.IMPORT.title, remedy=remedy)
    if index is None or len(tests) == 1:
        return wide
    bits = sum(index.bit_of.get(test, 0) for test in tests)
    paths = (shortest_path(index, test, cause.nodes) for test in tests[:: max(len(tests) // _SAMPLED, 1)])
    trunks = Counter(_trunk(index, path, bits) for path in paths if path)
    trunk = trunks.most_common(1)[0][0] if trunks else ()
    rule = _widest_rule(hops(index, trunk))
    remedy = _REMEDIES.get(rule, f"These tests use it through the same code. {_RECORD}")
    return msgspec.structs.replace(wide, rule=rule.title, chain=tuple(describe(index, trunk)), remedy=remedy)


def _trunk(index: Index, path: list[int], tests: int) -> tuple[int, ...]:
    """The end of a path that most of the tests share."""
    shares = ((index.bits(node, index.view(sure=True)) & tests).bit_count() / tests.bit_count() for node in path)
    narrow = [at for at, share in enumerate(shares) if share < _SHARED]
    return tuple(path[min(narrow[-1] + 1, len(path) - 1) if narrow else 0 :])


def _widest_rule(trunk: list[Hop]) -> Rule:
    rule = max((hop.rule for hop in trunk[1:]), default=Rule.REFERENCE)
    starts_on_import = bool(trunk) and symbol_of(trunk[0].place.label) == MODULE
    return Rule.IMPORT if starts_on_import and rule <= Rule.INSTANCE else rule
