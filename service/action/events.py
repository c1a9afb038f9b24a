"""What each kind of event asks to be planned."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec

from ...core.errors import InputError
from ...suites.planning.plan import Plan
from ...suites.project import Change
from ..github.records import MergeGroup, Pull
from ..github.runs import PULL_EVENTS
from ..github.workspace import Workspace
from ..reports.report import Report, change_report, pull_report
from .batches import batch_of
from .environment import Step, annotate


def event_report(step: Step, backends: Sequence[str]) -> Report:
    workspace, event, head = step.workspace, step.event, step.workspace.clone.need(step.commit)
    workspace.open_for(head)
    if step.event_name in PULL_EVENTS and event.pull_request:
        return _pull_report(workspace, _as_it_is_now(workspace, event.pull_request), head, backends)
    if step.event_name == "merge_group" and event.merge_group:
        change = _since(workspace, _queue_base(workspace, event.merge_group), head)
        return change_report(workspace, change, head, backends=backends)
    if step.event_name not in ("push", "workflow_dispatch"):
        change = _everything(workspace, head, f"A `{step.event_name}` run has no change to go by.")
        return change_report(
            workspace, change, head, backends=backends, nightly=step.event_name == "schedule", defer=False
        )
    batch = batch_of(step)
    is_due = batch is None or batch.run == step.run_id
    change = _since(workspace, batch.base if batch and is_due else event.before, head)
    report = change_report(workspace, change, head, backends=backends, defer=not is_due)
    report.batch = batch
    return report


def _pull_report(workspace: Workspace, pull: Pull, head: str, backends: Sequence[str]) -> Report:
    """Labels and edits start runs after closing too. An unmerged one keeps its plan, since it can be reopened."""
    if pull.merged_at:
        nothing = Plan(base=head, head=head, changed=(), tests=(), suites=())
        return Report(plan=nothing, head=pull.head.sha, pull=pull.number, base_branch=pull.base.ref, closed=True)
    report = pull_report(workspace, pull, _merge_change(workspace, pull, head), backends)
    report.closed = pull.state != "open"
    return report


def _as_it_is_now(workspace: Workspace, pull: Pull) -> Pull:
    """A rerun is given its first attempt's payload, with the labels and the base of that time."""
    try:
        now = workspace.client.pull(pull.number)
    except InputError as error:
        annotate("warning", f"The labels and the base are those of the event. {error.message}")
        return pull
    stack = now.stack or (pull.stack if now.base.ref == pull.base.ref else None)
    live = {"labels": now.labels, "base": now.base, "state": now.state, "merged_at": now.merged_at}
    return msgspec.structs.replace(pull, stack=stack, **live)


def _merge_change(workspace: Workspace, pull: Pull, merge: str) -> Change | None:
    """The merge commit against its first parent. None if the run has none, as under `pull_request_target`."""
    parents = workspace.clone.parents(merge)
    if parents[1:] != [pull.head.sha]:
        return None
    base, tip = parents[0], workspace.clone.branch(pull.base.ref)
    if tip is None or workspace.clone.contains(tip, base):
        return workspace.change(base, merge)
    # In a stack of GitHub's own, a layer is merged into the merge commit of the layer below.
    if pull.stack and pull.stack.position > 1 and len(workspace.clone.parents(base)) == 2:
        return workspace.change(base, merge)
    # GitHub may keep the old merge commit after a retarget. The old base's changes are then this pull request's own,
    # unless they are in the new base already, as a squash-merged parent's are.
    brought = workspace.change(tip, base, merged=True)
    return workspace.change(base if brought.base and not brought.files else tip, merge)


def _queue_base(workspace: Workspace, group: MergeGroup) -> str:
    """`base_sha` holds the entries ahead in the queue. Where they may merge on this one's checks, they count too."""
    branch = group.base_ref.removeprefix("refs/heads/")
    tip = workspace.clone.branch(branch) if branch else None
    landed = tip and workspace.clone.merge_base(tip, group.base_sha)
    if not landed or landed == group.base_sha:
        return group.base_sha
    with suppress(InputError):
        if workspace.client.queue_checks_every_entry(branch):
            return group.base_sha
    return landed


def _since(workspace: Workspace, before: str, head: str) -> Change:
    """`before` may be missing, all zeros, or force-pushed away: the default branch is then the next best base."""
    if before != head and workspace.clone.contains(head, before):
        return workspace.change(before, head)
    if workspace.clone.merge_base(workspace.main, head) in (None, head):
        return _everything(workspace, head, "There is no earlier commit to compare this one with.")
    return workspace.change(workspace.main, head)


def _everything(workspace: Workspace, head: str, why: str) -> Change:
    return Change(None, workspace.project.snapshot(head), [], why)
