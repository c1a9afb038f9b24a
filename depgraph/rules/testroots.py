"""What running a test file starts: its own code, inherited tests, conftest files, fixtures and plugins."""

import posixpath
from functools import cached_property

from ..facts.records import Kind, Use
from ..link.graph import TEST, Graph
from ..link.hierarchy import Hierarchy
from ..link.names import Definition, Names
from ..paths import is_test_side
from ..python.modules import stem_of
from .indirect import Indirect
from .references import LinkReach, Reach, References

_COLLECTED = ("test", "Test", "setup", "setUp", "teardown", "tearDown", "pytest", "load_tests")


class TestRoots:
    __test__ = False

    def __init__(
        self, names: Names, hierarchy: Hierarchy, references: References, indirect: Indirect, graph: Graph
    ) -> None:
        self.names = names
        self.hierarchy = hierarchy
        self.references = references
        self.indirect = indirect
        self.graph = graph

    def link_test(self, path: str, add: LinkReach) -> int:
        root, reach = self.graph.node(path, TEST, 1), Reach()
        for definition in self.names.definitions.get(path, ()):
            reach.nodes.add(self.hierarchy.used(definition))
            if definition.is_class:
                self._collect_class(definition, reach)
        self._collect_imported(path, reach)
        folder = path
        while folder:
            folder = posixpath.dirname(folder)
            for stem in (posixpath.join(folder, "conftest"), folder):
                if (above := self.names.file_of(stem)) and (stem != folder or folder in path.rpartition("/")[:1]):
                    self._collect_hooks(above, reach)
        for plugin in self.names.modules.layout.pytest_plugins:
            reach.nodes.update(self.names.find_module(plugin.partition(":")[0], path)[1])
        for settings in self.names.modules.layout.pytest:
            for dotted in settings.named if path.startswith(settings.folder) else ():
                self.indirect.dotted(path, dotted, Use.MEMBERS, reach)
        reach.nodes.update(self._public_interface)
        add(root, reach)
        return root

    def link_plugin_code(self, definition: Definition, used_names: set[str]) -> None:
        """Pytest finds fixtures and hooks in whichever module was loaded."""
        module, fixture = self.names.module(definition.path).node, definition.symbol.fixture
        if fixture.isidentifier() and fixture in used_names:
            self.graph.both(self.references.attribute(fixture), module, definition.node)
        # A fixture that no code asks for by name is one that a plugin asks for.
        elif fixture or (definition.symbol.name.startswith("pytest_") and definition.symbol.kind == Kind.FUNCTION):
            self.graph.edges[module].append(definition.node)

    @cached_property
    def _public_interface(self) -> list[int]:
        """Where the project's own dependencies use it, their code may call anything that its packages export."""
        modules = self.names.modules
        projects = [f"{folder}/".lstrip("/") for folder in modules.layout.used_by_dependencies]
        roots = [root for root in modules.roots if f"{root}/".lstrip("/").startswith(tuple(projects))]
        stems = [posixpath.join(root, name) for root in roots for name in modules.children(root)]
        packages = [stem for stem in stems if modules.is_package(stem) and not is_test_side(f"{stem}/")]
        return [self.references.whole_module(stem) for stem in packages]

    def _collect_hooks(self, path: str, reach: Reach) -> None:
        reach.nodes.add(self.names.module(path).node)
        for name in self.names.exported(stem_of(path)):
            if name.startswith(("pytest", "collect_ignore", "setup_", "teardown_", "setUp", "tearDown")):
                self.references.chain(path, Use.VALUE, name, reach)

    def _collect_imported(self, path: str, reach: Reach) -> None:
        """A test that is imported into the file is collected with it."""
        for name in self.names.exported(stem_of(path)):
            for found in self.names.global_name(path, name).definitions:
                if name.startswith(_COLLECTED) or (found.is_class and self.hierarchy.is_test_case(found)):
                    reach.nodes.add(self.hierarchy.used(found))
                    if found.is_class:
                        self._collect_class(found, reach)

    def _collect_class(self, cls: Definition, reach: Reach) -> None:
        for above in self.hierarchy.lineage[cls]:
            members = above.members.items()
            reach.nodes.update(self.hierarchy.used(member) for name, member in members if name.startswith(_COLLECTED))
