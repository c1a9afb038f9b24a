"""What the service is told at its start, and the checks that it refuses to start without."""

import ipaddress
import re
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

import msgspec

from ...core.errors import InputError

Role = Literal["all", "web", "worker"]

DEMO_REPOSITORY = "demo/serving"
# Never options, which any user of the machine can read.
SECRET_VARIABLES = {
    "webhook_secret": "SUITEGATE_WEBHOOK_SECRET",
    "password": "SUITEGATE_PASSWORD",
    "token": "SUITEGATE_GITHUB_TOKEN",
    "database_url": "SUITEGATE_DATABASE_URL",
}
_REPOSITORY = re.compile(r"\w[\w-]*/(?!\.+$)[\w.-]+", re.ASCII)


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    repositories: tuple[str, ...]  # in lower case, since GitHub ignores it
    data: str
    database_url: str = ""  # empty: SQLite, in `data`
    role: Role = "all"
    host: str = "127.0.0.1"
    port: int = 8000
    github_url: str = ""
    jobs: int = 4
    pause: float = 1.0  # between writes to GitHub; every wait and retry is a multiple of it
    demo: bool = False
    webhook_secret: str = ""
    password: str = ""
    token: str = ""
    app_id: str = ""
    app_key: str = ""

    def __repr__(self) -> str:
        return f"Settings({', '.join(self.repositories)})"

    @property
    def folder(self) -> Path:
        return Path(self.data)

    @property
    def api_url(self) -> str:
        address = urlsplit(self.github_url)
        if address.netloc == "github.com" or address.netloc.endswith(".ghe.com"):
            return f"{address.scheme}://api.{address.netloc}"
        return f"{self.github_url}/api/v3"

    def without_github_credentials(self) -> "Settings":
        return msgspec.structs.replace(self, webhook_secret="", password="", token="", app_key="")


def check(settings: Settings) -> None:
    if settings.demo and not settings.password and not _is_loopback(settings.host):
        raise InputError(
            f"Anyone who reaches {settings.host} could read the demo.",
            "Set SUITEGATE_PASSWORD, or leave out --host to listen on loopback only.",
        )
    if settings.demo:
        return
    _check_addresses(settings)
    if settings.role != "worker" and not settings.webhook_secret:
        raise InputError(
            "There is no webhook secret, and unsigned webhooks are never accepted.",
            "Set SUITEGATE_WEBHOOK_SECRET to the secret that GitHub has, or look around with --demo.",
        )
    if settings.role != "web":
        _check_credentials(settings)


def _check_addresses(settings: Settings) -> None:
    if not settings.repositories:
        raise InputError("No repository is allowed.", "Name one with --repository OWNER/NAME, or try --demo.")
    if not all(map(_REPOSITORY.fullmatch, settings.repositories)):
        raise InputError(
            "A --repository is not of the form OWNER/NAME.", "Give its name, such as acme/shop, not a URL."
        )
    if not re.fullmatch(r"https?://[\w.:\[\]-]+", settings.github_url):
        raise InputError("--github-url is not a server's address.", "Give its scheme and host, with no user or path.")


def _check_credentials(settings: Settings) -> None:
    if bool(settings.app_id) != bool(settings.app_key) or bool(settings.token) == bool(settings.app_id):
        raise InputError(
            "The service needs exactly one way to act on GitHub.",
            "Give both --app-id and --app-key, or else set SUITEGATE_GITHUB_TOKEN.",
        )
    if settings.token and not re.fullmatch(r"[!-~]+", settings.token):
        raise InputError("SUITEGATE_GITHUB_TOKEN holds a space or a special character.", "Copy the token again.")
    if settings.app_key:
        import jwt

        try:
            jwt.encode({}, settings.app_key, "RS256")
        except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
            raise InputError("--app-key holds no RSA private key.", "Give the App's .pem file from GitHub.") from None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
