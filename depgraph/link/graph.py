"""The graph of what reaches what, and the fixpoint that carries every test through it at once."""

from collections import defaultdict
from collections.abc import Sequence

# A node is named by a path and a label. A symbol's label is its qualified name; these mark the other nodes.
LIVE = "()"  # the class has instances, or the module is passed around as an object
BUILT = "(...)"  # the class is called, so its constructor runs
MEMBERS = ".*"  # every member of the class or module is used
MENTIONED = "?"  # code needs the name to exist, or looks for it in vain
TOUCHED = "!"  # code depends on the definition without running it
TEXT = "<text>"  # the file is read
TEST = "<test>"  # the root of a test file
LAUNCHED = "<launched>"  # the file runs as a program
NOWHERE = ""  # the path of nodes that belong to no file
ATTRIBUTE = "."  # with NOWHERE, before a name: code uses an attribute of that name
IMPORTED = "import "  # with NOWHERE, before a name: code imports a module of that name


class Graph:
    def __init__(self) -> None:
        self.nodes: dict[str, dict[str, int]] = defaultdict(dict)
        self.lines: list[int] = []
        self.edges: list[list[int]] = []
        self.conjunctions: list[tuple[int, int, int]] = []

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

    def both(self, cause: int, condition: int, target: int) -> None:
        """A test reaches `target` if it reaches both others. A chain is told through `cause`."""
        self.conjunctions.append((cause, condition, target))

    def solve(self, roots: Sequence[int]) -> list[int]:
        """For each node, a bitset of the positions of the roots that reach it."""
        edges = self.edges
        partners: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for cause, condition, target in self.conjunctions:
            partners[cause].append((condition, target))
            partners[condition].append((cause, target))
        order = self._sources_first(roots)
        rank = [0] * len(edges)
        for position, node in enumerate(order):
            rank[node] = position
        reached, dirty = [0] * len(edges), bytearray(len(order))
        for bit, root in enumerate(roots):
            reached[root] |= 1 << bit
            dirty[rank[root]] = 1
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

    def _sources_first(self, roots: Sequence[int]) -> list[int]:
        """Reverse postorder, so that one sweep carries the bits along every edge that closes no cycle."""
        successors = self.edges.copy()
        extra: dict[int, list[int]] = defaultdict(list)
        for _, condition, target in self.conjunctions:  # a class comes alive later than its methods' names are used
            extra[condition].append(target)
        for condition, targets in extra.items():
            successors[condition] = successors[condition] + targets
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
