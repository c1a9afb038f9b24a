"""The password of a service that was given none."""

import secrets

from ...core.files import decode, read_within, write_file
from .settings import Settings
from .storage.database import Database

PASSWORD_FILE = "password"


def stored_password(settings: Settings, database: Database) -> str:
    """It is made at the first start, and kept in the data folder."""
    file = settings.folder / PASSWORD_FILE
    with database.lock("password"):
        password = (
            decode(read_within(file, 1, "Delete it, or set SUITEGATE_PASSWORD.")).strip() if file.exists() else ""
        )
        if not password:
            password = secrets.token_urlsafe(24)
            file.unlink(missing_ok=True)  # an emptied file may be readable by all
            write_file(file, f"{password}\n", private=True)
    return password
