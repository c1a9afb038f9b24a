"""`suitegate fakes check`."""

from pathlib import Path

import click

from ..render.terminal import warn
from . import options
from .options import PATH, revision_option


@click.command("check")
@click.argument("tests", metavar="[TEST]…", nargs=-1, type=PATH)
@options.repo_option
@revision_option("--base", "Report only what the change since REV introduces.")
@options.head_option
@options.merged_option
@options.config_option
@options.format_option("sarif")
@click.pass_context
def command(
    ctx: click.Context,
    tests: tuple[str, ...],
    repo: Path,
    base: str | None,
    head: str | None,
    merged: bool,
    config: Path | None,
    output: str,
) -> None:
    """Find stale fakes, imports, patch targets and calls in tests, without running them.

    Each test is followed from its entry into the real code. Without --base or --merged, every error is reported.
    TEST limits the check to these files or folders. Exits 1 if there is an error.
    """
    from ...core.findings import has_errors
    from ...fakes.drift import check_change, check_snapshot
    from ...fakes.drift.check import NO_TESTS, tests_named
    from ..render.findings import print_findings, print_nothing_examined

    project = options.open_project(repo, head, config)
    change = project.change(base, head, merged) if base is not None or merged else None
    snapshot = change.head if change else project.snapshot(head)
    chosen = tests_named(project, snapshot, tests) if tests else None
    report = check_change(project, change, tests=chosen) if change else check_snapshot(project, snapshot, tests=chosen)
    warn(f"{test} was not followed in full: {why}" for test, why in report.unexamined.items())
    counts = {"examined": report.examined, "unexamined": report.unexamined, "silenced": report.silenced}
    if report.findings or report.examined:
        print_findings(report.findings, output, report.summary(), **counts)
    else:
        warn([report.summary()] if report.idle_because == NO_TESTS and output in ("json", "sarif") else [])
        print_nothing_examined(output, report.summary(), **counts)
    if has_errors(report.findings):
        ctx.exit(1)
