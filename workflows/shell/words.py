"""Expansion of shell words: quotes, variables, splitting and file name patterns."""

import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import lru_cache

from tree_sitter import Node

from ...core.errors import InputError
from ...core.globs import matcher
from ..files.path_sets import PathSet
from ..files.problems import Unknown, unknown_in
from .state import ARGUMENTS, State

MAX_WORD = 100_000

_BREAK = "\0"  # between the words that one expansion gives
_QUOTED = "\1"  # keeps an empty quoted word
_PARAMETER = re.compile(r"\$\{?([#!]?)(\w+|[@*#])(?:\[([^\]]*)\])?(:?[-=+?]|%%?|##?|,,|\^\^|//?)?(.*?)\}?", re.DOTALL)
_ESCAPED_IN_QUOTES = re.compile(r'\\([$`"\\])|\\\n')
_IS_PATTERN = re.compile(r"\*|\{.*,.*\}")


@lru_cache(maxsize=16384)  # a script is followed again for each set of variables
def source(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


class Expander:
    def __init__(
        self, state: State, files: PathSet, output_of: Callable[[Node], str], spend: Callable[[int], None]
    ) -> None:
        self.state = state
        self.files = files
        self.output_of = output_of
        self.spend = spend

    def text(self, node: Node) -> str:
        """One string, as on the right of an assignment."""
        return self._expand(node, quoted=True).replace(_BREAK, " ").replace(_QUOTED, "")

    def words(self, node: Node) -> list[str]:
        found = []
        for word in filter(None, self._expand(node, quoted=False).split(_BREAK)):
            plain = word.replace(_QUOTED, "")
            is_pattern = _IS_PATTERN.search(plain) and not word.startswith(_QUOTED) and len(plain) < 500
            found += (is_pattern and self._matching_files(plain)) or [plain]
        return found

    def _matching_files(self, pattern: str) -> list[str]:
        located = self.files.locate(self.state.folder, pattern.replace("**", "*"))
        try:
            depth, matches = located.count("/") + 1, matcher([located])
        except InputError:
            return [Unknown("a word with too many alternatives in braces").text]
        inside = self.files.below(re.split(r"[*?\[{]", located)[0].rpartition("/")[0])
        self.spend(len(inside))
        entries = {"/".join(path.split("/")[:depth]) for path in inside}
        return [f"/{entry}" for entry in sorted(entries) if matches(entry)]

    def _expand(self, node: Node, quoted: bool) -> str:
        kind = node.type
        if kind in ("simple_expansion", "expansion", "command_substitution"):
            value = self.output_of(node) if kind == "command_substitution" else self._parameter(source(node).lstrip())
            self.spend(len(value))
            value = value if quoted else re.sub(r"\s+", _BREAK, value)
        elif kind == "raw_string":
            value = _QUOTED + source(node)[1:-1]
        elif kind == "ansi_c_string":
            value = _QUOTED + source(node)[2:-1].replace("\\n", "\n")
        elif kind in ("string", "heredoc_body"):
            value = "".join(self._quoted_parts(node))
            value = value if not value and re.fullmatch(r'"\$(@|\{\w*\[?@\]?\})"', source(node)) else _QUOTED + value
        elif kind in ("concatenation", "command_name"):
            value = "".join(self._expand(child, quoted) for child in node.children)
        elif kind == "brace_expression" and (ends := re.fullmatch(r"\{(\d{1,2})\.\.(\d{1,2})\}", source(node))):
            value = _BREAK.join(map(str, range(int(ends[1]), int(ends[2]) + 1)))
        elif kind in ("arithmetic_expansion", "process_substitution"):
            value = Unknown(f"the value of {source(node)[:40]}").text
        else:
            value = source(node)
            value = re.sub(r"\\\n|\\(.)", r"\1", value) if "\\" in value else value
        return value if len(value) <= MAX_WORD else Unknown("a very long string").text

    def _quoted_parts(self, node: Node) -> Iterator[str]:
        data, margin = node.text or b"", int(node.type == "string")
        at = margin
        for child in node.named_children:
            if child.type not in ("string_content", "heredoc_content"):
                # The grammar counts spaces before an expansion as part of it.
                start = child.end_byte - node.start_byte - len((child.text or b"").lstrip())
                yield _ESCAPED_IN_QUOTES.sub(r"\1", data[at:start].decode(errors="replace"))
                yield self._expand(child, quoted=True)
                at = child.end_byte - node.start_byte
        yield _ESCAPED_IN_QUOTES.sub(r"\1", data[at : len(data) - margin].decode(errors="replace"))

    def _parameter(self, written: str) -> str:
        unknown = Unknown(f"the value of {written[:40]}").text
        parts = _PARAMETER.fullmatch(written) if len(written) < 2000 else None
        if not parts or parts[1] == "!" or (parts[5] and not parts[4]):
            return unknown
        count, name, index, operator, operand = parts.groups()
        is_set, values = self._lookup(name, index)
        value = _BREAK.join(values)
        if count:
            return unknown if unknown_in(value) else str(len(values) if index else len(value))
        if not operator or operator.endswith("?"):
            return value
        if "$(" in operand or operand.count("${") > 1:
            operand = unknown
        operand = re.sub(r"\$\{[^}]*\}|\$\w+", lambda inner: self._parameter(inner[0]), operand).strip("\"'")
        if operator[-1] not in "-=+":
            return unknown if unknown_in(value + operand) else _edited(value, operator, operand)
        present = is_set and bool(value or not operator.startswith(":"))
        if operator[-1] == "+":
            return unknown if is_set and unknown_in(value) else operand if present else ""
        if operator[-1] == "=" and not present:
            self.state.variables[name] = operand
        return value if present else operand

    def _lookup(self, name: str, index: str | None) -> tuple[bool, tuple[str, ...]]:
        arguments = self.state.words(ARGUMENTS)
        if name in "@*":
            return bool(arguments), arguments
        if name == "#":
            return True, (str(len(arguments)),)
        if name.isdecimal() and name != "0" and len(name) < 4:
            return int(name) <= len(arguments), arguments[int(name) - 1 : int(name)]
        if name == "PWD":
            return True, (f"/{self.state.folder.lstrip('/')}",)
        values, is_set = self.state.words(name), name in self.state.variables
        if index in ("@", "*"):
            return is_set, values
        if index in (None, "0"):
            return is_set, values[:1]
        return True, (Unknown(f"an element of {name}").text,)


def _edited(value: str, operator: str, operand: str) -> str:
    if operator in (",,", "^^"):
        return value.lower() if operator == ",," else value.upper()
    if len(value) > 500:
        return Unknown("a very long string").text
    if operator.startswith("/"):
        old, _, new = operand.partition("/")
        plain = old and not re.search(r"[*?\[\\#%]", old)
        return value.replace(old, new, -1 if operator == "//" else 1) if plain else Unknown("an edited string").text
    cuts = range(len(value) + 1)
    for cut in reversed(cuts) if operator in ("##", "%") else cuts:
        dropped, kept = (value[:cut], value[cut:]) if operator[0] == "#" else (value[cut:], value[:cut])
        if fnmatchcase(dropped, operand):
            return kept
    return value
