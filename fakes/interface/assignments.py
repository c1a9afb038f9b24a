"""The attributes that code assigns on an instance: in `__init__`, in other methods, and in functions handed `self`."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ...depgraph.python.syntax import Function
from ..sources import Class, Sources, Symbol, scope_of
from .decorators import routine_of
from .functions import is_decorated, last_name, mangled, positional
from .model import Assignment, Routine

_HELPER_DEPTH = 3


def resolve_in(sources: Sources, routine: Routine, node: ast.expr) -> Symbol | None:
    """What a name or dotted name stands for inside a function, its own imports included."""
    if isinstance(node, ast.Attribute):
        owner = resolve_in(sources, routine, node.value)
        return owner and sources.member(owner, node.attr, routine.module)
    if isinstance(node, ast.Name) and (local := scope_of(routine.node.body).get(node.id)):
        return sources.follow(routine.module, local[0]) if local[0].alias else None
    return sources.resolve(routine.module, node)


class AssignmentScan:
    """Collects the assignments of one class, and the places that assign names only known at run time."""

    def __init__(self, sources: Sources, cls: Class) -> None:
        self.found: list[Assignment] = []
        self.computed: list[str] = []
        self._sources = sources
        self._class_name = cls.node.name
        self._seen: set[tuple[Function, str]] = set()
        for bindings in sources.class_scope(cls).values():
            for binding in bindings:
                if isinstance(binding.node, Function):
                    for receiver in _receivers(binding.node):
                        self._scan(Routine(cls.module, binding.node), receiver, _HELPER_DEPTH)

    def add_decorator(self, decorator: Routine) -> None:
        """Take in what a class decorator, or the one that it returns, assigns on the class."""
        for node in ast.walk(decorator.node):
            if isinstance(node, Function) and positional(node.args):
                self._scan(Routine(decorator.module, node), positional(node.args)[0].arg, _HELPER_DEPTH)

    def _scan(self, routine: Routine, receiver: str, depth: int) -> None:
        if (routine.node, receiver) in self._seen:
            return
        self._seen.add((routine.node, receiver))
        values: dict[ast.expr, tuple[ast.expr | None, ast.expr | None]] = {}
        for node in _nodes_seeing(routine.node, receiver):
            match node:
                case ast.Assign():
                    for target in node.targets:
                        values |= {part: (value, None) for part, value in _paired(target, node.value)}
                case ast.AnnAssign():
                    values[node.target] = (node.value, node.annotation)
                case ast.AugAssign():
                    values[node.target] = (node.target, None)
                case ast.Attribute(ctx=ast.Store()) if _is_name(node.value, receiver):
                    if node.attr == "__dict__":
                        self._add_named(routine, receiver, node, None)
                    else:
                        value, annotation = values.get(node, (None, None))
                        name = mangled(node.attr, self._class_name)
                        self.found.append(Assignment(name, value, annotation, routine, receiver, node.lineno))
                case ast.Subscript(ctx=ast.Store()) if _is_dict_of(node.value, receiver):
                    self._add_named(routine, receiver, node.slice, values.get(node, (None, None))[0])
                case ast.Call():
                    self._scan_call(routine, receiver, node, depth)

    def _scan_call(self, routine: Routine, receiver: str, call: ast.Call, depth: int) -> None:
        name, args = last_name(call), call.args
        owner = call.func.value if isinstance(call.func, ast.Attribute) else None
        if name in ("setattr", "__setattr__") and len(args) == 3 and _is_name(args[0], receiver):
            self._add_named(routine, receiver, args[1], args[2])
        elif name == "__setattr__" and len(args) == 2 and owner and (_is_name(owner, receiver) or _is_super(owner)):
            self._add_named(routine, receiver, args[0], args[1])
        elif name in ("update", "setdefault") and owner and _is_dict_of(owner, receiver):
            for argument in args[:1]:
                self._add_named(routine, receiver, argument, None)
            for keyword in call.keywords:
                key = ast.copy_location(ast.Constant(keyword.arg), call) if keyword.arg else keyword.value
                self._add_named(routine, receiver, key, keyword.value)
        elif depth and not (owner and _is_name(owner, receiver)):
            self._follow_helper(routine, receiver, call, depth)

    def _follow_helper(self, routine: Routine, receiver: str, call: ast.Call, depth: int) -> None:
        indexes = [index for index, argument in enumerate(call.args) if _is_name(argument, receiver)]
        names = [keyword.arg for keyword in call.keywords if keyword.arg and _is_name(keyword.value, receiver)]
        if (indexes or names) and (helper := routine_of(resolve_in(self._sources, routine, call.func))):
            parameters = positional(helper.node.args)[is_decorated(helper.node, "classmethod") :]
            for name in names + [parameters[index].arg for index in indexes if index < len(parameters)]:
                self._scan(helper, name, depth - 1)

    def _add_named(self, routine: Routine, receiver: str, key: ast.expr, value: ast.expr | None) -> None:
        names = _literal_names(routine.node, key)
        if names is not None:
            self.found += [Assignment(name, value, None, routine, receiver, key.lineno) for name in names]
        elif routine.node.name not in ("__setattr__", "__setstate__"):  # these only pass on names set elsewhere
            self.computed.append(routine.node.name)


def _receivers(method: Function) -> list[str]:
    """The names that hold the instance or its class: the first parameter, and any result of `__new__`."""
    names = [] if is_decorated(method, "staticmethod") else [arg.arg for arg in positional(method.args)[:1]]
    if method.name == "__new__" or is_decorated(method, "classmethod"):
        for name, bindings in scope_of(method.body).items():
            calls = [binding.value for binding in bindings if isinstance(binding.value, ast.Call)]
            if any(last_name(call) == "__new__" or (names and _is_name(call.func, names[0])) for call in calls):
                names.append(name)
    return names


def _nodes_seeing(function: Function, receiver: str) -> Iterator[ast.AST]:
    """The function's nodes, parents first, and those of its closures unless they have a `receiver` of their own."""
    pending: list[ast.AST] = list(reversed(function.body))
    while pending:
        node = pending.pop()
        if isinstance(node, Function | ast.Lambda) and any(arg.arg == receiver for arg in positional(node.args)):
            continue
        yield node
        pending.extend(reversed(list(ast.iter_child_nodes(node))))


def _paired(target: ast.expr, value: ast.expr) -> Iterator[tuple[ast.expr, ast.expr]]:
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple) and len(target.elts) == len(value.elts):
        yield from zip(target.elts, value.elts, strict=True)
    else:
        yield target, value


def _literal_names(function: Function, key: ast.expr) -> list[str] | None:
    """The strings that `key` can be: a literal, the keys of a literal dict, or the variable of a loop over literals."""
    options: list[ast.expr | None] = list(key.keys) if isinstance(key, ast.Dict) else [key]
    if isinstance(key, ast.Name):
        loops = [node for node in ast.walk(function) if isinstance(node, ast.For) and _is_name(node.target, key.id)]
        if len(loops) == 1 and isinstance(loops[0].iter, ast.Tuple | ast.List):
            options = list(loops[0].iter.elts)
    names = [node.value for node in options if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    return names if len(names) == len(options) else None


def _is_name(node: ast.expr, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def _is_super(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and _is_name(node.func, "super")


def _is_dict_of(node: ast.expr, receiver: str) -> bool:
    match node:
        case ast.Attribute(value=owner, attr="__dict__") | ast.Call(func=ast.Name(id="vars"), args=[owner]):
            return _is_name(owner, receiver)
    return False
