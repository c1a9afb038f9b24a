"""A file that CI jobs use affects the tests of those jobs."""

from collections.abc import Callable
from typing import NamedTuple

from ...core.git.snapshot import FileChange
from ..planning.plan import Widening
from ..registry.model import SuiteKey
from .causes import Cause, Inquiry


class JobUse(NamedTuple):
    """The tests and suites of the CI jobs that use a file. `unknown` says why there may be more."""

    tests: frozenset[str]
    suites: frozenset[SuiteKey]
    unknown: str


CiOwner = Callable[[str], JobUse | None]  # None: no job is seen to use the file


def verb_of(file: FileChange) -> str:
    return "changed" if file.old and file.new else "was removed" if file.old else "is new"


def job_cause(inquiry: Inquiry, file: FileChange, use: JobUse | None) -> Cause | None:
    path = file.path
    if use is None:
        return None
    if use.unknown and not use.tests:
        return inquiry.everything(path, f"{path} is part of CI, and {use.unknown}")
    reason = f"{path} is used by CI jobs, whose tests are selected{f' ({use.unknown})' if use.unknown else ''}."
    widening = Widening(path, reason, everything=False) if use.tests else None
    return Cause(
        path, f"{path} {verb_of(file)}, and its CI job uses it", use.tests, suites=use.suites, widening=widening
    )
