"""A backtest as text or Markdown."""

from ...core.text import markdown_code, markdown_sentence, markdown_table, markdown_text, one_line, plural
from . import wording
from .records import Backtest

_TESTS_SHOWN = 5


def backtest_text(result: Backtest) -> str:
    rows = _rows(result)
    widths = [max(len(row[column]) for row in rows) for column in range(len(rows[0]))]
    table = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows]
    tests = [f"  {path}: {_times(count, direct)}" for path, count, direct in wording.most_skipped(result, _TESTS_SHOWN)]
    blocks = [
        [f"{wording.span(result)}. {wording.verdict(result)}", *filter(None, [wording.balance(result)])],
        table,
        [wording.skipped(result), *tests],
        wording.notes(result),
    ]
    return "\n\n".join("\n".join(map(one_line, block)) for block in blocks)


def backtest_markdown(result: Backtest) -> str:
    header, *rows = ([markdown_text(cell) for cell in row] for row in _rows(result))
    tests = [
        f"- {markdown_code(path)}: {_times(*counts)}" for path, *counts in wording.most_skipped(result, _TESTS_SHOWN)
    ]
    blocks = [
        f"**{wording.verdict(result)}** {wording.span(result)}. {wording.balance(result)}",
        markdown_table(header, rows),
        wording.skipped(result),
        "\n".join(tests),
        markdown_sentence(" ".join(wording.notes(result))),
    ]
    return "\n\n".join(filter(None, blocks))


def _rows(result: Backtest) -> list[list[str]]:
    total, ways = result.total, wording.ways(result)
    rows = [["", wording.unit(result), "of all", "of today", "escapes caught"]]
    for way in ways:
        shares = (wording.share(way.seconds, whole) for whole in (total.everything, total.today))
        rows.append([way.name, wording.hours(way.seconds), *shares, way.caught])
    kept = [True, True, True, result.today_known, any(way.caught for way in ways)]
    return [[cell for cell, keep in zip(row, kept, strict=True) if keep] for row in rows]


def _times(count: int, direct: int) -> str:
    return plural(count, "commit") + (f", {direct} directly" if direct else "")
