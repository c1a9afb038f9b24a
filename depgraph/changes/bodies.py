"""Where two versions of a function's body differ."""

import ast
import copy
from collections.abc import Callable
from difflib import SequenceMatcher
from itertools import takewhile
from typing import Any

from ..python.syntax import Function, blocks_of, heads_of, text_of


def code_of(function: Function) -> list[ast.stmt]:
    """Its statements, without the docstring. A decorator may read local annotations, as Triton does."""
    first = function.body[0]
    body = function.body[isinstance(first, ast.Expr) and text_of(first.value) is not None :]
    return body if function.decorator_list else [_WithoutHints().visit(copy.deepcopy(each)) for each in body]


def edited_lines(old: Function, new: Function) -> tuple[int, ...]:
    """Lines of the old version, one in each block that differs. None if the edit can be felt outside those blocks."""
    if _scope_of(old, old) != _scope_of(new, old):
        return ()
    return tuple(_edited(code_of(old), code_of(new), old.lineno))


def without_branches(function: Function, is_dead: Callable[[ast.expr, bool], bool]) -> str:
    """The function's syntax, without the branches that need a test to have an outcome that it cannot have."""

    kept: list[str] = []

    def prune(node: ast.If | ast.IfExp) -> Any:
        for holds, other in ((True, node.orelse), (False, node.body)):
            if is_dead(node.test, holds):
                parts = (part for part in ast.walk(node.test) if isinstance(part, ast.BoolOp))
                for operands in (part.values for part in parts):  # those before the false one still run
                    alive = takewhile(lambda each: not (is_dead(each, True) or is_dead(each, False)), operands)
                    kept.extend(ast.dump(each) for each in alive if not isinstance(each, ast.Name))
                return other
        return node

    class Pruner(ast.NodeTransformer):
        def visit_If(self, node: ast.If | ast.IfExp) -> Any:
            self.generic_visit(node)
            return prune(node)

        visit_IfExp = visit_If

    pruned = Pruner().visit(copy.deepcopy(function))
    return f"{ast.dump(pruned)}{kept}{_scope_of(function, pruned)}"


def _edited(old: list[ast.stmt], new: list[ast.stmt], head: int) -> list[int]:
    lines = []
    matcher = SequenceMatcher(None, [*map(ast.dump, old)], [*map(ast.dump, new)], autojunk=False)
    for tag, start, end, new_start, new_end in matcher.get_opcodes():
        if tag == "insert":
            lines.append(old[min(start, len(old) - 1)].lineno if old else head)
        elif tag == "replace" and end - start == new_end - new_start:
            for before, after in zip(old[start:end], new[new_start:new_end], strict=True):
                blocks = zip(blocks_of(before), blocks_of(after), strict=False) if _same_head(before, after) else None
                lines += [n for pair in blocks for n in _edited(*pair, before.lineno)] if blocks else [before.lineno]
        elif tag != "equal":
            lines.append(old[start].lineno)
    return lines


def _same_head(old: ast.stmt, new: ast.stmt) -> bool:
    def head(node: ast.stmt) -> tuple[object, ...]:
        shape = [bool(getattr(node, field, None)) for field in ("orelse", "finalbody")]
        return type(node), getattr(node, "name", ""), shape, len(blocks_of(node)), [*map(ast.dump, heads_of(node))]

    return bool(blocks_of(old)) and head(old) == head(new)


def _scope_of(function: Function, reader: ast.AST) -> tuple[bool, list[str]]:
    """Whether it is a generator, and those of its local and global declarations that `reader` can feel."""
    bound, yields = set[str](), False
    for node in ast.walk(function):
        yields |= isinstance(node, ast.Yield | ast.YieldFrom)
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            bound.add(node.id)
        elif isinstance(node, ast.alias):
            bound.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Global | ast.Nonlocal):
            bound.update(f"{name} shared" for name in node.names)
        elif name := getattr(node, "name", None):
            bound.add(name)
    named = {node.id for node in ast.walk(reader) if isinstance(node, ast.Name)}
    return yields, sorted(name for name in bound if name.partition(" ")[0] in named)


class _WithoutHints(ast.NodeTransformer):
    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        return node if node.decorator_list else self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        return ast.copy_location(ast.Assign([node.target], node.value), node) if node.value else node
