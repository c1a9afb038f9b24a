"""What a global name stands for, through imports, re-exports, star imports and lazy modules."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

from ..facts.records import FileFacts, Kind, Symbol, Text, Use, every_uses
from ..facts.scopes import BUILT_IN
from ..libraries import roles
from ..python.modules import ModuleMap, stem_of
from .graph import Graph
from .marks import IMPORTED, MENTIONED, NOWHERE


class Definition:
    """A symbol in its file, with its node."""

    __slots__ = ("members", "node", "owner", "path", "symbol", "used")

    def __init__(self, path: str, symbol: Symbol, node: int, owner: "Definition | None") -> None:
        self.path = path
        self.symbol = symbol
        self.node = node
        self.used = -1  # the node for any use of it, once that is known
        self.owner = owner  # its class or its module; a module has none
        self.members: dict[str, Definition] = NO_MEMBERS

    @property
    def name(self) -> str:
        return self.symbol.name.rpartition(".")[2]

    @property
    def is_class(self) -> bool:
        return self.symbol.kind == Kind.CLASS


_OWN = ("__file__", "__name__", "__package__")
NO_MEMBERS: dict[str, Definition] = {}
Origin = int  # numbers an imported chain together with the stems at which it starts


class Meaning(NamedTuple):
    """A name may stand for several things, since any of its bindings may be the one in force."""

    definitions: list[Definition]
    modules: list[str]  # stems
    outside: list[str]  # dotted names; a bare module's ends in a dot
    needs: list[int]  # the nodes that looking it up depends on
    hops: list[tuple[str, str]]  # the files that pass the name on or lack it, each with the name there


class _OnDemand(dict[str, list[Definition]]):
    def __init__(self, define: Callable[[str], list[Definition]]) -> None:
        self.define = define

    def __missing__(self, path: str) -> list[Definition]:
        self[path] = self.define(path)
        return self[path]


class Names:
    """A file's facts are first asked for when a name leads there."""

    def __init__(self, facts: Mapping[str, FileFacts], modules: ModuleMap, graph: Graph) -> None:
        self.facts = facts
        self.modules = modules
        self.graph = graph
        self.definitions = _OnDemand(lambda path: self._define(path, facts[path]))
        self._resolved: dict[object, tuple[list[Definition], list[str]]] = {}
        self._meanings: dict[Origin | tuple[str, str], Meaning] = {}
        self._origins: dict[tuple[str, tuple[str, ...]], Origin] = {}
        self._origins_in: dict[str, dict[str, Origin]] = defaultdict(dict)  # by folder and chain
        self.origins = cache(self._single_imports)
        self.asked_for: Callable[[Definition, str], int] = lambda hook, _: hook.node  # a `__getattr__`, for a name
        self._stars: dict[str, list[str]] = {}
        self._by_name: dict[str, dict[str, list[Definition]]] = {}
        self.exported = cache(self._exported)
        self._imports: dict[tuple[str, str], tuple[list[str], list[int]]] = {}

    def module(self, path: str) -> Definition:
        return self.definitions[path][0]

    def file_of(self, stem: str) -> str | None:
        path = self.modules.file_of.get(stem)
        return path if path and self.is_python(path) else None

    def is_python(self, path: str) -> bool:
        return path.endswith(".py") and path in self.facts

    def mention(self, path: str, name: str) -> int:
        return self.graph.node(path, name + MENTIONED)

    def may_know(self, path: str, name: str) -> bool:
        """A quick no for built-in names."""
        file = self.facts[path]
        if name in file.imported or name in self.definitions[path][0].members or file.stars or file.republishes:
            return True
        return name == "__doc__" or path.endswith("__init__.py")

    def _single_imports(self, path: str) -> dict[str, Origin]:
        """The names that one import alone binds. Two with the same origin mean the same, whatever their files."""
        file, own = self.facts[path], self.module(path).members
        if file.stars or file.republishes or path.endswith("__init__.py") or self.modules.is_package(stem_of(path)):
            return {}
        return {
            name: self.origin(path, chains[0])
            for name, chains in file.imported.items()
            if len(chains) == 1 and name not in own
        }

    def origin(self, path: str, chain: str) -> Origin:
        known = self._origins_in[path.rpartition("/")[0]]
        if chain not in known:
            key = chain, self.modules.start(chain.partition(":")[0], path)[0]
            known[chain] = self._origins.setdefault(key, len(self._origins))
        return known[chain]

    def release(self) -> None:
        """Breaks the cycles between owners and members, so that the memory is freed without the collector."""
        for definitions in self.definitions.values():
            for definition in definitions:
                definition.members = NO_MEMBERS

    def find_module(self, dotted: str, importer: str) -> tuple[list[str], list[int]]:
        """The stems that `dotted` may mean, and the nodes that importing it reaches."""
        key = (dotted, importer.rpartition("/")[0])
        if key not in self._imports:
            stems = self.modules.stems(dotted, importer)
            parts = dotted.split(".")
            # A file of one of these names, once added, would be found or would shadow what is found.
            is_outside = not stems and not self.modules.start(dotted, importer)[0]
            missing = parts[:1] if stems or is_outside else parts
            nodes = [self._wanted(part, is_inside=at > 0) for at, part in enumerate(missing) if part]
            self._imports[key] = stems, nodes + [node for stem in stems for node in self.executed(stem)]
            if not stems and "." in dotted.lstrip("."):
                self._imports[key][1].extend(self.find_module(dotted.rpartition(".")[0], importer)[1])
        return self._imports[key]

    def _wanted(self, name: str, is_inside: bool = True) -> int:
        """The node for looking for a module of this name, at the top or inside some package."""
        anywhere = self.graph.node(NOWHERE, IMPORTED + name)
        inside = self.graph.node(NOWHERE, f"{IMPORTED}.{name}") if is_inside else anywhere
        if is_inside and not self.graph.edges[inside]:
            self.graph.edges[inside].append(anywhere)
        return inside

    def executed(self, stem: str) -> list[int]:
        """The top level that importing `stem` runs; it leads on to the packages above."""
        path = self.file_of(stem) or next(self.modules.packages_above(stem), None)
        return [self.module(path).node] if path and self.is_python(path) else []

    def global_name(self, path: str, name: str) -> Meaning:
        key = self.origins(path).get(name, (path, name))
        meaning = self._meanings.get(key)
        if meaning is None:
            meaning = self._meanings[key] = Meaning([], [], [], [], [])
            file, own = self.facts[path], self.definitions[path][0].members.get(name)
            borrows = name in file.imported or file.stars or file.republishes or path.endswith("__init__.py")
            if own and not borrows:
                meaning.definitions.append(own)  # by far the commonest case
            else:
                self._search(path, stem_of(path), name, meaning, set(), from_inside=True)
        return meaning

    def attribute(self, stem: str, name: str) -> Meaning:
        meaning = self._meanings.get((stem, name))
        if meaning is None:
            path = self.file_of(stem)
            meaning = self._meanings[stem, name] = Meaning([], [], [], [], [])
            self._search(path, stem, name, meaning, set())
        return meaning

    def _exported(self, stem: str, seen: frozenset[str] = frozenset()) -> set[str]:
        """Every name that the module is known to have."""
        path = self.file_of(stem)
        if path is None or stem in seen:
            return set()
        file = self.facts[path]
        names = {
            name for name in (*self.module(path).members, *file.imported, *(file.lazy or ())) if name.isidentifier()
        }
        for source in self._starred(path):
            names |= self._exported(source, seen | {stem})
        return names

    def _starred(self, path: str) -> list[str]:
        """The modules whose names it takes over. A copy by computed names may be of any below it, or that it names."""
        file = self.facts[path]
        if not (file.stars or file.republishes):
            return []
        if path not in self._stars:
            named = [star[:-1] for star in file.stars]
            below: list[str] = []
            if file.republishes:
                everything = [*every_uses(file)]
                named += [c.partition(":")[0] for uses in everything for use, c in uses.refs if use == Use.IMPORT]
                texts = (text for uses in everything for meaning, text in uses.texts if meaning <= Text.TRY_LOAD)
                named += [text.partition(":")[0] for text in texts if "*" not in text]
                folder = f"{path.rpartition('/')[0]}/".lstrip("/")
                inside = (stem for stem in self.modules.file_of if stem.startswith(folder))
                below = [stem for stem in inside if self.modules.is_package(stem) or "/" not in stem[len(folder) :]]
            self._stars[path] = [stem for dotted in named for stem in self.modules.stems(dotted, path)] + below
        return self._stars[path]

    def _define(self, path: str, file: FileFacts) -> list[Definition]:
        definitions: list[Definition] = []
        for symbol in file.symbols:
            owner = definitions[symbol.owner] if definitions else None
            definition = Definition(path, symbol, self.graph.node(path, symbol.name, symbol.line), owner)
            if owner:
                if owner.members is NO_MEMBERS:
                    owner.members = {}
                owner.members[symbol.name.rpartition(".")[2]] = definition
            definitions.append(definition)
        return definitions

    def _search(
        self,
        path: str | None,
        stem: str,
        name: str,
        into: Meaning,
        seen: set[tuple[str, str]],
        from_inside: bool = False,
    ) -> None:
        if (stem, name) in seen:
            return
        seen.add((stem, name))
        before = len(into.definitions) + len(into.modules) + len(into.outside)
        submodule = f"{stem}/{name}".lstrip("/")
        if self.modules.exists(submodule) and not (from_inside and not self.modules.is_package(stem)):
            into.modules.append(submodule)
        if path is None:
            into.needs.append(self._wanted(name))
            return
        file, own = self.facts[path], self.module(path).members.get(name)
        if own:
            into.definitions.append(own)
        if not own and (not from_inside or name == "__doc__"):
            into.hops.append((path, name))
        for chain in (*file.imported.get(name, ()), *(() if from_inside else file.for_typing.get(name, ()))):
            self._follow_import(path, chain, into, seen)
        for source in self._starred(path):
            if not file.republishes or name in self.exported(source):
                self._search(self.file_of(source), source, name, into, seen)
        if from_inside or own or name.startswith("__"):
            return
        found = len(into.definitions) + len(into.modules) + len(into.outside) > before
        if file.lazy is not None and (not found or name in file.lazy or name in file.typing_only):
            self._search_lazily(path, name, into, seen)
        elif not found and self.modules.is_package(stem):
            into.needs.append(self._wanted(name))

    def _follow_import(self, path: str, chain: str, into: Meaning, seen: set[tuple[str, str]]) -> None:
        dotted, _, name = chain.partition(":")
        stems = self.modules.stems(dotted, path)
        if not stems:
            into.outside.append(f"{dotted}.{name}")
        elif not name:
            into.modules.extend(stems)
        for stem in stems if name else ():
            self._search(self.file_of(stem), stem, name, into, seen)

    def _search_lazily(self, path: str, name: str, into: Meaning, seen: set[tuple[str, str]]) -> None:
        """The module computes the attribute: from the strings beside its name, or else from wherever it is defined."""
        for hook in self.global_name(path, "__getattr__").definitions:
            into.needs.append(self.asked_for(hook, name))
        beside = (self.facts[path].lazy or {}).get(name, [])
        renamed = [text for text in beside if text.isidentifier()]
        for text in beside:
            dotted, _, attribute = text.partition(":")
            parent, _, last = dotted.rpartition(".")
            for module, wanted in ((dotted, [attribute or name, *renamed]), (parent, [last])):
                for stem in (
                    (self.modules.stems(f".{module}", path) or self.modules.stems(module, path)) if module else ()
                ):
                    into.needs.extend(self.executed(stem))
                    if known := [word for word in wanted if word in self.exported(stem)]:
                        for word in known:
                            self._search(self.file_of(stem), stem, word, into, seen)
                    elif module == dotted and dotted.endswith(name):
                        into.modules.append(stem)
        if not into.definitions and not into.modules:
            folder = path.rpartition("/")[0]
            definers = [found for word in (name, *renamed) for found in self._named_in(folder).get(word, ())]
            into.definitions.extend(definers)

    def _named_in(self, folder: str) -> dict[str, list[Definition]]:
        if folder not in self._by_name:
            table = self._by_name[folder] = defaultdict(list)
            for path in self.facts:
                if path.startswith(folder) and path.endswith(".py"):
                    for name, definition in self.module(path).members.items():
                        table[name].append(definition)
        return self._by_name[folder]

    def start(self, path: str, chain: str) -> tuple[Meaning, list[str]]:
        """What the start of a chain means, and the attributes that follow it."""
        dotted, colon, rest = chain.rpartition(":")
        parts = rest.split(".") if rest else []
        if not colon:
            return self.global_name(path, parts[0]), parts[1:]
        stems = self.modules.stems(dotted, path)
        return Meaning([], stems, [] if stems else [f"{dotted}."], [], []), parts

    def resolve(self, path: str, chain: str) -> tuple[list[Definition], list[str]]:
        """The definitions and the outside names that a whole chain may be. `?` is anything that cannot be told."""
        root, _, rest = chain.partition(".")
        origin = self.origins(path).get(root)
        key = (path, chain) if origin is None else (origin, rest)
        found = self._resolved.get(key)
        if found is None:
            found = self._resolved[key] = self._resolve(path, chain)
        return found

    def _resolve(self, path: str, chain: str) -> tuple[list[Definition], list[str]]:
        meaning, rest = self.start(path, chain)
        pending, definitions, outside = [(meaning, rest)], [], []
        while pending:
            meaning, rest = pending.pop()
            outside += [".".join([name.rstrip("."), *rest]) for name in meaning.outside]
            if rest:
                pending += [(self.attribute(stem, rest[0]), rest[1:]) for stem in meaning.modules]
            for definition in meaning.definitions:
                for name in rest:
                    definition = definition and definition.members.get(name)
                if definition:
                    definitions.append(definition)
                else:
                    outside.append("?")
        if "?" in outside and any("holds" in roles(name) for name in outside):
            outside = [name for name in outside if name != "?"]  # a stand-in, for when the library is not installed
        if definitions or outside:
            return definitions, outside
        return [], [f"builtins.{chain}" if chain.partition(".")[0] in BUILT_IN or chain in _OWN else "?"]
