"""A test file as text to edit, in its own style."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.util import decode_source
from itertools import accumulate
from typing import Any, NamedTuple

from ...depgraph.python.parsing import parse
from ..generate.annotations import WIDTH, literal
from ..sources import scope_of


class NeedsAPerson(Exception):
    """Its text says what has to be decided."""


class Replacement(NamedTuple):
    start: int
    end: int
    text: str


@dataclass
class Proposal:
    path: str
    replacements: list[Replacement]
    reads: frozenset[str] = field(default_factory=frozenset)  # by a copied accessor; one may be left for a person
    is_empty: bool = False  # it adds an object with no members, so it is worth keeping only once it has some


class File:
    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self.text = decode_source(data)
        self.tree = parse(self.text, newer_grammar=False)  # a rewritten tree has no true columns
        self.lines = re.findall(r".*\n|.+", self.text)
        self._starts = [0, *accumulate(map(len, self.lines))]
        self.parents = {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}

    def _offset(self, line: int, column: int) -> int:
        return self._starts[line - 1] + len(self.lines[line - 1].encode()[:column].decode())  # columns count bytes

    def start(self, node: Any) -> int:
        return self._offset(node.lineno, node.col_offset)

    def end(self, node: Any) -> int:
        return self._offset(node.end_lineno, node.end_col_offset)

    def source(self, node: ast.AST) -> str:
        return self.text[self.start(node) : self.end(node)]

    def indent(self, node: Any) -> str:
        line = self.lines[node.lineno - 1]
        return line[: len(line) - len(line.lstrip())]

    @property
    def step(self) -> str:
        """One level of indentation."""
        bodies = (getattr(node, "body", None) for node in self.tree.body)
        return next((indent for body in bodies if body and (indent := self.indent(body[0]))), "    ")

    def spell(self, node: ast.expr) -> str:
        return literal(node) if self.text.count('"') >= self.text.count("'") else ast.unparse(node)

    def statement_of(self, node: ast.AST) -> ast.stmt:
        while not isinstance(node, ast.stmt):
            node = self.parents[node]
        return node

    def block_of(self, statement: ast.stmt) -> list[ast.stmt]:
        blocks = (value for _, value in ast.iter_fields(self.parents[statement]))
        return next(block for block in blocks if isinstance(block, list) and statement in block)

    def starting_at(self, line: int) -> Iterator[Any]:
        return (node for node in ast.walk(self.tree) if getattr(node, "lineno", 0) == line)

    def around(self, line: int) -> list[Any]:
        """The nodes of the simple statement, or of the head of the compound one, that covers a line."""
        found: list[ast.AST] = []
        for node in ast.walk(self.tree):
            is_part = isinstance(node, ast.expr) and isinstance(self.parents[node], ast.stmt | ast.withitem)
            if isinstance(node, ast.expr | ast.Import | ast.ImportFrom) and (is_part or isinstance(node, ast.stmt)):
                found += ast.walk(node) if node.lineno <= line <= (node.end_lineno or 0) else ()
        return found

    def replace(self, node: ast.AST, text: str) -> Replacement:
        return Replacement(self.start(node), self.end(node), text)

    def after(self, statement: ast.stmt, lines: Sequence[str]) -> Replacement:
        if self.text[self._starts[statement.lineno - 1] : self.start(statement)].strip():
            raise NeedsAPerson("the line that builds the fake holds several statements")
        at = self._starts[statement.end_lineno or statement.lineno]
        return Replacement(at, at, "\n" * (self.text[at - 1] != "\n") + self._indented(statement, lines))

    def before(self, statement: ast.stmt, lines: Sequence[str]) -> Replacement:
        at = self._starts[statement.lineno - 1]
        return Replacement(at, at, self._indented(statement, lines))

    def _indented(self, like: ast.stmt, lines: Sequence[str]) -> str:
        return "".join(f"{self.indent(like)}{line}\n" if line else "\n" for line in lines)

    def add_item(self, node: ast.Call | ast.Dict, item: str) -> list[Replacement]:
        """One more argument or entry, laid out like the others."""
        parts = [*node.args, *node.keywords] if isinstance(node, ast.Call) else node.values
        close = self.end(node) - 1
        if not parts:
            return [Replacement(close, close, item)]
        last = max(parts, key=self.end)
        between = self.text[self.end(last) : close]
        code = re.sub(r"#.*", lambda comment: " " * len(comment[0]), between)
        end = self.end(last) + len(code.rstrip())  # past its own brackets and comma
        has_comma = code.rstrip().endswith(",")
        if has_comma and "\n" in self.text[end:close]:
            at = self.text.index("\n", end) + 1
            return [Replacement(at, at, f"{self.indent(last)}{item},\n")]
        width = max(WIDTH, *(len(line.rstrip()) for line in self.lines[:2000] if len(line) <= 121))
        if (
            isinstance(node, ast.Call)
            and node.lineno == node.end_lineno
            and len(self.lines[node.lineno - 1] + item) + 1 > width
        ):
            outer = self.indent(node)
            items = [*map(self.source, sorted(parts, key=self.start)), item]
            spread = "".join(f"{outer}{self.step}{text},\n" for text in items)
            return [Replacement(self.end(node.func), close, f"(\n{spread}{outer}")]
        return [Replacement(end, end, f"{',' * (not has_comma)} {item}")]

    def importing(self, module: str, name: str, user: ast.stmt) -> list[Replacement]:
        """Make `name` available to a statement. An empty `module` means `import name`."""
        statement = f"from {module} import {name}" if module else f"import {name}"
        if bindings := scope_of(self.tree.body).get(name):
            if not bindings[-1].alias or bindings[-1].alias.asname:
                raise NeedsAPerson(f"its real value needs `{name}`, which means something else in this file")
            return []
        top = (module or name).partition(".")[0]
        imports = [
            node
            for node in self.tree.body
            if isinstance(node, ast.Import | ast.ImportFrom) and node.lineno < user.lineno
        ]
        origins = {node: getattr(node, "module", None) or node.names[0].name for node in imports}

        def is_alike(other: str) -> bool:
            return other == top or (other != "__future__" and {top, other} <= sys.stdlib_module_names)

        alike = [node for node in imports if is_alike(origins[node].partition(".")[0])]
        for node in alike:
            if (
                isinstance(node, ast.ImportFrom)
                and node.module == module
                and node.lineno == node.end_lineno
                and node.names[0].name != "*"
            ):
                names = sorted([*map(self.source, node.names), name])
                return [self.replace(node, f"from {module} import {', '.join(names)}")]
        if not alike:  # the file may have to load where that package cannot
            return [self.before(user, [statement])]
        later = (
            node for node in alike if (isinstance(node, ast.ImportFrom), origins[node]) > (bool(module), module or name)
        )
        return [self.before(first, [statement]) if (first := next(later, None)) else self.after(alike[-1], [statement])]

    def edited(self, replacements: Sequence[Replacement]) -> str:
        parts, done = [], 0
        for start, end, text in sorted(dict.fromkeys(replacements), key=lambda replacement: replacement[:2]):
            parts += [self.text[done:start], text]
            done = end
        return "".join([*parts, self.text[done:]])
