"""How long work tells a front door of its progress."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

Advance = Callable[[int], None]
Progress = Callable[[str, int], AbstractContextManager[Advance]]  # a label and the number of steps


def no_progress(label: str, total: int) -> AbstractContextManager[Advance]:
    return nullcontext(lambda steps: None)
