"""The one way to a plan, for every front door: selection, joined with drift, the gate model and history."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from ...core.findings import Finding
from ...core.text import some
from ...suites.affected.causes import Cause
from ...suites.affected.job_causes import CiOwner, JobUse
from ...suites.planning.budget import Budget
from ...suites.planning.plan import Plan
from ...suites.planning.selection import Options, causes_for, plan_from
from ...suites.project import Change, Project
from .projects import has_ci_files

if TYPE_CHECKING:
    from ...workflows.gates.model import GateModel
    from ..runs.records import RunRecords

_NO_BUDGET = "There is no budget, since what today's filters spend on this change is not known."


class Planned(msgspec.Struct, frozen=True):
    plan: Plan
    findings: list[Finding]  # the drift that the change introduces, if it was checked
    causes: list[Cause]


def make_plan(
    project: Project,
    change: Change,
    *,
    backends: Collection[str] = (),
    labels: Collection[str] | None = None,
    drift: bool = False,
    repairs: bool = False,
    budget: str | None = None,
    defer: bool = True,
    recordings: Sequence[Path] = (),
    own_traces: bool = False,
    history: RunRecords | None = None,
    everything: str | None = None,
    nightly: bool = False,
    against_today: bool = False,
    near: Sequence[GateModel] = (),
) -> Planned:
    """`everything` is a reason to run every per-commit test; with a change that has no base, it needs no index.

    `near` are the gate models of the head and the base, where the caller has them. `own_traces` adds the
    traces of this checkout's earlier runs to `recordings`.
    """
    options = Options(
        backends=backends,
        labels=labels,
        budget=Budget.parse(budget) if budget else None,
        defer=defer,
        everything=everything,
        nightly=nightly,
        ci_owner=_ci_owner(project, change, near),
    )
    if recordings or own_traces:
        from ...suites.recording import local
        from ...suites.recording.narrowing import RecordedUse

        own = local.load(project) if own_traces else []
        options = msgspec.structs.replace(options, narrowing=RecordedUse.load(recordings, own))
    if history:
        from ..runs.history import durations, failure_rates

        options = msgspec.structs.replace(options, durations=durations(history), failure_rates=failure_rates(history))
    notes: list[str] = []
    if options.budget and options.budget.by_filters:
        limit = _spent_by_filters(project, change, options, near) if defer and not everything else None
        notes += [_NO_BUDGET] * (defer and not everything and limit is None)
        options = msgspec.structs.replace(options, budget=limit)
    is_compared = against_today and change.files and has_ci_files(change.head)
    spent = _spent_by_filters(project, change, options, near) if is_compared else None
    today = spent.minutes * 60 if spent and spent.minutes is not None else None
    causes = causes_for(project, change, options)
    if not drift or change.base is None or change.hypothetical:
        return Planned(_noting(plan_from(project, change, causes, options), notes, options, today), [], causes)
    from ...fakes.checking import check, with_repairs

    report = check(project, change.head, change)
    plan = plan_from(project, change, causes, msgspec.structs.replace(options, must_run=report.must_run()))
    notes += [f"Drift: {report.summary()}"] if report.unexamined else []
    findings = (
        with_repairs(project, change.head, change, report.findings, report.faults) if repairs else report.findings
    )
    return Planned(_noting(plan, notes, options, today), findings, causes)


def _noting(plan: Plan, notes: list[str], options: Options, today: float | None) -> Plan:
    waiting = [test.path for test in plan.tests if test.direct and test.status == "deferred"]
    if waiting and options.budget and options.budget.by_filters:
        notes = [*notes, f"Over the budget, though they use what changed directly: {some(waiting)}."]
    return msgspec.structs.replace(plan, warnings=(*plan.warnings, *notes), today_seconds=today)


def _spent_by_filters(project: Project, change: Change, options: Options, near: Sequence[GateModel]) -> Budget | None:
    """There is no limit where that is not known, since a guess of zero would run nothing."""
    from ...workflows.gates.model import GateModel
    from ...workflows.gates.selection import seconds_today

    given = next((each for each in near if each.sources.snapshot is change.head), None)
    seconds = seconds_today(given or GateModel.of(project, change.head), change, options) if change.base else None
    return None if seconds is None else Budget(minutes=seconds / 60, by_filters=True)


def _ci_owner(project: Project, change: Change, near: Sequence[GateModel] = ()) -> CiOwner:
    @cache
    def uses() -> dict[str, JobUse]:
        if not has_ci_files(change.head):
            return {}
        from ...workflows.gates.selection import ci_owners

        found = ci_owners(project, change, near).items()
        return {path: JobUse(owned.tests, frozenset(owned.suites), owned.unknown) for path, owned in found}

    return lambda path: uses().get(path)
