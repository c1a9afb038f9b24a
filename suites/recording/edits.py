"""Splits a change to a Python file into function bodies, which matter only when called, and everything else."""

import ast
from collections.abc import Iterable, Iterator

from ...depgraph.parsing import parse

Function = ast.FunctionDef | ast.AsyncFunctionDef


class Outline:
    """A file's outermost functions and methods by qualified name. What is nested in one is part of its body."""

    def __init__(self, source: bytes) -> None:
        """Raises Unparsable."""
        tree = parse(source)
        self.bodies: dict[str, list[str]] = {}
        self.heads: dict[str, list[str]] = {}  # what can be seen of a function without running its body
        self._spans: list[tuple[int, int, str]] = []
        for name, function in list(_functions(tree, "")):
            first = min(node.lineno for node in (function, *function.decorator_list))
            self._spans.append((first, function.end_lineno or first, name))
            self.bodies.setdefault(name, []).append(ast.dump(ast.Module(function.body, [])))
            # Calling a generator starts nothing, so whether a function is one shows outside its body.
            function.body = [ast.Expr(ast.Constant(repr((ast.get_docstring(function, False), _yields(function)))))]
            self.heads.setdefault(name, []).append(ast.dump(function))
        self.skeleton = ast.dump(tree)

    def functions_at(self, lines: Iterable[int]) -> set[str]:
        return {name for line in lines for first, last, name in self._spans if first <= line <= last}

    def edited_in(self, other: "Outline") -> set[str]:
        """The functions that `other` has in another form, or not at all."""
        return {
            name
            for name, body in self.bodies.items()
            if (body, self.heads[name]) != (other.bodies.get(name), other.heads.get(name))
        }

    def has_same_head(self, name: str, other: "Outline") -> bool:
        return name in self.heads and self.heads[name] == other.heads.get(name)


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
