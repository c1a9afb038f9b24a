"""What triage concludes."""

from datetime import datetime
from typing import Literal

import msgspec

from ...logs.records import Failure

Cause = Literal["this-change", "broken-on-main", "flaky", "infrastructure", "gate", "consequence", "unknown"]
Side = Literal["head", "base"]
Check = Literal["lint", "build"]


class Evidence(msgspec.Struct, frozen=True):
    text: str  # plain text, which may quote a log
    url: str = ""


class Incident(msgspec.Struct, kw_only=True):
    """One signature seen on the default branch, or on several pull requests."""

    signature: str
    failure: Failure  # as first seen
    tests: list[str]
    since: datetime
    pulls: list[int]
    on_main: bool  # a run of the default branch itself showed it
    bad: str  # the first default-branch commit known to have it; empty if unknown
    good: str  # the last default-branch commit on which the test passed before that; empty if unknown
    fixed: str  # the default-branch commit on which every test has since passed; empty while it lasts
    url: str  # of the first failing job


class Verdict(msgspec.Struct, kw_only=True):
    job: str
    url: str = ""
    failure: Failure
    cause: Cause
    evidence: list[Evidence]
    next_step: str
    since: datetime | None = None  # for `broken-on-main`
    confirmed: bool = False  # for `broken-on-main`: a run of the default branch itself showed it
    mended: str = ""  # for `broken-on-main`: the default-branch commit on which the test has passed since
    check: Check | None = None  # for a step that failed outside any test
    reruns: tuple[Side, ...] = ()  # for `unknown`: where a run of the file would tell more
    never_ran: list[str] = []


class Triage(msgspec.Struct, kw_only=True):
    verdicts: list[Verdict]
    notes: list[str] = []  # what was not read
    passed: bool = False  # every log was read to its end and shows a pass
