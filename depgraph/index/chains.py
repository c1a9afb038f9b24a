"""Walks the index backwards from changed nodes, to tell how a test gets there and how near it is."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ...core.findings import Step
from ..facts.records import DOCTESTS, MAIN, MODULE
from ..link.graph import ATTRIBUTE, BUILT, IMPORTED, LAUNCHED, LIVE, MEMBERS, MENTIONED, TEST, TEXT, TOUCHED
from .lookup import Index, Place
from .stored import NO_CONDITION


class Approach(NamedTuple):
    """The tests that come within `steps` symbols of a start. `user` is the node in their own file."""

    tests: int
    steps: int
    start: int
    user: int


def shortest_path(index: Index, test: str, targets: Iterable[int]) -> list[int]:
    """Nodes from the test's root to the nearest of `targets`; empty if it reaches none."""
    root, bit = index.root(test), index.bit_of.get(test, 0)
    ends = [node for node in targets if index.bits(node) & bit]
    if root is None or not ends:
        return []
    # Search backwards ever wider, until what was found holds a way that needs nothing outside itself.
    onward: dict[int, list[tuple[int, int]]] = {node: [] for node in ends}
    frontier = ends
    while True:
        if root in onward and (path := _derive(onward, root, set(ends))):
            return path
        if not frontier:
            return []
        expanding, frontier = frontier, []
        for node in expanding:
            for source, condition in index.incoming(node):
                if index.bits(source) & bit and (condition == NO_CONDITION or index.bits(condition) & bit):
                    for needed in {source, condition} - {NO_CONDITION}:
                        if needed not in onward:
                            onward[needed] = []
                            frontier.append(needed)
                    onward[source].append((node, condition))


def _derive(onward: dict[int, list[tuple[int, int]]], root: int, ends: set[int]) -> list[int]:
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
            if condition != NO_CONDITION and condition not in came_from:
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
                if mask := mask & index.bits(source):
                    (level if _passes_on(index, source, node) else following).append((source, mask, start))
        level, steps = following, steps + 1


def describe(index: Index, path: Sequence[int]) -> list[Step]:
    """One step for each named node. Its line is where that definition starts."""
    steps: list[Step] = []
    places = [index.place(node) for node in path]
    by_name = False
    for position, place in enumerate(places):
        by_name |= place.label.startswith(ATTRIBUTE)
        if place.path and (place.label != TEST or len(places) == 1 or places[position + 1].path != place.path):
            text = _phrase(place, first=not steps) + (", matched by name" if by_name else "")
            steps.append(Step(place.path, place.line or 1, text))
            by_name = False
        elif place.label.startswith(IMPORTED) and steps:
            steps.append(
                Step(steps[-1].path, steps[-1].line, f"imports a module named `{place.label[len(IMPORTED) :]}`")
            )
    return steps


def _passes_on(index: Index, source: int, node: int) -> bool:
    """An instance stands between its user and its dunder methods, and is no step of its own."""
    path = index.path_of(source)
    return not path or (path == index.path_of(node) and index.place(source).label.endswith((LIVE, BUILT)))


def _phrase(place: Place, first: bool) -> str:
    label = place.label
    fixed = {
        TEST: "the test file is collected",
        MODULE: "the test's top level runs" if first else "is imported",
        MODULE + LIVE: "is loaded as a module object",
        MODULE + MEMBERS: "has its names looked up at run time",
        MAIN: "runs its `__main__` block",
        DOCTESTS: "runs its doctests",
        LAUNCHED: "is launched as a program",
        TEXT: "is read",
    }
    if label in fixed:
        return fixed[label]
    marks = {BUILT: "is instantiated", LIVE: "has instances", MEMBERS: "has its members called by computed names"}
    marks |= {MENTIONED: "must exist", TOUCHED: "is patched or filled in"}
    for mark, meaning in marks.items():
        if label.endswith(mark):
            return f"`{label.removesuffix(mark)}` {meaning}"
    return f"`{label}` runs" if first else f"`{label}` is used"
