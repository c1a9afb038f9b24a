"""Text to expression trees."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ..files.problems import Unreadable
from .values import to_number

MAX_LENGTH = 21_000  # GitHub's own limits
MAX_DEPTH = 50

STATUS_FUNCTIONS = frozenset({"success", "failure", "cancelled", "always"})
_CONTEXTS = {
    "github",
    "env",
    "vars",
    "job",
    "jobs",
    "steps",
    "runner",
    "secrets",
    "strategy",
    "matrix",
    "needs",
    "inputs",
}
_ARGUMENT_COUNTS = {
    "contains": (2, 2),
    "startswith": (2, 2),
    "endswith": (2, 2),
    "format": (1, 255),
    "join": (1, 2),
    "tojson": (1, 1),
    "fromjson": (1, 1),
    "hashfiles": (1, 255),
    "case": (3, 255),
    **dict.fromkeys(STATUS_FUNCTIONS, (0, 0)),
}
_KEYWORDS = {"true": True, "false": False, "null": None, "NaN": math.nan, "Infinity": math.inf}
_PRECEDENCE = (("||",), ("&&",), ("==", "!="), ("<", "<=", ">", ">="))
_TOKEN = re.compile(
    r"""'(?:[^']|'')*+' | [A-Za-z_][\w-]* | (?:[-+]|(?<![\w)\]*])\.(?=\d)|\d)[\w.+-]* | [=!<>]= | && | \|\| | \S""",
    re.VERBOSE | re.ASCII,
)
_EMBEDDED = re.compile(r"\$\{\{((?:'[^']*+'|[^'}]|\}(?!\}))*+)(\}\})?")


@dataclass(frozen=True)
class Node:
    """`kind` is `literal`, `context`, `call`, `index`, `star` or an operator."""

    kind: str
    value: Any = None
    children: tuple[Node, ...] = ()

    def calls(self, names: frozenset[str]) -> bool:
        return (self.kind == "call" and self.value in names) or any(child.calls(names) for child in self.children)


@lru_cache(maxsize=16384)
def parse(source: str) -> Node:
    if len(source) > MAX_LENGTH:
        raise Unreadable(f"an expression is longer than {MAX_LENGTH:,} characters; split it")
    parser = _Parser(source)
    node = parser.expression(0)
    if parser.peek():
        raise parser.error(f"unexpected {parser.peek()}")
    return node


@lru_cache(maxsize=16384)
def parse_template(text: str) -> tuple[str | Node, ...]:
    """The plain pieces of a string, and its `${{ }}` expressions."""
    pieces: list[str | Node] = []
    at = 0
    for found in _EMBEDDED.finditer(text):
        try:
            if not found[2]:
                raise Unreadable("bad expression: `${{` or a quote inside it is never closed")
            pieces += [text[at : found.start()], parse(found[1])]
        except Unreadable as error:
            raise Unreadable(error.message, text.count("\n", 0, found.start())) from error
        at = found.end()
    return tuple(piece for piece in (*pieces, text[at:]) if piece != "")


class _Parser:
    def __init__(self, source: str) -> None:
        self.source = source
        self.tokens = _TOKEN.findall(source)[::-1]

    def peek(self) -> str:
        return self.tokens[-1] if self.tokens else ""

    def take(self, expected: str = "") -> str:
        if not self.tokens:
            raise self.error(f"it ends before {expected or 'a value'}")
        if expected and self.peek() != expected:
            raise self.error(f"expected {expected} but found {self.peek()}")
        return self.tokens.pop()

    def error(self, cause: str) -> Unreadable:
        return Unreadable(f"bad expression `{' '.join(self.source.split())[:100]}`: {cause}")

    def deeper(self, depth: int) -> int:
        if depth >= MAX_DEPTH:
            raise self.error(f"it nests deeper than {MAX_DEPTH} levels")
        return depth + 1

    def expression(self, depth: int, level: int = 0) -> Node:
        if level == len(_PRECEDENCE):
            return self.operand(depth)
        node = self.expression(depth, level + 1)
        while (operator := self.peek()) in _PRECEDENCE[level]:
            self.take()
            if operator in ("&&", "||"):
                earlier = node.children if node.kind == operator else (node,)
            else:
                earlier, depth = (node,), self.deeper(depth)
            node = Node(operator, children=(*earlier, self.expression(depth, level + 1)))
        return node

    def operand(self, depth: int) -> Node:
        if self.peek() == "!":
            self.take()
            return Node("!", children=(self.operand(self.deeper(depth)),))
        node = self.primary(depth)
        while self.peek() in (".", "["):
            node, depth = self.access(node, depth), self.deeper(depth)
        return node

    def access(self, target: Node, depth: int) -> Node:
        bracketed = self.take() == "["
        if self.peek() == "*":
            node = Node("star", self.take(), (target,))
        elif bracketed:
            node = Node("index", children=(target, self.expression(self.deeper(depth))))
        elif re.match(r"[A-Za-z_]", name := self.take()):
            node = Node("index", children=(target, Node("literal", name)))
        else:
            raise self.error(f"unexpected {name}")
        if bracketed:
            self.take("]")
        return node

    def primary(self, depth: int) -> Node:
        token = self.take()
        if token == "(":
            node = self.expression(self.deeper(depth))
            self.take(")")
            return node
        if token.startswith("'") and len(token) > 1:
            return Node("literal", token[1:-1].replace("''", "'"))
        if token in _KEYWORDS:
            return Node("literal", _KEYWORDS[token])
        if not math.isnan(number := to_number(token)):
            return Node("literal", number)
        if self.peek() == "(":
            return self.call(token, depth)
        if token.lower() not in _CONTEXTS:
            raise self.error("strings take single quotes" if token == '"' else f"unexpected {token}")
        return Node("context", token.lower())

    def call(self, name: str, depth: int) -> Node:
        if name.lower() not in _ARGUMENT_COUNTS:
            raise self.error(f"there is no function {name}")
        self.take("(")
        arguments: list[Node] = []
        while self.peek() != ")":
            if arguments:
                self.take("," if self.tokens else ")")
            arguments.append(self.expression(self.deeper(depth)))
        self.take()
        least, most = _ARGUMENT_COUNTS[name.lower()]
        if not least <= len(arguments) <= most or (name.lower() == "case" and len(arguments) % 2 == 0):
            raise self.error(f"{name} does not take {len(arguments)} arguments")
        return Node("call", name.lower(), tuple(arguments))
