"""Saved escapes, and whether today's selection would catch them."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

import msgspec

from ....core.errors import InputError
from ....core.files import write_file
from ....core.versioned import Format
from ....suites.planning.plan import Plan
from ....suites.project import Change, Project
from ...planning.planner import make_plan
from ..records import EscapeKind, Postmortem

VERSION = 1
FOLDER = ".suitegate/escapes"


class Case(msgspec.Struct, kw_only=True):
    version: int = VERSION
    culprit: str  # a commit, planned against its first parent
    test: str  # as it was named at that commit
    pr: int | None = None
    error: str = ""
    escape: EscapeKind = "unknown"
    backend: str = ""  # where the test must run; empty for anywhere

    @property
    def name(self) -> str:
        stem = re.sub(r"[^\w-]+", "_", posixpath.basename(self.test).removesuffix(".py"), flags=re.ASCII)
        return f"{stem[:80]}-{self.culprit[:10]}"

    def names(self) -> Iterator[str]:
        """`name`, then the same with a number: tests in different folders may have one base name."""
        yield self.name
        yield from (f"{self.name}-{number}" for number in count(2))


_CASE = Format(Case, VERSION, "replay case", "See docs/postmortems.md for the format.")


class Replayed(msgspec.Struct, kw_only=True):
    case: Case
    caught: bool
    status: str  # the test's status in the plan, or `unaffected`, or `unavailable` where nothing could be planned
    reason: str


def case_of(found: Postmortem) -> Case:
    if not found.culprit:
        raise InputError("There is no culprit, so there is no case to save.", "Widen the range with --good.")
    # If the test merged after the change, it was the test's own merge that had to catch the conflict.
    commit = found.culprit if found.test_at_culprit or not found.test_added else found.test_added
    return Case(
        culprit=commit.commit,
        test=found.test_at_culprit or found.test_when_added or found.test,
        pr=commit.pr,
        error=found.error,
        escape=found.escape.kind if found.escape else "unknown",
        backend=found.escape.backend if found.escape else "",
    )


def encode_case(case: Case) -> str:
    return msgspec.json.format(msgspec.json.encode(case), indent=2).decode() + "\n"


def save_case(case: Case, folder: Path) -> Path:
    paths = (folder / f"{name}.json" for name in case.names())
    path = next(each for each in paths if not os.path.exists(each) or _CASE.read(each).test == case.test)
    write_file(path, encode_case(case))
    return path


def load_cases(path: Path) -> list[Case]:
    """The case in a file, or those in a folder."""
    files = sorted(path.rglob("*.json")) if path.is_dir() else [path]
    return [_CASE.read(file) for file in files]


def saved_cases(project: Project) -> list[Case]:
    folder = project.repo.root and project.repo.root / FOLDER
    return load_cases(folder) if folder and folder.is_dir() else []


def replay(project: Project, case: Case) -> Replayed:
    """Plan the culprit with today's suitegate and `project`'s settings, as CI would."""
    commit, parent = project.repo.find(case.culprit), project.repo.find(f"{case.culprit}^")
    if not commit or not parent:
        reason = "The commit or its parent is not in this clone. Fetch the whole history."
        return Replayed(case=case, caught=False, status="unavailable", reason=reason)
    change = Change.between(project.snapshot(parent), project.snapshot(commit))
    if case.test not in change.head.files:
        return Replayed(case=case, caught=False, status="unavailable", reason="That commit has no such test file.")
    return judge(case, make_plan(project, change, drift=True, budget=project.config.github.budget).plan)


def judge(case: Case, plan: Plan) -> Replayed:
    """Whether `plan`, which is the culprit's, runs the test."""
    test = next((test for test in plan.tests if test.path == case.test), None)
    if test is None:
        return Replayed(case=case, caught=False, status="unaffected", reason="The plan does not list the test.")
    statuses: Sequence[str] = [suite.status for suite in test.suites if suite.backend == case.backend] or [test.status]
    status = "run" if "run" in statuses else statuses[0]
    return Replayed(case=case, caught=status == "run", status=status, reason=test.reason)
