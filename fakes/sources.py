"""Python source as a lazily read, memoised name space: modules, what their names stand for, and base classes.

Nothing is imported or run. A `Finder` says where files are, so the same code reads a git snapshot or the disk.
"""

from __future__ import annotations

import ast
import builtins
import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol, TypeVar

from ..depgraph.python.parsing import Unparsable, parse
from ..depgraph.python.syntax import Function

Base = TypeVar("Base")
_TryStar: type[ast.Try] = getattr(ast, "TryStar", ast.Try)  # `autospec` runs on Python 3.10 too


class Finder(Protocol):
    """Where source lives. Paths use forward slashes."""

    def locate(self, dotted: str, importer: str | None) -> str | None:
        """The `.py` file of an absolute module name, as the file `importer` would find it."""
        ...

    def name_of(self, path: str) -> str: ...

    def exists(self, path: str) -> bool: ...

    def read(self, path: str) -> bytes: ...


@dataclass(frozen=True, slots=True)
class Binding:
    """One statement that gives a name a value."""

    name: str  # "*" for a star import
    node: ast.stmt
    conditional: bool  # under an `if`, `try` or loop
    value: ast.expr | None = None  # for a plain assignment
    alias: ast.alias | None = None  # for an import


Scope = dict[str, list[Binding]]


@dataclass(eq=False)
class Module:
    name: str
    path: str
    tree: ast.Module = field(repr=False)
    error: str | None = None  # why it could not be parsed; the tree is then empty

    @cached_property
    def scope(self) -> Scope:
        return scope_of(self.tree.body)

    @cached_property
    def exports(self) -> frozenset[str] | None:
        """`__all__`, if it is one literal list that nothing extends."""
        match self.scope.get("__all__"):
            case [Binding(value=ast.List(elts=items) | ast.Tuple(elts=items))]:
                names = [item.value for item in items if isinstance(item, ast.Constant)]
                mentions = sum(isinstance(node, ast.Name) and node.id == "__all__" for node in ast.walk(self.tree))
                if mentions == 1 and len(names) == len(items):
                    return frozenset(map(str, names))
        return None


@dataclass(frozen=True)
class Class:
    module: Module
    node: ast.ClassDef = field(repr=False)
    qualname: str = field(compare=False)

    @property
    def dotted(self) -> str:
        return f"{self.module.name}.{self.qualname}"


@dataclass(frozen=True)
class Value:
    """A function or variable of a module or class body."""

    module: Module
    binding: Binding


@dataclass(frozen=True)
class External:
    """Something with no readable source here: a builtin, another distribution, a namespace package."""

    dotted: str


Symbol = Module | Class | Value | External


def scope_of(body: Iterable[ast.stmt]) -> Scope:
    """The names that a module, class or function body binds, each with its bindings in source order."""
    scope: Scope = {}
    for binding in _bindings(body, conditional=False):
        scope.setdefault(binding.name, []).append(binding)
    return scope


def _bindings(body: Iterable[ast.stmt], conditional: bool) -> Iterator[Binding]:
    for node in body:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield Binding(node.name, node, conditional)
            case ast.Import() | ast.ImportFrom():
                for alias in node.names:
                    yield Binding(alias.asname or alias.name.partition(".")[0], node, conditional, alias=alias)
            case ast.Assign():
                for target in node.targets:
                    value = node.value if isinstance(target, ast.Name) else None
                    yield from (Binding(name, node, conditional, value) for name in _stored(target))
            case ast.AnnAssign(target=ast.Name(id=name)):
                yield Binding(name, node, conditional, node.value)
            case ast.With():
                for target in filter(None, (item.optional_vars for item in node.items)):
                    yield from (Binding(name, node, conditional) for name in _stored(target))
                yield from _bindings(node.body, conditional)
            case ast.For():
                yield from (Binding(name, node, True) for name in _stored(node.target))
                yield from _bindings(node.body + node.orelse, True)
            case ast.If() | ast.While():
                yield from _bindings(node.body + node.orelse, True)
            case ast.Try() | _TryStar():
                handled = [statement for handler in node.handlers for statement in handler.body]
                yield from _bindings(node.body + node.orelse + handled + node.finalbody, True)
            case ast.Match():
                yield from _bindings([statement for case in node.cases for statement in case.body], True)


