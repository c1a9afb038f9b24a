"""Python reaches an operator of a native extension by its name: `torch.ops.shop.scale`, or `shop._C.scale`."""

import fnmatch
import re
from collections.abc import Iterable

from ..facts.records import Use, Uses, parts_of, uses_in
from .base import LinkRule


class Operators(LinkRule):
    """Gives each operator the node of its name as an attribute, where a change to its sources then starts."""

    def link(self) -> None:
        linker, facts = self.linker, self.names.facts
        nodes = {name: linker.attribute(name) for file in facts.values() for name in sorted(file.operators)}
        for pattern in sorted(name for name in linker.used_names if "*" in name and name.strip("*_")) if nodes else ():
            if matching := fnmatch.filter(nodes, pattern):
                self.graph.edges[linker.attribute(pattern)] += map(nodes.__getitem__, matching)
        members = {name: {nodes[name]} for file in facts.values() for name in file.operators if file.operators[name]}
        if members:
            self._link_members(members)

    def _link_members(self, members: dict[str, set[int]]) -> None:
        """A member of an outside module counts as no attribute, so those of extension modules are looked for here."""
        sources = {path: file for path, file in self.names.facts.items() if path.endswith(".py")}
        for file in sources.values():
            for alias, chains in file.imported.items():
                if found := _named(members, chains):
                    members[alias] = members.get(alias, set()) | found
        for path, file in sources.items():
            module = self.names.module(path)
            for code in self.names.definitions[path]:
                self.graph.edges[code.node] += sorted(_used(members, parts_of(code.symbol), code is module))
            on_import = (uses for statement in file.statements for uses in uses_in(statement.expression))
            self.graph.edges[module.node] += sorted(_used(members, on_import, is_top_level=True))


def _used(members: dict[str, set[int]], parts: Iterable[Uses], is_top_level: bool) -> set[int]:
    idle = (Use.IMPORT, Use.MENTION) if is_top_level else ()
    return _named(members, (chain for uses in parts for use, chain in uses.refs if use not in idle))


def _named(members: dict[str, set[int]], chains: Iterable[str]) -> set[int]:
    return {node for chain in chains for name in re.split("[.:]", chain) for node in members.get(name, ())}
