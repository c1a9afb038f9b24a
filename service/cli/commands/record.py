"""`suitegate record`"""

import os
import shutil
from pathlib import Path
from typing import Any

import click

from ..options import FILE, revision_option
from ..running import Request, run_options


class _Record(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """After `--` comes a command, or, as anywhere, the names of tests."""
        at = args.index("--") if "--" in args else len(args)
        words = args[at + 1 :]
        names_tests = (
            bool(words)
            and not shutil.which(words[0])
            and (os.path.isdir(words[0]) or words[0].partition("::")[0].endswith(".py"))
        )
        ctx.meta["command"] = [] if names_tests else words
        return super().parse_args(ctx, args if names_tests else args[:at])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND]"]


@click.command("record", cls=_Record)
@click.option("--output", "-o", "target", type=FILE, required=True, metavar="FILE", help="The recording: NAME.sgrec.")
@click.option("--merge", is_flag=True, help="Run nothing; join the recordings or folders named in place of tests.")
@click.option(
    "--from-coverage", "coverage", type=FILE, metavar="FILE", help="Run nothing; read coverage's JSON report."
)
@revision_option("--head", "The commit that the report measured.  [default: HEAD]")
@run_options
def command(target: Path, merge: bool, coverage: Path | None, head: str | None, **options: Any) -> None:
    """Run tests and note the code and files that each really uses.

    It takes the arguments of `run`, and by default runs every enabled per-commit test; or it runs your own COMMAND.
    `select --recording FILE` then leaves out the tests that never run what a change edits.
    """
    from ....core.errors import InputError
    from .. import recording

    request, words = Request(**options), click.get_current_context().meta["command"]
    ways = {"--merge": merge, "--from-coverage": coverage, "a command": words}
    given = [name for name, value in ways.items() if value] + ([] if merge else request.sources[:1])
    if len(given) > 1:
        raise InputError(f"{' and '.join(given)} each say what to record.", "Give only one of them.")
    if head and not coverage:
        raise InputError("--head names the commit of a coverage report.", "Check the commit out to record it.")
    if merge:
        recording.merge(request, target)
    elif coverage:
        recording.import_coverage(request, coverage, head, target)
    elif words:
        recording.record_command(request, words, target)
    else:
        recording.record_tests(request, target)