def _stored(target: ast.expr) -> list[str]:
    return [node.id for node in ast.walk(target) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]


class Sources:
    """Answers questions about source, reading each file at most once and only when asked."""

    def __init__(self, finder: Finder) -> None:
        self.finder = finder
        self.modules: dict[str, Module] = {}  # every file read so far, by path
        self._candidates: dict[tuple[Module, str, int | None], list[Symbol]] = {}
        self._scopes: dict[ast.ClassDef, Scope] = {}
        self._mros: dict[Class, list[Class | External]] = {}

    def at(self, path: str) -> Module:
        if path not in self.modules:
            name = self.finder.name_of(path)
            try:
                self.modules[path] = Module(name, path, parse(self.finder.read(path)))
            except Unparsable as error:
                self.modules[path] = Module(name, path, ast.Module([], []), str(error))
        return self.modules[path]

    def module(self, dotted: str, importer: Module | None = None) -> Module | External:
        path = self.finder.locate(dotted, importer.path if importer else None)
        return External(dotted) if path is None else self.at(path)

    def origin(self, importer: Module, node: ast.ImportFrom) -> Module | External:
        """The module that a `from` statement reads."""
        if not node.level:
            return self.module(node.module or "", importer)
        parts = node.module.split(".") if node.module else []
        if found := self._in_folder(_folder(importer, node.level), parts):
            return found
        package = importer.name.split(".") + ["__init__"] * _is_package(importer)
        return self.module(".".join(package[: -node.level] + parts), importer)

    def _in_folder(self, folder: str, parts: list[str]) -> Module | None:
        stem = posixpath.join(folder, *parts)
        paths = [posixpath.join(stem, "__init__.py")] + [f"{stem}.py"] * bool(parts)
        return next((self.at(path) for path in paths if self.finder.exists(path)), None)

    def lookup(self, module: Module, name: str, before: int | None = None) -> Symbol | None:
        """What a global name stands for, through imports and aliases; a definition is preferred to a fallback."""
        return _best(self.candidates(module, name, before))

    def candidates(self, module: Module, name: str, before: int | None = None) -> list[Symbol]:
        """Everything that a global name may stand for once the module has run (or has reached line `before`)."""
        key = (module, name, before)
        if key not in self._candidates:
            self._candidates[key] = []  # an import cycle finds nothing
            self._candidates[key] = self._find(module, name, before)
        return self._candidates[key]

    def _find(self, module: Module, name: str, before: int | None) -> list[Symbol]:
        bindings = module.scope.get(name, []) + module.scope.get("*", [])
        found: list[Symbol] = []
        for binding in sorted(bindings, key=lambda binding: -binding.node.lineno):
            if before is not None and binding.node.lineno >= before:
                continue
            symbol = self._starred(module, binding, name) if binding.name == "*" else self.follow(module, binding)
            if symbol is not None:
                found.insert(0, symbol)
                if not binding.conditional:
                    break
        return found

    def _starred(self, module: Module, binding: Binding, name: str) -> Symbol | None:
        assert isinstance(binding.node, ast.ImportFrom)
        origin = self.origin(module, binding.node)
        if isinstance(origin, External):
            return None
        if origin.exports is not None:
            exported = name in origin.exports
        else:
            exported = "__all__" in origin.scope or not name.startswith("_")
        return self.lookup(origin, name) if exported else None

    def follow(self, module: Module, binding: Binding, owner: str = "") -> Symbol | None:
        """What one binding stands for. None: it imports a name that its module does not define."""
        node, alias = binding.node, binding.alias
        if isinstance(node, ast.ClassDef):
            return Class(module, node, f"{owner}.{node.name}" if owner else node.name)
        if isinstance(node, ast.Import) and alias:
            return self.module(alias.name if alias.asname else binding.name, module)
        if isinstance(node, ast.ImportFrom) and alias:
            origin = self.origin(module, node)
            if isinstance(origin, External) and node.level and not node.module:
                return self._in_folder(_folder(module, node.level), [alias.name]) or self.member(origin, alias.name)
            return self.member(origin, alias.name, module)
        if not owner and isinstance(binding.value, ast.Name | ast.Attribute):
            return self.resolve(module, binding.value, before=node.lineno) or Value(module, binding)
        return Value(module, binding)

    def member(self, owner: Symbol, name: str, importer: Module | None = None) -> Symbol | None:
        """`owner.name`: a global or submodule of a module, or a member in the body of a class or its bases."""
        match owner:
            case External(dotted):
                return self.module(f"{dotted}.{name}", importer)
            case Module():
                found = self.lookup(owner, name)
                if found is None and _is_package(owner):
                    found = self._in_folder(_folder(owner, 1), [name])
                    if found is None and (path := self.finder.locate(f"{owner.name}.{name}", owner.path)):
                        return self.at(path)
                return found
            case Class():
                for base in self.mro(owner):
                    if isinstance(base, Class) and (bindings := self.class_scope(base).get(name)):
                        return self.follow(base.module, bindings[-1], base.qualname)
        return None

    def resolve(self, module: Module, node: ast.expr, before: int | None = None) -> Symbol | None:
        """What `name`, `a.b.c` or `Base[T]` stands for at module level."""
        match node:
            case ast.Name(id=name):
                found = self.lookup(module, name, before)
                return External(f"builtins.{name}") if found is None and hasattr(builtins, name) else found
            case ast.Attribute():
                owner = self.resolve(module, node.value, before)
                found = owner and self.member(owner, node.attr, module)
                if found is None and isinstance(owner, Module):
                    return External(f"{owner.name}.{node.attr}")  # a namespace package, or set at run time
                return found
            case ast.Subscript():
                return self.resolve(module, node.value, before)
        return None

    def class_scope(self, cls: Class) -> Scope:
        if cls.node not in self._scopes:
            self._scopes[cls.node] = scope_of(cls.node.body)
        return self._scopes[cls.node]

    def bases(self, cls: Class) -> list[Class | External]:
        """Direct bases. One that is not a class with source is an `External` named as well as we can."""
        bases: list[Class | External] = []
        for node in cls.node.bases:
            found = self._sibling(cls, node) or self.resolve(cls.module, node, before=cls.node.lineno)
            found = found or self.resolve(cls.module, node)  # a class inside a function sees later globals
            bases.append(found if isinstance(found, Class | External) and found != cls else External(ast.unparse(node)))
        return bases

    def _sibling(self, cls: Class, node: ast.expr) -> Class | None:
        """A base defined earlier in the same class or function body."""
        if not isinstance(node, ast.Name) or cls.node.col_offset == 0:
            return None
        for parent in ast.walk(cls.module.tree):
            if isinstance(parent, ast.ClassDef | Function) and cls.node in parent.body:
                for earlier in reversed(parent.body[: parent.body.index(cls.node)]):
                    if isinstance(earlier, ast.ClassDef) and earlier.name == node.id:
                        return Class(cls.module, earlier, cls.qualname.removesuffix(cls.node.name) + node.id)
        return None

    def mro(self, cls: Class) -> list[Class | External]:
        """The class and its ancestors in Python's order, without `object`."""
        if cls not in self._mros:
            self._mros[cls] = [cls]  # source can describe a cycle that Python would refuse
            direct = [base for base in self.bases(cls) if base != External("builtins.object")]
            lines: list[list[Class | External]] = [
                self.mro(base) if isinstance(base, Class) else [base] for base in direct
            ]
            self._mros[cls] = [cls, *(base for base in linearise([*lines, direct]) if base != cls)]
        return self._mros[cls]


def linearise(lines: list[list[Base]]) -> Iterator[Base]:
    """C3 linearisation. Where no order is consistent, the leftmost class wins."""
    while lines := [line for line in lines if line]:
        heads = (line[0] for line in lines if not any(line[0] in other[1:] for other in lines))
        head = next(heads, lines[0][0])
        yield head
        lines = [[base for base in line if base != head] for line in lines]


def _best(symbols: list[Symbol]) -> Symbol | None:
    def is_variable(symbol: Symbol) -> bool:
        return isinstance(symbol, Value) and not isinstance(symbol.binding.node, Function)

    return min(symbols, key=is_variable, default=None)


def _is_package(module: Module) -> bool:
    return posixpath.basename(module.path) == "__init__.py"


def _folder(module: Module, level: int) -> str:
    path = module.path
    for _ in range(level):
        path = posixpath.dirname(path)
    return path
