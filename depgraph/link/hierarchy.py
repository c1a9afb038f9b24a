"""The class hierarchy, and which methods an instance brings with it."""

import re
from collections import defaultdict
from functools import lru_cache

from ..facts.records import Kind, Use
from .graph import BUILT, LIVE, MEMBERS, Graph
from .names import Definition, Names

# Outside bases that call no method of a subclass, beyond dunder methods.
_PLAIN = re.compile(
    "object|ABC|ABCMeta|Generic|Protocol|NamedTuple|TypedDict|str|bytes|int|float|tuple|list|dict|set|frozenset"
    r"|(?:\w*Error|\w*Exception|\w*Warning)"
)
_MODELS = re.compile(r"(?:[\w.]+\.)?(?:BaseModel|BaseSettings|RootModel|Struct|Schema|SQLModel|TypedDict)")
# Common outside bases, and the methods of a subclass that each calls. Any other base may call them all.
_HOOKS_BY_BASE = {
    r"(?:[\w.]+\.)?(?:\w*Enum|\w*Flag|Struct)": r"_missing_|_generate_next_value_",
    r"(?:[\w.]+\.)?BaseModel": r"model_\w+|Config|dict|json|copy",
    r"(?:[\w.]+\.)?\w*TestCase": r"(?:async)?(?:[sS]et[uU]p|[tT]ear[dD]own)\w*|run|runTest|debug|id|shortDescription"
    r"|_call[A-Z]\w+|do\w*Cleanups|defaultTestResult|fail|skipTest|subTest|_format[A-Z]\w+",
    r"torch\.nn\.(?:\w+\.)*\w+": r"forward|_conv_forward|extra_repr|train|eval|to|_?apply|reset_parameters"
    r"|\w*state_dict|[gs]et_extra_state|(?:named_)?(?:parameters|buffers|children|modules)"
    r"|register_(?:buffer|parameter|module)|add_module|_call_impl",
    r"transformers\.[\w.]*Config": r"(?:to|from)_(?:\w*dict|json\w*|pretrained)|_?get_\w*config\w*"
    r"|save_pretrained|update|validate\w*|sub_configs",
}
DUNDER = r"__\w+__"
HOOKS = re.compile("|".join([DUNDER, *_HOOKS_BY_BASE.values()]))
CONSTRUCTORS = frozenset({"__init__", "__post_init__", "__attrs_post_init__", "model_post_init"})
# What the standard library calls on any object that it is handed.
PROTOCOL_NAMES = frozenset(
    "read readline readlines readinto write writelines flush close fileno seek tell isatty readable writable seekable "
    "closed encoding keys send throw aclose find_spec find_module load_module create_module exec_module".split()
)


