"""A name in the code reaches the definition that it stands for, as far as its use requires."""

from ..facts.records import THIS_MODULE, Kind, Signal, Use
from ..libraries import METHODS, roles
from ..link.marks import IMITATED, TEXT, TOUCHED, Rule
from ..link.names import Definition, Meaning
from ..link.reach import Reach
from ..python.modules import stem_of
from .base import LinkRule

_ABOUT_THE_CLASS = frozenset({"__name__", "__qualname__", "__module__", "__doc__", "__mro__", "__bases__", "__new__"})
_ABOUT_THE_MODULE = ("__path__", "__name__", "__package__", "__dict__")
_SHALLOW = (Use.MENTION, Use.TOUCH, Use.REPLACE)
_SIGNALS = {
    "builds_from_annotations": Signal.BUILD,
    "reads_fields": Signal.FIELDS,
    "reads_docstrings": Signal.DOCS,
    "reads_entry_points": Signal.ENTRY_POINTS,
    "loads_model": Signal.MODEL,
    "loads_checkpoint": Signal.CHECKPOINT,
    "reads_metadata": Signal.METADATA,
    "starts_pytest": Signal.PYTEST,
    "spawns": Signal.SPAWN,
}


class References(LinkRule):
    def used(self, definition: Definition) -> int:
        """The node to reach when a definition is used in a way that is not known."""
        if definition.used < 0:
            kind = definition.symbol.kind
            if kind == Kind.CLASS:
                definition.used = self.linker.members.built(definition)
            elif kind == Kind.FUNCTION:
                self.linker.keys.define_used(definition)
            else:
                self.linker.tables.define_used(definition)
        return definition.used

    def chain(self, path: str, use: int, chain: str, into: Reach) -> None:
        if chain == THIS_MODULE:
            self.follow(Meaning([], [stem_of(path)], [], [], []), [], use, into)
        elif ":" in chain or "." in chain or self.names.may_know(path, chain):
            self.follow(*self.names.start(path, chain), use, into)

    def imported(self, path: str, chain: str, into: Reach) -> None:
        names = self.names
        dotted, _, name = chain.partition(":")
        stems, nodes = names.find_module(dotted, path)
        into.nodes.update(nodes)
        for stem in stems if name else ():
            meaning = names.attribute(stem, "__all__" if name == "*" else name)
            self.follow(meaning, [], Use.MENTION, into)
            self._load_definers(meaning, into)
            into.nodes.update(node for module in meaning.modules for node in names.executed(module))
            source = names.file_of(stem)
            if source and names.facts[source].lazy is not None and (name == "*" or meaning.modules):
                hooks = names.global_name(source, "__getattr__").definitions  # Python asks before it imports
                into.nodes.update(names.asked_for(hook, "__all__" if name == "*" else name) for hook in hooks)

    def _load_definers(self, meaning: Meaning, into: Reach) -> None:
        """A lazy module loads them when it is asked. One that copies names did so when it was imported itself."""
        names = self.names
        definers = {names.module(found.path).node for found in meaning.definitions}
        copying = [path for path, _ in meaning.hops if names.facts[path].republishes]
        if copying and all(names.facts[path].lazy is None for path, _ in meaning.hops):
            self.graph.edges[names.module(copying[0]).node] += definers
        else:
            into.nodes |= definers

    def follow(self, meaning: Meaning, rest: list[str], use: int, into: Reach) -> None:
        definitions, modules, outside, needs, hops = meaning
        if needs:
            into.nodes.update(needs)
        for path, name in hops:
            into.nodes.add(self.names.mention(path, name) if use == Use.MENTION else self.graph.node(path, name))
        for definition in definitions:
            self._definition(definition, rest, use, into)
        for stem in modules:
            if rest and rest[0] not in _ABOUT_THE_MODULE:
                self.follow(self.names.attribute(stem, rest[0]), rest[1:], use, into)
            elif use in _SHALLOW or use == Use.HINT:
                into.nodes.update(self.names.executed(stem) if use != Use.MENTION and use != Use.HINT else ())
            elif not definitions:  # `from .parse import parse` leaves the function, not the module
                into.nodes.add(self._module_as(stem, use))
        if use == Use.HINT or use == Use.MENTION:
            return
        for name in outside:
            known = roles(".".join([name.rstrip("."), *rest]))
            into.names.update(_SIGNALS[role] for role in known if role in _SIGNALS)
        if rest and not definitions and not modules:
            # An outside object, such as a request, may hand back one of the repository's.
            into.names.update(rest[1:] if outside and outside[0][-1] == "." else rest)

    def _module_as(self, stem: str, use: int) -> int:
        path = self.names.file_of(stem) or stem
        if use == Use.SOURCE:
            return self.graph.node(path, TEXT)
        if use == Use.IMITATE:
            return self.graph.node(path, IMITATED)
        objects = self.linker.module_objects
        if use == Use.MEMBERS:
            return objects.listed(stem)
        return objects.any_member(stem) if use == Use.FIELDS else objects.handed(stem)

    def _definition(self, found: Definition, rest: list[str], use: int, into: Reach) -> None:
        symbol, linker = found.symbol, self.linker
        if symbol.kind == Kind.CLASS and rest:
            self._class_attribute(found, rest, use, into)
        elif use == Use.MENTION:
            into.nodes.add(self.names.mention(found.path, symbol.name))
        elif use == Use.HINT:
            if found.is_class and "built_from_data" in self.hierarchy.roles(found):
                into.nodes.add(self.graph.by(Rule.ANNOTATION, self.used(found)))
        elif rest:
            self._attribute_of(found, rest, use, into)
        elif use == Use.CALL:
            into.nodes.add(linker.keys.called(found) if symbol.kind == Kind.FUNCTION else self.used(found))
        elif use == Use.VALUE or use == Use.GET:
            into.nodes.add(self.used(found))
            linker.annotations.handed(found, into)
        elif use == Use.TOUCH or use == Use.REPLACE:
            into.nodes.add(self.graph.node(found.path, symbol.name + TOUCHED))
            if use == Use.REPLACE:
                into.names.add(Signal.SETS + found.name)
                self._imitate(found, into)
        elif use == Use.SOURCE:
            into.nodes.add(self.graph.node(found.path, TEXT))
        elif use == Use.BARE and found.is_class:
            into.nodes.add(linker.members.live(found))
        elif symbol.kind == Kind.VARIABLE and not self._is_only_compared(found, use):
            into.nodes.add(self.used(found))
        else:
            into.nodes.add(found.node)
        if use == Use.IMITATE:
            self._imitate(found, into)
        elif use == Use.MEMBERS and not rest:
            classes = linker.escapes.classes_of(found)
            into.nodes.update(linker.members.every(above) for cls in classes for above in self.hierarchy.lineage(cls))

    def _is_only_compared(self, variable: Definition, use: int) -> bool:
        if variable.symbol.is_table:
            return use == Use.KEYS
        is_global = not (variable.owner and variable.owner.is_class)
        return use in (Use.KEYS, Use.TYPE) and is_global and variable in self.linker.on_import.displays

    def _imitate(self, found: Definition, into: Reach) -> None:
        for above in self.hierarchy.lineage(found) if found.is_class else ():
            into.nodes.add(self.graph.node(above.path, above.symbol.name + IMITATED, above.symbol.line))

    def _attribute_of(self, found: Definition, rest: list[str], use: int, into: Reach) -> None:
        """An attribute of a function or of a variable."""
        symbol, first = found.symbol, rest[0]
        if symbol.kind == Kind.FUNCTION and first in METHODS["leaves_idle"] and first != Signal.DOCS:
            into.nodes.add(self.names.mention(found.path, symbol.name))
        elif symbol.is_table and first in METHODS["adds"] and first != "setdefault":
            into.nodes.add(self.graph.node(found.path, symbol.name + TOUCHED))
        elif symbol.is_table and first in METHODS["counts"]:
            into.nodes.add(found.node)
        elif symbol.is_table and use == Use.GET:
            pass
        elif use in (Use.CALL, Use.GET) and len(rest) == 1 and (method := self.linker.keys.keyed_method(found, first)):
            into.nodes.update((self.used(found), self.linker.keys.called(method)))
        else:
            into.nodes.add(self.used(found))
            into.names.update(rest)

    def _class_attribute(self, cls: Definition, rest: list[str], use: int, into: Reach) -> None:
        hierarchy, name, linked = self.hierarchy, rest[0], self.linker.members
        members = hierarchy.inherited(cls, name)
        linked.class_attributes.add(name)
        is_enum = "enumerates" in hierarchy.roles(cls)
        for member in members:
            if is_enum and use in (Use.TYPE, Use.KEYS) and not rest[1:]:
                into.nodes.add(member.node)
            elif use == Use.CALL and not rest[1:] and not self.linker.keys.is_plain_call(member):
                into.nodes.add(self.used(member))
            else:
                self._definition(member, rest[1:], use, into)
        if use in _SHALLOW or use == Use.HINT:
            for above in hierarchy.lineage(cls) if use != Use.HINT else ():
                into.nodes.add(self.names.mention(above.path, above.symbol.name))
            return
        into.nodes.add(cls.node)
        if name == "__subclasses__":
            into.nodes.add(linked.subclasses(cls))
        elif not members:
            into.names.update(rest)
        if not members and name not in _ABOUT_THE_CLASS and (linked.has_outside_base(cls) or hierarchy.is_open(cls)):
            into.nodes.add(self.used(cls))  # by a method of the outside base, such as `from_pretrained`
        instantiates = is_enum or hierarchy.has_metaclass(cls)
        for member in members:
            decorators = member.symbol.decorators
            if member.symbol.kind == Kind.FUNCTION and decorators != ["staticmethod"]:
                instantiates = instantiates or bool(decorators)
                if "classmethod" not in decorators:
                    linked.borrowed[member] = None
        if instantiates:
            into.nodes.add(linked.live(cls))
