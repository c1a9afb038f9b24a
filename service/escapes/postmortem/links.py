"""Links into the repository's web pages. Without an address they are plain code."""

import re
from urllib.parse import quote

from ....core.git.repository import Repository
from ....core.text import markdown_code, markdown_text
from ..records import CommitRef
from ..wording import clip, link

# Drops any user name or token from the remote's address.
_REMOTE = re.compile(
    r"(?:(?:https?|ssh)://)?(?:[^/]*@)?(?P<host>[\w.-]*github[\w.-]*)[:/](?P<name>[\w.-]+/[\w.-]+?)(?:\.git)?/?"
)


def web_address(repo: Repository) -> str:
    for remote in ("upstream", "origin"):
        address = repo.attempt("config", "--get", f"remote.{remote}.url").stdout.decode(errors="replace").strip()
        if found := _REMOTE.fullmatch(address):
            return f"https://{found['host']}/{found['name']}"
    return ""


class Links:
    def __init__(self, url: str) -> None:
        self._url = url.rstrip("/")

    def pull(self, number: int) -> str:
        return link(f"#{number}", f"{self._url}/pull/{number}")

    def commit(self, commit: str) -> str:
        return link(markdown_code(commit[:10]), f"{self._url}/commit/{commit}")

    def change(self, change: CommitRef) -> str:
        return self.pull(change.pr) if change.pr else self.commit(change.commit)

    def titled(self, change: CommitRef) -> str:
        return f"{self.change(change)} (“{markdown_text(clip(change.title, 150))}”)"

    def file(self, commit: str, path: str, line: int = 0, in_table: bool = False) -> str:
        label = markdown_code(clip(f"{path}:{line}" if line else path, 300), in_table=in_table)
        return link(label, f"{self._url}/blob/{commit}/{quote(path)}" + (f"#L{line}" if line else ""))
