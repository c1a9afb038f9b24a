"""`suitegate buildkite`"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ....core.errors import InputError
from ....core.text import some
from ...render.terminal import warn
from ..options import ANY_PATH, PATH, config_option, open_project, repo_option, revision_option

if TYPE_CHECKING:
    from ....suites.planning.plan import Plan
    from ....workflows.gates.step_plan import PlannedStep


@click.command("buildkite")
@click.argument("file", type=PATH, default="-")
@click.option("--keys", is_flag=True, help="Read no pipeline; print the keys of the steps to run, as a JSON list.")
@click.option(
    "--pipeline", metavar="PATH", help="Which of the repository's pipelines this is.  [default: the likeliest]"
)
@click.option("--skip", is_flag=True, help="Skip unaffected steps, in place of holding them for a click.")
@click.option(
    "--verdict/--no-verdict", default=True, help="End with a step that fails unless all that had to run passed."
)
@click.option("--annotate", is_flag=True, help="Put the plan on the build's page, with buildkite-agent.")
@revision_option("--base", "What to compare with.  [default: the pull request's base branch]")
@click.option("--head", default="HEAD", metavar="REV", help="The revision to look at.  [default: HEAD]")
@click.option("--budget", metavar="LIMIT", help="As for `select`.")
@click.option("--recording", "recordings", multiple=True, type=ANY_PATH, help="Narrow by what tests really ran.")
@repo_option
@config_option
def command(
    file: str,
    keys: bool,
    pipeline: str | None,
    skip: bool,
    verdict: bool,
    annotate: bool,
    base: str | None,
    head: str,
    budget: str | None,
    recordings: tuple[Path, ...],
    repo: Path,
    config: Path | None,
) -> None:
    """Keep a Buildkite pipeline to the steps and files that a change needs.

    It reads FILE, or standard input, and prints the pipeline for `buildkite-agent pipeline upload`. Outside a pull
    request the pipeline stays as it is.
    """
    from ....workflows.gates.model import GateModel
    from ....workflows.gates.step_plan import plan_steps
    from ...buildkite.narrowing import likeliest_pipeline, narrow
    from ...buildkite.upload import Upload
    from ...planning.planner import make_plan

    upload = None if keys else Upload(_read(file), "Standard input" if file == "-" else file)
    project = open_project(repo, head, config)
    labels = [label for label in os.environ.get("BUILDKITE_PULL_REQUEST_LABELS", "").split(",") if label]
    if base is None and os.environ.get("BUILDKITE_PULL_REQUEST") == "false":
        click.echo(upload.text() if upload else "", nl=bool(upload))
        return
    if base is None and (branch := os.environ.get("BUILDKITE_PULL_REQUEST_BASE_BRANCH")):
        base = next((name for name in (f"origin/{branch}", branch) if project.repo.find(name)), None)
        if base is None:
            raise InputError(f"This clone lacks the branch `{branch}`.", "Fetch it before this step, or name a --base.")
    change, label = project.change(base, head), project.config.github.full_label
    model = GateModel.of(project, change.head)
    everything = f"The pull request has the label `{label}`." if label in labels else None
    plan = make_plan(project, change, budget=budget, recordings=recordings, everything=everything, near=[model]).plan
    known = {step.pipeline for step in model.simulation.steps}
    steps = [step for step in plan_steps(model, change, plan) if step.pipeline in known]
    if pipeline is None and upload:
        pipeline = likeliest_pipeline(upload, steps)
    elif pipeline is None and len(known) == 1:
        pipeline = min(known)
    elif pipeline not in known:
        raise InputError("Which pipeline is meant?", f"Give --pipeline one of: {some(sorted(known), 12) or 'none'}.")
    own = [step for step in steps if step.pipeline == pipeline]
    warn(plan.warnings)
    if annotate:
        _annotate(plan, own)
    if upload is None:
        _print_keys(own, {step.key for step in model.simulation.steps if step.pipeline == pipeline and step.is_named})
        return
    if pipeline is None:
        warn(["None of these steps is in a file below .buildkite/, so the pipeline stays as it is."])
    narrow(upload, own, skip, verdict)
    click.echo(upload.text())


def _read(file: str) -> bytes:
    from ....workflows.files.yamlfile import MAX_BYTES

    try:
        with sys.stdin.buffer if file == "-" else open(file, "rb") as stream:
            return stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.", "Name the pipeline's file.") from None


def _print_keys(steps: list[PlannedStep], named: set[str]) -> None:
    """A generator refuses an empty list, and a key of its own making. Printing nothing leaves it to its filters."""
    running = [step for step in steps if step.runs]
    if unnamed := [step.key or step.name for step in running if step.key not in named]:
        warn([f"No keys are given, since steps that must run have no `key` of their own: {some(unnamed)}."])
    elif running:
        click.echo(json.dumps([step.key for step in running]))


def _annotate(plan: Plan, steps: list[PlannedStep]) -> None:
    from ...render.plan import plan_markdown
    from ...render.steps import steps_markdown

    text = f"{steps_markdown(plan, steps, detail=False)}\n\n{plan_markdown(plan)}"
    words = ["buildkite-agent", "annotate", "--context", "suitegate", "--style", "info"]
    try:
        subprocess.run(words, input=text.encode(errors="replace"), stdout=subprocess.DEVNULL, check=True, timeout=120)
    except (OSError, subprocess.SubprocessError) as error:
        warn([f"The build has no annotation: {error}"])
