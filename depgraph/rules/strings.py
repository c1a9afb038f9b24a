"""A string reaches the module, symbol, program or file that it may name."""

from ..facts.records import Signal, Text, Use, parts_of
from ..facts.strings import meanings
from ..link.marks import Rule
from ..link.names import Definition, Meaning
from ..link.reach import Reach
from .base import LinkRule

_LOADS = (Text.LOAD, Text.RUN, Text.TRY_LOAD)


class Strings(LinkRule):
    def link_in(self, code: Definition, meaning: int, text: str, into: Reach) -> None:
        """As `link_text`, in the light of the code around it."""
        if meaning not in _LOADS:
            self.link_text(code.path, meaning, text, into)
        elif not (code.symbol.name == "__getattr__" and self.names.facts[code.path].lazy and "*" in text):
            parts = parts_of(code.symbol)
            lists = any(Signal.LIST in uses.names or Signal.WALK in uses.names for uses in parts)
            lists = lists or not code.owner or any(found == Text.SCAN for uses in parts for found, _ in uses.texts)
            if not code.owner and "*" in text and (spelled := self._spelled_on_top(code, text)):
                for name in spelled:
                    self.linker.scans.load(code.path, meaning, name, into)
            else:
                self.linker.scans.load(code.path, meaning, text, into, lists or meaning == Text.RUN)

    def _spelled_on_top(self, module: Definition, pattern: str) -> list[str]:
        """A top level has no caller to give it names, so unless it lists a folder it imports those that it spells."""
        everything = [*self.linker.uses_of_file(module.path)]
        if any({Signal.LIST, Signal.WALK} & {*u.names} or any(m == Text.SCAN for m, _ in u.texts) for u in everything):
            return []
        absolute = self.linker.scans.absolute(module.path, pattern)
        names = (absolute.replace("*", word, 1) for uses in everything for word in uses.words if "*" not in word)
        return [name for name in names if "*" not in name and self.modules.stems(name, module.path)]

    def link_text(self, path: str, meaning: int, text: str, into: Reach) -> None:
        linker = self.linker
        if meaning == Text.DOTTED:
            self._maybe_dotted(path, text, into)
        elif meaning == Text.PATH or meaning == Text.SCAN:
            linker.files.path(path, text, meaning == Text.SCAN, into)
        elif meaning == Text.PATCHED:
            self.dotted(path, text, Use.REPLACE, into)
        elif meaning in _LOADS:
            linker.scans.load(path, meaning, text, into)
        elif meaning == Text.LAUNCH:
            linker.programs.launch(path, text, into)
        elif meaning == Text.COMMAND:
            linker.programs.command(text, into)
        elif meaning == Text.INCLUDE:
            linker.files.include(path, text, into)
        elif meaning == Text.ATTRIBUTES:
            into.nodes.add(linker.members.pattern(text))
        else:
            for found, part in meanings(text):
                self.link_text(path, found, part, into)

    def _maybe_dotted(self, path: str, text: str, into: Reach) -> None:
        graph, linker, reach = self.graph, self.linker, Reach()
        if text.endswith(":*"):
            into.nodes.update(map(linker.module_objects.every_member, self.modules.stems(text[:-2], path)))
            return
        if "*" in text:
            # After only a project's name, as in f"project.{operator}", it is seldom a module at all.
            is_vague = text.count(".") == 1 and text.endswith(".*") and "<" not in text
            globs = linker.scans.globs(path, linker.scans.absolute(path, text))
            reach.nodes.update(linker.scans.group(glob, None) for glob in globs if not is_vague or self._is_small(glob))
            into.names.update(text.partition(":")[2].split("."))
        elif self.modules.start(text.partition(":")[0], path)[0]:
            self.dotted(path, text, Use.VALUE, reach)
            into.nodes.update(graph.by(Rule.STRING, node) for node in reach.nodes)
            into.names |= reach.names
            return
        else:  # a path of attributes, as `attrgetter` takes, or of modules below the file's own package
            into.names.update(text.replace(":", ".").split("."))
            reach.nodes.update(map(linker.module_objects.live, self.modules.stems(f".{text}", path)))
        if reach.nodes:
            into.nodes.add(named := graph.add())
            target = graph.hub(Rule.STRING, reach.nodes)
            for signal in (Signal.IMPORT, Signal.FOREIGN):
                graph.both(named, linker.attribute(signal), target, Rule.STRING)

    def _is_small(self, glob: str) -> bool:
        """A package of modules alone, as plugins are kept."""
        stem = glob.removesuffix("/*")
        return not any(f"{stem}/{name}" in self.modules.folders for name in self.modules.children(stem))

    def dotted(self, path: str, text: str, use: int, into: Reach) -> None:
        """A string such as `pkg.mod.Class` or `pkg.mod:function`."""
        dotted, _, attributes = text.partition(":")
        tops, rest = self.modules.start(dotted, path)
        if not tops:
            into.names.update(text.replace(":", ".").split("."))
        for stem in tops:
            parts = rest + attributes.split(".") if attributes else list(rest)
            while len(parts) > (use == Use.REPLACE) and self.modules.exists(f"{stem}/{parts[0]}".lstrip("/")):
                stem = f"{stem}/{parts.pop(0)}".lstrip("/")
            meaning = self.names.attribute(stem, parts[0]) if parts else Meaning([], [stem], [], [], [])
            if meaning.definitions or meaning.modules or use == Use.REPLACE:
                into.nodes.update(self.names.executed(stem))
                self.linker.references.follow(meaning, parts[1:], use, into)
            elif not text.startswith("."):  # most likely a file name or a key, unless the name appears later
                into.nodes.update(meaning.needs, (self.graph.node(*hop) for hop in meaning.hops))

    def link_words(self, path: str, words: list[str], into: Reach) -> None:
        """A bare word in a test or in settings may name a module of the tests. A library knows of none."""
        is_test_side = self.linker.is_test_side
        for word in filter(self.modules.named, words) if is_test_side(path) or not path.endswith(".py") else ():
            beside = (stem for stem in self.modules.stems(word, path) if not self.modules.is_package(stem))
            into.nodes.update(
                map(self._when_computed, filter(is_test_side, sorted({*beside, *self._at_the_top(word)})))
            )

    def link(self) -> None:
        """And anywhere, a top-level module."""
        for word in sorted(filter(self.modules.named, self.linker.used_words - {"setup"})):
            for stem in (stem for stem in self._at_the_top(word) if not self.linker.is_test_side(stem)):
                self.graph.edges[self.linker.spelled(word)].append(self._when_computed(stem))

    def _at_the_top(self, name: str) -> list[str]:
        return [stem for stem in self.modules.named(name) if stem.rpartition("/")[0] in self.modules.roots]

    def _when_computed(self, stem: str) -> int:
        """A node that leads to a module, for code that imports or launches a computed one."""
        linker, node = self.linker, self.graph.add()
        if path := self.names.file_of(stem):
            launched = linker.programs.launched(self.names.file_of(f"{stem}/__main__") or path)
            self.graph.both(node, linker.attribute(Signal.IMPORT), linker.module_objects.live(stem), Rule.STRING)
            self.graph.both(node, linker.attribute(Signal.LAUNCH), launched, Rule.STRING)
        return node
