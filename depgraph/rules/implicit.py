"""What runs without being named: methods that come with an instance, and whatever a decorator or a base registers."""

from ..facts.decorators import TRANSPARENT
from ..facts.records import OWN_CLASS, Kind
from ..link.graph import Graph
from ..link.hierarchy import CONSTRUCTORS, PROTOCOL_NAMES, Hierarchy
from ..link.names import Definition, Names
from .references import References

_MAX_DELEGATION = 5


class Implicit:
    def __init__(self, names: Names, hierarchy: Hierarchy, references: References, graph: Graph) -> None:
        self.names = names
        self.hierarchy = hierarchy
        self.references = references
        self.graph = graph
        self._tables: dict[tuple[str, str], list[Definition] | None] = {}

    def is_registered(self, definition: Definition) -> bool:
        """Whether a decorator hands it to something that may use it at any time."""
        return any(self._tables_of(definition.path, chain) is None for chain in definition.symbol.decorators)

    def link_definition(self, definition: Definition) -> None:
        """Using a definition needs its owner; a decorator may make it reachable from elsewhere."""
        owner, graph = definition.owner, self.graph
        assert owner
        graph.edges[definition.node].append(owner.node)
        for chain in definition.symbol.decorators:
            module = self.names.module(definition.path).node
            tables = self._tables_of(definition.path, chain)
            used = self.hierarchy.used(definition)
            if tables is None:
                is_static = {"staticmethod", "classmethod"} & {*definition.symbol.decorators}
                needs_instance = owner.is_class and (not is_static or self._is_autograd_step(definition, owner))
                graph.edges[self.hierarchy.live(owner) if needs_instance else module].append(used)
            for table in tables or ():
                graph.both(table.node, module, used)

    def _is_autograd_step(self, method: Definition, cls: Definition) -> bool:
        """Static only because torch asks for it: nothing but the class's `apply` calls it."""
        is_step = method.symbol.name.endswith((".forward", ".backward"))
        return is_step and any(base.endswith("autograd.Function") for base in self.hierarchy.outside[cls])

    def link_class(self, cls: Definition, used_names: set[str]) -> None:
        hierarchy, graph = self.hierarchy, self.graph
        live, module = hierarchy.live(cls), self.names.module(cls.path).node
        graph.edges[cls.node] += [base.node for base in hierarchy.bases[cls]]
        graph.edges[live] += [cls.node, *map(hierarchy.live, hierarchy.bases[cls])]
        graph.edges[hierarchy.built(cls)] += [live, *(found.node for found in self._constructors(cls))]
        if check := cls.members.get("__subclasshook__"):  # `isinstance` runs it, with no instance of the class
            graph.edges[cls.node].append(check.node)
        is_hook = hierarchy.hooks(cls).fullmatch
        private = f"_{cls.symbol.name.rpartition('.')[2].lstrip('_')}"
        for name, member in cls.members.items():
            if name in CONSTRUCTORS:
                if name in used_names:
                    graph.both(self.references.attribute(name), live, member.node)
                continue
            if (mangled := private + name) in used_names:
                graph.both(self.references.attribute(mangled), live, hierarchy.used(member))
            # A public method that nothing in the repository names is there for code outside it.
            for_outsiders = name in PROTOCOL_NAMES or (name not in used_names and name[0] != "_")
            if (
                (member.symbol.kind == Kind.VARIABLE and not self.hierarchy.waits_for_use(member))
                or for_outsiders
                or is_hook(name)
            ):
                graph.edges[live].append(hierarchy.used(member))
            elif name in used_names:
                graph.both(self.references.attribute(name), live, hierarchy.used(member))
        if hierarchy.is_open(cls) or self._is_handed_out(cls):
            graph.edges[live] += map(hierarchy.every_member, hierarchy.lineage[cls])
        elif hierarchy.outside[cls]:
            mixins = [above for above in hierarchy.lineage[cls] if not hierarchy.outside[above]]
            graph.edges[live] += [m.node for above in mixins for n, m in above.members.items() if is_hook(n)]
        self._link_creation(cls, module)

    def _constructors(self, cls: Definition) -> list[Definition]:
        """The nearest ones. Each leads on to its bases' own, if it calls them."""
        found, lineage = [], self.hierarchy.lineage[cls]
        for name in sorted({name for above in lineage for name in CONSTRUCTORS if name in above.members}):
            pending, seen = [cls], {cls}
            for above in pending:
                if name in above.members:
                    found.append(above.members[name])
                else:
                    pending += [base for base in self.hierarchy.bases[above] if base not in seen]
                    seen.update(self.hierarchy.bases[above])
        return found

    def _link_creation(self, cls: Definition, module: int) -> None:
        """A base or a metaclass sees the class as it is created, and may keep it."""
        hierarchy, graph = self.hierarchy, self.graph
        above = hierarchy.lineage[cls]
        watched = any("__init_subclass__" in base.members for base in above[1:])
        metaclasses = [(base.path, base.symbol.metaclass) for base in above if base.symbol.metaclass]
        if watched or any(self.names.resolve(*metaclass)[0] for metaclass in metaclasses):
            graph.edges[module].append(hierarchy.built(cls) if self._keeps_classes(cls) else cls.node)
            graph.edges[module] += [hook.node for hook in hierarchy.inherited(cls, "__init_subclass__")]
        elif hierarchy.is_open(cls) and not hierarchy.is_layer(cls):  # an ORM finds its models by name
            graph.both(self.references.attribute(cls.symbol.name), module, hierarchy.built(cls))
        if hierarchy.children.get(cls):
            listed = self.references.attribute("__subclasses__")
            graph.both(listed, hierarchy.live(cls), self.references.subclasses(cls))

    def _keeps_classes(self, cls: Definition) -> bool:
        hooks = self.hierarchy.inherited(cls, "__init_subclass__")
        return self.hierarchy.has_metaclass(cls) or any(OWN_CLASS in hook.symbol.uses.own for hook in hooks)

    def _is_handed_out(self, cls: Definition) -> bool:
        """Whether an outside decorator is given the class."""
        return self.is_registered(cls) and not all(self.names.resolve(cls.path, c)[0] for c in cls.symbol.decorators)

    def _tables_of(self, path: str, chain: str, depth: int = 0) -> list[Definition] | None:
        """The variables in which a decorator stores what it is given; None if it might do anything."""
        if (path, chain) not in self._tables:
            self._tables[path, chain] = self._find_tables(path, chain, depth) if depth < _MAX_DELEGATION else None
        return self._tables[path, chain]

    def _find_tables(self, path: str, chain: str, depth: int) -> list[Definition] | None:
        definitions, outside = self.names.resolve(path, chain)
        if not all(name.rpartition(".")[2] in TRANSPARENT or "pytest.mark." in name for name in outside):
            return None
        tables = []
        for decorator in definitions:
            wrapping = decorator.symbol.wrapping
            if wrapping is None:
                return None
            for name in wrapping.stores:
                on_class = name.replace("cls", decorator.owner.symbol.name, 1) if decorator.owner else name
                variables, unknown = self.names.resolve(decorator.path, on_class if name.startswith("cls.") else name)
                if unknown or any(variable.symbol.kind != Kind.VARIABLE for variable in variables):
                    return None
                tables += variables
            for delegate in wrapping.delegates:
                further = self._tables_of(decorator.path, delegate, depth + 1)
                if further is None:
                    return None
                tables += further
        return tables
