"""What the run records say about one break: its timeline and its impact."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from ....core.text import plural, some
from ...logs.signatures import without_details
from ...runs.records import Run, RunRecords
from ..records import CommitRef, Escape, Event, Impact, Postmortem
from ..triage.shared_failures import Sighting

_RESULTS = {"success": "passed", "failure": "failed", "timed_out": "timed out", "cancelled": "was cancelled"}


@dataclass
class Course:
    """The runs around one break. Without a culprit, it starts at the first recorded failure."""

    records: RunRecords
    test: str
    error: str
    culprit: CommitRef | None
    test_at_culprit: str

    @cached_property
    def runs(self) -> list[Run]:
        return self.records.in_order()

    @cached_property
    def culprit_runs(self) -> list[Run]:
        """The last attempt of each workflow on the head that was merged."""
        culprit = self.culprit
        if not culprit:
            return []
        number = culprit.pr or next((p.number for p in self.records.pulls if p.merge_commit == culprit.commit), None)
        own = [run for run in self.runs if number and run.pr == number and run.started <= culprit.time]
        return list({run.workflow: run for run in own if run.commit == own[-1].commit}.values())

    @cached_property
    def sightings(self) -> list[Sighting]:
        """This failure, in any test file, from the merge until the test passes on the default branch."""
        since = [run for run in self.runs if not self.culprit or run.started >= self.culprit.time]
        seen = [Sighting(run, job, failure) for run in since for job, failure in run.failures()]
        own = [found for found in seen if found.failure.path == self.test]
        same = [found for found in own if without_details(found.failure.error) == without_details(self.error)]
        if not (matching := same or own):
            return []
        first, recovery = matching[0], self._first_pass(matching[0].run.started)
        seen = [found for found in seen if found.failure.signature == first.failure.signature]
        during = [found for found in seen if not recovery or found.run.started < recovery.started]
        broken = {found.run.main_commit for found in during} - {""}
        return during + [found for found in seen[len(during) :] if found.run.main_commit in broken]

    @cached_property
    def recovery(self) -> Run | None:
        start = self.sightings[0].run.started if self.sightings else self.culprit and self.culprit.time
        return self._first_pass(start) if start else None

    def _first_pass(self, start: datetime) -> Run | None:
        earlier = {run.main_commit for run in self.runs if run.started <= start}
        later = (run for run in self.runs if run.pr is None and run.commit not in earlier)
        return next((run for run in later if run.passed(self.test)), None)

    def events(self, known: Postmortem, next_full_run: datetime | None) -> list[Event]:
        found = [*self._before(known.escape), *self._failures(), *self._after(next_full_run)]
        if known.fix:
            what = "the likely fix" if known.fix_evidence else "the fix"
            found.insert(0, Event(known.fix.time, f"merges, with {what}.", change=known.fix))
        return sorted(found, key=lambda event: event.time)

    def _before(self, escape: Escape | None) -> Iterator[Event]:
        for run in self._telling_culprit_runs(escape):
            yield Event(run.started, f"The culprit's run {self._result(run)}{self._verdicts(run, escape)}.", run.url)
        start = self.culprit.time if self.culprit else self.sightings[0].run.started if self.sightings else None
        workflows = {found.run.workflow for found in self.sightings}
        passes = [
            run
            for run in self.runs
            if start and run.pr is None and run.started < start
            if run.passed(self.test_at_culprit or self.test) or any(map(run.vouches_for, workflows))
        ]
        for run in [run for run in passes if run.full][-1:] or passes[-1:]:
            what = "Last full run that passed" if run.full else "Last pass of the test on the default branch"
            yield Event(run.started, f"{what}, on `{run.commit[:10]}`.", run.url)
        if self.culprit:
            yield Event(self.culprit.time, "merges.", change=self.culprit)

    def _telling_culprit_runs(self, escape: Escape | None) -> list[Run]:
        workflows = {found.run.workflow for found in self.sightings}
        runs = [run for run in self.culprit_runs if run.workflow in workflows or (escape and run.url == escape.url)]
        return (runs or [run for run in self.culprit_runs if self._verdicts(run, escape)] or self.culprit_runs)[:2]

    def _result(self, run: Run) -> str:
        result = _RESULTS.get(run.conclusion, "had not finished")
        if run.failure_of(self.test_at_culprit) and self.test_at_culprit:
            return f"{result}, with the test failing"
        return f"{result}, and so did the test" if run.passed(self.test_at_culprit) and result == "passed" else result

    def _verdicts(self, run: Run, escape: Escape | None) -> str:
        logged = {name: value for job in run.jobs if job.log for name, value in job.log.filters.items()}
        if escape and escape.gate in logged:
            logged = {escape.gate: logged[escape.gate]}
        said = [f"`{name} = {str(value).lower()}`" for name, value in logged.items()]
        return f"; its path filter logged {some(said, 6)}" if said else ""

    def _failures(self) -> Iterator[Event]:
        on_pulls = [found for found in self.sightings if found.run.pr]
        for run, job, _ in on_pulls[:1]:
            hidden = len(job.log.never_ran) if job.log else 0
            behind = f", with {plural(hidden, 'file')} left unrun behind it" if hidden else ""
            text = f"First failure on an unrelated change, pull request {run.pr}{behind}."
            yield Event(job.finished or run.started, text, job.url or run.url)
        for run, job, _ in [found for found in self.sightings if found.run.pr is None][:1]:
            text = f"{self._the_test(run)} fails on the default branch, at `{run.commit[:10]}`."
            yield Event(job.finished or run.started, text, job.url or run.url)

    @cached_property
    def _next_full_run(self) -> Run | None:
        since = self.culprit.time if self.culprit else None
        return next((run for run in self.runs if since and run.full and run.pr is None and run.started >= since), None)

    def _the_test(self, run: Run) -> str:
        return "Next full run: the test" if run is self._next_full_run else "The test"

    def _after(self, next_full_run: datetime | None) -> Iterator[Event]:
        if run := self.recovery:
            yield Event(
                run.started, f"{self._the_test(run)} passes on the default branch, at `{run.commit[:10]}`.", run.url
            )
        full = self._next_full_run
        told = [self.recovery, *(found.run for found in self.sightings if found.run.pr is None)][:2]
        if full and not any(full is run for run in told):
            result = _RESULTS.get(full.conclusion, "has not finished")
            yield Event(full.started, f"Next full run, on `{full.commit[:10]}`: it {result}.", full.url)
        elif next_full_run and not full:
            yield Event(next_full_run, "Next scheduled run that has the test, by its cron line.")

    def impact(self, fix: CommitRef | None, bad_time: datetime, next_full_run: datetime | None) -> Impact:
        failures = [found.job.finished or found.run.started for found in self.sightings]
        end = fix.time if fix else self.recovery.started if self.recovery else None
        hidden = (path for found in self.sightings if found.job.log for path in found.job.log.never_ran)
        return Impact(
            broken_since=self.culprit.time if self.culprit else min(failures, default=None),
            broken_until=end or max([bad_time, *failures]),
            fixed=end is not None,
            pulls=list(dict.fromkeys(found.run.pr for found in self.sightings if found.run.pr)),
            hidden=sorted(set(hidden)),
            next_full_run=next_full_run,
        )
