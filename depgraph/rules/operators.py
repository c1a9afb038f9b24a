"""Python reaches an operator of a native extension by its name: `torch.ops.shop.scale`, or `shop._C.scale`."""

import fnmatch
from functools import cache, partial

from ..facts.records import Use, parts_of, uses_in
from .base import LinkRule


class Operators(LinkRule):
    """Gives each operator the node of its name as an attribute, where a change to its sources then starts."""

    def link(self) -> None:
        linker, facts = self.linker, self.names.facts
        nodes = {name: linker.attribute(name) for file in facts.values() for name in sorted(file.operators)}
        listed = "\n".join(nodes)
        for pattern in sorted(name for name in linker.used_names if "*" in name and name.strip("*_")) if nodes else ():
            literal = max(pattern.split("*"), key=len)
            if literal in listed and (matching := fnmatch.filter(nodes, pattern)):
                self.graph.edges[linker.attribute(pattern)] += map(nodes.__getitem__, matching)
        members = {name: {nodes[name]} for file in facts.values() for name in file.operators if file.operators[name]}
        if members:
            self._link_members(members)

    def _link_members(self, members: dict[str, set[int]]) -> None:
        """A member of an outside module counts as no attribute, so those of extension modules are looked for here."""
        sources = {path: file for path, file in self.names.facts.items() if path.endswith(".py")}
        for file in sources.values():
            for alias, chains in file.imported.items():
                if found := {node for chain in chains for node in _named(members, chain)}:
                    members[alias] = members.get(alias, set()) | found
        named = cache(partial(_named, members))
        for path, file in sources.items():
            module, *definitions = self.names.definitions[path]
            on_import = [*parts_of(module.symbol), *(u for each in file.statements for u in uses_in(each.expression))]
            chains = (chain for uses in on_import for use, chain in uses.refs if use not in (Use.IMPORT, Use.MENTION))
            self.graph.edges[module.node] += (node for chain in chains for node in named(chain))
            for code in definitions:
                chains = (chain for uses in parts_of(code.symbol) for _, chain in uses.refs)
                self.graph.edges[code.node] += [node for found in filter(None, map(named, chains)) for node in found]


def _named(members: dict[str, set[int]], chain: str) -> list[int]:
    return sorted(node for name in members.keys() & chain.replace(":", ".").split(".") for node in members[name])
