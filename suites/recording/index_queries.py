"""The questions that recordings ask of the index."""

import re
from collections.abc import Callable, Collection
from functools import reduce
from operator import and_
from typing import NamedTuple

from ...depgraph.facts.records import MAIN, MODULE
from ...depgraph.index.lookup import Index
from ...depgraph.link.marks import BRANCH, TEST, symbol_of
from ..affected.causes import Cause
from ..affected.nearness import nearest_causes
from .blocks import TOP

MAX_NODES = 2000  # walked back from one cause
NEAREST = 3


class Users(NamedTuple):
    functions: dict[tuple[str, str], list[int]]  # by path and name, the nodes that lead on to the cause
    names: set[str]  # by which they may refer to what changed


def users(
    index: Index, cause: Cause, is_function: Callable[[str, str], bool], beyond: Collection[str] = ()
) -> Users | None:
    """The functions and top levels of which one must run for a cause to be felt; None if there are too many.

    The search goes on past those functions of the cause's own file that are named in `beyond`.
    """
    found, names = dict[tuple[str, str], list[int]](), set[str]()
    pending, visited = list(cause.nodes), set(cause.nodes)
    while pending:
        path, label, _ = index.place(node := pending.pop())
        label = symbol_of(label) if BRANCH in label else label
        if label in (MODULE, MAIN, TEST):
            found.setdefault((path, TOP), []).append(node)
            continue
        if label.replace(".", "_").isidentifier() and is_function(path, label):
            found.setdefault((path, label), []).append(node)
            if path != cause.path or label not in beyond:
                continue
        names.update(re.findall(r"\w+", label))
        # A function that the graph links to no test may still have run. A node of no file cannot have.
        sources = (source for source, _ in index.incoming(node))
        fresh = {source for source in sources if index.bits(source) or index.path_of(source)} - visited
        visited |= fresh
        pending += fresh
        if len(visited) > MAX_NODES:
            return None
    return Users(found, names)


def reaching(index: Index, nodes: Collection[int]) -> tuple[int, int]:
    """The tests that may reach one of the nodes, and those of them that do so on all hardware and across no gap."""
    views = (index.view(backend, sure=True) for backend in (None, *index.restricted))
    return index.union(nodes), reduce(and_, (index.union(nodes, view) for view in views))


def nearest_users(index: Index, cause: Cause, traced: Collection[str], close: Collection[str]) -> set[str]:
    """The cause's direct users, or else its few nearest tests. Those last whose traces do not come `close`."""
    steps = {test: near.steps or MAX_NODES for test, near in nearest_causes([cause], index).items()}
    direct = {test for test, count in steps.items() if count == 1}
    order = sorted((test in traced and test not in close, steps[test], test in traced, test) for test in steps)
    return direct or {test for *_, test in order[:NEAREST]}


def is_plainly_read(index: Index, cause: Cause) -> bool:
    """Whether the cause holds just the readers of its file, and is no rule about the file's kind or place."""
    return bool(cause.nodes) and set(cause.nodes) == set(index.readers(cause.path).nodes)


def known_users(index: Index, path: str, name: str = "") -> set[str]:
    """The tests that the graph knows to reach a function, to import a module, or to use any other file."""
    return set(index.tests_reaching(f"{path}::{name}") if path.endswith(".py") else index.tests_using(path))
