"""Records a run: starts the tracer in each file's processes, and judges whether it saw everything."""

import contextlib
from collections.abc import Iterable

import psutil

from ..running.attempt import Attempt
from ..running.file_status import Report
from ..running.results import FileResult
from ..running.runner import Observer
from .blind_spots import is_python
from .format import Trace
from .session import Run, Session

FIRST_LOOK_SECONDS, LOOK_EVERY_SECONDS = 0.5, 2.0


class Recorder(Observer):
    def __init__(self, session: Session) -> None:
        self.session = session
        self._runs: list[Run] = []
        self._pythons: dict[int, set[int]] = {}
        self._next_look: dict[int, float] = {}

    def environment(self, place: int, attempt: Attempt) -> dict[str, str]:
        self._pythons[place], self._next_look[place] = set(), FIRST_LOOK_SECONDS
        return self.session.environment(str(place))

    def running(self, place: int, attempt: Attempt) -> None:
        """Notes the Python processes: one that the tracer never reports was started in a way that it cannot follow."""
        if (seconds := attempt.seconds) >= self._next_look[place]:
            self._next_look[place] = seconds + min(seconds, LOOK_EVERY_SECONDS)
            with contextlib.suppress(FileNotFoundError):
                if b"\0launch\x1fyes" in (self.session.folder / str(place)).read_bytes():  # listing processes is slow
                    self._pythons[place].update(_python_descendants(attempt.process.reaper_pid))

    def ended(self, place: int, attempt: Attempt, result: FileResult, retrying: bool) -> None:
        log = self.session.read(str(place))
        (self.session.folder / str(place)).unlink(missing_ok=True)
        if self._pythons[place] - log.processes:
            log.gaps.append("one of its Python processes ran without the recorder")
        key = (result.path, result.backend or "", result.suite or "")
        skipped = [case.name for case in result.cases if case.status == "skipped"]
        self._runs.append(Run(key, log, _gap_in_run(attempt, result), skipped))

    def traces(self) -> list[Trace]:
        """Once the run is over. It ends the session."""
        try:
            return self.session.traces(self._runs)
        finally:
            self.session.close()


def _gap_in_run(attempt: Attempt, result: FileResult) -> str | None:
    if result.status not in ("passed", "flaky"):
        return f"it did not pass: {result.reason}"
    if attempt.job.selectors or Report(attempt.case_log).is_partial:
        return "only some of its tests were run"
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
