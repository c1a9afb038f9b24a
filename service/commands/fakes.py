"""`suitegate fakes`: write fakes from real classes, and find the ones that have drifted."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...core.errors import InputError
from .. import options
from . import _fakes_check

if TYPE_CHECKING:
    from ...fakes.generate.generator import Draft

_PROBLEMS = {"missing": "does not exist", "stale": "is out of date", "edited": "was edited between its markers"}


@click.group("fakes")
def command() -> None:
    """Generate fakes from real classes, and find stale ones."""


command.add_command(_fakes_check.command, "check")


@command.command()
@click.argument("target", metavar="[CLASS]", required=False)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, dir_okay=False, allow_dash=True),
    metavar="FILE",
    help="Where the fake lives; - prints it.  [default: fake_<class>.py]",
)
@click.option("--real/--no-real", default=None, help="Copy the real accessors, to run against the fake's fields.")
@click.option(
    "--used-by",
    multiple=True,
    metavar="CONSUMER",
    help="Keep only the members that this file, class or function uses. Repeatable.",
)
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if a fake is out of date.")
@click.option("--force", is_flag=True, help="Discard edits made between the markers.")
@options.repo_option
@options.head_option
@options.config_option
@click.pass_context
def generate(
    ctx: click.Context,
    target: str | None,
    output: Path | None,
    real: bool | None,
    used_by: tuple[str, ...],
    check: bool,
    force: bool,
    repo: Path,
    head: str | None,
    config: Path | None,
) -> None:
    """Write a strict fake of CLASS, as a module that needs nothing but Python.

    CLASS is Name, package.module.Name or path.py::Name; it is read, never imported. Without CLASS, refresh the fake
    at --output, or else every generated fake in the repository. Your own code around the markers is kept.
    """
    from ...fakes.generate.generator import Generator

    printing = output == Path("-")
    if target is None and (real is not None or used_by or printing):
        raise click.UsageError("--real, --used-by and `--output -` need a CLASS.")
    if check and (printing or force):
        raise click.UsageError("--check compares files, so it goes with neither --force nor `--output -`.")
    project = options.open_project(repo, head, config)
    snapshot = project.snapshot(head)
    generator = Generator(snapshot, project.modules(snapshot))
    if target is not None:
        drafts = [generator.draft(target, Path(os.devnull) if printing else output, real, used_by)]
    elif output is not None:
        drafts = [generator.redraft(output)]
    else:
        root = project.repo.root
        paths = [Path(os.path.relpath(root / path)) for path in generator.generated_files()] if root else []
        if not paths:
            raise InputError("The working tree has no generated fake.", "Make one: suitegate fakes generate CLASS.")
        drafts = [generator.redraft(path) for path in paths]
    for draft in drafts:
        options.warn(draft.warnings)
        if printing:
            click.echo(draft.new.text(), nl=False)
        else:
            options.print_text(_checked(draft) if check else _saved(draft, force))
    if check and any(draft.state != "current" for draft in drafts):
        ctx.exit(1)


def _checked(draft: Draft) -> str:
    if draft.state == "current":
        return f"{draft.path} is up to date."
    difference = f"\n{draft.diff()}" if draft.old else ""
    return f"{draft.path} {_PROBLEMS[draft.state]}. Run this again without --check.{difference}"


def _saved(draft: Draft, force: bool) -> str:
    if draft.state == "current":
        return f"{draft.path} is up to date."
    draft.save(force)
    return f"Wrote {draft.new.recipe.name} to {draft.path}."
