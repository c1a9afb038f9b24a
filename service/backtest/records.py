"""The result of a backtest: the JSON of `backtest`. All times are estimated seconds."""

import msgspec


class Cost(msgspec.Struct):
    everything: float = 0  # every test that a pull request can run
    today: float = 0
    suites: float = 0  # selection by whole suites
    files: float = 0  # selection by files
    filtered: float = 0  # by files, but only among what today's workflows run

    def add(self, other: "Cost") -> None:
        self.everything += other.everything
        self.today += other.today
        self.suites += other.suites
        self.files += other.files
        self.filtered += other.filtered


class CommitResult(msgspec.Struct, frozen=True):
    commit: str
    time: int
    title: str
    changed: int
    cost: Cost
    budgets: tuple[float, ...]
    skipped: tuple[str, ...]  # affected tests that today's workflows did not run
    skipped_direct: tuple[str, ...]  # of those, the edited ones and the direct users of changed code
    widened: str | None  # why selection ran everything
    deferred: float = 0  # seconds of the tests that would run after the merge


class SuiteResult(msgspec.Struct, frozen=True):
    name: str
    backend: str
    cost: Cost


class BudgetResult(msgspec.Struct, frozen=True):
    budget: str | None
    seconds: float
    caught: tuple[str, ...]  # names of saved replay cases
    missed: tuple[str, ...]


class Backtest(msgspec.Struct, frozen=True):
    repository: str
    labels: tuple[str, ...]
    backends: tuple[str, ...]
    gpu: bool  # whether only jobs on GPUs are counted
    today_known: bool  # false: no job is seen to run a test, so `today` and `skipped` mean nothing
    estimated: bool  # whether the repository gives times for its tests; if not, files count alike
    total: Cost
    budgets: tuple[BudgetResult, ...]  # no budget first
    suites: tuple[SuiteResult, ...]
    commits: tuple[CommitResult, ...]  # newest first
    unknown: tuple[str, ...]  # the steps whose tests are not known and so not counted, then the last two in words
    uncounted: int = 0  # the test files that only those steps may run, on some backend
    cases_left_out: tuple[str, ...] = ()  # replay cases whose commits are not in the clone
    unseen: int = 0  # commits at which no job is seen to run a test, although one is at the newest
