"""Requests through PyGithub, with retries that cannot repeat a write.

PyGithub's own retry is off: it repeats a POST after a 5xx, which may have taken effect. Its objects are not used
either, because they hide refusals behind `False` and cannot be built from a webhook's payload.
"""

import json
import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from typing import IO, Any, TypeVar, cast

import msgspec
import requests
import urllib3
from github import Auth, Github, GithubException, RateLimitExceededException

from ...core.errors import InputError

T = TypeVar("T")

API_VERSION = "2022-11-28"
REMEDIES = {
    401: "Check that the token or the App's key is valid.",
    403: "Grant the token the permissions that docs/github-actions.md lists for this job.",
    404: "Check the name, and that the token may see the repository.",
}


class GitHubError(InputError):
    """GitHub refused a request. Repeating it will not help."""

    def __init__(self, status: int, message: str, remedy: str = "") -> None:
        super().__init__(message, remedy or REMEDIES.get(status, "Check the [github] table of the configuration."))
        self.status = status


class Unavailable(InputError):
    """GitHub kept failing, or asked for too long a wait. Every handler is safe to run again later."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "Run this again later: nothing will be done twice.")


class OverBudget(Exception):
    """A piece of work that only informs has used the requests that it was given."""


class _Uncertain(Exception):
    """A 5xx or a lost connection: the request may or may not have taken effect."""


class Pacing(msgspec.Struct, frozen=True):
    """How long to wait, in seconds."""

    pause: float = 1.0  # between writes, as GitHub asks; the unit of polling and of backing off
    attempts: int = 6
    longest_wait: float = 120  # for a rate limit
    lease: float = 300  # after which a lock's holder is taken for dead


class Transport:
    """One connection. Like PyGithub's, it must not be shared between threads."""

    def __init__(self, auth: Auth.Auth, api_url: str, pacing: Pacing) -> None:
        self.pacing = pacing
        self.skew = 0.0  # GitHub's clock minus ours
        self._allowed = math.inf
        self._requester = Github(
            auth=auth,
            base_url=api_url.rstrip("/"),
            retry=None,
            user_agent="suitegate",
            api_version=API_VERSION,
            seconds_between_requests=None,
            seconds_between_writes=pacing.pause,
        ).requester

    @contextmanager
    def budget(self, requests: int) -> Iterator[None]:
        """Within this block, one more request than these raises OverBudget."""
        self._allowed = requests
        try:
            yield
        finally:
            self._allowed = math.inf

    def call(self, verb: str, url: str, body: Any = None, **query: Any) -> Any:
        """A request that does no harm when it is repeated."""
        return self._repeating(lambda: self._send(verb, url, body, query))[1]

    def once(self, verb: str, url: str, body: Any, effect: Callable[[], T | None], patience: int = 3) -> Any | T:
        """A write that must not be repeated: after a 5xx it is sent again only if `effect` stays None.

        Lists lag behind writes, so `effect` is asked up to `patience` times.
        """
        for attempt in range(self.pacing.attempts):
            try:
                return self._send(verb, url, body, {})[1]
            except _Uncertain:
                self._back_off(attempt)
                if (found := self.poll(effect, patience)) is not None:
                    return found
        raise Unavailable(f"GitHub keeps failing on {verb} {url}.")

    def pages(self, url: str, key: str = "", **query: Any) -> Iterator[Any]:
        """The items of a paged list, fetched as they are needed."""
        query["per_page"] = 100
        while url:
            headers, data = self._repeating(lambda url=url, query=query: self._send("GET", url, None, query))
            yield from data[key] if key else data
            links = requests.utils.parse_header_links(headers.get("link", ""))
            url, query = next((link["url"] for link in links if link.get("rel") == "next"), ""), {}

    @contextmanager
    def download(self, url: str) -> Iterator[IO[bytes]]:
        """The file that `url` redirects to. The storage host must not be sent the token."""
        location = self._repeating(lambda: self._send("GET", url, None, {}))[0]["location"]
        with self._repeating(lambda: _open(location)) as response:
            response.raw.decode_content = True
            response.raw.auto_close = False  # buffered readers take a closed stream for an error
            try:
                yield cast(IO[bytes], response.raw)
            except urllib3.exceptions.HTTPError as error:
                raise Unavailable(f"The download of {url} broke off.") from error

    def poll(self, look: Callable[[], T | None], times: int) -> T | None:
        for _ in range(times - 1):
            if (found := look()) is not None:
                return found
            time.sleep(self.pacing.pause * 2)
        return look()

    def _repeating(self, request: Callable[[], T]) -> T:
        cause = None
        for attempt in range(self.pacing.attempts):
            try:
                return request()
            except _Uncertain as error:
                cause = error
                self._back_off(attempt)
        raise Unavailable(f"GitHub keeps failing: {cause}.")

    def _back_off(self, attempt: int) -> None:
        time.sleep(self.pacing.pause * min(2**attempt, 16))

    def _send(self, verb: str, url: str, body: Any, query: Mapping[str, Any]) -> tuple[dict[str, Any], Any]:
        """One request, waiting out rate limits: a limited request had no effect."""
        waited = 0.0
        for _ in range(self.pacing.attempts * 2):
            if self._allowed <= 0:
                raise OverBudget
            self._allowed -= 1
            try:
                headers, data = self._requester.requestJsonAndCheck(verb, url, dict(query), input=body)
            except (requests.RequestException, json.JSONDecodeError) as error:  # the latter: a reply was cut short
                raise _Uncertain(f"{type(error).__name__} on {verb} {url}") from error
            except GithubException as error:
                if error.status >= 500:
                    raise _Uncertain(f"{error.status} on {verb} {url}") from error
                if (wait := self._rate_limit_wait(error)) is None:
                    raise _refusal(f"{verb} {url}", error) from error
                if (waited := waited + wait) > self.pacing.longest_wait:
                    break
                time.sleep(wait)
            else:
                if "date" in headers:
                    self.skew = parsedate_to_datetime(headers["date"]).timestamp() - time.time()
                _check_answer(f"{verb} {url}", headers, data)
                return headers, data
        raise Unavailable(f"GitHub's rate limit holds for {waited:.0f} seconds or more.")

    def _rate_limit_wait(self, error: GithubException) -> float | None:
        headers = error.headers or {}
        if error.status not in (403, 429):
            return None
        if "retry-after" in headers:
            return float(headers["retry-after"])
        if headers.get("x-ratelimit-remaining") == "0":
            return max(float(headers["x-ratelimit-reset"]) - time.time() - self.skew, 0) + self.pacing.pause
        if error.status == 429 or isinstance(error, RateLimitExceededException):
            return 60 * self.pacing.pause
        return None


