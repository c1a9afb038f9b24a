"""One repository's pull requests, the latest plan of each, and what their plans have cost."""

from datetime import datetime

import msgspec
import sqlalchemy as sa

from ....core.findings import Step
from ....core.text import printable
from ...github.records import Pull
from ...reports.report import Report
from .database import Database, holding
from .runs import DAY, moment
from .schema import costs, plans, pulls


class Explained(msgspec.Struct):
    report: Report
    chains: dict[str, list[Step]]  # from each test to what changed


class PullSummary(msgspec.Struct):
    number: int
    title: str
    author: str
    state: str  # open, merged or closed
    url: str
    head: str
    planned: datetime
    running: int  # test files
    known: int
    errors: int
    gpu_seconds: float
    full_gpu_seconds: float


class DayCost(msgspec.Struct):
    day: datetime
    plans: int
    gpu_seconds: float
    full_gpu_seconds: float


class Plans:
    def __init__(self, database: Database, repository: str) -> None:
        self._database = database
        self._repository = repository

    def add(self, pull: Pull, explained: Explained, when: float) -> None:
        report, key = explained.report, {"repository": self._repository, "pull": pull.number}
        stamp = {"head": report.head, "time": when}
        totals = {
            "running": len(report.plan.paths("run")),
            "known": report.plan.known_tests,
            "errors": sum(finding.level == "error" for finding in report.findings),
            "gpu_seconds": report.plan.gpu_seconds,
            "full_gpu_seconds": report.plan.full_gpu_seconds,
        }
        plan = key | stamp | totals | {"inputs": "", "document": msgspec.json.encode(explained)}
        upsert = self._database.upsert
        cost = {name: totals[name] for name in ("gpu_seconds", "full_gpu_seconds")}
        # A head counts once, on the day that it was first planned, and a day that is over does not change.
        counted = self._database.insert(costs).values(key | stamp | cost)
        counted = counted.on_conflict_do_update(
            index_elements=[*key, "head"], set_=cost, where=costs.c.time >= when // DAY * DAY
        )
        replaced = plans.delete().filter_by(**key).where(plans.c.head != report.head)
        self._database.write(counted, replaced, upsert(plans, plan), upsert(pulls, key | stamp | _described(pull)))

    def explain(self, pull: Pull, explained: Explained, when: float) -> None:
        """Add the chains to the plan that was made at `when`, unless another has replaced it."""
        same = {"repository": self._repository, "pull": pull.number, "time": when}
        self._database.write(plans.update().filter_by(**same).values(document=msgspec.json.encode(explained)))

    def posted(self, pull: Pull, inputs: str) -> None:
        """`inputs` stands for all that the plan was made from: while they hold, there is no need for another."""
        same = {"repository": self._repository, "pull": pull.number, "head": pull.head.sha}
        self._database.write(plans.update().filter_by(**same).values(inputs=inputs))

    def describe(self, pull: Pull) -> None:
        same = [pulls.c.repository == self._repository, pulls.c.pull == pull.number]
        self._database.write(pulls.update().where(*same).values(_described(pull)))

    def inputs(self, number: int) -> str | None:
        row = self._database.row(self._latest(plans.c.inputs).where(pulls.c.pull == number))
        return row.inputs if row else None

    def explained(self, number: int) -> Explained | None:
        row = self._database.row(self._latest(plans.c.document).where(pulls.c.pull == number))
        return msgspec.json.decode(row.document, type=Explained) if row else None

    def summaries(
        self, limit: int | None, offset: int = 0, *, number: int | None = None, search: str = ""
    ) -> list[PullSummary]:
        """The latest to be planned first."""
        about = [pulls.c[name] for name in ("title", "author", "state", "url", "head")]
        totals = [plans.c[name] for name in ("running", "known", "errors", "gpu_seconds", "full_gpu_seconds")]
        query = self._latest(pulls.c.pull.label("number"), plans.c.time.label("planned"), *about, *totals)
        query = query if number is None else query.where(pulls.c.pull == number)
        query = query.where(holding(search, pulls.c.pull, pulls.c.title, pulls.c.author, pulls.c.state))
        rows = self._database.rows(query.order_by(plans.c.time.desc()).limit(limit).offset(offset))
        return [msgspec.structs.replace(PullSummary(**row._asdict()), planned=moment(row.planned)) for row in rows]

    def costs(self, days: range) -> list[DayCost]:
        """For each UTC day, counted from the epoch: what its plans ask for, and what running everything would."""
        found = {day: DayCost(moment(day * DAY), 0, 0, 0) for day in days}
        query = sa.select(costs.c.time, costs.c.gpu_seconds, costs.c.full_gpu_seconds)
        query = query.where(costs.c.repository == self._repository, costs.c.time >= days.start * DAY)
        for when, planned, full in self._database.rows(query):
            if cost := found.get(int(when // DAY)):
                cost.plans += 1
                cost.gpu_seconds += planned
                cost.full_gpu_seconds += full
        return list(found.values())

    def _latest(self, *columns: sa.ColumnElement) -> sa.Select:
        same = sa.and_(*(plans.c[name] == pulls.c[name] for name in ("repository", "pull", "head")))
        return sa.select(*columns).join_from(pulls, plans, same).where(pulls.c.repository == self._repository)


def _described(pull: Pull) -> dict[str, str]:
    return {
        "title": printable(pull.title),
        "author": pull.user.login if pull.user else "",
        "state": "merged" if pull.merged_at else pull.state,
        "url": pull.html_url,
    }
