"""What each kind of event asks to be planned."""

from collections.abc import Collection, Sequence
from contextlib import suppress

import msgspec

from ...core.errors import InputError
from ...suites.planning.plan import Plan
from ...suites.project import Change
from ..github.records import MergeGroup, Pull
from ..github.runs import PULL_EVENTS, latest_runs
from ..github.workspace import Workspace
from .environment import Step, annotate
from .report import Report, change_report, pull_report, usable_report

MERGED_AT_ONCE = 20


def event_report(step: Step, backends: Sequence[str], only_deferred: bool) -> Report:
    workspace, event, head = step.workspace, step.event, step.workspace.clone.need(step.commit)
    workspace.open_for(head)
    if step.event_name in PULL_EVENTS and event.pull_request:
        pull = _as_it_is_now(workspace, event.pull_request)
        return pull_report(workspace, pull, _merge_change(workspace, pull, head), backends)
    if step.event_name == "merge_group" and event.merge_group:
        change = _since(workspace, _queue_base(workspace, event.merge_group), head)
        return change_report(workspace, change, head, backends=backends)
    if step.event_name not in ("push", "workflow_dispatch"):
        change = _everything(workspace, head, f"A `{step.event_name}` run has no change to go by.")
        return change_report(
            workspace, change, head, backends=backends, nightly=step.event_name == "schedule", budgeted=False
        )
    change = _since(workspace, event.before, head)
    report = change_report(workspace, change, head, backends=backends, budgeted=False)
    if only_deferred and step.event_name == "push" and change.base:
        report.plan = keeping(report.plan, _deferred(workspace, change, head, backends))
    return report


def _as_it_is_now(workspace: Workspace, pull: Pull) -> Pull:
    """A rerun is given its first attempt's payload, with the labels and the base of that time."""
    try:
        now = workspace.client.pull(pull.number)
    except InputError as error:
        annotate("warning", f"The labels and the base are those of the event. {error.message}")
        return pull
    return msgspec.structs.replace(pull, labels=now.labels, base=now.base)


def _merge_change(workspace: Workspace, pull: Pull, merge: str) -> Change | None:
    """The merge commit against its first parent. None if the run has none, as under `pull_request_target`."""
    parents = workspace.clone.parents(merge)
    if parents[1:] != [pull.head.sha]:
        return None
    base, tip = parents[0], workspace.clone.branch(pull.base.ref)
    if tip is None or workspace.clone.contains(tip, base):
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


def _deferred(workspace: Workspace, change: Change, head: str, backends: Sequence[str]) -> set[str]:
    """What the merged pull requests' own plans put off, and what a plan made now would: the base has moved since."""
    if not workspace.settings.budget or change.base is None:
        return set()
    deferred = _deferred_in(change_report(workspace, change, head, backends=backends).plan)
    listing = ("rev-list", "--first-parent", f"-{MERGED_AT_ONCE}", f"{change.base.commit}..{head}")
    for commit in workspace.clone.repo.run(*listing).decode().split():
        with suppress(InputError):
            pull = workspace.client.merged_pull(commit)
            for run in latest_runs(workspace, pull.head.sha) if pull else ():
                if run.workflow == workspace.settings.workflow and (report := usable_report(workspace.client, run.id)):
                    deferred |= _deferred_in(report.plan)
    return deferred


def _deferred_in(plan: Plan) -> set[str]:
    return {test.path for test in plan.tests if any(place.status == "deferred" for place in test.suites)}


def keeping(plan: Plan, paths: Collection[str]) -> Plan:
    """The plan of these files alone."""
    tests = tuple(test for test in plan.tests if test.path in paths)
    running = [place for test in tests for place in test.suites if place.status == "run"]
    suites = []
    for suite in plan.suites:
        shards = tuple(filter(None, (tuple(path for path in shard if path in paths) for shard in suite.shards)))
        seconds = sum(place.seconds for place in running if (place.name, place.backend) == (suite.name, suite.backend))
        suites += [msgspec.structs.replace(suite, shards=shards, seconds=seconds)] * bool(shards)
    on_gpus = sum(suite.seconds for suite in suites if suite.backend != "cpu")
    totals = {"seconds": sum(suite.seconds for suite in suites), "gpu_seconds": on_gpus}
    return msgspec.structs.replace(plan, tests=tests, suites=tuple(suites), **totals)
