"""The ways in which a test builds a fake, and how a member is added to each."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from ...depgraph.python.syntax import Function, chain_of, last_name, text_of
from ..drift.faults import Fault
from ..sources import scope_of
from .editing import File, NeedsAPerson, Replacement

_TAKE_KEYWORDS = re.compile(r"Namespace$|Mock\b")


@dataclass
class Builder:
    """`name` is what code beside a new member calls the fake; empty if it cannot be named there."""

    file: File
    statement: ast.stmt
    name: str = ""

    def own(self, member: str) -> str:
        """An expression for a member that the fake has."""
        if not self.name:
            raise NeedsAPerson(f"its real value comes from `{member}`, and the fake has no name to read that through")
        return f"{self.name}.{member}"

    def add(self, member: str, value: str) -> list[Replacement]:
        raise NotImplementedError


@dataclass
class Items(Builder):
    """The keywords of a call, or the entries of a dict."""

    node: ast.Call | ast.Dict | None = None

    def items(self) -> dict[str, tuple[ast.AST, ast.expr]]:
        if isinstance(self.node, ast.Dict):
            return {text_of(k) or "": (k, v) for k, v in zip(self.node.keys, self.node.values, strict=True) if k}
        return {word.arg: (word, word.value) for word in self.node.keywords if word.arg} if self.node else {}

    def own(self, member: str) -> str:
        value = self.items().get(member, (None, None))[1]
        if value and (chain_of(value) or isinstance(value, ast.Constant)):  # anything else would be computed twice
            return self.file.source(value)
        return super().own(member)

    def add(self, member: str, value: str) -> list[Replacement]:
        assert self.node
        key = f"{member}=" if isinstance(self.node, ast.Call) else f"{self.file.spell(ast.Constant(member))}: "
        return self.file.add_item(self.node, key + value)


class Variable(Builder):
    """Assignments to `name.member`, after `statement` and those like it."""

    def add(self, member: str, value: str) -> list[Replacement]:
        return self.append([f"{self.name}.{member} = {value}"])

    def append(self, lines: list[str]) -> list[Replacement]:
        block, last = self.file.block_of(self.statement), self.statement
        for following in block[block.index(last) + 1 :]:
            if not (isinstance(following, ast.Assign) and chain_of(following.targets[0]).startswith(f"{self.name}.")):
                break
            last = following
        return [self.file.after(last, lines)]


class ClassBody(Builder):
    """`statement` is a class of the test's own."""

    def add(self, member: str, value: str) -> list[Replacement]:
        assert isinstance(self.statement, ast.ClassDef)
        body = self.statement.body
        fields = list(takewhile(lambda line: not isinstance(line, Function), body))
        line = f"{member} = {value}"
        if not fields:
            return [self.file.before(_first_line(body[0]), [line, ""])]
        return [
            self.file.replace(body[0], line) if isinstance(body[0], ast.Pass) else self.file.after(fields[-1], [line])
        ]

    def add_method(self, lines: list[str]) -> list[Replacement]:
        assert isinstance(self.statement, ast.ClassDef)
        return [self.file.after(self.statement.body[-1], ["", *lines])]


def _first_line(statement: ast.stmt) -> ast.stmt:
    first = next(iter(getattr(statement, "decorator_list", ())), statement)
    return ast.copy_location(ast.Pass(), first)


def builders_of(file: File, fault: Fault) -> Iterator[Builder]:
    """Where the fake may be built, the neatest place first. A line can build several objects."""
    place = fault.made or fault.built
    assert place
    for node in file.starting_at(place.line):
        if isinstance(node, ast.ClassDef):
            for initializer in (
                inner for inner in node.body if isinstance(inner, Function) and inner.name == "__init__"
            ):
                yield Variable(file, initializer.body[-1], initializer.args.args[0].arg)
            yield ClassBody(file, node)
        elif isinstance(node, ast.Call):
            yield from _of_call(file, node, fault)


def _of_call(file: File, call: ast.Call, fault: Fault) -> Iterator[Builder]:
    statement, callee = file.statement_of(call), last_name(call.func)
    if fault.made:
        if callee == "type" and len(call.args) == 3 and isinstance(call.args[2], ast.Dict):
            yield Items(file, statement, node=call.args[2])
        return
    if fault.rule == "unset-value":
        yield Items(file, statement, node=call)
        return
    if _TAKE_KEYWORDS.search(fault.subject) and not fault.via and callee not in ("dict", "patch", "object"):
        spread = [word.value for word in call.keywords if not word.arg]
        if spread:
            yield from _defaults(file, statement, spread[0])
        is_passed_on = spread and re.search(rf"""\b{re.escape(fault.member)}\b["']?\s*[=:]""", file.text)
        if not is_passed_on and (call.keywords or "Namespace" in fault.subject):
            yield Items(file, statement, node=call)
    if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value is call:
        target = chain_of(statement.targets[0] if isinstance(statement, ast.Assign) else statement.target)
        if target:
            yield _variable(file, statement, target, fault.via)


def _variable(file: File, statement: ast.stmt, target: str, via: str) -> Variable:
    if not via:
        return Variable(file, statement, target)
    name, block = f"{target}.{via}", file.block_of(statement)
    others = [
        s
        for s in block[block.index(statement) :]
        if isinstance(s, ast.Assign) and chain_of(s.targets[0]).startswith(f"{name}.")
    ]
    return Variable(file, others[-1] if others else statement, name)


def _defaults(file: File, user: ast.stmt, spread: ast.expr) -> Iterator[Builder]:
    """The dict behind `**defaults`."""
    for binding in scope_of(file.block_of(user)).get(chain_of(spread), [])[:1]:
        value = binding.value
        if isinstance(value, ast.Dict) or (isinstance(value, ast.Call) and last_name(value.func) == "dict"):
            yield Items(file, binding.node, node=value)
