"""One attempt at one job: its process, its output and its result."""

import codecs
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from .file_status import NOTHING_COLLECTED, Report, judge
from .jobs import Job
from .process_tree import ProcessTree
from .results import FAILED, FileResult, Status

KEPT_OUTPUT_BYTES = 16_000


class Attempt:
    def __init__(self, job: Job, number: int, output: Path, case_log: Path) -> None:
        self.job, self.number, self.output, self.case_log = job, number, output, case_log
        self.devices: list[str] = []
        self._stopped_as: tuple[Status, str] | None = None
        self._file = Path(job.path)
        self._position = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def start(self, python: str, root: Path, env: dict[str, str]) -> None:
        self._file = root / self.job.path
        self.case_log.write_bytes(b"")
        self.output.write_bytes(b"")
        self._python, self._root, self._env = python, root, env
        self._began = time.monotonic()
        self._launch()

    def _launch(self) -> None:
        job, python, root = self.job, self._python, self._root
        env = job.environment(python, root, self.case_log) | self._env
        with self.output.open("ab") as output:
            self.process = ProcessTree(job.command(python, root), env, root / job.folder, output)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def has_ended(self) -> bool:
        if self.job.timeout and self.seconds > self.job.timeout:
            self.stop("timeout", f"still running after {self.job.timeout:g} s")
        if not self.process.has_ended():
            return False
        if self._is_plain_script():
            self.job = msgspec.structs.replace(self.job, style="script", arguments=[])
            self._launch()
            return False
        return True

    def _is_plain_script(self) -> bool:
        """Only pytest can tell that a file has no tests: they may be inherited, imported or generated."""
        job = self.job
        if job.style != "pytest" or not job.has_main or job.selectors or self._stopped_as:
            return False
        return self.process.wait() == NOTHING_COLLECTED and Report(self.case_log).is_empty

    def stop(self, status: Status, reason: str) -> None:
        if self._stopped_as is None and not self.process.has_ended():
            self._stopped_as = (status, reason)
            self.process.stop()

    def new_output(self) -> Iterator[str]:
        """What has been printed since this was last asked, in pieces."""
        size = self.output.stat().st_size
        with self.output.open("rb") as file:
            file.seek(self._position)
            while self._position < size and (data := file.read(1 << 20)):
                self._position += len(data)
                yield self._decoder.decode(data)

    def result(self) -> FileResult:
        exit_code, report = self.process.wait(), Report(self.case_log)
        if self._stopped_as:
            status, reason = self._stopped_as[0], self._stopped_as[1] + report.where
        else:
            status, reason = judge(self.job, exit_code, report, self._tail(), self._file)
        cut_short = report.unfinished if status == "not_run" else []
        return msgspec.structs.replace(
            unrun(self.job, reason),
            status=status,
            seconds=round(self.seconds, 2),
            exit_code=None if self._stopped_as else exit_code,
            attempts=self.number,
            cases=[case for case in report.cases if case.name not in cut_short],
            output=self._tail() if status in FAILED else "",
        )

    def _tail(self) -> str:
        with self.output.open("rb") as file:
            file.seek(max(0, self.output.stat().st_size - KEPT_OUTPUT_BYTES))
            return file.read().decode("utf-8", "replace")


def unrun(job: Job, reason: str) -> FileResult:
    return FileResult(job.path, "not_run", reason, job.selectors, job.suite, job.backend)
