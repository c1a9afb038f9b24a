"""What the real class gives a member, respelled to stand beside a fake. Nothing is made up."""

from __future__ import annotations

import ast
import builtins
import copy
from collections.abc import Collection
from typing import Any

from ...depgraph.python.syntax import Function, chain_of, last_name
from ..generate.annotations import is_immutable, is_importable
from ..interface.functions import parameters_of
from ..interface.model import Interface, Member, Routine, is_literal
from ..sources import Class, External, Module, Sources, Value, scope_of
from .builders import Builder
from .editing import NeedsAPerson, Replacement

_DEPTH = 4


class RealValues:
    """`has` are the fake's members. `imports` gathers what the expressions that were asked for need."""

    def __init__(self, sources: Sources, interface: Interface, builder: Builder, has: Collection[str]) -> None:
        self.sources = sources
        self.interface = interface
        self.builder = builder
        self.has = has
        self.imports: list[Replacement] = []

    def initial(self, member: Member, depth: int = _DEPTH) -> ast.expr:
        """The value that a new real object starts with."""
        if not depth:
            raise NeedsAPerson("its real value takes many steps to compute")
        if member.routine:
            return self.result(member.routine, depth)
        setup = [found for found in member.assignments if "init" in found.routine.node.name]
        if member.default and member.owner and not any(found.routine.node.name == "__init__" for found in setup):
            return self.respelled(member.default, member.owner.module, None, depth)
        plain = [
            found
            for found in setup
            if any(
                line.lineno <= found.line <= (line.end_lineno or 0)
                for line in found.routine.node.body
                if isinstance(line, ast.Assign | ast.AnnAssign)
            )
        ]
        if not plain or plain[0] is not setup[0] or plain[0].value is None:
            raise NeedsAPerson("the real class has no default for it")
        if len(setup) > 1 and not is_literal(plain[0].value):
            raise NeedsAPerson("the real class sets it in several ways")
        return self.respelled(plain[0].value, plain[0].routine.module, plain[0].routine, depth)

    def result(self, routine: Routine, depth: int = _DEPTH) -> ast.expr:
        match statements_of(routine.node):
            case [ast.Return(value=ast.expr() as value)]:
                return self.respelled(value, routine.module, routine, depth, in_accessor=True)
        raise NeedsAPerson("the real accessor is more than one expression, and this fake cannot hold a function")

    def respelled(
        self, node: ast.expr, module: Module, routine: Routine | None, depth: int, in_accessor: bool = False
    ) -> ast.expr:
        return _Respeller(self, module, routine, depth, in_accessor).visit(copy.deepcopy(node))

    def body(self, routine: Routine) -> list[ast.stmt]:
        respeller = _Respeller(self, routine.module, routine, _DEPTH, in_accessor=True)
        return [respeller.visit(copy.deepcopy(statement)) for statement in statements_of(routine.node)]

    def field(self, name: str, depth: int, in_accessor: bool) -> ast.expr:
        # An accessor reads the field when it is called, so a missing one is the next thing to repair.
        if name in self.has or (in_accessor and self.builder.name and depth == _DEPTH):
            return ast.parse(self.builder.own(name), mode="eval").body
        try:
            if name in self.interface.members and not self.interface.members[name].is_method:
                return self.initial(self.interface.members[name], depth - 1)
        except NeedsAPerson:
            pass
        raise NeedsAPerson(f"the real one comes from `{name}`, which the fake lacks too")

    def global_name(self, module: Module, name: str) -> ast.expr:
        symbol = self.sources.lookup(module, name)
        if symbol is None and hasattr(builtins, name):
            return ast.Name(name)
        if (
            isinstance(symbol, Value)
            and (value := symbol.binding.value)
            and is_literal(value)
            and is_immutable(value)
            and not name.isupper()
        ):
            raise NeedsAPerson(f"the real one comes from the variable `{name}`")
        alias = next((binding.alias for binding in module.scope.get(name, ())), None)
        if symbol is None or (alias and alias.asname):
            raise NeedsAPerson(f"the real one comes from `{name}`, which cannot be imported here")
        if isinstance(symbol, Class | Value):
            home = symbol.module.name if name in symbol.module.scope else module.name
        else:
            home = (symbol.dotted if isinstance(symbol, External) else symbol.name).rpartition(".")[0]
        if home and not is_importable(home):
            raise NeedsAPerson(f"the real one comes from `{name}`, which cannot be imported here")
        self.imports += self.builder.file.importing(home, name, self.builder.statement)
        return ast.Name(name)


