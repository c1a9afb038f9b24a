"""Confirm a culprit by running the user's command on commits, in a worktree of its own."""

import os
import posixpath
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from ....core.errors import InputError
from ....core.text import plural, some
from ....suites.project import Project
from ....suites.running.process_tree import ProcessTree
from ...logs.reading import read_log
from ...logs.records import Failure
from ...logs.signatures import without_details
from .commits import Window
from .search import first_bad

SKIP = 125  # as for `git bisect run`
NOT_RUNNABLE = (126, 127)
TIMEOUT_SECONDS = 2 * 3600
_TAIL_BYTES, _LINES_SHOWN = 64 << 10, 15
_RAN_NO_TEST = re.compile(r"(?m)^(?:=+ )?(?:no tests ran|\d+ deselected) in |^Ran 0 tests|: can't open file ")
_NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")


class Bisected(NamedTuple):
    position: int | None
    text: str
    refuted: bool = False  # no commit of the window can be the culprit


class _Attempt(NamedTuple):
    status: int
    failures: list[Failure]
    tail: str  # the end of the output

    @property
    def errors(self) -> set[str]:
        return {without_details(failure.error) for failure in self.failures}

    def showing(self, test: str, error: str) -> set[str]:
        """The errors of this attempt that match `error`. Either text may be cut short, and `error` may be empty."""
        sought, name = without_details(error), posixpath.basename(test)
        if sought in self.errors:
            return {sought}
        own = {without_details(f.error) for f in self.failures if posixpath.basename(f.path) in (name, "")}
        return {found for found in own if sought.rstrip(".") in found or sought.startswith(found.rstrip("."))}

    def refusal(self, problem: str) -> InputError:
        lines = [f"  {line[:300]}" for line in self.tail.splitlines() if line.strip()][-_LINES_SHOWN:]
        said = "\n".join([", and its output ends:", *lines]) if lines else ", and prints nothing."
        return InputError(
            f"The bisect command {problem}. At the bad commit it exits with status {self.status}{said}",
            "It must run the failing test, from a fresh checkout's root.",
        )


def bisect(
    project: Project, window: Window, command: str, error: str, suspects: Sequence[int], culprit: int | None
) -> Bisected:
    """Bisect with the command. Its result replaces `culprit` only if the command showed the failure in question."""
    last = len(window.commits) - 1
    with _worktree(project, window.id_at(last)) as folder:
        trial = _Trial(project, window, command, folder)
        bad = trial.run(last)
        if bad.status in (0, SKIP):
            did = "passes" if bad.status == 0 else "skips"
            return Bisected(None, f"The bisect command {did} at the bad commit, so it confirms nothing.")
        shown = bad.showing(window.test, error)
        is_seen = bool(shown or (error and error in bad.tail))
        if not is_seen and _RAN_NO_TEST.search(bad.tail):
            raise bad.refusal("runs no test")
        wanted = shown or bad.errors

        def probe(position: int) -> bool | None:
            """Whether the commit has this error. Other errors in the same test file are ignored."""
            outcome = trial.run(position)
            status, errors = outcome.status, outcome.errors
            other = bool(status and wanted and errors and not wanted & errors)
            trial.failed_otherwise |= other
            return None if status == SKIP else bool(status) and not other

        found = first_bad(last + 1, probe, suspects)
    runs = plural(trial.count, "run")
    if not found and not is_seen:
        raise bad.refusal("fails at the good commit too, and does not show the failure sought")
    if not found:
        return Bisected(None, f"The bisect command fails in the same way at the good commit ({runs}).", refuted=True)
    if len(found) > 1:
        left = some([f"`{window.id_at(position)[:10]}`" for position in found], 5)
        return Bisected(None, f"The bisect command skipped too many commits to choose among {left} ({runs}).")
    if not is_seen:
        unseen = f"but its output does not show this failure ({runs})"
        if found[0] == culprit or (culprit is None and not bad.failures):
            return Bisected(found[0], f"The bisect command fails here and not at its parent, {unseen}.")
        start = window.id_at(found[0])[:10]
        return Bisected(None, f"The bisect command starts to fail at `{start}`, {unseen}, so it confirms nothing.")
    aside = " Some earlier commits fail with another error." if trial.failed_otherwise else ""
    return Bisected(found[0], f"The bisect command has this failure here, and not at its parent ({runs}).{aside}")


@contextmanager
def _worktree(project: Project, commit: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="suitegate-bisect-") as scratch:
        folder = Path(scratch, "tree")
        try:
            project.repo.run(*_NO_HOOKS, "worktree", "add", "--quiet", "--detach", str(folder), commit)
            yield folder
        finally:
            project.repo.attempt("worktree", "remove", "--force", "--force", str(folder))  # twice, if it is locked


class _Trial:
    def __init__(self, project: Project, window: Window, command: str, folder: Path) -> None:
        self._project, self._window, self._command, self._folder = project, window, command, folder
        self.count = 0
        self.failed_otherwise = False

    def run(self, position: int) -> _Attempt:
        self.count += 1
        commit = self._window.id_at(position)
        with self._project.progress(f"Testing {commit[:10]}", 1), tempfile.TemporaryFile() as output:
            self._check_out(position)
            status = self._execute(commit, output)
            output.seek(0)
            if status in NOT_RUNNABLE and self.count == 1:
                said = output.read(300).decode(errors="replace").strip()
                raise InputError(
                    f"The bisect command could not be started: {said}", "It runs in a fresh checkout's root."
                )
            output.seek(max(0, output.seek(0, os.SEEK_END) - _TAIL_BYTES))
            tail = output.read().decode(errors="replace")
            output.seek(0)
            failures = read_log(output, commit).failures
        return _Attempt(SKIP if status in NOT_RUNNABLE else status, failures, tail)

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

    def _execute(self, commit: str, output: IO[bytes]) -> int:
        # An editable install points at the user's own checkout, so the worktree must come before it.
        roots = [str(self._folder / root) for root in self._project.modules(self._project.snapshot(commit)).roots]
        search_path = os.pathsep.join([*roots, *filter(None, [os.environ.get("PYTHONPATH")])])
        env = {**os.environ, "PYTHONPATH": search_path, "PYTHONDONTWRITEBYTECODE": "1"}
        process = ProcessTree(["/bin/sh", "-c", self._command], env, self._folder, output)
        try:
            return process.wait(TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            return 1
        finally:
            process.stop()
            process.wait()
