"""Times, links and sizes, as the reports write them."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from ...core.text import plural

COMMENT_LIMIT = 60_000  # GitHub takes 65,536 characters; callers add a little


def utc(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def span(length: timedelta) -> str:
    minutes = max(round(length.total_seconds() / 60), 0)
    if minutes < 60:
        return plural(minutes, "minute") if minutes else "under a minute"
    if minutes < 48 * 60:
        return f"{minutes // 60} h {minutes % 60:02} min"
    return plural(round(minutes / (24 * 60)), "day")


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def sentence(text: str) -> str:
    return text if text.endswith(".") else f"{text}."


def link(label: str, url: str) -> str:
    """`label` is already Markdown. Only a web address becomes a link."""
    if not re.match(r"https?://", url) or len(url) > 600:
        return label
    return f"[{label}]({quote(url, safe=':/?#=&%+,;@', errors='replace')})"


def fit(blocks: Sequence[str], limit: int = COMMENT_LIMIT) -> str:
    """Join whole blocks of Markdown, leaving out the largest until they fit, so that none is cut open."""
    kept = [block for block in blocks if block]
    total = len(kept)
    while sum(len(block) + 2 for block in kept) > limit - 100:
        del kept[max(reversed(range(len(kept))), key=lambda position: len(kept[position]))]
    if len(kept) < total:
        kept.append(f"_Left out to fit a comment: {plural(total - len(kept), 'part')}. `--format json` has all._")
    return "\n\n".join(kept) + "\n"
