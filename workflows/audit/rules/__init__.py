"""The audit's rules, apart from trigger gaps. To add one, write a module with `check(subject)` and list it here."""

import importlib
from collections.abc import Iterator
from typing import NamedTuple

from ....core.findings import Finding
from ....suites.project import Project
from ...filters.path_filters import PathFilter
from ...gates.model import GateModel

# Findings of one level are shown in this order.
MODULES = ("registry", "skipped_check", "outputs", "filters", "stops_at_first_failure")


class Subject(NamedTuple):
    """What a rule examines."""

    project: Project
    model: GateModel
    filters: list[PathFilter]
    tip: str | None  # the commit whose history a rule may search; None if history is not wanted


def check_all(subject: Subject) -> Iterator[Finding]:
    for name in MODULES:
        yield from importlib.import_module(f"{__name__}.{name}").check(subject)
