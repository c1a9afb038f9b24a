"""One attempt at one job: its process, its output and its result."""

import codecs
import contextlib
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from .jobs import Job
from .results import FAILED, FileResult, Status
from .verdict import Report, judge

KEEPER = Path(__file__).with_name("keeper.py")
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
        env = self.job.environment(python, root, self.case_log) | env
        order = {"argv": self.job.command(python, root), "env": env}
        with self.output.open("wb") as output:
            # A session of its own keeps the terminal's Ctrl-C for the runner, which then ends the files in order.
            self.keeper = subprocess.Popen(
                [sys.executable, "-P", KEEPER],
                cwd=root / self.job.folder,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        self._began = time.monotonic()
        assert self.keeper.stdin
        with contextlib.suppress(BrokenPipeError), self.keeper.stdin as pipe:
            pipe.write(json.dumps(order).encode())

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def has_ended(self) -> bool:
        if self.job.timeout and self.seconds > self.job.timeout:
            self.stop("timeout", f"still running after {self.job.timeout:g} s")
        return self.keeper.poll() is not None

    def stop(self, status: Status, reason: str) -> None:
        if self._stopped_as is None and self.keeper.poll() is None:
            self._stopped_as = (status, reason)
            self.keeper.terminate()

    def new_output(self) -> Iterator[str]:
        """What has been printed since this was last asked, in pieces."""
        size = self.output.stat().st_size
        with self.output.open("rb") as file:
            file.seek(self._position)
            while self._position < size and (data := file.read(1 << 20)):
                self._position += len(data)
                yield self._decoder.decode(data)

    def result(self) -> FileResult:
        exit_code, report = self.keeper.wait(), Report(self.case_log)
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
