"""Mutual exclusion between jobs that share nothing but the repository.

GitHub has no conditional writes, but it refuses a second label of the same name. A lock is a label that exists for
the few seconds between looking for something and creating it.
"""

import hashlib
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from .records import Label, decode
from .transport import GitHubError, Transport, Unavailable


class LabelLocks:
    def __init__(self, transport: Transport, repo_url: str) -> None:
        self._transport = transport
        self._labels = f"{repo_url}/labels"

    @contextmanager
    def __call__(self, subject: str) -> Iterator[None]:
        name = f"suitegate-lock-{digest(subject)}"
        holder = self._acquire(name)
        try:
            yield
        finally:
            self._release(name, holder)

    def _acquire(self, name: str) -> str:
        pacing, nonce = self._transport.pacing, secrets.token_hex(8)
        deadline = time.monotonic() + 2 * pacing.lease
        while time.monotonic() < deadline:
            mine = f"{nonce} {self._now():.0f}"
            try:
                self._transport.call("POST", self._labels, {"name": name, "description": mine})
                return mine
            except GitHubError as error:
                if error.status != 422:
                    raise
            while (holder := self._holder(name)) is not None and time.monotonic() < deadline:
                if holder == mine:  # our first try took effect, though it was answered with a 5xx
                    return mine
                if self._expired(holder):
                    # Under a lock of its own, or a second waiter could delete the first one's new label.
                    with self(f"{name} of {holder}"):
                        self._release(name, holder)
                time.sleep(pacing.pause * 2)
            time.sleep(pacing.pause)
        raise Unavailable(f"Other jobs kept the lock {name}.")

    def _release(self, name: str, holder: str) -> None:
        def released() -> bool | None:
            return self._holder(name) != holder or None

        if not released():
            with suppress(GitHubError):  # someone removed it by hand
                self._transport.once("DELETE", f"{self._labels}/{name}", None, released, patience=1)

    def _holder(self, name: str) -> str | None:
        try:
            return decode(self._transport.call("GET", f"{self._labels}/{name}"), Label).description or ""
        except GitHubError as error:
            if error.status != 404:
                raise
            return None

    def _expired(self, holder: str) -> bool:
        since = holder.rpartition(" ")[2]
        return not since.isdecimal() or self._now() - int(since) > self._transport.pacing.lease

    def _now(self) -> float:
        return time.time() + self._transport.skew


def digest(*parts: object) -> str:
    """A short name for `parts`, safe in a label and in an HTML comment."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
