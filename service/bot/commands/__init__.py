"""The bot's commands. To add one, use `@command` in any module here, and add its name to `CommandName`."""

import importlib
import pkgutil
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from ....core.config.github import CommandName
from ..access import Access
from ..request import Answer, Request

Answering = TypeVar("Answering", bound=Callable[[Request], Answer])
Permission = Callable[[Access], None] | None  # None: the command checks permissions by itself


class Handler(NamedTuple):
    answer: Callable[[Request], Answer]
    arguments: str
    effect: str
    permission: Permission

    @property
    def only_reports(self) -> bool:
        return self.permission is Access.to_report


HANDLERS: dict[str, Handler] = {}


def command(name: CommandName, arguments: str, effect: str, permission: Permission) -> Callable[[Answering], Answering]:
    """Registers a command. `/suitegate` shows its `arguments` and `effect`."""

    def register(answer: Answering) -> Answering:
        HANDLERS[name] = Handler(answer, arguments, effect, permission)
        return answer

    return register


for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
