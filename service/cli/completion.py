"""Parameters that complete with Tab."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from .options import ManyValues

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

PATH = click.Path(readable=False)  # reaches the command as it was typed
_LAST_FLAG = "suitegate.last_flag"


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
