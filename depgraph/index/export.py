"""The module graph and the neighbourhood of a symbol, as networkx graphs."""

from collections.abc import Iterator

import networkx as nx

from ..facts.records import MODULE
from ..link.marks import BUILT, LIVE, MEMBERS, MENTIONED, TEXT, TOUCHED
from .lookup import Index


def import_graph(index: Index) -> nx.DiGraph:
    """Files, with an edge where importing one imports the other. A package is not counted for its modules."""
    graph = nx.DiGraph()
    tops = {node: path for path in index.files for node in index.find(path, MODULE)}
    for node, path in tops.items():
        graph.add_node(path)
        package = path.removesuffix("__init__.py") if path.endswith("__init__.py") else None
        importers = (tops[source] for source, _ in index.incoming(node) if source in tops)
        graph.add_edges_from((user, path) for user in importers if package is None or not user.startswith(package))
    return graph


def import_cycles(index: Index) -> list[tuple[list[str], list[str]]]:
    """Each group of files that import one another, largest first, with one short cycle through it."""
    graph, cycles = import_graph(index), []
    for group in nx.strongly_connected_components(graph):
        if len(group) > 1:
            inside, first = nx.DiGraph(graph.subgraph(group)), min(group)
            ways = nx.single_source_shortest_path(inside, first)
            way = min((ways[last] for last in inside.predecessors(first)), key=lambda way: (len(way), way))
            cycles.append((sorted(group), [*way, first]))
    return sorted(cycles, key=lambda cycle: (-len(cycle[0]), cycle[0]))


def neighbourhood(index: Index, path: str, name: str, depth: int) -> nx.DiGraph:
    """What uses a file or a symbol, and what it uses, up to `depth` steps away. An edge leads from user to used."""
    keys = [_key(index, node, by_symbol=bool(name)) for node in range(index.size)]
    graph, centre = nx.DiGraph(), f"{path}::{name}" if name else path
    graph.add_node(centre)
    for node, key in enumerate(keys):
        if key:
            graph.add_edges_from((user, key) for user in _users(index, node, keys) if user != key)
    near = set(nx.ego_graph(graph, centre, depth)) | set(nx.ego_graph(graph.reverse(copy=False), centre, depth))
    return nx.DiGraph(graph.subgraph(near))


def _key(index: Index, node: int, by_symbol: bool) -> str | None:
    path, label, _ = index.place(node)
    if not path or label.endswith(MENTIONED):
        return None
    for mark in (BUILT, LIVE, MEMBERS, TOUCHED):
        label = label.removesuffix(mark)
    return f"{path}::{label}" if by_symbol and not label.startswith("<") and label != TEXT else path


def _users(index: Index, node: int, keys: list[str | None]) -> Iterator[str]:
    """Through the nodes that have no name, and only where some test takes that way."""
    pending, seen = [(node, -1)], {node}
    while pending:
        current, tests = pending.pop()
        for source, condition in index.incoming(current):
            allowed = tests & index.bits(condition) if condition < index.size else tests
            if source in seen or (allowed != -1 and not allowed & index.bits(source)):
                continue
            seen.add(source)
            if key := keys[source]:
                yield key
            else:
                pending.append((source, allowed))
