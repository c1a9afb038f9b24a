"""One interface, written out as a fake class."""

from __future__ import annotations

import ast
import json
import keyword
import textwrap
from dataclasses import dataclass, field
from inspect import Parameter

from ..interface.functions import is_generator, is_none, parameters_of, positional, returns_nothing
from ..interface.inference import Held, Inference
from ..interface.model import PROTOCOL_METHODS, Interface, Kind, Member, is_literal, is_special
from ..sources import Class
from .annotations import ANY, WIDTH, Annotations, is_immutable, literal
from .bodies import INDENT

_DECORATORS = {Kind.STATIC_METHOD: "@staticmethod", Kind.CLASS_METHOD: "@classmethod", Kind.PROPERTY: "@property"}
_STARS = {Parameter.VAR_POSITIONAL: "*", Parameter.VAR_KEYWORD: "**"}


@dataclass
class Blueprint:
    """What one fake class is to hold."""

    interface: Interface
    name: str  # the class that tests build
    members: list[Member] = field(default_factory=list)
    bodies: dict[str, list[str]] = field(default_factory=dict)  # of the accessors that are copied
    nested: dict[str, Class] = field(default_factory=dict)


def is_writable(member: Member) -> bool:
    name = member.name
    if is_special(name):
        return name in PROTOCOL_METHODS and member.is_method
    return name.isidentifier() and not keyword.iskeyword(name) and name != "mock_calls"


class ClassWriter:
    def __init__(self, inference: Inference, annotations: Annotations, fakes: dict[Class, str], shared: bool) -> None:
        self.inference = inference
        self.annotations = annotations
        self.fakes = fakes
        self.shared = shared  # `_Fake` is in another module

    def write(self, blueprint: Blueprint, class_name: str) -> list[str]:
        self.annotations.shadowed = {member.name for member in blueprint.members}
        functions = [m for m in blueprint.members if m.is_method or m.name in blueprint.bodies]
        fields = [m for m in blueprint.members if not m.is_method and m.name not in blueprint.bodies]
        blocks = [
            self._settings(blueprint, fields),
            [line for member in fields for line in self._field(blueprint, member)],
            *(self._function(blueprint, member) for member in functions),
        ]
        lines = [f"class {class_name}(_Fake):"]
        for block in filter(None, blocks):
            lines += [*block, ""]
        return lines[:-1]

    def _settings(self, blueprint: Blueprint, fields: list[Member]) -> list[str]:
        cls = blueprint.interface.cls
        assert cls
        bases = [json.dumps(base.dotted) for base in self.inference.sources.mro(cls) if isinstance(base, Class)]
        nested = [f'"{name}": "{self.fakes[inner]}"' for name, inner in blueprint.nested.items()]
        defaults = [_entry(f'"{m.name}": ', m.constant, INDENT) for m in fields if m.constant and not _is_inline(m)]
        return [
            *_display("_fake_of: ClassVar = [", bases, "]"),
            *_display("_fake_open: ClassVar = [", list(map(_wrapped, blueprint.interface.open_because)), "]"),
            *_display("_fake_nested: ClassVar = {", nested, "}"),
            *["    _fake_globals: ClassVar = globals()"] * bool(nested and self.shared),
            *_display("_fake_defaults: ClassVar = {", defaults, "}"),
        ]

    def _field(self, blueprint: Blueprint, member: Member) -> list[str]:
        held = self.inference.held(blueprint.interface, member)
        if inner := blueprint.nested.get(member.name):
            exact = not held.unknown and not held.others
            spelled = self.annotations.of_held(Held((inner,), optional=held.optional), self.fakes) if exact else ANY
        else:
            spelled = self.annotations.of_held(held, {})
        value = f" = {literal(member.constant)}" if member.constant and _is_inline(member) else ""
        line = f"    {member.name}: {spelled}{value}"
        return [line if len(line) <= WIDTH else f"    {member.name}: {ANY}{value}"]

    def _function(self, blueprint: Blueprint, member: Member) -> list[str]:
        body = blueprint.bodies.get(member.name)
        parameters = self._parameters(member, copied=body is not None)
        routine = member.routine
        if routine and returns_nothing(routine.node):
            result, body = "None", body or [f"{INDENT}pass"]
        elif routine and not (is_generator(routine.node) and routine.node.decorator_list):
            result = self.annotations.spell(routine.module, routine.node.returns)
        else:
            result = ANY
        if member.is_async and routine and is_generator(routine.node):
            result = ANY
        is_async = member.is_async or bool(body and routine and isinstance(routine.node, ast.AsyncFunctionDef))
        opening = f"    {'async ' * is_async}def {member.name}("
        if len(f"    ) -> {result}:") > WIDTH:
            result = ANY
        decorator = [f"    {_DECORATORS[member.kind]}"] if member.kind in _DECORATORS else []
        unset = _bracketed(f"{INDENT}raise _unset(", [f'"{blueprint.name}"', f'"{member.name}"'], ")")
        return [*decorator, *_bracketed(opening, parameters, f") -> {result}:"), *(body or unset)]

    def _parameters(self, member: Member, copied: bool) -> list[str]:
        receiver = {Kind.STATIC_METHOD: [], Kind.CLASS_METHOD: ["cls"]}.get(member.kind, ["self"])
        arguments, routine = member.parameters, member.routine
        if arguments is None:
            return [*receiver, f"*args: {ANY}", f"**kwargs: {ANY}"]
        module = routine.module if routine and routine.node.args is arguments else None
        written: list[str] = [] if positional(arguments) else receiver
        for index, (arg, parameter, default) in enumerate(parameters_of(arguments)):
            if parameter.kind is Parameter.KEYWORD_ONLY and not any(part.startswith("*") for part in written):
                written.append("*")
            if index == 0 and receiver and positional(arguments):
                # The copied body was checked against the real types; here its fields are fakes.
                written.append(f"{arg.arg}: {ANY}" if copied else arg.arg)
            else:
                spelled = self.annotations.spell(module, arg.annotation, is_none(default)) if module else ANY
                name, value = _STARS.get(parameter.kind, "") + arg.arg, _default(default, copied)
                written.append(f"{name}: {spelled if len(name + spelled + value) < WIDTH - 10 else ANY}{value}")
            if arguments.posonlyargs and arg is arguments.posonlyargs[-1]:
                written.append("/")
        return written


