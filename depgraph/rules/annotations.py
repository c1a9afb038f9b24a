"""An annotation reaches nothing, until a framework or code that reads annotations builds what it names."""

from ..facts.records import Kind, Signal, Use
from ..libraries import leaves_annotations
from ..link.marks import Rule
from ..link.names import Definition
from ..link.reach import Reach
from .base import LinkRule

_READ_AS = ("annotation", "__annotations__", Signal.BUILD)


class Annotations(LinkRule):
    def prepare(self) -> None:
        self._handed: dict[Definition, int | None] = {}
        self._built: dict[Definition, int | None] = {}
        self._builder = self.graph.add()

    def handed(self, definition: Definition, into: Reach) -> None:
        """Whoever is given a function or a class can read its annotations."""
        if definition not in self._handed:
            self._handed[definition] = None
            if definition.symbol.kind != Kind.VARIABLE and (built := self._node(definition)) is not None:
                node = self._handed[definition] = self.graph.add()
                self.graph.both(node, self._builder, built, Rule.ANNOTATION)
        if (node := self._handed[definition]) is not None:
            into.nodes.add(node)

    def build(self, definition: Definition, into: Reach) -> None:
        if (node := self._node(definition)) is not None:
            into.nodes.add(node)

    def _node(self, definition: Definition) -> int | None:
        if definition not in self._built:
            self._built[definition] = None
            if named := self._named_by(definition):
                node = self._built[definition] = self.graph.hub(Rule.ANNOTATION)
                self.linker.later(lambda: self._link_node(node, named))
        return self._built[definition]

    def _link_node(self, node: int, named: list[Definition]) -> None:
        reach = Reach()
        for found in named:
            reach.nodes.add(self.linker.references.used(found))
            self.build(found, reach)
        self.linker.attach(node, reach)

    def _named_by(self, definition: Definition) -> list[Definition]:
        annotated = [definition]
        if definition.is_class:
            members = (member for above in self.hierarchy.lineage(definition) for member in above.members.values())
            annotated = [each for each in members if each.symbol.kind == Kind.VARIABLE or each.name == "__init__"]
        found = []
        for code in annotated:
            absent = self.names.facts[code.path].typing_only
            for use, chain in code.symbol.uses.refs:
                if use == Use.HINT and chain.partition(".")[0] not in absent:
                    found += self.names.resolve(code.path, chain)[0]
        return [*dict.fromkeys(found)]

    def _is_standard(self, cls: Definition, decorator: str) -> bool:
        definitions, outside = self.names.resolve(cls.path, decorator)
        return not definitions and all(map(leaves_annotations, outside))

    def link(self) -> None:
        for name in _READ_AS:
            self.graph.edges[self.linker.attribute(name)].append(self._builder)
        for cls in self.hierarchy.classes:
            roles = self.hierarchy.roles(cls)
            is_wrapped = any(not self._is_standard(cls, chain) for chain in cls.symbol.decorators)
            if (
                is_wrapped
                or "built_from_data" in roles
                or (self.hierarchy.is_open(cls) and "keeps_no_subclass" not in roles)
            ):
                self.build(cls, reach := Reach())
                self.linker.attach(self.linker.members.live(cls), reach)
