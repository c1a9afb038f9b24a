"""What became of each test file in each suite, as the data that a shard hands to the verdict."""

from collections.abc import Iterable

import msgspec

from ...core.versioned import Format
from ...suites.planning.plan import Plan
from ..logs.records import Outcome

RESULTS_ARTIFACT, RESULTS_FILE = "suitegate-results", "results.json"

WORST_FIRST: tuple[Outcome, ...] = ("failed", "never ran", "skipped", "passed")
GOOD: tuple[Outcome, ...] = ("skipped", "passed")
Place = tuple[str, str, str]  # a file, its suite and that suite's backend


class Result(msgspec.Struct, frozen=True, omit_defaults=True):
    path: str
    suite: str
    backend: str
    commit: str  # the one that was checked out: for a pull request, its merge commit
    outcome: Outcome
    job: str = ""
    settings: str = ""  # a digest of the suite's settings in that run
    by_chance: bool = False  # it failed, and then passed on another try

    @property
    def place(self) -> Place:
        return self.path, self.suite, self.backend


class ShardResults(msgspec.Struct, kw_only=True):
    version: int = 1
    key: str  # the same for every attempt of one job
    attempt: int
    results: list[Result]
    problem: str = ""  # why the shard proves nothing


SHARD_RESULTS = Format(ShardResults, 1, "shard's results", "Run the job again.", mebibytes=16)


def places_of(plan: Plan) -> list[Place]:
    return [(path, suite.name, suite.backend) for suite in plan.suites for shard in suite.shards for path in shard]


def latest_attempts(shards: Iterable[ShardResults], since: int) -> list[ShardResults]:
    """Each job's last attempt. One from before the attempt `since` belongs to a plan that has been replaced."""
    current = sorted((shard for shard in shards if shard.attempt >= since), key=lambda shard: shard.attempt)
    return list({shard.key: shard for shard in current}.values())


def worst_of(results: Iterable[Result]) -> dict[Place, Result]:
    best_first = sorted(results, key=lambda one: (WORST_FIRST.index(one.outcome), one.by_chance), reverse=True)
    return {result.place: result for result in best_first}
