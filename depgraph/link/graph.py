"""The graph of what reaches what, and the fixpoint that carries every test through it at once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from .marks import Rule


class Graph:
    def __init__(self) -> None:
        self.nodes: dict[str, dict[str, int]] = defaultdict(dict)
        self.lines: list[int] = []
        self.edges: list[list[int]] = []
        self.conjunctions: list[tuple[int, int, int, Rule]] = []
        self.rules: dict[int, Rule] = {}  # of the edges that leave a node
        self._steps: dict[tuple[Rule, int], int] = {}

    def add(self, line: int = 0) -> int:
        """A node that only passes on what reaches it."""
        self.lines.append(line)
        self.edges.append([])
        return len(self.lines) - 1

    def node(self, path: str, label: str, line: int = 0) -> int:
        labels = self.nodes[path]
        node = labels.get(label)
        if node is None:
            node = labels[label] = self.add(line)
        return node

    def hub(self, rule: Rule, targets: Iterable[int] = ()) -> int:
        """A new node that leads to `targets` by `rule`."""
        node = self.add()
        self.rules[node] = rule
        self.edges[node] += targets
        return node

    def by(self, rule: Rule, target: int) -> int:
        """A node that stands for `target`, so that an edge to it says which rule made it."""
        node = self._steps.get((rule, target))
        if node is None:
            node = self._steps[rule, target] = self.hub(rule, [target])
        return node

    def both(self, cause: int, condition: int, target: int, rule: Rule) -> None:
        """A test reaches `target` if it reaches both others. A chain is told through `cause`."""
        self.conjunctions.append((cause, condition, target, rule))

    def solve(self, starts: Sequence[Sequence[int]]) -> list[int]:
        """For each node, a bitset of the positions of the starts that reach it. A start is several nodes at once."""
        edges = self.edges
        partners: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for cause, condition, target, _ in self.conjunctions:
            partners[cause].append((condition, target))
            partners[condition].append((cause, target))
        order = self._sources_first([*dict.fromkeys(node for start in starts for node in start)], partners)
        rank = [0] * len(edges)
        for position, node in enumerate(order):
            rank[node] = position
        reached, dirty = [0] * len(edges), bytearray(len(order))
        for bit, start in enumerate(starts):
            for node in start:
                reached[node] |= 1 << bit
                dirty[rank[node]] = 1
        position = dirty.find(1)
        while position >= 0:
            dirty[position] = 0
            node = order[position]
            bits = reached[node]
            for target in edges[node]:
                known = reached[target]
                if known is not bits and (merged := known | bits if known else bits) != known:
                    reached[target] = bits if merged == bits else merged  # equal sets share one object
                    dirty[rank[target]] = 1
            if node in partners:
                for other, target in partners[node]:
                    known = reached[target]
                    merged = bits & reached[other] | known
                    if merged != known:
                        reached[target] = merged
                        dirty[rank[target]] = 1
            position = dirty.find(1, position)
            if position < 0:
                position = dirty.find(1)
        return reached

    def _sources_first(self, roots: Sequence[int], partners: dict[int, list[tuple[int, int]]]) -> list[int]:
        """Reverse postorder, so that one sweep carries the bits along every edge that closes no cycle."""
        successors, queue = self.edges.copy(), [*roots]
        queued, passed = bytearray(len(successors)), bytearray(len(successors))
        for node in queue:  # an edge with a condition follows whichever of its two ends is reached last
            passed[node] = 1
            if node in partners:
                successors[node] = successors[node] + [target for other, target in partners[node] if passed[other]]
            for target in successors[node]:
                if not queued[target]:
                    queued[target] = 1
                    queue.append(target)
        seen, finished = bytearray(len(successors)), []
        stack = [(-1, iter(roots))]
        while stack:
            for target in stack[-1][1]:
                if not seen[target]:
                    seen[target] = 1
                    stack.append((target, iter(successors[target])))
                    break
            else:
                finished.append(stack.pop()[0])
        return finished[-2::-1]
