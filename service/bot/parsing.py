"""Finds the commands in a comment. Only what GitHub shows as the writer's own line of text counts."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, get_args

from markdown_it import MarkdownIt

from ...core.config.github import CommandName

MAX_COMMENT = 65_536  # GitHub's own limit
HELP = "help"
# The bot's workflow starts only for comments with these prefixes or `/suitegate`, so other commands follow that word.
_OWN_WORD = {f"/{name}": name for name in get_args(CommandName) if name.startswith(("rerun-", "tag-"))}
_SUBCOMMANDS = set(get_args(CommandName)).difference(_OWN_WORD.values())
_WRAPPING = "\"'`,\u2018\u2019\u201c\u201d"
# Emphasis and links stay as typed, since globs and `__init__.py` would be taken for them.
_MARKDOWN = MarkdownIt("commonmark").disable(["emphasis", "link", "image", "autolink", "entity", "text_join"])
_QUOTING = re.compile(r"<(/?)(?:blockquote|pre|code|details)\b", re.IGNORECASE)


class Command(NamedTuple):
    name: str
    arguments: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join([spelling(self.name), *self.arguments])


def spelling(name: str) -> str:
    return f"/{name}" if f"/{name}" in _OWN_WORD else f"/suitegate {name}"


def commands_in(comment: str) -> list[Command]:
    # Pasted paths bring invisible characters along, such as the U+200E that GitHub's file view adds.
    lines = (line for line in _own_lines(comment[:MAX_COMMENT]) if "/" in line)
    visible = ("".join(letter for letter in line if unicodedata.category(letter) != "Cf") for line in lines)
    return list(dict.fromkeys(filter(None, (_command(line.split()) for line in visible))))


def _own_lines(text: str) -> Iterator[str]:
    """The lines outside quotes, lists, headings and code, whether Markdown or HTML makes them."""
    depth = 0
    for opening, block in pairwise([None, *_MARKDOWN.parse(text)]) if "/" in text else ():
        if block and block.type == "html_block":
            depth = _deeper(depth, block.content)
        elif block and opening and block.type == "inline" and block.level == 1 and "#" not in opening.markup:
            line = "quoted " * bool(depth)
            for piece in block.children or ():
                if piece.type in ("softbreak", "hardbreak"):
                    yield line
                    line = "quoted " * bool(depth)
                elif piece.type == "html_inline":
                    depth = _deeper(depth, piece.content)
                    line += "" if line.strip() else "markup "
                elif piece.type == "code_inline":
                    line += f"`{piece.content}`"
                else:  # `\/rerun-test` is a way to write a command without giving it
                    line += piece.content if line or piece.type != "text_special" else piece.markup
            yield line


def _deeper(depth: int, html: str) -> int:
    for closing in _QUOTING.findall(html):
        depth = max(depth - 1, 0) if closing else depth + 1
    return depth


def _command(words: list[str]) -> Command | None:
    first = words[0].lower() if words else ""
    arguments = tuple(filter(None, (word.strip(_WRAPPING) for word in words[1:])))
    if first in _OWN_WORD:
        return Command(_OWN_WORD[first], arguments)
    if first != "/suitegate":
        return None
    name = arguments[0].lower() if arguments else HELP
    return Command(name, arguments[1:]) if name in _SUBCOMMANDS else Command(HELP)
