"""Settles a pull request's failure of unknown cause, by rerunning the file at its head and on its base."""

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

MAX_FILES, MAX_AT_HEAD = 2, 2  # files of one run, and reruns of one file
_WAITING = "Reruns were started to find the cause. This comment will give their result."
DAY = timedelta(days=1)


def _marker(run: Run) -> str:
    return f"<!-- suitegate:settling {run.id} -->"


def start_reruns(workspace: Workspace, run: Run, found: Triage, known: Sequence[Run]) -> list[str]:
    client, settings = workspace.client, workspace.settings
    unknown = {verdict.failure.path: verdict for verdict in found.verdicts if verdict.reruns}
    if not (unknown and run.pr and run.base and run.event in PULL_EVENTS and settings.triage_reruns):
        return []
    pull = client.pull(run.pr)
    if pull.state != "open" or pull.head.sha != run.commit:
        return []
    started = []
    at_head = [other for other in known if (other.commit, other.event) == (run.commit, "workflow_dispatch")]
    for path, verdict in list(unknown.items())[:MAX_FILES]:
        tried = sum(other.failure_of(path) is not None for other in at_head)
        places = [(run.base, client.default_branch, "default branch")] * ("base" in verdict.reruns)
        if (
            "head" in verdict.reruns and tried < MAX_AT_HEAD and not pull.from_fork
        ):  # only a person may start a fork's code
            places.append((run.commit, pull.head.ref, f"settling {tried}"))
        for commit, ref, reason in places:
            for batch in batches_for(workspace, commit, [Target(path)], reason, verdict.job)[0]:
                with client.lock("incidents"):
                    since = client.now() - DAY
                    today = list(islice(client.runs(settings.rerun.workflow, since), settings.triage_reruns))
                    if len(today) < settings.triage_reruns:
                        rerun = start(workspace, batch, ref, since)
                        said = f"`{path}` is rerun at {commit[:10]}, to find whose failure it is."
                        started += [said] * (not (rerun and rerun.completed))
    if started:
        client.comment_once(run.pr, _marker(run), f"{triage_markdown(found)}\n{_WAITING}")
    return started


def report_reruns(workspace: Workspace, rerun: Run) -> list[str]:
    """Judge again the failures that a finished rerun was started for."""
    client, done = workspace.client, []
    waiting = client.recent_comments(client.now() - DAY, "<!-- suitegate:settling ")
    records = recent_records(workspace, [rerun]) if waiting else None
    for run in records.runs if records else ():
        asked = any(comment.body.startswith(_marker(run)) for comment in waiting)
        if run.pr and asked and rerun.commit in (run.commit, run.base):
            known = recent_records(workspace, [run, rerun])
            found = triage_run(workspace, run, known)
            more = start_reruns(workspace, run, found, known.runs)
            client.keep_comment(run.pr, _marker(run), triage_markdown(found) + f"\n{_WAITING}" * bool(more))
            done.append(f"Judged {run.label} again.")
    return done
