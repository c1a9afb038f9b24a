"""Expressions that a top level can evaluate with no risk to the import."""

import ast
import builtins

from ..libraries import LASTING_TYPES, LASTING_VALUES
from ..python.syntax import GENERICS, last_name
from .outline import Outline


class Risks:
    def __init__(self, before: Outline, after: Outline) -> None:
        self.before = before
        self.after = after

    def cannot_fail(self, node: ast.expr) -> bool:
        """Whether evaluating it is safe, given that its names are bound; that is checked for the whole module."""
        match node:
            case ast.Constant() | ast.Name() | ast.Lambda() | ast.UnaryOp(ast.USub(), ast.Constant(int() | float())):
                return True
            case ast.Tuple(parts) | ast.List(parts):
                return all(map(self.cannot_fail, parts))
            case ast.Set(keys) if all(isinstance(key, ast.Constant) for key in keys):
                return True
            case ast.Dict(keys, parts) if all(isinstance(key, ast.Constant | ast.Name | ast.Attribute) for key in keys):
                return all(self.cannot_fail(part) for part in (*keys, *parts) if part)
            case ast.Subscript(base, inner) if last_name(base) in GENERICS:
                return self.cannot_fail(base) and self.cannot_fail(inner)
            case ast.Call(ast.Name("dict" as name), [], keywords) if self._is_built_in(name):
                return all(keyword.arg and self.cannot_fail(keyword.value) for keyword in keywords)
            case ast.Call(ast.Name("frozenset" | "tuple" | "list" as name), [items], []) if self._is_built_in(name):
                return isinstance(items, ast.Set) and self.cannot_fail(items)
            case ast.Attribute() if self._library_name(node) in LASTING_VALUES:
                return True
            case ast.Attribute() | ast.BinOp() if self.is_type(node):
                return True
        return ast.dump(node) in self.before.evaluated_dumps

    def is_type(self, node: ast.expr) -> bool:
        match node:
            case ast.Name(name):
                return self._is_built_in(name) and isinstance(getattr(builtins, name), type)
            case ast.BinOp(left, ast.BitOr(), right):
                return self.is_type(left) and (ast.unparse(right) == "None" or self.is_type(right))
        return self._library_name(node) in LASTING_TYPES

    def _is_built_in(self, name: str) -> bool:
        return hasattr(builtins, name) and name not in self.after.definitions and not self.after.imports.get(name, ())

    def _library_name(self, node: ast.expr) -> str:
        """The full name of `module.attribute`, where one unconditional import alone binds the module."""
        match node:
            case ast.Attribute(ast.Name(name), attribute) if name not in self.after.definitions:
                match [*self.after.imports.get(name, ())]:
                    case [("", chain)]:
                        return f"{chain.replace(':', '.').rstrip('.')}.{attribute}"
        return ""
