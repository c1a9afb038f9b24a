"""The functions of a Python file, split into bodies, which matter only when called, and everything else."""

import ast
import copy
from collections.abc import Iterable, Iterator
from functools import cached_property

from ...depgraph.python.parsing import parse
from ...depgraph.python.syntax import Function


class Functions:
    """Outermost functions and methods, by qualified name. What is nested in one is part of its body."""

    def __init__(self, source: bytes) -> None:
        """Raises Unparsable."""
        self._tree = parse(source)
        self._bodies: dict[str, list[list[ast.stmt]]] = {}
        self._heads: dict[str, list[Function]] = {}
        self._owner: dict[int, str] = {}
        for name, function in list(_functions(self._tree, "")):
            first = min(node.lineno for node in (function, *function.decorator_list))
            self._owner |= dict.fromkeys(range(first, (function.end_lineno or first) + 1), name)
            self._bodies.setdefault(name, []).append(function.body)
            self._heads.setdefault(name, []).append(function)
            # The docstring can be read without a call; and calling a generator starts nothing.
            function.body = [ast.Expr(ast.Constant(repr((ast.get_docstring(function, False), _yields(function)))))]

    def __contains__(self, name: str) -> bool:
        return name in self._heads

    def at(self, lines: Iterable[int]) -> set[str]:
        return {self._owner[line] for line in lines if line in self._owner}

    def definition(self, name: str) -> Function | None:
        """A copy of the function; None unless the file defines it once, and under no condition."""
        heads = self._heads.get(name, ())
        if len(heads) != 1 or ("." not in name and heads[0] not in self._tree.body):
            return None
        function = copy.copy(heads[0])
        function.body = self._bodies[name][0]
        return copy.deepcopy(function)

    @cached_property
    def skeleton(self) -> str:
        """All of the file but its functions' bodies."""
        return ast.dump(self._tree)

    def edited_in(self, other: "Functions") -> set[str]:
        """The functions that `other` has in another form, or not at all."""
        return {name for name in self._heads if not self.has_same_code(name, other)}

    def has_same_code(self, name: str, other: "Functions") -> bool:
        return self.has_same_head(name, other) and self._body(name) == other._body(name)

    def has_same_head(self, name: str, other: "Functions") -> bool:
        """Whether the two versions of a function cannot be told apart without running them."""
        return name in self and self._head(name) == other._head(name)

    def _head(self, name: str) -> list[str]:
        return [ast.dump(function) for function in self._heads.get(name, ())]

    def _body(self, name: str) -> list[str]:
        return [ast.dump(ast.Module(body, [])) for body in self._bodies.get(name, ())]


def _functions(node: ast.AST, prefix: str) -> Iterator[tuple[str, Function]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Function):
            yield prefix + child.name, child
        elif not isinstance(child, ast.expr):
            yield from _functions(child, f"{prefix}{child.name}." if isinstance(child, ast.ClassDef) else prefix)


def _yields(function: Function) -> bool:
    pending: list[ast.AST] = [*function.body]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Yield | ast.YieldFrom):
            return True
        if not isinstance(node, Function | ast.Lambda):
            pending += ast.iter_child_nodes(node)
    return False
