"""Giving a fake the member that it lacks."""

from __future__ import annotations

import ast
import copy
import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import replace

from ...depgraph.python.syntax import Function, last_name, text_of
from ..drift.faults import Fault
from ..drift.interpreter.syntax import attribute_names
from ..generate.bodies import copied_body
from ..interface.accessors import is_accessor
from ..interface.functions import is_decorated, parameters_of, returns_nothing
from ..interface.model import Interface, Kind, Member, is_literal
from .builders import Builder, ClassBody, Items, Variable, builders_of
from .context import Context
from .editing import File, NeedsAPerson, Proposal
from .real_values import RealValues, statements_of

_PLAIN = r'None|True|False|-?\d+|""|\[\]|\{\}'
Way = Callable[[Context, Fault, Builder, Interface | None], Proposal | None]


def additions(context: Context, fault: Fault) -> Iterator[Proposal]:
    place = fault.made or fault.built
    if place is None:
        return
    builders = list(builders_of(context.file(place.path), fault))
    interface, reasons = context.real_class(fault), []
    for way in _WAYS.get(fault.rule, ()):
        for builder in builders:
            try:
                if proposal := way(context, fault, builder, interface):
                    yield proposal
            except NeedsAPerson as reason:
                reasons.append(reason)
    if reasons:
        raise reasons[-1] if "no name" in str(reasons[0]) else reasons[0]


def _field(builder: Builder, name: str, value: ast.expr) -> Proposal:
    return Proposal(builder.file.path, builder.add(name, builder.file.spell(value)))


def _earlier_default(context: Context, fault: Fault, builder: Builder, _: Interface | None) -> Proposal | None:
    """The code used to read it by `getattr` with a default, which is then what the test has always run with."""
    for before, after in context.history.versions(fault.member, [fault.chain[-1].path]):
        pattern = rf"""getattr\(\s*[\w.]+,\s*["']{re.escape(fault.member)}["'],\s*({_PLAIN})\s*,?\s*\)"""
        if len(defaults := set(re.findall(pattern, before))) == 1 and len(re.findall(pattern, after)) < len(
            re.findall(pattern, before)
        ):
            return Proposal(builder.file.path, builder.add(fault.member, defaults.pop()))
    return None


def _real_default(context: Context, fault: Fault, builder: Builder, interface: Interface | None) -> Proposal | None:
    member = interface and interface.members.get(fault.member.rpartition("__")[2] or fault.member)
    if not interface or not member or member.kind is not Kind.ATTRIBUTE:
        return None
    values = RealValues(context.sources, interface, builder, fault.has)
    proposal = _field(builder, fault.member, values.initial(member))
    return replace(proposal, replacements=values.imports + proposal.replacements)


def _option_default(context: Context, fault: Fault, builder: Builder, _: Interface | None) -> Proposal | None:
    """A namespace often stands for what `argparse` returns."""
    if "Namespace" not in fault.subject:
        return None
    flag, found = f"--{fault.member.replace('_', '-')}", {}
    for path in context.spelling(flag):
        for call in ast.walk(context.program.source(path).tree):
            if (
                isinstance(call, ast.Call)
                and last_name(call.func) == "add_argument"
                and flag in map(text_of, call.args)
            ):
                named = {word.arg: word.value for word in call.keywords}
                implied = {"store_true": False, "store_false": True}.get(text_of(named.get("action")) or "")
                default = named.get("default", ast.Constant(implied))
                found[ast.dump(default)] = (
                    default if is_literal(default) and not {"required", "dest"} & named.keys() else None
                )
    default = found.popitem()[1] if len(found) == 1 else None
    return default and _field(builder, fault.member, default)


def _accessor(context: Context, fault: Fault, builder: Builder, interface: Interface | None) -> Proposal | None:
    member = interface and interface.members.get(fault.member)
    if not interface or not member or not member.routine:
        return None
    routine, file = member.routine, builder.file
    if member.kind not in (Kind.METHOD, Kind.PROPERTY) or not is_accessor(interface, member):
        effect = (
            "has effects that only you can stand in for" if returns_nothing(routine.node) else "is no accessor to copy"
        )
        raise NeedsAPerson(f"the real method {effect}")
    reads = attribute_names(routine.node)
    if fault.made:
        body = copied_body(context.sources, routine) if isinstance(builder, ClassBody) else None
        if not isinstance(builder, ClassBody) or body is None:
            return None
        lines = [_restepped(file, line[4:]) for line in body]
        return Proposal(file.path, builder.add_method([*_head(file, member, routine.node), *lines]), reads)
    values, parameters = (
        RealValues(context.sources, interface, builder, fault.has),
        _parameters(file, routine.node, skip=1),
    )
    if isinstance(routine.node, ast.AsyncFunctionDef):
        raise NeedsAPerson("the real accessor is a coroutine")
    if member.kind is Kind.PROPERTY:
        added = builder.add(member.name, file.spell(values.result(routine, depth=3)))
    elif len(statements_of(routine.node)) > 1 and isinstance(builder, Variable):
        body = textwrap.indent(ast.unparse(ast.fix_missing_locations(ast.Module(values.body(routine), []))), "    ")
        function = [f"def {member.name}({parameters}):", *(_restepped(file, line) for line in body.split("\n"))]
        added = builder.append(["", *function, "", f"{builder.name}.{member.name} = {member.name}"])
    else:
        added = builder.add(member.name, f"{f'lambda {parameters}'.strip()}: {file.spell(values.result(routine))}")
    return Proposal(file.path, values.imports + added, reads)


