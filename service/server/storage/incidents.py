"""A copy of one repository's incidents, for the dashboard. Their GitHub issues are the originals."""

import time
from datetime import datetime
from itertools import compress

import msgspec
import sqlalchemy as sa

from ...escapes.incident import Tracked
from ...escapes.postmortem.report import postmortem_title
from ...escapes.records import CommitRef, EscapeKind, Event, Postmortem
from .database import Database, holds
from .runs import moment
from .schema import incidents


class IncidentView(msgspec.Struct, kw_only=True):
    number: int
    url: str
    open: bool
    title: str
    since: datetime  # the culprit's merge; without one, when the service first saw the incident
    until: datetime | None
    tests: list[str]
    error: str
    pulls: list[int]
    escape: EscapeKind
    culprit: CommitRef | None
    timeline: list[Event]
    markdown: str
    signature: str
    hidden: list[str]  # test files that never ran behind the failure


class Incidents:
    def __init__(self, database: Database, repository: str) -> None:
        self._database = database
        self._repository = repository

    def keep(self, tracked: Tracked, postmortem: Postmortem | None = None, began: float | None = None) -> None:
        """Without a postmortem, the stored one stays. `began` counts only for an incident that is new here."""
        news: dict[str, object] = {"document": msgspec.json.encode(tracked)}
        if postmortem:
            news["postmortem"] = msgspec.json.encode(postmortem)
            if since := postmortem.impact.broken_since:
                news["time"] = since.timestamp()
        key = {"repository": self._repository, "issue": tracked.number}
        statement = self._database.insert(incidents).values(key | {"time": began or time.time()} | news)
        self._database.write(statement.on_conflict_do_update(index_elements=list(key), set_=news))

    def latest(self, limit: int, offset: int = 0, search: str = "") -> list[IncidentView]:
        if search:
            views = self._views(self._all())
            words = (
                holds(search, v.number, v.title, *v.tests, v.error, v.escape, "ongoing" if v.open else "over")
                for v in views
            )
            return list(compress(views, words))[offset : offset + limit]
        return self._views(self._all().limit(limit).offset(offset))

    def since(self, start: float) -> list[IncidentView]:
        return self._views(self._all().where(incidents.c.time >= start))

    def get(self, number: int) -> IncidentView | None:
        return next(iter(self._views(self._all().where(incidents.c.issue == number))), None)

    def _all(self) -> sa.Select:
        return sa.select(incidents).where(incidents.c.repository == self._repository).order_by(incidents.c.time.desc())

    def _views(self, query: sa.Select) -> list[IncidentView]:
        return [_view(row) for row in self._database.rows(query)]


def _view(row: sa.Row) -> IncidentView:
    tracked = msgspec.json.decode(row.document, type=Tracked)
    found = msgspec.json.decode(row.postmortem, type=Postmortem) if row.postmortem else None
    failure, culprit = tracked.state.failure, found.culprit if found else None
    return IncidentView(
        number=tracked.number,
        url=tracked.url,
        open=tracked.open,
        title=postmortem_title(found).removeprefix("Postmortem: ") if found else f"{failure.path} fails",
        since=moment(row.time),
        until=found.impact.broken_until if found and found.impact.fixed and not tracked.open else None,
        tests=tracked.state.tests,
        error=failure.error,
        pulls=tracked.state.pulls,
        escape=found.escape.kind if found and found.escape else "unknown",
        culprit=CommitRef(culprit.commit, culprit.pr, culprit.title, culprit.time) if culprit else None,
        timeline=found.timeline if found else [],
        markdown=tracked.text,
        signature=tracked.state.signature,
        hidden=found.impact.hidden if found else [],
    )
