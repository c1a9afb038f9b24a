"""Walks the index backwards from changed nodes, to tell how a test gets there and how near it is."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ...core.findings import Step
from ..facts.records import DOCTESTS, MAIN, MODULE
from ..link.marks import (
    ATTRIBUTE,
    BRANCH,
    BUILT,
    EACH,
    ENTRY,
    EVALUATED,
    IMITATED,
    IMPORTED,
    LAUNCHED,
    LIVE,
    MEMBERS,
    MENTIONED,
    SPELLED,
    SUBCLASSES,
    TEST,
    TEXT,
    TOUCHED,
    Rule,
    symbol_of,
)
from .lookup import Index, Place
from .stored import NO_CONDITION

_MAX_CLASSES = 200
_HOW = {
    Rule.ON_IMPORT: ", since a decorator or a base that cannot be followed is given it on import",
    Rule.TABLE: ", as an entry of a table",
    Rule.HARDWARE: ", where its hardware condition holds",
    Rule.ESCAPE: ", since its object is handed to code that may call any member",
    Rule.ANNOTATION: ", built from an annotation",
    Rule.STRING: ", named in a string",
    Rule.SCAN: ", by a computed import",
    Rule.TOLERANT_SCAN: ", by a scan that goes on after an error",
    Rule.FIXTURE: ", by pytest",
    Rule.PLUGIN: ", as a plugin",
    Rule.CONFIGURED: ", by `[[edges]]`",
    Rule.RESEMBLANCE: ", since a string of the test resembles its name",
    Rule.BOUNDARY: ", behind a boundary",
    Rule.GAP: ", if a name from outside the repository picks it",
}


class Hop(NamedTuple):
    node: int
    place: Place
    rule: Rule
    name: str  # the attribute or the word that it was matched by


class Approach(NamedTuple):
    """The tests that come within `steps` symbols of a start. `user` is the node in their own file."""

    tests: int
    steps: int
    start: int
    user: int


def shortest_path(index: Index, test: str, targets: Iterable[int]) -> list[int]:
    """Nodes from the test's root to the nearest of `targets`; empty if it reaches none.

    A way that crosses no gap and holds on all hardware comes before a shorter one that does not.
    """
    root, bit, targets = index.root(test), index.bit_of.get(test, 0), list(targets)
    views = (index.view(backend, sure) for sure in (True, False) for backend in (*index.restricted, None))
    view = next((view for view in views if index.union(targets, view) & bit), None)
    if root is None or view is None:
        return []
    ends = [node for node in targets if index.bits(node, view) & bit]
    # Search backwards ever wider, until what was found holds a way that needs nothing outside itself.
    onward: dict[int, list[tuple[int, int]]] = {node: [] for node in ends}
    frontier = ends
    while True:
        if root in onward and (path := _derive(onward, root, set(ends), index.assumed)):
            return path
        if not frontier:
            return []
        expanding, frontier = frontier, []
        for node in expanding:
            for source, condition in index.incoming(node):
                if all(index.bits(needed, view) & bit for needed in {source, condition} - {NO_CONDITION}):
                    for needed in {source, condition} - {NO_CONDITION}:
                        if needed not in onward:
                            onward[needed] = []
                            frontier.append(needed)
                    onward[source].append((node, condition))


def _derive(onward: dict[int, list[tuple[int, int]]], root: int, ends: set[int], assumed: frozenset[int]) -> list[int]:
    """Forwards, taking an edge only once its condition is reached: otherwise a chain could justify itself."""
    came_from, waiting, queue = {root: root}, defaultdict(list), [root]
    for node in queue:
        if node in ends:
            path = [node]
            while path[-1] != root:
                path.append(came_from[path[-1]])
            return path[::-1]
        steps = [(node, target, condition) for target, condition in onward[node]] + waiting.pop(node, [])
        for source, target, condition in steps:
            if condition != NO_CONDITION and condition not in came_from and condition not in assumed:
                waiting[condition].append((source, target, condition))
            elif target not in came_from:
                came_from[target] = source
                queue.append(target)
    return []


def approaches(index: Index, starts: Sequence[int], effort: int) -> Iterator[Approach]:
    """Nearest first. Direct users are always found; the search for others stops after `effort` edges."""
    seen: dict[int, int] = {}
    level = [(node, index.bits(node), node) for node in starts]
    steps, found, bit_of = 0, 0, index.bit_of
    while level and (steps <= 1 or effort > 0):
        following = []
        for node, tests, start in level:  # grows with the nodes that only pass things on
            tests &= ~(found | seen.get(node, 0))
            if not tests:
                continue
            seen[node] = seen.get(node, 0) | tests
            if own := tests & bit_of.get(index.path_of(node), 0):
                found |= own
                yield Approach(own, steps, start, node)
            if steps and effort <= 0:
                continue
            for source, condition in index.incoming(node):
                effort -= 1
                mask = tests if condition == NO_CONDITION else tests & index.bits(condition)
                if not (mask := mask & index.bits(source)):
                    continue
                if condition != NO_CONDITION and index.place(source).label.startswith(ATTRIBUTE):
                    # A method's name alone is no direct use: the test must also name the class.
                    naming = _naming(index, condition) if not steps else mask
                    level.append((source, mask & naming, start))
                    following.append((source, mask & ~naming, start))
                else:
                    (level if _passes_on(index, source, node) else following).append((source, mask, start))
        level, steps = following, steps + 1


def _naming(index: Index, live: int) -> int:
    """The tests whose own file makes an instance of a class, or of one below it."""
    tests, nodes = 0, [live]
    for node in nodes:
        for source, _ in index.incoming(node):
            tests |= index.bit_of.get(index.path_of(source), 0)
            if index.rule_from(source) == Rule.INSTANCE and source not in nodes and len(nodes) < _MAX_CLASSES:
                nodes.append(source)
    return tests


def hops(index: Index, path: Sequence[int]) -> list[Hop]:
    """The named nodes of a path, each with the rule that tells most about the way from the one before."""
    found: list[Hop] = []
    rules: list[Rule] = []
    name = ""
    for at, node in enumerate(path):
        place = index.place(node)
        rules += [index.rule(path[at - 1], node)] if at else []
        if not place.path and place.label.startswith((ATTRIBUTE, SPELLED)):
            name = place.label[1:]
        if place.path or place.label.startswith(IMPORTED):
            found.append(Hop(node, place, max(rules, default=Rule.REFERENCE), name))
            rules, name = [], ""
    return found


def describe(index: Index, path: Sequence[int]) -> list[Step]:
    """One step for each named node. Its line is where that definition, or that part of it, starts."""
    steps: list[Step] = []
    found = hops(index, path)
    for hop, following in zip(found, [*found[1:], None], strict=False):
        place = hop.place
        if not place.path:
            name = place.label[len(IMPORTED) :]
            steps += [Step(step.path, step.line, f"imports a module named `{name}`") for step in steps[-1:]]
        elif place.label != TEST or not following or following.place.path != place.path:
            is_class = bool(index.find(place.path, symbol_of(place.label) + LIVE))
            text = _phrase(place, not steps, is_class, place.path in index.bit_of) + _HOW.get(hop.rule, "")
            if hop.rule == Rule.METHOD and hop.name:
                text += ", matched by name"
            if not steps or (steps[-1].path, steps[-1].line, steps[-1].text) != (place.path, place.line, text):
                steps.append(Step(place.path, place.line or 1, text))
    return steps


def _passes_on(index: Index, source: int, node: int) -> bool:
    """An instance, a branch or an entry stands between a user and what it uses, and is no step of its own."""
    path, label, _ = index.place(source)
    if not path or path != index.path_of(node):
        return not path
    return label.endswith((LIVE, BUILT, "]")) or symbol_of(label) == symbol_of(index.place(node).label)


def _phrase(place: Place, first: bool, is_class: bool, is_test: bool) -> str:
    label, symbol = place.label, symbol_of(place.label)
    fixed = {
        TEST: "the test file is collected",
        MODULE: "the test's top level runs" if first and is_test else "is imported",
        MODULE + LIVE: "is loaded as a module object",
        MODULE + MEMBERS: "has its names looked up at run time",
        MODULE + EACH: "has all its members gone through",
        IMITATED: "is imitated by a mock",
        MAIN: "runs its `__main__` block",
        DOCTESTS: "runs its doctests",
        LAUNCHED: "is launched as a program",
        TEXT: "is read",
    }
    if label in fixed:
        return fixed[label]
    mark = label[len(symbol) :]
    if mark.startswith(BRANCH):
        return f"{'the top level' if symbol == MODULE else f'`{symbol}`'} runs this branch"
    if mark.startswith(ENTRY):
        return f"`{symbol}` is asked for {f'`{mark[1:-1]}`' if mark[1:-1] else 'a computed key'}"
    marks = {LIVE: "has instances", MEMBERS: "has its members called by computed names", IMITATED: "is imitated"}
    marks |= {MENTIONED: "must exist", TOUCHED: "is patched or filled in", EVALUATED: "is read on import"}
    marks |= {SUBCLASSES: "has its subclasses listed", BUILT: "is instantiated" if is_class else "is used"}
    return f"`{symbol}` {marks.get(mark, 'runs' if first else 'is used')}"
