"""Keeps the CI States block at the end of a pull request's description."""

import re

from ...core.config.github import StateLine
from ...core.text import markdown_text
from ..github.client import BODY_LIMIT
from ..github.records import WorkflowRun
from ..github.runs import runs_at
from ..github.workspace import Workspace

START, END = "<!-- pr-states:start -->", "<!-- pr-states:end -->"
_BLOCK = re.compile(rf"^{START}(?:(?!{START}).)*?^{END}", re.MULTILINE | re.DOTALL)
_FENCE = re.compile(r"^ {0,3}(?:```|~~~)", re.MULTILINE)
_ICONS = {
    "success": ":white_check_mark:",
    "failure": ":x:",
    "cancelled": ":no_entry_sign:",
    "timed_out": ":alarm_clock:",
    "action_required": ":warning:",
}


def keep_states(workspace: Workspace, number: int) -> list[str]:
    client, lines = workspace.client, workspace.settings.states
    if not lines:
        return []
    with client.lock(f"description of {number}"):
        runs: dict[str, WorkflowRun] = {}
        for run in runs_at(workspace, client.pull(number).head.sha):
            # An App's edit starts a workflow that listens for `edited`. Showing that run would start another.
            if run.workflow not in runs or not client.may_be_us(run.actor):
                runs[run.workflow] = run
        # Read last, so that an edit by the author has the least time to be lost.
        old = client.pull(number).body or ""
        new = with_states(old, [(line, _state(runs.get(line.workflow))) for line in lines])
        if new == old or len(new) > BODY_LIMIT:
            return []
        client.edit_pull_body(number, new)
    return [f"Updated the CI states of pull request {number}."]


def _state(run: WorkflowRun | None) -> str:
    if run is None or run.conclusion == "skipped":
        return "_Not run at this head_"
    icon = _ICONS.get(run.conclusion or "", ":grey_question:") if run.completed else ":hourglass_flowing_sand:"
    return f"{icon} [Run #{run.id}]({run.html_url})"


def with_states(body: str, states: list[tuple[StateLine, str]]) -> str:
    """`body` with these states. The author's text stays as it is, and so do other bots' lines in the block."""
    # Between two fences, a block is the author's example of one.
    blocks = [
        found
        for found in _BLOCK.finditer(body)
        if not (len(_FENCE.findall(body, 0, found.start())) % 2 and _FENCE.search(body, found.end()))
    ]
    before = body[: blocks[-1].start()] if blocks else body + "\n\n" * bool(body)
    block = blocks[-1][0] if blocks else f"{START}\n---\n### CI States\n\n{END}"
    for line, state in states:
        slot = line.workflow.rpartition(".")[0]
        opening, closing = f"<!-- slot:{slot}:start -->", f"<!-- slot:{slot}:end -->"
        left, found, rest = block.partition(opening)
        if found and closing in rest:
            block = f"{left}{opening}{state}{rest[rest.index(closing) :]}"
        else:
            block = f"{block.removesuffix(END)}{markdown_text(line.title)}: {opening}{state}{closing}\n{END}"
    return before + block + (body[blocks[-1].end() :] if blocks else "")
