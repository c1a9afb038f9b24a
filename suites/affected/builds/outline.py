"""What one C, C++ or CUDA file defines for other files, what it uses, and which operators it registers.

Nothing is preprocessed, so every branch of an `#if` counts.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

_TOKEN = re.compile(
    r"""//(?:\\\n|[^\n])*|/\*.*?\*/|(\#(?:\\\r?\n|[^\n])*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|\w+|::|\S)""",
    re.DOTALL,
)
_NAME = re.compile(r"[A-Za-z_]\w*")
_NOT_A_FUNCTION = re.compile(r"__\w+__|__declspec|decltype|alignas|noexcept|requires|static_assert|sizeof|void")
_REGISTERS = re.compile(r"\w*(TORCH_LIBRARY|PYBIND11_MODULE|NB_MODULE)\w*")
_OPERATOR = re.compile(r'"(?:\w+::)?(\w+)')
_IN_EACH_USER = frozenset({"template", "inline", "static", "constexpr", "__inline__", "__forceinline__", "__device__"})
_PROTOTYPE = re.compile(r"[\w>*&][\s\\]+(\w+)\s*[(<;]")  # or something else that has a word before it
_CLOSERS = {"(": ")", "{": "}", "[": "]"}


@dataclass
class Outline:
    defines: set[str] = field(default_factory=set)
    linked: set[str] = field(default_factory=set)  # those of them that become part of whichever file includes this one
    declares: set[str] = field(default_factory=set)  # what it may declare without defining it
    uses: set[str] = field(default_factory=set)  # in bodies, macros and initial values; a prototype is no use
    operators: dict[str, set[str]] = field(default_factory=dict)  # each with the names in its registrations
    exposed: set[str] = field(default_factory=set)  # names that reach Python in another way, such as a class's
    is_clear: bool = True  # whether other code can get at the file only through `defines` and `operators`


def outline_of(text: str) -> Outline:
    outline, tokens = Outline(), []
    for token in filter(None, _TOKEN.findall(text)):
        if not token.startswith("#"):
            tokens.append(token)
        elif re.match(r"#\s*define", token):
            outline.uses.update(_NAME.findall(token))
            outline.declares.update(_PROTOTYPE.findall(token.partition(")")[2]))
    pastes_names = "##" in text
    try:
        _read_scope(tokens, outline, pastes_names, is_private=False)
    except (ValueError, RecursionError):  # the branches of an `#if` may leave brackets unpaired
        outline.uses.update(_names(tokens))
        outline.exposed.update(_names(tokens) if _REGISTERS.search(text) else ())
        outline.declares.update(_names(tokens))
        outline.is_clear = False
    return outline


def _read_scope(tokens: Sequence[str], outline: Outline, pastes_names: bool, is_private: bool) -> None:
    for head, body in _declarations(tokens):
        called = [
            name for name, after in _outside_brackets(head) if after == "(" and not _NOT_A_FUNCTION.fullmatch(name)
        ]
        macros = [name for name in called if name.isupper()]
        if '"C"' in head or any("REGISTER" in name for name in macros):
            outline.is_clear = False
        if body is not None and not called and ("namespace" in head or head[:1] == ["extern"]):
            _read_scope(body, outline, pastes_names, is_private or head[-1] == "namespace")
        elif body is not None and any(map(_REGISTERS.fullmatch, called)):
            _read_registrations(body, outline)
        elif body is not None and "=" not in head and not called:  # a class: its members are declared in a header
            outline.uses.update(_names([*head, *body]))
            outline.declares.update(_names([*head, *(token for member, _ in _declarations(body) for token in member)]))
        else:
            is_prototype = body is None and called and not macros and "=" not in head and "template" not in head
            own = set(called) if body is not None and not macros and ":" not in head else set()
            outline.uses.update(() if is_prototype else _names(head) - own | _names(body or ()))
            if body is None and "using" not in head:
                outline.declares.update(_defined(head, called, bool(macros)))
            outline.declares.update(_names(body) if body and "extern" in body else ())
            if not (is_private or is_prototype or {"static", "using", "typedef", "constexpr"}.intersection(head[:3])):
                outline.defines.update(_defined(head, called, bool(macros)))
                outline.linked.update(called if body is not None and _IN_EACH_USER.isdisjoint(head) else ())
                outline.is_clear &= not (macros and pastes_names) and "operator" not in head
            if body and not {"def", "impl"}.isdisjoint(after for name, after in pairwise(body) if name == "."):
                outline.exposed.update(_names(body))  # a helper that registers for a module elsewhere


def _defined(head: Sequence[str], called: list[str], has_macro: bool) -> set[str]:
    if has_macro:  # it may define any of its arguments
        return _names(head)
    if called:
        return set(called)
    return set([name for name, after in _outside_brackets([*head, ";"]) if after in ("=", "[", ";")][:1])


def _read_registrations(body: Sequence[str], outline: Outline) -> None:
    for head, block in _declarations(body):
        statement = [*head, *(block or ())]
        is_plain = statement[1:4] in ([".", "def", "("], [".", "impl", "("]) and not {"def", "impl"} & set(
            statement[4:]
        )
        named = next(filter(None, map(_OPERATOR.match, statement[4:7])), None) if is_plain else None
        if named:
            outline.operators.setdefault(named[1], set()).update(_names(statement[4:]))
        elif statement[1:3] != [".", "doc"]:
            outline.exposed.update(_names(statement))


def _declarations(tokens: Sequence[str]) -> Iterator[tuple[list[str], Sequence[str] | None]]:
    """What stands before each `;` or block of a scope, with the block."""
    head, at = list[str](), 0
    while at < len(tokens):
        token, end = tokens[at], _end_of(tokens, at)
        if token == "{" or (token == ";" and head):
            yield head, tokens[at + 1 : end] if token == "{" else None
            head = []
        elif token != ";":
            head += tokens[at : end + 1]
        at = end + 1
    if head:
        yield head, None


def _end_of(tokens: Sequence[str], start: int) -> int:
    """The place of the bracket that closes the one at `start`; for any other token, its own."""
    awaited: list[str] = []
    for at in range(start, len(tokens)):
        if tokens[at] in _CLOSERS:
            awaited.append(_CLOSERS[tokens[at]])
        elif tokens[at] in (")", "}", "]") and awaited[-1:] != [tokens[at]]:
            break
        elif tokens[at] in (")", "}", "]"):
            awaited.pop()
        if not awaited:
            return at
    raise ValueError("unpaired bracket")


def _outside_brackets(head: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each name with the token after it and after its template arguments."""
    at, name, depth = 0, "", 0
    while at < len(head):
        token = head[at]
        depth = max(depth + (token == "<") - (token == ">"), 0)
        if not depth and token != ">":
            if name:
                yield name, token
            name = token if _NAME.fullmatch(token) else ""
        at = _end_of(head, at) + 1


def _names(tokens: Sequence[str]) -> set[str]:
    return set(filter(_NAME.fullmatch, set(tokens)))
