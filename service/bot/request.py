"""One command as someone gave it, and what answers it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ...core.errors import InputError
from ...core.git.snapshot import Snapshot
from ...core.text import markdown_sentence
from ..github.records import Comment, Pull
from ..github.reruns import Batch
from ..github.transport import Unavailable
from ..github.workspace import Workspace
from .access import Access
from .parsing import Command


@dataclass(frozen=True)
class Request:
    workspace: Workspace
    pull: Pull
    comment: Comment
    command: Command
    access: Access

    @property
    def head(self) -> Snapshot:
        return self.workspace.project.snapshot(self.workspace.clone.need(self.pull.head.sha))


@dataclass(frozen=True)
class Answer:
    text: str  # Markdown
    done: bool = True  # False: nothing came of the command
    spent: bool = False  # it takes runners, so the cooldown starts
    batches: list[Batch] = field(default_factory=list)  # to start once the reply is there


def or_refusal(attempt: Callable[[Request], Answer], request: Request) -> Answer:
    """Bad input becomes the reply. An outage of GitHub is raised, so that the comment is handled again later."""
    try:
        return attempt(request)
    except Unavailable:
        raise
    except InputError as error:
        return Answer(f"⛔ {markdown_sentence(f'{error.message} {error.remedy}'[:2000])}", done=False)
