"""Which stages of work each event needs. An event that needs none is not stored."""

from typing import Literal

from ..github.records import Event

Stage = Literal[
    "plan", "plan everything", "describe", "record", "triage", "revise", "bot", "catch up", "sweep", "index"
]

CATCH_UP = "catch-up"  # the service's own event; no webhook can have this name
_NEW_PLAN = ("opened", "reopened", "synchronize", "labeled", "unlabeled", "ready_for_review")


def stages_for(name: str, event: Event) -> list[Stage]:
    if name == "pull_request" and event.pull_request:
        if event.action in _NEW_PLAN or "base" in (event.changes or {}):
            return ["plan", "bot"]
        return ["describe"] if event.action in ("edited", "closed") else []
    if name == "workflow_run" and (run := event.workflow_run):
        if not run.ran:
            return ["bot"]
        return ["record", "bot", "triage", "revise"] if run.red else ["record", "bot", "revise"]
    if name == "issue_comment" and event.issue and event.comment:
        return ["bot"] if event.issue.pull_request is not None and "/" in event.comment.body else []
    if name == "push" and event.repository:
        return ["bot"] if event.ref == f"refs/heads/{event.repository.default_branch}" else []
    return ["catch up", "sweep"] if name == CATCH_UP else []
