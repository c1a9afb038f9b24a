"""Fills a database from the demo's incidents. The analyses are real; the runs are staged, so no test runs."""

import itertools
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ...core.cache import Cache
from ...core.errors import InputError
from ...suites.project import Project
from ..demo.history import INCIDENTS, ONGOING, PULL_REQUESTS, Incident, PullRequest
from ..demo.repository import build_scratch_repository
from ..escapes.incident import IncidentState, Tracked
from ..escapes.postmortem.assembly import postmortem
from ..escapes.triage.judging import triage
from ..github.records import Branch, Pull
from ..incidents.postmortems import postmortem_text
from ..logs.records import Failure, LogReport
from ..logs.signatures import signature
from ..planning.planner import make_plan
from ..reports.markdown import report_title
from ..reports.report import Report, new_audit_findings
from ..runs.records import Job, Run, RunRecords
from .settings import DEMO_REPOSITORY
from .storage.database import Database
from .storage.inbox import Inbox
from .storage.incidents import Incidents
from .storage.locks import file_lock
from .storage.plans import Explained, Plans
from .storage.runs import Runs
from .storage.schema import deliveries
from .storage.upkeep import DELIVERY_DAYS
from .work.pulls import chains_of

_FLAKY, _FLAKY_EVERY = "tests/test_jit_sparse_attention.py", 7
_SCHEDULE = timedelta(hours=12)


@contextmanager
def own_folder(data: Path) -> Iterator[Path]:
    """An empty folder below `data`, so that a real service's files there stay as they are."""
    folder, mark, remedy = data / "demo", data / "demo.lock", "Name another folder with --data."
    if folder.exists() and not mark.exists():
        raise InputError(f"{folder} exists, and the demo did not make it.", remedy)
    try:
        data.mkdir(parents=True, exist_ok=True)
        mark.touch()
    except OSError as error:
        raise InputError(f"Cannot use {data}: {error.strerror}.", remedy) from None
    with file_lock(mark, "demo", wait=False) as held:
        if not held:
            raise InputError(f"Another demo is using {data}.", remedy)
        shutil.rmtree(folder, ignore_errors=True)
        yield folder


def fill(database: Database, folder: Path) -> None:
    demo = _Demo(database, folder)
    for pull in [*PULL_REQUESTS, ONGOING.culprit]:
        demo.plan(pull)
    demo.run_on_schedule()
    for number, incident in enumerate([*INCIDENTS, ONGOING], PULL_REQUESTS[-1].number + 1):
        demo.replay(number, incident)


