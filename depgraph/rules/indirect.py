"""Edges that are not references: dotted strings, computed imports, launched programs, and files that are read."""

import posixpath
import re
from collections.abc import Iterable
from functools import cached_property

from ...core.config.settings import Edge
from ...core.globs import matcher
from ..facts.records import MAIN, THIS_MODULE, Signal, Use
from ..facts.strings import AUTO_REGISTER, HERE, OWN_NAME, OWN_PACKAGE
from ..facts.text import NATIVE, PROGRAM_FOLDERS
from ..link.graph import TEXT, Graph
from ..link.names import Definition, Meaning, Names
from ..paths import Claim, FileFinder, Read, is_in_every_project, is_test_side
from ..python.modules import stem_of
from .references import Reach, References

_PROSE_FOLDERS = frozenset({"doc", "docs", "documentation", "examples", "notebooks", "tutorials"})
_STARTS_PYTEST = frozenset(
    {(Use.VALUE, "pytest.main"), (Use.VALUE, "pytest:main"), (Use.COMMAND, "pytest"), (Use.LAUNCH, "pytest")}
)
_ANY_STEM = re.compile(r"(?:\*/)*\*(\.\w+)")
_ANCHOR = re.compile(r".*<([^<>]+)>(.*)", re.DOTALL)


