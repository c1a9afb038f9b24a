"""Deliveries, from before they are answered until they are worked off.

A row is `waiting` until its attempt is handed to DBOS, then `working`, and ends `done` or `failed`. An attempt that
is to be repeated makes it `waiting` again, so the inbox alone says what is left to do.
"""

import time
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

import msgspec
import sqlalchemy as sa

from .database import Database, holding
from .schema import deliveries

State = Literal["waiting", "working", "done", "failed"]

PATIENCE = 3 * 86_400  # seconds for which GitHub may be unavailable
MAX_FAULTS = 5
_NOTE_LIMIT = 2000


class Delivery(msgspec.Struct):
    id: str
    repository: str
    event: str
    time: float
    state: State
    attempt: int
    faults: int  # attempts that failed for a reason other than an outage
    note: str


class Arrival(NamedTuple):
    id: str
    repository: str
    event: str
    document: bytes


class Inbox:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._listing = sa.select(*(deliveries.c[name] for name in Delivery.__struct_fields__))
        insert = database.insert(deliveries)
        again = {name: insert.excluded[name] for name in ("time", "state", "faults", "due", "note")}
        self._adding = insert.on_conflict_do_update(
            index_elements=["id"],
            set_=again | {"attempt": deliveries.c.attempt + 1},
            where=deliveries.c.state == "failed",
        ).execution_options(preserve_rowcount=True)

    def add(self, delivery_id: str, repository: str, event: str, document: bytes) -> bool:
        """False for a duplicate. Delivering a failed one again gives it a new start."""
        return self.add_all([Arrival(delivery_id, repository, event, document)])[0]

    def add_all(self, arrivals: Sequence[Arrival]) -> list[bool]:
        """`add` for each, with one commit and so one wait for the disk."""
        fresh = {"state": "waiting", "attempt": 1, "faults": 0, "note": ""}
        rows = [arrival._asdict() | fresh | dict.fromkeys(("time", "due"), time.time()) for arrival in arrivals]
        new = [False] * len(rows)
        with self._database.engine.begin() as connection:
            # In the order of their ids, so that two transactions cannot wait for each other's rows.
            for position in sorted(range(len(rows)), key=lambda position: arrivals[position].id):
                new[position] = bool(connection.execute(self._adding, rows[position]).rowcount)
        return new

    def get(self, delivery_id: str) -> Delivery | None:
        return next(iter(self._list(self._listing.where(deliveries.c.id == delivery_id))), None)

    def document(self, delivery_id: str) -> bytes:
        return self._database.rows(sa.select(deliveries.c.document).where(deliveries.c.id == delivery_id))[0][0]

    def due(self, repositories: tuple[str, ...], limit: int) -> list[Delivery]:
        ready = [deliveries.c.state == "waiting", deliveries.c.due <= time.time()]
        query = self._listing.where(*ready, deliveries.c.repository.in_(repositories))
        return self._list(query.order_by(deliveries.c.due).limit(limit))

    def latest(self, state: State | None, limit: int | None, offset: int = 0, search: str = "") -> list[Delivery]:
        query = self._listing.where(deliveries.c.state == state) if state else self._listing
        query = query.where(
            holding(search, *(deliveries.c[name] for name in ("id", "repository", "event", "state", "note")))
        )
        return self._list(query.order_by(deliveries.c.time.desc()).limit(limit).offset(offset))

    def last_push(self, repository: str) -> float | None:
        pushes = [deliveries.c.repository == repository, deliveries.c.event == "push"]
        return self._database.rows(sa.select(sa.func.max(deliveries.c.time)).where(*pushes))[0][0]

    def has_unfinished(self, repository: str, event: str) -> bool:
        same = [deliveries.c.repository == repository, deliveries.c.event == event]
        return bool(self._database.rows(sa.select(deliveries.c.id).where(*same, _UNFINISHED).limit(1)))

    def counts(self) -> dict[str, int]:
        rows = self._database.rows(sa.select(deliveries.c.state, sa.func.count()).group_by(deliveries.c.state))
        return dict.fromkeys(get_args(State), 0) | dict(rows)

    def longest_wait(self) -> float:
        oldest = self._database.rows(sa.select(sa.func.min(deliveries.c.time)).where(_UNFINISHED))[0][0]
        return time.time() - oldest if oldest else 0

    def handed_over(self, *handed: Delivery) -> None:
        """In one transaction: each may keep a webhook waiting."""
        same = [deliveries.c.id == sa.bindparam("key"), deliveries.c.attempt == sa.bindparam("number")]
        update = deliveries.update().where(*same, deliveries.c.state == "waiting").values(state="working")
        if rows := [{"key": key, "number": attempt} for key, attempt in sorted((d.id, d.attempt) for d in handed)]:
            with self._database.engine.begin() as connection:
                connection.execute(update, rows)

    def finish(self, delivery: Delivery, note: str) -> None:
        self._move(delivery, state="done", note=note[:_NOTE_LIMIT])

    def put_back(self, delivery: Delivery, note: str, *, fault: bool, pause: float) -> None:
        """Try again later, after ever longer waits, unless it has been tried enough."""
        faults, now, note = delivery.faults + fault, time.time(), note[:_NOTE_LIMIT]
        if faults >= MAX_FAULTS or (not fault and now - delivery.time > PATIENCE):
            self._move(delivery, state="failed", faults=faults, note=note)
        else:
            due = now + pause * min(5 * 3 ** min(delivery.attempt - 1, 5), 900)
            self._move(delivery, state="waiting", faults=faults, note=note, attempt=delivery.attempt + 1, due=due)

    def _move(self, delivery: Delivery, **values: object) -> None:
        """Only this attempt, and only while it lasts: a step that is run again, or late, changes nothing."""
        same = [deliveries.c.id == delivery.id, deliveries.c.attempt == delivery.attempt]
        self._database.write(deliveries.update().where(*same, _UNFINISHED).values(values))

    def _list(self, query: sa.Executable) -> list[Delivery]:
        return [Delivery(*row) for row in self._database.rows(query)]


_UNFINISHED = deliveries.c.state.in_(["waiting", "working"])
