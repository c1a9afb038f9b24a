"""Regular expressions for the globs of picomatch 2.3, which paths-filter and changed-files use.

Its quirks decide which jobs run, so they are kept: `d/**` matches `d`, a mid-pattern `!(gen)` rejects by prefix,
`[!0-9]` does not negate, and bare parentheses group.
"""

import re

from ..files.problems import Unreadable

MAX_NESTING = 32

_IN_FOLDER = "[^/]*"
_NOT_EMPTY = "(?=.)"
_NEVER = "(?!)"
_REPEATS = {"?": "?", "*": "*", "+": "+", "@": ""}
_POSIX_CLASS = re.compile(r"\[:[a-z]+:\]")
_BRACKETS = re.compile(r"\[\^?\]?(?:\[:[a-z]+:\]|\\.|[^\]\\])*+\]")
_RANGE = re.compile(r"\{([^{},./]+)\.\.([^{},./]+)(?:\.\.[^{},./]+)?\}")


def code_units(text: str) -> str:
    """JavaScript matches UTF-16 units, so `?` takes half an emoji."""
    if text.isascii():
        return text
    return "".join(
        char if ord(char) < 0x10000 else chr(0xD7C0 + (ord(char) >> 10)) + chr(0xDC00 + (ord(char) & 0x3FF))
        for char in text
    )


def split_negation(pattern: str, extglobs: bool = True) -> tuple[bool, str]:
    """Whether leading `!`s negate the pattern, and the pattern without them."""
    count = len(pattern) - len(pattern.lstrip("!"))
    if count and extglobs and pattern[count : count + 1] == "(":
        count -= 1
    return count % 2 == 1, pattern[count:]


def translate(pattern: str, extglobs: bool, negated: bool) -> str:
    """A regular expression, to be matched in full, for a pattern without its negation."""
    pattern = code_units(pattern).removeprefix("./")
    if not negated and re.fullmatch(r"\*\*(\.\w+)+", pattern):  # `**.py` crosses folders, and `!**.py` does not
        return ".*" + re.escape(pattern[2:])
    if not re.search(r'^[*!]|[/()\[\]{}"]', pattern):
        pattern = pattern.replace("|", r"\|")
    return _Translator(pattern, extglobs).sequence()


