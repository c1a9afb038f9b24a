"""One repository's runs, with each test's results and the evidence of flakiness."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, Literal

import msgspec
import sqlalchemy as sa

from ....core.text import printable
from ...escapes.triage.flaky_tests import flakes as find_flakes
from ...escapes.triage.sick_runners import SickRunner, sick_runners
from ...escapes.triage.verdicts import Triage
from ...logs.records import Outcome
from ...runs.records import RUN_RECORDS, Job, Run, RunRecords
from .database import Database, holding
from .schema import flakes, pulls, results, runs

StoredOutcome = Literal[Outcome, "passed on retry"]

MAX_BYTES = RUN_RECORDS.mebibytes << 20
DAY = 86_400
RECENT_DAYS = 30
MAX_TELLING, MAX_LATEST = 500, 100  # runs that one triage or plan reads
REVISED_DAYS, MAX_REVISED = 7, 20  # which verdicts one new run may change
_PATH_LIMIT = 500  # PostgreSQL cannot index much more


class Result(msgspec.Struct):
    run: int
    attempt: int
    job: str
    outcome: StoredOutcome
    seconds: float | None
    url: str
    time: datetime


class FlakyTest(msgspec.Struct):
    test: str
    flakes: int
    results: int  # the times that it passed or failed
    seconds: float | None  # the mean of its passes
    wasted_seconds: float  # of runners
    last: datetime
    evidence: str
    url: str
    outcomes: list[StoredOutcome]  # the latest, oldest first


class TriagedRun(msgspec.Struct):
    run: int
    attempt: int
    head: str
    time: datetime
    triage: Triage
    outdated: str = ""  # why these failures no longer stand


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


class Runs:
    def __init__(self, database: Database, repository: str) -> None:
        self._database = database
        self._repository = repository
        self._ours = runs.c.repository == repository

    def add(self, run: Run) -> None:
        # Two runs of one commit may each be the other's evidence.
        with self._database.lock(f"runs of {self._repository} at {run.commit}"):
            others = [r for r in self._load(runs.c.head == run.commit) if (r.id, r.attempt) != (run.id, run.attempt)]
            flaky = [
                self._stamp(flake.run)
                | {
                    "test": _path(flake.test),
                    "evidence": printable(flake.evidence.text),
                    "url": flake.evidence.url,
                    "wasted": flake.wasted,
                }
                for flake in find_flakes(RunRecords(runs=[*others, run]))
            ]
            rows = [self._stamp(run) | row | {"position": position} for position, row in enumerate(_results(run))]
            troubled = any(row["outcome"] in ("failed", "passed on retry") for row in rows)
            about = {"head": run.commit, "pull": run.pr, "troubled": troubled, "document": msgspec.json.encode(run)}
            with self._database.engine.begin() as connection:
                connection.execute(self._database.upsert(runs, self._stamp(run) | about))
                for table, new in ((results, rows), (flakes, flaky)):
                    if new:
                        connection.execute(self._database.insert(table).on_conflict_do_nothing(), new)

    def get(self, run_id: int, attempt: int) -> Run | None:
        return next(iter(self._load(runs.c.run == run_id, runs.c.attempt == attempt)), None)

    def stored_since(self, since: float) -> set[tuple[int, int]]:
        query = sa.select(runs.c.run, runs.c.attempt).where(self._ours, runs.c.time >= since)
        return {(run, attempt) for run, attempt in self._database.rows(query)}

    def telling(self) -> list[Run]:
        """The default branch's runs and those of commits where a test failed; then the latest, for durations."""
        troubled = sa.select(runs.c.head).where(self._ours, runs.c.troubled).correlate(None)
        wanted = sa.or_(runs.c.pull.is_(None), runs.c.head.in_(troubled))
        recent = runs.c.time >= time.time() - RECENT_DAYS * DAY
        return self._load(recent, wanted, limit=MAX_TELLING) + self._load(recent, ~wanted, limit=MAX_LATEST)

    def export(self, url: str, days: int) -> Iterator[bytes]:
        """A file of run records, newest first, that stops short of the size that its readers refuse."""
        opening, closing = msgspec.json.encode(RunRecords(url=url)).split(b'"runs":[]')
        yield opening + b'"runs":['
        query = sa.select(runs.c.run, runs.c.attempt).where(self._ours, runs.c.time >= time.time() - days * DAY)
        room, separator = MAX_BYTES - 4096, b""
        for run, attempt in self._database.rows(query.order_by(runs.c.time.desc())):
            same = [self._ours, runs.c.run == run, runs.c.attempt == attempt]
            if row := self._database.row(sa.select(runs.c.document).where(*same)):
                if (room := room - len(row.document) - 1) < 0:
                    break
                yield separator + row.document
                separator = b","
        yield b"]" + closing

    def set_triage(self, run: Run, triage: Triage) -> None:
        same = [self._ours, runs.c.run == run.id, runs.c.attempt == run.attempt]
        self._database.write(runs.update().where(*same).values(triage=msgspec.json.encode(triage)))

    def triaged(self, pull: int, head: str | None) -> list[TriagedRun]:
        """The latest first. `head` is the pull request's, if it is known."""
        columns = [runs.c.run, runs.c.attempt, runs.c.head, runs.c.time, runs.c.triage]
        query = (
            sa.select(*columns)
            .where(self._ours, runs.c.pull == pull)
            .order_by(runs.c.time.desc(), runs.c.attempt.desc())
        )
        rows = self._database.rows(query)
        head = head or next((row.head for row in rows), "")
        at_head = self._load(runs.c.pull == pull, runs.c.head == head) if any(row.triage for row in rows) else []
        return [
            TriagedRun(
                run,
                attempt,
                commit,
                moment(when),
                msgspec.json.decode(triage, type=Triage),
                _outdated(run, attempt, at_head),
            )
            for run, attempt, commit, when, triage in rows
            if triage
        ]

    def to_revise(self, news: Run) -> list[Run]:
        """The red runs, of open pull requests' heads, on which another run may shed light."""
        ended = sa.select(pulls.c.pull).where(pulls.c.repository == self._repository, pulls.c.pull == runs.c.pull)
        ended = ended.where(sa.or_(pulls.c.state != "open", pulls.c.head != runs.c.head))
        wanted = [
            runs.c.pull.is_not(None),
            runs.c.troubled,
            runs.c.run != news.id,
            runs.c.time >= time.time() - REVISED_DAYS * DAY,
        ]
        own = sa.and_(runs.c.head == news.commit, runs.c.attempt < news.attempt)
        found = self._load(sa.or_(own, sa.and_(*wanted, ~ended.exists())), limit=MAX_TELLING)
        return [run for run in found if run.pr and _sheds_light(news, run)][:MAX_REVISED]

    def results_of(self, test: str, limit: int, offset: int = 0, search: str = "") -> list[Result]:
        query = sa.select(*(results.c[name] for name in Result.__struct_fields__))
        query = query.where(results.c.repository == self._repository, results.c.test == _path(test))
        query = query.where(holding(search, results.c.job, results.c.outcome, results.c.run))
        rows = self._database.rows(
            query.order_by(results.c.time.desc(), results.c.attempt.desc()).limit(limit).offset(offset)
        )
        return [msgspec.structs.replace(Result(*row), time=moment(row.time)) for row in rows]

    def flaky(self, limit: int, offset: int = 0, search: str = "") -> list[FlakyTest]:
        """The tests that failed by chance in the last `RECENT_DAYS`, the dearest first."""
        since = time.time() - RECENT_DAYS * DAY
        query = sa.select(flakes).where(flakes.c.repository == self._repository, flakes.c.time >= since)
        by_test: dict[str, list[sa.Row]] = {}
        for row in self._database.rows(query.where(holding(search, flakes.c.test)).order_by(flakes.c.time.desc())):
            by_test.setdefault(row.test, []).append(row)
        ranked = sorted(by_test.values(), key=lambda rows: (_wasted(rows), len(rows)), reverse=True)
        return [self._flaky_test(rows, since) for rows in ranked[offset : offset + limit]]

    def sick_runners(self) -> list[SickRunner]:
        now = time.time()
        return sick_runners(self._load(runs.c.time >= now - DAY, limit=MAX_TELLING), moment(now))

    def flaky_count(self) -> int:
        recent = [flakes.c.repository == self._repository, flakes.c.time >= time.time() - RECENT_DAYS * DAY]
        return self._database.rows(sa.select(sa.func.count(flakes.c.test.distinct())).where(*recent))[0][0]

    def count(self) -> int:
        recent = runs.c.time >= time.time() - RECENT_DAYS * DAY
        return self._database.rows(sa.select(sa.func.count()).where(self._ours, recent))[0][0]

    def _flaky_test(self, rows: list[sa.Row], since: float) -> FlakyTest:
        last = rows[0]
        query = sa.select(sa.func.count(), sa.func.avg(sa.case((results.c.outcome == "passed", results.c.seconds))))
        ran = [results.c.outcome.not_in(["skipped", "never ran"]), results.c.time >= since]
        count, seconds = self._database.rows(
            query.where(results.c.repository == self._repository, results.c.test == last.test, *ran)
        )[0]
        outcomes: list[StoredOutcome] = [result.outcome for result in reversed(self.results_of(last.test, 30))]
        return FlakyTest(
            last.test, len(rows), count, seconds, _wasted(rows), moment(last.time), last.evidence, last.url, outcomes
        )

    def _stamp(self, run: Run) -> dict[str, object]:
        return {"repository": self._repository, "run": run.id, "attempt": run.attempt, "time": run.started.timestamp()}

    def _load(self, *conditions: sa.ColumnElement[bool], limit: int | None = None) -> list[Run]:
        query = sa.select(runs.c.document).where(self._ours, *conditions).order_by(runs.c.time.desc()).limit(limit)
        return [msgspec.json.decode(document, type=Run) for (document,) in self._database.rows(query)]


