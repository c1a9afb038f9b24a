"""Run records, as triage and postmortems take them, read from GitHub's runs and logs."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from ...depgraph.version import cache_key, source_version
from ..logs.reading import read_log
from ..logs.records import LogReport
from ..logs.signatures import signature
from ..runs.records import Job, Run, RunRecords
from .client import Client, timestamp
from .records import Pull, WorkflowJob, WorkflowRun
from .reruns import is_partial, tested_commit
from .transport import GitHubError, OverBudget
from .workspace import Workspace

Logs = Literal["all", "failed", "several failed", "first failed"]

PULL_EVENTS = ("pull_request", "pull_request_target")
BRANCH_EVENTS = ("push", "schedule", "workflow_dispatch")
# These bound the requests of one triage, since a workflow's token has only 1,000 an hour.
RECENT, RECENT_PULL_RUNS, RECENT_MAIN_RUNS, LONGEST_CANCELLED = timedelta(hours=48), 12, 4, 4
_MOST_LOGS = {"several failed": 10, "first failed": 4}
LOG_DELAY, LOG_PATIENCE = timedelta(minutes=2), 10  # a log is stored only after its job has ended
_LOG_READER = Path(__file__).parents[1] / "logs"


def read_run(workspace: Workspace, run: WorkflowRun, logs: Logs = "all", pull: Pull | None = None) -> Run | None:
    """The record of one attempt of a run. None unless it tested a pull request or the default branch."""
    commit = tested_commit(workspace, run)
    if commit is None or run.event not in PULL_EVENTS + BRANCH_EVENTS:
        return None
    if pull is None and not _on_main(workspace, run, commit) and (pull := _pull_of(workspace, run, commit)) is None:
        return None
    # A pull request's own run tests its merge commit; a rerun tests its head.
    merged = pull and run.event in PULL_EVENTS and pull.base.ref == workspace.client.default_branch
    return Run(
        id=run.id,
        attempt=run.run_attempt,
        commit=commit,
        started=run.run_started_at or run.created_at,
        workflow=run.workflow,
        event=run.event,
        conclusion=run.conclusion or "",
        url=run.html_url,
        pr=pull and pull.number,
        base=main_when(workspace, run) if merged else "",
        full=run.event == "schedule",
        jobs=read_jobs(workspace, run, commit, logs),
    )


def _on_main(workspace: Workspace, run: WorkflowRun, commit: str) -> bool:
    # A fork's branch may be called main too, and a rerun started on main may test any commit.
    started_there = run.event in BRANCH_EVENTS and run.head_branch == workspace.client.default_branch
    return started_there and workspace.clone.landed(commit, workspace.main)


def _pull_of(workspace: Workspace, run: WorkflowRun, commit: str) -> Pull | None:
    client = workspace.client
    if run.event in PULL_EVENTS:
        return client.pull_of(run)
    if run.workflow != workspace.settings.rerun.workflow:
        return None
    if run.head_branch != client.default_branch:
        return client.pull_of(run)
    latest = islice(client.pulls(state="all", sort="updated", direction="desc"), 100)
    return next((pull for pull in latest if pull.head.sha == commit), None)


def main_when(workspace: Workspace, run: WorkflowRun) -> str:
    """Where the default branch was when a run was first started. A later attempt merges into that commit again."""
    before = f"--before={timestamp(run.created_at)}"
    return workspace.clone.repo.run("rev-list", "-1", "--first-parent", before, workspace.main).decode().strip()


def read_jobs(workspace: Workspace, run: WorkflowRun, commit: str, logs: Logs) -> list[Job]:
    jobs = sorted(workspace.client.jobs(run), key=lambda job: (job.completed_at or run.updated_at, job.id))
    notices = _timed_out(workspace.client, jobs)
    # A job that someone cancelled, or that a newer run replaced, has no failure to explain.
    failed = [job for job in jobs if job.red and (job.conclusion != "cancelled" or job.id in notices)]
    chosen = [job for job in jobs if job.red or job.conclusion == "success"] if logs == "all" else failed
    read = log_reader(workspace, commit)
    reports = {job.id: _with_notice(read(job), notices.get(job.id)) for job in chosen[: _MOST_LOGS.get(logs)]}
    if is_partial(workspace, run):
        reports = {key: log and replace(log, passed=[]) for key, log in reports.items()}
    return [
        Job(
            name=job.name,
            conclusion="timed_out" if job.id in notices else job.conclusion or "",
            url=job.html_url or "",
            runner=job.runner_name or "",
            finished=job.completed_at,
            log=reports.get(job.id),
        )
        for job in jobs
    ]


def _timed_out(client: Client, jobs: Sequence[WorkflowJob]) -> dict[int, str]:
    """GitHub's notice for each cancelled job that ran past its time limit. Only the longest are asked about."""
    took = {
        job.id: job.completed_at - job.started_at
        for job in jobs
        if job.conclusion == "cancelled" and job.started_at and job.completed_at
    }
    long_enough = [job for job in jobs if took.get(job.id, timedelta()) >= timedelta(minutes=1)]
    notices = {}
    for job in sorted(long_enough, key=lambda job: took[job.id], reverse=True)[:LONGEST_CANCELLED]:
        try:
            notice = client.time_limit_notice(job)
        except GitHubError:
            notice = "The job was canceled, perhaps at its time limit. Grant `checks: read` to know."
        notices |= {job.id: notice} if notice else {}
    return notices


