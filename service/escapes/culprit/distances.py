"""The cheapest way from one test to each node near it. A step costs more the more places it could have led to."""

import heapq
import math
from collections import defaultdict

from ....depgraph.index.lookup import Index
from ....depgraph.index.stored import NO_CONDITION

FAR = 6.0  # the cost of everything beyond the search
MAX_NODES = 40_000
_CONDITION = 0.5


def _outgoing(index: Index) -> list[list[tuple[int, int]]]:
    """The edges that leave each node, with their conditions. The index stores only incoming edges."""
    edges: list[list[tuple[int, int]]] = [[] for _ in range(index.size)]
    for target in range(index.size):
        for source, condition in index.incoming(target):
            edges[source].append((target, condition))
    return edges


def costs_from(index: Index, test: str) -> dict[int, float]:
    """Dijkstra's search, by hand: networkx has no edges that wait until another node is reached."""
    edges = _outgoing(index)
    costs: dict[int, float] = {}
    waiting: dict[int, list[tuple[float, int]]] = defaultdict(list)
    root = index.root(test)
    queue = [] if root is None else [(0.0, root)]
    while queue and len(costs) < MAX_NODES:
        cost, node = heapq.heappop(queue)
        if node in costs:
            continue
        costs[node] = cost
        for ready, target in waiting.pop(node, ()):
            heapq.heappush(queue, (max(ready, cost + _CONDITION), target))
        leaving = edges[node]
        onward = cost + (0 if index.path_of(node) == test else 0.1 + math.log(len(leaving) or 1) / 3)
        for target, condition in leaving if onward < FAR else ():
            if target in costs:
                continue
            if condition == NO_CONDITION or condition in costs:
                heapq.heappush(queue, (onward, target))
            else:
                waiting[condition].append((onward, target))
    return costs
