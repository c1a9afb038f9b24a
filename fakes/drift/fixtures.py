"""pytest's fixtures and parameters."""

from __future__ import annotations

import ast
import posixpath

from .interpreter import calls, functions, modules, signatures
from .interpreter.machine import Machine
from .interpreter.values import UNKNOWN, Args, Function, Mark, Obj, Space, Suspended, Value
from .models import autospec, containers, library, patches

CASES_PER_TEST = 6
BUILT_IN = {"monkeypatch": patches.MonkeyPatch, "mocker": patches.Mocker}


def conftests(m: Machine, test: str) -> list[str]:
    """The `conftest.py` files that apply to a test file, outermost first."""
    parts = test.split("/")[:-1]
    paths = (posixpath.join(*parts[:depth], "conftest.py") for depth in range(len(parts) + 1))
    return [path for path in paths if m.reader.exists(path)]


def declared(m: Machine, space: Space) -> list[Function]:
    """The fixtures that a module defines, or imports from other test code."""
    found = []
    for name, bindings in m.source_of(space).scope.items():
        node = bindings[-1].node
        if isinstance(node, ast.ImportFrom):
            wanted = name != "*" and getattr(modules.origin(m, space, node), "test_side", False) is True
        else:
            wanted = bool(getattr(node, "decorator_list", None))
        if wanted and is_fixture(value := m.global_name(space, name)):
            found.append(value)
    return found


def is_fixture(value: Value) -> bool:
    return type(value) is Function and value.mark("fixture") is not None


def unwrapped(function: Function) -> Function:
    while type(inner := function.slots.get("__wrapped__")) is Function and inner is not function:
        function = inner
    return function


def wanted_names(function: Function, skipped: int) -> list[str]:
    """The parameters that pytest fills."""
    function = unwrapped(function)
    signature = signatures.of(function.node.args)
    names = signature.positional[skipped + patches.injected(function.marks) :] + signature.keyword_only
    return [name for name in names if name not in function.defaults]


class Request:
    """The fixtures of one test."""

    def __init__(self, m: Machine, available: list[Function], instance: Obj | None, given: dict[str, Value]) -> None:
        self.m = m
        self.instance = instance
        self.values = dict(given)
        self.fixtures: dict[str, list[Function]] = {}  # by name; the last overrides the others
        for fixture in available:
            name = _setting(fixture, "name")
            self.fixtures.setdefault(name if type(name) is str else fixture.name.rpartition(".")[2], []).append(fixture)

    def start(self, marks: list[Mark]) -> None:
        automatic = [name for name, found in self.fixtures.items() if any(_setting(f, "autouse") for f in found)]
        used = [name for mark in marks if mark.name == "usefixtures" for name in mark.args.positional]
        for name in automatic + [name for name in used if type(name) is str]:
            self.value(name)

    def value(self, name: str) -> Value:
        if name not in self.values:
            if self.fixtures.get(name):
                self.values[name] = self._make(self.fixtures[name].pop())
            elif name == "autospec":
                test = self.m.reader.test
                self.values[name] = autospec.fixture(self.m, [*conftests(self.m, test), test])
            else:
                self.values[name] = BUILT_IN[name]() if name in BUILT_IN else UNKNOWN
        return self.values[name]

    def _make(self, fixture: Function) -> Value:
        receiver = [self.instance] if unwrapped(fixture).owner else []
        args = Args(receiver, {name: self.value(name) for name in wanted_names(fixture, len(receiver))})
        result = calls.call(self.m, fixture, args)
        return functions.up_to_yield(self.m, result)[0] if type(result) is Suspended else result


def _setting(fixture: Function, name: str) -> Value:
    mark = fixture.mark("fixture")
    return mark.args.named.get(name) if mark else None


def cases(m: Machine, marks: list[Mark]) -> list[dict[str, Value]]:
    """A few sets of parameters, in which each value of each `parametrize` comes once if there is room."""
    tables = [_rows(m, mark.args) for mark in marks if mark.name == "parametrize"]
    count = min(CASES_PER_TEST, max(map(len, tables), default=1))
    return [{name: value for rows in tables for name, value in rows[at % len(rows)].items()} for at in range(count)]


def _rows(m: Machine, args: Args) -> list[dict[str, Value]]:
    spelled = args.get(0, "argnames")
    names = spelled.replace(",", " ").split() if type(spelled) is str else containers.elements(m, spelled)[0]
    items, exact = containers.elements(m, args.get(1, "argvalues"))
    if "indirect" in args.named:
        return [{}]
    rows = []
    for item in items if exact else ():
        if type(item) is library.Param:
            values, known = item.values, True
        else:
            values, known = (
                ([item], True) if type(spelled) is str and "," not in spelled else containers.elements(m, item)
            )
        if known and len(values) == len(names):
            rows.append(dict(zip(names, values, strict=True)))
    return rows or [{name: UNKNOWN for name in names if type(name) is str}]
