"""`suitegate audit`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ....core.errors import InputError
from ....core.files import write_file
from ....core.findings import has_errors
from ....core.text import plural
from ...render.terminal import print_text, warn
from ..options import (
    FILE,
    config_option,
    format_option,
    head_option,
    open_project,
    repo_option,
    revision_option,
)

if TYPE_CHECKING:
    from ....workflows.audit.baseline import Baseline
    from ....workflows.audit.report import Audit, Report


@click.command("audit")
@repo_option
@head_option
@config_option
@format_option("sarif")
@revision_option("--base", "Report only what is new since the merge base with REV.")
@click.option("--baseline", type=FILE, metavar="FILE", help="Report only what this file does not accept.")
@click.option("--write-baseline", type=FILE, metavar="FILE", help="Accept every present finding, in this file.")
@click.option("--all", "everything", is_flag=True, help="List every finding in text and Markdown.")
@click.option("--strict", is_flag=True, help="Exit 1 on warnings too.")
@click.option("--fix", is_flag=True, help="Print the edits that close the gaps, with their cost, as a patch.")
@click.option("--apply", is_flag=True, help="Make those edits in the working tree.")
@click.option(
    "--filter", "only", metavar="NAME", multiple=True, help="Fix only the filter of this name, or in this file."
)
def command(
    repo: Path,
    head: str | None,
    config: Path | None,
    output: str,
    base: str | None,
    baseline: Path | None,
    write_baseline: Path | None,
    everything: bool,
    strict: bool,
    fix: bool,
    apply: bool,
    only: tuple[str, ...],
) -> None:
    """Find the tests that CI's filters and gates leave out."""
    from ....workflows.audit.report import Audit
    from ...render.audit import audit_markdown, audit_text
    from ...render.findings import print_findings

    if only and not (fix or apply):
        raise click.UsageError("--filter chooses what to fix: add --fix or --apply.")
    project = open_project(repo, head, config)
    if apply and (head or not project.repo.root):
        raise InputError("--apply edits the working tree.", "Run it in a checkout, without --head.")
    audit = Audit(project, project.snapshot(head))
    if write_baseline:
        _write_baseline(audit, write_baseline)
        return
    report = audit.report(_known(audit, base, head, baseline))
    if fix or apply:
        _fix(audit, report, only, apply, output)
        return
    if output in ("json", "sarif"):
        print_findings(
            report.findings,
            output,
            report.summary,
            unknown=report.unknown,
            priorities=report.priorities,
            causes=report.causes,
        )
    else:
        print_text((audit_markdown if output == "markdown" else audit_text)(report, everything))
    sys.exit(bool(report.findings) if strict else has_errors(report.findings))


def _write_baseline(audit: Audit, path: Path) -> None:
    from ....workflows.audit.baseline import Baseline

    write_file(path, Baseline(audit.accepted).encode())
    click.echo(f"Accepted {plural(len(audit.accepted), 'finding')} in {path}.", err=True)


def _known(audit: Audit, base: str | None, head: str | None, file: Path | None) -> Baseline:
    from ....workflows.audit.baseline import Baseline
    from ....workflows.audit.report import Audit

    stored = Baseline.read(file) if file else Baseline()
    warn(f"{file} accepts {each.rule} for {each.subject}, which is no longer found." for each in audit.stale(stored))
    if base is None:
        return stored
    change = audit.project.change(base, head)
    if change.base is None:
        warn([f"{change.problem} Every finding is reported."])
        return stored
    return Baseline([*stored.accepted, *Audit(audit.project, change.base, commits=0).accepted])


def _fix(audit: Audit, report: Report, only: tuple[str, ...], apply: bool, output: str) -> None:
    from ....workflows.audit.editing import edited_files
    from ...render.audit import print_fixes

    names = {name for gate in audit.filters for name in (*audit.names_of(gate), gate.path)}
    if unknown := sorted(set(only) - names):
        raise InputError(f"There is no filter `{unknown[0]}`.", "Name one as the findings do, or its file.")
    fixes = [each for each in report.fixes if not only or {*audit.names_of(each.gate), each.gate.path} & {*only}]
    files, refused = edited_files(audit.snapshot, [(each.gate, each.edit) for each in fixes if each.edit])
    warn(
        f"The filter `{e.filter}` at {e.path}:{e.line} is laid out in a way that needs an edit by hand."
        for e in refused
    )
    if apply and (root := audit.project.repo.root):
        for path, data in files.items():
            write_file(root / path, data)
    print_fixes(fixes, {path: (audit.snapshot.read(path), data) for path, data in files.items()}, apply, output)
