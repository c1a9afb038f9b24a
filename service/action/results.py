"""What became of a plan's tests, by the logs of the jobs that ran at its head."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from ...suites.planning.plan import Plan, PlannedSuite
from ..escapes.runs import Job, Run

Result = Literal["failed", "never ran", "skipped", "passed"]
_WORST_FIRST: tuple[Result, ...] = ("failed", "never ran", "passed", "skipped")


def results_of(plan: Plan, runs: Sequence[Run]) -> dict[str, Result]:
    """For each file, the worst of its suites' results. `runs` are oldest first, and the newest result stands."""
    suite_count = Counter(path for suite in plan.suites for shard in suite.shards for path in shard)
    found: dict[str, list[Result]] = {path: [] for path in suite_count}
    for suite in plan.suites:
        # A pass on one runner must not stand for another, so a file with several suites goes by its jobs' names.
        own = [[job for job in run.jobs if _may_run(job, suite, plan)] for run in runs]
        for path in (path for shard in suite.shards for path in shard):
            by_run = own if suite_count[path] > 1 else [run.jobs for run in runs]
            known: list[Result | None] = [_result(path, jobs) for jobs in reversed(by_run)]
            found[path].append(next(filter(None, known), None) or "never ran")
    return {path: min(results, key=_WORST_FIRST.index) for path, results in found.items()}


def _may_run(job: Job, suite: PlannedSuite, plan: Plan) -> bool:
    """Unless the job's name fits another suite better."""

    def fit(candidate: PlannedSuite) -> tuple[int, bool]:
        named = candidate.name in job.name
        return len(candidate.name) * named, named and candidate.backend in job.name.replace(candidate.name, "")

    return fit(suite) == max(map(fit, plan.suites))


def _result(path: str, jobs: Sequence[Job]) -> Result | None:
    logs = [job.log for job in jobs if job.log]
    if any(log.failure_of(path) for log in logs):
        return "failed"
    if any(path in log.passed for log in logs):
        return "passed"
    return "skipped" if any(path in log.skipped for log in logs) else None
