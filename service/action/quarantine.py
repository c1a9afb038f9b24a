"""The quarantine list: flaky tests that get more tries, so that failing by chance does not fail the verdict."""

from datetime import date
from typing import Annotated

import msgspec

from ...core.files import decode
from ...suites.planning.plan import Plan
from ..github.workspace import Workspace

FILE = ".suitegate/quarantine.toml"
LONGEST_DAYS = 90


class Entry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    issue: Annotated[int, msgspec.Meta(ge=1)]
    until: date  # its last day, in UTC
    tries: Annotated[int, msgspec.Meta(ge=2, le=10)] = 3


def quarantine(workspace: Workspace, plan: Plan, head: str) -> tuple[dict[str, Entry], list[str]]:
    """The default branch's entries that hold for this plan's files, and why the others do not."""
    main = workspace.project.snapshot(workspace.main)
    data = main.read_many([FILE]).get(FILE, b"")
    try:
        entries = msgspec.toml.decode(decode(data), type=dict[str, Entry])
    except msgspec.MsgspecError as error:
        remedy = 'Write each line as "PATH" = { issue = 123, until = 2030-01-31 }.'
        return {}, [f"No test is quarantined, since `{FILE}` cannot be read: {str(error)[:200]}. {remedy}"]
    held, notes, today = {}, [], workspace.client.now().date()
    for path in sorted(entries.keys() & plan.paths("run")):
        entry = entries[path]
        if entry.until < today:
            notes.append(f"The quarantine of `{path}` ended on {entry.until}.")
        elif (entry.until - today).days > LONGEST_DAYS:
            notes.append(f"`{path}` is not quarantined: `until` may be at most {LONGEST_DAYS} days ahead.")
        # A plan with no base, as after a failed analysis, lists no changes.
        elif path in plan.changed or not (
            plan.base or main.files.get(path) == workspace.project.snapshot(head).files.get(path)
        ):
            notes.append(f"`{path}` is not quarantined for this change, which edits it.")
        else:
            held[path] = entry
    return held, notes
