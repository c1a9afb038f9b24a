"""Faults to put into Python source, for measuring whether selection misses the tests that they break."""

import ast
import copy
import random
from collections.abc import Callable, Iterator
from functools import cache

SWAPS = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Add, ast.And: ast.Or, ast.Or: ast.And}
FAULT = ast.parse("raise RuntimeError('mutant')").body[0]


def functions(tree: ast.Module) -> Iterator[ast.FunctionDef]:
    for node in tree.body:
        members = node.body if isinstance(node, ast.ClassDef) else [node]
        yield from (member for member in members if isinstance(member, ast.FunctionDef))


def _change_expression(scope: ast.AST, rng: random.Random) -> bool:
    docstrings = {node.value for node in ast.walk(scope) if isinstance(node, ast.Expr)}
    nodes = [node for node in ast.walk(scope) if node not in docstrings]
    rng.shuffle(nodes)
    for node in nodes:
        if isinstance(node, ast.BinOp | ast.BoolOp) and type(node.op) in SWAPS:
            node.op = SWAPS[type(node.op)]()
        elif isinstance(node, ast.If | ast.IfExp):
            node.test = ast.UnaryOp(ast.Not(), node.test)
        elif isinstance(node, ast.Constant) and isinstance(node.value, int):
            node.value = not node.value if isinstance(node.value, bool) else node.value + 1
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value += "x"
        elif isinstance(node, ast.Return) and node.value and not isinstance(node.value, ast.Constant):
            node.value = ast.Constant(None)
        else:
            continue
        return True
    return False


def logic(tree: ast.Module, rng: random.Random) -> bool:
    candidates = list(functions(tree))
    return bool(candidates) and _change_expression(ast.Module(rng.choice(candidates).body, []), rng)


def crash(tree: ast.Module, rng: random.Random) -> bool:
    candidates = list(functions(tree))
    if candidates:
        function = rng.choice(candidates)
        function.body.insert(int(ast.get_docstring(function) is not None), FAULT)
    return bool(candidates)


def constant(tree: ast.Module, rng: random.Random) -> bool:
    scopes = [tree, *(node for node in tree.body if isinstance(node, ast.ClassDef))]
    statements = [node for scope in scopes for node in scope.body if isinstance(node, ast.Assign | ast.AnnAssign)]
    values = [statement.value for statement in statements if statement.value]
    return bool(values) and _change_expression(rng.choice(values), rng)


def signature(tree: ast.Module, rng: random.Random) -> bool:
    candidates = list(functions(tree))
    if candidates:
        arguments = rng.choice(candidates).args
        arguments.kwonlyargs.append(ast.arg("mutant"))
        arguments.kw_defaults.append(None)
    return bool(candidates)


def override(tree: ast.Module, rng: random.Random) -> bool:
    classes = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}
    choices = [
        (child, method)
        for child in classes.values()
        for base in child.bases
        if isinstance(base, ast.Name) and base.id in classes
        for method in classes[base.id].body
        if isinstance(method, ast.FunctionDef) and all(getattr(own, "name", "") != method.name for own in child.body)
    ]
    if choices:
        child, method = rng.choice(choices)
        child.body.append(added := copy.copy(method))
        added.body, added.decorator_list = [FAULT], []
    return bool(choices)


def removal(tree: ast.Module, rng: random.Random) -> bool:
    classes = [node for node in tree.body if isinstance(node, ast.ClassDef) and len(node.body) > 1]
    choices = [(owner, node) for owner in classes for node in owner.body if isinstance(node, ast.FunctionDef)]
    if choices:
        owner, method = rng.choice(choices)
        owner.body.remove(method)
    return bool(choices)


KINDS: dict[Callable[[ast.Module, random.Random], bool], int] = {
    logic: 12,
    crash: 4,
    constant: 1,
    signature: 1,
    override: 1,
    removal: 1,
}


@cache
def _count_functions(source: bytes) -> int:
    return len(list(functions(ast.parse(source))))


def mutate(sources: dict[str, bytes], rng: random.Random) -> tuple[str, str, str]:
    """A path, the kind of fault and the new source. Every function is as likely to be hit as any other."""
    weights = list(map(_count_functions, sources.values()))
    (kind,) = rng.choices(list(KINDS), list(KINDS.values()))
    for _ in range(100):
        (path,) = rng.choices(list(sources), weights)
        tree = ast.parse(sources[path])
        if kind(tree, rng):
            return path, kind.__name__, ast.unparse(ast.fix_missing_locations(tree)) + "\n"
    return mutate(sources, rng)
