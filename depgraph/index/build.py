"""Builds the index of a snapshot: facts, then the graph, then the fixpoint."""

from array import array
from collections.abc import Callable, Iterable
from itertools import accumulate, chain

import msgspec

from ...core.cache import Cache
from ...core.config.settings import Config
from ...core.git.snapshot import Snapshot
from ...core.progress import Progress
from ..facts.store import decode_facts, encoded_facts
from ..link.graph import Graph
from ..link.imports import imports_of
from ..link.linker import Linker
from ..link.marks import NOWHERE
from ..processes import collector_off, compute_aside, usable_cores
from ..python.modules import ModuleMap
from .stored import NO_CONDITION, Block, StoredIndex

_WORTH_A_PROCESS = 500  # files
TESTS_PER_BLOCK = 2500


def build_index(
    snapshot: Snapshot,
    modules: ModuleMap,
    tests: list[str],
    config: Config,
    cache: Cache,
    progress: Progress,
    meanwhile: Callable[[], object] = lambda: None,
) -> bytes:
    """Linking uses one core. `meanwhile` is work that can wait, done now only if there is another core for it."""

    def link() -> tuple[bytes, Linker]:
        linker = Linker(decode_facts(facts), modules, snapshot.files, tests, config, snapshot.read_many)
        return msgspec.msgpack.encode(_store(linker, tests)), linker

    with collector_off():
        facts = encoded_facts(snapshot, cache, progress)
        if len(facts) >= _WORTH_A_PROCESS and usable_cores() > 1 and (stored := compute_aside(link, meanwhile)):
            return stored
        stored, linker = link()
        linker.names.release()
        del linker
    return stored


def _solve(linker: Linker, first: int) -> Block:
    """Each test starts once in every view: in each hardware's world, crossing gaps and then not."""
    graph, roots = linker.graph, [*linker.root_of.values()][first : first + TESTS_PER_BLOCK]
    starts = [
        [root, *assumed]
        for present in linker.hardware.present
        for assumed in ([present, linker.choices.gap], [present])
        for root in roots
    ]
    distinct: dict[int, int] = {}
    bitset_of = _pack(distinct.setdefault(bits, len(distinct)) for bits in graph.solve(starts))
    width = len(starts) // 8 + 1
    bitsets = memoryview(b"".join(bits.to_bytes(width, "little") for bits in distinct))
    return Block(first, len(roots), bitset_of, bitsets, width)


def _store(linker: Linker, tests: list[str]) -> StoredIndex:
    blocks = [_solve(linker, first) for first in range(0, len(tests), TESTS_PER_BLOCK)]
    graph = linker.graph
    paths = [NOWHERE, *(path for path in graph.nodes if path != NOWHERE)]
    path_of = [0] * len(graph.edges)
    for position, path in enumerate(paths):
        for node in graph.nodes[path].values():
            path_of[node] = position
    sources, conditions, edge_rules = _reversed_edges(graph)
    node_rules = bytearray(len(graph.edges))
    for node, rule in graph.rules.items():
        node_rules[node] = rule
    return StoredIndex(
        tests=tests,
        paths=paths,
        labels=[msgspec.Raw(msgspec.msgpack.encode(graph.nodes[path])) for path in paths],
        path_of=_pack(path_of),
        line_of=_pack(graph.lines),
        first_edge=_pack(accumulate(map(len, sources), initial=0)),
        sources=_pack(chain.from_iterable(sources)),
        conditions=conditions,
        node_rules=bytes(node_rules),
        edge_rules=edge_rules,
        blocks=blocks,
        world_of=linker.hardware.world_of,
        assumed=[linker.choices.gap, *linker.hardware.present, *linker.hardware.conditions],
        used_names=memoryview("\n".join(["", *filter(str.isidentifier, linker.used_names), ""]).encode()),
        name_patterns=sorted({*linker.members.patterns, *(n for n in linker.members.on_self if "*" in n and n != "*")}),
        reads=list(linker.files.reads.items()),
        loads=linker.scans.loads,
        configured=linker.configured.targets,
        imports=msgspec.Raw(
            msgspec.msgpack.encode(
                {path: found for path in linker.names.facts if (found := imports_of(linker.names, path))}
            )
        ),
        preparing={
            f"{path}::{symbol}": lines
            for path in filter(linker.is_test_side, linker.names.facts)
            for symbol, lines in linker.names.facts[path].prepares.items()
        },
        unparsable={path: file.error for path, file in linker.names.facts.items() if file.error},
    )


def _reversed_edges(graph: Graph) -> tuple[list[list[int]], memoryview, bytes]:
    sources: list[list[int]] = [[] for _ in graph.edges]
    for source, targets in enumerate(graph.edges):
        for target in targets:
            sources[target].append(source)
    places = []
    for cause, _, target, _ in graph.conjunctions:
        places.append(len(sources[target]))
        sources[target].append(cause)
    first = list(accumulate(map(len, sources), initial=0))
    conditions = array("I", [NO_CONDITION]) * first[-1]
    rules = bytearray(first[-1])
    for place, (_, condition, target, rule) in zip(places, graph.conjunctions, strict=True):
        conditions[first[target] + place], rules[first[target] + place] = condition, rule
    return sources, memoryview(conditions).cast("B"), bytes(rules)


def _pack(numbers: Iterable[int]) -> memoryview:
    return memoryview(array("I", numbers)).cast("B")
