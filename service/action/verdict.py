"""The merge verdict. It is green only if no job of the run is red, and each planned file has a result in its suite."""

import re
from collections.abc import Sequence

import msgspec

from ...core.errors import InputError
from ...core.text import some
from ...suites.planning.plan import Plan
from ..github.records import WorkflowJob, WorkflowRun
from ..github.runs import latest_runs
from ..logs.records import Outcome
from ..reports.report import MergeVerdict, Report
from ..reports.results import (
    GOOD,
    RESULTS_ARTIFACT,
    RESULTS_FILE,
    SHARD_RESULTS,
    WORST_FIRST,
    Place,
    Result,
    ShardResults,
    latest_attempts,
    places_of,
    worst_of,
)
from .environment import Step, variable
from .logged_results import LoggedResults
from .outputs import is_shard_job
from .quarantine import quarantine
from .verdict_notes import explain

JOB_LIST_PATIENCE = 10
_RUN_MODE = re.compile(rb"""^[^#\n]*\bmode: *["']?run\b""", re.MULTILINE)


def judge(step: Step, report: Report, needs: str, has_artifacts: bool) -> MergeVerdict:
    """`needs` is the input of that name. A server without artifacts leaves only the shards' logs to go by."""
    run, needed, notes = step.run, _needed(needs), []
    shards = latest_attempts(_handed_over(step, notes), since=report.attempt)
    by_shards = bool(shards) or _runs_shards(step)
    jobs = _jobs(step, wait=not (needed and by_shards and has_artifacts))
    shard_jobs = [job for job in jobs if is_shard_job(job.name, report.plan)]
    by_shards = by_shards or bool(shard_jobs)
    beside = latest_runs(step.workspace, report.head) if report.pull or run.event == "merge_group" else []
    others = [other for other in beside if other.workflow != run.workflow]

    planned, earlier = places_of(report.plan), {result.place: result for result in report.earlier}
    results = worst_of(result for shard in shards for result in shard.results if result.commit == step.commit)
    paths = {path for path, _, _ in planned}
    unplanned = {found.path: found.job for found in results.values() if found.outcome == "failed"}
    unplanned = {path: job for path, job in unplanned.items() if path not in paths}
    own = set(results)
    if not by_shards or not (shards or has_artifacts):
        logged = LoggedResults(step.workspace, report.plan, step.commit, earlier)
        logged.add(run, shard_jobs if by_shards else jobs)
        own, unplanned = set(logged.results), dict(logged.unplanned)
        for other in () if by_shards else others:
            if report.shadow or set(planned) - logged.results.keys() - earlier.keys():
                logged.add(other, step.workspace.client.jobs(other))
                notes += [f"`{other.workflow}` is still running."] * (not other.completed)
        results, unplanned = logged.results, logged.unplanned if report.shadow else unplanned
    held, unheld = quarantine(step.workspace, report.plan, step.commit)
    excused = {place for place, found in results.items() if found.by_chance and found.path in held}
    results = (
        earlier | results | {place: msgspec.structs.replace(results[place], outcome="passed") for place in excused}
    )

    outcomes = _by_file(planned, results)
    failed_in = {results[place].job for place in planned if place in results and results[place].outcome == "failed"}
    red = [job.name for job in jobs if job.red] or [name for name, result in needed if result != "success"]
    red_jobs = [name for name in red if not any(_is_job(name, job) for job in failed_in | set(unplanned.values()))]
    standing = [results[place] for place in results if place not in excused and (place in own or place in earlier)]
    by_chance = {path: held[path].issue for path, _, _ in sorted(excused) if path in outcomes["passed"]}
    notes += unheld + [
        f"`{path}` is quarantined, but failed every try, so it is broken and not flaky."
        for path in outcomes["failed"]
        if path in held and by_shards
    ]
    verdict = MergeVerdict(
        passed=[path for path in outcomes["passed"] if path not in by_chance],
        quarantined=by_chance,
        skipped=outcomes["skipped"],
        failed=outcomes["failed"],
        never_ran=outcomes["never ran"],
        unplanned=sorted(unplanned),
        red_jobs=red_jobs,
        skipped_canaries=_skipped_canaries(step, report.plan, results),
        proven=_proven(standing, [*red_jobs, *unplanned.values()], report),
        notes=[*dict.fromkeys(shard.problem for shard in shards if shard.problem), *notes],
    )
    if verdict.never_ran and by_shards and not (shards or shard_jobs or report.closed):
        verdict.notes.append(
            "No shard was started. If the plan's job passed, see whether GitHub dropped its output `matrix`, "
            "as it does with an output that holds the value of a secret."
        )
    if unfinished := [job.name for job in jobs if _awaited(job) and not needed]:
        verdict.notes.append(f"Still running, and not waited for: {some([f'`{name}`' for name in unfinished])}.")
    if report.pull and not report.closed:
        explain(step.workspace, report, verdict, [run] * any(job.red for job in jobs) + [r for r in others if r.red])
    return verdict


