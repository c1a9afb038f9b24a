"""What the workers note about themselves, and how long things are kept."""

import time
from typing import NamedTuple

import sqlalchemy as sa

from . import schema
from .database import Database
from .runs import DAY

DELIVERY_DAYS, HISTORY_DAYS = 7, 90
SILENCE = 60  # seconds after which a worker is no longer counted


def note_alive(database: Database, worker: str) -> None:
    database.write(database.upsert(schema.workers, {"id": worker, "seen": time.time()}))


def living_workers(database: Database) -> list[str]:
    query = sa.select(schema.workers.c.id).where(schema.workers.c.seen >= time.time() - SILENCE)
    return [row.id for row in database.rows(query)]


def forget_worker(database: Database, worker: str) -> None:
    database.write(schema.workers.delete().where(schema.workers.c.id == worker))


class Heard(NamedTuple):
    """Between these times, by GitHub's clock, every finished run has been looked for."""

    first_start: float
    caught_up: float


def heard(database: Database, repository: str) -> Heard | None:
    row = database.row(sa.select(schema.repositories).where(schema.repositories.c.repository == repository))
    return Heard(row.first_start, row.caught_up) if row else None


def note_heard(database: Database, repository: str, span: Heard) -> None:
    database.write(database.upsert(schema.repositories, {"repository": repository, **span._asdict()}))


def prune(database: Database) -> None:
    """Incidents are kept for good, and so is any delivery that has not ended."""
    now, deliveries = time.time(), schema.deliveries
    ended = deliveries.c.state.in_(["done", "failed"])
    _delete(database, deliveries, ended, deliveries.c.time < now - DELIVERY_DAYS * DAY)
    database.write(schema.workers.delete().where(schema.workers.c.seen < now - DAY))
    database.write(schema.held_locks.delete().where(schema.held_locks.c.time < now - DAY))
    cutoff, runs, results = now - HISTORY_DAYS * DAY, schema.runs, schema.results
    # A run at a time, so that webhooks never wait behind one long deletion.
    for key in database.rows(sa.select(*runs.primary_key).where(runs.c.time < cutoff)):
        database.write(*(table.delete().filter_by(**key._asdict()) for table in (results, schema.flakes, runs)))
    for table in (schema.plans, schema.costs, schema.pulls):
        _delete(database, table, table.c.time < cutoff)


def _delete(database: Database, table: sa.Table, *conditions: sa.ColumnElement[bool]) -> None:
    """The search takes no lock, and each deletion a short one."""
    for key in database.rows(sa.select(*table.primary_key).where(*conditions)):
        database.write(table.delete().filter_by(**key._asdict()).where(*conditions))
