"""Questions about one function's source."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from inspect import Parameter, Signature

from ...depgraph.python.syntax import Function

ANY_CALL = Signature([Parameter("args", Parameter.VAR_POSITIONAL), Parameter("kwargs", Parameter.VAR_KEYWORD)])

_MUTATORS = frozenset(
    {"append", "appendleft", "extend", "insert", "add", "update", "setdefault", "remove", "discard", "clear", "put"}
    | {"pop", "popleft", "popitem", "sort", "reverse"}
)


def last_name(node: ast.expr) -> str:
    """`c` for `c`, `a.b.c` and `a.b.c(...)`."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Call(func=inner) | ast.Subscript(value=inner):
            return last_name(inner)
    return ""


def is_decorated(function: Function, *names: str) -> bool:
    return any(last_name(decorator) in names for decorator in function.decorator_list)


def own_nodes(function: Function) -> Iterator[ast.AST]:
    """The nodes of a function's body in source order, not entering the functions and classes inside it."""
    pending: list[ast.AST] = list(reversed(function.body))
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, Function | ast.ClassDef | ast.Lambda):
            pending.extend(reversed(list(ast.iter_child_nodes(node))))


def positional(arguments: ast.arguments) -> list[ast.arg]:
    return [*arguments.posonlyargs, *arguments.args]


def parameters_of(arguments: ast.arguments) -> Iterator[tuple[ast.arg, Parameter, ast.expr | None]]:
    """Each parameter in order: its node, its name and kind, and its default."""
    ordered = positional(arguments)
    defaults = [None] * (len(ordered) - len(arguments.defaults)) + arguments.defaults
    for index, (arg, default) in enumerate(zip(ordered, defaults, strict=True)):
        kind = Parameter.POSITIONAL_ONLY if index < len(arguments.posonlyargs) else Parameter.POSITIONAL_OR_KEYWORD
        yield arg, Parameter(arg.arg, kind), default
    if arguments.vararg:
        yield arguments.vararg, Parameter(arguments.vararg.arg, Parameter.VAR_POSITIONAL), None
    for arg, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
        yield arg, Parameter(arg.arg, Parameter.KEYWORD_ONLY), default
    if arguments.kwarg:
        yield arguments.kwarg, Parameter(arguments.kwarg.arg, Parameter.VAR_KEYWORD), None


def signature_of(arguments: ast.arguments) -> Signature:
    """A signature to bind calls against. Defaults are not evaluated: each is `...`."""
    return Signature([bare.replace(default=...) if default else bare for _, bare, default in parameters_of(arguments)])


def is_generator(function: Function) -> bool:
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in own_nodes(function))


def is_coroutine(function: Function) -> bool:
    return isinstance(function, ast.AsyncFunctionDef) and not is_generator(function)


def is_none(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def returned(function: Function) -> list[ast.expr]:
    return [node.value for node in own_nodes(function) if isinstance(node, ast.Return) and node.value]


def is_placeholder(function: Function) -> bool:
    """Whether subclasses are meant to supply the body."""
    if any(last_name(decorator).startswith("abstract") for decorator in function.decorator_list):
        return True
    match function.body[bool(ast.get_docstring(function)) :]:
        case [ast.Raise(exc=ast.expr() as error)]:
            return last_name(error) == "NotImplementedError"
        case [ast.Expr(value=ast.Constant(value=value))]:
            return value is ...
    return False


def returns_nothing(function: Function) -> bool:
    """Whether a call is known to give None."""
    if is_generator(function) or not all(map(is_none, returned(function))):
        return False
    return is_none(function.returns) if function.returns else not is_placeholder(function)


def only_reads(function: Function) -> bool:
    """Whether the body changes nothing that outlives the call, as far as its own statements show."""
    nodes = list(own_nodes(function))
    scratch = {
        target.id
        for node in nodes
        if isinstance(node, ast.Assign | ast.AnnAssign) and _is_new_container(node.value)
        for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
        if isinstance(target, ast.Name)
    }
    for node in nodes:
        match node:
            case ast.Global() | ast.Call(func=ast.Name(id="setattr" | "delattr")):
                return False
            case ast.Attribute(value=changed) | ast.Subscript(value=changed) if not isinstance(node.ctx, ast.Load):
                pass
            case ast.Call(func=ast.Attribute(value=changed, attr=name)) if name in _MUTATORS or _is_in_place(name):
                pass
            case _:
                continue
        if not (isinstance(changed, ast.Name) and changed.id in scratch):
            return False
    return True


def _is_in_place(method: str) -> bool:
    """Array libraries mark a method that writes with a trailing underscore."""
    return method.endswith("_") and not method.endswith("__")


def _is_new_container(node: ast.expr | None) -> bool:
    return isinstance(node, ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp | ast.SetComp) or (
        isinstance(node, ast.Call) and last_name(node) in ("list", "dict", "set")
    )


def mangled(name: str, class_name: str) -> str:
    """The name under which `__private` is really stored."""
    private = name.startswith("__") and not name.endswith("__") and class_name.strip("_")
    return f"_{class_name.lstrip('_')}{name}" if private else name
