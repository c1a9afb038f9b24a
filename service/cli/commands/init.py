from pathlib import Path

import click

from ....core.errors import InputError
from ....core.files import write_file
from ...render.terminal import print_text
from ..options import open_project, repo_option


@click.command()
@repo_option
@click.option(
    "--workflows", is_flag=True, help="Also write GitHub workflows, or a step for Buildkite if that runs the tests."
)
@click.option("--action", metavar="OWNER/REPO@COMMIT", help="Write GitHub workflows, which get suitegate from here.")
@click.option("--force", is_flag=True, help="Replace the settings; with --workflows, replace only the workflows.")
@click.option("--print", "to_stdout", is_flag=True, help="Print the configuration, and write nothing.")
def command(repo: Path, workflows: bool, action: str | None, force: bool, to_stdout: bool) -> None:
    """Write a commented suitegate.toml from what is detected, and on request the workflows."""
    from ....core.config.reading import CONFIG_NAME, settings_file
    from ...planning.starter_settings import starter_config

    project = open_project(repo)
    snapshot, root = project.snapshot(None), project.repo.root
    text = starter_config(project, snapshot)
    if to_stdout:
        click.echo(text, nl=False)
        return
    if root is None:
        raise InputError("A bare repository has nowhere to write to.", "Run this in a checkout, or pass --print.")
    existing = settings_file(snapshot) or (CONFIG_NAME if (root / CONFIG_NAME).exists() else None)
    refreshing = workflows or action
    if existing and not (force or refreshing):
        raise InputError(f"{existing} already holds settings.", "Pass --print to see fresh ones, or --force.")
    if existing and refreshing:
        said = [f"Kept the settings in {existing}."]
    else:
        write_file(root / CONFIG_NAME, text)
        said = [f"Wrote {CONFIG_NAME}."]
        said += [f"It takes the place of `[tool.suitegate]` in {existing}."] * (existing == "pyproject.toml")
    # Nothing is printed until all is written, since a reader such as `head` may leave at any line.
    if refreshing:
        from ....workflows.gates.ci_suites import main_pipeline
        from ....workflows.templates import write_buildkite_step, write_workflows

        if not action and (step := main_pipeline(project, snapshot)):
            written = write_buildkite_step(project.repo, step.pipeline, bool(step.generator), force)
        else:
            written = write_workflows(project.repo, action, force)
        said += [*(f"Wrote {path}." for path in written.paths), *written.notes]
    print_text("\n".join(said))
    print_text("Next: `suitegate select`" + ("." if refreshing else ", then `suitegate init --workflows`."))
