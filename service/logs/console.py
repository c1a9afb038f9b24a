"""Read a console log: the steps of a GitHub job, the runner inside them and the frameworks inside that."""

import re
from typing import TextIO

from .file_runs import FileRun
from .frameworks import OPENERS, FailedCase
from .lines import MAX_LOG, MAX_LOG_LINES, TooLong, plain_lines
from .output import Output
from .paths import looks_like_test
from .patterns import ANY_FILE_EVENT, FILE_EVENTS
from .records import FailureKind
from .tally import MAX_CASES, Tally
from .tracebacks import HEADER, Raised, root_cause

_STEP = "##[group]Run "
_ERROR = "##[error]"
_JOB_START = "Current runner version: "
_JOB_END = ("Cleaning up orphan processes", "Post job cleanup")
_EXIT_CODE = re.compile(r"Process completed with exit code (\d{1,9})")
_STEP_ENDED = re.compile(r"\](?:Process completed|The (?:operation|action|runner|job) )")
_FRAME = re.compile(r'\s*File ".*", line \d+, in ')
_FILTER = re.compile(r"(?:##\[group\]|::group::)?Filter (\S{1,100}) = (true|false)$")
_FILE_EVENT = re.compile(ANY_FILE_EVENT)
_MATTERS = re.compile(
    "|".join([r"##\[|::group::|Filter ", _JOB_START, *_JOB_END, OPENERS, ANY_FILE_EVENT]),
)
_RUNS_ONE_FILE = re.compile(
    r"(?:\w+=\S* +)*(?:timeout \S+ +|uv run +)?(?:\S*/)?(?:python[\d.]*|pytest|torchrun|mpirun|deepspeed|accelerate) "
)
_KILLED = (130, 137, 143)  # by SIGINT, SIGKILL and SIGTERM, as a shell reports them


def _crashed(errors: list[str]) -> bool:
    return any(int(code[1]) > 128 for code in map(_EXIT_CODE.match, errors) if code)


