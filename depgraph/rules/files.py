"""A path in the code reaches the files that it may match, and a file reaches whatever its text names."""

import posixpath
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from ..facts.records import THIS_MODULE, Signal, Text, Uses
from ..facts.strings import HERE
from ..facts.text import DOCUMENTS, MAKEFILES, NATIVE
from ..link.marks import LAUNCHED, TEXT, Rule
from ..link.names import Definition
from ..link.reach import Reach
from ..paths import Claim, FileFinder, Read, is_in_every_project
from ..python.layout import PYTEST_FILES
from .base import LinkRule

_PROSE_FOLDERS = frozenset({"doc", "docs", "documentation", "examples", "notebooks", "tutorials"})
ONLY_IF_NAMED = (*NATIVE, *DOCUMENTS, *MAKEFILES)
_ANY_STEM = re.compile(r"(?:\*/)*\*(\.\w+)")
_ANCHOR = re.compile(r".*<([^<>]+)>(.*)", re.DOTALL)


class Files(LinkRule):
    def prepare(self) -> None:
        self.finder = FileFinder(self.linker.paths, self.modules.folders)
        self.reads: dict[Read, int] = {}
        self._test_folders = {str(above) for path in self.linker.test_paths for above in PurePosixPath(path).parents}
        self._linked: set[str] = set()
        self._stemmed: dict[tuple[str, bool], int] = {}
        self._examples: dict[Read, int] = {}
        self._scripts: dict[Read, int] = {}

    def path(self, path: str, pattern: str, scan: bool, into: Reach) -> None:
        anchored = _ANCHOR.fullmatch(pattern) if "<" in pattern else None
        if anchored and pattern == HERE:
            return
        if not scan and (computed := _ANY_STEM.fullmatch(pattern)) and computed[1] != ".py":
            into.nodes.add(self._by_stem(computed[1], self.linker.is_test_side(path)))
        starts = self._anchors(path, anchored[1]) if anchored else []
        places = [(start + anchored[2], True) for start in starts] if anchored else []
        for place, is_anchored in places or [(f"*{anchored[2]}" if anchored else pattern, False)]:
            for read in self.finder.reads(path, place, is_anchored, scan):
                into.nodes.add(self.read(read))
                if read.claim != Claim.LISTED and self.linker.is_test_side(path) and path.endswith(".py"):
                    into.nodes.add(self._documents(read))
                if read.python and read.claim != Claim.LISTED:
                    self._maybe_run(path, read, scan or read.claim == Claim.FOLDER, into)
            if scan and is_anchored and not self.linker.is_test_side(path) and self._imports_by_name(path):
                # Library code that lists its own folder, in a file that imports computed names, is a registry.
                folder = posixpath.normpath(place).partition("*")[0].rpartition("/")[0]
                if self.modules.in_library(folder):
                    into.nodes.add(self.linker.scans.group(f"{folder}/*", Rule.SCAN))

    def include(self, path: str, name: str, into: Reach) -> None:
        into.nodes.update(map(self.read, self.finder.included(path, name)))

    def folders(self, path: str, names: Iterable[str], into: Reach) -> None:
        """A library that is given a folder may read what is in it, and run the scripts there."""
        here = posixpath.dirname(path)
        for name in names:
            candidates = {
                posixpath.normpath(posixpath.join(start, name)) for start in (here, "")[: 1 + (name[:2] != "./")]
            }
            if "." in name and "/" not in name and (tops := self.modules.start(name, path))[0]:
                candidates.update("/".join([top, *tops[1]]) for top in tops[0])
            for folder in sorted(candidates & self.finder.folders):
                if f"{here}/".startswith(f"{folder}/") or folder in self.modules.roots or folder in self._test_folders:
                    continue
                read = Read(f"{folder}/**", Claim.FOLDER, not self.modules.is_package(folder))
                into.nodes.update((self.read(read), self.linker.programs.running(read)))

    def link_words(self, code: Definition, uses: Uses, into: Reach) -> None:
        for folder in _PROSE_FOLDERS.intersection(uses.words) if self.linker.is_test_side(code.path) else ():
            read = Read(f"{folder}/**", Claim.LISTED, False)  # as in `find_examples("docs")`
            into.nodes.update([self.read(read), *[self._documents(read)] * (Signal.FOREIGN in into.names)])

    def _documents(self, read: Read) -> int:
        """The node for a test's reading these files, which it may then run the examples of."""
        if read not in self._examples:
            node = self._examples[read] = self.graph.add()
            found = (path for path in self.finder.matching(read) if path.endswith((*DOCUMENTS, ".txt")))
            runnable = [
                path for path in found if path in self.names.facts and self.names.facts[path].symbols[0].uses.texts
            ]
            examples = self.graph.hub(Rule.PROGRAM, map(self.examples, runnable)) if runnable else None
            for signal in (Signal.SPAWN, Signal.DOCS, Signal.FOREIGN) if examples else ():
                self.graph.both(node, self.linker.attribute(signal), examples or node, Rule.PROGRAM)
        return self._examples[read]

    def read(self, read: Read) -> int:
        if read not in self.reads:
            node = self.reads[read] = self.graph.hub(Rule.FILE)
            # What a file leads to matters only if the code is really about that file.
            for path in self.finder.matching(read) if read.claim != Claim.LISTED and read.glob[-3:] != ".py" else ():
                if not path.endswith(".py") and (read.claim == Claim.NAMED or not path.endswith(ONLY_IF_NAMED)):
                    self.graph.edges[node].append(self.text(path))
        return self.reads[read]

    def text(self, path: str) -> int:
        node = self.graph.node(path, TEXT, 1)
        if path in self.names.facts and path not in self._linked and not path.endswith(".py"):
            self._linked.add(path)
            self.graph.rules[node] = Rule.FILE
            self.linker.later(lambda: self._link_text(path, node))
        return node

    def examples(self, path: str) -> int:
        """The node for running the code in a document."""
        if LAUNCHED not in self.graph.nodes[path]:
            node, reach, uses = self.graph.node(path, LAUNCHED, 1), Reach(), self.names.facts[path].symbols[0].uses
            reach.names.update(uses.names)
            for meaning, text in (found for found in uses.texts if found[0] != Text.PATH):
                self.linker.strings.link_text(path, meaning, text, reach)
            self.graph.rules[node] = Rule.PROGRAM
            self.linker.attach(node, reach)
        return self.graph.nodes[path][LAUNCHED]

    def _link_text(self, path: str, node: int) -> None:
        graph, linker = self.graph, self.linker
        uses, reach = self.names.facts[path].symbols[0].uses, Reach()
        if path.endswith(DOCUMENTS):  # only a test runs its code
            return
        reach.words.update(uses.words)
        reach.names.update(uses.names)
        linker.strings.link_words(path, uses.words, reach)
        for meaning, text in uses.texts:
            beside = posixpath.join(posixpath.dirname(path), text)
            is_beside = meaning == Text.PATH and "/" not in text and beside in self.names.facts
            linker.strings.link_text(path, meaning, f"{HERE}/../{text}" if is_beside else text, reach)
        if path.endswith((".yaml", ".yml")):  # Hydra and its like name the settings beside them without a suffix
            folder, suffix = path[: path.rfind("/") + 1], path[path.rfind(".") :]
            beside = (f"{folder}{word}{suffix}" for word in uses.words)
            reach.nodes.update(self.text(other) for other in beside if other in self.names.facts)
        if path.endswith((".ini", ".cfg", ".toml", ".conf")) and posixpath.basename(path) not in PYTEST_FILES:
            self.folders(path, (f"./{word}" for word in uses.words), found := Reach())
            graph.both(node, linker.attribute(Signal.FOREIGN), graph.hub(Rule.FILE, found.nodes), Rule.FILE)
        linker.attach(node, reach)

    def _by_stem(self, suffix: str, by_a_test: bool) -> int:
        """The node for `name + suffix`: a file of that kind is read if reached code spells out the rest of its name.

        A library gets to a test's file only through a folder that the test names, and means other people's READMEs.
        """
        if (suffix, by_a_test) not in self._stemmed:
            node = self._stemmed[suffix, by_a_test] = self.graph.add()
            self.linker.later(lambda: self._link_stems(node, suffix, by_a_test))
        return self._stemmed[suffix, by_a_test]

    def _link_stems(self, node: int, suffix: str, by_a_test: bool) -> None:
        for path in self.finder.matching(Read(f"**/*{suffix}", Claim.NAMED, False)):
            stem = posixpath.basename(path).removesuffix(suffix)
            is_prose = path.partition("/")[0] in _PROSE_FOLDERS
            is_meant = by_a_test or not (self.linker.is_test_side(path) or is_in_every_project(path) or is_prose)
            if stem in self.linker.used_names and is_meant:
                self.graph.both(node, self.linker.attribute(stem), self.text(path), Rule.FILE)

    def _imports_by_name(self, path: str) -> bool:
        return path in self.names.facts and any(Signal.IMPORT in uses.names for uses in self.linker.uses_of_file(path))

    def _anchors(self, path: str, anchor: str) -> list[str]:
        if f"<{anchor}>" == HERE:
            return [path]
        if "*" in anchor or anchor == THIS_MODULE or not self.names.is_python(path):
            return []
        meaning, rest = self.names.start(path, anchor)
        stems = meaning.modules
        if not stems and not meaning.outside and ":" not in anchor:  # imported inside the function
            stems, rest = self.modules.stems(anchor, path) or self.modules.named(anchor), []
        if not stems and anchor.endswith(":"):  # a package of resources need hold no Python
            tops, below = self.modules.start(anchor[:-1], path)
            stems = [stem for top in tops if (stem := "/".join(filter(None, (top, *below)))) in self.finder.folders]
        for name in rest:
            stems = [stem for parent in stems for stem in self.names.attribute(parent, name).modules]
        return [self.names.file_of(stem) or f"{stem}/__init__.py" for stem in stems]

    def _maybe_run(self, path: str, read: Read, is_many: bool, into: Reach) -> None:
        """A Python file that is named may be run or loaded, by any reached code that does such things."""
        linker, file = self.linker, self.names.facts.get(path)
        is_pattern_of_tests = "*" in read.glob and linker.is_test_side(read.glob) and not linker.is_test_side(path)
        if is_pattern_of_tests and not (file and file.spawns):
            return  # a convention that a library knows of, and nothing that it runs
        if not is_many:
            if read not in self._scripts:
                node = self._scripts[read] = self.graph.add()
                for signal in (Signal.SPAWN, Signal.FOREIGN):
                    self.graph.both(node, linker.attribute(signal), linker.programs.running(read), Rule.PROGRAM)
            into.nodes.add(self._scripts[read])
        elif file and (file.spawns or self._imports_by_name(path)):
            # A test that goes through a whole library reads it; one that goes through examples or plugins runs them.
            root = read.glob.partition("*")[0].rpartition("/")[0]
            is_everywhere = "**" in read.glob and (self.modules.in_library(root) or not root)
            if not (is_everywhere and (linker.is_test_side(path) or not self._imports_by_name(path))):
                into.nodes.add(linker.programs.running(read))
