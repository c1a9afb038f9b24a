"""`suitegate postmortem`."""

import gc
from pathlib import Path

import click

from ....core.errors import InputError
from ...render.terminal import print_json, print_text, warn
from ..options import PATH, config_option, format_option, open_project, repo_option, revision_option
from ..plan_options import symbol_from_root

_FILE = click.Path(path_type=Path, allow_dash=True)


@click.command()
@click.option(
    "--test", type=PATH, metavar="PATH", help="The failing test file.  [default: the first that fails in --log]"
)
@revision_option("--good", "Where it passed.  [default: from --runs, else up to 100 commits back]")
@revision_option("--bad", "Where it fails.  [default: the default branch]")
@click.option("--error", metavar="TEXT", default="", help="The error, or its whole traceback.")
@click.option("--log", type=_FILE, metavar="FILE", help="A log to take the test, error and traceback from.")
@click.option("--runs", type=_FILE, metavar="FILE", help="Run records, for the timeline and the impact.")
@revision_option("--fix", "The commit that fixed it, if suitegate does not find it.")
@click.option("--bisect", metavar="COMMAND", help="Confirm by running this shell command in a separate worktree.")
@click.option("--save", is_flag=True, help="Keep the escape in .suitegate/escapes, for `suitegate replay`.")
@repo_option
@config_option
@format_option()
def command(
    test: str | None,
    good: str | None,
    bad: str | None,
    error: str,
    log: Path | None,
    runs: Path | None,
    fix: str | None,
    bisect: str | None,
    save: bool,
    repo: Path,
    config: Path | None,
    output: str,
) -> None:
    """Name the commit that broke a test, and explain why CI let it through.

    `--format markdown` writes the whole report. Nothing is run unless you give --bisect, whose command exits 0 for a
    pass and 125 for a commit that cannot be tested.
    """
    from ....core.git.repository import Repository
    from ...escapes.postmortem.assembly import postmortem
    from ...escapes.postmortem.replay import FOLDER, case_of, save_case
    from ...escapes.postmortem.report import postmortem_markdown
    from ...escapes.postmortem.summary import postmortem_text
    from ...escapes.triage.local import failure_in_question
    from ...runs.records import load_runs

    gc.disable()  # most of the time goes to parsing, which is several times faster without it
    click.get_current_context().call_on_close(gc.enable)
    bad = bad or Repository.open(repo).default_branch()
    project = open_project(repo, bad, config)
    if save and project.repo.root is None:
        raise InputError("--save needs a work tree.", "Run it in a checkout.")
    records = load_runs(runs) if runs else None
    snapshot = project.snapshot(bad)
    test = test and symbol_from_root(project, snapshot, test, here_first=True)
    failure, warnings = failure_in_question(snapshot, test, error, log)
    warn(warnings)
    found = postmortem(
        project,
        failure.path,
        bad,
        good,
        error=failure.error,
        frames=failure.frames,
        cases=failure.cases,
        records=records,
        fix=fix,
        command=bisect,
    )
    if output == "json":
        print_json(found)
    else:
        print_text((postmortem_markdown if output == "markdown" else postmortem_text)(found).rstrip())
    if save and project.repo.root:
        click.echo(f"Saved {save_case(case_of(found), project.repo.root / FOLDER)}", err=True)
