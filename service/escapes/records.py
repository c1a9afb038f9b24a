"""A postmortem, as data. Sentences are plain text in which `quoted` parts are code."""

from datetime import datetime
from typing import Literal

import msgspec

from ...core.findings import Finding, Step

EscapeKind = Literal[
    "filter-gap",
    "label-gate",
    "nightly-only",
    "undispatched",
    "hidden-by-fail-fast",
    "merge-race",
    "merged-red",
    "deferred",
    "missed-by-selection",
    "unknown",
]
Basis = Literal["bisect", "drift", "evidence", "reach"]  # from proof down to a guess


class CommitRef(msgspec.Struct, frozen=True):
    commit: str
    pr: int | None
    title: str
    time: datetime


class Suspect(CommitRef, frozen=True):
    score: float
    evidence: list[str]
    symbols: list[str] = []  # what it changed that the test reaches, most telling first


class Event(msgspec.Struct, frozen=True):
    time: datetime
    text: str
    url: str = ""
    change: CommitRef | None = None  # named before the text


class Coverage(msgspec.Struct, frozen=True):
    path: str
    role: str
    triggers: bool  # a change to this file alone runs the test


class Escape(msgspec.Struct, kw_only=True):
    kind: EscapeKind
    reason: str
    suite: str = ""
    backend: str = ""
    gate: str = ""  # the filter's or the label's name
    path: str = ""  # where the gate is written
    line: int = 0
    url: str = ""  # of the run that shows it
    coverage: list[Coverage] = []
    elsewhere: list[str] = []  # what the test's other backends did


class Impact(msgspec.Struct, kw_only=True):
    broken_since: datetime | None = None
    broken_until: datetime | None = None  # the fix; without one, the last sign of the failure
    fixed: bool = False
    pulls: list[int] = []
    hidden: list[str] = []
    next_full_run: datetime | None = None  # the first scheduled run of the test after the merge


class Repeat(msgspec.Struct, kw_only=True):
    """An earlier break of the same test or fake."""

    text: str
    culprit: CommitRef | None = None
    fix: CommitRef | None = None
    verified: bool = True  # false: only the fix's title and files suggest a break


class Holder(msgspec.Struct, frozen=True):
    """A branch or pull request that holds a fix."""

    name: str
    pr: int | None
    commit: str
    text: str


class Remedy(msgspec.Struct, kw_only=True):
    repair: str = ""
    lasting: str = ""  # what keeps this kind of break from coming back
    gate: str = ""
    filter_lines: list[str] = []
    caught: bool | None = None  # whether `select` runs the test for the culprit
    selection: str = ""
    holders: list[Holder] = []
    rerun: str = ""


class Break(msgspec.Struct, frozen=True):
    """Another fault in the same test file."""

    finding: Finding
    change: CommitRef | None  # None: older than the commits examined


class Postmortem(msgspec.Struct, kw_only=True):
    test: str
    cases: list[str] = []  # the tests of that file that failed
    other_tests: list[str] = []  # files that fail in the same way
    error: str
    good: str
    bad: str
    examined: int  # commits
    url: str = ""
    suspects: list[Suspect]
    culprit: Suspect | None = None
    basis: Basis | None = None
    test_at_culprit: str = ""  # empty if it merged later
    test_added: CommitRef | None = None  # if that was among the commits examined
    test_when_added: str = ""
    finding: Finding | None = None  # the drift that explains the error, as it is at `bad`
    other_breaks: list[Break] = []
    chain: list[Step] = []  # from the test to what the culprit changed, as it is at `bad`
    escape: Escape | None = None
    fix: CommitRef | None = None
    fix_evidence: list[str] = []  # if the fix is only inferred: from what
    timeline: list[Event] = []
    impact: Impact = msgspec.field(default_factory=Impact)
    repeats: list[Repeat] = []
    remedy: Remedy = msgspec.field(default_factory=Remedy)
    notes: list[str] = []
