"""Runs jobs in order, as many at once as there are GPUs for, and keeps every result whatever ends the run."""

import contextlib
import signal
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from .attempt import Attempt, unrun
from .gpus import GpuPool
from .jobs import Job
from .results import FAILED, FileResult, RunResults

POLL_SECONDS = 0.02
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Settings(msgspec.Struct, frozen=True):
    root: Path
    python: str
    commit: str | None = None
    fail_fast: bool = False
    retries: int = 0
    retries_of: dict[str, int] = {}  # for single files, in place of `retries`
    parallel: int | None = None
    """The most files at once. By default: as many as have GPUs of their own, and one without."""
    logs: Path | None = None


class Observer:
    """Follows a run. `place` is the job's index in it."""

    def environment(self, place: int, attempt: Attempt) -> dict[str, str]:
        return {}

    def started(self, place: int, attempt: Attempt) -> None: ...

    def running(self, place: int, attempt: Attempt) -> None: ...

    def ended(self, place: int, attempt: Attempt, result: FileResult, retrying: bool) -> None: ...

    def progressed(self, results: RunResults) -> None: ...

    def finished(self, results: RunResults) -> None: ...


class Runner:
    def __init__(self, jobs: Sequence[Job], settings: Settings, observers: Sequence[Observer] = ()) -> None:
        self.jobs, self.settings, self.observers = jobs, settings, observers
        self.gpus = GpuPool.visible() if any(job.gpus for job in jobs) else GpuPool([])
        self._waiting = list(range(len(jobs)))
        self._running: dict[int, Attempt] = {}
        self._results: dict[int, FileResult] = {}
        self._interrupted = False
        self._why_unrun = "the run ended before its turn"
        self._began = time.monotonic()

    def run(self) -> RunResults:
        with tempfile.TemporaryDirectory(prefix="suitegate-run-") as scratch, self._catching_signals():
            self._tell_progress()
            try:
                while self._waiting or self._running:
                    self._step(Path(scratch))
            finally:
                for attempt in self._running.values():
                    attempt.stop("not_run", "interrupted")
                for attempt in self._running.values():
                    attempt.process.wait()
            results = self._results_so_far()
            for observer in self.observers:
                observer.finished(results)
            return results

    def _step(self, scratch: Path) -> None:
        if self._interrupted:
            self._give_up("the run was interrupted")
            for attempt in self._running.values():
                attempt.stop("not_run", "interrupted")
        for place in list(self._waiting):
            if self._has_room(self.jobs[place]) and (devices := self.gpus.take(self.jobs[place].gpus)) is not None:
                self._start(place, devices, scratch)
        while self._running and not self._finish_ended():
            time.sleep(POLL_SECONDS)
            if self._interrupted:
                break

    def _has_room(self, job: Job) -> bool:
        if self.settings.parallel:
            return len(self._running) < self.settings.parallel
        # A file that was lent no GPU may still take any, or a fixed port, so it runs alone.
        lent = job.gpus and self.gpus.devices and all(attempt.devices for attempt in self._running.values())
        return bool(lent) or not self._running

    def _start(self, place: int, devices: list[str], scratch: Path) -> None:
        job = self.jobs[place]
        number = self._results[place].attempts + 1 if place in self._results else 1
        name = f"{place + 1:04}-{Path(job.path).stem[:100]}" + (f"-attempt{number}" if number > 1 else "")
        attempt = Attempt(job, number, (self.settings.logs or scratch) / f"{name}.log", scratch / f"{name}.cases")
        attempt.devices = devices
        env = self.gpus.environment(devices)
        for observer in self.observers:
            env |= observer.environment(place, attempt)
        attempt.start(self.settings.python, self.settings.root, env)
        self._waiting.remove(place)
        self._running[place] = attempt
        for observer in self.observers:
            observer.started(place, attempt)

    def _finish_ended(self) -> bool:
        ended = [place for place, attempt in self._running.items() if attempt.has_ended()]
        for place in ended:
            self._finish(place, self._running.pop(place))
        for place, attempt in self._running.items():
            for observer in self.observers:
                observer.running(place, attempt)
        return bool(ended)

    def _finish(self, place: int, attempt: Attempt) -> None:
        self.gpus.give_back(attempt.devices)
        result = self._results[place] = _after_retry(self._results.get(place), attempt.result())
        failed = result.status in FAILED
        retries = self.settings.retries_of.get(result.path, self.settings.retries)
        retrying = failed and attempt.number <= retries and not self._interrupted
        if retrying:
            self._waiting.insert(0, place)
        elif failed and self.settings.fail_fast and not self._interrupted:
            self._give_up(f"stopped after {result.path} failed")
        for observer in self.observers:
            observer.ended(place, attempt, result, retrying)
        self._tell_progress()

    def _give_up(self, reason: str) -> None:
        self._waiting.clear()
        self._why_unrun = reason

    def _tell_progress(self) -> None:
        results = self._results_so_far()
        for observer in self.observers:
            observer.progressed(results)

    def _results_so_far(self) -> RunResults:
        return RunResults(
            commit=self.settings.commit,
            interrupted=self._interrupted,
            seconds=round(time.monotonic() - self._began, 2),
            files=[self._results.get(place) or unrun(job, self._why_unrun) for place, job in enumerate(self.jobs)],
        )

    @contextlib.contextmanager
    def _catching_signals(self) -> Iterator[None]:
        def interrupt(number: int, frame: object) -> None:
            self._interrupted = True

        on_main_thread = threading.current_thread() is threading.main_thread()
        # nohup ignores SIGHUP on purpose.
        wanted = [n for n in STOP_SIGNALS if n != signal.SIGHUP or signal.getsignal(n) is not signal.SIG_IGN]
        previous = {number: signal.signal(number, interrupt) for number in wanted if on_main_thread}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)


def _after_retry(earlier: FileResult | None, latest: FileResult) -> FileResult:
    """Only a retry that passes replaces a failure; a retry that skips or is interrupted proves nothing."""
    if earlier is None or latest.status in FAILED:
        return latest
    if latest.status != "passed":
        return msgspec.structs.replace(earlier, attempts=latest.attempts)
    reason = f"passed on attempt {latest.attempts}; before that: {earlier.reason}"
    return msgspec.structs.replace(latest, status="flaky", reason=reason, output=earlier.output)
