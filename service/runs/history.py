"""What past runs say about each test: how long it takes, and how often it fails."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import median

from ..logs.records import LogReport
from .records import RunRecords

_RECENT = 20
_PRIOR_PASSES = 10  # so that one failure in one run is not taken for certainty


def durations(records: RunRecords) -> dict[str, float]:
    """The median of the latest passes; a failure stops early, or at its timeout."""
    seen = defaultdict(list)
    for log in _logs(records, trusted=True):
        for path in log.seconds.keys() & log.passed:
            seen[path].append(log.seconds[path])
    return {path: median(seconds[-_RECENT:]) for path, seconds in seen.items()}


def failure_rates(records: RunRecords) -> dict[str, float]:
    passes, failures = Counter[str](), Counter[str]()
    for log in _logs(records, trusted=False):
        passes.update(log.passed)
        failures.update({failure.path for failure in log.failures if failure.path})
    return {path: count / (count + passes[path] + _PRIOR_PASSES) for path, count in failures.items()}


def _logs(records: RunRecords, trusted: bool) -> Iterator[LogReport]:
    """The jobs' logs. `trusted` leaves out pull requests, which could forge a duration to evade a budget."""
    runs = [run for run in records.in_order() if run.pr is None or not trusted]
    return (job.log for run in runs for job in run.jobs if job.log)
