"""The options that the commands share."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

    from ...suites.project import Project

F = TypeVar("F", bound=Callable[..., Any])
FILE, ANY_PATH = click.Path(path_type=Path, dir_okay=False), click.Path(path_type=Path)
PATH = click.Path(readable=False)  # reaches the command as it was typed
_LAST_FLAG = "suitegate.last_flag"


def complete_revision(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    from ...core.errors import InputError
    from ...core.git.repository import Repository

    try:
        repo = Repository.open(context.params.get("repo") or ".")
        names = repo.run("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads", "refs/remotes", "refs/tags")
    except InputError:
        return []
    return [name for name in ("HEAD", *os.fsdecode(names).split()) if name.startswith(typed)]


def revision_option(flag: str, text: str) -> Callable[[F], F]:
    return click.option(flag, metavar="REV", shell_complete=complete_revision, help=text)


repo_option = click.option(
    "--repo",
    type=ANY_PATH,
    default=".",
    metavar="DIR",
    shell_complete=click.Path(file_okay=False).shell_complete,
    help="A checkout or a bare repository.  [default: .]",
)
config_option = click.option(
    "--config", type=ANY_PATH, metavar="FILE", help="Settings to use in place of the repository's suitegate.toml."
)
head_option = revision_option("--head", "The revision to look at.  [default: the working tree]")
base_option = revision_option("--base", "What to compare with.  [default: the default branch]")
merged_option = click.option("--merged", is_flag=True, help="Look at the head merged into the base, as CI does.")


def format_option(*extra: str) -> Callable[[F], F]:
    """`--format`, passed as `output`, with `extra` formats beside text, JSON and Markdown."""
    choices = click.Choice(["text", "json", "markdown", *extra], case_sensitive=False)
    return click.option(
        "--format", "output", type=choices, default="text", help="How to print the result.  [default: text]"
    )


def stacked(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    """Several of click's options as one decorator."""
    return lambda command: reduce(lambda decorated, option: option(decorated), reversed(options), command)


class ManyValues(click.Command):
    """A command whose repeatable options also take several words: `--backend cuda cpu`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[_LAST_FLAG] = next((word for word in reversed(args) if word.startswith("-")), None)
        repeatable = {flag for option in self.params if option.multiple for flag in option.opts}
        spread: list[str] = []
        current = None
        for word in args:
            if word.startswith("-"):
                current = word if word in repeatable else None
            elif current and spread[-1] != current:
                spread.append(current)
            spread.append(word)
        return super().parse_args(ctx, spread)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        """The later words of a repeatable option complete as its first does."""
        for option in self.params:
            if option.multiple and ctx.meta.get(_LAST_FLAG) in option.opts and not incomplete.startswith("-"):
                return option.shell_complete(ctx, incomplete)
        return super().shell_complete(ctx, incomplete)


def open_project(repo: Path, head: str | None = None, config: Path | None = None) -> Project:
    """The project as configured at `head`, with a progress bar for a cold index on a terminal."""
    from ..planning import projects
    from .progress import terminal_progress

    return projects.open_project(repo, head=head, config=config, progress=terminal_progress)
