"""Wording, and the escaping that keeps users' text text."""

import re
from collections.abc import Iterable, Sequence

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_MARKUP = re.compile(r"[\\`*_{}\[\]<>|~!&$#]|^[-+=]")
_LIST_NUMBER = re.compile(r"^\d+(?=[.)](?: |$))")
# GitHub links mentions, issue numbers and addresses after parsing, so a backslash does not stop it.
_AUTOLINK = re.compile(r"@|#(?=\d)|GH-(?=\d)|:(?=//)|www(?=\.)|:(?=[\w+-]+:)", re.IGNORECASE)
_WORD_JOINER = "\u2060"


def printable(text: str) -> str:
    """`text` with the characters that a terminal would obey spelled out. Newlines and tabs stay."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    return printable(re.sub(r"\r?\n|\t", " ", text))


def markdown_text(text: str) -> str:
    """One line of Markdown, fit for a table cell, that adds no link, mention or markup."""
    unlinked = _AUTOLINK.sub(rf"\g<0>{_WORD_JOINER}", one_line(text).strip())
    return _LIST_NUMBER.sub(r"\g<0>\\", _MARKUP.sub(r"\\\g<0>", unlinked))


def markdown_code(text: str, *, in_table: bool = False) -> str:
    text = one_line(text) or " "
    fence = "`" * (_longest_backtick_run(text) + 1)
    padding = " " if "`" in text else ""
    if in_table:
        text = re.sub(r"(\\*)\|", r"\1\1\\|", text)
    return f"{fence}{padding}{text}{padding}{fence}"


def markdown_sentence(text: str, *, in_table: bool = False) -> str:
    """One of suitegate's own sentences: its `quoted` parts become code, and the rest plain text."""
    parts = one_line(text).split("`")
    if len(parts) % 2 == 0 or "``" in text:  # the quotes are not all ours
        return markdown_text(text)
    return "".join(
        markdown_code(part, in_table=in_table) if position % 2 else _spaced_text(part)
        for position, part in enumerate(parts)
    )


def markdown_block(text: str, language: str = "") -> str:
    fence = "`" * max(3, _longest_backtick_run(text) + 1)
    return f"{fence}{language}\n{printable(text.replace(chr(13), '')).rstrip()}\n{fence}"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table of cells that are already Markdown."""
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def minutes(seconds: float) -> str:
    return f"{seconds / 60:,.0f}" if seconds >= 570 or not seconds else f"{max(seconds / 60, 0.1):.1f}"


def some(items: Sequence[str], limit: int = 3) -> str:
    """`a, b, c and 4 more`."""
    shown = ", ".join(items[:limit])
    return f"{shown} and {len(items) - limit:,} more" if len(items) > limit else shown


def nearest(word: str, candidates: Iterable[str], count: int = 1, cutoff: float = 0.5) -> list[str]:
    import difflib

    return difflib.get_close_matches(word, list(candidates), count, cutoff)


def _spaced_text(part: str) -> str:
    before, after = " " * part.startswith(" "), " " * part.endswith(" ")
    return before + markdown_text(part) + after if part.strip() else part


def _longest_backtick_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
