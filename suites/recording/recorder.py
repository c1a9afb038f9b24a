"""Records a run: starts the tracer in each file's processes, and judges whether it saw everything."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

import msgspec
import psutil

from ...core.errors import InputError
from ...core.files import write_file
from ...core.git.repository import Repository, split_paths
from ...core.git.snapshot import Snapshot
from ...core.text import some
from ..running.attempt import Attempt
from ..running.results import FileResult, RunResults
from ..running.runner import Observer
from ..running.verdict import Report, read_records
from .collecting import Collector, Locator
from .format import Recording, Trace, encode, merge
from .launches import is_python

FIRST_LOOK_SECONDS, LOOK_EVERY_SECONDS = 0.5, 2.0


class Recorder(Observer):
    def __init__(self, repo: Repository, root: Path, output: Path) -> None:
        self.repo, self.output = repo, output
        self.commit = repo.find("HEAD") or ""
        if not self.commit:
            raise InputError("A recording is tied to a commit, and this repository has none.", "Commit first.")
        if edited := self._edited():
            raise InputError(
                f"A recording is tied to a commit, but {some(edited)} differs from HEAD.", "Commit or restore it first."
            )
        self.locator = Locator(root, Snapshot.of(repo, self.commit).files)
        self.recording = Recording(commit=self.commit, traces=[])
        self._traces: list[Trace] = []
        self._pythons: dict[int, set[int]] = {}
        self._next_look: dict[int, float] = {}
        if not output.exists():  # better refused now than after hours of tests
            write_file(output, encode(self.recording))

    def environment(self, place: int, attempt: Attempt) -> dict[str, str]:
        log = _log_of(attempt)
        log.write_bytes(b"")
        Path(f"{log}.names").write_text("/".join(self.locator.names), "utf-8", "surrogateescape")
        self._pythons[place], self._next_look[place] = set(), FIRST_LOOK_SECONDS
        return {"SUITEGATE_TRACE_LOG": str(log)}

    def running(self, place: int, attempt: Attempt) -> None:
        """Notes the Python processes: one that the tracer never reports was started in a way that it cannot follow."""
        if (seconds := attempt.seconds) >= self._next_look[place]:
            self._next_look[place] = seconds + min(seconds, LOOK_EVERY_SECONDS)
            with contextlib.suppress(FileNotFoundError):
                if b"\0launch\x1fyes" in _log_of(attempt).read_bytes():  # listing processes is slow
                    self._pythons[place].update(_python_descendants(attempt.process.keeper_pid))

    def ended(self, place: int, attempt: Attempt, result: FileResult, retrying: bool) -> None:
        log = _log_of(attempt)
        collector = Collector(self.locator, read_records(log) if log.exists() else [("lost", "its log was lost")])
        if self._pythons[place] - collector.processes:
            collector.gaps.append("one of its Python processes ran without the recorder")
        key = (result.path, result.backend or "", result.suite or "")
        self._traces.append(collector.trace(key, _gap_in_run(attempt, result)))
        log.unlink(missing_ok=True)

    def finished(self, results: RunResults) -> None:
        traces = self._traces
        if edited := [path for path in self._edited() if path.endswith(".py")]:
            gap = f"{some(edited)} changed during the run"
            traces = [msgspec.structs.replace(trace, gap=gap) for trace in traces]
        self.recording = merge(self.commit, traces)
        write_file(self.output, encode(self.recording))

    def _edited(self) -> list[str]:
        return split_paths(
            self.repo.run("diff", "--name-only", "--ignore-submodules=untracked", "-z", self.commit, "--")
        )


def _log_of(attempt: Attempt) -> Path:
    return attempt.case_log.with_suffix(".trace")


def _gap_in_run(attempt: Attempt, result: FileResult) -> str | None:
    if result.status not in ("passed", "flaky"):
        return f"it did not pass: {result.reason}"
    if attempt.job.selectors or Report(attempt.case_log).is_partial:
        return "only some of its tests were run"
    if skipped := [case.name for case in result.cases if case.status == "skipped"]:
        return f"it skipped {some(skipped, 1)}, which may run another time"
    if len(attempt.devices) < attempt.job.gpus:
        return f"it ran with {len(attempt.devices)} of the {attempt.job.gpus} GPUs that its suite has"
    return None


def _python_descendants(pid: int) -> Iterable[int]:
    with contextlib.suppress(psutil.Error):
        for process in psutil.Process(pid).children(recursive=True):
            with contextlib.suppress(psutil.Error, OSError):
                # Between fork and exec, any child of a Python process looks like its parent.
                parent = process.parent()
                if is_python(process.exe()) and parent and parent.cmdline() != process.cmdline():
                    yield process.pid
