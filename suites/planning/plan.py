"""A plan: the one answer that the CLI, the Action, the bot and the service share."""

from typing import Literal

import msgspec

Status = Literal["run", "deferred", "gated", "nightly", "disabled", "unregistered"]
STATUS_ORDER: tuple[Status, ...] = ("run", "deferred", "gated", "nightly", "disabled", "unregistered")


class Placement(msgspec.Struct, frozen=True):
    """What becomes of a test file in one of its suites."""

    name: str
    backend: str
    status: Status
    seconds: float = 0
    promoted: bool = False  # it runs although the suite is nightly or gated

    @property
    def key(self) -> tuple[str, str]:
        return self.backend, self.name


class PlannedTest(msgspec.Struct, frozen=True):
    path: str
    status: Status
    suites: tuple[Placement, ...]
    reason: str
    signals: tuple[str, ...] = ()  # what moved it up the order
    direct: bool = False  # edited, named by a finding, or itself a user of a changed symbol


class PlannedSuite(msgspec.Struct, frozen=True):
    name: str
    backend: str
    runner: str
    seconds: float
    shards: tuple[tuple[str, ...], ...]


class Widening(msgspec.Struct, frozen=True):
    """A gap in what is known, or a file that everything depends on, which made the plan larger."""

    path: str | None
    reason: str
    everything: bool


class Covered(msgspec.Struct, frozen=True):
    """A test that the change can only stop from importing. `by`, its canary, runs and imports the same module."""

    path: str
    by: str


class RecordedBasis(msgspec.Struct, frozen=True):
    """How much of a plan rests on recordings, in test files. Ages are commits between a trace and the base."""

    affected: int  # by the graph alone
    traced: int  # those of them that have a whole trace
    deferred: int  # those that only a trace which is not current leaves out
    median_age: int
    greatest_age: int


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = 1
    base: str | None  # None: there is no merge base
    head: str | None  # None: the working tree
    changed: tuple[str, ...]
    tests: tuple[PlannedTest, ...]
    suites: tuple[PlannedSuite, ...]
    widened: tuple[Widening, ...] = ()
    warnings: tuple[str, ...] = ()
    known_tests: int = 0
    seconds: float = 0  # of the tests that run
    full_seconds: float = 0  # of every per-commit test on the chosen backends
    gpu_seconds: float = 0
    full_gpu_seconds: float = 0
    today_seconds: float | None = None  # what today's workflows run, on GPUs if any suite has one; None: not known
    rerun: str | None = None  # the comment that runs the affected gated and nightly tests
    dropped_by_recordings: tuple[str, ...] = ()  # the graph reaches them, and they do not use what changed
    added_by_recordings: tuple[str, ...] = ()  # they use what changed, and the graph has no way there
    recorded: RecordedBasis | None = None
    covered: tuple[Covered, ...] = ()

    def paths(self, *statuses: Status) -> list[str]:
        """The affected test files with one of `statuses` (any, if none is given), best first."""
        return [test.path for test in self.tests if not statuses or test.status in statuses]
