"""The `suitegate` command: finds the subcommands, and turns errors into messages and exit statuses."""

import gc
import importlib
import io
import os
import sys
from pathlib import Path

import click

from ..core.errors import InputError
from ..core.text import printable

BAD_INPUT, INTERNAL_ERROR, INTERRUPTED = 2, 3, 130


class _Commands(click.Group):
    """Imports only the command that is asked for: start-up is most of a warm run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(path.stem for path in (Path(__file__).parent / "commands").glob("[a-z]*.py"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.list_commands(ctx):
            return importlib.import_module(f"{__package__}.commands.{cmd_name}").command
        return None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        known = self.list_commands(ctx)
        if args[0] not in known and not ctx.resilient_parsing:
            from ..core.text import nearest

            hint = "".join(f" Did you mean `{name}`?" for name in nearest(args[0], known))
            ctx.fail(f"No such command `{args[0]}`.{hint}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        commands = {name: self.get_command(ctx, name) for name in self.list_commands(ctx)}
        with formatter.section("Commands"):
            formatter.write_dl([(name, found.get_short_help_str(100)) for name, found in commands.items() if found])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="suitegate")
def cli() -> None:
    """Decide which test suites a change must run, and explain the failures that still reach main.

    Start with `suitegate select` in a checkout. Exit status: 0 done, 1 error-level findings or failed tests,
    2 bad usage or input, 3 internal error.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    gc.set_threshold(200_000)  # at the default, a warm run spends a tenth of its time looking for garbage
    try:
        status = cli.main(prog_name="suitegate", standalone_mode=False)
        gc.freeze()  # nor is there any to look for on the way out
        sys.exit(status if isinstance(status, int) else 0)
    except click.ClickException as error:
        error.show()
        sys.exit(BAD_INPUT)
    except click.Abort:
        sys.exit(INTERRUPTED)
    except InputError as error:
        click.echo(f"error: {printable(str(error))}", err=True)
        sys.exit(BAD_INPUT)
    except Exception as error:
        if os.environ.get("SUITEGATE_DEBUG"):
            raise
        click.echo(f"internal error: {printable(repr(error))}", err=True)
        click.echo("Nothing was decided, so run every test. SUITEGATE_DEBUG=1 shows the traceback.", err=True)
        sys.exit(INTERNAL_ERROR)
