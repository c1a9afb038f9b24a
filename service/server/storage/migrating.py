"""Brings a database up to this version, or refuses it untouched."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy.exc import DBAPIError

from ....core.errors import InputError
from ..logs import redactor
from ..settings import Settings
from .database import Database


def open_database(settings: Settings) -> Database:
    database = Database(settings)
    try:
        settings.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with database.lock("migrations"):
            _migrate(database)
    except OSError as error:
        remedy = "Name a folder that you can write to with --data."
        raise InputError(f"Cannot use {settings.data}: {error.strerror}.", remedy) from None
    except DBAPIError as error:
        said = redactor(settings)(str(error.orig).strip())
        remedy = f"Check {database.engine.url.database if database.is_sqlite else 'SUITEGATE_DATABASE_URL'}."
        raise InputError(f"The database cannot be used: {said}", remedy) from None
    return database


def _migrate(database: Database) -> None:
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    scripts = ScriptDirectory.from_config(config)
    with database.engine.connect() as connection:
        found = set(MigrationContext.configure(connection).get_current_heads())
        if unknown := found - {script.revision for script in scripts.walk_revisions()}:
            raise InputError(
                f"The database has schema version {min(unknown)}; this suitegate knows up to "
                f"{scripts.get_current_head()}. It was left as it is.",
                "Upgrade suitegate, or give it another database.",
            )
        if database.is_sqlite:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")  # the driver would commit each table by itself
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
        connection.commit()
