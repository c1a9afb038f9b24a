"""Find the runners that fail unrelated jobs far more often than the others do."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from math import exp, lgamma, log

import msgspec

from ...runs.records import Job, Run
from .known_causes import is_repeatable, known_cause

WINDOW = timedelta(hours=24)
MIN_CHANGES = 3
BY_CHANCE = 0.001  # how seldom a healthy runner would do as badly


class SickRunner(msgspec.Struct, frozen=True):
    name: str
    failed: int
    jobs: int
    changes: int  # pull requests and default-branch commits among the failed jobs
    others_failed: int
    others_jobs: int
    url: str  # of its latest failure

    @property
    def evidence(self) -> str:
        return (
            f"Within a day the runner `{self.name}` failed {self.failed} of {self.jobs} jobs, of {self.changes} "
            f"unrelated changes. Other runners failed {self.others_failed} of {self.others_jobs} such jobs."
        )


def sick_runners(runs: Iterable[Run], until: datetime) -> list[SickRunner]:
    """Judged by the day before `until`. Each is compared with the others on jobs of the same names."""
    recent = sorted((run for run in runs if timedelta() <= until - run.started <= WINDOW), key=lambda run: run.started)
    # A later attempt lists the jobs that it kept once more.
    ended = {job.url or id(job): (run, job) for run in recent for job in run.jobs if job.runner}
    jobs = [(run, job, _counts_against(job)) for run, job in ended.values() if job.conclusion != "cancelled"]
    suspects = Counter(job.runner for _, job, failed in jobs if failed)
    return [found for name, count in suspects.most_common() if count >= MIN_CHANGES for found in _judge(name, jobs)]


def _counts_against(job: Job) -> bool:
    """Whether the job failed in a way that a runner can cause."""
    failures = job.log.failures if job.log else []
    known = [(failure, known_cause(failure)) for failure in failures]
    own = (found[0].cause == "infrastructure" if found else not is_repeatable(failure) for failure, found in known)
    return job.conclusion in ("failure", "timed_out") and (any(own) or not failures)


def _judge(name: str, jobs: list[tuple[Run, Job, bool]]) -> Iterator[SickRunner]:
    own = [one for one in jobs if one[1].runner == name]
    kinds = {_kind(job) for _, job, _ in own}
    others = [failed for _, job, failed in jobs if job.runner != name and _kind(job) in kinds]
    failures = [(run, job) for run, job, failed in own if failed]
    changes = len({run.pr or run.commit for run, _ in failures})
    rate = (sum(others) + 1) / (len(others) + 2)
    # Counted by change, since one faulty change may fail any number of jobs.
    if others and changes >= MIN_CHANGES and _at_least(changes, len(own) - len(failures) + changes, rate) < BY_CHANCE:
        url = failures[-1][1].url or failures[-1][0].url
        yield SickRunner(name, len(failures), len(own), changes, sum(others), len(others), url)


def _kind(job: Job) -> str:
    """Its name without the shard's number."""
    return job.name.rstrip("0123456789/(), ")


def _at_least(count: int, tries: int, rate: float) -> float:
    """The binomial tail, in logarithms so that thousands of jobs do not overflow."""
    return sum(
        exp(lgamma(tries + 1) - lgamma(k + 1) - lgamma(tries - k + 1) + k * log(rate) + (tries - k) * log(1 - rate))
        for k in range(count, tries + 1)
    )