def _is_inline(member: Member) -> bool:
    """Whether a field's constant can be written as a class attribute, which all instances share."""
    constant = member.constant
    return bool(constant and is_immutable(constant) and len(member.name + literal(constant)) < WIDTH - 12)


def _default(node: ast.expr | None, copied: bool) -> str:
    if node is None:
        return ""
    shown = is_literal(node) and is_immutable(node) and (copied or len(literal(node)) < 40)
    return f" = {literal(node) if shown else '_DEFAULT'}"


def _entry(key: str, node: ast.expr, indent: str) -> str:
    """One item of a collection whose items start at `indent`, spread over several lines if it is too long."""
    text, deeper = literal(node), indent + "    "
    if len(indent + key + text) < WIDTH:
        return key + text
    if isinstance(node, ast.Dict):
        items = [_entry(f"{literal(k)}: ", v, deeper) for k, v in zip(node.keys, node.values, strict=True) if k]
    elif isinstance(node, ast.List | ast.Tuple | ast.Set):
        items = [_entry("", item, deeper) for item in node.elts]
    else:
        return key + text
    return "\n".join([key + text[0], *(f"{deeper}{item}," for item in items), indent + text[-1]])


def _wrapped(text: str) -> str:
    """A string literal, continued over as many lines as it needs."""
    pieces = textwrap.wrap(text, WIDTH - len(INDENT) - 3, drop_whitespace=False)
    return f"\n{INDENT}".join(map(json.dumps, pieces))


def _display(opening: str, items: list[str], closing: str) -> list[str]:
    return _bracketed(f"    {opening}", items, closing) if items else []


def _bracketed(opening: str, items: list[str], closing: str) -> list[str]:
    """On one line, or else an item to a line: the two layouts that formatters leave alone at any width."""
    line = f"{opening}{', '.join(items)}{closing}"
    if len(line) <= WIDTH:
        return [line]
    indent = " " * (len(opening) - len(opening.lstrip()))
    return [opening, *(f"{indent}    {item}," for item in items), indent + closing]
