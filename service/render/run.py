"""A run as it happens, and its summary."""

import json
import re
import sys
from collections import Counter
from collections.abc import Sequence

import click

from ...core.text import markdown_code, markdown_sentence, markdown_table, one_line, plural
from ...suites.running.attempt import Attempt
from ...suites.running.jobs import Job
from ...suites.running.results import FAILED, FileResult, RunResults
from ...suites.running.runner import Observer

HEARTBEAT_SECONDS = 120
CASES_LISTED = 5
_WORDS = {"failed": "failed", "timeout": "timed out", "not_run": "never ran", "flaky": "flaky", "skipped": "skipped"}
_COLOURS = {"PASSED": "green", "FAILED": "red", "TIMEOUT": "red", "NOT_RUN": "red", "START": None}
_LINE_START = re.compile(r"(\r\n|\r(?!\n)|\n)(?=.)", re.DOTALL)
QUOTE = "| "


class Console(Observer):
    """Progress on stderr. The log reader depends on the form of these lines.

    Each line of a test's output starts with QUOTE, so that neither that reader nor a CI runner takes it for an order.
    """

    def __init__(self, jobs: Sequence[Job], verbose: bool) -> None:
        self.jobs, self.verbose = jobs, verbose
        self._speaker: Attempt | None = None
        self._line_is_open, self._last_shown = False, ""
        self._beats: dict[int, int] = {}
        self._say(f"running {plural(len(jobs), 'file')}")
        for job in jobs:
            self._say(f"queued {_shown(job.path)}")

    def started(self, place: int, attempt: Attempt) -> None:
        self._beats[place] = 0
        self._report(place, "START")

    def running(self, place: int, attempt: Attempt) -> None:
        if self.verbose:
            self._show_output(attempt)
        elif (beat := int(attempt.seconds // HEARTBEAT_SECONDS)) > self._beats[place]:
            self._beats[place] = beat
            self._say(f"still running after {attempt.seconds:.0f}s: {one_line(attempt.job.path)}")

    def ended(self, place: int, attempt: Attempt, result: FileResult, retrying: bool) -> None:
        if self.verbose or result.status in FAILED:
            self._show_output(attempt)
        self._conclude(place, "RETRY" if retrying else result.status.upper(), result)

    def finished(self, results: RunResults) -> None:
        for place, result in enumerate(results.files):
            if not result.attempts:
                self._conclude(place, "NOT_RUN", result)
        self._say(f"finished: {tally(results)}")

    def _conclude(self, place: int, word: str, result: FileResult) -> None:
        self._report(place, word, f" ({result.seconds:.1f}s): {one_line(result.reason)}")

    def _report(self, place: int, word: str, detail: str = "") -> None:
        coloured = click.style(word, fg=_COLOURS.get(word, "yellow"))
        self._say(f"[{place + 1}/{len(self.jobs)}] {coloured} {_shown(self.jobs[place].path)}{detail}")

    def _say(self, text: str) -> None:
        click.echo("\n" * self._line_is_open + f"suitegate: {_harmless(text)}", err=True)
        self._speaker, self._line_is_open = None, False

    def _show_output(self, attempt: Attempt) -> None:
        for text in attempt.new_output():
            if self._speaker is not attempt:
                self._say(f"output of {_shown(attempt.job.path)}")
                self._speaker = attempt
            if text:
                # The output comes in pieces, and `##[` may straddle two.
                safe = _harmless(self._last_shown + text)[len(self._last_shown) :]
                sys.stderr.write(QUOTE * (not self._line_is_open) + _LINE_START.sub(rf"\1{QUOTE}", safe))
                sys.stderr.flush()
                self._line_is_open, self._last_shown = text[-1] not in "\r\n", (self._last_shown + safe)[-2:]


def _shown(path: str) -> str:
    """A path that could be misread is written as a JSON string."""
    if one_line(path).strip() == path and not re.search(r'^"|[\\(\xa0\ufeff]|##', path):
        return path
    return json.dumps(path).replace("(", "\\u0028").replace("#", "\\u0023")


def _harmless(text: str) -> str:
    """GitHub's runner obeys `##[` anywhere in a line."""
    return text.replace("##[", "## [")


def tally(results: RunResults) -> str:
    counts = Counter(file.status for file in results.files)
    parts = [f"{counts[status]:,} {word}" for status, word in ({"passed": "passed"} | _WORDS).items() if counts[status]]
    ending = " (interrupted)" if results.interrupted else ""
    return f"{plural(len(results.files), 'file')} in {results.seconds:.1f}s: {', '.join(parts)}{ending}"


def results_text(results: RunResults) -> str:
    lines = []
    for status, word in _WORDS.items():
        if files := [file for file in results.files if file.status == status]:
            lines.append(f"{word.capitalize()}:")
        for file in files:
            lines.append(f"  {one_line(file.path)}: {one_line(file.reason)}")
            lines += [f"      {one_line(name)}" for name in _failed_cases(file)]
    # GitHub's runner also obeys `::` at the start of a line, and a test chooses its cases' names.
    return _harmless(re.sub(r"(?m)^(\s*):(?=:)", r"\1: ", "\n".join([*lines, tally(results)])))


def results_markdown(results: RunResults) -> str:
    rows = [
        [
            word,
            markdown_code(file.path, in_table=True),
            markdown_sentence(file.reason, in_table=True),
            ", ".join(markdown_code(name, in_table=True) for name in _failed_cases(file)),
        ]
        for status, word in _WORDS.items()
        for file in results.files
        if file.status == status
    ]
    table = f"\n\n{markdown_table(['Result', 'File', 'Why', 'Failed tests'], rows)}" if rows else ""
    return f"**{tally(results)}**{table}"


def _failed_cases(file: FileResult) -> list[str]:
    names = [case.name for case in file.cases if case.status == "failed"]
    more = [f"and {len(names) - CASES_LISTED:,} more"] if len(names) > CASES_LISTED else []
    return names[:CASES_LISTED] + more
