"""Confirm a culprit by running the user's command on commits, in a worktree of its own."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ...core.errors import InputError
from ...core.text import plural, some
from ...suites.project import Project
from ..logs.reading import read_log
from ..logs.signatures import without_details
from .history import Window
from .search import first_bad

SKIP = 125  # as for `git bisect run`
NOT_RUNNABLE = (126, 127)
TIMEOUT_SECONDS = 2 * 3600
_NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")


class Bisected(NamedTuple):
    position: int | None
    text: str
    refuted: bool = False  # no commit of the window can be the culprit


def bisect(project: Project, window: Window, command: str, error: str, suspects: Sequence[int]) -> Bisected:
    last = len(window.commits) - 1
    with _worktree(project, window.id_at(last)) as folder:
        trial = _Trial(project, window, command, folder)
        status, errors = trial.run(last)
        if status in (0, SKIP):
            did = "passes" if status == 0 else "skips"
            return Bisected(None, f"The bisect command {did} at the bad commit, so it confirms nothing.")
        wanted = errors & {without_details(error)} or errors

        def probe(position: int) -> bool | None:
            """With two breaks in one file, only this error counts."""
            status, errors = trial.run(position)
            other = bool(status and wanted and errors and not wanted & errors)
            trial.failed_otherwise |= other
            return None if status == SKIP else bool(status) and not other

        found = first_bad(last + 1, probe, suspects)
    runs = plural(trial.count, "run")
    if not found:
        return Bisected(None, f"The bisect command fails in the same way at the good commit ({runs}).", refuted=True)
    if len(found) > 1:
        left = some([f"`{window.id_at(position)[:10]}`" for position in found], 5)
        return Bisected(None, f"The bisect command skipped too many commits to choose among {left} ({runs}).")
    aside = " Some earlier commits fail with another error." if trial.failed_otherwise else ""
    return Bisected(found[0], f"The bisect command has this failure here, and not at its parent ({runs}).{aside}")


@contextmanager
def _worktree(project: Project, commit: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="suitegate-bisect-") as scratch:
        folder = Path(scratch, "tree")
        project.repo.run(*_NO_HOOKS, "worktree", "add", "--quiet", "--detach", str(folder), commit)
        try:
            yield folder
        finally:
            project.repo.attempt("worktree", "remove", "--force", str(folder))


class _Trial:
    def __init__(self, project: Project, window: Window, command: str, folder: Path) -> None:
        self._project, self._window, self._command, self._folder = project, window, command, folder
        self.count = 0
        self.failed_otherwise = False

    def run(self, position: int) -> tuple[int, set[str]]:
        """The command's exit status at a commit, and the errors in its output."""
        self.count += 1
        commit = self._window.id_at(position)
        with self._project.progress(f"Testing {commit[:10]}", 1), tempfile.TemporaryFile() as output:
            self._check_out(position)
            status = self._execute(commit, output.fileno())
            output.seek(0)
            if status in NOT_RUNNABLE and self.count == 1:
                said = output.read(300).decode(errors="replace").strip()
                raise InputError(
                    f"The bisect command could not be started: {said}", "It runs in a fresh checkout's root."
                )
            errors = {without_details(failure.error) for failure in read_log(output, commit).failures}
        return SKIP if status in NOT_RUNNABLE else status, errors

    def _check_out(self, position: int) -> None:
        repo, inside = self._project.repo, ("-C", str(self._folder), *_NO_HOOKS)
        repo.run(*inside, "checkout", "--quiet", "--force", "--detach", self._window.id_at(position))
        repo.run(*inside, "clean", "-ffdq")
        # The command names the test as it is called at the bad commit.
        version, target = self._window.test_at(position), self._folder / self._window.test
        if version.blob or version.path != self._window.test:
            blob = version.blob or f"{self._window.id_at(position)}:{version.path}"
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            target.write_bytes(repo.run("cat-file", "blob", blob))

    def _execute(self, commit: str, output: int) -> int:
        # An editable install points at the user's own checkout, so the worktree must come before it.
        roots = [str(self._folder / root) for root in self._project.modules(self._project.snapshot(commit)).roots]
        search_path = os.pathsep.join([*roots, *filter(None, [os.environ.get("PYTHONPATH")])])
        env = {**os.environ, "PYTHONPATH": search_path, "PYTHONDONTWRITEBYTECODE": "1"}
        process = subprocess.Popen(
            self._command,
            shell=True,
            cwd=self._folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            return process.wait(TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            return 1
        finally:
            with suppress(ProcessLookupError):  # a server that the test left behind would spoil the next run
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
