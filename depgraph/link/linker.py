"""Joins the facts of all files into one graph."""

import fnmatch
from collections.abc import Iterable

from ...core.config.settings import Edge
from ..facts.records import ANY_MEMBER, SUPER, FileFacts, Kind, Signal, Use
from ..paths import is_test_side
from ..python.modules import ModuleMap
from ..rules.handover import Handovers
from ..rules.implicit import Implicit
from ..rules.indirect import Indirect
from ..rules.references import Reach, References
from ..rules.testroots import TestRoots
from .graph import ATTRIBUTE, IMPORTED, NOWHERE, TEXT, Graph
from .hierarchy import Hierarchy, stored_by
from .names import Definition, Names, Origin

_NO_REACH = Reach()


class Linker:
    """After construction, `graph` is whole and `roots` holds one node for each test."""

    def __init__(
        self,
        facts: dict[str, FileFacts],
        modules: ModuleMap,
        files: Iterable[str],
        tests: list[str],
        edges: Iterable[Edge],
    ) -> None:
        self.graph = graph = Graph()
        self.names = names = Names(facts, modules, graph)
        self.hierarchy = hierarchy = Hierarchy(names, graph)
        self.references = references = References(names, hierarchy, graph)
        self.indirect = indirect = Indirect(names, references, graph, files)
        self.implicit = Implicit(names, hierarchy, references, graph)
        self.used_names: set[str] = set()
        self.patterns: dict[str, int] = {}
        self._on_self: set[str] = set()
        self._models = {cls.symbol.name.rpartition(".")[2] for cls in hierarchy.classes if hierarchy.is_model(cls)}
        self._loose: dict[int, set[str]] = {}
        self._shared: dict[tuple[Origin, int, str], Reach] = {}  # what is the same in every file that imports it

        for path, definitions in names.definitions.items():
            self._link_file(path, definitions)
        self.used_names.update(name.removeprefix(SUPER) for name in self._on_self)
        self.own_patterns = {name for name in self._on_self if "*" in name and name != ANY_MEMBER}
        roots = TestRoots(names, hierarchy, references, indirect, graph)
        self.roots = [roots.link_test(path, self._add) for path in tests]
        self.configured = indirect.configured(edges)
        self._link_entry_points()
        self._link_loaded_from_outside()
        while indirect.read_files:
            self._link_text(indirect.read_files.pop())
        self.used_names |= references.class_attributes
        Handovers(names, hierarchy, references, graph, self._loose).link(indirect)
        references.link_modules(self._add, self.used_names)
        for cls in hierarchy.classes:
            self.implicit.link_class(cls, self.used_names)
        for definitions in names.definitions.values():
            for definition in definitions[0].members.values():
                roots.link_plugin_code(definition, self.used_names)
        self._link_attributes()

    def _add(self, node: int, reach: Reach) -> None:
        reach.nodes.discard(node)
        self.graph.edges[node] += reach.nodes
        if reach.names:
            self._loose[node] = reach.names | self._loose[node] if node in self._loose else reach.names
            self.used_names |= reach.names

    def _link_file(self, path: str, definitions: list[Definition]) -> None:
        module = definitions[0]
        for package in self.names.modules.packages_above(path):
            if package != path and package in self.names.definitions:
                self.graph.edges[module.node].append(self.names.module(package).node)
                break
        resolved: dict[tuple[int, str], Reach] = {}
        origins = self.names.origins(path)
        for definition in definitions:
            if definition.owner:
                self.implicit.link_definition(definition)
            self._link_code(definition, resolved, origins)

    def _link_code(self, code: Definition, resolved: dict[tuple[int, str], Reach], origins: dict[str, Origin]) -> None:
        uses = code.symbol.uses
        if not (uses.refs or uses.names or uses.own or uses.words):
            return
        reach = Reach()
        nodes, names = reach.nodes, reach.names
        names.update(uses.names, uses.words)
        for ref in self._adjusted_refs(code):
            if ref[0] == Use.HINT and ref[1].rpartition(".")[2] not in self._models:
                continue
            known = resolved.get(ref)
            if known is None:
                known = resolved[ref] = self._recall(code.path, ref[0], ref[1], origins)
            if known is not _NO_REACH:
                nodes |= known.nodes
                if known.names:
                    names |= known.names
        if uses.own and code.owner:
            self._on_self.update(uses.own)
            stored = stored_by(code)
            used = [name for name in uses.own if f"cls.{name}" not in stored] if stored else uses.own
            nodes.update(self.references.own(code.owner, used))
        if uses.words or self.names.facts[code.path].spawns:
            self.indirect.words(code, reach)
        if "__init__" in names and not is_test_side(code.path):  # only tests construct an object a second time
            names.remove("__init__")
        self._add(code.node, reach)

    def _adjusted_refs(self, code: Definition) -> list[tuple[int, str]]:
        """The refs of a symbol, read in the light of what kind of symbol it is."""
        symbol, owner = code.symbol, code.owner
        refs = symbol.uses.refs
        if symbol.wrapping and symbol.wrapping.stores:  # filling a table runs nothing in it
            stores = symbol.wrapping.stores
            refs = [(Use.TOUCH, root) if (root := ref[1].partition(".")[0]) in stores else ref for ref in refs]
        if owner is None:
            return refs
        file = self.names.facts[code.path]
        if symbol.name == "__getattr__" and file.lazy:  # its callers name what it imports
            return [ref for ref in refs if ref[0] not in (Use.LOAD, Use.RUN) and ref != (Use.VALUE, ".:")]
        is_field = symbol.kind == Kind.VARIABLE and owner.is_class
        by_framework = is_field and (self.hierarchy.is_model(owner) or self.hierarchy.is_open(owner))
        by_framework = by_framework or (bool(symbol.decorators) and self.implicit.is_registered(code))
        if not by_framework and not (is_field and owner.symbol.decorators):
            return refs
        evaluated = [
            chain for use, chain in refs if use == Use.HINT and chain.partition(".")[0] not in file.typing_only
        ]
        if by_framework:  # it builds what these annotations name
            return refs + [(Use.VALUE, chain) for chain in evaluated]
        for chain in evaluated:
            for found in self.names.resolve(code.path, chain)[0]:
                self.graph.both(code.node, self.references.attribute(Signal.BUILD), self.hierarchy.used(found))
        return refs

    def _recall(self, path: str, use: int, text: str, origins: dict[str, Origin]) -> Reach:
        root, _, rest = text.partition(".")
        if use == Use.IMPORT:
            key = (self.names.origin(path, text), use, "")
        elif use < Use.DOTTED and root in origins:
            key = (origins[root], use, rest)
        elif use < Use.DOTTED and root.isidentifier() and not rest and not self.names.may_know(path, root):
            return _NO_REACH
        else:
            return self._resolve(path, use, text)
        known = self._shared.get(key)
        if known is None:
            known = self._shared[key] = self._resolve(path, use, text)
        return known

    def _resolve(self, path: str, use: int, text: str) -> Reach:
        reach = Reach()
        if use == Use.PATTERN:
            reach.nodes.add(self.patterns.get(text) or self.patterns.setdefault(text, self.graph.add()))
        elif use == Use.IMPORT:
            self.references.imported(path, text, reach)
        elif use == Use.SOURCE and text == "*":
            reach.names.add(TEXT)
        elif use < Use.DOTTED:
            self.references.chain(path, use, text, reach)
        else:
            self.indirect.link(path, use, text, reach)
        return reach if reach.nodes or reach.names else _NO_REACH

    def _link_text(self, path: str) -> None:
        uses, reach = self.names.facts[path].symbols[0].uses, Reach()
        reach.names.update(uses.words)
        for use, text in uses.refs:
            self.indirect.link(path, use, text, reach)
        if path.endswith((".yaml", ".yml")):  # Hydra and its like name the settings beside them without a suffix
            folder, suffix = path[: path.rfind("/") + 1], path[path.rfind(".") :]
            beside = (f"{folder}{word}{suffix}" for word in uses.words)
            reach.nodes.update(self.indirect.text(other) for other in beside if other in self.names.facts)
        self._add(self.indirect.text(path), reach)

    def _link_entry_points(self) -> None:
        reach = Reach()
        for target in self.names.modules.layout.entry_points:
            self.indirect.dotted("", target, Use.VALUE, reach)
        lookups = ("entry_points", "iter_entry_points", "load_setuptools_entrypoints")
        for definitions in self.names.definitions.values() if reach.nodes else ():
            for code in definitions:
                if any(chain.endswith(lookups) for _, chain in code.symbol.uses.refs):
                    self._add(code.node, reach)
        for name in lookups:
            self._add(self.references.attribute(name), reach)

    def _link_loaded_from_outside(self) -> None:
        """A host library loads the plugins that are declared for it, and a Cython module what its source imports."""
        for host, targets in self.names.modules.layout.plugs_into.items():
            reach = Reach()
            for target in () if self.names.modules.stems(host) else targets:
                self.indirect.dotted("", target, Use.VALUE, reach)
            self._add(self.graph.node(NOWHERE, IMPORTED + host), reach)
        for path in self.names.facts:
            if path.endswith(".pyx"):
                imported = self.graph.node(NOWHERE, IMPORTED + path[path.rfind("/") + 1 : -len(".pyx")])
                self.graph.edges[imported].append(self.indirect.text(path))

    def _link_attributes(self) -> None:
        """Last, since only now is it known which names stand for anything."""
        graph = self.graph
        for signal in (Signal.IMPORT, TEXT):
            self.references.attribute(signal)
        for method in self.references.borrowed:
            self._loose[method.node] = self._loose.get(method.node, set()).union(method.symbol.uses.own)
        self._link_patterns()
        labels = graph.nodes[NOWHERE].items()
        attributes = {label[1:]: node for label, node in labels if label.startswith(ATTRIBUTE)}
        known = set(attributes)
        for node, names in self._loose.items():
            graph.edges[node] += map(attributes.__getitem__, names & known)

    def _link_patterns(self) -> None:
        members: dict[str, list[Definition]] = {}
        for cls in self.hierarchy.classes:
            for name, member in cls.members.items():
                if self.hierarchy.waits_for_use(member):
                    members.setdefault(name, []).append(member)
        for pattern, node in self.patterns.items():
            literal = max(pattern.split("*"), key=len)
            for name in fnmatch.filter([name for name in members if literal in name], pattern):
                for member in members[name]:
                    assert member.owner
                    self.graph.both(node, self.hierarchy.live(member.owner), self.hierarchy.used(member))
