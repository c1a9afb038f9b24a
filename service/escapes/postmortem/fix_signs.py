"""Weigh a later commit as the fix of a failure that no drift finding explains."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from ....core.git.repository import Repository
from ....core.text import some
from ..culprit.changed_definitions import Touch, touches_of
from ..culprit.commits import Commit
from ..culprit.error_names import Clues
from ..culprit.words import words_in

ENOUGH = 4  # no single sign but a revert weighs this much
REPAIR = re.compile(r"\b(?:(?:hot|bug)?fix\w*|repair\w*|unbreak|broken|stale|restore)\b", re.IGNORECASE)
_ABOUT_TESTS = re.compile(r"\b(?:CI|UT|(?:unit)?tests?|fixtures?)\b", re.IGNORECASE)
_REVERT = re.compile(r"\W*revert\b", re.IGNORECASE)
_SMALL = 6  # files


def _distinctive(names: set[str]) -> set[str]:
    return {name for name in names if len(words_in(name)) > 1 and len(name) > 6}


class FixSigns:
    """`sources` are the files that the culprit changed and the test reaches."""

    def __init__(self, repo: Repository, culprit: Commit, sources: Sequence[str], clues: Clues) -> None:
        self._repo, self._culprit, self._sources, self._clues = repo, culprit, sources, clues
        number = [rf"(#|/pull/){culprit.pr}([^0-9]|$)"] if culprit.pr else []
        self.mention = "|".join([culprit.id[:9], *number])  # a pattern for git and for Python

    def of(self, commit: Commit, test_files: Sequence[str]) -> list[str]:
        """What shows `commit` to be the fix; nothing unless that is enough. The first of `test_files` is the test."""
        signs = sorted(self._signs(commit, test_files), reverse=True)
        return [text for _, text in signs] if sum(weight for weight, _ in signs) >= ENOUGH else []

    def _touches(self, commit: Commit, paths: Sequence[str]) -> list[Touch]:
        edits = [edit for edit in commit.edits if edit.path in paths]
        return touches_of(self._repo, [Commit(commit.id, commit.parent, commit.time, "", "", None, edits)])[0]

    @cached_property
    def _broke(self) -> list[Touch]:
        return self._touches(self._culprit, self._sources)

    def _signs(self, commit: Commit, test_files: Sequence[str]) -> Iterator[tuple[int, str]]:
        in_test = [touch for touch in self._touches(commit, test_files) if touch.before or touch.after]
        in_source = self._touches(commit, self._sources)
        names_culprit = re.search(self.mention, f"{commit.title}\n{commit.body}")
        if names_culprit and _REVERT.match(commit.title) and not _REVERT.match(commit.title.partition('"')[2]):
            yield ENOUGH, "It reverts the culprit."
        elif names_culprit and (in_test or in_source):
            yield 3, "It names the culprit."
        if REPAIR.search(commit.title):
            yield 1, "It calls itself a fix."
        stem = posixpath.basename(test_files[0]).removesuffix(".py")
        if re.search(rf"\b{re.escape(stem)}\b", commit.title):
            yield 3, "Its title names the test."
        elif (in_test or in_source) and _ABOUT_TESTS.search(commit.title) and len(commit.edits) <= _SMALL:
            yield 1, "It is a small change, and its title is about tests."
        if in_test:
            yield 2, "It edits the test or its fake."
        yield from self._by_names(in_test, in_source)

    def _by_names(self, in_test: list[Touch], in_source: list[Touch]) -> Iterator[tuple[int, str]]:
        def moved(touches: list[Touch]) -> set[str]:
            return {name for touch in touches for name in (*touch.gained, *touch.lost)}

        def quoted(names: set[str]) -> str:
            return some([f"`{name}`" for name in sorted(names)])

        if missing := self._clues.missing & {name for touch in in_test + in_source for name in touch.names}:
            yield 2, f"It changes a line with {quoted(missing)}, which the error names."
        elif shared := _distinctive(moved(in_test) & moved(self._broke)):
            weight = 1 if self._clues.missing else min(len(shared), 2)
            yield weight, f"It changes {quoted(shared)} in the test, as the culprit did."
        broken = {(touch.path, touch.symbol): set(touch.added.splitlines()) for touch in self._broke}
        for touch in [] if in_test else in_source:  # any later work on that code edits both
            if _distinctive(touch.names) and broken.get((touch.path, touch.symbol), set()) & {
                *touch.removed.split("\n")
            }:
                yield 2, f"It rewrites lines that the culprit put in {touch.label}."
                return
