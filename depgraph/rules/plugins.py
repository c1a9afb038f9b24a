"""Code that something outside the repository loads: entry points, registered models, extensions, framework folders."""

import posixpath

from ..facts.records import Is, Signal, Text, Use, Value
from ..facts.text import INCLUDING
from ..libraries import FOLDERS, is_familiar
from ..link.marks import IMPORTED, NOWHERE, Rule
from ..link.names import Definition
from ..link.reach import Reach
from .base import LinkRule


class Plugins(LinkRule):
    def file_under_class(self, module: Definition, key: Value, held: list[Reach]) -> None:
        """`AutoModel.register(Config, Model)`: the model is built for a configuration of that class or name."""
        graph, linker, reach = self.graph, self.linker, Reach()
        for each in held:
            reach.add(each)
        linker.attach(target := graph.hub(Rule.PLUGIN), reach)
        filed = graph.add()
        graph.both(filed, module.node, target, Rule.PLUGIN)
        named = self.names.resolve(module.path, key.text)[0] if key.kind == Is.NAMED else []
        classes = [found.owner if found.owner and found.owner.is_class else found for found in named]
        kinds = [key.text] if key.kind == Is.LITERAL else []
        kinds += [each.symbol.text for cls in classes for each in cls.members.values() if each.name == "model_type"]
        loaders = graph.add()
        for signal in (Signal.MODEL, Signal.FOREIGN, "from_pretrained", "from_config"):
            graph.edges[linker.attribute(signal)].append(loaders)
        if not classes or not all(cls.is_class for cls in classes):
            graph.edges[loaders].append(filed)
            return
        for asker in (*map(linker.members.live, classes), *map(linker.spelled, kinds)):
            graph.both(loaders, asker, filed, Rule.PLUGIN)
        # A checkpoint names the class.
        for signal in (Signal.CHECKPOINT, Signal.FOREIGN):
            graph.both(linker.attribute(signal), linker.choices.gap, filed, Rule.GAP)

    def link(self) -> None:
        graph, linker = self.graph, self.linker
        reading = graph.add()
        for name in (Signal.ENTRY_POINTS, "entry_points", "iter_entry_points", "load_setuptools_entrypoints"):
            graph.edges[linker.attribute(name)].append(reading)
        for group, targets in self.modules.layout.entry_points.items():
            reach = Reach()
            for target in targets:
                linker.strings.dotted("", target, Use.VALUE, reach)
            linker.attach(plugins := graph.hub(Rule.PLUGIN), reach)
            if group in linker.used_words:  # code asks for it by name, unless a name from outside does
                graph.both(reading, linker.spelled(group), plugins, Rule.PLUGIN)
                graph.both(reading, linker.choices.gap, plugins, Rule.GAP)
            else:
                graph.edges[reading].append(plugins)
            if not self.modules.stems(host := group.partition(".")[0]):  # a library loads the group named after it
                graph.edges[graph.node(NOWHERE, IMPORTED + host)].append(plugins)
        self._link_extensions()
        self._link_framework_folders()

    def _link_extensions(self) -> None:
        """Importing an extension runs what its source imports."""
        imported = self.graph.nodes[NOWHERE]
        for path, file in self.names.facts.items():
            uses = file.symbols[0].uses
            if path.endswith(".pyx") or (path.endswith(INCLUDING) and any(m == Text.LOAD for m, _ in uses.texts)):
                own = posixpath.basename(path).partition(".")[0]
                spelled = [] if path.endswith(".pyx") else [w for w in uses.words if not self.modules.stems(w)]
                for name in (own, *(word for word in spelled if IMPORTED + word in imported and not is_familiar(word))):
                    self.graph.edges[self.graph.node(NOWHERE, IMPORTED + name)].append(self.linker.files.text(path))

    def _link_framework_folders(self) -> None:
        for library, names in FOLDERS.items():
            importers = self.graph.nodes[NOWHERE].get(IMPORTED + library)
            for stem in (stem for name in sorted(names) for stem in self.modules.named(name)) if importers else ():
                below = [each for each in self.modules.file_of if each.startswith(f"{stem}/")]
                found = [*self.names.executed(stem), *map(self.linker.module_objects.every_member, below)]
                self.graph.edges[importers or 0].append(self.graph.hub(Rule.PLUGIN, found))
