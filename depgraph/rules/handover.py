"""Code that hands a module, a class or a script's path to a helper which then works on it by computed names.

`load_all("pkg.models")` imports every model only because `load_all` lists a package. Values are not tracked, so
a handover is assumed wherever code that names such a thing is within a few calls of code that does such work.
"""

from collections.abc import Iterable
from functools import cache
from itertools import chain

from ..facts.records import Kind, Signal
from ..link.graph import Graph
from ..link.hierarchy import Hierarchy
from ..link.names import Definition, Names
from .indirect import Indirect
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
        self.code = [
            code for code in everything if len(graph.edges[code.node]) > 1 or code.node in loose or not code.owner
        ]
        self.variables = {code.node for code in everything if code.symbol.kind == Kind.VARIABLE}

    def link(self, indirect: Indirect) -> None:
        hierarchy, modules = self.hierarchy, self.references.passed_modules()
        classes = {hierarchy.built(cls): cls for cls in hierarchy.classes}
        handed = modules.keys() | classes.keys() | indirect.scripts.keys()
        added: list[tuple[int, list[int]]] = []
        work_on = cache(self._work_on)
        for code, signals in self._near().items():
            for node in handed.intersection(self._named_by(code)):
                if Signal.SPAWN in signals and node in indirect.scripts:
                    added.append((code.node, [indirect.running(indirect.scripts[node])]))
                if Signal.DISPATCH in signals and node in classes:
                    added.append((code.node, [*map(hierarchy.every_member, hierarchy.lineage[classes[node]])]))
                for signal in sorted(signals.keys() - {Signal.SPAWN}) if node in modules else ():
                    added += [(code.node, work_on(stem, signal, Signal.REFLECT in signals)) for stem in modules[node]]
        for node, targets in added:
            self.graph.edges[node] += targets

    def _work_on(self, stem: str, signal: str, looks_inside: bool) -> list[int]:
        references, modules = self.references, self.names.modules
        if signal == Signal.LAUNCH:
            program = self.names.file_of(f"{stem}/__main__") or self.names.file_of(stem)
            return [references.launched(program)] if program else []
        if signal in (Signal.REFLECT, Signal.DISPATCH):
            return [references.whole_module(stem)]
        found = [f"{stem}/{name}".lstrip("/") for name in modules.children(stem)]
        for below in found if signal == Signal.WALK else ():
            found += [f"{below}/{name}" for name in modules.children(below)]
        return [*map(references.live_module, found), *map(references.whole_module, found if looks_inside else ())]

    def _named_by(self, code: Definition) -> Iterable[int]:
        """What the code names, itself or through a variable."""
        edges = self.graph.edges
        return chain(edges[code.node], *map(edges.__getitem__, self.variables.intersection(edges[code.node])))

    def _near(self) -> dict[Definition, dict[str, int]]:
        """For each piece of code, the signals near it, each with how many more calls away it may be felt."""
        edges, loose, nothing = self.graph.edges, self.loose, frozenset[str]()
        signals = set(_CALLS_AWAY)
        near = latest = {
            code: {signal: _CALLS_AWAY[signal] for signal in found}
            for code in self.code
            if code.node in loose and (found := signals & loose[code.node])
        }
        callers = [(code, edges[code.node], loose.get(code.node, nothing)) for code in self.code]
        while offered := self._offered(latest):
            keys, latest = set(offered), {}
            for code, nodes, names in callers:
                if keys.isdisjoint(nodes) and keys.isdisjoint(names):
                    continue
                for key in keys.intersection([*nodes, *names]):
                    known = near.setdefault(code, {})
                    for signal in offered[key].keys() - known.keys():
                        known[signal] = latest.setdefault(code, {})[signal] = offered[key][signal]
        return near

    def _offered(self, callees: dict[Definition, dict[str, int]]) -> dict[int | str, dict[str, int]]:
        """What calling them passes on: by their node, and for a method by its name and its class too."""
        offered: dict[int | str, dict[str, int]] = {}
        for code, signals in callees.items():
            onward = {signal: left - 1 for signal, left in signals.items() if left}
            if onward and code.owner and code.symbol.kind == Kind.FUNCTION:
                name = code.symbol.name.rpartition(".")[2]
                for key in (code.node, name, self.hierarchy.built(code.owner)) if code.owner.is_class else (code.node,):
                    offered.setdefault(key, {}).update(onward)
        return offered
