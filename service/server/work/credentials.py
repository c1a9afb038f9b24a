"""The token that a job gets. An App's private key stays here, away from the processes that parse strangers' code."""

import threading
import time

from github import Auth

from ...github.transport import Pacing, Transport
from ..settings import Settings

_REUSED_FOR = 20 * 60  # a token lasts an hour, and a job at most half of one


class Credentials:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._tokens: dict[str, tuple[str, float]] = {}

    def token(self, repository: str) -> str:
        if self._settings.token:
            return self._settings.token
        with self._lock:
            if repository not in self._tokens or self._tokens[repository][1] < time.time():
                self._tokens[repository] = self._new_token(repository), time.time() + _REUSED_FOR
            return self._tokens[repository][0]

    def forget(self, repository: str) -> None:
        with self._lock:
            self._tokens.pop(repository, None)

    def _new_token(self, repository: str) -> str:
        """Good for this one repository, whatever else the App is installed on."""
        settings = self._settings
        app = Transport(Auth.AppAuth(settings.app_id, settings.app_key), settings.api_url, Pacing(settings.pause))
        installation = app.call("GET", f"/repos/{repository}/installation")["id"]
        scope = {"repositories": [repository.partition("/")[2]]}
        return app.call("POST", f"/app/installations/{installation}/access_tokens", scope)["token"]