class _Demo:
    def __init__(self, database: Database, folder: Path) -> None:
        now = datetime.now(UTC)
        self.commits = build_scratch_repository(folder / "serving", now, [ONGOING.culprit])
        self.project = Project.open(folder / "serving", head="main", cache=Cache(folder / "cache"))
        self.start = now - timedelta(hours=PULL_REQUESTS[-1].hours + 1)
        self.plans, self.runs = Plans(database, DEMO_REPOSITORY), Runs(database, DEMO_REPOSITORY)
        self.incidents = Incidents(database, DEMO_REPOSITORY)
        self.database, self.inbox = database, Inbox(database)
        self.run_ids = itertools.count(1)

    def merged(self, pull: PullRequest) -> datetime:
        return self.start + timedelta(hours=pull.hours)

    def plan(self, pull: PullRequest) -> None:
        head = self.commits[pull.number]
        change = self.project.change(f"{head}^", head)
        planned = make_plan(self.project, change, drift=True)
        assert change.base
        findings = [*planned.findings, *new_audit_findings(self.project, change.base, change.head)]
        report = Report(plan=planned.plan, findings=findings, head=head)
        branch, merged = Branch("main", head), self.merged(pull)
        record = Pull(pull.number, branch, branch, "closed", pull.title, merged_at=merged)
        self.plans.add(record, Explained(report, chains_of(self.project, change, planned.plan)), merged.timestamp())
        self.deliver(
            "pull_request", merged, f"Planned pull request {pull.number} at {head[:10]}: {report_title(report)}."
        )

    def deliver(self, event: str, when: datetime, note: str) -> None:
        if when > datetime.now(UTC) - timedelta(days=DELIVERY_DAYS):
            key = f"demo-{event}-{when.timestamp():.0f}"
            self.inbox.add(key, DEMO_REPOSITORY, event, b"{}")
            self.database.write(
                deliveries.update().filter_by(id=key).values(state="done", note=note, time=when.timestamp())
            )

    def run_on_schedule(self) -> None:
        """Each incident falls between two of these runs, which is why none of them shows it."""
        when = self.start + _SCHEDULE * 0.9
        first = self.project.repo.resolve(f"{self.commits[PULL_REQUESTS[0].number]}^")
        while when < self.merged(PULL_REQUESTS[-1]):
            landed = [self.commits[pull.number] for pull in PULL_REQUESTS if self.merged(pull) < when]
            self.stage(landed[-1] if landed else first, when, event="schedule")
            when += _SCHEDULE

    def replay(self, number: int, incident: Incident) -> None:
        test, bystander = incident.test, incident.bystander
        error = f"{'AttributeError' if 'attribute' in incident.error else 'AssertionError'}: {incident.error}"
        failure = Failure(path=test, error=error, signature=signature(test, error, ()))
        witness = bystander or incident.culprit
        bad, fix = self.commits[witness.number], self.commits.get(incident.fix.number, "")
        after = timedelta(minutes=20)
        hit = bystander and self.stage(bad, self.merged(witness) - after, failure, "pull_request", bystander.number)
        self.stage(bad, self.merged(witness) + after, failure)
        if fix:
            self.stage(fix, self.merged(incident.fix) + after)
        if hit:
            plan = make_plan(self.project, self.project.change(hit.base, bad)).plan
            self.runs.set_triage(hit, triage(hit, self.records(), {each.path: each.reason for each in plan.tests}))
        found = postmortem(self.project, test, bad, error=error, records=self.records(), fix=fix or None)
        pulls = [bystander.number] if bystander else []
        state = IncidentState(failure=failure, job="", tests=[test], bad=bad, latest=bad, fixed=fix, pulls=pulls)
        self.incidents.keep(Tracked(number, "", not fix, "", state, postmortem_text(found)), found)

    def records(self) -> RunRecords:
        return RunRecords(runs=self.runs.telling())

    def stage(
        self,
        commit: str,
        when: datetime,
        failure: Failure | None = None,
        event: str = "workflow_dispatch",
        pull: int | None = None,
    ) -> Run:
        number, suites = next(self.run_ids), {}
        for path, test in self.project.registry(self.project.snapshot(commit)).tests.items():
            for entry in test.entries:
                suites.setdefault(entry.suite, {})[path] = entry.seconds
        run = Run(
            id=number,
            commit=commit,
            started=when,
            workflow="pr-test.yml",
            event=event,
            conclusion="failure" if failure else "success",
            pr=pull,
            base=self.project.repo.resolve(f"{commit}^") if pull else "",
            full=event == "schedule",
            jobs=[_job(name, tests, failure, number % _FLAKY_EVERY == 0) for name, tests in suites.items()],
        )
        self.runs.add(run)
        self.deliver("workflow_run", when, f"Recorded {run.label}.")
        return run


def _job(suite: str, seconds: dict[str, float], failure: Failure | None, retried: bool) -> Job:
    failures = [failure] if failure and failure.path in seconds else []
    log = LogReport(
        source=suite,
        outcome="failed" if failures else "passed",
        failures=failures,
        passed=[path for path in seconds if not failures or path != failures[0].path],
        passed_on_retry=[_FLAKY] if retried and _FLAKY in seconds else [],
        seconds=seconds,
    )
    return Job(name=suite, conclusion="failure" if failures else "success", log=log)
