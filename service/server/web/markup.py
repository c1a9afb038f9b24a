"""Turns stored text into HTML. Titles, paths and logs are strangers', and stay text."""

import re
from datetime import UTC, datetime

from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from ....core.text import plural, printable

_markdown = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
_markdown.validateLink = lambda url: bool(web_link(url))


def shown(value: object) -> object:
    """Applied to all that a template prints, so that no character can hide or reorder the text around it."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def web_link(url: str) -> str:
    return url if re.match(r"https?://", url) else ""


def sentence(text: str) -> Markup:
    """One of suitegate's own sentences, whose `quoted` parts become code."""
    parts = printable(text).split("`")
    if len(parts) % 2 == 0:
        return escape("`".join(parts))
    return Markup().join(_code(part) if at % 2 else part for at, part in enumerate(parts))


def _code(name: str) -> Markup:
    """A long name wraps between its words."""
    return Markup("<code>%s</code>") % Markup("<wbr>").join(re.split(r"(?<=[./])|(?<=[a-z]_)", name))


def postmortem_html(markdown: str, *, without: tuple[str, ...] = ()) -> Markup:
    """Leaves out the title, and the sections whose headings start with one of `without`."""
    tokens, kept, skipping = _markdown.parse(printable(markdown.replace("\r\n", "\n"))), [], False
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        if token.type == "heading_open" and following:
            skipping = token.tag == "h1" or following.content.startswith(without)
        if not skipping:
            kept.append(token)
        elif token.type == "heading_close" and token.tag == "h1":
            skipping = False
    return Markup(_markdown.renderer.render(kept, _markdown.options, {}))


def ago(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    units = (("day", 86_400), ("hour", 3600), ("minute", 60))
    return next((f"{plural(int(seconds // size), unit)} ago" for unit, size in units if seconds >= size), "just now")
