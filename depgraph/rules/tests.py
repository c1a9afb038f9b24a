"""What running a test file starts: its own code, inherited tests, conftest files, fixtures and plugins."""

import fnmatch
import posixpath
from collections import defaultdict
from functools import cached_property

from ..facts.records import Kind, Text, Use
from ..link.marks import TEST, Rule
from ..link.names import Definition
from ..link.reach import Reach
from ..python.modules import stem_of
from .base import LinkRule

_COLLECTED = ("test", "Test", "setup", "setUp", "teardown", "tearDown", "pytest", "load_tests")
_HOOKS = ("pytest", "collect_ignore", "setup_", "teardown_", "setUp", "tearDown")


class Tests(LinkRule):
    def prepare(self) -> None:
        self._above: dict[str, int] = {}

    @cached_property
    def fixtures(self) -> dict[str, list[Definition]]:
        """By name; `*` for those that every test uses."""
        found = defaultdict(list)
        for definitions in self.names.definitions.values():
            for definition in definitions:
                if definition.symbol.fixture:
                    found[definition.symbol.fixture].append(definition)
        return found

    def root(self, path: str) -> int:
        linker, root, reach = self.linker, self.graph.node(path, TEST, 1), Reach()
        if self.names.is_python(path):
            for definition in self.names.definitions[path]:
                self._collect(definition, reach)
            for name in self.names.exported(stem_of(path)):  # a test that is imported into the file is collected
                for found in self.names.global_name(path, name).definitions:
                    if name.startswith(_COLLECTED) or (found.is_class and "tests" in self.hierarchy.roles(found)):
                        self._collect(found, reach)
        else:
            reach.nodes.add(linker.files.text(path))
            reach.nodes.update([linker.files.examples(path)] if path in self.names.facts else ())
        folder = posixpath.dirname(path)
        reach.nodes.add(self._folder(folder))
        if package := self.names.file_of(folder):
            self._collect_hooks(package, reach)
        linker.attach(root, reach)
        return root

    def _collect(self, definition: Definition, reach: Reach) -> None:
        used = self.linker.references.used
        reach.nodes.add(used(definition))
        for above in self.hierarchy.lineage(definition) if definition.is_class else ():
            members = above.members.items()
            reach.nodes.update(
                used(each) for name, each in members if name.startswith(_COLLECTED) or each.symbol.fixture
            )

    def _folder(self, folder: str) -> int:
        """What pytest loads for every test in it."""
        if folder not in self._above:
            linker, layout, reach = self.linker, self.modules.layout, Reach()
            path = posixpath.join(folder, "conftest.py")
            if conftest := self.names.file_of(stem_of(path)):
                self._collect_hooks(conftest, reach)
            for settings in (each for each in layout.pytest if each.folder == folder):
                reach.names.update(settings.words)
                for word in (word for word in settings.words if "=" in word):
                    linker.strings.link_text(path, Text.ANY, word, reach)
                for dotted in settings.named:
                    linker.strings.dotted(path, dotted, Use.MEMBERS, reach)
                    reach.nodes.update(map(linker.module_objects.every_member, self.modules.stems(dotted, path)))
            if folder:
                reach.nodes.add(self._folder(posixpath.dirname(folder)))
            else:
                for plugin in layout.pytest_plugins:
                    reach.nodes.update(self.names.find_module(plugin.partition(":")[0], path)[1])
                reach.nodes.update(self._public_interface())
            self._above[folder] = self.graph.hub(Rule.FIXTURE)
            linker.attach(self._above[folder], reach)
        return self._above[folder]

    def _public_interface(self) -> list[int]:
        """Where the project's own dependencies use it, their code may call anything that its packages export."""
        modules = self.modules
        projects = [f"{folder}/".lstrip("/") for folder in modules.layout.used_by_dependencies]
        roots = [root for root in modules.roots if f"{root}/".lstrip("/").startswith(tuple(projects))]
        stems = [posixpath.join(root, name) for root in roots for name in modules.children(root)]
        packages = [stem for stem in stems if modules.is_package(stem) and not self.linker.is_test_side(f"{stem}/")]
        return [self.linker.module_objects.every_member(stem) for stem in packages]

    def _collect_hooks(self, path: str, reach: Reach) -> None:
        reach.nodes.add(self.names.module(path).node)
        for name in self.names.exported(stem_of(path)):
            if name.startswith(_HOOKS):
                self.linker.references.chain(path, Use.VALUE, name, reach)
            elif any(found.symbol.fixture for found in self.names.attribute(stem_of(path), name).definitions):
                self._import_fixture(path, name, reach)

    def _import_fixture(self, path: str, name: str, reach: Reach) -> None:
        """Tests that use it depend on each file that passes it on."""
        meaning = self.names.attribute(stem_of(path), name)
        hops = self.graph.hub(Rule.FIXTURE, (self.graph.node(*hop) for hop in meaning.hops))
        reach.nodes.add(offered := self.graph.add())
        for found in meaning.definitions:
            self.graph.both(offered, found.node, hops, Rule.FIXTURE)

    def link(self) -> None:
        """Pytest finds fixtures and hooks in whichever module was loaded."""
        linker, graph, used = self.linker, self.graph, self.linker.references.used
        starts = {word: word.partition(".")[0] for word in linker.test_words if "*" in word}
        patterns = {word: start for word, start in starts.items() if start.replace("*", "").strip("_").isidentifier()}
        for name, fixtures in self.fixtures.items():
            askers = [linker.spelled(word) for word, start in patterns.items() if fnmatch.fnmatchcase(name, start)]
            for fixture in fixtures:
                assert fixture.owner
                if fixture.owner.is_class:
                    graph.edges[linker.members.live(fixture.owner)].append(used(fixture))
                elif name == "*" or name not in linker.used_names:  # one that no code asks for, a plugin asks for
                    graph.edges[fixture.owner.node].append(graph.by(Rule.FIXTURE, used(fixture)))
                else:
                    for asker in (linker.attribute(name), *askers):
                        graph.both(asker, fixture.owner.node, used(fixture), Rule.FIXTURE)
        for definitions in [*self.names.definitions.values()]:
            for name, hook in definitions[0].members.items():
                if name.startswith("pytest_") and hook.symbol.kind == Kind.FUNCTION:
                    graph.edges[definitions[0].node].append(graph.by(Rule.FIXTURE, used(hook)))