class Hierarchy:
    def __init__(self, names: Names, graph: Graph) -> None:
        self.names = names
        self.graph = graph
        self.classes = [found for file in names.definitions.values() for found in file if found.is_class]
        self.bases: dict[Definition, list[Definition]] = {}
        self.children: dict[Definition, list[Definition]] = defaultdict(list)
        self._own_outside: dict[Definition, list[str]] = {}
        for cls in self.classes:
            self._find_bases(cls)
        self.lineage = {cls: _closure([cls], self.bases) for cls in self.classes}
        self.outside = {
            cls: {name for above in self.lineage[cls] for name in self._own_outside[above] if not _is_plain(name)}
            for cls in self.classes
        }
        self._tables = {
            cls.members.get(name.removeprefix("cls."))
            for cls in self.classes
            for method in cls.members.values()
            for name in stored_by(method)
        }
        self._open = set(filter(self._is_open, self.classes))
        self._models = {cls for cls in self.classes if any(map(_MODELS.fullmatch, self.outside[cls]))}
        self._families: dict[Definition, list[Definition]] = {}

    def live(self, cls: Definition) -> int:
        return self.graph.node(cls.path, cls.symbol.name + LIVE, cls.symbol.line)

    def built(self, cls: Definition) -> int:
        return self.graph.node(cls.path, cls.symbol.name + BUILT, cls.symbol.line)

    def every_member(self, cls: Definition) -> int:
        """The node that reaches each member that the class defines itself."""
        label = cls.symbol.name + MEMBERS
        if label not in self.graph.nodes[cls.path]:
            node = self.graph.node(cls.path, label, cls.symbol.line)
            self.graph.edges[node] += [self.used(member) for member in cls.members.values()]
        return self.graph.nodes[cls.path][label]

    def used(self, definition: Definition) -> int:
        """The node to reach when a definition is used as a value."""
        return self.built(definition) if definition.is_class else definition.node

    def descendants(self, cls: Definition) -> list[Definition]:
        return _closure([cls], self.children)

    def family(self, cls: Definition) -> list[Definition]:
        """The classes whose members `self` may have, in a method of `cls`."""
        if cls not in self._families:
            self._families[cls] = _closure(self.descendants(cls), self.bases)
        return self._families[cls]

    def inherited(self, cls: Definition, name: str) -> list[Definition]:
        return [above.members[name] for above in self.lineage[cls] if name in above.members]

    def has_metaclass(self, cls: Definition) -> bool:
        return any(not _is_plain(above.symbol.metaclass or "ABCMeta") for above in self.lineage[cls])

    def is_open(self, cls: Definition) -> bool:
        """Whether code that cannot be seen may call any of its methods."""
        return cls in self._open

    def _is_open(self, cls: Definition) -> bool:
        return self.has_metaclass(cls) or any(_hooks_of(name) is None for name in self.outside[cls])

    def hooks(self, cls: Definition) -> re.Pattern[str]:
        """The methods that Python, or a known outside base, calls without their being named."""
        return re.compile("|".join([DUNDER, *sorted(filter(None, map(_hooks_of, self.outside[cls])))]))

    def is_model(self, cls: Definition) -> bool:
        """Whether frameworks build it from data, given only an annotation."""
        return cls in self._models

    def is_layer(self, cls: Definition) -> bool:
        return any(name.startswith(("torch.", "transformers.")) for name in self.outside[cls])

    def waits_for_use(self, member: Definition) -> bool:
        """Whether a member is reached through its name. The fields of a generated constructor come with it."""
        symbol, cls = member.symbol, member.owner
        if symbol.kind != Kind.VARIABLE:
            return True
        assert cls
        if member in self._tables:
            return True
        is_plain = not cls.symbol.decorators and not self.outside[cls]
        return is_plain and not symbol.name.endswith("__") and any(use == Use.VALUE for use, _ in symbol.uses.refs)

    def is_test_case(self, cls: Definition) -> bool:
        return any(name.endswith("TestCase") for name in self.outside[cls])

    def _find_bases(self, cls: Definition) -> None:
        bases, outside = [], []
        pending = [(cls.path, chain) for chain in cls.symbol.bases]
        for path, chain in pending:
            definitions, unseen = self.names.resolve(path, chain)
            outside += unseen
            for found in definitions:
                if found.is_class:
                    bases.append(found)
                    continue
                self.graph.edges[self.names.module(cls.path).node].append(found.node)
                # An alias, or a factory's result: any class that it names may be the base.
                aliased = [(found.path, ref) for use, ref in found.symbol.uses.refs if use == Use.VALUE]
                pending += [alias for alias in aliased if alias not in pending and found.symbol.kind == Kind.VARIABLE]
                outside += [] if aliased and found.symbol.kind == Kind.VARIABLE else ["?"]
        self.bases[cls] = [base for base in dict.fromkeys(bases) if base is not cls]
        self._own_outside[cls] = outside
        for base in self.bases[cls]:
            self.children[base].append(cls)


@lru_cache(maxsize=4096)
def _hooks_of(base: str) -> str | None:
    return next((hooks for pattern, hooks in _HOOKS_BY_BASE.items() if re.fullmatch(pattern, base)), None)


@lru_cache(maxsize=4096)
def _is_plain(name: str) -> bool:
    return _PLAIN.fullmatch(name.rpartition(".")[2]) is not None


def stored_by(function: Definition) -> list[str]:
    """The tables in which a function files what it is given."""
    return function.symbol.wrapping.stores if function.symbol.wrapping else []


def _closure(starts: list[Definition], links: dict[Definition, list[Definition]]) -> list[Definition]:
    found, seen = [*starts], {*starts}
    for current in found:
        for linked in links.get(current, ()):
            if linked not in seen:
                seen.add(linked)
                found.append(linked)
    return found
