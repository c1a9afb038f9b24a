"""Modules that compute their attributes, and the tables of strings that say where each comes from."""

import ast

from ..python.syntax import blocks_of, import_bindings, last_name, replaces_module, text_of


def computes_attributes(statements: list[ast.stmt]) -> bool:
    return any(
        "__getattr__" in _bound_by(statement)
        or replaces_module(statement)
        or (isinstance(statement, ast.If | ast.Try) and any(map(computes_attributes, blocks_of(statement))))
        for statement in statements
    )


def lazy_entries(statement: ast.stmt) -> list[tuple[str, list[str]]]:
    """If the statement only fills a table of strings, each key with its strings."""
    match statement:
        case ast.Assign([ast.Subscript(ast.Name(), key)], value):
            entries = [(key, value)]
        case ast.Expr(ast.Call(ast.Attribute(ast.Subscript(ast.Name(), key), "append" | "extend"), [value], [])):
            entries = [(key, value)]
        case ast.Assign(value=ast.Dict(keys, values)) | ast.AnnAssign(value=ast.Dict(keys, values)) if keys:
            entries = list(zip(keys, values, strict=True))
        case _:
            return []
    texts = [[text_of(part) for part in (key, *getattr(value, "elts", [value]))] for key, value in entries]
    if any(None in entry for entry in texts):
        return []
    return [(key or "", [value or "" for value in values]) for key, *values in texts]


def _bound_by(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.ImportFrom):
        return [name for name, _, _ in import_bindings(statement)]
    targets = (part for target in getattr(statement, "targets", ()) for part in getattr(target, "elts", [target]))
    return [getattr(statement, "name", ""), *map(last_name, targets)]
