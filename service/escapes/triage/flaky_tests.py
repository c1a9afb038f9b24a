"""Find, in run records, the tests that fail by chance, how often they do, and what that costs."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from ...runs.records import Job, Run, RunRecords
from .known_causes import known_cause
from .verdicts import Evidence


class Flake(NamedTuple):
    test: str
    signature: str  # empty for a pass on retry, whose failure is not kept
    run: Run
    evidence: Evidence
    wasted: float  # runner seconds: one more try of the file, or the whole job where that had to run again


class Flakiness(msgspec.Struct):
    test: str
    flakes: int
    results: int  # the times that it passed or failed
    wasted_seconds: float


def flakes(records: RunRecords) -> Iterator[Flake]:
    same_code: dict[object, list[Run]] = defaultdict(list)
    for run in records.in_order():
        same_code[run.code].append(run)
        for job in run.jobs:
            for test, seconds in _retried(job):
                evidence = Evidence(f"It passed only on a retry in {run.label}.", job.url or run.url)
                yield Flake(test, "", run, evidence, seconds)
    for runs in same_code.values():
        for run in runs:
            for job, failure in run.failures():
                others = (other for other in runs if other is not run and _passed_like(other, run, job, failure.path))
                if failure.path and (passing := next(others, None)) and not known_cause(failure) and job.log:
                    text = f"It failed in {run.label} and passed on the same code in {passing.label}."
                    wasted = sum(job.log.seconds.values()) / len(job.log.failures)
                    yield Flake(failure.path, failure.signature, run, Evidence(text, passing.url), wasted)


def _retried(job: Job) -> list[tuple[str, float]]:
    return [(test, job.log.seconds.get(test, 0)) for test in job.log.passed_on_retry] if job.log else []


def _passed_like(other: Run, run: Run, job: Job, test: str) -> bool:
    """A pass in another job of the same workflow may be on other hardware, and shows nothing."""
    if other.workflow != run.workflow:
        return other.pr is None and other.passed(test) and not other.full
    again = (rerun for rerun in other.jobs if rerun.name == job.name)
    return any(test in rerun.log.passed if rerun.log else rerun.conclusion == "success" for rerun in again)


def flaky_tests(records: RunRecords) -> list[Flakiness]:
    """The dearest first."""
    logs = (job.log for run in records.runs for job in run.jobs if job.log)
    results = Counter(test for log in logs for test, how in log.outcomes().items() if how in ("passed", "failed"))
    found: dict[str, Flakiness] = {}
    for flake in flakes(records):
        one = found.setdefault(flake.test, Flakiness(flake.test, 0, results[flake.test], 0))
        one.flakes, one.wasted_seconds = one.flakes + 1, one.wasted_seconds + flake.wasted
    return sorted(found.values(), key=lambda one: (-one.wasted_seconds, -one.flakes))
