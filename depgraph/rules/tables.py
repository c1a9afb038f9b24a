"""A table holds its entries. Asking for one key reaches one entry, and reading the whole reaches them all."""

from collections import Counter, defaultdict
from functools import cached_property
from typing import NamedTuple

from ..facts.records import QUOTED, Kind, Text, Use
from ..link.marks import BUILT, ENTRY, MANY, NOWHERE, Rule
from ..link.names import Definition
from ..link.reach import Reach
from ..link.values import OPERATORS, Table
from .base import LinkRule


class Entry(NamedTuple):
    key: str | None
    held: Reach
    module: int | None  # the top level that files it, if that is not the table's own


class Tables(LinkRule):
    def prepare(self) -> None:
        self.entries: dict[Table, list[Entry]] = defaultdict(list)
        self._asked: dict[Table, dict[str | None, int]] = defaultdict(dict)  # None: by a computed key

    def define_used(self, variable: Definition) -> None:
        symbol = variable.symbol
        on_import, in_class = self.linker.on_import, variable.owner is not None and variable.owner.is_class
        waits = variable in on_import.displays or (in_class and variable in on_import.holders)
        if symbol.kind == Kind.VARIABLE and (symbol.is_table or waits):
            variable.used = self.graph.node(variable.path, symbol.name + BUILT, symbol.line)
            self.graph.edges[variable.used].append(variable.node)
            if symbol.is_table:
                self.linker.for_tests[variable.used] = self.graph.hub(Rule.TABLE)
        else:
            variable.used = variable.node

    def is_field_table(self, name: str) -> bool:
        return name in self.entries

    def file(self, table: Table, key: str | None, held: Reach, path: str) -> None:
        is_own = isinstance(table, Definition) and table.path == path
        self.entries[table].append(Entry(key, held, None if is_own else self.names.module(path).node))

    def find(self, code: Definition, chain: str) -> list[Table] | None:
        """The tables that a lookup may be in. None if it may be in something else."""
        if chain[0] == "." and ":" not in chain:
            members = self.linker.members.in_family(code.owner, chain[1:]) if code.owner else []
            if members and all(member.symbol.is_table for member in members) and chain[1:] not in self.entries:
                return [*members]
            return [chain[1:]] if chain[1:] in self.entries and not members else None
        definitions, outside = self.names.resolve(code.path, chain)
        are_tables = all(each.symbol.is_table or "/" in each.symbol.text for each in definitions)
        return [*definitions] if definitions and are_tables and not outside else None

    def look_up(self, code: Definition, chain: str, key: str | None, into: Reach) -> None:
        tables, linker = self.find(code, chain), self.linker
        if tables is None and chain[0] == "." and ":" not in chain:
            linker.members.own(code.owner or code, [chain[1:]], into)
        elif tables is None:
            linker.references.chain(code.path, Use.VALUE, chain, into)
        elif chain[0] != "." or ":" in chain:
            into.nodes.update(self.graph.node(*hop) for hop in self.names.start(code.path, chain)[0].hops)
        for table in tables or ():
            if isinstance(table, Definition) and not table.symbol.is_table:  # a folder, as in `DATA / "a.csv"`
                linker.strings.link_text(table.path, Text.ANY, f"{table.symbol.text}/{key or '*'}", into)
                into.nodes.add(self.graph.node(table.path, f"{table.symbol.name}{ENTRY}{key or ''}]"))
            else:
                into.nodes.add(self.entry(table, key))

    def entry(self, table: Table, key: str | None) -> int:
        asked = self._asked[table]
        if key not in asked:
            if isinstance(table, str):
                asked[key] = self.graph.node(NOWHERE, f"{table}{ENTRY}{key or ''}]")
            else:
                asked[key] = self.graph.node(table.path, f"{table.symbol.name}{ENTRY}{key or ''}]", table.symbol.line)
                self.graph.edges[asked[key]].append(table.node if key is None else (table.owner or table).node)
        return asked[key]

    def link(self) -> None:
        graph, linker = self.graph, self.linker
        long = (entries for entries in self.entries.values() if len(entries) > MANY)
        merged = {node for entries in long for entry in entries if not entry.key for node in entry.held.nodes}
        for table, entries in self.entries.items():
            if table == OPERATORS:
                for entry in entries:
                    name = entry.key and entry.key.rpartition("::")[2].partition("(")[0].partition(".")[0]
                    graph.edges[linker.attribute(name) if name else entry.module or 0].append(self._node(entry))
                continue
            whole = linker.attribute(table) if isinstance(table, str) else linker.references.used(table)
            every = linker.for_tests.get(whole) or graph.add()
            asked, options = self._asked[table], []
            computed = self.entry(table, None)
            is_for_tests = isinstance(table, Definition) and linker.is_test_side(table.path)
            plain, shared = Reach(), Counter(word for entry in entries for word in entry.held.words)
            for entry in entries:
                words = [*entry.held.words, *filter(None, [entry.key])]
                if is_for_tests or (len(entries) <= MANY and whole not in merged):
                    plain.words.update(words)
                else:  # a string in a long table says nothing about which entry is wanted
                    plain.names.update(QUOTED + word for word in words)
                plain.names |= entry.held.names
                keys = [key for key in asked if key is not None and entry.key in (None, key)]
                if entry.held.nodes:
                    node = self._node(entry, spells=False)
                    telling = sorted(word for word in entry.held.words if len(word) > 2 and shared[word] <= MANY)
                    if entry.key or not self._holds_function(entry.held):
                        options.append(([entry.key] if entry.key else telling, node))
                    else:
                        graph.edges[computed].append(node)
                    # A library goes through a long table of classes to pick one. A test may well try them all.
                    is_picked = len(entries) > MANY and not is_for_tests and not self._holds_function(entry.held)
                    graph.edges[every if is_picked else whole].append(node)
                for key in keys:
                    graph.edges[asked[key]].append(self._node(entry))
            linker.attach(computed, plain)
            graph.edges[whole].append(computed)
            linker.choices.choose(computed, options, Rule.TABLE)

    def _holds_function(self, held: Reach) -> bool:
        return not held.nodes.isdisjoint(self._functions)

    @cached_property
    def _functions(self) -> set[int]:
        everything = (each for file in self.names.definitions.values() for each in file)
        functions = [each for each in everything if each.symbol.kind == Kind.FUNCTION]
        return {node for each in functions for node in (each.used, self.linker.keys.called(each))}

    def _node(self, entry: Entry, spells: bool = True) -> int:
        held = node = self.graph.hub(Rule.TABLE, entry.held.nodes)
        if spells:
            self.linker.attach(held, entry.held)
        if entry.module is not None:
            self.graph.both(node := self.graph.add(), entry.module, held, Rule.TABLE)
        return node
