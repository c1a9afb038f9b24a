"""An incident is kept in its GitHub issue: a hidden line of JSON above the postmortem."""

import re
from itertools import islice
from typing import Literal

import msgspec

from ...core.errors import InputError
from ...core.text import markdown_code, some
from ...core.versioned import Format, NewerVersion
from ..escapes.incident import VERSION, IncidentState, Tracked
from ..github.records import Issue
from ..github.workspace import Workspace

MARKER = "<!-- suitegate:incident "
MAX_TESTS, MAX_RUNS, REMEMBERED = 20, 40, 100
_REPORT = "<!-- postmortem -->"
_BODY = re.compile(
    rf"(?P<marker>{MARKER}\w+ -->)\s+<!-- (?P<state>\{{.*?\}}) -->(?:.*?{_REPORT})?\s*(?P<text>.*)", re.S
)


_STATE = Format(IncidentState, VERSION, "record of an incident", "")


def load_incidents(workspace: Workspace, which: Literal["open", "all"]) -> list[Tracked]:
    issues = workspace.client.issues(workspace.settings.incident_label, MARKER, which)
    return [tracked for issue in islice(issues, REMEMBERED) if (tracked := read_incident(issue))]


def read_incident(issue: Issue) -> Tracked | None:
    """None if someone has edited the hidden line away, which takes the issue out of suitegate's hands."""
    if (body := _BODY.match(issue.body or "")) is None:
        return None
    try:
        state = _STATE.load(body["state"], f"The hidden line of issue {issue.number}")
    except NewerVersion:
        raise
    except InputError:
        return None
    return Tracked(issue.number, issue.html_url, issue.state == "open", body["marker"], state, body["text"])


def issue_text(state: IncidentState, postmortem: str) -> str:
    """All of the body that follows the marker."""
    hidden = msgspec.json.encode(state).decode().replace(">", "\\u003e").replace("<", "\\u003c")
    tests = some([markdown_code(test) for test in state.tests])
    if state.fixed:
        status = f"**Over:** {tests} passed on the default branch at {state.fixed}."
    else:
        status = f"**Ongoing.** This closes by itself when the default branch passes {tests}."
        status += " The report below is as of the day that this was opened."
    hit = f" Pull requests hit: {some([f'#{number}' for number in state.pulls], 50)}." if state.pulls else ""
    return f"<!-- {hidden} -->\n\n{status}{hit}\n\n{_REPORT}\n\n{postmortem}"
