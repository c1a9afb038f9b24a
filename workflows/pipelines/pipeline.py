"""What every CI service looks like to the gate model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from ..filters.path_filters import Changes
from ..shell.state import Command

Event = Literal["pull_request", "merge_group", "push", "schedule", "manual"]
JobStatus = Literal["runs", "skipped", "fails", "unknown"]

BEFORE_MERGE: tuple[Event, ...] = ("pull_request", "merge_group")
PLANNED = "suitegate's plan"  # why a job that suitegate itself gates is not decided


@dataclass(frozen=True)
class Trigger:
    event: Event = "pull_request"
    labels: frozenset[str] = frozenset()
    cron: str = ""
    forced: bool = False  # ignore conditions: what the jobs could ever run


@dataclass(frozen=True)
class StepRun:
    """A step that starts programs. `doubt` says why it may not run."""

    name: str
    path: str
    line: int
    commands: tuple[Command, ...]
    doubt: str = ""


@dataclass(frozen=True, eq=False)
class JobRun:
    name: str
    workflow: str  # the file that the event started; `path` is the one that defines the job
    path: str
    line: int
    status: JobStatus
    reason: str = ""
    runner: str = ""
    steps: tuple[StepRun, ...] = ()
    uses: frozenset[str] = frozenset()  # the CI files that shape it: callers, actions, and those of the jobs it needs
    scripts: tuple[str, ...] = ()  # the text of its steps and of those it needs, which may name further files
    suite: tuple[str, str] | None = None  # backend and name, where the job is itself a suite
    tools: str | None = None  # the backend whose tools its steps call
    runs_on: tuple[str, ...] = ()  # the parts of `runner`: its labels, and `group:NAME`
    key: str = ""  # what a Buildkite pipeline knows it by
    needs: tuple[str, ...] = ()  # the keys or names of the jobs that it waits for

    @property
    def id(self) -> str:
        """The name without matrix values or the jobs of a called workflow."""
        return self.base_name.partition(" /")[0]

    @property
    def base_name(self) -> str:
        """The name up to its matrix values."""
        return self.name.partition(" (")[0]


class Pipeline(Protocol):
    """A workflow, or a Buildkite step: jobs that one event starts together."""

    @property
    def path(self) -> str: ...

    @property
    def events(self) -> frozenset[Event]: ...

    @property
    def crons(self) -> Sequence[tuple[str, int]]:
        """Each schedule with its line. The text is empty where the schedule is kept outside the repository."""
        ...

    @property
    def labels(self) -> Sequence[str]:
        """The labels that its conditions mention."""
        ...

    @property
    def reads_file_lists(self) -> bool:
        """Whether more than a gate being open or closed may matter: which files changed, how, or how many."""
        ...

    def run(self, trigger: Trigger, changes: Changes) -> list[JobRun]: ...