def _with_notice(log: LogReport | None, notice: str | None) -> LogReport | None:
    """The log of a job that timed out says only that it was cancelled."""
    if log is None or notice is None:
        return log
    failures = [
        replace(one, error=notice, signature=signature(one.path, notice, []), kind="timeout" if one.path else "step")
        if "was canceled" in one.error
        else one
        for one in log.failures
    ]
    return replace(log, failures=failures)


def log_reader(workspace: Workspace, commit: str) -> Callable[[WorkflowJob], LogReport | None]:
    files = cache(lambda: _files(workspace, commit))
    return lambda job: _read_log(workspace, job, files)


def _files(workspace: Workspace, commit: str) -> Collection[str]:
    """The paths that a log of this commit may name: merged into the default branch, it has that one's too."""
    commits = {workspace.main, commit} if workspace.clone.has(commit) else {workspace.main}
    return {path for at in commits for path in workspace.project.snapshot(at).files}


def _read_log(workspace: Workspace, job: WorkflowJob, files: Callable[[], Collection[str]]) -> LogReport | None:
    client = workspace.client
    version = source_version(_LOG_READER, _LOG_READER / "patterns.toml")
    key = cache_key("job log", client.html_url, job.id, version=version)
    if stored := workspace.cache.get(key):
        return msgspec.json.decode(stored, type=LogReport)
    paths = files()  # first, since a fetch could take longer than the download's address lasts
    just_ended = job.conclusion != "cancelled" and job.completed_at and client.now() - job.completed_at < LOG_DELAY
    report = client.transport.poll(lambda: _download_log(client, job, paths), LOG_PATIENCE if just_ended else 1)
    if report and report.outcome != "unknown":  # else the download may have broken off
        workspace.cache.put(key, msgspec.json.encode(report))
    return report


def _download_log(client: Client, job: WorkflowJob, paths: Collection[str]) -> LogReport | None:
    try:
        with client.job_log(job.id) as stream:
            return read_log(stream, job.name, paths)
    except GitHubError as error:
        if error.status not in (404, 410):  # not stored yet, expired, or the job never started
            raise
        return None


def runs_at(workspace: Workspace, commit: str) -> list[WorkflowRun]:
    """The runs of a pull request's head, or of an entry of the merge queue, oldest first."""
    runs = [run for run in workspace.client.runs(head_sha=commit) if run.event in (*PULL_EVENTS, "merge_group")]
    return sorted(runs, key=lambda run: run.id)


def latest_runs(workspace: Workspace, commit: str) -> list[WorkflowRun]:
    """The newest run of each workflow at a pull request's head."""
    return list({run.workflow: run for run in runs_at(workspace, commit)}.values())


def recent_records(workspace: Workspace, own: Sequence[Run]) -> RunRecords:
    """`own`, with what explains them: the default branch's latest runs, and the latest red pull requests.

    Under a budget of requests, it gives what it had read when that ran out.
    """
    client, settings = workspace.client, workspace.settings
    known = {(run.id, run.attempt): run for run in (*workspace.known_runs(), *own)}

    def add(runs: Iterable[WorkflowRun], logs: Logs) -> None:
        for run in runs:
            if (run.id, run.run_attempt) not in known and (record := read_run(workspace, run, logs)):
                known[run.id, run.run_attempt] = record

    def add_main_runs() -> None:
        failing = {run.workflow for run in known.values() if any(failure.path for _, failure in run.failures())}
        for workflow in sorted((failing | {settings.workflow}) - listed):
            listed.add(workflow)
            for event in ("push", "schedule"):
                add(islice(client.runs(workflow, None, event=event, **on_main), RECENT_MAIN_RUNS), "failed")

    since, listed = client.now() - RECENT, {settings.rerun.workflow}
    on_main = {"branch": client.default_branch, "status": "completed"}
    heads = sorted({run.commit for run in own if run.pr})
    with suppress(OverBudget):
        add_main_runs()
        for head in heads:
            add(islice(client.runs(settings.rerun.workflow, since, head_sha=head, status="completed"), 2), "all")
        add(islice(client.runs(settings.rerun.workflow, since, **on_main), RECENT_MAIN_RUNS), "all")
        add(islice(client.runs(since=since, event="pull_request", status="failure"), RECENT_PULL_RUNS), "first failed")
        add_main_runs()  # of the workflows that failed only on other pull requests
    return RunRecords(url=client.html_url, runs=list(known.values()))
