"""`suitegate backtest`."""

from pathlib import Path

import click

from ....core.errors import InputError
from ....core.files import write_file
from ...render.terminal import print_json, print_text
from ..options import ManyValues, config_option, format_option, open_project, repo_option, revision_option


@click.command("backtest", cls=ManyValues)
@repo_option
@revision_option("--head", "The newest commit.  [default: HEAD]")
@config_option
@format_option()
@click.option(
    "--commits",
    "-n",
    type=click.IntRange(1, 100_000),
    default=100,
    show_default=True,
    metavar="N",
    help="How many commits.",
)
@click.option("--backend", "backends", multiple=True, metavar="NAME", help="Count only these.  [default: every GPU]")
@click.option(
    "--label",
    "labels",
    multiple=True,
    metavar="NAME",
    help="Pull requests' labels.  [default: those that most tests need]",
)
@click.option(
    "--budget",
    "budgets",
    multiple=True,
    metavar="AMOUNT",
    default=("50%", "25%", "10%"),
    help="Minutes or shares to try.  [default: 50% 25% 10%]",
)
@click.option(
    "--cases",
    type=click.Path(exists=True, path_type=Path),
    metavar="PATH",
    help="Replay cases.  [default: .suitegate/escapes]",
)
@click.option(
    "--html",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    metavar="FILE",
    help="Also write a page with charts.",
)
def command(
    repo: Path,
    head: str | None,
    config: Path | None,
    output: str,
    commits: int,
    backends: tuple[str, ...],
    labels: tuple[str, ...],
    budgets: tuple[str, ...],
    cases: Path | None,
    html: Path | None,
) -> None:
    """Compare selection with today's workflows over recent commits."""
    from ....suites.planning.budget import Budget
    from ...backtest.measure import backtest
    from ...backtest.page import backtest_html
    from ...backtest.table import backtest_markdown, backtest_text
    from ...escapes.postmortem.replay import load_cases, saved_cases

    if html and not html.parent.is_dir():  # before the long part
        raise InputError(f"The folder {html.parent} does not exist.", "Create it, or name another file with --html.")
    project = open_project(repo, head, config)
    result = backtest(
        project,
        head or "HEAD",
        commits,
        backends=backends,
        labels=labels or None,
        budgets={text: Budget.parse(text) for text in budgets},
        cases=load_cases(cases) if cases else saved_cases(project),
    )
    if output == "json":
        print_json(result)
    else:
        print_text((backtest_markdown if output == "markdown" else backtest_text)(result))
    if html:
        write_file(html, backtest_html(result))
        click.echo(f"Wrote {html}.", err=True)
