from pathlib import Path

import click

from ...core.errors import InputError
from ..options import open_project, print_text, repo_option


@click.command()
@repo_option
@click.option("--workflows", is_flag=True, help="Also write GitHub workflows that plan, run and answer commands.")
@click.option("--action", metavar="OWNER/REPO@COMMIT", help="Where those workflows get suitegate from.")
@click.option("--force", is_flag=True, help="Replace files that exist.")
@click.option("--print", "to_stdout", is_flag=True, help="Print the configuration, and write nothing.")
def command(repo: Path, workflows: bool, action: str | None, force: bool, to_stdout: bool) -> None:
    """Write a commented suitegate.toml from what is detected, and on request the workflows."""
    from ...core.config.reading import CONFIG_NAME
    from ..starter import starter_config

    project = open_project(repo)
    snapshot, root = project.snapshot(None), project.repo.root
    text = starter_config(project, snapshot)
    if to_stdout:
        click.echo(text, nl=False)
        return
    if root is None:
        raise InputError("A bare repository has nowhere to write to.", "Run this in a checkout, or pass --print.")
    in_pyproject = "pyproject.toml" in snapshot.files and b"tool.suitegate" in snapshot.read("pyproject.toml")
    existing = CONFIG_NAME if (root / CONFIG_NAME).exists() else "pyproject.toml" if in_pyproject else None
    if existing and not (force or workflows or action):
        raise InputError(f"{existing} already holds settings.", "Pass --print to see fresh ones, or --force.")
    try:
        if force or not existing:
            (root / CONFIG_NAME).write_text(text, encoding="utf-8")
            print_text(f"Wrote {CONFIG_NAME}.")
        if workflows or action:
            from ...workflows.templates import write_workflows

            written = write_workflows(project.repo, action, force)
            print_text("\n".join([*(f"Wrote {path}." for path in written.paths), *written.notes]))
    except OSError as error:
        raise InputError(f"{error.filename} cannot be written: {error.strerror}.", "Mend its permissions.") from None
    print_text("Next: `suitegate select`" + ("." if workflows or action else ", then `suitegate init --workflows`."))
