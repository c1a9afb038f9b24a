"""The audit for people: the worst findings on two screens, and the edits that close gaps."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from difflib import unified_diff

import click

from ...core.findings import Finding
from ...core.text import markdown_block, markdown_sentence, minutes, one_line, plural, printable, some
from ...workflows.audit.report import Fix, Report
from .findings import findings_markdown, tally
from .terminal import print_json, print_text

_SHOWN = {"trigger-gap": 6, "undispatched-suite": 2, "unreadable-workflow": 20}
_SHOWN_OF_OTHER_RULES = 1
_FITS = 15  # findings that need no shortening
_UNKNOWN_SHOWN, _CAUSES_SHOWN = 3, 5


def audit_text(report: Report, everything: bool) -> str:
    shown, more = _shortened(report.findings, everything)
    blocks = []
    for finding in shown:
        lines = [f"{finding.path}:{finding.line}: {finding.level} [{finding.rule}]"]
        lines += [f"  {sentence}" for sentence in _sentences(finding.message)]
        lines += [f"  files: {some(finding.files, 1)}"] * (len(finding.files) > 1)
        lines += [f"  tests: {some(finding.tests, 1)}"] * (finding.tests not in ((), (finding.path,)))
        lines += [f"  fix: {finding.fix}"] * bool(finding.fix)
        blocks.append("\n".join(map(one_line, lines)))
    closing = [more, *_unknown(report, everything), f"{tally(report.findings)} {report.summary}"]
    lead = ["\n".join(map(one_line, [title, *(f"  {line}" for line in lines)])) for title, lines in _lead(report)]
    return "\n\n".join([*lead, *blocks, "\n".join(map(one_line, filter(None, closing)))])


def audit_markdown(report: Report, everything: bool) -> str:
    shown, more = _shortened(report.findings, everything)
    listed = findings_markdown(shown, report.summary).replace(tally(shown), tally(report.findings), 1)
    lead = [
        f"**{title}**\n\n" + "\n".join(f"- {markdown_sentence(line)}" for line in lines)
        for title, lines in _lead(report)
    ]
    return "\n\n".join([*lead, listed, *map(markdown_sentence, filter(None, [more, *_unknown(report, everything)]))])


def _lead(report: Report) -> list[tuple[str, list[str]]]:
    """Where there are too many findings to read: what to do first, and what they come from."""
    if len(report.findings) <= _FITS:
        return []
    edits = [
        f"{each.edit.path}:{each.edit.line}, `{each.edit.filter}`: {each.edit.advice}. "
        f"{plural(each.commits, 'commit')} missed {plural(each.missed_runs, 'test run')}; "
        f"it adds {minutes(each.edit.seconds)} minutes."
        for each in report.priorities
    ]
    causes = [
        f"`{each.folder or '.'}/`: left out by {plural(each.filters, 'filter')}; "
        f"{plural(each.commits, 'commit')} skipped some of {plural(each.tests, 'test')} that use it."
        for each in report.causes[:_CAUSES_SHOWN]
    ]
    history = f"over the last {plural(report.commits, 'commit')}"
    parts = [(f"The edits that close most, {history}:", edits), ("Where the gaps come from:", causes)]
    return [(title, lines) for title, lines in parts if lines]


def print_fixes(fixes: Sequence[Fix], files: Mapping[str, tuple[bytes, bytes]], applied: bool, output: str) -> None:
    """As text it is a patch: `git apply` skips the comments before it."""
    diff = "".join(_patch(path, *versions) for path, versions in sorted(files.items()))
    if output in ("json", "sarif"):
        listed = [{"finding": fix.finding, "edit": fix.edit, "move": fix.move} for fix in fixes]
        print_json({"fixes": listed, "patch": diff, "applied": applied})
        return
    notes = [
        line
        for finding in (fix.finding for fix in fixes)
        for line in (f"{finding.path}:{finding.line}: {' '.join(_sentences(finding.message))}", f"  {finding.fix}")
    ]
    count = plural(len(files), "file")
    notes.append(
        f"Edited {count}." if applied else f"`--apply` edits {count}." if files else "There is no edit to make."
    )
    if output == "markdown":
        print_text("\n\n".join([*map(markdown_sentence, notes), *([markdown_block(diff, "diff")] if diff else [])]))
    else:
        print_text("\n".join(f"# {one_line(note)}" for note in notes))
        click.echo(printable(diff) if sys.stdout.isatty() else diff.encode(), nl=False)


def _patch(path: str, before: bytes, after: bytes) -> str:
    old, new = ([line.decode(errors="replace") for line in data.splitlines(keepends=True)] for data in (before, after))
    lines = unified_diff(old, new, f"a/{path}", f"b/{path}")
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def _sentences(message: str) -> list[str]:
    """A gap's fault on one line, and its history on the next."""
    fault, separator, rest = message.partition(". Changed in ")
    return [f"{fault}.", f"Changed in {rest}"] if separator else [message]


def _shortened(findings: Sequence[Finding], everything: bool) -> tuple[list[Finding], str]:
    """The first findings of each rule, one filter's gaps giving way to other filters', and a line about the rest."""
    if everything or len(findings) <= _FITS:
        return list(findings), ""
    by_rule: Counter[str] = Counter()
    by_place: Counter[tuple[str, str, int]] = Counter()
    shown, hidden = [], Counter[str]()
    for finding in findings:
        place = finding.rule, finding.path, finding.line
        if by_rule[finding.rule] < _SHOWN.get(finding.rule, _SHOWN_OF_OTHER_RULES) and by_place[place] < 2:
            shown.append(finding)
            by_rule[finding.rule] += 1
            by_place[place] += 1
        else:
            hidden[finding.rule] += 1
    counts = ", ".join(f"{count:,} {rule}" for rule, count in hidden.items())
    return shown, f"Not shown: {counts}. `--all` lists them." if hidden else ""


def _unknown(report: Report, everything: bool) -> list[str]:
    if not report.unknown:
        return []
    shown = report.unknown if everything else report.unknown[:_UNKNOWN_SHOWN]
    heading = f"Unknown in {plural(len(report.unknown), 'step')}, whose tests are taken to run, which can hide a gap:"
    return [heading, *(f"  {line}" for line in shown)]