class Indirect:
    def __init__(self, names: Names, references: References, graph: Graph, files: Iterable[str]) -> None:
        self.names = names
        self.references = references
        self.graph = graph
        self.modules = names.modules
        self.finder = FileFinder(files, self.modules.folders)
        self.reads: dict[Read, int] = {}
        self.loads: dict[str, int] = {}  # a glob of modules that a computed import may load
        self.read_files: list[str] = []  # those with facts of their own, still to be linked
        self._queued: set[str] = set()
        self.scripts: dict[int, Read] = {}  # the nodes that name Python files
        self._runs: dict[Read, int] = {}
        self._stemmed: dict[tuple[str, bool], int] = {}

    def link(self, path: str, use: int, text: str, into: Reach) -> None:
        if use == Use.DOTTED:
            self.dotted(path, text, Use.VALUE, into)
        elif use == Use.PATH or use == Use.SCAN:
            self._path(path, text, use == Use.SCAN, into)
        elif use == Use.PATCHED:
            self.dotted(path, text, Use.TOUCH, into)
        elif use == Use.LOAD or use == Use.RUN:
            self._load(path, text, into, kept=use == Use.LOAD)
        elif use == Use.HANDED:
            callee, _, target = text.partition(" ")
            self._handed(path, callee, target, into)
        elif use == Use.LAUNCH:
            self._launch(path, text, into)
        elif use == Use.COMMAND:
            self.command(text, into)
        elif use == Use.IMPORT:
            into.nodes.update(map(self._read, self.finder.included(path, text)))

    def dotted(self, path: str, text: str, use: int, into: Reach) -> None:
        """A string such as `pkg.mod.Class` or `pkg.mod:function`."""
        dotted, _, attributes = text.partition(":")
        tops, rest = self.modules.start(dotted, path)
        if not tops:  # a path of attributes, as `attrgetter` takes
            into.names.update(text.replace(":", ".").split("."))
        for stem in tops:
            parts = rest + attributes.split(".") if attributes else list(rest)
            while len(parts) > (use == Use.TOUCH) and self.modules.exists(f"{stem}/{parts[0]}".lstrip("/")):
                stem = f"{stem}/{parts.pop(0)}".lstrip("/")
            meaning = self.names.attribute(stem, parts[0]) if parts else Meaning([], [stem], [], [])
            if meaning.definitions or meaning.modules or use == Use.TOUCH:
                into.nodes.update(self.names.executed(stem))
                self.references.follow(meaning, parts[1:], use, into)
            elif not text.startswith("."):  # most likely a file name or a key, unless the name appears later
                into.nodes.update(meaning.needs)

    def _handed(self, path: str, callee: str, target: str, into: Reach) -> None:
        """A registry's entry waits for the code that imports it, if the class that holds it has such code."""
        holders, outside = self.names.resolve(path, callee) if callee else ([], ["?"])
        if AUTO_REGISTER.fullmatch(callee) and ":" not in target:
            self._filed_with_transformers(path, target, not holders, into)
            return
        members = [member for holder in holders for member in holder.members.values()]
        importers = [member for member in members if Signal.IMPORT in member.symbol.uses.names]
        if outside or not importers:
            self.dotted(path, target, Use.VALUE, into)
            return
        reach, entry, loaded = Reach(), self.graph.add(), self.graph.add()
        self.dotted(path, target, Use.VALUE, reach)
        self.graph.edges[loaded] += reach.nodes
        into.nodes.add(entry)
        into.names |= reach.names
        for importer in importers:
            self.graph.both(importer.node, entry, loaded)

    def _filed_with_transformers(self, path: str, chain: str, waits: bool, into: Reach) -> None:
        """A class given to `AutoModel.register` is built once something loads a model."""
        reach, entry, loaded = Reach(), self.graph.add(), self.graph.add()
        self.references.chain(path, Use.VALUE, chain, reach)
        self.graph.edges[loaded] += reach.nodes
        into.nodes.add(entry if waits else loaded)
        into.names |= reach.names
        for loader in ("from_config", "from_pretrained", "for_model"):
            self.graph.both(self.references.attribute(loader), entry, loaded)

    def command(self, word: str, into: Reach) -> None:
        if target := self.modules.layout.scripts.get(word):
            self.dotted("", target, Use.VALUE, into)
        programs = (f"{folder}/{word}" for folder in PROGRAM_FOLDERS)
        into.nodes.update(self.text(path) for path in programs if "." not in word and path in self.names.facts)

    def words(self, code: Definition, into: Reach) -> None:
        """Bare words name a program or a module only beside code that starts or imports one."""
        uses, file = code.symbol.uses, self.names.facts[code.path]
        test_side = is_test_side(code.path)
        if not (test_side or file.spawns or Signal.IMPORT in uses.names):
            return
        for folder in _PROSE_FOLDERS.intersection(uses.words) if test_side else ():  # as in `find_examples("docs")`
            into.nodes.add(self._read(Read(f"{folder}/**", Claim.LISTED, False)))
        if Signal.SPAWN in uses.names or (test_side and file.spawns):
            for word in self.modules.layout.scripts.keys() & uses.words:
                self.command(word, into)
        if test_side and not _STARTS_PYTEST.isdisjoint(uses.refs):
            self._collected_by_pytest(code, into)
        if file.spawns and (Use.VALUE, "__file__") in uses.refs and MAIN in self.names.module(code.path).members:
            into.nodes.add(self.references.launched(code.path))
        if test_side or Signal.IMPORT in uses.names:
            for word in filter(self.modules.named, uses.words):
                for stem in filter(self.names.file_of, self.modules.stems(word, code.path) if word != "setup" else ()):
                    if Signal.IMPORT in uses.names:
                        into.nodes.add(self.references.live_module(stem))
                    elif (
                        stem in self.modules.file_of
                        and (is_test_side(stem) or "/" not in stem)
                        and not self.modules.is_package(stem)
                    ):
                        for signal in (Signal.IMPORT, Signal.LAUNCH):
                            self.graph.both(
                                code.node, self.references.attribute(signal), self.references.live_module(stem)
                            )

    def _collected_by_pytest(self, code: Definition, into: Reach) -> None:
        """The files that a test hands to a pytest of its own."""
        named = (text for use, text in code.symbol.uses.refs if use == Use.PATH and text.endswith(".py"))
        for pattern in named:
            for read in self.finder.reads(code.path, pattern.rpartition(">")[2], False, False):
                into.nodes.update(self.references.whole_module(stem_of(path)) for path in self.finder.matching(read))

    def _absolute(self, path: str, pattern: str) -> str:
        """A pattern of module names, with `__name__` and `__package__` as relative imports."""
        own = "." if path.endswith("__init__.py") else f".{stem_of(path).rpartition('/')[2]}"
        for anchor, relative in ((OWN_NAME, own), (OWN_PACKAGE, ".")):
            if pattern.startswith(anchor):
                rest = pattern[len(anchor) :]
                return relative + (rest.removeprefix(".") if relative == "." else rest)
        return pattern

    def _load(self, path: str, written: str, into: Reach, kept: bool = True) -> None:
        pattern = self._absolute(path, written)
        if "*" not in pattern:
            into.nodes.update(self.names.find_module(pattern.partition(":")[0], path)[1])
            self.dotted(path, pattern, Use.VALUE if kept else Use.MENTION, into)
        elif pattern.startswith("*"):
            # The package is computed too: any package that is passed around may be the one.
            into.names.update([Signal.LIST] if pattern.startswith("*.*") else ())
            last = pattern.rpartition(".")[2]
            into.nodes.update(map(self.references.live_module, self.modules.named(last)))
        else:
            package, _, name = pattern[: pattern.index("*")].rpartition(".")
            package = package + "." if not package.strip(".") and pattern.startswith(".") else package
            for stem in self.modules.stems(package, path) if package else self.modules.roots:
                prefix = f"{stem}/{name}".lstrip("/")
                listed = self._listed_here(path, written, prefix)
                if listed and not kept:
                    into.nodes.update(node for found in listed for node in self.names.executed(found))
                else:
                    into.nodes.add(self._load_group(listed) if listed else self._load_below(prefix))

    def _load_below(self, prefix: str) -> int:
        if prefix not in self.loads:
            stems = [stem for stem in self.modules.file_of if stem.startswith(prefix) and not stem.endswith("__main__")]
            self.loads[prefix] = self._load_group(stems)
        return self.loads[prefix]

    def _load_group(self, stems: list[str]) -> int:
        node = self.graph.add()
        self.graph.edges[node] += map(self.references.live_module, stems)
        self.references.module_groups[node] = stems
        return node

    def _listed_here(self, path: str, pattern: str, prefix: str) -> list[str]:
        """A top level has no caller to give it names, so it imports those that its own file spells out."""
        symbols = self.names.facts[path].symbols
        users = [symbol for symbol in symbols if {(Use.LOAD, pattern), (Use.RUN, pattern)} & {*symbol.uses.refs}]
        scans = any(use == Use.SCAN for use, _ in symbols[0].uses.refs) or {Signal.LIST, Signal.WALK} & {
            *symbols[0].uses.names
        }
        if users != symbols[:1] or scans:
            return []
        stems = {prefix + word.replace(".", "/") for symbol in symbols for word in symbol.uses.words}
        return sorted(stems & self.modules.file_of.keys())

    def _launch(self, path: str, pattern: str, into: Reach) -> None:
        pattern = self._absolute(path, pattern)
        if "*" in pattern:
            into.names.add(Signal.LAUNCH)
            self._load(path, pattern, into)
            return
        into.nodes.update(self.names.find_module(pattern, path)[1])
        for stem in self.modules.stems(pattern, path):
            program = self.names.file_of(f"{stem}/__main__".lstrip("/")) or self.names.file_of(stem)
            into.nodes.update([self.references.launched(program)] if program else ())

    def _path(self, path: str, pattern: str, scan: bool, into: Reach) -> None:
        anchored = _ANCHOR.fullmatch(pattern) if "<" in pattern else None
        if anchored and pattern == HERE:
            return
        if not scan and (computed := _ANY_STEM.fullmatch(pattern)) and computed[1] != ".py":
            into.nodes.add(self._by_stem(computed[1], is_test_side(path)))
        starts = self._anchors(path, anchored[1]) if anchored else []
        places = [(start + anchored[2], True) for start in starts] if anchored else []
        for place, is_anchored in places or [(f"*{anchored[2]}" if anchored else pattern, False)]:
            for read in self.finder.reads(path, place, is_anchored, scan):
                into.nodes.add(self._read(read))
                if read.python and read.claim != Claim.LISTED:
                    self._maybe_run(path, read, scan, into)
            if scan and is_anchored and self._imports_by_name(path):
                folder = posixpath.normpath(place).partition("*")[0].rpartition("/")[0]
                into.nodes.update([self._load_below(f"{folder}/")] if self.modules.in_library(folder) else ())

    def _by_stem(self, suffix: str, by_a_test: bool) -> int:
        """The node for `name + suffix`: a file of that kind is read if reached code spells out the rest of its name.

        A library gets to a test's file only through a folder that the test names, and means other people's READMEs.
        """
        if (suffix, by_a_test) not in self._stemmed:
            node = self._stemmed[suffix, by_a_test] = self.graph.add()
            for path in self.finder.matching(Read(f"**/*{suffix}", Claim.NAMED, False)):
                stem = posixpath.basename(path).removesuffix(suffix)
                if stem in self._spelled and (by_a_test or not (is_test_side(path) or is_in_every_project(path))):
                    self.graph.both(node, self.references.attribute(stem), self.text(path))
        return self._stemmed[suffix, by_a_test]

    @cached_property
    def _spelled(self) -> set[str]:
        files = (file for path, file in self.names.facts.items() if path.endswith(".py"))
        return {word for file in files for symbol in file.symbols for word in symbol.uses.words}

    def _imports_by_name(self, path: str) -> bool:
        """Library code that lists its own folder, in a file that imports computed names, is a registry."""
        symbols = self.names.facts[path].symbols
        return not is_test_side(path) and any(Signal.IMPORT in symbol.uses.names for symbol in symbols)

    def _anchors(self, path: str, anchor: str) -> list[str]:
        if f"<{anchor}>" == HERE:
            return [path]
        if "*" in anchor or anchor == THIS_MODULE:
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

    def _maybe_run(self, path: str, read: Read, scan: bool, into: Reach) -> None:
        """A Python file that is named may be run or loaded."""
        file = self.names.facts[path]
        scan = scan or read.claim == Claim.FOLDER
        if not scan:
            self.scripts[self._read(read)] = read
        imports = scan and any(Signal.IMPORT in symbol.uses.names for symbol in file.symbols)
        if imports or (file.spawns and (is_test_side(path) or not path.endswith(".py"))):
            # A test that goes through a whole library reads it; one that goes through examples or plugins runs them.
            root = read.glob.partition("*")[0].rpartition("/")[0]
            if not (scan and is_test_side(path) and "**" in read.glob and self.modules.in_library(root)):
                into.nodes.add(self.running(read))

    def running(self, read: Read) -> int:
        """The node for running or loading the Python files that `read` matches."""
        if read not in self._runs:
            node = self._runs[read] = self.graph.add()
            self.graph.edges[node] += [target for found in self.finder.matching(read) for target in self._run(found)]
        return self._runs[read]

    def _run(self, path: str) -> list[int]:
        if path not in self.names.definitions:
            return []
        return [self.references.launched(path), self.references.live_module(stem_of(path))]

    def _read(self, read: Read) -> int:
        if read not in self.reads:
            node = self.reads[read] = self.graph.add()
            # What a file leads to matters only if the code is really about that file.
            for path in self.finder.matching(read) if read.claim != Claim.LISTED and read.glob[-3:] != ".py" else ():
                if not path.endswith(".py") and (read.claim == Claim.NAMED or not path.endswith(NATIVE)):
                    self.graph.edges[node].append(self.text(path))
        return self.reads[read]

    def text(self, path: str) -> int:
        if path in self.names.facts and path not in self._queued and not path.endswith(".py"):
            self._queued.add(path)
            self.read_files.append(path)
        return self.graph.node(path, TEXT, 1)

    def configured(self, edges: Iterable[Edge]) -> list[tuple[Edge, int]]:
        """Each configured edge, with the node that its sources reach."""
        linked = []
        for edge in edges:
            node = self.graph.add()
            for path in filter(matcher(edge.source), self.finder.files):
                source = self.names.module(path).node if path in self.names.definitions else self.text(path)
                self.graph.edges[source].append(node)
            for path in filter(matcher(edge.target), self.finder.files):
                if path in self.names.definitions:
                    self.graph.edges[node] += [*self._run(path), self.references.whole_module(stem_of(path))]
                else:
                    self.graph.edges[node].append(self.text(path))
            linked.append((edge, node))
        return linked
