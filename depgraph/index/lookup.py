"""The index of one snapshot: for every node of the graph, the tests that reach it.

A set of tests is an integer, with one bit for each position in `Index.tests`. Each node has such a set for every
*view*: on any hardware or on one backend's, and with or without the tests that get there only across a gap.
"""

import fnmatch
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import msgspec

from ...core.findings import Step
from ...core.globs import matcher
from ..facts.records import MODULE
from ..facts.text import NATIVE
from ..link.marks import ATTRIBUTE, BRANCH, ENTRY, NOWHERE, TEST, TEXT, TOUCHED, Rule
from ..paths import Claim, Read
from .stored import NO_CONDITION, Block, ImportOrder, StoredIndex


class Place(NamedTuple):
    path: str
    label: str  # empty for a node that only passes things on
    line: int


class Readers(NamedTuple):
    """The nodes that read a file. `owned` says whether they explain what the file is for."""

    nodes: list[int]
    owned: bool


class Index:
    def __init__(self, data: bytes) -> None:
        self._stored = stored = msgspec.msgpack.decode(data, type=StoredIndex)
        self.tests = stored.tests
        self.unparsable = stored.unparsable
        self.everyone = (1 << len(self.tests)) - 1
        self.assumed = frozenset(stored.assumed)
        self.restricted = sorted(stored.world_of)  # the backends on which some code is for other hardware
        self.preparing = stored.preparing
        self._blocks = [(block, block.bitset_of.cast("I")) for block in stored.blocks]
        self._positions = {path: position for position, path in enumerate(stored.paths)}
        self._path_of, self._line_of = stored.path_of.cast("I"), stored.line_of.cast("I")
        self._first_edge = stored.first_edge.cast("I")
        self._sources, self._conditions = stored.sources.cast("I"), stored.conditions.cast("I")
        self._labels: dict[str, dict[str, int]] = {}
        self._label_of: dict[str, dict[int, str]] = {}
        self._patterns_by_extension: dict[str, list[tuple[Read, int]]] = {}

    # Tests, as bits and as paths

    @cached_property
    def bit_of(self) -> dict[str, int]:
        return {path: 1 << position for position, path in enumerate(self.tests)}

    def paths(self, bits: int) -> list[str]:
        return [path for path, digit in zip(self.tests, bin(bits)[:1:-1], strict=False) if digit == "1"]

    def view(self, backend: str | None = None, sure: bool = False) -> int:
        """The first view, which is the default everywhere, holds all the others."""
        return 2 * self._stored.world_of.get(backend or "", 0) + sure

    def bits(self, node: int, view: int = 0) -> int:
        found = 0
        for block, bitset_of in self._blocks:
            found |= _bits(block, bitset_of[node], view)
        return found

    def union(self, nodes: Iterable[int], view: int = 0) -> int:
        nodes, found = [*nodes], 0
        for block, bitset_of in self._blocks:
            for bitset in {bitset_of[node] for node in nodes}:  # most of a file's nodes share a few sets
                found |= _bits(block, bitset, view)
        return found

    # Nodes

    def labels(self, path: str) -> dict[str, int]:
        """The nodes of a file by label; a symbol's label is its qualified name."""
        if path not in self._labels:
            position = self._positions.get(path)
            self._labels[path] = {} if position is None else msgspec.msgpack.decode(self._stored.labels[position])
        return self._labels[path]

    def find(self, path: str, *labels: str) -> list[int]:
        known = self.labels(path)
        return [known[label] for label in labels if label in known]

    def attribute(self, *names: str) -> list[int]:
        return self.find(NOWHERE, *(ATTRIBUTE + name for name in names))

    def path_of(self, node: int) -> str:
        return self._stored.paths[self._path_of[node]]

    def place(self, node: int) -> Place:
        path = self.path_of(node)
        if path not in self._label_of:
            self._label_of[path] = {known: label for label, known in reversed(self.labels(path).items())}
        return Place(path, self._label_of[path].get(node, ""), self._line_of[node])

    def incoming(self, node: int) -> Iterator[tuple[int, int]]:
        """The nodes that lead to `node`, each with the node that must be reached too, or NO_CONDITION."""
        start, end = self._first_edge[node], self._first_edge[node + 1]
        return zip(self._sources[start:end], self._conditions[start:end], strict=True)

    def rule(self, source: int, target: int) -> Rule:
        """The rule that made an edge."""
        start, end = self._first_edge[target], self._first_edge[target + 1]
        edge = start + self._sources[start:end].tolist().index(source)
        if self._conditions[edge] != NO_CONDITION:
            return Rule(self._stored.edge_rules[edge])
        rule = self.rule_from(source)
        return Rule.IMPORT if rule == Rule.REFERENCE and self.place(target).label == MODULE else rule

    def rule_from(self, node: int) -> Rule:
        return Rule(self._stored.node_rules[node])

    @cached_property
    def imports(self) -> ImportOrder:
        return msgspec.msgpack.decode(self._stored.imports, type=ImportOrder)

    @property
    def size(self) -> int:
        return len(self._path_of)

    @property
    def files(self) -> list[str]:
        return self._stored.paths[1:]

    def is_name_used(self, name: str) -> bool:
        """Whether any code names such an attribute, or may compute its name."""
        if f"\n{name}\n".encode() in self._used_names:
            return True
        return any(fnmatch.fnmatchcase(name, pattern) for pattern in self._stored.name_patterns)

    @cached_property
    def _used_names(self) -> bytes:
        return bytes(self._stored.used_names)

    def loaders(self, stem: str) -> list[int]:
        """The computed imports that would find a module at `stem`."""
        return [node for glob, nodes in self._stored.loads.items() if fnmatch.fnmatchcase(stem, glob) for node in nodes]

    def readers(self, path: str) -> Readers:
        """What reads a file, which need not exist yet, as data or as text."""
        by_name, _ = self._reads
        rows = (*by_name.get(path.rpartition("/")[2], ()), *self._patterns_for(path.rpartition(".")[2]))
        matches = [row for row in rows if row[0].matches(path)]
        named = self.find(path, TEXT) + [node for read, node in matches if read.claim == Claim.NAMED]
        named += [node for targets, node in self._stored.configured if matcher(targets)(path)]
        in_folder = [node for read, node in matches if read.claim == Claim.FOLDER]
        if path.endswith(NATIVE) and self.union(named):
            in_folder = []  # whoever compiles it names it; its folder is only on the include path
        listed = [node for read, node in matches if read.claim == Claim.LISTED]
        return Readers(named + in_folder + listed, bool(self.union(named + in_folder)))

    @cached_property
    def _reads(self) -> tuple[dict[str, list[tuple[Read, int]]], list[tuple[Read, int]]]:
        by_name: dict[str, list[tuple[Read, int]]] = {}
        patterns = []
        for row in self._stored.reads:
            name = row[0].glob.rpartition("/")[2]
            (patterns if "*" in name else by_name.setdefault(name, [])).append(row)
        return by_name, patterns

    def _patterns_for(self, extension: str) -> list[tuple[Read, int]]:
        """Most patterns spell out an extension, and the audit asks about thousands of files."""
        if extension not in self._patterns_by_extension:
            endings = ((row, row[0].glob.rpartition("*")[2]) for row in self._reads[1])
            fitting = [row for row, ending in endings if "." not in ending or ending.endswith(f".{extension}")]
            self._patterns_by_extension[extension] = fitting
        return self._patterns_by_extension[extension]

    # Questions by symbol and by file

    def symbol_nodes(self, path: str, name: str) -> list[int]:
        """The nodes that a change to a definition's body affects. A nested function is part of its holder."""
        while name and name not in self.labels(path):
            name = name.rpartition(".")[0]
        return self.find(path, name, name + TOUCHED) + self.entry_nodes(path, name) if name else []

    def entry_nodes(self, path: str, table: str) -> list[int]:
        return [node for label, node in self.labels(path).items() if label.startswith(table + ENTRY)]

    def nodes_at(self, path: str, function: str, line: int) -> list[int]:
        """The innermost guarded part of a function that holds a line, or else the function."""
        spans = []
        for label, node in self.labels(path).items():
            if label.startswith(function + BRANCH):
                first, last, *_ = map(int, label.rpartition(BRANCH)[2].split("-"))
                spans += [(last - first, node)] if first <= line <= last else []
        shortest = [node for length, node in spans if length == min(spans)[0]]
        return shortest + self.find(path, function + TOUCHED) if spans else self.symbol_nodes(path, function)

    def file_nodes(self, path: str) -> list[int]:
        """The nodes that any change to a file may affect."""
        return [*self.labels(path).values(), *self.readers(path).nodes]

    def tests_reaching(self, symbol: str) -> list[str]:
        """The tests that may run `path::Class.method`."""
        path, _, name = symbol.partition("::")
        return self.paths(self.union(self.symbol_nodes(path, name or MODULE)))

    def tests_using(self, path: str) -> list[str]:
        """The tests that import or read a file."""
        return self.paths(self.union(self.file_nodes(path)))

    def chain(self, test: str, target: str) -> list[Step]:
        """A shortest way from a test to `path::Class.method` or to a file; empty if there is none."""
        from .chains import describe, shortest_path

        path, _, name = target.partition("::")
        return describe(
            self, shortest_path(self, test, self.symbol_nodes(path, name) if name else self.file_nodes(path))
        )

    def root(self, test: str) -> int | None:
        return self.labels(test).get(TEST)


def _bits(block: Block, bitset: int, view: int) -> int:
    start, offset = bitset * block.width, view * block.count
    data = block.bitsets[start + offset // 8 : start + (offset + block.count) // 8 + 1]
    return (int.from_bytes(data, "little") >> offset % 8 & (1 << block.count) - 1) << block.first
