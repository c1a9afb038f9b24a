"""Code that hands a module, a class or a script's path to a helper which then works on it by computed names.

`load_all("pkg.models")` imports every model only because `load_all` lists a package. Values are not tracked, so
a handover is assumed wherever code that names such a thing is within a few calls of code that does such work.
"""

from collections.abc import Iterator

from .classes import Hierarchy
from .facts import Kind, Signal
from .graph import Graph
from .names import Definition, Names
from .references import References

_CALLS_AWAY = {Signal.REFLECT: 2, Signal.DISPATCH: 1, Signal.LIST: 3, Signal.WALK: 3, Signal.LAUNCH: 3, Signal.SPAWN: 3}


class Handovers:
    def __init__(
        self, names: Names, hierarchy: Hierarchy, references: References, graph: Graph, loose: dict[int, set[str]]
    ) -> None:
        self.hierarchy = hierarchy
        self.references = references
        self.graph = graph
        self.names = names
        self.loose = loose
        everything = [code for file in names.definitions.values() for code in file]
        self.code = [code for code in everything if graph.edges[code.node][1:] or code.node in loose or not code.owner]
        self.variables = {code.node for code in everything if code.symbol.kind == Kind.VARIABLE}

    def link(self, scripts: dict[int, int]) -> None:
        """`scripts` maps the node for naming a Python file to the node for running it."""
        references, hierarchy = self.references, self.hierarchy
        modules = references.passed_modules()
        classes = {hierarchy.built(cls): cls for cls in hierarchy.classes}
        added: list[tuple[int, list[int]]] = []
        for signal, depth in _CALLS_AWAY.items():
            for code in self._near(signal, depth):
                for node in self._named_by(code):
                    if signal == Signal.SPAWN and node in scripts:
                        added.append((code.node, [scripts[node]]))
                    elif signal == Signal.DISPATCH and node in classes:
                        added.append((code.node, [*map(hierarchy.every_member, hierarchy.lineage[classes[node]])]))
                    elif signal != Signal.SPAWN:
                        added += [(code.node, self._work_on(stem, signal)) for stem in modules.get(node, ())]
        for node, targets in added:
            self.graph.edges[node] += targets

    def _work_on(self, stem: str, signal: str) -> list[int]:
        references, modules = self.references, self.names.modules
        if signal == Signal.LAUNCH:
            program = self.names.file_of(f"{stem}/__main__") or self.names.file_of(stem)
            return [references.launched(program)] if program else []
        if signal in (Signal.REFLECT, Signal.DISPATCH):
            return [references.whole_module(stem)]
        found = [f"{stem}/{name}".lstrip("/") for name in modules.children(stem)]
        for below in found if signal == Signal.WALK else ():
            found += [f"{below}/{name}" for name in modules.children(below)]
        # Whoever lists modules goes on to look inside them.
        return [node for child in found for node in (references.live_module(child), references.whole_module(child))]

    def _named_by(self, code: Definition) -> Iterator[int]:
        """What the code names, itself or through a variable."""
        for node in self.graph.edges[code.node]:
            yield node
            if node in self.variables:
                yield from self.graph.edges[node]

    def _near(self, signal: str, depth: int) -> list[Definition]:
        edges, loose, nothing = self.graph.edges, self.loose, frozenset[str]()
        found = latest = [code for code in self.code if signal in loose.get(code.node, nothing)]
        seen = {code.node for code in found}
        for _ in range(depth):
            callees = [code for code in latest if code.owner and code.symbol.kind == Kind.FUNCTION]
            nodes = {code.node for code in callees}
            methods = [code for code in callees if code.owner and code.owner.is_class]
            nodes.update(self.hierarchy.built(code.owner) for code in methods if code.owner)
            called = {code.symbol.name.rpartition(".")[2] for code in methods}
            latest = [
                code
                for code in self.code
                if not (nodes.isdisjoint(edges[code.node]) and called.isdisjoint(loose.get(code.node, nothing)))
                and code.node not in seen
            ]
            seen.update(code.node for code in latest)
            found = found + latest
        return found
