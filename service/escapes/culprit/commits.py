"""The commits of a branch, and one file's path through them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from ....core.git.repository import Repository
from ....core.git.snapshot import Snapshot
from ..records import CommitRef

_FORMAT = "--format=%x00%x00%H %ct %P%x00%s%x00%b"
_PLAIN = ("--no-show-signature", "--no-color", "--encoding=UTF-8", "--no-notes", "--no-relative")
_SQUASHED = re.compile(r"\s*\(#(\d{1,9})\)$")
_MERGED = re.compile(r"Merge pull request #(\d{1,9}) from ")


class Edit(NamedTuple):
    """One file in one commit. A blob is None where the file is absent."""

    path: str
    old_path: str
    old: str | None
    new: str | None


class Commit(msgspec.Struct, frozen=True):
    id: str
    parent: str | None
    time: datetime
    title: str
    body: str
    pr: int | None
    edits: list[Edit]

    @property
    def ref(self) -> CommitRef:
        return CommitRef(self.id, self.pr, self.title, self.time)

    @property
    def paths(self) -> list[str]:
        return sorted({path for edit in self.edits for path in (edit.path, edit.old_path)})


def log(repo: Repository, *args: str, paths: Sequence[str] = ()) -> list[Commit]:
    """Commits along first parents, newest first. A merge counts as one commit, with all that it brought."""
    flags = ("--first-parent", "--diff-merges=first-parent", "--raw", "--root", "-z", "--no-abbrev", "-M", "-l2000")
    output = repo.run("--literal-pathspecs", "log", *flags, *_PLAIN, _FORMAT, *args, "--", *paths)
    records = re.split(r"\0\0(?=[0-9a-f]{40,64} \d+ )", output.decode("utf-8", "backslashreplace"))
    return [_commit(record) for record in records[1:]]


def _commit(record: str) -> Commit:
    header, title, body, *raw = [*record.split("\0"), ""]
    commit, seconds, *parents = header.split()
    number = _SQUASHED.search(title) or _MERGED.match(title)
    # GitHub's merge subject names a person; the pull request's title is the next line.
    title = body.strip().partition("\n")[0] if _MERGED.match(title) else _SQUASHED.sub("", title)
    time = datetime.fromtimestamp(min(int(seconds), 2**37), UTC)
    parent = parents[0] if parents else None
    return Commit(commit, parent, time, title, body, int(number[1]) if number else None, list(_edits(raw)))


def _edits(fields: list[str]) -> Iterator[Edit]:
    remaining = iter(fields)
    for field in remaining:
        if field.lstrip("\n").startswith(":"):
            *_, old, new, status = field.split()
            old_path = next(remaining)
            path = next(remaining) if status.startswith("R") else old_path
            yield Edit(path, old_path, old if old.strip("0") else None, new if new.strip("0") else None)


def commit_at(repo: Repository, revision: str) -> Commit:
    return log(repo, "-1", revision)[0]


def is_ancestor(repo: Repository, older: str, newer: str) -> bool:
    return repo.attempt("merge-base", "--is-ancestor", "--end-of-options", older, newer).returncode == 0


def overlaid(snapshot: Snapshot, blobs: Mapping[str, str | None]) -> Snapshot:
    """A commit's files with some replaced or, for None, removed. Nothing is written to the repository."""
    result = Snapshot(snapshot.repo, snapshot.tree, snapshot.commit)
    for path, blob in blobs.items():
        if blob:
            result.files[path] = blob
        else:
            result.files.pop(path, None)
    result.key = f"{snapshot.key}+{sorted(blobs.items())}"
    return result


class Version(NamedTuple):
    """A test file at one commit. `blob` is set if it was not there yet: its first version then stands in."""

    path: str
    blob: str | None = None


class Window:
    """The commits after `good` up to `bad`, oldest first. Position -1 is `good`."""

    def __init__(self, commits: list[Commit], good: str, test: str) -> None:
        self.commits = commits
        self.good = good
        self.test = test
        self.test_edits: dict[int, Edit] = {}
        self.added_at: int | None = None
        self._versions = {len(commits) - 1: Version(test)}
        version = Version(test)
        for position in reversed(range(len(commits))):
            edit = next((edit for edit in commits[position].edits if edit.path == version.path), None)
            if edit and not version.blob:
                self.test_edits[position] = edit
                version = Version(edit.old_path, None if edit.old else edit.new)
                self.added_at = None if edit.old else position
            self._versions[position - 1] = version

    def id_at(self, position: int) -> str:
        return self.commits[position].id if position >= 0 else self.good

    def test_at(self, position: int) -> Version:
        return self._versions[position]

    def position_of(self, commit: str) -> int:
        return next(position for position, found in enumerate(self.commits) if found.id == commit)
