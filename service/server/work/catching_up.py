"""GitHub sends a webhook once. This finds what happened unheard, and puts it in the inbox as if it had been sent."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice

import msgspec

from ....core.text import plural
from ...bot.parsing import commands_in
from ...github.client import Client, timestamp
from ...github.records import Comment, Event, Issue, Pull, WorkflowRun
from ...github.runs import BRANCH_EVENTS, PULL_EVENTS
from ...incidents.state import load_incidents
from ..storage import upkeep
from ..storage.inbox import Inbox
from ..storage.runs import moment
from .job import Job

# Runs are listed by their start, so one that ended since the last look may be this much older.
LONGEST_RUN = timedelta(hours=12)
LONGEST_GAP = timedelta(days=7)
LISTING_LAG = timedelta(minutes=1)
LISTING_LIMIT = 1000  # GitHub lists no more for one filter
RECENT_PULLS = 100


def catch_up(job: Job) -> list[str]:
    now, inbox = _github_time(job.client), Inbox(job.database)
    heard = upkeep.heard(job.database, job.repository)
    if heard is None:  # noted at once, since this look may fail and be repeated later
        upkeep.note_heard(job.database, job.repository, heard := upkeep.Heard(now.timestamp(), now.timestamp()))
    heard_until = max(moment(heard.caught_up), now - LONGEST_GAP)

    def add(name: str, subject: str, event: Event) -> bool:
        return inbox.add(f"missed:{job.repository}:{subject}", job.repository, name, msgspec.json.encode(event))

    runs = sum(
        add("workflow_run", f"run:{run.id}:{run.run_attempt}", Event(action="completed", workflow_run=run))
        for run in _unrecorded_runs(job, heard_until - LONGEST_RUN)
        if run.updated_at >= moment(heard.first_start)  # runs that ended before the service was set up are ignored
    )
    pulls = sum(
        add("pull_request", f"pull:{pull.number}:{pull.head.sha}", Event(action="synchronize", pull_request=pull))
        for pull in _unplanned_pulls(job, heard_until)
    )
    commands = sum(
        add("issue_comment", f"comment:{comment.id}", Event(action="created", issue=issue, comment=comment))
        for issue, comment in _commands(job.client, max(heard_until - LISTING_LAG, moment(heard.first_start)))
    )
    _copy_incidents(job)
    upkeep.note_heard(job.database, job.repository, heard._replace(caught_up=now.timestamp()))
    said = [f"Caught up on {plural(runs, 'run')} and {plural(pulls, 'pull request')}."] if runs or pulls else []
    return said + [f"Looked again at {plural(commands, 'comment')} with commands."] * bool(commands)


def _commands(client: Client, since: datetime) -> Iterator[tuple[Issue, Comment]]:
    """Comments with commands. Edited ones are left out, since GitHub's list does not say who edited them."""
    for comment in client.comments_since(since):
        pull = re.search(r"/pull/(\d+)#", comment.html_url)
        is_original = comment.created_at == comment.updated_at
        if pull and is_original and not comment.body.startswith("<!-- suitegate:") and commands_in(comment.body):
            yield Issue(int(pull[1]), pull_request={}), comment


def _copy_incidents(job: Job) -> None:
    """Copy incidents from GitHub, where they may predate the service or have been closed or reopened by hand."""
    repo = job.workspace.clone.repo
    with job.client.lock("incidents"):
        for tracked in load_incidents(job.workspace, "all"):
            commit = repo.find(tracked.state.culprit or tracked.state.bad)
            job.incidents.keep(tracked, began=int(repo.run("log", "-1", "--format=%ct", commit)) if commit else None)


def _github_time(client: Client) -> datetime:
    _ = client.default_branch  # any request, to read GitHub's clock from the reply
    return client.now()


def _unrecorded_runs(job: Job, since: datetime) -> list[WorkflowRun]:
    stored = job.runs.stored_since(since.timestamp())
    missed = [
        run
        for run in finished_runs(job.client, since)
        if run.event in PULL_EVENTS + BRANCH_EVENTS and run.ran
        if (run.id, run.run_attempt) not in stored
    ]
    return sorted(missed, key=lambda run: run.updated_at)


def finished_runs(client: Client, since: datetime) -> Iterator[WorkflowRun]:
    """A run at the edge of two listings comes twice."""
    created = f">={timestamp(since)}"
    while True:
        listed = list(islice(client.runs(status="completed", created=created), LISTING_LIMIT))
        yield from listed
        if len(listed) < LISTING_LIMIT or listed[0].created_at == listed[-1].created_at:
            return
        created = f"{timestamp(since)}..{timestamp(listed[-1].created_at)}"


def _unplanned_pulls(job: Job, since: datetime) -> Iterator[Pull]:
    """One that was open before the service came is left alone until something happens to it."""
    for pull in islice(job.client.pulls(state="all", sort="updated", direction="desc"), RECENT_PULLS):
        planned = job.plans.summaries(1, number=pull.number)
        if planned and (pull.state == "open") != (planned[0].state == "open"):
            job.plans.describe(pull)
        moved = planned[0].head != pull.head.sha if planned else pull.created_at and pull.created_at >= since
        if moved and pull.state == "open":
            yield pull
