"""Giving a fake's function the parameters that the real one has gained."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ...depgraph.python.syntax import Function, defaults, parameters
from ..drift.faults import Fault
from ..interface.functions import parameters_of, positional
from ..interface.model import is_literal
from .context import Context
from .editing import File, NeedsAPerson, Proposal, Replacement


def new_parameters(context: Context, fault: Fault) -> Iterator[Proposal]:
    if fault.rule != "signature-mismatch":
        return
    if fault.built is None:
        raise NeedsAPerson("only you know what this call should pass")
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
