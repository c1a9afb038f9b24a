"""Joins the facts of all files into one graph, by handing each fact to the rule that it belongs to."""

import importlib
import pkgutil
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator

from ...core.config.settings import Config
from .. import rules
from ..facts.records import QUOTED, FileFacts, Kind, Signal, Use, Uses, every_uses, parts_of
from ..paths import is_test_side
from ..python.modules import ModuleMap
from ..rules.annotations import Annotations
from ..rules.base import LinkRule
from ..rules.boundaries import Boundaries
from ..rules.choices import Choices
from ..rules.configured import Configured
from ..rules.escapes import Escapes
from ..rules.files import Files
from ..rules.hardware import Hardware
from ..rules.keys import Keys
from ..rules.members import Members
from ..rules.module_objects import ModuleObjects
from ..rules.on_import import OnImport
from ..rules.operators import Operators
from ..rules.plugins import Plugins
from ..rules.programs import Programs
from ..rules.references import References
from ..rules.reflection import Reflection
from ..rules.scans import Scans
from ..rules.strings import Strings
from ..rules.tables import Tables
from ..rules.tests import Tests
from .graph import Graph
from .hierarchy import Hierarchy
from .marks import ATTRIBUTE, NOWHERE, SPELLED, Rule
from .names import Definition, Names
from .reach import Reach
from .sources import ReadMany, Sources

_NOTHING = Reach()
_SET_UP = ("setUp", "setUpClass", "setup_class", "setup_method")
_FOR_TESTS = {
    Signal.DOCS: Signal.DOCS_FOR_TEST,
    Signal.SOURCE: Signal.SOURCE_FOR_TEST,
    Signal.SPAWN: Signal.SPAWN_FOR_TEST,
    Signal.WALK: Signal.WALK_FOR_TEST,
}
_ONLY_BY_TESTS = frozenset({"__init__", Signal.SETS_ANY})  # constructing an object again; patching by any name


