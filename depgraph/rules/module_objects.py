"""A module that is passed around as an object gives the members that reached code names, or that it looks through."""

from ..facts.records import MODULE, Kind, Signal, Use
from ..link.marks import EACH, LIVE, MANY, MEMBERS, Rule
from ..link.reach import Reach
from .base import LinkRule


class ModuleObjects(LinkRule):
    def prepare(self) -> None:
        self._nodes: dict[tuple[str, str], int] = {}
        self._members: dict[tuple[str, str], int] = {}
        self._unlinked: list[str] = []

    def handed(self, stem: str) -> int:
        """The module is named as a value. If it is a package, reached code may also list or import what is in it."""
        if (stem, "handed") not in self._nodes:
            node = self._nodes[stem, "handed"] = self.graph.hub(Rule.MODULE_OBJECT, [self.live(stem)])
            self.linker.later(lambda: self.linker.scans.link_handed(stem, node))
        return self._nodes[stem, "handed"]

    def live(self, stem: str) -> int:
        if (stem, LIVE) not in self._nodes:
            self.graph.edges[self._labelled(stem, LIVE)].append(self.functions(stem))
            self._unlinked.append(stem)
        return self._nodes[stem, LIVE]

    def functions(self, stem: str) -> int:
        """As `live`, for its functions alone."""
        if (stem, "functions") not in self._nodes:
            self._nodes[stem, "functions"] = self.graph.add()
        return self._nodes[stem, "functions"]

    def whole(self, stem: str) -> int:
        """Its top level and all that it defines. For one module among very many, that is close enough."""
        if (stem, "whole") not in self._nodes:
            path, used = self.names.file_of(stem), self.linker.references.used
            members = self.names.module(path).members.items() if path else ()
            own = [used(member) for name, member in members if name.isidentifier()]
            self._nodes[stem, "whole"] = self.graph.hub(Rule.MODULE_OBJECT, [*self.names.executed(stem), *own])
        return self._nodes[stem, "whole"]

    def any_member(self, stem: str) -> int:
        """One of its members is looked up by a computed name."""
        if (stem, MEMBERS) not in self._nodes:
            node = self._labelled(stem, MEMBERS)
            self.linker.later(lambda: self.linker.choices.choose(node, self._options(stem), Rule.MODULE_OBJECT))
        return self._nodes[stem, MEMBERS]

    def listed(self, stem: str) -> int:
        """Its members are gone through. A library picks one of them; a test may well try them all."""
        if (stem, "listed") not in self._nodes:
            node = self._nodes[stem, "listed"] = self.graph.hub(Rule.MODULE_OBJECT, [self.any_member(stem)])
            self.linker.for_tests[node] = self.every_member(stem)
        return self._nodes[stem, "listed"]

    def every_member(self, stem: str) -> int:
        if (stem, EACH) not in self._nodes:
            node = self._labelled(stem, EACH)
            self.graph.edges[node].append(self.any_member(stem))
            self.linker.later(lambda: self.graph.edges[node].extend(member for _, member in self._options(stem)))
        return self._nodes[stem, EACH]

    def _labelled(self, stem: str, mark: str) -> int:
        path = self.names.file_of(stem)
        node = self._nodes[stem, mark] = self.graph.node(path, MODULE + mark, 1) if path else self.graph.add()
        self.graph.rules[node] = Rule.MODULE_OBJECT
        self.graph.edges[node] += self.names.executed(stem)
        return node

    def _options(self, stem: str) -> list[tuple[list[str], int]]:
        ours = (name for name in sorted(self.names.exported(stem)) if self.names.attribute(stem, name).definitions)
        return [([name], self._member(stem, name)) for name in ours]

    def _member(self, stem: str, name: str) -> int:
        if (stem, name) not in self._members:
            node, reach = self._members.setdefault((stem, name), self.graph.add()), Reach()
            self.linker.references.follow(self.names.attribute(stem, name)._replace(modules=[]), [], Use.VALUE, reach)
            self.linker.attach(node, reach)
        return self._members[stem, name]

    def link(self) -> None:
        while self._unlinked:
            self._link_live(self._unlinked.pop())
            self.linker.catch_up()

    def _link_live(self, stem: str) -> None:
        graph, linker, node = self.graph, self.linker, self.live(stem)
        path = self.names.file_of(stem)
        # A package, or a module that code names, may be asked for what it only imports.
        passes_on = not path or stem in self.modules.folders or (stem, "handed") in self._nodes
        members = self.any_member(stem) if passes_on else self.whole(stem)
        graph.both(node, linker.attribute(Signal.REFLECT_MODULE), members, Rule.MODULE_OBJECT)
        known = {*self.names.exported(stem), *self.modules.children(stem)}
        if path and not passes_on:
            known = known & linker.reflection.asked_of_modules | self.names.module(path).members.keys()
        for name in sorted(linker.used_names & known):
            # A string picks one of a large package's members only where code looks through a module.
            is_large = stem in self.modules.folders and len(known) > MANY
            meaning, attribute = (
                self.names.attribute(stem, name),
                (linker.accessed if is_large else linker.attribute)(name),
            )
            if meaning.definitions or meaning.needs:
                is_function = all(found.symbol.kind == Kind.FUNCTION for found in meaning.definitions)
                holder = self.functions(stem) if is_function else node
                graph.both(holder, attribute, self._member(stem, name), Rule.MODULE_OBJECT)
            for module in meaning.modules if not meaning.definitions else ():
                graph.both(node, attribute, named := graph.add(), Rule.MODULE_OBJECT)
                is_lazy = path and self.names.facts[path].lazy is not None
                # A submodule is an attribute only once something has imported it.
                for imported in [node] if is_lazy else self.names.executed(module) or [node]:
                    graph.both(named, imported, self.live(module), Rule.MODULE_OBJECT)
