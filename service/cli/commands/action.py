"""`suitegate action`"""

import sys
from collections.abc import Callable

import click

from ..options import F


def _flag(name: str, text: str, default: bool = False) -> Callable[[F], F]:
    variable = f"SUITEGATE_{name.upper().replace('-', '_')}"
    return click.option(f"--{name}/--no-{name}", envvar=variable, default=default, help=text)


@click.command("action")
@click.argument("mode", type=click.Choice(["plan", "install", "run", "verdict"]), default="plan")
@click.option("--backends", envvar="SUITEGATE_BACKENDS", default="", metavar="NAMES", help="Plan only these backends.")
@_flag("shadow", "Report the plan, but run everything and gate nothing.")
@_flag("comment", "Keep a comment on the pull request.", default=True)
@_flag("only-deferred", "On a push, leave out what passed before the merge.")
@click.option("--shard", envvar="SUITEGATE_SHARD", default="", metavar="JSON", help="One entry of the plan's matrix.")
@click.option("--needs", envvar="SUITEGATE_NEEDS", default="", metavar="JSON", help="What became of the needed jobs.")
@_flag("record", "Make a recording of the shard.")
def command(
    mode: str, backends: str, shadow: bool, comment: bool, only_deferred: bool, shard: str, needs: str, record: bool
) -> None:
    """Plan, run a shard or give the verdict, as a workflow's step.

    action.yml calls this. It reads the event and writes its outputs through the runner's GITHUB_* variables. The
    default mode is `plan`; `install` runs the install step of a shard's suite.
    """
    if mode in ("install", "run"):
        from ...action.shard import install, read_shard, run

        sys.exit(install(read_shard(shard)) if mode == "install" else int(not run(shard, record)))

    from ...action.environment import current_step
    from ...action.steps import Inputs, plan_step, verdict_step

    inputs = Inputs(backends.replace(",", " ").split(), shadow, comment, only_deferred, needs)
    with current_step() as step:
        if mode == "plan":
            plan_step(step, inputs)
        elif not verdict_step(step, inputs):
            sys.exit(1)
