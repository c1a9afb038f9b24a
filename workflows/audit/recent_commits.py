"""Recent commits of the main line, with the files that each changed."""

from dataclasses import dataclass

from ...core.git.repository import Repository, split_paths

_RENAME_SEARCH = 3000  # commits


@dataclass(frozen=True)
class Commit:
    id: str
    parent: str
    time: int
    title: str
    files: tuple[str, ...]


def recent_commits(repo: Repository, tip: str, count: int) -> list[Commit]:
    """Newest first. A first commit, or the edge of a shallow clone, changes nothing that can be known."""
    options = (
        "--first-parent",
        "--diff-merges=first-parent",
        "--no-renames",
        "--name-only",
        "--no-show-signature",
        "-z",
    )
    log = repo.run("log", f"-{count}", *options, "--format=%x00%x01%H %ct %P%x00%s", tip, "--")
    commits = []
    for record in log.split(b"\0\x01")[1:]:
        header, title, *names = [*record.split(b"\0"), b""]
        commit, time, *parents = header.decode().split()
        if parents:
            files = split_paths(b"\0".join(names).removeprefix(b"\n"))
            commits.append(
                Commit(commit, parents[0], int(time), title.decode(errors="replace"), (*filter(None, files),))
            )
    return commits


def moved_to(repo: Repository, tip: str, path: str) -> str | None:
    """Where git saw a file or folder go when it was last removed."""
    start = repo.find(f"{tip}~{_RENAME_SEARCH}")
    span, literal = f"{start}..{tip}" if start else tip, f":(top,literal){path}"
    removal = repo.attempt("rev-list", "-1", span, "--", literal).stdout.decode().strip()
    if not removal:
        return None
    listing = repo.attempt("diff-tree", "-r", "-M", "-z", "--name-status", "--diff-filter=R", f"{removal}^", removal)
    fields = split_paths(listing.stdout)
    for old, new in zip(fields[1::3], fields[2::3], strict=False):
        if old == path:
            return new
        if old.startswith(f"{path}/") and new.endswith(old[len(path) :]):
            return new.removesuffix(old[len(path) :])
    return None
