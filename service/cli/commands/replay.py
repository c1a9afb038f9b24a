"""`suitegate replay`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ....core.errors import InputError
from ....core.text import markdown_code, markdown_sentence, markdown_table, one_line, plural
from ...render.terminal import print_json, print_text
from ..options import ANY_PATH, config_option, format_option, open_project, repo_option

if TYPE_CHECKING:
    from ...escapes.postmortem.replay import Replayed


@click.command()
@click.argument("cases", nargs=-1, type=ANY_PATH)
@repo_option
@config_option
@format_option()
def command(cases: tuple[Path, ...], repo: Path, config: Path | None, output: str) -> None:
    """Check that today's selection and settings catch every saved escape.

    CASES are files that `postmortem --save` wrote, or folders of them; the default is .suitegate/escapes.
    Exits 1 if the plan for any culprit does not run the test that it broke.
    """
    from ...escapes.postmortem.replay import FOLDER, load_cases, replay, saved_cases

    project = open_project(repo, None, config)
    loaded = [case for path in cases for case in load_cases(path)] if cases else saved_cases(project)
    if not loaded:
        where = "there" if cases else f"in {FOLDER}"
        raise InputError(f"There are no saved cases {where}.", "Save one with `suitegate postmortem --save`.")
    results = [replay(project, case) for case in loaded]
    caught = sum(result.caught for result in results)
    total = f"Caught {caught} of {plural(len(results), 'saved escape')}."
    if output == "json":
        print_json({"cases": results, "caught": caught})
    else:
        print_text(f"{(_table if output == 'markdown' else _lines)(results)}\n\n{total}")
    click.get_current_context().exit(0 if caught == len(results) else 1)


def _verdict(result: Replayed) -> str:
    return "caught" if result.caught else f"MISSED ({result.status})"


def _lines(results: list[Replayed]) -> str:
    return "\n".join(
        one_line(line)
        for result in results
        for line in (f"{_verdict(result)}  {result.case.culprit[:10]}  {result.case.test}", f"    {result.reason}")
    )


def _table(results: list[Replayed]) -> str:
    rows = [
        [
            _verdict(result),
            markdown_code(result.case.culprit[:10], in_table=True),
            markdown_code(result.case.test, in_table=True),
            markdown_sentence(result.reason, in_table=True),
        ]
        for result in results
    ]
    return markdown_table(["Result", "Culprit", "Test", "Why"], rows)
