"""The commands that start runs."""

import time
from collections.abc import Callable, Iterable

from ....core.errors import InputError
from ....core.text import markdown_code, markdown_sentence, markdown_text, plural
from ...github.records import WorkflowRun
from ...github.reruns import Target, batches_for
from ...github.runs import latest_runs, read_jobs, runs_at
from ...github.transport import GitHubError
from ...reports.report import REPORT_ARTIFACT
from ..access import Access
from ..named_tests import group_of, targets_of
from ..replies import reply_text
from ..request import Answer, Request, or_refusal
from . import command

MAX_FILES = 200
MAX_REPLY = 55_000


@command(
    "rerun-test",
    "[TEST…]",
    "Runs files, base names, globs or `FILE::Class.method`; alone, the tests that failed",
    Access.to_rerun_tests,
)
def rerun_test(request: Request) -> Answer:
    head = request.head
    tests = request.workspace.project.registry(head).tests
    if request.command.arguments:
        return _rerun(request, *_resolve(request, lambda spec: targets_of(spec, tests, head)))
    failed = _failed_tests(request)
    if not failed:
        raise InputError("No test has failed at this head.", "Name the tests to run: `/rerun-test FILE`.")
    absent = [(path, "This branch lacks the file. Update the branch.") for path in failed if path not in tests]
    return _rerun(request, [Target(path) for path in failed if path in tests], absent)


@command("rerun-group", "FOLDER…", "Runs the tests below a folder", Access.to_rerun_tests)
def rerun_group(request: Request) -> Answer:
    if not request.command.arguments:
        raise InputError("No folder is named.", "Write `/rerun-group FOLDER`.")
    tests = [path for path, test in request.workspace.project.registry(request.head).tests.items() if test.entries]
    targets, problems = _resolve(request, lambda spec: group_of(spec, tests))
    return _rerun(request, [] if problems else targets, problems)


def _resolve(request: Request, find: Callable[[str], list[Target]]) -> tuple[list[Target], list[tuple[str, str]]]:
    targets, problems = [], []
    _check_count(request.command.arguments)
    for spec in dict.fromkeys(request.command.arguments):
        try:
            targets += find(spec)
        except InputError as error:
            problems.append((spec, f"{error.message} {error.remedy}"))
    return targets, problems


def _failed_tests(request: Request) -> list[str]:
    workspace, head = request.workspace, request.pull.head.sha
    failing: dict[str, bool] = {}
    for run in runs_at(workspace, head):
        # A green run matters only where it can clear an earlier failure.
        jobs = (
            read_jobs(workspace, run, head, "all" if failing else "failed")
            if failing or run.conclusion != "success"
            else []
        )
        logs = [job.log for job in jobs if job.log]
        failing |= {path: False for log in logs for path in log.passed if path in failing}
        failing |= {failure.path: True for log in logs for failure in log.failures if failure.path}
    return sorted(path for path, failed in failing.items() if failed)


def _check_count(things: Iterable[object]) -> None:
    if (count := len(set(things))) > MAX_FILES:
        raise InputError(f"That is {count:,} tests; one command runs at most {MAX_FILES}.", "Ask for fewer.")


def _rerun(request: Request, targets: list[Target], problems: list[tuple[str, str]]) -> Answer:
    whole = {target.path for target in targets if not target.selector}
    targets = [target for target in dict.fromkeys(targets) if not (target.selector and target.path in whole)]
    _check_count(targets)
    batches, refused = batches_for(request.workspace, request.pull.head.sha, targets, f"comment {request.comment.id}")
    text = reply_text(str(request.command), batches, problems + [(target.path, why) for target, why in refused])
    if len(text.encode()) > MAX_REPLY:
        raise InputError("The commands for these tests do not fit in a comment.", "Ask for fewer.")
    return Answer(text, done=bool(batches), spent=bool(batches), batches=batches)


@command("rerun-failed-ci", "", "Restarts the failed jobs at this head", Access.to_rerun_failed)
def rerun_failed_ci(request: Request, *, replan: bool = False) -> Answer:
    """With `replan`, a run that holds a plan starts over, since a new label can add to the plan."""
    client, lines, restarted = request.workspace.client, [], 0
    runs = latest_runs(request.workspace, request.pull.head.sha)
    for run in runs:
        name = f"[{markdown_text(run.name or run.workflow)}]({run.html_url})"
        if run.run_attempt > 1 and run.run_started_at and run.run_started_at >= request.comment.updated_at:
            lines.append(f"- {name}: started again.")
            restarted += 1
        elif not run.completed:
            lines.append(f"- {name}: still running, so it cannot start again yet.")
        elif (whole := run.conclusion == "skipped" or (replan and _has_plan(request, run))) or run.red:
            try:
                client.rerun(run, whole=whole)
            except GitHubError as error:
                lines.append(f"- {name}: {markdown_sentence(error.message)}")
            else:
                lines.append(f"- {name}: started again{'' if whole else ', for its failed jobs'}.")
                restarted += 1
    summary = f"Restarted {plural(restarted, 'run')}" if restarted else "No failed run could be restarted"
    text = "\n".join([f"{summary} at {request.pull.head.sha[:10]}.", "", *lines])
    return Answer(text, done=bool(restarted), spent=bool(restarted))


def _has_plan(request: Request, run: WorkflowRun) -> bool:
    return any(artifact.name == REPORT_ARTIFACT for artifact in request.workspace.client.artifacts(run.id))


@command("tag-run-ci-label", "[extra]", "Adds the CI label", Access.to_label)
def tag_run_ci_label(request: Request) -> Answer:
    labels = _add_labels(request)
    return Answer(f"Added {labels}. A label from a workflow starts no run: `/rerun-failed-ci` does.")


def _add_labels(request: Request) -> str:
    label, extra = request.workspace.settings.ci_label, [word.lower() for word in request.command.arguments]
    if extra not in ([], ["extra"]):
        raise InputError("The only word that may follow is `extra`.", f"It adds `{label}-extra` too.")
    labels = [label, *(f"{label}-{word}" for word in extra)]
    request.workspace.client.add_labels(request.pull.number, labels)
    return " and ".join(map(markdown_code, labels))


@command("tag-and-rerun-ci", "[extra]", "Adds the label, then restarts", None)
def tag_and_rerun_ci(request: Request) -> Answer:
    """Each half has its own permission."""

    def tag(request: Request) -> Answer:
        request.access.to_label()
        labels = _add_labels(request)
        time.sleep(5 * request.workspace.client.transport.pacing.pause)  # a gate that reads the label must find it
        return Answer(f"Added {labels}.")

    def restart(request: Request) -> Answer:
        request.access.to_rerun_failed()
        return rerun_failed_ci(request, replan=tagged.done)

    tagged = or_refusal(tag, request)
    rerun = or_refusal(restart, request)
    return Answer(f"{tagged.text}\n\n{rerun.text}", done=tagged.done or rerun.done, spent=rerun.spent)
