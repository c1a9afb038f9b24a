"""What following a test file yields. These records are cached."""

from __future__ import annotations

import msgspec

RULES = {
    "missing-member": "Code uses a member that the fake, class or module does not have",
    "signature-mismatch": "A call does not fit the signature of what it calls",
    "abstract-method": "A test instantiates a class that leaves an abstract method unimplemented",
    "empty-method": "Code uses the result of an empty method that the fake only inherits",
    "tuple-length": "A returned tuple is unpacked into a different number of names",
    "stale-import": "A test imports a module or name that does not exist",
    "stale-patch": "A test patches a name that does not exist",
    "unset-mock-flag": "A flag that nobody set on a mock reads as true and picks a branch",
    "unset-mock-value": "Code compares a member that nobody set on a mock",
    "unset-value": "Code needs a value that the test did not give to `autospec` or to a generated fake",
    "outdated-fake": "A generated fake no longer matches its class",
    "unused-ignore": "A `suitegate: ignore` comment silences nothing",
    "swallowed-error": "A stale fake raises inside a broad handler, so the test may pass and check nothing",
}


class Place(msgspec.Struct, frozen=True, array_like=True):
    path: str
    line: int
    text: str


class Fault(msgspec.Struct, kw_only=True):
    rule: str
    subject: str  # the fake, function or module
    member: str
    message: str
    fix: str
    entry: str = ""  # the test function
    doubt: int = 0  # undecided branches on the way
    unlikely: bool = False  # it lies behind a `raise` that the test expects, or on one way of many
    chain: list[Place] = []  # from the test to the failing use
    built: Place | None = None
    real: Place | None = None
    made: Place | None = None  # the fake's own class, if the test defines one
    via: str = ""  # the attributes that lead from the mock that was built to the one at fault
    has: list[str] = []  # the fake's members, from which the class that it imitates is guessed

    @property
    def key(self) -> tuple[str, str, str]:
        """What stays the same when code moves."""
        return self.rule, self.subject, self.member

    @property
    def certain(self) -> bool:
        return self.doubt == 0


class Examination(msgspec.Struct, kw_only=True):
    faults: list[Fault] = []
    entries: list[str] = []
    # For each fake, the members that were used and whether the test gave them. `=Name` is a strict fake of that class.
    uses: dict[str, dict[str, bool]] = {}
    may_use: list[str] = []  # attribute names in the functions that were handed a fake, and not followed
    incomplete: str | None = None  # why some of the file was not followed
    files: dict[str, str | None] = {}  # every path that mattered, with its blob; None if it was absent
    modules: list[tuple[str, str, list[str]]] = []  # every name that was resolved: name, importer, paths
