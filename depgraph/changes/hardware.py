"""A function as some hardware sees it."""

import ast

from ..facts.guards import guard_of
from ..link.conditions import levers_of
from ..link.names import Names
from ..python.syntax import Function
from .bodies import without_branches
from .outline import outline_of


def without_other_hardware(
    names: Names, path: str, source: bytes, name: str, false: tuple[str, ...]
) -> tuple[str, set[str]]:
    """Its syntax without the branches that need a false condition, and the attributes that could make one true."""
    _, function = outline_of(source).definitions[name][0]
    assert isinstance(function, Function)
    local = {node.arg for node in ast.walk(function) if isinstance(node, ast.arg)}
    local |= {node.id for node in ast.walk(function) if isinstance(node, ast.Name) and type(node.ctx) is ast.Store}
    levers: set[str] = set()

    def is_dead(test: ast.expr, holds: bool) -> bool:
        guard = guard_of(test, holds, lambda _: False, lambda chain: "" if chain.partition(".")[0] in local else chain)
        found = levers_of(names, path, guard.flags, false) if guard else set()
        levers.update(found)
        return bool(found)

    return without_branches(function, is_dead), levers