class ConsoleReader:
    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._run = FileRun(tally)
        self._step = self._command = ""
        self._step_began = self._echoing = self._job_open = False
        self._errors: list[str] = []
        self._last_line = ""
        self._failures_before_step = 0

    def read(self, text: TextIO) -> None:
        count, matters = 0, _MATTERS.match
        try:
            for lines in plain_lines(text):
                count += len(lines)
                attentive = True
                for line in lines:
                    if quoted := self._run.quoting and line[:2] in ("| ", "|"):
                        line = line[2:]
                    if attentive or matters(line) or line.endswith(HEADER):
                        (self._feed_output if quoted else self._feed)(line)
                        attentive = self._step_began or self._echoing or self._run.output.busy
                    else:
                        self._run.output.tail.append(line)
        except TooLong:
            self._tally.note(f"Only its first {MAX_LOG >> 30} GB or {MAX_LOG_LINES:,} lines were read.")
        finally:
            self._finish(count)

    def _finish(self, lines: int) -> None:
        self._end_step(last=True)
        if self._job_open:
            self._tally.note(f"It is cut off after {lines:,} lines, before the end of the job.")
        if not self._tally.report.formats and not self._tally.failure_count:
            self._tally.note(
                f"No test runner's output was recognised in its {lines:,} lines." if lines else "It is empty."
            )

    def _feed(self, line: str) -> None:
        if line.startswith(_ERROR) and self._is_marked_source(line):
            self._feed_output(line.removeprefix(_ERROR))
        elif not (self._skip_echo(line) or self._read_job(line) or self._read_runner(line)):
            self._feed_output(line)

    def _is_marked_source(self, line: str) -> bool:
        """actions/setup-python makes the runner mark a printed traceback's `raise` as an error, which fails nothing."""
        tail = self._run.output.tail
        return bool(tail and _FRAME.match(tail[-1]) and not _STEP_ENDED.search(line))

    def _feed_output(self, line: str) -> None:
        self._run.output.tail.append(line)
        self._run.output.feed(line)

    def _skip_echo(self, line: str) -> bool:
        """GitHub echoes a step's script, error messages and all, in a group. A script's own groups look alike."""
        if self._step_began:
            self._step_began = False
            self._echoing = line.strip() in (self._step, "with:", "env:") or line.startswith("shell: ")
            if self._echoing:
                self._end_step()
                self._command = self._step
                self._run.output.script = self._script()
        elif self._echoing and line.startswith(("##[endgroup]", _ERROR)):
            self._echoing = False
        return self._echoing

    def _script(self) -> str:
        files = {word.strip("'\"").partition("::")[0] for word in self._command.split() if ".py" in word}
        if len(files) == 1 and _RUNS_ONE_FILE.match(self._command) and looks_like_test(file := files.pop()):
            return "" if file.startswith("-") or "*" in file else self._tally.paths.resolve(file)
        return ""

    def _read_job(self, line: str) -> bool:
        if line.startswith(_STEP):
            self._step, self._step_began = line.removeprefix(_STEP).strip(), True
        elif line.startswith(_ERROR):
            self._add_error(line.removeprefix(_ERROR).strip())
        elif verdict := _FILTER.match(line):
            if len(self._tally.report.filters) < 1000:
                self._tally.report.filters[verdict[1]] = verdict[2] == "true"
        elif line.startswith((_JOB_START, *_JOB_END)):
            self._end_step()
            self._job_open = line.startswith(_JOB_START)
        else:
            return False
        return True

    def _add_error(self, message: str) -> None:
        if not self._errors:
            self._last_line = next(reversed(self._run.output.last_lines()), "")
        if message:
            self._errors[MAX_CASES:] = [message]

    def _read_runner(self, line: str) -> bool:
        if not _FILE_EVENT.match(line):
            return False
        runner, event, found = next((r, e, m) for r, e, pattern in FILE_EVENTS if (m := pattern.match(line)))
        between_runs = self._run.finished or not self._run.active
        if event == "planned" or (between_runs and event in ("queued", "announced", "began")):
            self._end_run()
        if handled := self._run.handle(event, found.groupdict()):
            self._tally.saw(runner)
            self._run.quoting = event == "output"
        return handled

    def _end_step(self, last: bool = False) -> None:
        output = self._run.output
        exit_code = next(filter(None, map(_EXIT_CODE.match, self._errors)), None)
        messages = [message for message in self._errors if not _EXIT_CODE.match(message)]
        exited = bool(exit_code) and int(exit_code[1]) not in _KILLED
        if self._errors and self._run.active:
            self._run.stopped([*messages, *self._errors][0], exited)
        elif self._errors and (running := output.running or self._silent_script(output, exited)):
            self._blame_running(output, running, [*messages, *self._errors][0], exited)
        self._end_run()
        if self._tally.failure_count == self._failures_before_step:
            self._explain_step(output, messages, last)
        self._command = ""
        self._errors, self._failures_before_step = [], self._tally.failure_count

    def _silent_script(self, output: Output, exited: bool) -> FailedCase | None:
        """A step that ran one test file, and was stopped before any result."""
        silent = output.script and not exited and not output.any_pass and not output.said_failed
        return FailedCase(output.script, "") if silent else None

    def _blame_running(self, output: Output, running: FailedCase, message: str, exited: bool) -> None:
        kind: FailureKind = "failed" if exited else "timeout" if "timed out" in message else "interrupted"
        stopped = Raised(message, text="\n".join(output.last_lines()))
        cause = output.raised_while_running() if exited else None
        self._tally.failed(running.path, cause or stopped, running.name, kind)

    def _explain_step(self, output: Output, messages: list[str], last: bool) -> None:
        """Record the failure of a step that no test runner reported, or that shows only a traceback."""
        paths, cause = self._tally.paths, output.cause("")
        test = paths.test_among(cause.frames)
        if not test:  # a runner's own traceback may follow that of the test, which it names
            earlier = ((paths.test_among(raised.frames), raised) for raised in reversed(output.raised))
            test, cause = next((pair for pair in earlier if pair[0] and pair[0] in cause.error), ("", cause))
        if not test and self._errors and not output.any_pass and (cause.error or _crashed(self._errors)):
            test, cause = output.script, output.cause(self._last_line or self._errors[0])
        if test and (self._errors or (last and not self._tally.report.formats)):
            self._tally.saw("traceback")
            self._tally.failed(test, cause)
        elif self._errors:
            error = next(iter(messages), "") or cause.error or self._last_line or self._errors[0]
            text = "\n".join([f"$ {self._command}" * bool(self._command), cause.text, *self._errors]).strip()
            self._tally.failed("", Raised(error, cause.frames, text), kind="step")

    def _end_run(self) -> None:
        if self._run.active:
            self._run.close()
        else:
            self._take_framework_results()
        self._run = FileRun(self._tally)

    def _take_framework_results(self) -> None:
        output, tally = self._run.output, self._tally
        cases = output.failed_cases()
        for case in cases:
            tally.failed(case.path, case.cause(), case.name)
        if unnamed := output.said_failed and not cases:
            tally.failed("", root_cause(list(output.raised)) or Raised("Tests failed; the log does not say which"))
        if output.overflowed:
            tally.note("It has more failures than are kept, so no file counts as passed.")
        elif not unnamed:  # else the failure may be any file's
            for path in output.passed:
                tally.passed(path, on_retry=path in output.retried)
            for path in output.skipped:
                tally.skipped(path)
        tally.any_pass |= output.any_pass
        for log_format in output.formats:
            tally.saw(log_format)
        if output.unfinished:
            tally.note("It ends before the test framework's summary.")
        if output.stopped_early:
            tally.note("pytest stopped early, and does not name the files that it never reached.")
