"""The fields of GitHub's objects that suitegate reads. REST replies and webhook payloads share these shapes."""

from datetime import datetime
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from ...core.errors import InputError

T = TypeVar("T")

# A job that runs past its time limit concludes `cancelled`, and so does its run.
RED = ("failure", "timed_out", "cancelled", "startup_failure")


class User(Struct, frozen=True):
    login: str
    type: str = "User"


class Label(Struct, frozen=True):
    name: str
    description: str | None = None


class Repo(Struct, frozen=True):
    full_name: str
    default_branch: str = ""
    pushed_at: datetime | int | None = None  # push payloads alone give it as a number


class Branch(Struct, frozen=True):
    ref: str
    sha: str
    repo: Repo | None = None  # None once a fork is deleted


class Stack(Struct, frozen=True):
    """One of GitHub's own stacks of pull requests."""

    position: int = 1  # from the bottom


class Pull(Struct, frozen=True):
    number: int
    head: Branch
    base: Branch
    state: str = "open"
    title: str = ""
    body: str | None = None
    user: User | None = None
    labels: list[Label] = []
    html_url: str = ""
    created_at: datetime | None = None
    merged_at: datetime | None = None
    stack: Stack | None = None

    @property
    def from_fork(self) -> bool:
        return self.head.repo is None or self.base.repo is None or self.head.repo.full_name != self.base.repo.full_name

    @property
    def label_names(self) -> list[str]:
        return [label.name for label in self.labels]


class Comment(Struct, frozen=True):
    id: int
    created_at: datetime
    updated_at: datetime
    body: str = ""
    user: User | None = None
    html_url: str = ""


class Issue(Struct, frozen=True):
    number: int
    state: str = "open"
    body: str | None = None
    user: User | None = None
    html_url: str = ""
    pull_request: dict[str, Any] | None = None


class WorkflowRun(Struct, frozen=True):
    id: int
    event: str
    head_sha: str
    created_at: datetime
    updated_at: datetime
    path: str = ""
    name: str | None = None
    display_title: str = ""
    head_branch: str | None = None
    head_repository: Repo | None = None
    actor: User | None = None
    status: str | None = None
    conclusion: str | None = None
    run_attempt: int = 1
    run_started_at: datetime | None = None
    html_url: str = ""

    @property
    def workflow(self) -> str:
        """The workflow's file name."""
        return self.path.partition("@")[0].rpartition("/")[2]

    @property
    def completed(self) -> bool:
        return self.status == "completed"

    @property
    def ran(self) -> bool:
        """Whether it has ended with results: it was not skipped, and does not await a maintainer's approval."""
        return self.completed and self.conclusion not in ("skipped", "action_required")

    @property
    def red(self) -> bool:
        return self.conclusion in RED


class WorkflowJob(Struct, frozen=True):
    id: int
    name: str
    status: str
    run_attempt: int = 1
    conclusion: str | None = None
    html_url: str | None = None
    started_at: datetime | None = None
    completed_at: datetime | None = None
    labels: list[str] = []  # of `runs-on`
    runner_name: str | None = None

    @property
    def red(self) -> bool:
        return self.conclusion in RED


class Artifact(Struct, frozen=True):
    id: int
    name: str
    size_in_bytes: int
    expired: bool


class Push(Struct, frozen=True):
    after: str
    timestamp: datetime


class CheckRun(Struct, frozen=True):
    id: int
    external_id: str | None = None


class MergeGroup(Struct, frozen=True):
    base_sha: str
    head_sha: str
    base_ref: str = ""


class Event(Struct, frozen=True):
    """Any event payload: which fields are set depends on the event's name."""

    action: str = ""
    repository: Repo | None = None
    sender: User | None = None
    pull_request: Pull | None = None
    issue: Issue | None = None
    comment: Comment | None = None
    workflow_run: WorkflowRun | None = None
    merge_group: MergeGroup | None = None
    changes: dict[str, Any] | None = None
    inputs: dict[str, Any] | None = None
    ref: str = ""
    before: str = ""
    after: str = ""


def decode(data: Any, shape: type[T]) -> T:
    try:
        return msgspec.convert(data, shape)
    except msgspec.ValidationError as error:
        raise InputError(
            f"GitHub's data does not have the expected shape: {error}.",
            "Check the API's address, and that the payload belongs to the named event.",
        ) from error
