"""Expression trees to values."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..files.problems import Unknown, Unreadable, unknown_in
from .functions import FUNCTIONS, check_size
from .syntax import STATUS_FUNCTIONS, Node, parse, parse_template
from .values import equals, less, member, to_text, truth

_COMPARISONS = {
    "==": equals,
    "!=": lambda left, right: not equals(left, right),
    "<": less,
    ">": lambda left, right: less(right, left),
    "<=": lambda left, right: equals(left, right) or less(left, right),
    ">=": lambda left, right: equals(left, right) or less(right, left),
}
_SUCCESS = Node("call", "success")


class _Filtered(list[Any]):
    """The result of `.*`: further accesses apply to each element."""


@dataclass(frozen=True)
class Scope:
    """The contexts, and what `success()` and `failure()` return."""

    contexts: Mapping[str, Any]
    success: bool | Unknown = True
    failure: bool | Unknown = False

    def having(self, **contexts: Any) -> Scope:
        return Scope({**self.contexts, **contexts}, self.success, self.failure)

    def value(self, written: Any) -> Any:
        """A YAML value with its expressions filled in. One that cannot be computed is unknown."""
        if isinstance(written, dict):
            return {key: self.value(each) for key, each in written.items()}
        if isinstance(written, list):
            return [self.value(each) for each in written]
        if not isinstance(written, str) or "${{" not in written:
            return written
        try:
            pieces = parse_template(written)
            values = [each if isinstance(each, str) else self._attempt(each) for each in pieces]
            if len(pieces) == 1:
                return values[0]
            texts = [to_text(each) for each in values]
            check_size(sum(map(len, texts)))
        except Unreadable as error:
            return Unknown(error.message)
        return "".join(texts)

    def text(self, written: Any) -> str:
        return to_text(self.value(written))

    def condition(self, written: Any) -> bool | Unknown:
        """An `if`. Without a status function, `success()` is implied."""
        try:
            node = parse_condition(written)
        except Unreadable as error:
            return Unknown(error.message)
        value = self._attempt(node if node.calls(STATUS_FUNCTIONS) else Node("&&", children=(_SUCCESS, node)))
        decided = truth(value)
        return decided if decided is not None else unknown_in(value) or False

    def _attempt(self, node: Node) -> Any:
        try:
            return self.evaluate(node)
        except Unreadable as error:
            return Unknown(error.message)
        except RecursionError:
            return Unknown("a value nests too deeply")

    def evaluate(self, node: Node) -> Any:
        if node.kind == "literal":
            return node.value
        if node.kind == "context":
            return self.contexts.get(node.value)
        if node.kind in ("&&", "||"):
            return self._logical(node.children, stops_on=node.kind == "||")
        operands = [self.evaluate(child) for child in node.children]
        if node.kind == "call":
            statuses = {"success": self.success, "failure": self.failure, "cancelled": False, "always": True}
            return statuses[node.value] if node.value in statuses else FUNCTIONS[node.value](*operands)
        if node.kind == "!" and (decided := truth(operands[0])) is not None:
            return not decided
        if unknown := next(filter(None, map(unknown_in, operands)), None):
            return Unknown(unknown.reason)
        if node.kind == "star":
            return _star(operands[0])
        if node.kind == "index":
            return _index(*operands)
        return _COMPARISONS[node.kind](*operands)

    def _logical(self, operands: tuple[Node, ...], stops_on: bool) -> Any:
        undecided: Unknown | None = None
        value = None
        for operand in operands:
            value = self._attempt(operand) if undecided else self.evaluate(operand)
            if truth(value) is stops_on:
                return Unknown(undecided.reason, stops_on) if undecided else value
            if truth(value) is None:
                undecided = undecided or unknown_in(value)
        return undecided or value


def parse_condition(written: Any) -> Node:
    if written is None or written == "":
        return _SUCCESS
    if not isinstance(written, str):
        return Node("literal", written)
    if "${{" not in written:
        return parse(written)
    pieces = parse_template(written.strip())
    if len(pieces) == 1 and isinstance(pieces[0], Node):
        return pieces[0]
    return Node("literal", True)  # text around `${{ }}` makes a non-empty string


def _elements(value: Any) -> list[Any]:
    if isinstance(value, Unknown):
        return [value]
    return list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []


def _star(target: Any) -> _Filtered:
    if isinstance(target, _Filtered):
        return _Filtered(element for each in target for element in _elements(each))
    return _Filtered(_elements(target))


def _index(target: Any, key: Any) -> Any:
    if not isinstance(target, _Filtered):
        return member(target, key)[1]
    found = ((True, each) if isinstance(each, Unknown) else member(each, key) for each in target)
    return _Filtered(value for present, value in found if present)
