"""What the API returns and the pages show: one repository's stored data, put together."""

import time
from collections import Counter
from datetime import datetime
from statistics import median

import msgspec
from fastapi import HTTPException

from ....core.findings import Finding, Step
from ....suites.planning.plan import Plan
from ...escapes.records import EscapeKind
from ..storage.database import Database
from ..storage.incidents import Incidents, IncidentView
from ..storage.plans import DayCost, Plans, PullSummary
from ..storage.runs import DAY, FlakyTest, Runs, TriagedRun, moment

CHART_DAYS, CHART_WEEKS = 28, 12
DEAREST = 3
_MISSES = ("deferred", "missed-by-selection")
_MONDAY = 4  # the epoch's first, in days


class PullView(msgspec.Struct):
    pull: PullSummary
    plan: Plan
    findings: list[Finding]
    chains: dict[str, list[Step]]
    runs: list[TriagedRun]


class WeekEscapes(msgspec.Struct):
    week: datetime
    escapes: dict[EscapeKind, int]


class Trends(msgspec.Struct):
    gpu: list[DayCost]
    escapes: list[WeekEscapes]


class Summary(msgspec.Struct):
    """The last `days`, in the figures that an owner reports."""

    days: int
    plans: int
    gpu_hours: float  # by the plans' estimates
    gpu_hours_saved: float  # against running everything
    incidents: int
    misses: int  # incidents whose test the culprit's plan left out or deferred
    median_repair_seconds: float | None  # from the culprit's merge to the fix
    dearest_flaky: list[FlakyTest]


class Served:
    """A repository that the service is allowed to show."""

    def __init__(self, database: Database, name: str) -> None:
        self.name = name
        self.plans, self.runs, self.incidents = Plans(database, name), Runs(database, name), Incidents(database, name)

    def pull(self, number: int) -> PullView:
        summaries, explained = self.plans.summaries(1, number=number), self.plans.explained(number)
        if not summaries or not explained:
            raise HTTPException(404, f"Pull request {number} has not been planned.")
        report, runs = explained.report, self.runs.triaged(number, summaries[0].head)
        return PullView(summaries[0], report.plan, report.findings, explained.chains, runs)

    def summary(self) -> Summary:
        first = int(time.time() // DAY) - CHART_DAYS + 1
        costs, incidents = self.plans.costs(range(first, first + CHART_DAYS)), self.incidents.since(first * DAY)
        repairs = [(one.until - one.since).total_seconds() for one in incidents if one.until]
        return Summary(
            days=CHART_DAYS,
            plans=sum(day.plans for day in costs),
            gpu_hours=sum(day.gpu_seconds for day in costs) / 3600,
            gpu_hours_saved=sum(max(day.full_gpu_seconds - day.gpu_seconds, 0) for day in costs) / 3600,
            incidents=len(incidents),
            misses=sum(one.escape in _MISSES for one in incidents),
            median_repair_seconds=median(repairs) if repairs else None,
            dearest_flaky=self.runs.flaky(DEAREST),
        )

    def incident(self, number: int) -> IncidentView:
        if found := self.incidents.get(number):
            return found
        raise HTTPException(404, f"Issue {number} is not a known incident.")

    def trends(self) -> Trends:
        today = int(time.time() // DAY)
        monday = today - (today - _MONDAY) % 7
        weeks = range(monday - 7 * (CHART_WEEKS - 1), monday + 1, 7)
        kinds: list[Counter[EscapeKind]] = [Counter() for _ in weeks]
        for incident in self.incidents.since(weeks.start * DAY):
            position = (int(incident.since.timestamp() // DAY) - weeks.start) // 7
            kinds[min(position, CHART_WEEKS - 1)][incident.escape] += 1
        escapes = [WeekEscapes(moment(week * DAY), dict(found)) for week, found in zip(weeks, kinds, strict=True)]
        return Trends(self.plans.costs(range(today - CHART_DAYS + 1, today + 1)), escapes)
