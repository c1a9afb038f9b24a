"""`suitegate fakes check`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..render.terminal import print_text, warn
from . import options
from .options import PATH, revision_option

if TYPE_CHECKING:
    from ...core.git.snapshot import Snapshot
    from ...fakes.drift import DriftReport
    from ...suites.project import Change, Project


@click.command("check")
@click.argument("tests", metavar="[TEST]…", nargs=-1, type=PATH)
@click.option("--fix", is_flag=True, help="Write the smallest repairs into the working tree, and check again.")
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
    fix: bool,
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
    from ...fakes.checking import check
    from ...fakes.drift.check import NO_TESTS, tests_named
    from ..render.findings import print_findings, print_nothing_examined

    if fix and (head or merged):
        raise click.UsageError("--fix edits the working tree, so it goes with neither --head nor --merged.")
    project = options.open_project(repo, head, config)
    change = project.change(base, head, merged) if base is not None or merged else None
    snapshot = change.head if change else project.snapshot(head)
    chosen = tests_named(project, snapshot, tests) if tests else None
    report = check(project, snapshot, change, chosen)
    repaired: dict[str, object] = {}
    if fix:
        report, repaired = _fix(project, snapshot, change, chosen, report, output)
    warn(f"{test} was not followed in full: {why}" for test, why in report.unexamined.items())
    counts = {"examined": report.examined, "unexamined": report.unexamined, "silenced": report.silenced} | repaired
    if report.findings or report.examined:
        print_findings(report.findings, output, report.summary(), **counts)
    else:
        warn([report.summary()] if report.idle_because == NO_TESTS and output in ("json", "sarif") else [])
        print_nothing_examined(output, report.summary(), **counts)
    if has_errors(report.findings):
        ctx.exit(1)


def _fix(
    project: Project,
    snapshot: Snapshot,
    change: Change | None,
    tests: list[str] | None,
    report: DriftReport,
    output: str,
) -> tuple[DriftReport, dict[str, object]]:
    """The report after the repairs, and the keys that JSON gains."""
    from ...core.findings import unified_diff
    from ...core.text import markdown_block, plural
    from ...fakes.checking import fix

    after, edits = fix(project, snapshot, change, tests, report)
    paths = sorted({edit.path for edit in edits})
    if edits and output in ("text", "markdown"):
        diff = markdown_block(unified_diff(edits), "diff") if output == "markdown" else unified_diff(edits)
        print_text(f"{diff}\n\nRepaired {plural(len(paths), 'file')}.\n")
    return after, {"repaired": paths, "edits": edits}
