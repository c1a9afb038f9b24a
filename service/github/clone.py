"""A local clone that fetches what it is asked about. It may be a depth-1 checkout or a bare mirror."""

import base64
import re
import time
from collections.abc import Callable

from ...core.errors import InputError
from ...core.git.repository import Repository, setting_variables
from .transport import Unavailable

_DEPTHS = ("--depth=100", "--depth=1000", "--unshallow")
_ABSENT = re.compile(rb"not our ref|couldn't find remote ref|unadvertised object|not a valid object")
_COMMIT_ID = re.compile(r"(?!0+$)[0-9a-f]{40}(?:[0-9a-f]{24})?")


class Clone:
    """`token` is asked for at each fetch, and reaches git through its environment alone."""

    def __init__(self, repo: Repository, url: str, token: Callable[[], str]) -> None:
        self.repo = repo
        self._url = url
        self._token = token
        self._present: set[str] = set()
        self._met: dict[tuple[str, str], str | None] = {}

    def branch(self, name: str) -> str | None:
        """The commit that a branch is at now, fetched. None if the branch is gone."""
        # Without `--heads`, GitHub sends a ref for every pull request that there ever was.
        listing = self._remote("ls-remote", "--heads", self._url, f"refs/heads/{name}") or ""
        tips = {ref: commit for commit, _, ref in (line.partition("\t") for line in listing.splitlines())}
        tip = tips.get(f"refs/heads/{name}")
        if tip is None or not self.has(tip):
            return None
        # Without a ref, the next fetch would bring this history again.
        self.repo.attempt("update-ref", f"refs/remotes/origin/{name}", tip)
        return tip

    def has(self, commit: str) -> bool:
        """Fetch a commit if need be. False if GitHub does not have it either, as after a force push."""
        if not _COMMIT_ID.fullmatch(commit):
            return False
        if commit not in self._present and self.repo.find(commit) is None:
            self._fetch([commit], _DEPTHS[0])
            if self.repo.find(commit) is None:
                return False
        self._present.add(commit)
        return True

    def need(self, commit: str) -> str:
        if not self.has(commit):
            raise InputError(f"The commit {commit[:10]} cannot be fetched.", "It may have been force-pushed away.")
        return commit

    def parents(self, commit: str) -> list[str]:
        """As the commit itself lists them, which a shallow boundary hides from other commands."""
        header = self.repo.run("cat-file", "commit", self.need(commit)).partition(b"\n\n")[0]
        return [parent.decode() for parent in re.findall(rb"^parent (\w+)$", header, re.MULTILINE)]

    def merge_base(self, first: str, second: str) -> str | None:
        """Deepens a shallow clone until the two histories meet."""
        if not (self.has(first) and self.has(second)):
            return None
        if first == second:
            return first
        if not self._met.get((first, second)):
            self._met[first, second] = self._meet(first, second)
        return self._met[first, second]

    def _meet(self, first: str, second: str) -> str | None:
        for depth in _DEPTHS:
            if (base := self.repo.merge_base(first, second)) or not self.repo.is_shallow():
                return base
            self._fetch([first, second], depth)
        return self.repo.merge_base(first, second)

    def contains(self, commit: str, ancestor: str) -> bool:
        return self.merge_base(commit, ancestor) == ancestor

    def landed(self, commit: str, tip: str) -> bool:
        """Whether a branch has itself been at `commit`: the commits of a branch merged into it do not count."""
        if commit == tip or not self.contains(tip, commit):
            return commit == tip
        later = self.repo.run("rev-list", "--first-parent", f"{commit}..{tip}").decode().split()
        return self.parents(later[-1])[:1] == [commit]

    def complete(self, tip: str) -> None:
        """Fetch the whole history."""
        if self.repo.is_shallow():
            self._fetch([tip], "--unshallow")

    def _fetch(self, commits: list[str], depth: str) -> None:
        options = ["--quiet", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no"]
        # A pack arrives whole or not at all; loose objects could leave a commit without its files.
        self._remote(
            "-c", "fetch.unpackLimit=1", "fetch", *options, *[depth] * self.repo.is_shallow(), self._url, *commits
        )

    def _remote(self, *args: str) -> str | None:
        complaint = b""
        for wait in (0, 1, 4):
            time.sleep(wait)
            done = self.repo.attempt(*args, env=credential_variables(self._url, self._token()))
            if done.returncode == 0:
                return done.stdout.decode(errors="replace")
            if _ABSENT.search(complaint := done.stderr):
                return None
        said = f"git could not fetch from {self._url}: {complaint.decode(errors='replace').strip()}"
        raise Unavailable(f"{said} {self.repo.upgrade_advice()}".strip())


def credential_variables(url: str, token: str) -> dict[str, str]:
    """The environment in which git sends `token` to `url` and the addresses below it."""
    key, basic = f"http.{url}.extraheader", base64.b64encode(f"x-access-token:{token}".encode()).decode()
    # The empty value drops the header that actions/checkout may have left: GitHub refuses two.
    return setting_variables((key, ""), (key, f"Authorization: Basic {basic}"))
