"""Where an event comes in, from a workflow or from a webhook. Handling one twice does no harm."""

from collections.abc import Callable, Mapping
from datetime import timedelta
from functools import partial
from typing import Any

from ...core.errors import InputError
from ..github.records import Event, WorkflowRun, decode
from ..github.runs import PULL_EVENTS
from ..github.workspace import Workspace
from ..incidents.tracking import observe, retest
from .ci_states import keep_states
from .comments import on_comment
from .rechecking import open_pulls, recheck
from .relay import note_push, relay
from .replies import refresh_replies

SWEPT = timedelta(hours=3)


def handle(workspace: Workspace, name: str, payload: Mapping[str, Any]) -> list[str]:
    """Act on an event, and say what was done."""
    event = decode(payload, Event)
    if name == "issue_comment":
        return on_comment(workspace, event)
    if name == "workflow_run" and event.workflow_run:
        return on_run(workspace, event.workflow_run)
    if name in PULL_EVENTS and event.pull_request:
        return keep_states(workspace, event.pull_request.number)
    if name == "push" and event.ref == f"refs/heads/{workspace.client.default_branch}":
        rechecks = (partial(recheck, workspace, pull) for pull in open_pulls(workspace))
        return _each([lambda: retest(workspace), *rechecks])
    return []


def on_run(workspace: Workspace, run: WorkflowRun) -> list[str]:
    settings, steps = workspace.settings, []
    if run.workflow == settings.rerun.workflow:
        steps.append(lambda: _refreshed(refresh_replies(workspace.client, run.id)))
    if run.event in PULL_EVENTS:
        if run.workflow in (line.workflow for line in settings.states) and (pull := workspace.client.pull_of(run)):
            steps.append(lambda: keep_states(workspace, pull.number))
        if run.ran:
            steps.append(lambda: relay(workspace, run))
            if run.workflow == settings.workflow and settings.recheck_pulls:
                steps.append(lambda: _recheck_after(workspace, run))
        elif run.workflow == settings.workflow:
            steps.append(lambda: note_push(workspace, run))
    return _each([*steps, lambda: observe(workspace, run)])


def _recheck_after(workspace: Workspace, run: WorkflowRun) -> list[str]:
    """The default branch may have moved while the run lasted."""
    pull = workspace.client.pull_of(run)
    is_current = pull and pull.state == "open" and pull.head.sha == run.head_sha
    return recheck(workspace, pull) if pull and is_current and pull.base.ref == workspace.client.default_branch else []


def on_ending_run(workspace: Workspace, run_id: int) -> list[str]:
    """For a run whose last job called on the bot: it ends within seconds."""

    def ended() -> WorkflowRun | None:
        run = workspace.client.run(run_id)
        return run if run.completed else None

    run = workspace.client.transport.poll(ended, 60)
    return on_run(workspace, run) if run else [f"Run {run_id} has not ended. The next scheduled run will take it up."]


def sweep(workspace: Workspace) -> list[str]:
    """Catch up on reruns. GitHub sends no `workflow_run` to a workflow for a run that a workflow's token started."""
    client = workspace.client

    def observe_reruns() -> list[str]:
        runs = client.runs(workspace.settings.rerun.workflow, client.now() - timedelta(days=1), status="completed")
        finished = [run for run in runs if run.updated_at >= client.now() - SWEPT]
        return _each([lambda run=run: observe(workspace, run) for run in reversed(finished)])

    return _each([lambda: _refreshed(refresh_replies(client)), observe_reruns, lambda: retest(workspace)])


def _refreshed(count: int) -> list[str]:
    return ["Brought the replies to reruns up to date."] if count else []


def _each(steps: list[Callable[[], list[str]]]) -> list[str]:
    """Take every step, so that one that fails does not hold up the others; then raise the first error."""
    done, errors = [], []
    for step in steps:
        try:
            done += step()
        except InputError as error:
            errors.append(error)
    if errors:
        raise errors[0]
    return done
