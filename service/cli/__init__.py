"""The `suitegate` command: finds the subcommands, and turns errors into messages and exit statuses."""

import errno
import gc
import importlib
import io
import os
import signal
import sys
from functools import partial
from pathlib import Path

import click

from ...core.errors import InputError
from ...core.text import printable

BAD_INPUT, INTERNAL_ERROR, INTERRUPTED = 2, 3, 130
_SECTIONS = {
    "Choose and run tests": ("select", "why", "impact", "graph", "run", "only", "record"),
    "Adopt it": ("demo", "audit", "backtest", "init"),
    "Prevent and explain failures": ("fakes", "triage", "postmortem", "replay"),
    "In CI": ("action", "buildkite", "bot", "serve"),
}
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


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
            from ...core.text import nearest

            meant = ["--help"] if args[0] == "help" else nearest(args[0].lower(), known)
            hint = "".join(f" Did you mean `{name}`?" for name in meant)
            ctx.fail(f"No such command `{printable(args[0])}`.{hint}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        commands = {name: self.get_command(ctx, name) for name in self.list_commands(ctx)}
        width = max(map(len, commands))
        rows = {name: (name.ljust(width), found.get_short_help_str(200)) for name, found in commands.items() if found}
        for title, names in (*_SECTIONS.items(), ("Other commands", tuple(rows))):
            if listed := [rows.pop(name) for name in names if name in rows]:
                with formatter.section(title):
                    formatter.write_dl(listed)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="""\b
Exit status: 0 done, 1 errors found or tests failed, 2 bad input, 3 internal error.
Completion:  eval "$(_SUITEGATE_COMPLETE=bash_source suitegate)", or zsh_source.""",
)
@click.version_option(package_name="suitegate")
def cli() -> None:
    """Decide which test suites a change must run, and explain the failures that still reach main.

    Start with `suitegate select` in a checkout. `suitegate COMMAND --help` lists a command's options.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:  # nohup ignores SIGHUP on purpose
            signal.signal(number, _interrupt)
            os.register_at_fork(after_in_child=partial(signal.signal, number, signal.SIG_DFL))
    gc.set_threshold(200_000)  # at the default, a warm run spends a tenth of its time looking for garbage
    try:
        status = cli.main(prog_name="suitegate", standalone_mode=False)
        gc.freeze()  # spares a last search for garbage at exit
        sys.exit(status if isinstance(status, int) else 0)
    except click.ClickException as error:
        error.show()
        sys.exit(BAD_INPUT)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(INTERRUPTED)
    except InputError as error:
        click.echo(f"error: {printable(str(error))}", err=True)
        sys.exit(BAD_INPUT)
    except Exception as error:
        if os.environ.get("SUITEGATE_DEBUG"):
            raise
        click.echo(_unexpected(error), err=True)
        click.echo("Nothing was decided, so run every test. SUITEGATE_DEBUG=1 shows the traceback.", err=True)
        sys.exit(INTERNAL_ERROR)


def _interrupt(number: int, frame: object) -> None:
    """End as on Ctrl-C, so that children, worktrees and temporary files go too."""
    signal.signal(number, lambda *_: None)  # a repeated signal must not cut that short
    raise KeyboardInterrupt


def _unexpected(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "error: suitegate ran out of memory. Give it more, or fewer cores: it parses on each."
    if isinstance(error, OSError) and error.errno in _NO_ROOM:
        return f"error: {printable(str(error.filename or 'The output'))} cannot be written: {error.strerror}."
    return f"internal error: {printable(repr(error))}"
