"""Matching arguments to parameters."""

from __future__ import annotations

import ast
from collections.abc import Collection
from typing import NamedTuple

from . import messages
from .machine import Machine
from .values import ESCAPED, SOMETHING, UNKNOWN, Args, Class, Function, Obj, Seq, Value, maybe_missing, present


class Signature(NamedTuple):
    positional: list[str]
    keyword_only: list[str]
    positional_only: int = 0
    rest: str | None = None
    rest_named: str | None = None


def of(node: ast.arguments) -> Signature:
    if "_signature" not in node.__dict__:
        node.__dict__["_signature"] = Signature(
            [parameter.arg for parameter in node.posonlyargs + node.args],
            [parameter.arg for parameter in node.kwonlyargs],
            len(node.posonlyargs),
            node.vararg.arg if node.vararg else None,
            node.kwarg.arg if node.kwarg else None,
        )
    return node.__dict__["_signature"]


def match(
    m: Machine, callee: Function | Class, signature: Signature, optional: Collection[str], args: Args, check: bool
) -> dict[str, Value]:
    """The value of each parameter that the call gives or may give. With `check`, a misfit is reported."""
    positional = signature.positional
    given = dict(zip(positional, args.positional, strict=False))
    extra = args.positional[len(positional) :]
    extra_named, repeated = {}, []
    for name, value in args.named.items():
        if name in signature.keyword_only or name in positional[signature.positional_only :]:
            if name in given and not maybe_missing(value):
                repeated.append(name)
            given[name] = UNKNOWN if maybe_missing(value) else value
        else:
            extra_named[name] = value
    absent = [name for name in positional + signature.keyword_only if name not in given]
    if absent and (args.more_named or args.more_positional):
        given |= {name: UNKNOWN for name in absent if args.more_named or name in positional}
    missing = [name for name in absent if name not in given and name not in optional]
    unexpected = [] if signature.rest_named else [n for n, value in extra_named.items() if not maybe_missing(value)]
    if check:
        if unexpected:
            messages.mismatch(m, callee, f"gets the unexpected keyword {_listed(unexpected)}", unexpected)
        elif extra and not signature.rest:
            problem = f"takes {len(positional)} positional arguments, but gets {len(args.positional)}"
            messages.mismatch(m, callee, problem, [])
        elif repeated:
            messages.mismatch(m, callee, f"gets two values for {_listed(repeated)}", repeated)
        elif missing:
            messages.mismatch(m, callee, f"gets no value for {_listed(missing)}", missing)
    given |= dict.fromkeys(missing, UNKNOWN)
    if signature.rest:
        rest = tuple(map(present, extra))
        given[signature.rest] = m.new_list(rest, exact=False) if args.more_positional else rest
    if signature.rest_named:
        given[signature.rest_named] = m.new_dict(extra_named, exact=not args.more_named)
    return given


def misfits(m: Machine, function: Function, given: dict[str, Value]) -> dict[str, Obj]:
    """Where a test passes a plain or library value for a record of this repository, it is a fake with no members."""
    found = {}
    for parameter in function.node.args.args + function.node.args.kwonlyargs:
        value = given.get(parameter.arg)
        if isinstance(parameter.annotation, ast.Name) and (value is SOMETHING or type(value) in (int, tuple, Seq)):
            cls = m.global_name(function.frame.space, parameter.annotation.id)
            if type(cls) is Class and cls.fields and cls.outside <= {"msgspec.Struct"}:
                found[parameter.arg] = m.new_plain(f"the value given for a {cls.name}", {ESCAPED: True})
    return found


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
