"""Which members are accessors: safe to run for real against a fake's fields."""

from __future__ import annotations

import ast
from functools import cached_property

from ...depgraph.python.syntax import Function
from .functions import is_placeholder, only_reads, own_nodes, positional, returns_nothing
from .model import Interface, Kind, Member


def is_accessor(interface: Interface, member: Member) -> bool:
    """A property, or a method that gives a value or checks one and changes nothing, itself or through its helpers."""
    if member.routine is None:
        return member.live is not None and isinstance(member.live.value, property | cached_property)
    node = member.routine.node
    if is_placeholder(node):
        return False
    if member.kind is Kind.PROPERTY:
        return True
    if returns_nothing(node):
        return _is_check(node) and only_reads(node)
    return member.kind is not Kind.CLASS_METHOD and _reads(interface, member, set())


def _is_check(function: Function) -> bool:
    """Whether the function does nothing but raise on some inputs."""
    nodes = list(own_nodes(function))
    acts = any(isinstance(node, ast.Expr) and not isinstance(node.value, ast.Constant) for node in nodes)
    always_raises = any(isinstance(node, ast.Raise) for node in function.body)
    return not acts and not always_raises and any(isinstance(node, ast.Raise | ast.Assert) for node in nodes)


def _reads(interface: Interface, member: Member, seen: set[str]) -> bool:
    if member.routine is None or member.name in seen:
        return True
    seen.add(member.name)
    node = member.routine.node
    if returns_nothing(node):
        return True  # such a helper is recorded and not run, so it cannot spoil its caller
    if not only_reads(node):
        return False
    receiver = next((arg.arg for arg in positional(node.args)), None)
    for inner in own_nodes(node):
        match inner:
            case ast.Call(func=ast.Attribute(value=ast.Name(id=owner), attr=name)) if owner == receiver:
                if name in interface.members and not _reads(interface, interface.members[name], seen):
                    return False
    return True
