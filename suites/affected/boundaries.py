"""A second product in the repository, which other tests only load on their way in.

Those tests all do the same thing there, so one in each suite runs and the others are deferred. They stay affected.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from ...core.config.settings import Boundary
from ...core.globs import matcher
from ...depgraph.index.lookup import Index
from ...depgraph.index.stored import NO_CONDITION
from ..project import Change, Project
from .causes import Cause


def passers_by(project: Project, change: Change, causes: Sequence[Cause]) -> set[str]:
    """The tests whose every cause lies behind a boundary that they cross only at its declared doors."""
    if change.base is None or not project.config.boundaries:
        return set()
    behind: dict[Boundary | None, list[Cause]] = defaultdict(list)
    for cause in causes:
        rules = (rule for rule in project.config.boundaries if _holds(rule)(cause.path))
        through_code = cause.nodes and not cause.as_text and not cause.widening
        behind[next(rules, None) if through_code else None].append(cause)
    concerned = set().union(*(cause.tests for cause in behind.pop(None, ())))
    passing = set().union(*(cause.tests for group in behind.values() for cause in group)) - concerned
    for boundary, group in behind.items() if passing else ():
        assert boundary
        index = project.index(change.base)
        passing -= {
            *index.paths(_entering_elsewhere(index, boundary, group)),
            *filter(matcher(boundary.tests), passing),
        }
        if boundary.words:
            mentions = re.compile("|".join(map(re.escape, boundary.words)).encode(), re.IGNORECASE).search
            passing = {test for test, text in change.head.read_many(passing).items() if not mentions(text)}
    return passing


def _holds(boundary: Boundary) -> Callable[[str], bool]:
    inside, excluded = matcher(boundary.paths), matcher(boundary.exclude)
    return lambda path: inside(path) and not excluded(path)


def _entering_elsewhere(index: Index, boundary: Boundary, causes: list[Cause]) -> int:
    """The tests that get to the change from code which is not a door. So a boundary that stops being true lapses."""
    inside = set(filter(matcher(boundary.paths), index.files))
    doors = set(filter(matcher(boundary.doors), index.files))
    pending = [node for cause in causes for node in cause.nodes]
    seen, tests = set(pending), 0
    for node in pending:
        for source, condition in index.incoming(node):
            # A method is matched by name from anywhere; what lets a test in is whatever made the instance.
            ways = [source] if condition == NO_CONDITION else [source, condition]
            for way in [way for way in ways if index.path_of(way) in inside][-1:] or ways[-1:]:
                if way not in seen:
                    seen.add(way)
                    path = index.path_of(way)
                    if not path or path in inside:
                        pending.append(way)
                    elif path not in doors:
                        tests |= index.bits(way)
    return tests
