"""The connection, with the little that differs between SQLite and PostgreSQL."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import sqlalchemy as sa
from sqlalchemy import event
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError

from ....core.errors import InputError
from ....core.text import printable
from ..settings import Settings
from .locks import Held, advisory_lock, file_lock

# Whoever commits past this many pages copies the journal into the database. A worker gets there first.
_FOR_WEBHOOKS = "PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 20000"
_FOR_WORKERS = "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 1000"
# By default each of DBOS's commits waits for the disk three times, and webhooks queue behind it.
_FOR_THE_QUEUE = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL"


class Database:
    """A worker's writes need not be `durable`: what a power cut takes is done again, and webhooks wait less."""

    def __init__(self, settings: Settings, *, durable: bool = True) -> None:
        self._folder = settings.folder
        self.is_sqlite = not settings.database_url
        if self.is_sqlite:
            url = sa.URL.create("sqlite", database=str(self._folder / "suitegate.sqlite"))
            self.engine = sa.create_engine(url, connect_args={"timeout": 30}, hide_parameters=True)
            pragmas = _FOR_WEBHOOKS if durable else _FOR_WORKERS
            event.listen(self.engine, "connect", _running(pragmas))
            # DBOS has a file of its own, so that its many writes never hold up a webhook.
            self.queue_url = url.set(database=str(self._folder / "queue.sqlite")).render_as_string()
            self.queue_options: dict[str, Any] = {"pool_events": [(_running(_FOR_THE_QUEUE), "connect")]}
        else:
            url = _postgresql_url(settings.database_url)
            patience = {"connect_timeout": 10}
            self.engine = sa.create_engine(url, connect_args=patience, pool_pre_ping=True, hide_parameters=True)
            self.queue_url, self.queue_options = url.render_as_string(hide_password=False), {}

    def rows(self, query: sa.Executable) -> Sequence[Any]:
        with self.engine.connect() as connection:
            return connection.execute(query).all()

    def row(self, query: sa.Executable) -> Any:
        """The first, or None."""
        return next(iter(self.rows(query)), None)

    def write(self, *statements: sa.Executable) -> int:
        """In one transaction. Returns how many rows the last statement changed."""
        with self.engine.begin() as connection:
            counted = {"preserve_rowcount": True}
            return [connection.execute(each, execution_options=counted).rowcount for each in statements][-1]

    def insert(self, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    def upsert(self, table: sa.Table, row: Mapping[str, Any]) -> sa.Executable:
        key = [column.name for column in table.primary_key]
        rest = {name: value for name, value in row.items() if name not in key}
        return self.insert(table).values(row).on_conflict_do_update(index_elements=key, set_=rest)

    def lock(self, subject: str, *, wait: bool = True) -> AbstractContextManager[Held | None]:
        """Exclude the other processes that share this database. Without `wait`, None if one of them has it."""
        if self.is_sqlite:
            return file_lock(self._folder / "suitegate.lock", subject, wait=wait)
        return advisory_lock(self.engine, subject, wait=wait)


def holding(text: str, *columns: sa.ColumnElement) -> sa.ColumnElement[bool]:
    """The condition of a search: each of its words is in one of the columns, in any letter case."""
    words = (word.removeprefix("#") for word in printable(text).split())
    texts = [sa.cast(column, sa.Text) for column in columns]
    return sa.and_(sa.true(), *(sa.or_(*(one.icontains(word, autoescape=True) for one in texts)) for word in words))


def holds(text: str, *fields: object) -> bool:
    """As `holding`, for values that are at hand."""
    joined = " ".join(map(str, fields)).casefold()
    return all(word.removeprefix("#") in joined for word in text.casefold().split())


def _running(pragmas: str) -> Callable[[Any, Any], object]:
    return lambda connection, _: connection.executescript(pragmas)


def _postgresql_url(text: str) -> sa.URL:
    try:
        url = sa.make_url(text)
        if url.get_backend_name() in ("postgresql", "postgres") and url.database and "@" not in (url.host or ""):
            return url.set(drivername="postgresql+psycopg")
    except (ArgumentError, ValueError):
        pass
    raise InputError(
        "SUITEGATE_DATABASE_URL is not a PostgreSQL address.",
        "Write postgresql://USER:PASSWORD@HOST/DATABASE, with the password percent-encoded, or unset it for SQLite.",
    )
