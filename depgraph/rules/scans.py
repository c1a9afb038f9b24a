"""Modules that are imported by computed names: one that a pattern picks, or all that a package holds."""

import fnmatch
from bisect import bisect_left
from functools import cached_property

from ..facts.records import Signal, Text, Use, parts_of
from ..facts.strings import OWN_NAME, OWN_PACKAGE
from ..link.marks import Rule
from ..link.names import Definition
from ..link.reach import Reach
from ..python.modules import stem_of
from .base import LinkRule

VERY_MANY = 600  # modules


class Scans(LinkRule):
    def prepare(self) -> None:
        self.loads: dict[str, list[int]] = {}  # a glob of stems, and the nodes that would import a new module there
        self._groups: dict[tuple[str, Rule | None], int] = {}

    def absolute(self, path: str, pattern: str) -> str:
        """A pattern of module names, with `__name__` and `__package__` as relative imports."""
        own = "." if path.endswith("__init__.py") else f".{stem_of(path).rpartition('/')[2]}"
        for anchor, relative in ((OWN_NAME, own), (OWN_PACKAGE, ".")):
            if pattern.startswith(anchor):
                rest = pattern[len(anchor) :]
                return relative + (rest.removeprefix(".") if relative == "." else rest)
        return pattern

    def load(self, path: str, meaning: int, written: str, into: Reach, lists: bool = False) -> None:
        """`lists` says that the code goes through a package or a folder, and so imports every match."""
        pattern = self.absolute(path, written)
        if "*" not in pattern:
            into.nodes.update(self.names.find_module(pattern.partition(":")[0], path)[1])
            self.linker.strings.dotted(path, pattern, Use.MENTION if meaning == Text.RUN else Use.VALUE, into)
        elif pattern.startswith("*"):  # the package is computed too: any that is passed around may be the one
            into.names.update([Signal.CHILD] if pattern.startswith("*.*") else ())
            into.nodes.update(map(self.linker.module_objects.live, self.modules.named(pattern.rpartition(".")[2])))
        else:
            scan = (Rule.TOLERANT_SCAN if meaning == Text.TRY_LOAD else Rule.SCAN) if lists else None
            into.nodes.update(self.group(glob, scan) for glob in self.globs(path, pattern))

    def globs(self, path: str, pattern: str) -> list[str]:
        known, star, rest = pattern.partition(":")[0].partition("*")
        package, _, name = known.rpartition(".")
        package = package + "." if not package.strip(".") and pattern.startswith(".") else package
        stems = self.modules.stems(package, path) if package else self.modules.roots
        return [f"{stem}/{name}{star}{rest.replace('.', '/')}".lstrip("/") for stem in stems]

    def group(self, glob: str, scan: Rule | None, direct: bool = False) -> int:
        """The node for importing the modules that match: all of them in a scan, and otherwise one."""
        key = (f"{glob} {direct}", scan)
        if key not in self._groups:
            node = self._groups[key] = self.graph.hub(Rule.SCAN if scan else Rule.REFERENCE)
            self.loads.setdefault(glob, []).append(node)
            self.linker.later(lambda: self._link_group(node, glob, scan, direct))
        return self._groups[key]

    def _link_group(self, node: int, glob: str, scan: Rule | None, direct: bool) -> None:
        start, objects = glob.partition("*")[0], self.linker.module_objects
        below = self._stems[bisect_left(self._stems, start) : bisect_left(self._stems, start + "\U0010ffff")]
        stems = [stem for stem in fnmatch.filter(below, glob) if not (direct and "/" in stem[len(start) :])]
        if scan and len(stems) > VERY_MANY:
            self.graph.edges[node].append(self.graph.hub(scan, map(objects.whole, stems)))
            return
        options = []
        for stem in stems:
            path = self.names.file_of(stem)
            classes = [name for name, each in self.names.module(path).members.items() if each.is_class] if path else []
            computed = stem[len(start) : len(stem) - len(glob.rpartition("*")[2])]
            keys = {computed.replace("/", ".")}
            keys.update([computed.rpartition("/")[2], *classes[-3:]] if len(stems) <= VERY_MANY else ())
            options.append((sorted(keys), objects.whole(stem) if len(stems) > VERY_MANY else objects.live(stem)))
        self.linker.choices.choose(node, options, Rule.SCAN, resembles=len(stems) <= VERY_MANY)
        if scan:
            loaded = (executed for stem in stems for executed in self.names.executed(stem))
            self.graph.edges[node] += [
                self.graph.hub(scan, loaded),
                self.graph.hub(Rule.SCAN, map(objects.functions, stems)),
            ]

    def link_walk(self, code: Definition, into: Reach) -> None:
        chains = (chain.removesuffix(".__path__") for uses in parts_of(code.symbol) for _, chain in uses.refs)
        named = (stem for chain in chains for stem in self.linker.reflection.named_modules(code.path, chain))
        into.nodes.update(self.group(f"{stem}/*", Rule.SCAN) for stem in named)

    def link_handed(self, stem: str, node: int) -> None:
        graph, linker, glob = self.graph, self.linker, f"{stem}/*".lstrip("/")
        if program := self.names.file_of(f"{stem}/__main__") or self.names.file_of(stem):
            graph.both(node, linker.attribute(Signal.LAUNCH), linker.programs.launched(program), Rule.PROGRAM)
        if stem not in self.modules.folders:
            return
        is_project = stem.rpartition("/")[0] in self.modules.roots  # a library walks that only where it names it
        for signal, scan, direct in (
            (Signal.LIST, Rule.SCAN, True),
            (Signal.TOLERANT_LIST, Rule.TOLERANT_SCAN, True),
            (Signal.WALK_FOR_TEST if is_project else Signal.WALK, Rule.SCAN, False),
            (Signal.CHILD, None, True),
        ):
            if signal in linker.used_names:
                graph.both(node, linker.attribute(signal), self.group(glob, scan, direct), Rule.SCAN)

    @cached_property
    def _stems(self) -> list[str]:
        return sorted(stem for stem in self.modules.file_of if not stem.endswith("__main__"))
