"""Small questions about syntax trees that several analyses ask."""

import ast
from collections.abc import Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef

GENERICS = frozenset(
    "Optional Union List Dict Tuple Set FrozenSet Type Callable Iterable Iterator Sequence Mapping MutableMapping "
    "Literal Generator AsyncGenerator AsyncIterator Awaitable ClassVar Final Deque Collection Annotated "
    "list dict tuple set frozenset type".split()
)


def chain_of(node: ast.AST) -> str:
    """`a.b.c` for that expression, and the empty string for any other kind."""
    suffix = ""
    while type(node) is ast.Attribute:
        suffix = f".{node.attr}{suffix}"
        node = node.value
    return node.id + suffix if type(node) is ast.Name else ""


def last_name(node: ast.AST) -> str:
    return node.attr if type(node) is ast.Attribute else node.id if type(node) is ast.Name else ""


def callee_of(decorator: ast.expr) -> ast.expr:
    while isinstance(decorator, ast.Call):
        decorator = decorator.func
    return decorator


def text_of(node: ast.AST | None) -> str | None:
    return node.value if type(node) is ast.Constant and type(node.value) is str else None


def parameters(function: Function | ast.Lambda) -> list[ast.arg]:
    given = function.args
    return [*given.posonlyargs, *given.args, *filter(None, [given.vararg, *given.kwonlyargs, given.kwarg])]


def defaults(function: Function | ast.Lambda) -> list[ast.expr]:
    return [*function.args.defaults, *filter(None, function.args.kw_defaults)]


def annotations(function: Function) -> list[ast.expr]:
    return [*filter(None, [*(parameter.annotation for parameter in parameters(function)), function.returns])]


def import_bindings(statement: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str, str]]:
    """For each name: the name bound, the chain that it stands for, and the chain that is imported."""
    for alias in statement.names:
        if isinstance(statement, ast.ImportFrom):
            chain = f"{'.' * statement.level}{statement.module or ''}:{alias.name}"
            yield alias.asname or alias.name, chain, chain
        else:
            top = alias.name.partition(".")[0]
            yield alias.asname or top, f"{alias.name if alias.asname else top}:", f"{alias.name}:"


def is_type_checking(statement: ast.If) -> bool:
    """Or the eager half of a lazy package, `if TYPE_CHECKING or SLOW_IMPORT`, which has the same names."""
    test = statement.test
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.Or) and any(map(replaces_module, statement.orelse)):
        test = test.values[0]
    return last_name(test) == "TYPE_CHECKING"


def replaces_module(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assign(
            [ast.Subscript(table, ast.Name("__name__")) | ast.Attribute(ast.Subscript(table), "__class__")]
        ):
            return last_name(table) == "modules"
    return False


def is_main_guard(statement: ast.If) -> bool:
    match statement.test:
        case ast.Compare(left, [ast.Eq()], [right]):
            return {last_name(side) or text_of(side) for side in (left, right)} == {"__name__", "__main__"}
    return False


def postpones_annotations(tree: ast.Module) -> bool:
    futures = (s for s in tree.body[:5] if isinstance(s, ast.ImportFrom) and s.module == "__future__")
    return any(alias.name == "annotations" for statement in futures for alias in statement.names)


def assigned_names(statement: ast.stmt) -> list[str]:
    """The names of an assignment whose targets are all plain names; otherwise none."""
    match statement:
        case ast.Assign(targets) if all(type(target) is ast.Name for target in targets):
            return [last_name(target) for target in targets]
        case ast.AnnAssign(ast.Name(name)):
            return [name]
    return []


def blocks_of(statement: ast.stmt) -> list[list[ast.stmt]]:
    """The bodies of a compound statement other than a definition."""
    parts = [*getattr(statement, "handlers", ()), *getattr(statement, "cases", ())]
    own = [getattr(statement, field, None) for field in ("orelse", "finalbody")]
    return [block for block in (getattr(statement, "body", None), *(part.body for part in parts), *own) if block]


def heads_of(statement: ast.stmt) -> list[ast.AST]:
    """What a compound statement evaluates or binds outside its bodies."""
    heads: list[ast.AST] = []
    for child in ast.iter_child_nodes(statement):
        if isinstance(child, ast.ExceptHandler | ast.match_case):
            heads += [part for part in ast.iter_child_nodes(child) if not isinstance(part, ast.stmt)]
        elif not isinstance(child, ast.stmt):
            heads.append(child)
    return heads
