"""The `github` context of the event that is modelled: an open pull request from a branch of the repository itself."""

from dataclasses import dataclass
from typing import Any

from ..expressions.values import Partial
from ..pipelines.pipeline import Trigger

_AUTHOR = "contributor"
_BRANCH = "topic"
_TITLE = "Change"


@dataclass(frozen=True)
class Home:
    """The repository in which the workflows run."""

    name: str
    branch: str


@dataclass(frozen=True)
class Delivery:
    """One webhook: GitHub's name of the event, its activity type, and the label that was just added."""

    event: str
    action: str | None = None
    label: str | None = None


def github_context(home: Home, trigger: Trigger, delivery: Delivery, inputs: dict[str, Any]) -> dict[str, Any]:
    owner, _, short_name = home.name.partition("/")
    repository = _partial(
        "repository",
        full_name=home.name,
        name=short_name,
        fork=False,
        default_branch=home.branch,
        owner={"login": owner},
    )
    event: dict[str, Any] = {"action": delivery.action, "repository": repository, "sender": {"login": _AUTHOR}}
    ref, is_pull = f"refs/heads/{home.branch}", trigger.event == "pull_request"
    if is_pull:
        ref = "refs/pull/1/merge" if delivery.event == "pull_request" else ref
        event |= {"number": 1, "pull_request": _pull_request(home, trigger, repository)}
        event |= {"label": {"name": delivery.label}} if delivery.label else {}
    elif trigger.event == "push":
        event |= {"ref": ref, "head_commit": _partial("head_commit", message=_TITLE)}
    elif trigger.event == "merge_group":
        ref = f"refs/heads/gh-readonly-queue/{home.branch}/pr-1"
        event["merge_group"] = _partial("merge_group", base_ref=f"refs/heads/{home.branch}")
    elif trigger.event == "schedule":
        event["schedule"] = trigger.cron
    else:
        event = Partial(event | {"inputs": inputs}, "github.event.{}")
    known = {
        "event_name": delivery.event,
        "event": event,
        "repository": home.name,
        "repository_owner": owner,
        "actor": _AUTHOR,
        "triggering_actor": _AUTHOR,
        "ref": ref,
        "ref_name": ref.split("/", 2)[2],
        "ref_type": "branch",
        "base_ref": home.branch if is_pull else "",
        "head_ref": _BRANCH if is_pull else "",
        "run_attempt": "1",
        "workspace": "/",
    }
    return Partial(known, "github.{}")


def default_variables(github: dict[str, Any]) -> dict[str, str]:
    names = ("event_name", "repository", "ref", "ref_name", "base_ref", "head_ref", "workspace")
    return {"CI": "true", "GITHUB_ACTIONS": "true"} | {f"GITHUB_{name.upper()}": github[name] for name in names}


def _pull_request(home: Home, trigger: Trigger, repository: Partial) -> Partial:
    return _partial(
        "pull_request",
        number=1,
        state="open",
        draft=False,
        merged=False,
        title=_TITLE,
        body="",
        user={"login": _AUTHOR, "type": "User"},
        labels=[{"name": label} for label in sorted(trigger.labels)],
        head=_partial("pull_request.head", ref=_BRANCH, repo=repository),
        base=_partial("pull_request.base", ref=home.branch, repo=repository),
    )


def _partial(where: str, /, **known: Any) -> Partial:
    return Partial(known, f"github.event.{where}.{{}}")
