"""`suitegate fakes`: write fakes from real classes, and find the ones that have drifted."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ....core.errors import InputError
from ....core.text import markdown_block, markdown_code, some
from ...render.terminal import print_json, print_text, warn
from .. import fakes_check, options
from ..options import PATH

if TYPE_CHECKING:
    from ....fakes.generate.generator import Draft

_PROBLEMS = {"missing": "does not exist", "stale": "is out of date", "edited": "was edited between its markers"}


@click.group("fakes")
def command() -> None:
    """Generate fakes from real classes, and find stale ones."""


command.add_command(fakes_check.command, "check")


@command.command()
@click.argument("target", type=PATH, metavar="[CLASS]", required=False)
@click.option(
    "-o",
    "--output",
    "file",
    type=click.Path(path_type=Path, dir_okay=False, allow_dash=True),
    metavar="FILE",
    help="Where the fake lives; - prints it.  [default: fake_<class>.py, where its tests can import it]",
)
@click.option("--real/--no-real", default=None, help="Copy the real accessors, to run against the fake's fields.")
@click.option(
    "--for",
    "tests",
    multiple=True,
    type=PATH,
    metavar="TEST",
    help="Keep what this test file or folder reaches. Repeatable.  [default: the tests that use or imitate it]",
)
@click.option("--whole", is_flag=True, help="Keep every member.")
@click.option(
    "--used-by",
    multiple=True,
    type=PATH,
    metavar="CONSUMER",
    help="Keep only the members that this file, class or function uses. Repeatable.",
)
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if a fake is out of date.")
@click.option("--force", is_flag=True, help="Discard edits made between the markers.")
@options.repo_option
@options.head_option
@options.config_option
@options.format_option()
@click.pass_context
def generate(
    ctx: click.Context,
    target: str | None,
    file: Path | None,
    real: bool | None,
    used_by: tuple[str, ...],
    tests: tuple[str, ...],
    whole: bool,
    check: bool,
    force: bool,
    repo: Path,
    head: str | None,
    config: Path | None,
    output: str,
) -> None:
    """Write a strict fake of CLASS, as a module that needs nothing but Python.

    CLASS is Name, package.module.Name or path.py::Name; it is read, never imported. Without CLASS, refresh the fake
    at --output, or else every generated fake in the repository. Your own code around the markers is kept.
    """
    from ....fakes.drift.check import tests_named
    from ....fakes.generate.generator import Generator, generated_files
    from ....fakes.generate.reach import Reach

    printing = file == Path("-")
    if target is None and (real is not None or used_by or tests or whole or printing):
        raise click.UsageError("--real, --for, --whole, --used-by and `--output -` need a CLASS.")
    if whole and (tests or used_by):
        raise click.UsageError("--whole goes with neither --for nor --used-by.")
    if check and (printing or force):
        raise click.UsageError("--check compares files, so it goes with neither --force nor `--output -`.")
    project = options.open_project(repo, head, config)
    snapshot = project.snapshot(head)
    generator = Generator(snapshot, project.modules(snapshot), Reach(project, snapshot))
    if target is not None:
        tests = tuple(tests_named(project, snapshot, tests)) if tests else ()
        drafts = [generator.draft(target, Path(os.devnull) if printing else file, real, used_by, tests, whole)]
    elif file is not None:
        drafts = [generator.redraft(file)]
    else:
        root = project.repo.root
        paths = [Path(os.path.relpath(root / path)) for path in generated_files(snapshot)] if root else []
        if not paths:
            raise InputError("The working tree has no generated fake.", "Make one: suitegate fakes generate CLASS.")
        drafts = [generator.redraft(path) for path in paths]
    for draft in drafts:
        warn(draft.warnings)
        if not check and not printing and draft.state != "current":
            draft.save(force)
        if printing and output == "text":
            click.echo(draft.new.text(), nl=False)
        elif output != "json":
            print_text(_outcome(draft, check, printing, markdown=output == "markdown"))
    if output == "json":
        print_json({"fakes": [_record(draft, check, printing) for draft in drafts]})
    if check and any(draft.state != "current" for draft in drafts):
        ctx.exit(1)


def _outcome(draft: Draft, check: bool, printing: bool, markdown: bool) -> str:
    if printing:
        return markdown_block(draft.new.text().rstrip(), "python")
    path, name = (markdown_code(word) if markdown else word for word in (str(draft.path), draft.new.recipe.name))
    if draft.state == "current":
        return f"{path} is up to date."
    if not check:
        tests = [markdown_code(test) if markdown else test for test in draft.new.recipe.tests]
        scope = f" It holds what is reached by {some(tests)}." if tests else ""
        return f"Wrote {name} to {path}{'' if draft.base_is_current else ', and its base beside it'}.{scope}"
    difference = f"\n{markdown_block(draft.diff(), 'diff') if markdown else draft.diff()}" if draft.old else ""
    return f"{path} {_PROBLEMS[draft.state]}. Run this again without --check.{difference}"


def _record(draft: Draft, check: bool, printing: bool) -> dict[str, object]:
    recipe = draft.new.recipe
    record: dict[str, object] = {"class": recipe.target, "fake": recipe.name, "warnings": draft.warnings}
    if printing:
        return record | {"source": draft.new.text()}
    is_outdated = draft.state != "current"
    difference = draft.diff() if draft.old and is_outdated else ""
    written = is_outdated and not check
    return record | {"path": str(draft.path), "state": draft.state, "written": written, "diff": difference}
