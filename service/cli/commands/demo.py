"""`suitegate demo`"""

import sys
from pathlib import Path

import click

from ....core.errors import InputError
from ..options import ANY_PATH

_NEEDED = ("torch", "triton", "numpy", "pytest")


@click.command("demo")
@click.option("--keep", type=ANY_PATH, metavar="DIR", help="Build the scratch repository here, and leave it.")
def command(keep: Path | None) -> None:
    """Replay three CI escapes on real Triton kernels, and watch suitegate catch each.

    Needs the `kernels` extra and pytest, but no GPU.
    """
    import importlib.util
    import tempfile
    import time

    from ...demo.repository import build_scratch_repository
    from ...demo.stage import Stage, Surprise
    from ...demo.steps import SLOW_COMMANDS, STEPS

    if missing := [name for name in _NEEDED if importlib.util.find_spec(name) is None]:
        raise InputError(
            f"The demo runs real tests, which need {', '.join(missing)}.",
            "In suitegate's checkout, run `pip install '.[kernels]' pytest`.",
        )
    started = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="suitegate-demo-") as temporary:
        folder = keep or Path(temporary, "serving")
        stage = Stage(folder, build_scratch_repository(folder), Path(temporary, "cache"))
        with stage.running_ahead(SLOW_COMMANDS, Path(temporary)):
            for number, step in enumerate(STEPS, 1):
                click.secho(f"[{number}/{len(STEPS)}] {step.title}\n", fg="cyan", bold=True)
                try:
                    step.act(stage)
                except Surprise as surprise:
                    click.echo(f"The demo stopped: {surprise}", err=True)
                    sys.exit(1)
    explore = f"The repository is in {keep}." if keep else "`--keep DIR` leaves the repository for you to explore."
    click.echo(f"All three incidents were caught, in {time.monotonic() - started:.0f} s. {explore}")