class Linker:
    """After construction, `graph` is whole and `root_of` holds one node for each test."""

    def __init__(
        self,
        facts: dict[str, FileFacts],
        modules: ModuleMap,
        paths: Iterable[str],
        tests: list[str],
        config: Config,
        read_many: ReadMany,
    ) -> None:
        self.config, self.paths, self.sources = config, paths, Sources(read_many)
        self.graph = Graph()
        self.names = Names(facts, modules, self.graph)
        self.hierarchy = Hierarchy(self.names)
        self.used_names: set[str] = set()
        self.used_words: set[str] = set()
        self.test_words: set[str] = set()
        self.test_paths = set(tests)
        self._loose: list[tuple[int, set[str], set[str]]] = []
        self.for_tests: dict[int, int] = {}  # nodes that lead further when a test's own code reaches them
        self._accessed: dict[str, int] = {}
        self._pending: deque[Callable[[], object]] = deque()
        self._references: dict[object, dict[tuple[int, str], Reach]] = defaultdict(dict)
        self._models: set[str] = set()

        self.references = References(self)
        self.members = Members(self)
        self.choices = Choices(self)
        self.tables = Tables(self)
        self.keys = Keys(self)
        self.hardware = Hardware(self)
        self.on_import = OnImport(self)
        self.escapes = Escapes(self)
        self.annotations = Annotations(self)
        self.module_objects = ModuleObjects(self)
        self.reflection = Reflection(self)
        self.scans = Scans(self)
        self.strings = Strings(self)
        self.programs = Programs(self)
        self.files = Files(self)
        self.tests = Tests(self)
        self.plugins = Plugins(self)
        self.configured = Configured(self)
        self.operators = Operators(self)
        self.boundaries = Boundaries(self)

        self._link_code([path for path in facts if path.endswith(".py")])
        self.root_of = {path: self.tests.root(path) for path in tests}
        # Each of these may use names that those after it look for.
        for rule in (
            *self._other_rules(),
            self.configured,
            self.plugins,
            self.annotations,
            self.tables,
            self.strings,
            self.module_objects,
            self.tests,
            self.members,
            self.module_objects,
            self.operators,
            self.choices,
            self.hardware,
        ):
            self.catch_up()
            rule.link()
        self.catch_up()
        self._link_names()
        self.boundaries.link()

    # What rules share

    def attribute(self, name: str) -> int:
        """The node that code reaches by using an attribute of this name, or by giving this signal."""
        return self.graph.node(NOWHERE, ATTRIBUTE + name)

    def accessed(self, name: str) -> int:
        """As `attribute`, but only by `x.name`, and not by a string."""
        if name not in self._accessed:
            self._accessed[name] = self.graph.hub(Rule.REFERENCE, [self.attribute(name)])
        return self._accessed[name]

    def spelled(self, word: str) -> int:
        return self.graph.node(NOWHERE, SPELLED + word)

    def is_test_side(self, path: str) -> bool:
        return path in self.test_paths or is_test_side(path)

    def uses_of_file(self, path: str) -> Iterator[Uses]:
        return every_uses(self.names.facts[path])

    def later(self, work: Callable[[], object]) -> None:
        """For work that needs all code to have been read, or that could recurse without end."""
        self._pending.append(work)

    def catch_up(self) -> None:
        while self._pending:
            self._pending.popleft()()

    def attach(self, node: int, reach: Reach, code: Definition | None = None) -> None:
        self.graph.edges[node] += reach.nodes
        names, words = reach.names, reach.words
        if code and self.is_test_side(code.path):
            # What a shared helper spells as it is imported says nothing about any one test.
            is_data = code.symbol.kind in (Kind.VARIABLE, Kind.CLASS)
            if code.path in self.test_paths or is_data or code.symbol.fixture or code.name in _SET_UP:
                self.choices.note_test_code(node, reach)
            self.test_words |= words
            self.graph.edges[node] += map(self.for_tests.__getitem__, self.for_tests.keys() & reach.nodes)
            names = names.union(_FOR_TESTS[name] for name in _FOR_TESTS if name in names)
        elif code and not (_ONLY_BY_TESTS.isdisjoint(names) and "__init__" not in words):
            names, words = names - _ONLY_BY_TESTS, words - _ONLY_BY_TESTS
        if names or words:
            self._loose.append((node, names, words))
            if fresh := names - self.used_names:
                self.used_names.update(fresh, (name[1:] for name in fresh if name[:1] == QUOTED))
            self.used_names |= words
            self.used_words |= words

    def reference(self, path: str, use: int, chain: str) -> Reach:
        """What using a chain reaches. It is shared among the files that import the same thing: do not change it."""
        root, _, rest = chain.partition(".")
        origin = self.names.origin(path, chain) if use == Use.IMPORT else self.names.origins(path).get(root)
        known, key = (
            (self._references[path], (use, chain)) if origin is None else (self._references[origin], (use, rest))
        )
        reach = known.get(key)
        if reach is None:
            reach = Reach()
            if use == Use.IMPORT:
                self.references.imported(path, chain, reach)
            else:
                self.references.chain(path, use, chain, reach)
            reach = known[key] = reach or _NOTHING
        return reach

    def reach(self, code: Definition, uses: Uses) -> Reach:
        reach, path = Reach(), code.path
        nodes, names = reach.nodes, reach.names
        names.update(uses.names)
        reach.words.update(uses.words)
        for use, chain in uses.refs:
            if use != Use.HINT or chain.rpartition(".")[2] in self._models:
                known = self.reference(path, use, chain)
                if known is not _NOTHING:
                    nodes |= known.nodes
                    if known.names:
                        names |= known.names
        for meaning, text in uses.texts:
            self.strings.link_in(code, meaning, text, reach)
        if uses.own and code.owner:
            self.members.own(code.owner, uses.own, reach)
        for maker, name in uses.receivers:
            self.members.on_result(path, maker, name, reach)
        if uses.calls or uses.lookups:
            self.keys.link_calls(code, uses, reach)
            self.escapes.link_calls(code, uses.calls, reach)
            self.reflection.link_calls(code, uses.calls, reach)
        if uses.words or self.names.facts[path].spawns:
            self.files.link_words(code, uses, reach)
            self.strings.link_words(path, uses.words, reach)
            self.programs.link_words(code, uses, reach)
        if Signal.WALK in uses.names:
            self.scans.link_walk(code, reach)
        if Signal.LIST in names and any(Signal.TRY_IMPORT in part.names for part in parts_of(code.symbol)):
            names ^= {Signal.LIST, Signal.TOLERANT_LIST}
        return reach

    # The steps

    def _other_rules(self) -> list[LinkRule]:
        """A rule that no other one calls needs only its module in `rules/`."""
        for module in pkgutil.iter_modules(rules.__path__):
            importlib.import_module(f"{rules.__name__}.{module.name}")
        named = set(map(type, vars(self).values()))
        return [rule(self) for rule in sorted(LinkRule.__subclasses__(), key=str) if rule not in named]

    def _link_code(self, paths: list[str]) -> None:
        names, edges = self.names, self.graph.edges
        for cls in [found for path in paths for found in names.definitions[path] if found.is_class]:
            self.hierarchy.add(cls)
        self._models = {cls.name for cls in self.hierarchy.classes if "built_from_data" in self.hierarchy.roles(cls)}
        self.on_import.link_statements(paths)
        for path in paths:
            module = names.module(path)
            packages = (above for above in names.modules.packages_above(path) if above != path)
            if package := next(filter(names.is_python, packages), None):
                edges[module.node].append(names.module(package).node)
            for code in names.definitions[path]:
                if code.owner:
                    edges[code.node].append(code.owner.node)
                self._link_symbol(code)
            self._references.pop(path, None)

    def _link_symbol(self, code: Definition) -> None:
        symbol = code.symbol
        nodes = self.keys.link_branches(code) if symbol.branches else [code.node]
        for at, uses in enumerate(parts_of(symbol)):
            if code in self.on_import.filing and self.on_import.was_followed(code, at - 1):
                uses = self.on_import.without_filing(code, uses)
            if uses.refs or uses.names or uses.own or uses.words or uses.texts or uses.calls or uses.lookups:
                self.attach(nodes[at], self.reach(code, uses), code)

    def _link_names(self) -> None:
        """Last, since only now is it known which names and words stand for anything."""
        for signal in (Signal.IMPORT, Signal.FOREIGN, Signal.METADATA, *_FOR_TESTS, *_FOR_TESTS.values()):
            self.attribute(signal)
        edges, labels = self.graph.edges, self.graph.nodes[NOWHERE].items()
        attributes = {label[1:]: node for label, node in labels if label.startswith(ATTRIBUTE)}
        spelled = {label[1:]: node for label, node in labels if label.startswith(SPELLED)}
        for word in spelled.keys() & attributes.keys():
            edges[spelled[word]].append(attributes[word])
        by_word = attributes | spelled
        attributes |= {QUOTED + name: node for name, node in attributes.items()} | self._accessed
        known_names, known_words = set(attributes), set(by_word)
        for node, names, words in self._loose:
            edges[node] += map(attributes.__getitem__, names & known_names)
            if words:
                edges[node] += map(by_word.__getitem__, words & known_words)
