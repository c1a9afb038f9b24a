"""Conditions that the settings declare false on some hardware."""

import fnmatch
from collections.abc import Sequence

from ...core.config.settings import OtherHardware
from ..facts.records import parts_of
from .names import Definition, Names

_MAX_ALIASES = 4
Flags = tuple[tuple[str, ...], ...]


def worlds_of(settings: Sequence[OtherHardware]) -> tuple[list[tuple[str, ...]], dict[str, int]]:
    """The lists of false conditions, the first of them empty, and the position of each backend's list."""
    conditions: dict[str, set[str]] = {}
    for setting in settings:
        for backend in setting.backends if setting.conditions else ():
            conditions.setdefault(backend, set()).update(setting.conditions)
    worlds = [(), *sorted({tuple(sorted(each)) for each in conditions.values()})]
    return worlds, {backend: worlds.index(tuple(sorted(each))) for backend, each in conditions.items()}


def levers_of(names: Names, path: str, flags: Flags, false: tuple[str, ...], depth: int = 0) -> set[str]:
    """The attributes by which a test could make a guard hold. None, if it is not known to be false."""
    groups = ([_levers(names, path, chain, false, depth) for chain in group] for group in flags)
    return {lever for group in groups if all(group) for levers in group for lever in levers}


def _levers(names: Names, path: str, written: str, false: tuple[str, ...], depth: int) -> set[str]:
    chain = written.removesuffix("()")
    call = written[len(chain) :]
    definitions, outside = names.resolve(path, chain)
    levers = set(chain.replace(":", ".").split(".")[-1:])
    if outside or not definitions:  # as in `platform.is_rocm()`, which the settings must spell out in full
        spellings = [*(name for name in outside if name != "?"), chain.rpartition(":")[2]]
        return levers if any("." in name and _is_listed(name + call, false) for name in spellings) else set()
    for found in definitions:
        flags = found.symbol.flags if found.symbol.end_line and not call and depth < _MAX_ALIASES else ()
        behind = levers_of(names, found.path, flags, false, depth + 1)
        if not (behind or _is_listed(found.symbol.name + call, false)):
            return set()
        levers.update([found.name], _reads(found), behind)
    return levers


def _reads(condition: Definition) -> set[str]:
    return {chain.rpartition(".")[2] for uses in parts_of(condition.symbol) for _, chain in uses.refs}


def _is_listed(name: str, false: tuple[str, ...]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in false)
