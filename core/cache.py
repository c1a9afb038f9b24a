"""A bounded store of bytes that can only make things faster: every fault in it reads as a miss.

diskcache would unpickle whatever its database marks as a pickle, and a CI cache may be shared with pull requests.
"""

from __future__ import annotations

import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path

from .errors import InputError

DEFAULT_MEGABYTES = 1024
_KEYS_PER_QUERY = 900
_REFRESH_AFTER_SECONDS = 3600  # so that a warm run writes nothing
_SCHEMA = """
CREATE TABLE IF NOT EXISTS entry (key TEXT PRIMARY KEY, checksum INTEGER, value BLOB);
CREATE TABLE IF NOT EXISTS usage (key TEXT PRIMARY KEY, size INTEGER, used REAL) WITHOUT ROWID;
"""


class Cache:
    """Safe to share between threads and processes. `problem` says why it could not be used, if so."""

    def __init__(self, folder: Path | None = None, max_bytes: int | None = None) -> None:
        self.folder = folder or default_folder()
        self.max_bytes = max_bytes or _configured_megabytes() * 2**20
        self.problem: str | None = None
        self._file = self.folder / "cache.sqlite"

    def get(self, key: str) -> bytes | None:
        return self.get_many([key]).get(key)

    def put(self, key: str, value: bytes) -> None:
        self.put_many({key: value})

    def get_many(self, keys: Iterable[str]) -> dict[str, bytes]:
        wanted, found, stale = list(keys), {}, []

        def read(database: sqlite3.Connection) -> None:
            for start in range(0, len(wanted), _KEYS_PER_QUERY):
                chunk = wanted[start : start + _KEYS_PER_QUERY]
                query = "SELECT key, checksum, value, used FROM entry JOIN usage USING (key) WHERE key IN ({})"
                for key, checksum, value, used in database.execute(query.format(",".join("?" * len(chunk))), chunk):
                    if isinstance(value, bytes) and isinstance(used, float) and checksum == _checksum(key, value):
                        found[key] = value
                        if used < time.time() - _REFRESH_AFTER_SECONDS:
                            stale.append((time.time(), key))

        if wanted and os.path.exists(self._file):
            # SQLite needs files of its own beside the database, unless told that nothing writes.
            self._use(read, "" if os.access(self.folder, os.W_OK) else "?immutable=1")
        if stale:
            self._use(lambda database: database.executemany("UPDATE usage SET used = ? WHERE key = ?", stale))
        return found

    def put_many(self, values: Mapping[str, bytes]) -> None:
        def write(database: sqlite3.Connection) -> None:
            self._prepare(database)
            entries = ((key, _checksum(key, value), value) for key, value in values.items())
            database.executemany("INSERT OR REPLACE INTO entry VALUES (?, ?, ?)", entries)
            sizes = ((key, len(value) + 3 * len(key), time.time()) for key, value in values.items())
            database.executemany("INSERT OR REPLACE INTO usage VALUES (?, ?, ?)", sizes)
            self._evict(database)

        if values:
            self._use(write)

    def _use(self, action: Callable[[sqlite3.Connection], object], options: str = "") -> None:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            address = self._file.absolute().as_uri() + options
            with closing(sqlite3.connect(address, uri=True, timeout=20)) as database, database:
                database.execute("PRAGMA synchronous = OFF")  # the checksums catch what a power cut leaves
                action(database)
        except (sqlite3.Error, OSError, UnicodeError) as error:
            code = (getattr(error, "sqlite_errorcode", None) or 0) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                self._discard()
            elif code != sqlite3.SQLITE_ERROR:  # a table that another process has yet to create
                self.problem = f"The cache in {self.folder} cannot be used ({error}); set SUITEGATE_CACHE_DIR."

    @staticmethod
    def _prepare(database: sqlite3.Connection) -> None:
        with suppress(sqlite3.OperationalError):  # changing the journal does not wait for other processes
            database.executescript("PRAGMA page_size = 16384; PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL;")
        database.executescript(_SCHEMA)

    def _evict(self, database: sqlite3.Connection) -> None:
        if database.execute("SELECT total(size) FROM usage").fetchone()[0] <= self.max_bytes:
            return
        ranked = "SELECT key, sum(size) OVER (ORDER BY used DESC, key) AS kept FROM usage"
        oldest = database.execute(f"SELECT key FROM ({ranked}) WHERE kept > ?", [self.max_bytes * 0.8]).fetchall()
        database.executemany("DELETE FROM entry WHERE key = ?", oldest)
        database.executemany("DELETE FROM usage WHERE key = ?", oldest)

    def _discard(self) -> None:
        for suffix in ("", "-wal", "-shm"):
            with suppress(OSError):
                os.unlink(f"{self._file}{suffix}")


def default_folder() -> Path:
    if configured := os.environ.get("SUITEGATE_CACHE_DIR"):
        return Path(configured)
    import platformdirs

    return platformdirs.user_cache_path("suitegate")


def _configured_megabytes() -> int:
    setting = os.environ.get("SUITEGATE_CACHE_MB") or str(DEFAULT_MEGABYTES)
    if not setting.isdecimal() or not int(setting):
        raise InputError(f"SUITEGATE_CACHE_MB is `{setting}`.", "Set it to a whole number of megabytes, such as 2048.")
    return int(setting)


def _checksum(key: str, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key.encode()))
