"""A boundary in the settings declares a gap: its doors use the code behind it only if a name from outside says so."""

from ...core.config.settings import Boundary
from ...core.globs import matcher
from ..facts.records import every_uses
from ..link.marks import NOWHERE, Rule
from .base import LinkRule


class Boundaries(LinkRule):
    def link(self) -> None:
        for boundary in self.linker.config.boundaries:
            self._close(boundary)

    def _close(self, boundary: Boundary) -> None:
        graph, is_door = self.graph, matcher((*boundary.doors, *boundary.exclude))
        paths = {path for path in filter(matcher(boundary.paths), graph.nodes) if not is_door(path)}
        behind = {node for path in paths for node in graph.nodes[path].values()}
        # A test is let in by the gap, by the settings, or by code that names what is behind without being a door.
        let_in, gates = graph.add(), dict[int, int]()
        graph.edges[self.linker.choices.gap].append(let_in)
        for path in self.linker.test_paths:
            if matcher(boundary.tests)(path) or path in paths or self._says(path, boundary.words):
                graph.edges[self.linker.root_of[path]].append(let_in)
        named = {
            node for path in graph.nodes if path != NOWHERE and not is_door(path) for node in graph.nodes[path].values()
        }

        def gate(node: int) -> int:
            if node not in gates:
                gates[node] = graph.add()
            return gates[node]

        for node, targets in enumerate(graph.edges[:]):
            if node not in behind and not behind.isdisjoint(targets):
                if node in named:
                    targets.append(let_in)
                else:
                    targets[:] = [gate(target) if target in behind else target for target in targets]
        for at, (cause, condition, target, rule) in enumerate(graph.conjunctions):
            if target in behind and cause not in behind and condition not in behind:
                graph.conjunctions[at] = cause, condition, gate(target), rule
        for node, closed in gates.items():
            graph.both(closed, let_in, node, Rule.BOUNDARY)

    def _says(self, path: str, words: tuple[str, ...]) -> bool:
        parts = every_uses(self.names.facts[path]) if words and path in self.names.facts else ()
        text = "\n".join(each for uses in parts for each in (*uses.words, *(text for _, text in uses.texts))).lower()
        return any(word.lower() in text for word in words)
