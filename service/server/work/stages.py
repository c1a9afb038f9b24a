"""The stages. Each can be run again, after any interruption, without doing anything twice."""

from collections import Counter
from collections.abc import Callable

import msgspec

from ...bot import events as bot
from ...escapes.triage.report import triage_markdown
from ...escapes.triage.verdicts import Triage
from ...github.runs import read_run, recent_records
from ...github.triaging import triage_run
from ...runs.records import Run
from ..events import Stage
from . import pulls
from .catching_up import catch_up
from .job import Job


def record(job: Job) -> list[str]:
    run = job.event.workflow_run
    if run is None or _recorded(job) or not (found := read_run(job.workspace, run, "all")):
        return []
    job.runs.add(found)
    return [f"Recorded {found.label}."]


def triage(job: Job) -> list[str]:
    run = _recorded(job)
    return _judge(job, run) if run else []


def revise(job: Job) -> list[str]:
    """Judge again the failures that this run may explain."""
    run = _recorded(job)
    return [line for earlier in job.runs.to_revise(run) for line in _judge(job, earlier)] if run else []


def _recorded(job: Job) -> Run | None:
    event = job.event.workflow_run
    return job.runs.get(event.id, event.run_attempt) if event else None


def _judge(job: Job, run: Run) -> list[str]:
    if run.pr is None or run.conclusion == "success":
        return []
    if run.conclusion == "cancelled" and not any(one.conclusion == "timed_out" for one in run.jobs):
        return []  # a newer run replaced it, or someone stopped it
    # Whoever judges last must have seen the most.
    with job.database.lock(f"triage of {job.repository} {run.pr}"):
        job.known_runs.cache_clear()
        found = triage_run(job.workspace, run, recent_records(job.workspace, [run]))
        if not found.verdicts:
            return []
        job.runs.set_triage(run, found)
        return _publish(job, run, found)


def _publish(job: Job, run: Run, found: Triage) -> list[str]:
    causes = Counter(verdict.cause.replace("-", " ") for verdict in found.verdicts)
    title = f"{run.label.capitalize()}: {', '.join(f'{cause} ({count})' for cause, count in causes.items())}"
    later = job.runs.get(run.id, run.attempt + 1)
    if job.is_app and not (later and later.conclusion != "success"):  # which has a triage of its own
        job.client.keep_check(
            run.commit, f"suitegate triage of {run.workflow}", "neutral", title, triage_markdown(found)
        )
    return [f"{title}."]


def index(job: Job) -> list[str]:
    job.mirror.tidy()
    project = job.workspace.project
    snapshot = project.snapshot(job.workspace.main)
    with job.mirror.lock(f"index {snapshot.key}"):
        project.index(snapshot)
    project.registry(snapshot)
    return [f"Indexed {job.workspace.main[:10]}."]


STAGES: dict[Stage, Callable[[Job], list[str]]] = {
    "plan": pulls.plan,
    "plan everything": pulls.plan_everything,
    "describe": pulls.describe,
    "record": record,
    "triage": triage,
    "revise": revise,
    "bot": lambda job: bot.handle(job.workspace, job.name, msgspec.to_builtins(job.event)),
    "catch up": catch_up,
    "sweep": lambda job: bot.sweep(job.workspace),
    "index": index,
}
