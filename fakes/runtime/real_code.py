"""Runs one real method against a fake, without importing the module that holds it.

The method is compiled alone. Each global that it reads is fetched on first use, by running only the statement that
binds it, so an accessor that needs `PAGE_SIZE` works even though its module also imports CUDA.
"""

import __future__

import ast
import builtins
import copy
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from ...depgraph.python.syntax import Function, defaults
from ..interface.decorators import kind_given_by
from ..interface.functions import mangled
from ..interface.model import Kind, Member, Routine
from ..sources import Binding, Class, Module, Sources, Value, scope_of

_SUPER = "_suitegate_super"


class RealCode:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self._globals: dict[Module, _LazyGlobals] = {}
        self._factories: dict[Routine, Callable[..., type]] = {}

    def globals_of(self, module: Module) -> "_LazyGlobals":
        if module not in self._globals:
            self._globals[module] = _LazyGlobals(self, module)
        return self._globals[module]

    def bind(self, member: Member, fake: object, inherited: Callable[[Class], object]) -> Callable[..., Any]:
        """`member` as a function of its arguments. `inherited(cls)` stands in for `super()` inside `cls`."""
        routine, owner = member.routine, member.owner
        assert routine and owner
        if routine not in self._factories:
            self._factories[routine] = self._compile(routine, owner)
        holder = self._factories[routine](lambda: inherited(owner))
        method = vars(holder)[mangled(routine.node.name, owner.node.name)]
        return method if member.kind is Kind.STATIC_METHOD else partial(method, fake)

    def _compile(self, routine: Routine, owner: Class) -> Callable[[Callable[[], object]], type]:
        """A function that, given what `super` is to be, makes a class holding only this method."""
        module, function = routine.module, copy.deepcopy(routine.node)
        function.decorator_list = [d for d in function.decorator_list if not kind_given_by(self.sources, module, d)]
        for node in ast.walk(function):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "super":
                node.func.id, node.args = _SUPER, []
        # The class mangles private names as the real one does; its extra `_` leaves the real name a global.
        holder = f"_{owner.node.name}"
        factory = ast.parse(f"def factory({_SUPER}):\n class {holder}: pass\n return {holder}")
        earlier = owner.node.body[: owner.node.body.index(routine.node)] if routine.node in owner.node.body else []
        constants, globals_read = _read_on_definition(function, earlier)
        next(node for node in ast.walk(factory) if isinstance(node, ast.ClassDef)).body = [*constants, function]
        scope, made = self.globals_of(module), {}
        for name in globals_read:  # a class body would look these up past `__missing__`
            scope[name] = scope[name]
        exec(_compiled(factory, module), scope, made)
        return made["factory"]


def _read_on_definition(function: Function, earlier: list[ast.stmt]) -> tuple[list[ast.stmt], set[str]]:
    """What a method's decorators and defaults need: assignments among its class's `earlier` statements, and globals."""
    names = {name for part in (*function.decorator_list, *defaults(function)) for name in _free_names(part)}
    constants: list[ast.stmt] = []
    for node in reversed(earlier):
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value and (bound := names & scope_of([node]).keys()):
            constants.insert(0, node)
            names = (names - bound) | _free_names(node.value)
    return constants, names


def _free_names(expression: ast.expr) -> set[str]:
    """The names that it reads, other than the variables of its own lambdas and comprehensions."""
    nodes = list(ast.walk(expression))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    own = {node.arg for node in nodes if isinstance(node, ast.arg)}
    own |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
    return {name.id for name in names} - own


def _compiled(tree: ast.Module, module: Module) -> Any:
    return compile(tree, module.path, "exec", flags=__future__.annotations.compiler_flag, dont_inherit=True)


class _LazyGlobals(dict[str, Any]):
    def __init__(self, code: RealCode, module: Module) -> None:
        package = module.name if module.path.endswith("/__init__.py") else module.name.rpartition(".")[0]
        super().__init__(__name__=module.name, __package__=package, __file__=module.path)
        self._code = code
        self._module = module

    def __missing__(self, name: str) -> Any:
        loaded = getattr(sys.modules.get(self._module.name), "__dict__", {})
        if name in loaded:
            return loaded[name]  # not kept, so that patches of the module are seen
        bindings = self._module.scope.get(name, [])
        symbol = self._code.sources.lookup(self._module, name)
        if isinstance(symbol, Value) and symbol.module is not self._module and self._is_own(symbol.module):
            return self._code.globals_of(symbol.module)[symbol.binding.name]
        if not bindings and symbol is None:
            if hasattr(builtins, name):
                return getattr(builtins, name)
            raise KeyError(name)
        try:
            return self._fetch(name, bindings)
        except ImportError:
            raise
        except Exception as error:  # a module that wants a GPU fails in many ways
            raise ImportError(f"{name}: {error!r}") from error

    def _fetch(self, name: str, bindings: list[Binding]) -> Any:
        if len(bindings) != 1 or isinstance(bindings[0].node, ast.ClassDef) or not self._stands_alone(bindings[0]):
            return vars(__import__(self._module.name, fromlist=["*"]))[name]
        statement = copy.copy(bindings[0].node)
        if isinstance(statement, ast.Import | ast.ImportFrom) and bindings[0].alias:
            statement.names = [bindings[0].alias]
        exec(_compiled(ast.Module([statement], []), self._module), self)
        return dict.__getitem__(self, name)

    def _is_own(self, other: Module) -> bool:
        return other.name.partition(".")[0] == self._module.name.partition(".")[0]

    def _stands_alone(self, binding: Binding) -> bool:
        """Whether this statement alone gives the name its value: nothing else at the top level fills it in."""
        if binding.alias or (isinstance(binding.node, Function) and not binding.conditional):
            return True
        if binding.conditional or binding.value is None:
            return False
        others = (node for node in self._module.tree.body if not isinstance(node, Function | ast.ClassDef))
        return not any(_changes(inner, binding.name) for node in others for inner in ast.walk(node))


def _changes(node: ast.AST, name: str) -> bool:
    match node:
        case ast.AugAssign(target=ast.Name(id=changed)):
            return changed == name
        case (
            ast.Subscript(value=ast.Name(id=changed), ctx=ast.Store())
            | ast.Attribute(value=ast.Name(id=changed), ctx=ast.Store())
        ):
            return changed == name
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=changed)))):
            return changed == name
    return False
