from pathlib import Path

import click

from ....core.errors import InputError
from ....core.files import decode, read_within
from ....core.text import markdown_code, one_line, plural
from ...render.terminal import print_json, print_text, warn
from ..options import ANY_PATH, PATH, config_option, format_option, head_option, open_project, repo_option
from ..plan_options import symbol_from_root


@click.command()
@click.argument("symbols", nargs=-1, type=PATH, metavar="SYMBOL...")
@click.option("--stdin", is_flag=True, help="Read the symbols from standard input, one a line.")
@click.option("--recording", "recordings", multiple=True, type=ANY_PATH, help="Narrow by what tests really ran.")
@repo_option
@head_option
@config_option
@format_option()
def command(
    symbols: tuple[str, ...],
    stdin: bool,
    recordings: tuple[Path, ...],
    repo: Path,
    head: str | None,
    config: Path | None,
    output: str,
) -> None:
    """List the tests that would be selected if a function changed.

    A SYMBOL is `pkg/a.py::Class.method`; a bare path stands for the whole file. Paths start at the repository's root,
    or else at the current folder.
    """
    from ....suites.recording.narrowing import RecordedUse
    from ...planning.impact import impact

    lines = _standard_input().splitlines() if stdin else []
    wanted = [*symbols, *filter(None, map(str.strip, lines))]
    if not wanted:
        raise InputError("No symbol was given.", "Name one, as in `suitegate impact pkg/a.py::Class.method`.")
    project = open_project(repo, head, config)
    snapshot = project.snapshot(head)
    rooted = {symbol: symbol_from_root(project, snapshot, symbol) for symbol in wanted}
    narrowing = RecordedUse.load(recordings) if recordings else None
    found, deferrable = impact(project, snapshot, rooted.values(), narrowing)
    warn(narrowing.warnings if narrowing else ())
    answers = {symbol: found[spelling] for symbol, spelling in rooted.items()}
    if output == "json":
        print_json({"impact": answers, "deferrable": {symbol: deferrable[at] for symbol, at in rooted.items()}})
        return
    show, bullet = (markdown_code, "- ") if output == "markdown" else (one_line, "  ")
    blocks = (
        "\n".join([f"{show(symbol)}: {plural(len(tests), 'test file')}", *(bullet + show(test) for test in tests)])
        for symbol, tests in answers.items()
    )
    print_text("\n\n".join(blocks))


def _standard_input() -> str:
    try:
        return decode(read_within(None, 16, "Give one symbol to a line."), strict=True)
    except UnicodeDecodeError:
        raise InputError("Standard input is not UTF-8 text.", "Save the list as UTF-8.") from None
