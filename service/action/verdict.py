"""The merge verdict: did what had to run pass, whose are the red checks, and has the base moved under it."""

from ..escapes.runs import Job, Run
from ..github.records import RED, Pull, WorkflowRun
from ..github.runs import latest_runs, read_jobs, read_run, recent_records
from ..github.triaging import triage_run
from ..github.workspace import Workspace
from .report import MergeVerdict, RedCheck, Report, said
from .results import results_of

_OURS = ("this-change", "unknown")


def with_logs(workspace: Workspace, run: WorkflowRun) -> Run:
    jobs = read_jobs(workspace, run, run.head_sha, "all")
    return Run(id=run.id, commit=run.head_sha, started=run.created_at, workflow=run.workflow, jobs=jobs)


def earlier_results(workspace: Workspace, run: WorkflowRun) -> Run:
    """What a later run at the same head may go by. Reusing a red job's passes would turn its verdict green."""
    record = with_logs(workspace, run)
    record.jobs = [job for job in record.jobs if not _failed_outside_tests(job)]
    return record


def judge(workspace: Workspace, report: Report, current: WorkflowRun) -> MergeVerdict:
    own = with_logs(workspace, current)
    runs = [*(earlier_results(workspace, workspace.client.run(run_id)) for run_id in sorted(report.reused)), own]
    red = _still_failing(runs)
    others = [run for run in latest_runs(workspace, report.head) if run.workflow != own.workflow] if report.pull else []
    if report.shadow or "never ran" in results_of(report.plan, runs).values():
        runs = [*(with_logs(workspace, run) for run in others), *runs]
    results = results_of(report.plan, runs)
    if report.shadow:
        red = {failure.path for run in runs for _, failure in run.failures() if failure.path}
    verdict = MergeVerdict(
        passed=[path for path, result in results.items() if result == "passed"],
        skipped=[path for path, result in results.items() if result == "skipped"],
        failed=[path for path, result in results.items() if result == "failed"],
        never_ran=[path for path, result in results.items() if result == "never ran"],
        unplanned=sorted(red - results.keys()),
        red_jobs=[job.name for job in own.jobs if _failed_outside_tests(job)],
    )
    if verdict.never_ran:
        verdict.notes += [f"`{run.workflow}` is still running." for run in others if not run.completed]
    if report.pull:
        pull = workspace.client.pull(report.pull)
        verdict.retargeted = pull.base.ref != report.base_branch
        failing = {run.id for run in runs if any(job.conclusion in RED for job in run.jobs)}
        try:  # these only inform, so a fault in them must not hold up a merge
            _attribute(workspace, sorted(failing | {run.id for run in others if run.red}), verdict)
            _check_base(workspace, report, pull, verdict)
        except Exception as error:
            verdict.notes.append(f"The red checks and the base could not be examined: {said(error)}")
    return verdict


def _still_failing(runs: list[Run]) -> set[str]:
    """The files that failed in one of `runs`, oldest first, and passed in no later one."""
    red: set[str] = set()
    for run in runs:
        red -= {path for job in run.jobs if job.log for path in job.log.passed}
        red |= {failure.path for _, failure in run.failures() if failure.path}
    return red


def _failed_outside_tests(job: Job) -> bool:
    if job.log is None or job.conclusion not in RED:
        return False
    return bool(job.log.passed) and not any(failure.path for failure in job.log.failures)


def _attribute(workspace: Workspace, run_ids: list[int], verdict: MergeVerdict) -> None:
    red = [record for run_id in run_ids if (record := read_run(workspace, workspace.client.run(run_id), "failed"))]
    if not red:
        return
    records = recent_records(workspace, red)
    for run in red:
        verdict.not_ours += [
            RedCheck(found.job, found.failure.path, found.cause, " ".join(e.text for e in found.evidence[:2]))
            for found in triage_run(workspace, run, records).verdicts
            if found.cause not in _OURS
        ]


def _check_base(workspace: Workspace, report: Report, pull: Pull, verdict: MergeVerdict) -> None:
    tested, tip = report.plan.base, workspace.clone.branch(pull.base.ref)
    if verdict.retargeted or tip is None or tested in (None, tip) or not workspace.clone.has(tested):
        return
    verdict.base_now = tip
    # Planned anew, this change may also reach tests that the base has gained.
    ours = workspace.plan(workspace.change(tip, report.head, merged=True), pull.label_names, budgeted=False).plan
    theirs = set(workspace.plan(workspace.change(tested, tip), budgeted=False).plan.paths())
    verdict.stale = [path for path in ours.paths("run") if path in theirs]
