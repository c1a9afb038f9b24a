"""Find a break's fix: on the default branch, or waiting on another branch or pull request."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from ....core.errors import InputError
from ....core.git.snapshot import Snapshot
from ....fakes.drift.faults import Fault
from ....suites.project import Project
from ...runs.records import RunRecords
from ..culprit.commits import Commit, Version, is_ancestor, log
from ..culprit.drift_history import DriftHistory, is_among
from ..culprit.search import first_bad
from ..records import CommitRef, Holder

MAX_BRANCHES = 2000
MAX_TRIED = 6
MAX_HOLDERS = 3
_LATER_COMMITS = 3000


class Tip(NamedTuple):
    name: str
    pr: int | None
    commit: str


class FixFinder:
    """`files` are the test's own: the test and whatever holds its fake."""

    def __init__(
        self, project: Project, drift: DriftHistory, bad: str, culprit: CommitRef, fault: Fault | None, files: list[str]
    ) -> None:
        self._repo, self._drift, self._bad = project.repo, drift, bad
        self._culprit, self._fault, self._files = culprit, fault, files
        self._test = files[0]
        self._paths: list[str] = [*files, fault.chain[-1].path] if fault else files

    def landed(self, until: str | None) -> Commit | None:
        """The first commit after the bad one, up to `until` or the default branch's tip, that mends the break."""
        tip = until or self._main_tip()
        if not tip or not is_ancestor(self._repo, self._bad, tip):
            return None
        later = self._repo.run("rev-list", "--first-parent", f"{self._bad}..{tip}").decode().split()[-_LATER_COMMITS:]
        if not later:
            return None
        span = f"{self._bad}..{later[0]}"
        if self._fault:
            return self._first_without(self._fault, span)
        return next(reversed([commit for commit in self._mentions(span) if self._answers(commit)]), None)

    def _main_tip(self) -> str | None:
        try:
            return self._repo.find(self._repo.default_branch())
        except InputError:
            return None

    def _first_without(self, fault: Fault, span: str) -> Commit | None:
        """Bisect the later edits of the fault's files for the first without it. Stops where the test is moved."""
        edits = log(self._repo, span, paths=self._paths)[::-1]
        present = takewhile(lambda c: all(edit.new or edit.path != self._test for edit in c.edits), edits)
        edits, test = list(present), Version(self._test)

        def is_mended(position: int) -> bool:
            return position >= 0 and not self._drift.has(fault, edits[position].id, test)

        likely = [position for position, commit in enumerate(edits) if not set(self._files).isdisjoint(commit.paths)]
        end = next((position for position in likely[:MAX_TRIED] if is_mended(position)), None)
        if end is None and not (edits and is_mended(end := len(edits) - 1)):
            return None
        commit = edits[first_bad(end + 1, is_mended, [end])[0]]
        return commit if commit.parent and self._drift.has(fault, commit.parent, test) else None

    def _mentions(self, span: str) -> list[Commit]:
        number = [f"--grep=(#|/pull/){self._culprit.pr}([^0-9]|$)"] if self._culprit.pr else []
        return log(self._repo, "-E", f"--grep={self._culprit.commit[:9]}", *number, "-20", span)

    def _answers(self, commit: Commit) -> bool:
        """Whether the commit names the culprit, and either reverts it or edits the test."""
        return bool(re.match(r"\W*revert\b", commit.title, re.IGNORECASE)) or not set(self._files).isdisjoint(
            commit.paths
        )

    def holders(self, records: RunRecords) -> list[Holder]:
        tips = self._tips(records)
        found = [*self._passing_pulls(records, tips), *self._mending(tips)]
        return list({holder.commit: holder for holder in found}.values())[:MAX_HOLDERS]

    def _tips(self, records: RunRecords) -> list[Tip]:
        """Open pull requests, then unmerged branches, newest first."""
        tips = [Tip(f"pull request {pull.number}", pull.number, pull.head) for pull in records.pulls if pull.open]
        listing = self._repo.run(
            *("for-each-ref", "--sort=-committerdate", f"--count={MAX_BRANCHES}"),
            *("--format=%(objectname) %(refname:short) %(symref)", "refs/heads", "refs/remotes"),
        )
        rows = (row.split() for row in listing.decode("utf-8", "replace").splitlines())
        tips += [Tip(row[1], None, row[0]) for row in rows if len(row) == 2]
        return list(
            {tip.commit: tip for tip in reversed(tips) if re.fullmatch(r"[0-9a-f]{7,64}", tip.commit)}.values()
        )[::-1]

    def _passing_pulls(self, records: RunRecords, tips: list[Tip]) -> Iterator[Holder]:
        """The pull requests on which the test passed although they contain the culprit."""
        for tip in tips:
            for run in records.runs:
                passed = tip.pr and run.pr == tip.pr and run.commit == tip.commit and run.passed(self._test)
                if passed and any(
                    is_ancestor(self._repo, self._culprit.commit, on) for on in (run.commit, run.base) if on
                ):
                    yield Holder(*tip, f"the test passed there in {run.label}, with the culprit present.")

    def _mending(self, tips: list[Tip]) -> Iterator[Holder]:
        for tip in self._with_own_edits(tips)[:MAX_TRIED]:
            if not self._fault:
                if any(map(self._answers, self._mentions(f"{self._bad}..{tip.commit}"))):
                    yield Holder(*tip, "it names the culprit, and reverts it or edits the test. Not verified.")
            elif merged := self._merged(tip):
                left = self._drift.faults_in(merged, self._test)
                if self._test in merged.files and not is_among(self._fault, left):
                    yield Holder(*tip, "merged into the bad commit, it removes the drift finding.")

    def _with_own_edits(self, tips: list[Tip]) -> list[Tip]:
        """The branches whose own commits edit a file of the fault. Those that edit the test come first."""
        paths, main = [path for path in self._paths if "\n" not in path], self._main_tip()
        tips = [tip for tip in tips if tip.commit != main]
        asked = "".join(f"{commit}:{path}\n" for commit in [self._bad, *(tip.commit for tip in tips)] for path in paths)
        answers = iter(self._repo.run("cat-file", "--batch-check=%(objectname)", stdin=asked.encode()).splitlines())
        current, *blobs = ([next(answers).decode(errors="replace") for _ in paths] for _ in range(len(tips) + 1))
        past = {edit.new for commit in log(self._repo, "-300", self._bad, paths=paths) for edit in commit.edits}
        newer = self._after_culprit(tips)
        edited = {
            tip: [" " not in blob and blob not in (current if tip.commit in newer else past) for blob in own]
            for tip, own in zip(tips, blobs, strict=True)
        }
        return sorted((tip for tip in tips if any(edited[tip])), key=lambda tip: edited[tip].index(True))

    def _after_culprit(self, tips: list[Tip]) -> set[str]:
        wanted = "".join(f"{line}\n" for line in [*(tip.commit for tip in tips), f"^{self._culprit.commit}"])
        flags = ("--ignore-missing", "--ancestry-path", "--stdin")
        return set(self._repo.run("rev-list", *flags, stdin=wanted.encode()).decode().split())

    def _merged(self, tip: Tip) -> Snapshot | None:
        try:
            return Snapshot(self._repo, self._repo.merge_tree(self._bad, tip.commit))
        except InputError:  # a conflict, or no common history
            return None