class _Translator:
    def __init__(self, pattern: str, extglobs: bool) -> None:
        self.pattern = pattern
        self.extglobs = extglobs
        self.at = 0
        self.open: list[str] = []
        self.kinds = ["start"]  # of the pieces read so far: several constructs depend on what precedes them

    @property
    def rest(self) -> str:
        return self.pattern[self.at :]

    def sequence(self, stop: str = "") -> str:
        pieces: list[str] = []
        while self.at < len(self.pattern) and self.pattern[self.at] not in stop:
            kind, piece = self._piece(pieces)
            self.kinds.append(kind)
            pieces.append(piece)
        return "".join(pieces)

    def _piece(self, pieces: list[str]) -> tuple[str, str]:
        char, rest, previous = self.pattern[self.at], self.rest, self.kinds[-1]
        if self.extglobs and char in "!?*+@" and rest[1:2] == "(" and rest[2:3] != "?":
            return "group", self._extglob(char)
        if char == "*":
            return self._stars(pieces)
        if char == "[" and (found := _BRACKETS.match(rest)):
            self.at += found.end()
            return "brackets", _brackets(found[0])
        if char == "{":
            return "braces", self._braces()
        self.at += 1
        if char == "(":
            inner = self._enclosed("(", ")")
            return "group", rf"\({inner[0]}" if not inner[1] else f"(?:{inner[0]})"
        if char == "\\" and len(rest) > 1:
            if rest[1] in "/.;":
                return self._piece(pieces)
            self.at += 1
            return "text", rest[:2] if rest[1] in "dDsSwWbB" else re.escape(rest[1])
        if char == '"':
            quoted = rest[1:].partition('"')[0]
            self.at += len(quoted) + 1
            return "text", re.escape(quoted)
        if char == "?":
            return "text", "?" if previous == "group" else "[^/]"
        if char == "+" and previous != "opening" and (previous in ("brackets", "group", "braces") or "(" in self.open):
            return "text", "+"
        if char == "." and (self.open or previous in ("start", "slash")):
            return "dot", r"\."
        return "slash" if char == "/" else "text", "|" if char == "|" else re.escape(char)

    def _stars(self, pieces: list[str]) -> tuple[str, str]:
        count = len(self.rest) - len(self.rest.lstrip("*"))
        if count > 1 and self.extglobs and self.rest[count : count + 1] == "(" and count != 3:
            count -= 1
        self.at += count
        previous = self.kinds[-1]
        begins = previous in ("start", "slash", "opening", "group", "alternative")
        if count == 2 and begins:
            while re.match(r"/\*\*(/|$)", self.rest):
                self.at += 3
            ends = self.rest[:1] in ("", "/", "(", ")") or ("{" in self.open and self.rest[0] in ",{}")
            if ends or (self.extglobs and self.rest.startswith("@(")):
                return self._globstar(pieces)
        if count > 1 or previous not in ("start", "slash", "dot"):
            return "star", _IN_FOLDER
        return "star", (r"(?!\.?(?:/|$))" if previous == "dot" else _NOT_EMPTY) + _IN_FOLDER

    def _globstar(self, pieces: list[str]) -> tuple[str, str]:
        after_folder = self.kinds[-1] == "slash" and self.kinds[-2] != "start" and pieces[-1:] == ["/"]
        if after_folder and not self.rest and self.kinds[-2] != "star":
            pieces.pop()
            return "star", "(?:/.*)?"
        if self.rest.startswith("/") and (after_folder or self.kinds[-1] == "start"):
            self.at += 1
            self.kinds.append("star")
            if not after_folder:
                return "slash", "(?:.*/)?"
            pieces.pop()
            return "slash", "(?:/.*/|/|$)" if self.rest else "(?:/.*/|/)"
        return "star", ".*"

    def _enclosed(self, opener: str, stop: str, kind: str = "opening") -> tuple[str, str]:
        """What stands before the next of the `stop` characters, and that character: empty if there is none."""
        if len(self.open) >= MAX_NESTING:
            raise Unreadable(f"the pattern nests deeper than {MAX_NESTING} levels; simplify it")
        self.open.append(opener)
        self.kinds.append(kind)
        inner = self.sequence(stop)
        self.open.pop()
        closer = self.rest[:1]
        self.at += len(closer)
        return inner, closer

    def _extglob(self, operator: str) -> str:
        prefix = _NOT_EMPTY if self.kinds == ["start"] and operator != "@" else ""
        self.at += 2
        start = self.at
        inner, closer = self._enclosed("(", ")")
        if not closer:
            return _NEVER
        if operator != "!":
            return f"{prefix}(?:{inner}){_REPEATS[operator]}"
        source = self.pattern[start : self.at - 1]
        crosses_folders = "/" in source and len(source) > 1
        anything = ".*" if crosses_folders else _IN_FOLDER
        if "*" in source and re.fullmatch(r"\.[^\\/.]+", self.rest):
            ending = _Translator(self.rest, self.extglobs).sequence()
        else:
            ending = "$" if crosses_folders or not self.rest.strip(")") else ""
        return f"{prefix}(?:(?!(?:{inner}){ending}){anything})"

    def _braces(self) -> str:
        if found := _RANGE.match(self.rest):
            self.at += found.end()
            low, high = sorted(found.groups())
            return f"[{re.escape(low)}-{re.escape(high)}]" if low[-1] <= high[0] else re.escape(f"{low}..{high}")
        self.at += 1
        options, closer = [], ","
        while closer == ",":
            option, closer = self._enclosed("{", ",}", "alternative")
            options.append(option)
        if not closer:
            return _NEVER
        return rf"\{{{options[0]}\}}" if len(options) == 1 else f"(?:{'|'.join(options)})"


def _brackets(source: str) -> str:
    inner = source[1:-1]
    members = inner if _POSIX_CLASS.search(inner) else re.sub(r"(?<!\\)([\[\]])|(-)$", r"\\\1\2", inner)
    if inner.startswith("^"):
        return f"[{members}/]"
    # Brackets without a range may also be part of a file's name.
    return f"[{members}]" if re.search(r"[-*+?.^${}(|)\[\]]", inner) else f"(?:{re.escape(source)}|[{members}])"
