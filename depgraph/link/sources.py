"""The syntax of single definitions, for the few that must be read again."""

import ast
from collections.abc import Callable, Iterable
from contextlib import suppress

from ..python.parsing import Unparsable, parse
from ..python.syntax import assigned_names, blocks_of
from .names import Definition

ReadMany = Callable[[Iterable[str]], dict[str, bytes]]


class Sources:
    def __init__(self, read_many: ReadMany) -> None:
        self._read_many = read_many
        self._texts: dict[str, bytes] = {}
        self._trees: dict[str, list[ast.stmt]] = {}
        self._versions: dict[Definition, list[ast.stmt]] = {}

    def read(self, paths: Iterable[str]) -> None:
        """One request for many files costs about as much as one for a single file."""
        if wanted := set(paths) - self._texts.keys():
            self._texts |= dict.fromkeys(wanted, b"") | self._read_many(wanted)

    def top_level(self, path: str) -> list[ast.stmt]:
        if path not in self._trees:
            self.read([path])
            self._trees[path] = []
            with suppress(Unparsable):
                self._trees[path] = parse(self._texts[path]).body
        return self._trees[path]

    def versions(self, definition: Definition) -> list[ast.stmt]:
        """Each statement that defines it. None, if it is bound in some other way."""
        if definition not in self._versions:
            found = self._alone(definition) or self.top_level(definition.path)
            for name in definition.symbol.name.split(".")[:-1] if found is self._trees.get(definition.path) else ():
                found = [inner for cls in _named(found, name) for inner in getattr(cls, "body", ())]
            self._versions[definition] = _named(found, definition.name)
        return self._versions[definition]

    def _alone(self, definition: Definition) -> list[ast.stmt]:
        """Parsing only its own lines is far quicker."""
        symbol = definition.symbol
        self.read([definition.path])
        lines = self._texts[definition.path].splitlines(keepends=True)[symbol.line - 1 : symbol.end_line]
        if not lines or symbol.line < 2:
            return []
        is_indented = lines[0][:1].isspace()
        text = b"\n" * (symbol.line - 2) + (b"if 1:\n" if is_indented else b"\n") + b"".join(lines)
        with suppress(Unparsable):
            return _named(parse(text, newer_grammar=False).body, definition.name)
        return []


def _named(statements: list[ast.stmt], name: str) -> list[ast.stmt]:
    found = []
    for statement in statements:
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            found += [statement] if statement.name == name else []
        elif name in assigned_names(statement):
            found.append(statement)
        else:
            found += [inner for block in blocks_of(statement) for inner in _named(block, name)]
    return found
