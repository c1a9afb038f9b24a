"""Giving a fake's function the parameters that the real one has gained."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ...depgraph.python.parsing import parse
from ...depgraph.python.syntax import Function, defaults, last_name, parameters
from ..drift.faults import Fault
from ..interface.functions import parameters_of, positional
from ..interface.model import is_literal
from .context import Context
from .editing import File, NeedsAPerson, Proposal, Replacement


def new_parameters(context: Context, fault: Fault) -> Iterator[Proposal]:
    if fault.rule != "signature-mismatch" or fault.built is None:
        return
    file, real = context.file(fault.built.path), context.real_function(fault)
    given = {arg.arg: default for arg, _, default in parameters_of(real.args)} if real else {}
    for fake in (node for node in file.starting_at(fault.built.line) if isinstance(node, Function | ast.Lambda)):
        own = [arg.arg for arg in parameters(fake)]
        names = fault.member.split(", ") if fault.member else []
        if not names and real:
            receiver = int("self" in given and "self" not in own)
            names = [arg.arg for arg in positional(real.args)[receiver + len(positional(fake.args)) :]]
        if names := [name for name in names if name not in own]:
            yield Proposal(file.path, [_added(file, fake, [_parameter(file, fake, name, given) for name in names])])


def lost_defaults(context: Context, fault: Fault) -> Iterator[Proposal]:
    """A parameter or field is now required. The call is given the default that it has always had."""
    if fault.rule != "signature-mismatch" or fault.built or not fault.real:
        return
    names, use = fault.member.split(", "), fault.chain[-1]
    for before, _ in context.history.versions(names[0], [fault.real.path]):
        known = _literal_defaults(parse(before), fault.subject)
        if known.keys() >= set(names):
            file = context.file(use.path)
            for call in (node for node in file.starting_at(use.line) if isinstance(node, ast.Call)):
                items = [file.add_item(call, f"{name}={file.spell(known[name])}") for name in names]
                if any(edit.start != edit.end for edits in items for edit in edits):  # the line is laid out anew
                    items = [file.add_item(call, ", ".join(f"{name}={file.spell(known[name])}" for name in names))]
                yield Proposal(file.path, [edit for edits in items for edit in edits])
    raise NeedsAPerson("only you know what this call should pass")


def _literal_defaults(tree: ast.Module, qualname: str) -> dict[str, ast.expr]:
    nodes: list[ast.AST] = [tree]
    for part in qualname.split("."):
        nodes = [inner for node in nodes for inner in getattr(node, "body", ()) if getattr(inner, "name", "") == part]
    found: dict[str, ast.expr | None] = {}
    for node in nodes:
        if isinstance(node, Function):
            found |= {arg.arg: default for arg, _, default in parameters_of(node.args)}
        elif isinstance(node, ast.ClassDef):
            found |= {last_name(line.target): line.value for line in node.body if isinstance(line, ast.AnnAssign)}
    return {name: default for name, default in found.items() if default and is_literal(default)}


def _parameter(file: File, fake: Function | ast.Lambda, name: str, real: dict[str, ast.expr | None]) -> str:
    """The fake does not read it, so a default only keeps the calls that leave it out working."""
    default = real.get(name)
    if name in real and default is None and not defaults(fake):
        return name
    return f"{name}={file.spell(default) if default and is_literal(default) else None}"


def _added(file: File, fake: Function | ast.Lambda, added: list[str]) -> Replacement:
    text = ", ".join(added)
    if kwarg := fake.args.kwarg:
        at = file.text.rindex("**", 0, file.start(kwarg))
        return Replacement(at, at, f"{text}, ")
    if not (parts := [*parameters(fake), *defaults(fake)]):
        is_lambda = isinstance(fake, ast.Lambda)
        at = file.text.index(":" if is_lambda else ")", file.start(fake))
        return Replacement(at, at, " " * is_lambda + text)
    last = max(parts, key=file.end)
    is_spread = last.lineno > fake.lineno and file.text[file.end(last) :].startswith(",\n")
    separator = f",\n{file.indent(last)}" if is_spread else ", "
    return Replacement(file.end(last), file.end(last), "".join(separator + parameter for parameter in added))
