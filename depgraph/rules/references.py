"""Turns a chain in the code into the nodes that using it reaches."""

import fnmatch
from collections import defaultdict
from collections.abc import Callable

from ..facts.records import ANY_FIELD, ANY_MEMBER, MAIN, MODULE, OWN_CLASS, SUPER, THIS_MODULE, Kind, Signal, Use
from ..link.graph import ATTRIBUTE, LAUNCHED, LIVE, MEMBERS, NOWHERE, TEXT, TOUCHED, Graph
from ..link.hierarchy import Hierarchy
from ..link.names import Definition, Meaning, Names
from ..python.modules import stem_of

_ABOUT_THE_CLASS = frozenset({"__name__", "__qualname__", "__module__", "__doc__", "__mro__", "__bases__", "__new__"})
_BUILDERS = ("dacite.", "cattr", "tyro.", "omegaconf.", "simple_parsing.", "jsonargparse.", "typing.get_type_hints")
_SHALLOW = (Use.MENTION, Use.TOUCH)


class Reach:
    """The nodes that some code reaches, and the attributes that it uses on objects of unknown class."""

    __slots__ = ("names", "nodes")

    def __init__(self) -> None:
        self.nodes: set[int] = set()
        self.names: set[str] = set()


LinkReach = Callable[[int, Reach], None]


