"""Run records: what CI did, as a file that `triage` and `postmortem` read."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated

import msgspec

from ...core.versioned import Format
from ..logs.records import Failure, LogReport

VERSION = 1

Moment = Annotated[datetime, msgspec.Meta(tz=True)]


class Job(msgspec.Struct, kw_only=True, omit_defaults=True):
    name: str
    conclusion: str = ""  # GitHub's word: success, failure, cancelled, skipped, timed_out; empty while it runs
    url: str = ""
    runner: str = ""  # the machine's name
    finished: Moment | None = None
    log: LogReport | None = None  # None: not read


class Run(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One attempt of one workflow run."""

    id: int
    commit: str  # for a pull request, its head
    started: Moment
    attempt: int = 1
    workflow: str = ""
    event: str = ""
    conclusion: str = ""
    url: str = ""
    pr: int | None = None  # None: `commit` is on the default branch
    base: str = ""  # the default-branch commit that a pull request was merged into for this run
    full: bool = False  # no path filter or selection applied
    deferred: list[str] = []  # tests that this run's plan put off for a budget
    selected: list[str] | None = None  # the affected tests, if a suitegate plan gated this run
    jobs: list[Job] = []

    @property
    def label(self) -> str:
        return f"run {self.id}" + (f", attempt {self.attempt}" if self.attempt > 1 else "")

    @property
    def main_commit(self) -> str:
        """The default-branch commit under this run, if known."""
        return self.commit if self.pr is None else self.base

    @property
    def code(self) -> tuple[str, str]:
        """A key that is equal for runs that certainly tested the same tree."""
        return self.commit, self.main_commit or f"run {self.id}"

    def vouches_for(self, workflow: str) -> bool:
        """A green full run passed its workflow's tests, whether or not its logs were read."""
        return self.full and self.conclusion == "success" and self.workflow == workflow

    def failures(self) -> Iterator[tuple[Job, Failure]]:
        return ((job, failure) for job in self.jobs if job.log for failure in job.log.failures)

    def failure_of(self, test: str) -> Failure | None:
        return next((failure for _, failure in self.failures() if failure.path == test), None)

    def passed(self, test: str) -> bool:
        return not self.failure_of(test) and any(test in job.log.passed for job in self.jobs if job.log)


class PullRequest(msgspec.Struct, kw_only=True, omit_defaults=True):
    number: int
    title: str = ""
    head: str = ""
    open: bool = False
    labels: list[str] = []
    merge_commit: str = ""


class RunRecords(msgspec.Struct, kw_only=True):
    version: int = VERSION
    url: str = ""  # the repository's web address, for links
    runs: list[Run] = []
    pulls: list[PullRequest] = []

    def in_order(self) -> list[Run]:
        return sorted(self.runs, key=lambda run: (run.started, run.id, run.attempt))

    def pull(self, number: int | None) -> PullRequest | None:
        return next((pull for pull in self.pulls if pull.number == number), None)


RUN_RECORDS = Format(RunRecords, VERSION, "file of run records", "See docs/postmortems.md for the format.", 256)


def load_runs(path: Path) -> RunRecords:
    return RUN_RECORDS.read(path)
