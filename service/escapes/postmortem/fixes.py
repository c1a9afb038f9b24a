"""Find a break's fix: on the default branch, or waiting on another branch or pull request."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from ....core.errors import InputError
from ....core.git.snapshot import Snapshot
from ....fakes.drift.faults import Fault
from ....suites.project import Project
from ...runs.records import RunRecords
from ..culprit.commits import Commit, Version, commit_at, is_ancestor, log
from ..culprit.drift_history import DriftHistory, is_among
from ..culprit.error_names import Clues
from ..culprit.search import first_bad
from ..records import Holder
from .fix_signs import FixSigns

MAX_BRANCHES = 2000
MAX_TRIED = 6
MAX_HOLDERS = 3
MAX_WEIGHED = 40


class Tip(NamedTuple):
    name: str
    pr: int | None
    commit: str


class Fix(NamedTuple):
    commit: Commit
    evidence: list[str]  # empty where the drift finding is seen to go away


class FixFinder:
    """`files` are the test's own: the test and whatever holds its fake. `sources` are the culprit's that it reaches."""

    def __init__(
        self,
        project: Project,
        drift: DriftHistory,
        bad: str,
        culprit: Commit,
        fault: Fault | None,
        files: list[str],
        sources: list[str],
        clues: Clues,
    ) -> None:
        self._repo, self._drift, self._bad = project.repo, drift, bad
        self._culprit, self._fault, self._files = culprit, fault, files
        self._test, self._signs = files[0], FixSigns(project.repo, culprit, sources, clues)
        self._paths: list[str] = [*files, *([fault.chain[-1].path] if fault else sources)]

    def landed(self, still_broken: str, until: str | None) -> Fix | None:
        """The first commit after `still_broken`, up to `until` or the default branch's tip, that mends the break."""
        tip = until or self._main_tip()
        if not tip or tip == still_broken or not is_ancestor(self._repo, still_broken, tip):
            return None
        edits = list(self._edits(tip))
        if self._fault:
            found = self._first_without(self._fault, edits)
            return Fix(found, []) if found and not is_ancestor(self._repo, found.id, still_broken) else None
        return self._by_signs(edits, still_broken, tip)

    def _edits(self, tip: str) -> Iterator[tuple[Commit, str]]:
        """The later edits of the break's files, oldest first, each with the test's name. They end if it is deleted."""
        start, test = self._bad, self._test
        while True:
            for commit in reversed(log(self._repo, f"{start}..{tip}", paths=[test, *self._paths[1:]])):
                if any(edit.path == test and not edit.new for edit in commit.edits):
                    break
                yield commit, test
            else:
                return
            commit = commit_at(self._repo, commit.id)
            if not (moves := [edit.path for edit in commit.edits if edit.old_path == test != edit.path]):
                return
            start, test = commit.id, moves[0]
            yield commit, test

    def _main_tip(self) -> str | None:
        try:
            return self._repo.find(self._repo.default_branch())
        except InputError:
            return None

    def _first_without(self, fault: Fault, edits: list[tuple[Commit, str]]) -> Commit | None:
        """Bisect the edits for the first without the fault."""

        def is_mended(at: int) -> bool:
            return at >= 0 and not self._drift.has(fault, edits[at][0].id, Version(edits[at][1]))

        likely = [at for at, (commit, test) in enumerate(edits) if {test, *self._files} & set(commit.paths)]
        end = next((position for position in likely[:MAX_TRIED] if is_mended(position)), None)
        if end is None and not (edits and is_mended(end := len(edits) - 1)):
            return None
        at = first_bad(end + 1, is_mended, [end])[0]
        commit, before = edits[at][0], Version(edits[at - 1][1] if at else self._test)
        return commit if commit.parent and self._drift.has(fault, commit.parent, before) else None

    def _by_signs(self, edits: list[tuple[Commit, str]], start: str, tip: str) -> Fix | None:
        """The earliest commit with enough signs, among those that edit the break's files or speak of it."""
        stem = re.sub(r"\W", ".", posixpath.basename(self._test).removesuffix(".py"))
        named = {commit.id: test for commit, test in edits}
        wanted = {*named, *self._ids("-E", f"--grep={self._signs.mention}|{stem}", f"{start}..{tip}")}
        test = self._test
        for found in [commit for commit in self._ids(f"{start}..{tip}") if commit in wanted][:MAX_WEIGHED]:
            commit, test = commit_at(self._repo, found), named.get(found, test)
            if evidence := self._signs.of(commit, [test, *self._files[1:]]):
                return Fix(commit, evidence)
        return None

    def _ids(self, *selection: str) -> list[str]:
        return self._repo.run("rev-list", "--first-parent", "--reverse", *selection).decode().split()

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
                if passed and any(is_ancestor(self._repo, self._culprit.id, on) for on in (run.commit, run.base) if on):
                    yield Holder(*tip, f"the test passed there in {run.label}, with the culprit present.")

    def _mending(self, tips: list[Tip]) -> Iterator[Holder]:
        for tip in self._with_own_edits(tips)[:MAX_TRIED]:
            if not self._fault:
                if fix := self._by_signs(list(self._edits(tip.commit)), self._bad, tip.commit):
                    yield Holder(*tip, f"not verified. {' '.join(fix.evidence)}")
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
        wanted = "".join(f"{line}\n" for line in [*(tip.commit for tip in tips), f"^{self._culprit.id}"])
        flags = ("--ignore-missing", "--ancestry-path", "--stdin")
        return set(self._repo.run("rev-list", *flags, stdin=wanted.encode()).decode().split())

    def _merged(self, tip: Tip) -> Snapshot | None:
        try:
            return Snapshot(self._repo, self._repo.merge_tree(self._bad, tip.commit))
        except InputError:  # a conflict, or no common history
            return None