class References:
    def __init__(self, names: Names, hierarchy: Hierarchy, graph: Graph) -> None:
        self.names = names
        self.hierarchy = hierarchy
        self.graph = graph
        self.borrowed: dict[Definition, None] = {}  # methods called through their class, with any `self`
        self.class_attributes: set[str] = set()  # the names that are looked up on a class
        self.live_modules: list[str] = []
        self.opened_modules: list[str] = []  # those whose every member is used
        self.module_groups: dict[int, list[str]] = {}  # what each computed import may load
        self._own: dict[Definition, dict[str, int | None]] = defaultdict(dict)
        self._family_members: dict[Definition, tuple[dict[str, list[Definition]], set[str]]] = {}
        self._module_nodes: dict[tuple[str, str], int] = {}

    def attribute(self, name: str) -> int:
        return self.graph.node(NOWHERE, ATTRIBUTE + name)

    def chain(self, path: str, use: int, chain: str, into: Reach) -> None:
        if chain == THIS_MODULE:
            self.follow(Meaning([], [stem_of(path)], [], []), [], use, into)
        elif ":" in chain or "." in chain or self.names.may_know(path, chain):
            self.follow(*self.names.start(path, chain), use, into)

    def imported(self, path: str, chain: str, into: Reach) -> None:
        dotted, _, name = chain.partition(":")
        stems, nodes = self.names.find_module(dotted, path)
        into.nodes.update(nodes)
        for stem in stems if name and name != "*" else ():
            meaning = self.names.attribute(stem, name)
            self.follow(meaning, [], Use.MENTION, into)
            into.nodes.update(self.names.module(found.path).node for found in meaning.definitions)
            into.nodes.update(node for module in meaning.modules for node in self.names.executed(module))

    def follow(self, meaning: Meaning, rest: list[str], use: int, into: Reach) -> None:
        definitions, modules, outside, needs = meaning
        if needs:
            into.nodes.update(needs)
        for definition in definitions:
            self._definition(definition, rest, use, into)
        for stem in modules:
            if rest and rest[0] not in ("__path__", "__name__", "__package__", "__dict__"):
                self.follow(self.names.attribute(stem, rest[0]), rest[1:], use, into)
            elif use in _SHALLOW or use == Use.HINT:
                into.nodes.update(self.names.executed(stem) if use == Use.TOUCH else ())
            elif not definitions:  # `from .parse import parse` leaves the function, not the module
                into.nodes.add(self._module_as(stem, use))
        if outside and f"{outside[0]}{rest[0] if rest else ''}".startswith(_BUILDERS):
            into.names.add(Signal.BUILD)
        elif outside and outside[0].startswith("transformers.") and "pipeline" in (outside[0][13:], *rest):
            into.names.add("from_pretrained")  # which it calls
        if rest and not definitions and not modules and use != Use.HINT:
            # An outside object, such as a request, may hand back one of the repository's.
            into.names.update(rest[1:] if outside and outside[0][-1] == "." else rest)

    def _module_as(self, stem: str, use: int) -> int:
        if use == Use.SOURCE:
            return self.graph.node(self.names.file_of(stem) or stem, TEXT)
        return self.whole_module(stem) if use in (Use.MEMBERS, Use.FIELDS) else self.live_module(stem)

    def live_module(self, stem: str) -> int:
        return self._module_node(stem, LIVE, self.live_modules)

    def whole_module(self, stem: str) -> int:
        return self._module_node(stem, MEMBERS, self.opened_modules)

    def _module_node(self, stem: str, mark: str, queue: list[str]) -> int:
        if (stem, mark) not in self._module_nodes:
            path = self.names.file_of(stem)
            node = self._module_nodes[stem, mark] = (
                self.graph.node(path, MODULE + mark, 1) if path else self.graph.add()
            )
            self.graph.edges[node] += self.names.executed(stem)
            queue.append(stem)
        return self._module_nodes[stem, mark]

    def passed_modules(self) -> dict[int, list[str]]:
        """The nodes that stand for modules as objects, with their stems."""
        single = {node: [stem] for (stem, mark), node in self._module_nodes.items() if mark == LIVE}
        return single | self.module_groups

    def launched(self, path: str) -> int:
        """The node for running a file as a program."""
        node = self.graph.node(path, LAUNCHED, 1)
        if not self.graph.edges[node]:
            module = self.names.module(path)
            self.graph.edges[node] += [found.node for found in (module, module.members.get(MAIN)) if found]
        return node

    def _definition(self, found: Definition, rest: list[str], use: int, into: Reach) -> None:
        kind = found.symbol.kind
        if kind == Kind.CLASS and rest:
            self._class_attribute(found, rest, use, into)
        elif use == Use.VALUE or (rest and use != Use.HINT):
            into.nodes.add(self.hierarchy.built(found) if kind == Kind.CLASS else found.node)
            into.names.update(rest)
        elif use == Use.MENTION:
            self.names.mention(found.path, found.symbol.name)
        elif use == Use.TOUCH:
            into.nodes.add(self.graph.node(found.path, found.symbol.name + TOUCHED))
        elif use == Use.HINT:
            if kind == Kind.CLASS and self.hierarchy.is_model(found):
                into.nodes.add(self.hierarchy.built(found))
        elif use == Use.BARE and kind == Kind.CLASS:
            into.nodes.add(self.hierarchy.live(found))
        elif use == Use.SOURCE:
            into.nodes.add(self.graph.node(found.path, TEXT))
        else:
            into.nodes.add(found.node)
            if use == Use.MEMBERS:
                self.members_of(found, into)

    def members_of(self, found: Definition, into: Reach) -> None:
        """Every member of a class, or of the classes from which a variable or a function makes its objects."""
        classes = [found]
        if not found.is_class:
            chains = [chain for use, chain in found.symbol.uses.refs if use == Use.VALUE and chain != THIS_MODULE]
            classes = [made for chain in chains for made in self.names.resolve(found.path, chain)[0] if made.is_class]
        for cls in classes:
            into.nodes.update(map(self.hierarchy.every_member, self.hierarchy.lineage[cls]))

    def _class_attribute(self, cls: Definition, rest: list[str], use: int, into: Reach) -> None:
        hierarchy, name = self.hierarchy, rest[0]
        members = hierarchy.inherited(cls, name)
        self.class_attributes.add(name)
        for member in members:
            self._definition(member, rest[1:], use, into)
        if use in _SHALLOW or use == Use.HINT:
            for above in hierarchy.lineage[cls] if use != Use.HINT else ():
                self.names.mention(above.path, above.symbol.name)
            return
        into.nodes.add(cls.node)
        if name == "__subclasses__":
            into.nodes.add(self.subclasses(cls))
        elif not members:
            into.names.update(rest)
        if not members and name not in _ABOUT_THE_CLASS and (hierarchy.outside[cls] or hierarchy.has_metaclass(cls)):
            into.nodes.add(hierarchy.built(cls))  # by a method of the outside base, such as `from_pretrained`
        is_constant = any(member.symbol.kind == Kind.VARIABLE for member in members)
        if is_constant and any(base.endswith(("Enum", "Flag")) for base in hierarchy.outside[cls]):
            into.nodes.add(hierarchy.built(cls))
        instantiates = False
        for member in members:
            decorators = member.symbol.decorators
            if member.symbol.kind == Kind.FUNCTION and decorators != ["staticmethod"]:
                instantiates = instantiates or bool(decorators)
                if "classmethod" not in decorators:
                    self.borrowed[member] = None
        if instantiates or hierarchy.has_metaclass(cls):
            into.nodes.add(hierarchy.live(cls))

    def subclasses(self, cls: Definition) -> int:
        """The node for `cls.__subclasses__()`: those of them whose modules have been imported."""
        node = self.graph.node(cls.path, f"{cls.symbol.name}.__subclasses__", cls.symbol.line)
        if not self.graph.edges[node]:
            self.graph.edges[node].append(cls.node)
            for below in self.hierarchy.descendants(cls):
                self.graph.both(node, self.names.module(below.path).node, self.hierarchy.built(below))
        return node

    def own(self, cls: Definition, names: list[str]) -> list[int]:
        """The nodes for these attributes of `self` in a method of `cls`. A plain field has none."""
        known, nodes = self._own[cls], []
        for name in names:
            if name not in known:
                known[name] = self._link_own(cls, name)
            if (node := known[name]) is not None:
                nodes.append(node)
        return nodes

    def _link_own(self, cls: Definition, name: str) -> int | None:
        hierarchy, graph = self.hierarchy, self.graph
        if name == "__subclasses__":
            return self.subclasses(cls)
        if name == OWN_CLASS:
            node = graph.add()
            for below in hierarchy.descendants(cls):
                graph.both(node, hierarchy.live(below), hierarchy.built(below))
            return node
        if name == ANY_MEMBER:
            node = graph.add()
            for relative in hierarchy.family(cls):
                graph.both(node, hierarchy.live(relative), hierarchy.every_member(relative))
            return node
        members, fields = self._members_in_family(cls)
        if name == ANY_FIELD:
            return self._on_instances(cls, [m for found in members.values() for m in found if _is_field(m)])
        if "*" in name:
            return self._on_instances(cls, [m for known in fnmatch.filter(members, name) for m in members[known]])
        if name.startswith(SUPER):
            below = set(hierarchy.descendants(cls))
            return self._on_instances(cls, [m for m in members.get(name[len(SUPER) :], ()) if m.owner not in below])
        if name not in members:
            # It comes from a class mixed in at run time, or `__getattr__` forwards it.
            return None if name in fields else self.attribute(name)
        return self._on_instances(cls, members[name])

    def _on_instances(self, cls: Definition, members: list[Definition]) -> int | None:
        hierarchy, graph = self.hierarchy, self.graph
        methods = [member for member in members if hierarchy.waits_for_use(member)]
        if not methods:
            return None
        lineage = hierarchy.lineage[cls]
        if len(methods) == 1 and methods[0].owner in lineage:
            return hierarchy.used(methods[0])
        node = graph.add()
        for member in methods:
            assert member.owner
            graph.both(node, hierarchy.live(member.owner), hierarchy.used(member))
        return node

    def _members_in_family(self, cls: Definition) -> tuple[dict[str, list[Definition]], set[str]]:
        if cls not in self._family_members:
            members, fields = defaultdict(list), set()
            for relative in self.hierarchy.family(cls):
                fields.update(relative.symbol.fields)
                for name, member in relative.members.items():
                    members[name].append(member)
            self._family_members[cls] = members, fields
        return self._family_members[cls]

    def link_modules(self, add: LinkReach, used_names: set[str]) -> None:
        """Links the modules that are passed around as objects. That may turn up more of them."""
        while self.live_modules or self.opened_modules:
            if self.opened_modules:
                stem, reach = self.opened_modules.pop(), Reach()
                for name in self.names.exported(stem):
                    meaning = self.names.attribute(stem, name)
                    self.follow(meaning._replace(modules=[]), [], Use.VALUE, reach)
                add(self.whole_module(stem), reach)
            else:
                self._link_live_module(self.live_modules.pop(), add, used_names)

    def _link_live_module(self, stem: str, add: LinkReach, used_names: set[str]) -> None:
        graph, node, modules = self.graph, self.live_module(stem), self.names.modules
        for name in sorted(used_names.intersection([*self.names.exported(stem), *modules.children(stem)])):
            meaning, reach, child = self.names.attribute(stem, name), Reach(), f"{stem}/{name}".lstrip("/")
            is_child = child in meaning.modules
            if is_child:
                meaning = meaning._replace(modules=[module for module in meaning.modules if module != child])
            self.follow(meaning, [], Use.VALUE, reach)
            attribute = self.attribute(name)
            if not (reach.nodes or reach.names or is_child):
                continue
            target = graph.add()
            add(target, reach)
            graph.both(attribute, node, target)
            if is_child:  # a submodule is an attribute only once something has imported it
                for imported in self.names.executed(child) or [node]:
                    graph.both(target, imported, self.live_module(child))


def _is_field(member: Definition) -> bool:
    return member.symbol.kind == Kind.VARIABLE or any(chain.endswith("property") for chain in member.symbol.decorators)
