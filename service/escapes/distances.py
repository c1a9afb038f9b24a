"""The cheapest way from one test to each node near it. A step costs more the more places it could have led to."""

import heapq
import math
from bisect import bisect_left, bisect_right
from collections import defaultdict

from ...depgraph.index import Index
from ...depgraph.stored import NO_CONDITION

FAR = 6.0  # the cost of everything beyond the search
MAX_NODES = 40_000
_CONDITION = 0.5


def costs_from(index: Index, test: str) -> dict[int, float]:
    # The index groups edges by where they lead; one sort groups them by where they start.
    sources, conditions, first_edge = index._sources.tolist(), index._conditions, index._first_edge
    start_of = sources.__getitem__
    edges = sorted(range(len(sources)), key=start_of)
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
        leaving = edges[bisect_left(edges, node, key=start_of) : bisect_right(edges, node, key=start_of)]
        onward = cost + (0 if index.path_of(node) == test else 0.1 + math.log(len(leaving) or 1) / 3)
        for edge in leaving if onward < FAR else ():
            target, condition = bisect_right(first_edge, edge) - 1, conditions[edge]
            if target in costs:
                continue
            if condition == NO_CONDITION or condition in costs:
                heapq.heappush(queue, (onward, target))
            else:
                waiting[condition].append((onward, target))
    return costs