class _Need(msgspec.Struct):
    result: str = ""


def _needed(needs: str) -> list[tuple[str, str]]:
    """The name and the result of each job that the verdict needs, and that was not skipped."""
    try:
        given = msgspec.json.decode(needs or "[]", type=dict[str, _Need] | list[str])
    except msgspec.MsgspecError as error:
        remedy = "Write `needs: ${{ toJson(needs.*.result) }}`."
        raise InputError(f"The input `needs` cannot be read: {error}.", remedy) from None
    named = [(name, need.result) for name, need in given.items()] if isinstance(given, dict) else []
    unnamed = [("a job that the verdict needs", result) for result in given] if isinstance(given, list) else []
    return [(name, result) for name, result in dict.fromkeys(named + unnamed) if result != "skipped"]


def _handed_over(step: Step, notes: list[str]) -> list[ShardResults]:
    shards = []
    for data in step.artifact_files(f"{RESULTS_ARTIFACT}-", RESULTS_FILE, SHARD_RESULTS.mebibytes):
        try:
            shards.append(SHARD_RESULTS.load(data, "An artifact"))
        except InputError as error:
            notes.append(f"{error.message} {error.remedy}")
    return shards


def _runs_shards(step: Step) -> bool:
    """Whether the workflow has a step that runs shards. Then nothing else may answer for one that never started."""
    path = step.run.path.partition("@")[0]
    return bool(_RUN_MODE.search(step.workspace.project.snapshot(step.commit).read_many([path]).get(path, b"")))


def _jobs(step: Step, wait: bool) -> list[WorkflowJob]:
    """GitHub's list lags: it may show a job as running after those that need it have started."""
    client, run = step.workspace.client, step.run
    jobs: list[WorkflowJob] = []

    def settled() -> bool | None:
        jobs[:] = client.jobs(run)
        has_this_attempt = run.run_attempt == 1 or _has_attempt(jobs, run)
        return (has_this_attempt and not (wait and any(map(_awaited, jobs)))) or None

    client.transport.poll(settled, JOB_LIST_PATIENCE)
    return jobs


def _has_attempt(jobs: Sequence[WorkflowJob], run: WorkflowRun) -> bool:
    return any(job.run_attempt == run.run_attempt for job in jobs)


def _awaited(job: WorkflowJob) -> bool:
    is_this_job = job.name == variable("GITHUB_JOB", "verdict") or job.runner_name == variable("RUNNER_NAME", "?")
    return job.conclusion is None and not is_this_job


def _by_file(planned: Sequence[Place], results: dict[Place, Result]) -> dict[Outcome, list[str]]:
    """Each file under the worst of its suites' outcomes."""
    found: dict[str, list[Outcome]] = {}
    for place in planned:
        found.setdefault(place[0], []).append(results[place].outcome if place in results else "never ran")
    worst = {path: min(outcomes, key=WORST_FIRST.index) for path, outcomes in found.items()}
    return {outcome: [path for path in worst if worst[path] == outcome] for outcome in WORST_FIRST}


def _skipped_canaries(step: Step, plan: Plan, results: dict[Place, Result]) -> list[str]:
    """A canary that skips proves no import. It may skip only on a backend where it stands for no test."""
    skips = {(path, backend) for (path, _, backend), result in results.items() if result.outcome == "skipped"}
    skipping = {path for path, _ in skips}
    if not (doubtful := [covered for covered in plan.covered if covered.by in skipping]):
        return []
    project, passing = step.workspace.project, {one.path for one in results.values() if one.outcome == "passed"}
    tests, found = project.registry(project.snapshot(step.commit)).tests, set[str]()
    for covered in doubtful:
        entries = tests[covered.path].entries if covered.path in tests else ()
        if covered.by not in passing or any((covered.by, entry.backend) in skips for entry in entries):
            found.add(covered.by)
    return sorted(found)


def _is_job(listed: str, name: str) -> bool:
    """A called workflow's jobs are listed behind the caller's name."""
    return listed == name or listed.endswith(f" / {name}")


def _proven(results: list[Result], red_jobs: list[str], report: Report) -> list[Result]:
    """What later runs may go by: nothing of a job that failed outside the planned tests, and must run again."""
    names = {result.job for result in results}
    # A red job that is neither a shard's nor has results may be any of them under another name.
    if not all(is_shard_job(red, report.plan) or red in names for red in red_jobs):
        carried = set(report.earlier)
        return [result for result in results if result in carried]
    spoiled = {name for name in names if any(_is_job(red, name) for red in red_jobs)}
    return [result for result in results if result.outcome in GOOD and result.job not in spoiled]
