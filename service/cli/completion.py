"""Parameters that complete with Tab."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from .options import F, ManyValues, complete_revision

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

PATH = click.Path(readable=False)  # reaches the command as it was typed
_LAST_FLAG = "suitegate.last_flag"


def revision_option(flag: str, text: str) -> Callable[[F], F]:
    return click.option(flag, metavar="REV", shell_complete=complete_revision, help=text)


class ManyPaths(ManyValues):
    """The later words of a repeatable option complete as its first does."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[_LAST_FLAG] = next((word for word in reversed(args) if word.startswith("-")), None)
        return super().parse_args(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        for option in self.params:
            if option.multiple and ctx.meta.get(_LAST_FLAG) in option.opts and not incomplete.startswith("-"):
                return option.shell_complete(ctx, incomplete)
        return super().shell_complete(ctx, incomplete)
