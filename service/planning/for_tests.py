"""The plan of a change, as far as a few given tests are concerned."""

from collections.abc import Sequence

from ...fakes.drift import check_change
from ...suites.planning.selection import Options, plan_from
from ...suites.project import Change, Project
from .planner import Planned, make_plan


def plan_for(project: Project, change: Change, tests: Sequence[str]) -> Planned:
    """As `select --drift`, but only `tests` are checked for drift, which is most of the time."""
    planned = make_plan(project, change)
    report = check_change(project, change, tests=tests)
    if not report.findings:
        return planned
    plan = plan_from(project, change, planned.causes, Options(must_run=report.must_run()))
    return Planned(plan, report.findings, planned.causes)
