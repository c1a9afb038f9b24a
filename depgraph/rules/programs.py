"""A program that a test launches runs with all that it can reach."""

from ..facts.records import MAIN, Signal, Text, Use, Uses
from ..facts.text import MAKEFILES, PROGRAM_FOLDERS
from ..link.marks import LAUNCHED, Rule
from ..link.names import Definition
from ..link.reach import Reach
from ..paths import Read
from ..python.modules import stem_of
from .base import LinkRule

_MANY_FILES = 100
_STARTS_PYTEST = frozenset({(Text.COMMAND, "pytest"), (Text.LAUNCH, "pytest")})


class Programs(LinkRule):
    def prepare(self) -> None:
        self._runs: dict[Read, int] = {}

    def launched(self, path: str) -> int:
        """The node for running a file as a program."""
        node = self.graph.node(path, LAUNCHED, 1)
        if not self.graph.edges[node]:
            module = self.names.module(path)
            self.graph.rules[node] = Rule.PROGRAM
            self.graph.edges[node] += [found.node for found in (module, module.members.get(MAIN)) if found]
        return node

    def run(self, path: str, is_one_of_many: bool = False) -> list[int]:
        """The nodes for running or loading a file."""
        if not self.names.is_python(path):
            return []
        objects = self.linker.module_objects
        return [self.launched(path), (objects.whole if is_one_of_many else objects.live)(stem_of(path))]

    def running(self, read: Read) -> int:
        """The node for running the files that match."""
        if read not in self._runs:
            found = self.linker.files.finder.matching(read)
            nodes = [node for path in found for node in self.run(path, is_one_of_many=len(found) > _MANY_FILES)]
            self._runs[read] = self.graph.hub(Rule.PROGRAM, nodes)
        return self._runs[read]

    def launch(self, path: str, written: str, into: Reach) -> None:
        pattern = self.linker.scans.absolute(path, written)
        if "*" in pattern:
            into.names.add(Signal.LAUNCH)
            globs = [] if pattern.startswith("*") else self.linker.scans.globs(path, pattern)
            into.nodes.update(self.running(Read(f"{glob}.py", 0, True)) for glob in globs)
            return
        into.nodes.update(self.names.find_module(pattern, path)[1])
        for stem in self.modules.stems(pattern, path):
            program = self.names.file_of(f"{stem}/__main__".lstrip("/")) or self.names.file_of(stem)
            into.nodes.update([self.launched(program)] if program else ())

    def command(self, word: str, into: Reach) -> None:
        if target := self.modules.layout.scripts.get(word):
            self.linker.strings.dotted("", target, Use.VALUE, reach := Reach())
            into.nodes.update(self.graph.by(Rule.PROGRAM, node) for node in reach.nodes)
        programs = MAKEFILES if word in ("make", "just") else [f"{folder}/{word}" for folder in PROGRAM_FOLDERS]
        into.nodes.update(self.linker.files.text(p) for p in programs if "." not in word and p in self.names.facts)

    def link_words(self, code: Definition, uses: Uses, into: Reach) -> None:
        """Bare words name a program only beside code that starts one."""
        linker, file = self.linker, self.names.facts[code.path]
        test_side = linker.is_test_side(code.path)
        if Signal.SPAWN in uses.names or (test_side and file.spawns):
            for word in self.modules.layout.scripts.keys() & uses.words:
                self.command(word, into)
        if file.spawns and (Use.VALUE, "__file__") in uses.refs and MAIN in self.names.module(code.path).members:
            into.nodes.add(self.launched(code.path))
        if test_side and (Signal.PYTEST in into.names or not _STARTS_PYTEST.isdisjoint(uses.texts)):
            finder = linker.files.finder
            for pattern in (text for meaning, text in uses.texts if meaning == Text.PATH and text.endswith(".py")):
                for read in finder.reads(code.path, pattern.rpartition(">")[2], False, False):
                    into.nodes.update(linker.module_objects.every_member(stem_of(p)) for p in finder.matching(read))