def _restepped(file: File, line: str) -> str:
    return re.sub(r"^(    )+", lambda indent: file.step * (len(indent[0]) // 4), line)


def _parameters(file: File, function: Function, skip: int = 0) -> str:
    """Without annotations, which may name what the test does not import."""
    arguments = copy.deepcopy(function.args)
    for arg, _, default in parameters_of(arguments):
        arg.annotation = None
        if default and not is_literal(default):
            raise NeedsAPerson(f"the real method computes a default for `{arg.arg}`")
    del (arguments.posonlyargs or arguments.args)[:skip]
    return file.spell(ast.Lambda(arguments, ast.Constant(0))).removeprefix("lambda").removesuffix(": 0").strip()


def _head(file: File, member: Member, function: Function) -> list[str]:
    kinds = {Kind.PROPERTY: "@property", Kind.STATIC_METHOD: "@staticmethod", Kind.CLASS_METHOD: "@classmethod"}
    keyword = "async def" if isinstance(function, ast.AsyncFunctionDef) else "def"
    return [*filter(None, [kinds.get(member.kind)]), f"{keyword} {member.name}({_parameters(file, function)}):"]


def _abstract_method(context: Context, fault: Fault, builder: Builder, interface: Interface | None) -> Proposal | None:
    """It only has to exist. If the test does call it, it says so and gives no made-up result."""
    member = interface and interface.members.get(fault.member)
    if (
        not member
        or not member.routine
        or not isinstance(builder, ClassBody)
        or not is_decorated(member.routine.node, "abstractmethod")
    ):
        return None
    lines = [*_head(builder.file, member, member.routine.node), f"{builder.file.step}raise NotImplementedError"]
    return Proposal(builder.file.path, builder.add_method(lines))


def _inner_object(context: Context, fault: Fault, builder: Builder, interface: Interface | None) -> Proposal | None:
    """The code reads `fake.inner.size`. The fake may have `size` from before it moved, or `size` may have a default."""
    use = fault.chain[-1]
    every = list(ast.walk(context.program.source(use.path).tree))
    reads = (node for node in every if isinstance(node, ast.Assign) and last_name(node.value) == fault.member)
    aliases = {last_name(node.targets[0]) for node in reads if node.lineno == use.line}  # `inner = fake.inner`
    nodes = [
        node for node in every if isinstance(node, ast.Attribute) and last_name(node.value) in {fault.member, *aliases}
    ]
    if not aliases and not any(node.lineno <= use.line <= (node.end_lineno or 0) for node in nodes):
        return None
    moved = sorted(
        {node.attr for node in nodes if node.attr in fault.has and not (interface and node.attr in interface.members)}
    )
    fields = ", ".join(f"{name}={builder.own(name)}" for name in moved)
    file = builder.file
    imports = file.importing("types", "SimpleNamespace", builder.statement)
    return Proposal(file.path, imports + builder.add(fault.member, f"SimpleNamespace({fields})"), is_empty=not moved)


def _run_for_real(context: Context, fault: Fault, builder: Builder, interface: Interface | None) -> Proposal | None:
    """`autospec` can run the accessor itself."""
    member = interface and interface.members.get(fault.member)
    if not (
        interface and member and member.routine and isinstance(builder, Items) and fault.subject.startswith("autospec")
    ):
        return None
    if not is_accessor(interface, member):
        raise NeedsAPerson("the real method is no accessor to run")
    file, (_, given) = builder.file, builder.items().get("real", (None, None))
    names = [given] if given and text_of(given) else getattr(given, "elts", [])
    listed = file.spell(ast.List([*names, ast.Constant(member.name)]))
    edits = [file.replace(given, listed)] if given else builder.add("real", listed)
    return Proposal(file.path, edits, attribute_names(member.routine.node))


_WAYS: dict[str, tuple[Way, ...]] = {
    "missing-member": (_earlier_default, _real_default, _accessor, _option_default, _inner_object),
    "unset-value": (_real_default, _run_for_real),
    "unset-mock-flag": (_real_default,),
    "unset-mock-value": (_real_default,),
    "abstract-method": (_abstract_method,),
}
_WAYS["swallowed-error"] = _WAYS["missing-member"]
