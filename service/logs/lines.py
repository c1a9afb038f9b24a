"""Turn a raw log into plain lines, a block at a time."""

import re
from collections.abc import Iterator
from typing import TextIO

BLOCK = 1 << 20
MAX_LINE = 4000  # the rest of a longer line is dropped
MAX_LOG = 4 << 30
MAX_LOG_LINES = 50_000_000

# `click.unstyle` would leave links and Buildkite's timestamps in.
_TERMINAL_CODES = re.compile(r"\x1b(?:\[[0-9;?]{0,40}[ -/]?[@-~]|[_\]][^\x07\x1b\n]{0,500}\x07|\(B)")
# `gh run view --log` puts the job and the step before GitHub's timestamp.
_TIMESTAMP = re.compile(
    r"\n(?:(?!\| )[^\t\n]{1,200}\t[^\t\n]{1,200}\t)??\[?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z\]? ?"
)


class TooLong(Exception):
    """The log goes on past `MAX_LOG` characters or `MAX_LOG_LINES` lines."""


def plain_lines(text: TextIO) -> Iterator[list[str]]:
    """Batches of lines without colours, timestamps or the BOMs that GitHub leaves between blocks."""
    unfinished, total, lines = "", 0, 0
    while block := text.read(BLOCK):
        total, lines = total + len(block), lines + block.count("\n")
        if total > MAX_LOG or lines > MAX_LOG_LINES:
            raise TooLong
        whole, newline, rest = (unfinished + block).rpartition("\n")
        unfinished = rest[: 2 * MAX_LINE]
        if newline:
            yield split_plain(whole)
    if unfinished:
        yield split_plain(unfinished)


def split_plain(block: str) -> list[str]:
    block = _TIMESTAMP.sub("\n", "\n" + _TERMINAL_CODES.sub("", block.replace("\ufeff", "").replace("\xa0", " ")))
    return [line[:MAX_LINE].rstrip() for line in block[1:].split("\n")]
