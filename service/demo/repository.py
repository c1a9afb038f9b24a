"""Builds the scratch repository. The workload is read as text, so this needs no torch."""

import os
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ...core.errors import InputError
from ...core.git.repository import Repository
from .history import FAKE, PULL_REQUESTS, Edit, PullRequest

PACKAGE = Path(__file__).parents[2]
TEMPLATES = Path(__file__).parent / "scratch"
_TEMPLATE_PATHS = {
    "pr-test.yml": ".github/workflows/pr-test.yml",
    "run_suite.py.in": "ci/run_suite.py",
    "fake_pool.py.in": FAKE,
    "pyproject.toml.in": "pyproject.toml",
    "suitegate.toml.in": "suitegate.toml",
}
# It puts the backend on a request window, which cannot work until the second incident's change.
_LEFT_OUT = "tests/test_prefill_request_window.py"
# The user's hooks, signing and line-ending settings have no business here.
GIT_ENVIRONMENT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def build_scratch_repository(
    folder: Path, now: datetime | None = None, more: Iterable[PullRequest] = ()
) -> dict[int, str]:
    """Make the new or empty `folder` a repository whose `main` holds every pull request of `history`, squashed.

    The last was merged an hour before `now`, and `more` follow it. Returns each one's commit, by its number.
    """
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"`{folder}` is not an empty folder.", "Name a new or empty one.")
    files = shipped_files()
    del files[_LEFT_OUT]
    files |= {path: (TEMPLATES / name).read_text("utf-8") for name, path in _TEMPLATE_PATHS.items()}
    files[".gitignore"] = "__pycache__/\n.pytest_cache/\n*.log\n"
    for pull in reversed(PULL_REQUESTS):
        _apply(files, (edit.reverse() for edit in reversed(pull.edits)))

    repo = _init(folder)
    start = (now or datetime.now(UTC)) - timedelta(hours=PULL_REQUESTS[-1].hours + 1)
    _commit(repo, folder, files, "Add the pools, the backend and their kernels", start)
    commits = {}
    for pull in [*PULL_REQUESTS, *more]:
        _apply(files, pull.edits)
        merged = start + timedelta(hours=pull.hours)
        commits[pull.number] = _commit(repo, folder, files, f"{pull.title} (#{pull.number})", merged)
    return commits


def shipped_files() -> dict[str, str]:
    """The workload as the package `serving`, and its suites under `tests/`."""
    files = {}
    for source, target in ((PACKAGE / "kernels", "serving"), (PACKAGE / "tests" / "kernels", "tests")):
        if not source.is_dir():
            raise InputError(f"The shipped workload is incomplete: `{source}` is missing.", "Install suitegate again.")
        for path in source.rglob("*.py"):
            text = path.read_text("utf-8").replace("suitegate.kernels", "serving")
            files[f"{target}/{path.relative_to(source).as_posix()}"] = text
    return files


def _apply(files: dict[str, str], edits: Iterable[Edit]) -> None:
    for path, before, after in edits:
        if before not in files[path]:
            raise InputError(
                f"The workload's {path} no longer holds {before!r}, which the demo edits.",
                "Restore it, or change service/demo/history.py to match.",
            )
        files[path] = files[path].replace(before, after)


def _init(folder: Path) -> Repository:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make `{folder}`: {error.strerror}.", "Name a folder that you can write to.") from None
    repo = Repository(folder.resolve() / ".git", folder.resolve())
    repo.run("init", "--quiet", "--initial-branch=main", env=GIT_ENVIRONMENT)
    return repo


def _commit(repo: Repository, folder: Path, files: dict[str, str], message: str, when: datetime) -> str:
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text.encode())
    identity = {"NAME": "suitegate demo", "EMAIL": "demo@example.com", "DATE": when.isoformat(timespec="seconds")}
    env = {f"GIT_{role}_{field}": value for role in ("AUTHOR", "COMMITTER") for field, value in identity.items()}
    repo.run("add", "--all", env=GIT_ENVIRONMENT)
    repo.run("commit", "--quiet", "--message", message, env=GIT_ENVIRONMENT | env)
    return repo.resolve("HEAD")