def _wasted(rows: list[sa.Row]) -> float:
    return sum(row.wasted or 0 for row in rows)  # not known for a flake from before it was kept


def _sheds_light(news: Run, run: Run) -> bool:
    """Whether `news` ran a test that failed in `run`, on the default branch or on the same commit, or failed alike."""
    counts = news.pr is None or news.commit == run.commit
    signatures = {failure.signature for _, failure in news.failures()}
    failures = (failure for _, failure in run.failures() if failure.path)
    return any(one.signature in signatures or (counts and news.passed(one.path)) for one in failures)


def _outdated(run_id: int, attempt: int, at_head: list[Run]) -> str:
    """`at_head` are the runs of the pull request's head, the latest first."""
    own = next((run for run in at_head if (run.id, run.attempt) == (run_id, attempt)), None)
    if own is None:
        return "A newer push has replaced this commit."
    later = (run for run in at_head if (run.id, run.attempt) > (run_id, attempt) and run.workflow == own.workflow)
    ended = next((run for run in later if run.conclusion in ("success", "failure")), None)
    if ended is None or own.event == "workflow_dispatch":  # another dispatch may be of other tests
        return ""
    return f"It was run again, and {ended.label} {'passed' if ended.conclusion == 'success' else 'failed'}."


def _results(run: Run) -> Iterator[dict[str, Any]]:
    for job in run.jobs:
        where = {"job": printable(job.name), "url": job.url or run.url}
        for test, outcome in _outcomes(job).items():
            yield where | {"test": _path(test), "outcome": outcome, "seconds": job.log and job.log.seconds.get(test)}


def _outcomes(job: Job) -> dict[str, StoredOutcome]:
    if (log := job.log) is None:
        return {}
    return {
        test: "passed on retry" if outcome == "passed" and test in log.passed_on_retry else outcome
        for test, outcome in log.outcomes().items()
    }


def _path(test: str) -> str:
    return printable(test)[:_PATH_LIMIT]
