"""What is left of a module on a machine where certain conditions, such as `is_hip()`, never hold."""

import ast
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from ..python.syntax import assigned_names, import_bindings, is_type_checking, last_name

_SHAPING = (ast.Yield, ast.YieldFrom, ast.Global, ast.Nonlocal)


class Branches:
    """A condition is a glob: `name()` for a call without arguments, or `name` for a variable that is imported.

    `never_called` names what is known not to be called, so a block that only imports it before calling it is dead too.
    """

    def __init__(self, tree: ast.Module, conditions: Sequence[str], never_called: Collection[str] = ()) -> None:
        self._never_called = never_called
        self._tree = tree
        self._conditions = conditions
        self._variables: set[str] = set()  # which hold a false value
        for statement in tree.body:
            if isinstance(statement, ast.ImportFrom):
                names = [alias.asname or alias.name for alias in statement.names if self._is_declared(alias.name)]
            elif (value := getattr(statement, "value", None)) and self._decide(value)[0] is False:
                names = assigned_names(statement)
            else:
                continue
            self._variables.update(name for name in names if self._bindings[name] == 1)

    def remainder(self, node: ast.AST) -> list[object]:
        """A flat description of what can still run. Two nodes with equal remainders behave alike."""
        # These shape a function even where they never run.
        shaping = {ast.dump(part) for part in ast.walk(node) if isinstance(part, _SHAPING)}
        return [shaping, *(part if isinstance(part, str) else _own_fields(part) for part in self._parts(node))]

    def reachable(self) -> Iterator[ast.AST]:
        return (part for part in self._parts(self._tree) if not isinstance(part, str))

    def _parts(self, node: ast.AST) -> Iterator[ast.AST | str]:
        """Nodes in order, with marks that keep the shape of the tree."""
        if isinstance(node, ast.If | ast.IfExp):
            verdict, evaluated = (False, []) if _is_for_typing(node) else self._decide(node.test)
            if verdict is not None:
                yield from self._evaluated(evaluated)
                taken = node.body if verdict else node.orelse
                yield from self._block(taken) if isinstance(taken, list) else self._parts(taken)
                return
        yield node
        for _, value in ast.iter_fields(node):
            children = [
                child for child in (value if isinstance(value, list) else [value]) if isinstance(child, ast.AST)
            ]
            yield from self._block(children)
            yield "|"

    def _block(self, nodes: Sequence[ast.AST]) -> Iterator[ast.AST | str]:
        leading = next((node for node in nodes if not isinstance(node, ast.Import | ast.ImportFrom)), None)
        match leading:
            case ast.Return(ast.Call(ast.Name(name))) | ast.Assign(_, ast.Call(ast.Name(name))) if (
                name in self._never_called
            ):
                return
        for node in nodes:
            yield from self._parts(node)
            if self._always_leaves(node):
                return

    def _always_leaves(self, node: ast.AST) -> bool:
        if isinstance(node, ast.If) and (verdict := self._decide(node.test)[0]) is not None:
            return any(map(self._always_leaves, node.body if verdict else node.orelse))
        return isinstance(node, ast.Return | ast.Raise)

    def _evaluated(self, operands: list[ast.AST | str]) -> Iterator[ast.AST | str]:
        for operand in operands:
            yield from [operand] if isinstance(operand, str) else self._parts(operand)

    def _decide(self, test: ast.expr) -> tuple[bool | None, list[ast.AST | str]]:
        """Its truth where that is sure, and the operands that run on the way there, any of which may fail."""
        match test:
            case ast.Name(name) if name in self._variables:
                return False, []
            case ast.Call(callee, [], []) if self._is_declared(f"{last_name(callee)}()"):
                return False, []
            case ast.UnaryOp(ast.Not(), operand):
                verdict, evaluated = self._decide(operand)
                return (None, [test]) if verdict is None else (not verdict, evaluated)
            case ast.BoolOp(operator, operands):
                decisive, evaluated, open_ended = isinstance(operator, ast.Or), [], False
                for verdict, ran in map(self._decide, operands):
                    evaluated += [*ran, f"{type(operator).__name__}>"] if ran else []
                    if verdict is decisive:
                        return decisive, evaluated
                    open_ended |= verdict is None
                return (None, [test]) if open_ended else (not decisive, evaluated)
        return None, [test]

    def _is_declared(self, text: str) -> bool:
        is_call = text.endswith(")")
        return any(is_call == glob.endswith(")") and fnmatchcase(text, glob) for glob in self._conditions)

    @cached_property
    def _bindings(self) -> Counter[str]:
        """Scopes are not told apart: a parameter of the same name is enough to leave a variable unknown."""
        bound: Counter[str] = Counter()
        for node in ast.walk(self._tree):
            if type(node) is ast.Name and type(node.ctx) is not ast.Load:
                bound[node.id] += 1
            elif type(node) is ast.arg:
                bound[node.arg] += 1
            elif isinstance(node, ast.Import | ast.ImportFrom):
                bound.update(name for name, _, _ in import_bindings(node))
        return bound


def _is_for_typing(node: ast.If | ast.IfExp) -> bool:
    return isinstance(node, ast.If) and is_type_checking(node)


def _own_fields(node: ast.AST) -> tuple[str, ...]:
    """A node without its children. The lengths of lists of statements are left out, since dead ones change them."""
    values = [item for _, value in ast.iter_fields(node) for item in (value if isinstance(value, list) else [value])]
    return type(node).__name__, *(
        "." if isinstance(v, ast.AST) else repr(v) for v in values if not isinstance(v, ast.stmt)
    )
