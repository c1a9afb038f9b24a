"""One of many entries, picked by a name that may come from outside the repository, as a checkpoint picks a model.

A test is sure to reach an entry that its code spells out, or that its own strings resemble. It reaches the others
across a gap, which makes it deferrable.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence

from ..link.marks import MANY, Rule
from ..link.reach import Reach
from .base import LinkRule

Option = tuple[Sequence[str], int]  # the keys of an entry, and its node
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SHORTEST_FAMILY = 3


class Choices(LinkRule):
    def prepare(self) -> None:
        self.gap = self.graph.add()  # reached only in the views that cross gaps
        self._choices: list[tuple[int, Sequence[Option], Rule, bool]] = []
        self._labels: dict[str, list[int]] = defaultdict(list)  # ids in tests, each with the nodes that hold it

    def choose(self, source: int, options: Sequence[Option], rule: Rule, resembles: bool = True) -> None:
        graph = self.graph
        if len(options) <= MANY:
            graph.edges[source] += (graph.by(rule, node) for _, node in options)
            return
        graph.both(source, self.gap, graph.hub(rule, (node for _, node in options)), Rule.GAP)
        self._choices.append((source, options, rule, resembles))

    def note_test_code(self, node: int, reach: Reach) -> None:
        """A model's id or a flag is no identifier."""
        for word in reach.words:
            if ("/" in word or "-" in word) and not word.endswith(".py"):
                self._labels[word].append(node)

    def link(self) -> None:
        graph, linker = self.graph, self.linker
        # A string resembles a family if some run of its words starts with the family's name.
        rests = sorted((rest, label) for label in self._labels for rest in _rests(label))
        resembling: dict[str, int | None] = {"": None}
        for source, options, rule, resembles in self._choices:
            families = _families([key for keys, _ in options for key in keys]) if resembles else {}
            for keys, node in options:
                for key in linker.used_words.intersection(keys):
                    graph.both(source, linker.spelled(key), node, rule)
                for family in {families.get(key, "") for key in keys}:
                    if family not in resembling:
                        found = rests[bisect_left(rests, (family,)) : bisect_left(rests, (family + "~",))]
                        resembling[family] = condition = graph.add() if found else None
                        for holder in {holder for _, label in found for holder in self._labels[label]}:
                            graph.edges[holder].append(condition or 0)
                    if condition := resembling[family]:
                        graph.both(source, condition, node, Rule.RESEMBLANCE)


def _rests(label: str) -> set[str]:
    words = [word.lower() for word in _WORD.findall(label)]
    return {"".join(words[start:]) for start in range(len(words))}


def _families(keys: list[str]) -> dict[str, str]:
    """For each key, its first words: as few as set it apart from most of the others."""
    words = {key: [word.lower() for word in _WORD.findall(key)] for key in keys}
    starts = {key: ["".join(each[:count]) for count in range(1, len(each) + 1)] for key, each in words.items()}
    shared = Counter(start for each in starts.values() for start in each)
    most = max(MANY // 2, len(words) // 8)
    telling = {
        key: [s for s in each if len(s) >= _SHORTEST_FAMILY and shared[s] <= most] for key, each in starts.items()
    }
    return {key: each[0] if each else "" for key, each in telling.items()}
