"""When scheduled runs happen, and so how long a break can stay hidden."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import pairwise

from croniter import CroniterError, croniter

from ...core.text import plural

_START = datetime(2025, 1, 1, tzinfo=UTC)
_SAMPLED_RUNS = 60


@dataclass(frozen=True)
class Schedule:
    """`crons` is empty where the schedule is kept outside the repository, as Buildkite's are."""

    crons: tuple[str, ...]
    path: str
    line: int

    @property
    def longest_wait(self) -> timedelta | None:
        return _longest_wait(self.crons)

    def next_after(self, moment: datetime) -> datetime | None:
        return min((croniter(cron, moment.astimezone(UTC)).get_next(datetime) for cron in self.crons), default=None)

    def describe(self) -> str:
        """How long a break can stay hidden, as the end of a sentence."""
        wait = self.longest_wait
        if wait is None:
            return "until a scheduled build, if the CI service has one"
        hours = round(wait / timedelta(hours=1))
        length = plural(round(hours / 24), "day") if hours >= 48 else plural(max(hours, 1), "hour")
        return f"for up to {length}, until the next scheduled run"


def is_valid(cron: str) -> bool:
    try:
        return len(cron.split()) == 5 and bool(croniter(cron, _START).get_next(datetime))
    except (CroniterError, ValueError):
        return False


@lru_cache(maxsize=256)
def _longest_wait(crons: tuple[str, ...]) -> timedelta | None:
    series = []
    for cron in crons:
        times = croniter(cron, _START)
        # Frequent runs are sampled for longer, so that a night or a weekend without any is seen.
        moments = [times.get_next(datetime) for _ in range(_SAMPLED_RUNS)]
        while moments[-1] < _START + timedelta(days=8) and len(moments) < 3000:
            moments.append(times.get_next(datetime))
        series.append(moments)
    horizon = min((moments[-1] for moments in series), default=_START)
    merged = sorted({moment for moments in series for moment in moments if moment <= horizon})
    return max((later - earlier for earlier, later in pairwise(merged)), default=None)
