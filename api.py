"""The public Python API. The names in `__all__` keep working in later releases; other modules are internal."""

import os
from collections.abc import Collection, Iterable

from .core.errors import InputError
from .service.planning import impact as _impact
from .service.planning.planner import make_plan
from .service.planning.projects import open_project
from .suites.planning.plan import Placement, Plan, PlannedSuite, PlannedTest, Widening
from .suites.project import Change

__all__ = ["InputError", "Placement", "Plan", "PlannedSuite", "PlannedTest", "Widening", "impact", "select"]


def select(
    repo: str | os.PathLike[str] = ".",
    *,
    base: str | None = None,
    head: str | None = None,
    merged: bool = False,
    files: Iterable[str] | None = None,
    backends: Collection[str] = (),
    labels: Collection[str] | None = None,
    drift: bool = False,
    budget: str | None = None,
    config: str | os.PathLike[str] | None = None,
) -> Plan:
    """The plan that `suitegate select` prints for the same options. Raises InputError for bad input."""
    project = open_project(repo, head=head, config=config)
    change = project.change(base, head, merged) if files is None else Change.of_files(project.snapshot(head), files)
    return make_plan(project, change, backends=backends, labels=labels, drift=drift, budget=budget).plan


def impact(
    symbols: Iterable[str],
    repo: str | os.PathLike[str] = ".",
    *,
    head: str | None = None,
    config: str | os.PathLike[str] | None = None,
) -> dict[str, list[str]]:
    """For each `path::Class.method`, the test files that would be selected if its body changed."""
    project = open_project(repo, head=head, config=config)
    return _impact.impact(project, project.snapshot(head), symbols)[0]
