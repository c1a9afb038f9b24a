"""The edges that `[[edges]]` in the settings add."""

from ...core.globs import matcher
from ..facts.text import DOCUMENTS, MAKEFILES
from ..link.marks import Rule
from ..python.modules import stem_of
from .base import LinkRule


class Configured(LinkRule):
    def prepare(self) -> None:
        self.targets: list[tuple[list[str], int]] = []  # the globs of each edge, and the node that its sources reach

    def link(self) -> None:
        linker, edges = self.linker, self.graph.edges
        for edge in linker.config.edges:
            node = self.graph.hub(Rule.CONFIGURED)
            for path in filter(matcher(edge.source), linker.files.finder.files):
                edges[self.names.module(path).node if self.names.is_python(path) else linker.files.text(path)].append(
                    node
                )
            for path in filter(matcher(edge.target), linker.files.finder.files):
                if self.names.is_python(path):
                    edges[node] += [*linker.programs.run(path), linker.module_objects.every_member(stem_of(path))]
                elif not path.endswith((*DOCUMENTS, *MAKEFILES)):
                    edges[node].append(linker.files.text(path))
            self.targets.append((list(edge.target), node))