def _refusal(request: str, error: GithubException) -> GitHubError:
    data = error.data if isinstance(error.data, dict) else {}
    # The message of a 422 is only "Validation Failed".
    details = data.get("errors")
    said = f"{data.get('message', '')} {json.dumps(details)[:300] if details else ''}".strip()
    wanted = (error.headers or {}).get("x-accepted-github-permissions") if error.status == 403 else None
    remedy = f"Grant the token these permissions: {wanted.replace(';', ' or')}." if wanted else ""
    return GitHubError(error.status, f"GitHub refused {request}: {error.status} {said}", remedy)


def _check_answer(request: str, headers: Mapping[str, str], data: Any) -> None:
    """PyGithub takes any status below 400 for success."""
    if isinstance(data, dict) and data.get("message") == "Moved Permanently":  # a write gets a 307
        raise GitHubError(307, f"GitHub did not carry out {request}: it has moved.", "Use the repository's new name.")
    if data and "location" not in headers and headers.get("content-type", "").startswith("text/html"):
        raise GitHubError(502, f"{request} gave a web page.", "Check the API's address, and any proxy before it.")


def _open(location: str) -> requests.Response:
    # The address is a credential while it lasts, so it stays out of messages.
    try:
        response = requests.get(location, stream=True, timeout=60)
    except requests.RequestException as error:
        raise _Uncertain(f"{type(error).__name__} on a download") from None
    if response.ok:
        return response
    response.close()
    if response.status_code >= 500:
        raise _Uncertain(f"{response.status_code} on a download")
    raise GitHubError(response.status_code, f"A download was refused with {response.status_code}.")
