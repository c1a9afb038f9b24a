"""The service's log. Secrets and control characters are kept out of it, whoever writes the line."""

import logging
from collections.abc import Callable
from urllib.parse import quote

import sqlalchemy as sa

from ...core.text import printable
from .settings import Settings

log = logging.getLogger("suitegate")


def redactor(settings: Settings, *more: str) -> Callable[[str], str]:
    secrets = {settings.webhook_secret, settings.password, settings.token, settings.app_key, *more}
    if settings.database_url:
        url = sa.make_url(settings.database_url)
        password = str(url.password or url.query.get("password", ""))
        secrets |= {password, quote(password, safe="")}
    longest_first = sorted(filter(None, secrets), key=len, reverse=True)

    def redact(text: str) -> str:
        for secret in longest_first:
            text = text.replace(secret, "***")
        return printable(text)

    return redact


def start_logging(settings: Settings, *more_secrets: str) -> None:
    redact = redactor(settings, *more_secrets)

    class Redacting(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return redact(super().format(record)).replace("\n", "\n    ")  # so that no text can forge a line

    handler = logging.StreamHandler()
    handler.setFormatter(Redacting("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("dbos").handlers = [handler]  # or DBOS adds one of its own
    log.setLevel(logging.INFO)
