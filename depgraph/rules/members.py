"""A method is reached when its class has instances and its name is used. Some come with the instance alone."""

import fnmatch
from collections import defaultdict

from ..facts.records import ANY_FIELD, ANY_MEMBER, OWN_CLASS, SUPER, Kind, Signal, parts_of
from ..libraries import PROTOCOL_NAMES, hooks_of
from ..link.hierarchy import CONSTRUCTORS
from ..link.marks import BUILT, LIVE, MEMBERS, SUBCLASSES, TOUCHED, Rule
from ..link.names import Definition
from ..link.reach import Reach
from .base import LinkRule

_STORED = "[]"  # after a field's name: it is only assigned or filled in


class Members(LinkRule):
    def prepare(self) -> None:
        self.borrowed: dict[Definition, None] = {}  # methods called through their class, with any `self`
        self.class_attributes: set[str] = set()  # the names that are looked up on a class
        self.on_self: set[str] = set()
        self.patterns: dict[str, int] = {}
        self._own: dict[Definition, dict[str, int | None]] = defaultdict(dict)
        self._families: dict[Definition, tuple[dict[str, list[Definition]], set[str]]] = {}
        self._public: dict[Definition, int] = {}
        self._used = self.linker.references.used

    def live(self, cls: Definition) -> int:
        return self.graph.node(cls.path, cls.symbol.name + LIVE, cls.symbol.line)

    def built(self, cls: Definition) -> int:
        return self.graph.node(cls.path, cls.symbol.name + BUILT, cls.symbol.line)

    def every(self, cls: Definition) -> int:
        """The node that reaches each member that the class defines itself."""
        label = cls.symbol.name + MEMBERS
        if label not in self.graph.nodes[cls.path]:
            node = self.graph.node(cls.path, label, cls.symbol.line)
            self.graph.rules[node] = Rule.ESCAPE
            self.graph.edges[node] += map(self._used, cls.members.values())
        return self.graph.nodes[cls.path][label]

    def public(self, cls: Definition) -> int:
        """The node that reaches each public member of an instance, inherited ones too."""
        if cls not in self._public:
            node = self._public[cls] = self.graph.hub(Rule.ESCAPE)
            self.graph.edges[node] += (self._used(member) for name, member in cls.members.items() if name[0] != "_")
            self.graph.edges[node] += map(self.public, self.hierarchy.bases(cls))
        return self._public[cls]

    def subclasses(self, cls: Definition) -> int:
        """The node for `cls.__subclasses__()`: those of them whose modules have been imported."""
        node = self.graph.node(cls.path, cls.symbol.name + SUBCLASSES, cls.symbol.line)
        if not self.graph.edges[node]:
            self.graph.edges[node].append(cls.node)
            for below in self.hierarchy.descendants(cls):
                self.graph.both(node, self.names.module(below.path).node, self.built(below), Rule.TABLE)
        return node

    def pattern(self, pattern: str) -> int:
        """The node for `getattr(x, f"visit_{kind}")`."""
        if pattern not in self.patterns:
            self.patterns[pattern] = self.graph.add()
        return self.patterns[pattern]

    def has_outside_base(self, cls: Definition) -> bool:
        return any(hooks_of(base) != "" for base in self.hierarchy.outside(cls))

    def on_result(self, path: str, maker: str, name: str, into: Reach) -> None:
        """An attribute of what calling `maker` gave. For a plain class, that is one of its own."""
        classes, outside = self.names.resolve(path, maker)
        hierarchy = self.hierarchy
        for cls in classes:
            is_plain = cls.is_class and not cls.symbol.decorators and not hierarchy.is_open(cls)
            members = hierarchy.inherited(cls, name) if is_plain and not hierarchy.inherited(cls, "__new__") else []
            if not members or hierarchy.inherited(cls, "__getattribute__"):
                into.names.add(name)
                continue
            self.class_attributes.add(name)
            into.nodes.update(map(self._used, members))
        if outside:
            into.names.add(name)

    def own(self, cls: Definition, names: list[str], into: Reach) -> None:
        """These attributes of `self`, in a method of `cls`. A plain field has no node."""
        known = self._own[cls]
        for name in names:
            if name not in known:
                self.on_self.add(name.removesuffix(_STORED).removeprefix(SUPER))
                known[name] = self._link_own(cls, name)
            if (node := known[name]) is not None:
                into.nodes.add(node)

    def in_family(self, cls: Definition, name: str) -> list[Definition]:
        return self._family(cls)[0].get(name, [])

    def _link_own(self, cls: Definition, name: str) -> int | None:
        hierarchy, graph = self.hierarchy, self.graph
        if name == "__subclasses__":
            return self.subclasses(cls)
        if name in (OWN_CLASS, ANY_MEMBER):
            node = graph.add()
            for relative in hierarchy.descendants(cls) if name == OWN_CLASS else hierarchy.family(cls):
                target = self.built(relative) if name == OWN_CLASS else self.every(relative)
                graph.both(node, self.live(relative), target, Rule.METHOD)
            return node
        members, fields = self._family(cls)
        if name == ANY_FIELD:
            return self._on_instances(cls, [m for found in members.values() for m in found if _is_field(m)])
        if name.endswith(_STORED):  # it may be a property's setter, or a descriptor
            found = members.get(name.removesuffix(_STORED), ())
            return self._on_instances(cls, [member for member in found if not member.symbol.is_table])
        if "*" in name:
            return self._on_instances(cls, [m for known in fnmatch.filter(members, name) for m in members[known]])
        if name.startswith(SUPER):
            below = set(hierarchy.descendants(cls))
            return self._on_instances(cls, [m for m in members.get(name[len(SUPER) :], ()) if m.owner not in below])
        if name not in members or self.linker.tables.is_field_table(name):
            # It comes from a class mixed in at run time, `__getattr__` forwards it, or things were filed in it.
            is_plain = name in fields and not self.linker.tables.is_field_table(name)
            return None if is_plain else self.linker.attribute(name)
        return self._on_instances(cls, members[name])

    def _on_instances(self, cls: Definition, members: list[Definition]) -> int | None:
        if not members:
            return None
        if len(members) == 1 and members[0].owner in self.hierarchy.lineage(cls):
            return self._used(members[0])
        node = self.graph.add()
        for member in members:
            assert member.owner
            self.graph.both(node, self.live(member.owner), self._used(member), Rule.METHOD)
        return node

    def _family(self, cls: Definition) -> tuple[dict[str, list[Definition]], set[str]]:
        if cls not in self._families:
            members, fields = defaultdict(list), set()
            for relative in self.hierarchy.family(cls):
                fields.update(relative.symbol.fields)
                for name, member in relative.members.items():
                    members[name].append(member)
            self._families[cls] = members, fields
        return self._families[cls]

    def link(self) -> None:
        linker = self.linker
        for method in self.borrowed:
            reach = Reach()
            reach.names.update(name for uses in parts_of(method.symbol) for name in uses.own)
            linker.attach(method.node, reach)
        linker.used_names |= self.class_attributes | self.on_self
        dispatch = self.graph.add()
        self.graph.both(linker.attribute(Signal.DISPATCH), linker.choices.gap, dispatch, Rule.GAP)
        by_name: dict[str, list[Definition]] = defaultdict(list)
        for cls in self.hierarchy.classes:
            self._link_class(cls)
            self.graph.both(dispatch, self.live(cls), self.public(cls), Rule.ESCAPE)
            for name, member in cls.members.items():
                by_name[name].append(member)
        for pattern, node in self.patterns.items():
            literal = max(pattern.split("*"), key=len)
            for name in fnmatch.filter([name for name in by_name if literal in name], pattern):
                for member in by_name[name]:
                    assert member.owner
                    self.graph.both(node, self.live(member.owner), self._used(member), Rule.METHOD)

    def _link_class(self, cls: Definition) -> None:
        hierarchy, graph, linker = self.hierarchy, self.graph, self.linker
        live, built, bases, used_names = self.live(cls), self.built(cls), hierarchy.bases(cls), linker.used_names
        graph.rules[live] = graph.rules[built] = Rule.INSTANCE
        graph.edges[cls.node] += [base.node for base in bases]
        graph.edges[self.names.module(cls.path).node] += map(self._used, hierarchy.makers.get(cls, ()))
        graph.edges[live] += [cls.node, *map(self.live, bases)]
        constructors = [self._used(found) for name in sorted(CONSTRUCTORS) for found in hierarchy.nearest(cls, name)]
        is_enum = "enumerates" in hierarchy.roles(cls)
        graph.edges[live if is_enum else built] += constructors
        graph.edges[built].append(live)
        if check := cls.members.get("__subclasshook__"):  # `isinstance` runs it, with no instance of the class
            graph.edges[cls.node].append(self._used(check))
        is_hook = hierarchy.hooks(cls).fullmatch
        private = f"_{cls.name.lstrip('_')}"
        has_fields = bool(cls.symbol.decorators) or self.has_outside_base(cls)
        for name, member in cls.members.items():
            used, is_variable = self._used(member), member.symbol.kind == Kind.VARIABLE
            if is_variable:
                graph.edges[live].append(member.node)
                if used == member.node or is_enum:
                    continue
                for signal in (Signal.REFLECT, Signal.FIELDS) if has_fields else ():
                    graph.both(linker.attribute(signal), live, used, Rule.METHOD)
            if private + name in used_names:
                graph.both(linker.attribute(private + name), live, used, Rule.METHOD)
            if name not in CONSTRUCTORS and (name in PROTOCOL_NAMES or is_hook(name)):
                graph.edges[live].append(used)
            elif name in used_names:
                graph.both(linker.attribute(name), live, used, Rule.METHOD)
            elif name[0] != "_" and not is_variable:
                # Nothing in the repository names it, so only a name from outside calls it.
                graph.edges[live].append(graph.node(cls.path, member.symbol.name + TOUCHED, member.symbol.line))
                graph.both(live, linker.choices.gap, used, Rule.GAP)
        if is_enum:
            options = [([name], self._used(member)) for name, member in cls.members.items() if _is_field(member)]
            linker.choices.choose(built, options, Rule.TABLE)
            spelled = Reach()  # going through it gives each member's name
            spelled.words.update(name for (name,), _ in options if not name.isupper())
            linker.attach(built, spelled)
        elif hierarchy.is_open(cls) or "built_from_data" in hierarchy.roles(cls):
            fields = (m for above in hierarchy.lineage(cls) for m in above.members.values() if _is_field(m))
            whole = map(self.every, hierarchy.lineage(cls)) if hierarchy.is_open(cls) else map(self._used, fields)
            graph.edges[live] += whole
        if hierarchy.outside(cls):
            mixins = [above for above in hierarchy.lineage(cls) if hierarchy.outside(above) != hierarchy.outside(cls)]
            hooks = (m for above in mixins for n, m in above.members.items() if is_hook(n) and n not in CONSTRUCTORS)
            graph.edges[live] += map(self._used, hooks)
        if hierarchy.children.get(cls):
            graph.both(linker.attribute("__subclasses__"), live, self.subclasses(cls), Rule.TABLE)


def _is_field(member: Definition) -> bool:
    return member.symbol.kind == Kind.VARIABLE or any(chain.endswith("property") for chain in member.symbol.decorators)
