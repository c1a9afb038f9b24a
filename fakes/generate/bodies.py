"""A real accessor's body, made to stand alone in the generated module."""

from __future__ import annotations

import ast
import builtins
import copy
import symtable
import textwrap
from collections import defaultdict

from ...depgraph.python.syntax import Function
from ..interface.decorators import kind_given_by
from ..interface.functions import last_name, mangled, parameters_of
from ..interface.model import Routine, is_literal
from ..sources import External, Module, Sources, Value
from .annotations import import_lines, is_immutable, is_importable, literal

INDENT = " " * 8

_DISPENSABLE_DECORATORS = ("cache", "lru_cache", "override", "final")


def copied_body(sources: Sources, routine: Routine) -> list[str] | None:
    """The body's lines, after those that bind the globals it reads. None: it only works inside its own class."""
    if not _is_portable(sources, routine):
        return None
    node = _WithoutLocalTypes().visit(copy.deepcopy(routine.node))
    imports: dict[str, list[str]] = defaultdict(list)
    constants = []
    for name in _globals_read(node):
        symbol = sources.lookup(routine.module, name)
        if symbol is None and hasattr(builtins, name) and not name.startswith("__"):
            continue
        if (value := _constant(sources, routine, name)) is not None:
            constants.append(f"{INDENT}{name} = {value}")
        elif submodules := _submodules_imported(routine.module, name):
            imports[""] += submodules
        elif isinstance(symbol, External):
            origin, _, last = symbol.dotted.rpartition(".")
            imports[origin].append(last if last == name else f"{last} as {name}")
        elif is_importable(routine.module.name):
            imports[routine.module.name].append(name)
        else:
            return None
    lines = [f"{INDENT}import {name}" for name in imports.pop("", [])]
    lines += [line for origin, names in sorted(imports.items()) for line in import_lines(origin, names, INDENT)]
    statements: list[ast.stmt] = node.body[ast.get_docstring(node) is not None :] or [ast.Pass()]
    return [*lines, *[""] * bool(lines), *constants, *_text(sources, routine, statements)]


class _WithoutLocalTypes(ast.NodeTransformer):
    """`rows: list[torch.Tensor] = []` is no reason to import torch."""

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        return ast.copy_location(ast.Assign([node.target], node.value), node) if node.value else node


def _is_portable(sources: Sources, routine: Routine) -> bool:
    node = routine.node
    needed = (decorator for decorator in node.decorator_list if last_name(decorator) not in _DISPENSABLE_DECORATORS)
    if not all(kind_given_by(sources, routine.module, decorator) for decorator in needed):
        return False
    if any(default and not (is_literal(default) and is_immutable(default)) for *_, default in parameters_of(node.args)):
        return False
    for inner in ast.walk(node):
        match inner:
            case ast.Name(id="super" | "__class__") | ast.Global() | ast.Nonlocal():
                return False
            case ast.ImportFrom() if inner.level:
                return False
            case ast.Attribute(attr=name) if mangled(name, "Any") != name:
                return False
    return True


def _globals_read(function: Function) -> list[str]:
    try:
        tables = symtable.symtable(ast.unparse(function), "<accessor>", "exec").get_children()
    except SyntaxError:
        return []
    tables = [table for table in tables if table.get_name() == function.name]
    names: set[str] = set()
    while tables:
        table = tables.pop()
        names |= {symbol.get_name() for symbol in table.get_symbols() if symbol.is_global()}
        tables += table.get_children()
    return sorted(names)


def _submodules_imported(module: Module, name: str) -> list[str]:
    """`import a.b` binds `a`, yet `import a` alone would not load `b`."""
    aliases = [binding.alias for binding in module.scope.get(name, ()) if not binding.conditional]
    return sorted({alias.name for alias in aliases if alias and not alias.asname and "." in alias.name})


def _constant(sources: Sources, routine: Routine, name: str) -> str | None:
    match sources.candidates(routine.module, name):
        case [Value(module=home, binding=binding)] if binding.value and not binding.conditional:
            rebound = any(isinstance(node, ast.Global) and binding.name in node.names for node in ast.walk(home.tree))
            if is_literal(binding.value) and is_immutable(binding.value) and not rebound:
                return literal(binding.value)
    return None


def _text(sources: Sources, routine: Routine, statements: list[ast.stmt]) -> list[str]:
    """The source as written, comments and all, unless moving it would change its meaning."""
    expected = ast.dump(ast.Module(statements, []))
    lines = [line.decode(errors="replace") for line in sources.finder.read(routine.module.path).splitlines()]
    for node in ast.walk(routine.node):
        if isinstance(node, ast.AnnAssign) and node.value and node.annotation.end_lineno == node.lineno:
            line = lines[node.lineno - 1].encode()  # columns count bytes
            lines[node.lineno - 1] = (
                line[: node.target.end_col_offset] + line[node.annotation.end_col_offset :]
            ).decode(errors="replace")
    first = getattr(statements[0], "lineno", routine.node.lineno)
    written = textwrap.indent(textwrap.dedent("\n".join(lines[first - 1 : routine.node.end_lineno])), INDENT)
    try:
        holder = ast.parse(f"def holder():\n{written}").body[0]
        if isinstance(holder, ast.FunctionDef) and ast.dump(ast.Module(holder.body, [])) == expected:
            return written.split("\n")
    except SyntaxError:
        pass
    return textwrap.indent(ast.unparse(ast.Module(statements, [])), INDENT).split("\n")
