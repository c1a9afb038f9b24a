"""An incident, as data: a break of the default branch that is tracked in an issue."""

import msgspec

from ..logs.records import Failure

VERSION = 1


class IncidentState(msgspec.Struct, kw_only=True):
    version: int = VERSION
    failure: Failure  # as the default branch first showed it
    job: str
    tests: list[str]
    bad: str  # the first commit on which it was seen
    latest: str  # the last
    good: str = ""
    culprit: str = ""
    fixed: str = ""
    passing: list[str] = []  # of `tests`, those that have passed since `latest`
    pulls: list[int] = []
    runs: list[int] = []  # the evidence, to be read again for the final postmortem

    @property
    def signature(self) -> str:
        return self.failure.signature


class Tracked(msgspec.Struct):
    number: int
    url: str
    open: bool
    marker: str
    state: IncidentState
    text: str  # the postmortem, in Markdown
