"""Follow a runner that starts one test file after another, by the events of `patterns.toml`."""

from collections.abc import Mapping

from ...core.text import plural
from .output import Output
from .tally import MAX_FILES, MAX_NAME, Tally


class FileRun:
    """One invocation of such a runner. Each `on_` method handles the event of that name."""

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self.output = Output(tally.paths)
        self._queued: dict[str, None] = {}
        self._running: dict[str, None] = {}
        self._decided: set[str] = set()
        self._failed: set[str] = set()
        self._verdicts = self._total = 0
        self._current = ""
        self._announced = self._current_ended = self._any_failed = self._all_passed = False
        self.finished = False
        self.quoting = False  # a test's output follows, with a bar before each line

    @property
    def active(self) -> bool:
        return bool(self._queued or self._running or self._decided or self._total)

    def handle(self, event: str, fields: Mapping[str, str | None]) -> bool:
        """Whether the line was the runner's, and not a test's."""
        if event == "command" and not self._announced:
            return False
        self._announced = event == "announced"
        if len(self._queued) + len(self._running) + len(self._decided) > 2 * MAX_FILES:
            self._tally.note(f"Only the first {MAX_FILES:,} test files are listed.")
            return True
        logged = fields.get("path")
        path = self._tally.paths.resolve(logged)[:MAX_NAME] if logged else self._current
        self._total = int(fields.get("total") or self._total)
        if seconds := fields.get("seconds"):
            self._tally.took(path, float(seconds))
        if handler := getattr(self, f"on_{event}", None):
            handler(path, fields)
        return True

    def on_queued(self, path: str, _: Mapping) -> None:
        self._queued[path] = None

    def on_began(self, path: str, fields: Mapping) -> None:
        if path != self._current:
            self._pass_current()
        self.on_started(path, fields)
        self.on_output(path, fields)

    on_command = on_began

    def on_started(self, path: str, _: Mapping) -> None:
        self._running[path] = None
        self._decided.discard(path)
        self._failed.discard(path)

    def on_output(self, path: str, _: Mapping) -> None:
        self._current, self._current_ended = path, False
        self.output = Output(self._tally.paths)

    def on_retrying(self, _: str, fields: Mapping) -> None:
        self.on_output("", fields)

    def on_ended(self, path: str, _: Mapping) -> None:
        self._current, self._current_ended = path, True

    def on_passed(self, path: str, _: Mapping) -> None:
        self._decide(path)
        self._tally.passed(path)

    def on_passed_on_retry(self, path: str, _: Mapping) -> None:
        self._decide(path)
        self._tally.passed(path, on_retry=True)

    def on_skipped(self, path: str, _: Mapping) -> None:
        if self._decide(path):
            self._tally.skipped(path)

    def on_not_run(self, path: str, _: Mapping) -> None:
        if self._decide(path):
            self._tally.never_ran(path)

    def on_failed(self, path: str, fields: Mapping) -> None:
        output = self._output_of(path)
        if self._fail(path):
            output.blame(self._tally, path, f"Failed: {fields.get('detail') or 'no reason given'}")

    def on_timed_out(self, path: str, fields: Mapping) -> None:
        output = self._output_of(path)
        if self._fail(path):
            output.blame(self._tally, path, f"Timed out: {fields.get('detail') or 'no limit given'}", "timeout")

    def on_finished(self, _: str, fields: Mapping) -> None:
        if fields["passed"] == fields["total"] or self._any_failed:
            self._pass_current()
        self._all_passed = fields["passed"] == fields["total"]
        self._tally.any_pass |= int(fields["passed"]) > 0
        self.finished = True

    def stopped(self, message: str, by_exit_code: bool) -> None:
        """The job's step ended with an error, which fails the files that were running."""
        for path in list(self._running):
            output = self._output_of(path)
            self._decide(path)
            self._any_failed = True
            output.blame(self._tally, path, message, "failed" if by_exit_code else "interrupted")
        self.finished |= self._any_failed

    def close(self) -> None:
        if self._current in self._running and self.output.failed_cases():
            self.on_failed(self._current, {})
        waiting = [path for path in self._queued if path not in self._decided and path not in self._running]
        missing = max(len(waiting), self._total - self._verdicts - len(self._running))
        if self._all_passed:
            return
        if self._running:
            self._tally.note(f"It ends before the result of {', '.join(list(self._running)[:5])}.")
        if self.finished:
            for path in waiting:
                self._tally.never_ran(path)
            if missing > len(waiting):
                self._tally.note(f"It does not name {plural(missing - len(waiting), 'more file')} with no result.")
        elif missing:
            self._tally.note(f"It is cut off: there is no result for {plural(missing, 'later file')}.")
        elif not self._total and not self._running:
            self._tally.note("It ends before the runner's summary.")
        if self.finished and not self._any_failed and not waiting and not missing:
            self._tally.note("The runner's summary counts a failure that the log does not show.")

    def _output_of(self, path: str) -> Output:
        return self.output if self._current in (path, "") else Output(self._tally.paths)

    def _decide(self, path: str) -> bool:
        """Whether this is the file's first verdict; a summary repeats them."""
        new = path not in self._decided
        self._verdicts += new
        self._decided.add(path)
        self._running.pop(path, None)
        if path == self._current:
            self.on_output("", {})
        return new

    def _fail(self, path: str) -> bool:
        """Whether this is the file's first failure. It outweighs a pass or a skip, which the test may have printed."""
        new = path not in self._failed
        self._decide(path)
        self._failed.add(path)
        self._any_failed = True
        return new

    def _pass_current(self) -> None:
        """Count the current file as passed: it has ended, and the runner reported no failure."""
        if self._current_ended and self._current not in self._decided:
            self.on_passed(self._current, {})
