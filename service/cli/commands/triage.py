"""`suitegate triage`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ....core.errors import InputError
from ...render.terminal import print_json, print_text
from ..options import ANY_PATH, base_option, config_option, format_option, head_option, repo_option

if TYPE_CHECKING:
    from ...runs.records import RunRecords


@click.command()
@click.argument("logs", nargs=-1, type=click.Path(allow_dash=True))
@click.option("--runs", type=ANY_PATH, metavar="FILE", help="Run records to compare with.")
@click.option("--pr", type=click.IntRange(min=1), help="The pull request. Without LOGS, its latest recorded run.")
@repo_option
@base_option
@head_option
@config_option
@format_option()
def command(
    logs: tuple[str, ...],
    runs: Path | None,
    pr: int | None,
    repo: Path,
    base: str | None,
    head: str | None,
    config: Path | None,
    output: str,
) -> None:
    """Say why each job of a change failed, and what to do next.

    LOGS are job logs, JUnit or `suitegate run` result files, folders or archives of them, or - for standard input.
    Or give the URL of a run or a pull request, in a clone of its repository and with GITHUB_TOKEN set.
    With only --runs, lists their incidents, flaky tests and sick runners. Exits 0 only if everything given has passed.
    """
    from ...escapes.triage.local import triage_change
    from ...escapes.triage.report import triage_markdown, triage_text
    from ...runs.records import RunRecords, load_runs
    from ..options import open_project

    records = load_runs(runs) if runs else RunRecords()
    if not logs and not runs:
        raise InputError("There is nothing to triage.", "Name a log, or give run records with --runs.")
    if not logs and not pr:
        _list_incidents(records, output)
        return
    if any(log.startswith(("https://", "http://")) for log in logs):
        from ...github.addresses import triage_address

        if logs[1:] or runs or pr or base or head or config:
            raise InputError("A URL names the change, its settings and its logs.", "Give one URL, and nothing else.")
        result = triage_address(logs[0], repo)
    else:
        result = triage_change(open_project(repo, head, config), [*map(Path, logs)], records, pr, base, head)
    if output == "json":
        print_json(result)
    else:
        print_text((triage_markdown if output == "markdown" else triage_text)(result).rstrip())
    click.get_current_context().exit(0 if result.passed else 1)


def _list_incidents(records: RunRecords, output: str) -> None:
    from ....core.text import markdown_sentence, one_line
    from ...escapes.triage.flaky_tests import flaky_tests
    from ...escapes.triage.report import chance_lines, incidents_markdown, incidents_text
    from ...escapes.triage.shared_failures import incidents
    from ...escapes.triage.sick_runners import sick_runners

    found, flaky = incidents(records), flaky_tests(records)
    sick = sick_runners(records.runs, records.in_order()[-1].started) if records.runs else []
    if output == "json":
        print_json({"incidents": found, "flaky": flaky, "sick_runners": sick})
    else:
        listed, line = (incidents_markdown, markdown_sentence) if output == "markdown" else (incidents_text, one_line)
        print_text("\n\n".join([listed(found).rstrip(), *map(line, chance_lines(flaky, sick))]))
    click.get_current_context().exit(1 if any(not incident.fixed for incident in found) else 0)
