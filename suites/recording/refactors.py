"""Proves that an edit to a function left what it does as it was, so that traces through it still hold.

An edit that may change one value may send unchanged code down any branch. So nothing is guessed here: the two bodies
must be the same code, once new helpers are put back in place and statements without effect are taken out.
"""

import ast
import copy
from collections.abc import Callable, Iterable, Iterator

from ...depgraph.python.syntax import Function
from .functions import Functions

# Any other decorator may compile the function from its source.
_PLAIN_DECORATORS = frozenset({"property", "staticmethod", "classmethod"})
_SEE_LOCALS = frozenset("locals vars dir eval exec _getframe currentframe stack f_locals".split())
# These mean something else in another function.
_IMMOVABLE = (
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda, ast.GeneratorExp),
    *(ast.Yield, ast.YieldFrom, ast.Global, ast.Nonlocal),
)


def is_refactor(name: str, old: Functions, new: Functions, is_new_helper: Callable[[str], bool]) -> bool:
    """`is_new_helper` vouches for a name of the new file: nothing replaces the function, or edits it afterwards."""
    before, after = old.definition(name), new.definition(name)
    if not before or not after or not old.has_same_head(name, new):
        return False
    if not _PLAIN_DECORATORS.issuperset(map(ast.unparse, after.decorator_list)):
        return False
    inliner = _Inliner(after, _bound([before]), lambda name: new.definition(name) if is_new_helper(name) else None)
    after.body = inliner.block(after.body, _parameters(after), in_loop=False)
    return _SEE_LOCALS.isdisjoint(_words([before, after])) and _essence(before) == _essence(after)


class _Inliner:
    """Undoes "extract function", for helpers that take variables under their own names."""

    def __init__(self, caller: Function, variables: set[str], find: Callable[[str], Function | None]) -> None:
        self._find = find
        self._variables = variables | _bound([caller])
        self._taken = _bound([caller]) | {node.id for node in ast.walk(caller) if isinstance(node, ast.Name)}
        self._unbound = {name for node in ast.walk(caller) for name in _unbinds(node)}

    def block(self, statements: list[ast.stmt], assigned: set[str], in_loop: bool) -> list[ast.stmt]:
        """`assigned` holds the variables that are sure to have a value."""
        result, assigned = [], set(assigned)
        for statement in statements:
            if isinstance(statement, ast.If | ast.For | ast.While):
                is_loop = not isinstance(statement, ast.If)
                inside = assigned | _bound([statement.target] if isinstance(statement, ast.For) else [])
                statement.body = self.block(statement.body, inside, in_loop or is_loop)
                statement.orelse = self.block(statement.orelse, assigned, in_loop)
            result += self._inlined(statement, assigned - self._unbound, in_loop) or [statement]
            if isinstance(statement, ast.Assign):
                assigned |= _bound(target for target in statement.targets if isinstance(target, ast.Name))
        return result

    def _inlined(self, statement: ast.stmt, assigned: set[str], in_loop: bool) -> list[ast.stmt] | None:
        if not isinstance(statement, ast.Expr | ast.Assign | ast.Return):
            return None
        match statement.value:
            case ast.Call(ast.Name(name), given, []) if name not in self._variables:
                helper = self._find(name)
            case _:
                return None
        if not isinstance(helper, ast.FunctionDef) or helper.decorator_list or not _is_movable(helper):
            return None
        parameters, own = [one.arg for one in helper.args.args], _bound(helper.body)
        if list(map(ast.unparse, given)) != parameters or not assigned.issuperset(parameters):
            return None
        borrowed = {node.id for node in _walk(helper.body) if isinstance(node, ast.Name)} - own - {*parameters}
        if _parameters(helper) != {*parameters} or borrowed & self._variables or own & self._taken or (own and in_loop):
            return None
        self._taken |= own
        *steps, last = helper.body if isinstance(helper.body[-1], ast.Return) else [*helper.body, ast.Return(None)]
        if not isinstance(statement, ast.Return) and any(isinstance(node, ast.Return) for node in _walk(steps)):
            return None
        ending = copy.copy(statement)
        ending.value = getattr(last, "value", None) or ast.Constant(None)
        return [*steps, ending]


def _is_movable(helper: Function) -> bool:
    """Private names and `super()` depend on the class that the code stands in."""
    in_class = any(word == "super" or word.startswith("__") for word in _words(helper.body))
    return not in_class and not any(isinstance(node, _IMMOVABLE) for node in _walk(helper.body))


def _essence(function: Function) -> list[str]:
    """The body without its constants that nothing reads, and its annotations, which a function never evaluates."""
    stores = [node for node in ast.walk(function) if _stores_a_constant(node)]
    targets = {id(part) for store in stores for part in ast.iter_child_nodes(store)}
    others = [node for node in ast.walk(function) if id(node) not in targets]
    unread = _bound(stores) - {name for node in others for name in _names(node)}

    def kept(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
        for statement in statements:
            if isinstance(statement, ast.Pass) or (statement in stores and _bound([statement]) <= unread):
                continue
            if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant):
                continue
            if isinstance(statement, ast.AnnAssign) and statement.value:
                statement = ast.Assign([statement.target], statement.value)
            if not isinstance(statement, Function | ast.ClassDef):  # those may be looked at, or compiled
                for field in {"body", "orelse", "finalbody", "handlers"}.intersection(statement._fields):
                    setattr(statement, field, list(kept(getattr(statement, field))))
            yield statement

    return [ast.dump(statement) for statement in kept(function.body)]


def _stores_a_constant(node: ast.AST) -> bool:
    match node:
        case ast.Assign([ast.Name()], ast.Constant()) | ast.AnnAssign(ast.Name(), _, ast.Constant()):
            return True
    return False


def _walk(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    return (node for root in roots for node in ast.walk(root))


def _names(node: ast.AST) -> list[str]:
    """The variables that one node reads, binds or declares."""
    if isinstance(node, ast.Global | ast.Nonlocal):
        return node.names
    if isinstance(node, ast.alias):
        return [node.asname or node.name.partition(".")[0]]
    fields = () if isinstance(node, ast.keyword) else ("id", "arg", "name", "rest")
    return [name for field in fields if isinstance(name := getattr(node, field, None), str)]


def _bound(roots: Iterable[ast.AST]) -> set[str]:
    binding = (node for node in _walk(roots) if not isinstance(getattr(node, "ctx", None), ast.Load))
    return {name for node in binding for name in _names(node)}


def _unbinds(node: ast.AST) -> list[str]:
    """What may lose its value, or be given another while a helper runs."""
    shared = isinstance(node, ast.ExceptHandler | ast.Global | ast.Nonlocal)
    return _names(node) if shared or isinstance(getattr(node, "ctx", None), ast.Del) else []


def _parameters(function: Function) -> set[str]:
    return {node.arg for node in ast.iter_child_nodes(function.args) if isinstance(node, ast.arg)}


def _words(roots: Iterable[ast.AST]) -> set[str]:
    return {
        word for node in _walk(roots) for word in ([node.attr] if isinstance(node, ast.Attribute) else _names(node))
    }
