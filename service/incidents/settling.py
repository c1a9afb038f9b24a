"""Settles a pull request's failure of unknown cause, with one rerun of the file at its head and one on its base."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import islice

from ..escapes.triage.report import triage_markdown
from ..escapes.triage.verdicts import Triage
from ..github.reruns import Target, batches_for, start
from ..github.runs import PULL_EVENTS, recent_records
from ..github.triaging import triage_run
from ..github.workspace import Workspace
from ..runs.records import Run

MAX_FILES = 2  # of one run
DAY = timedelta(days=1)


def _marker(run: Run) -> str:
    return f"<!-- suitegate:settling {run.id} -->"


def start_reruns(workspace: Workspace, run: Run, found: Triage, known: Sequence[Run]) -> list[str]:
    client, settings = workspace.client, workspace.settings
    jobs = {one.failure.path: one.job for one in found.verdicts if one.cause == "unknown" and one.failure.path}
    if not (jobs and run.pr and run.base and run.event in PULL_EVENTS and settings.triage_reruns):
        return []
    pull = client.pull(run.pr)
    if pull.state != "open" or pull.head.sha != run.commit:
        return []
    started = []
    for path, job in list(jobs.items())[:MAX_FILES]:
        base_is_known = any(other.pr is None and other.commit == run.base and other.passed(path) for other in known)
        places = [(run.base, client.default_branch)] * (not base_is_known)
        places += [(run.commit, pull.head.ref)] * (not pull.from_fork)  # only a person may start a fork's code
        for commit, ref in places:
            for batch in batches_for(workspace, commit, [Target(path)], "default branch", job)[0]:
                with client.lock("incidents"):
                    since = client.now() - DAY
                    today = list(islice(client.runs(settings.rerun.workflow, since), settings.triage_reruns))
                    if len(today) < settings.triage_reruns:
                        start(workspace, batch, ref, since)
                        started.append(f"`{path}` is rerun at {commit[:10]}, to find whose failure it is.")
    if started:
        waiting = "Reruns were started to find the cause. This comment will give their result."
        client.comment_once(run.pr, _marker(run), f"{triage_markdown(found)}\n{waiting}")
    return started


def report_reruns(workspace: Workspace, rerun: Run) -> list[str]:
    """Judge again the failures that a finished rerun was started for."""
    client, done = workspace.client, []
    waiting = client.recent_comments(client.now() - DAY, "<!-- suitegate:settling ")
    records = recent_records(workspace, [rerun]) if waiting else None
    for run in records.runs if records else ():
        asked = any(comment.body.startswith(_marker(run)) for comment in waiting)
        if run.pr and asked and rerun.commit in (run.commit, run.base):
            found = triage_run(workspace, run, recent_records(workspace, [run, rerun]))
            client.keep_comment(run.pr, _marker(run), triage_markdown(found))
            done.append(f"Judged {run.label} again.")
    return done