def statements_of(function: Function) -> list[ast.stmt]:
    return function.body[ast.get_docstring(function) is not None :]


class _Respeller(ast.NodeTransformer):
    def __init__(
        self, values: RealValues, module: Module, routine: Routine | None, depth: int, in_accessor: bool
    ) -> None:
        self.values, self.module, self.routine, self.depth, self.in_accessor = (
            values,
            module,
            routine,
            depth,
            in_accessor,
        )
        listed = list(parameters_of(routine.node.args)) if routine else []
        self.receiver = listed[0][0].arg if listed else ""
        self.parameters = {arg.arg: default for arg, _, default in listed[1:]}
        self.locals = scope_of(routine.node.body) if routine else {}
        self.bound: set[str] = set()  # by a comprehension or lambda

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp | ast.Lambda):
            self.bound |= {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
            self.bound |= {n.arg for n in ast.walk(node) if isinstance(n, ast.arg)}
        return super().visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if chain_of(node.value) == self.receiver != "":
            return self.values.field(node.attr, self.depth, self.in_accessor)
        return self.generic_visit(node)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        """`salt or None` with the default `None` put in is just `None`."""
        self.generic_visit(node)
        while len(node.values) > 1 and isinstance(first := node.values[0], ast.Constant):
            if bool(first.value) == isinstance(node.op, ast.Or):
                return first
            del node.values[0]
        return node if len(node.values) > 1 else node.values[0]

    def visit_Name(self, node: ast.Name) -> ast.AST:
        name = node.id
        if name in self.bound or (self.in_accessor and (name in self.parameters or name in self.locals)):
            return node
        if name in (self.receiver, "super"):
            raise NeedsAPerson("the real one is made from the whole real object")
        if name in self.locals:
            binding, *others = self.locals[name]
            if others or binding.conditional or not binding.value or name in self.parameters or not self.depth:
                raise NeedsAPerson("the real class computes it in several steps")
            return self.values.respelled(binding.value, self.module, self.routine, self.depth - 1)
        return self._argument(name) if name in self.parameters else self.values.global_name(self.module, name)

    def _argument(self, name: str) -> ast.AST:
        """A constructor's argument is known where the fake has the field that keeps it, or by its default."""
        for member in self.values.interface.members.values():
            is_kept = any(
                found.routine == self.routine and found.value and chain_of(found.value) == name
                for found in member.assignments
            )
            if is_kept and member.name in self.values.has:
                return self.values.field(member.name, self.depth, in_accessor=False)
        if default := self.parameters[name]:
            return self.values.respelled(default, self.module, None, self.depth - 1)
        raise NeedsAPerson(f"the real class takes it from its argument `{name}`, which has no default")

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if not self.in_accessor and not self._is_harmless(node):
            raise NeedsAPerson(f"the real class calls `{chain_of(node.func) or last_name(node.func)}` for it")
        return self.generic_visit(node)

    def _is_harmless(self, call: ast.Call) -> bool:
        """A constructor may start a process or need a GPU, and a test may have skipped it for that reason."""
        sources = self.values.sources
        match sources.resolve(self.module, call.func):
            case External(dotted):
                return dotted.partition(".")[0] in _PLAIN_LIBRARIES or dotted in _PLAIN_CALLS
            case Class() as cls:
                return not sources.member(cls, "__init__") and not sources.member(cls, "__post_init__")
            case Value(binding=binding):
                return any(last_name(mark) == "classmethod" for mark in getattr(binding.node, "decorator_list", ()))
        return (
            isinstance(call.func, ast.Attribute)
            and call.func.attr in _READERS
            and chain_of(call.func.value) != self.receiver
        )


_PLAIN_LIBRARIES = frozenset({"builtins", "collections", "itertools", "math", "queue"})
_PLAIN_CALLS = frozenset({"threading.Lock", "threading.RLock", "threading.Event", "asyncio.Lock", "asyncio.Event"})
_READERS = frozenset({"get", "copy", "lower", "upper", "strip"})
