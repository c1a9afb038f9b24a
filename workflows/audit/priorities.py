"""Where to start among many gaps: the edits that close most, and the folders that most gaps come from."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from ..filters.path_filters import PathFilter
from .gaps import Gap, GapFinder
from .remedies import Edit, Remedies

MOST_EDITS, MOST_CAUSES = 10, 10


class Priority(msgspec.Struct, frozen=True):
    """An edit that lets a filter match its own tests and the changed files that they import."""

    edit: Edit
    commits: int  # the recent ones that changed such a file and skipped the tests
    missed_runs: int  # a test file for each of those commits


class Cause(msgspec.Struct, frozen=True):
    """A folder whose files tests import, and their filters leave out."""

    folder: str
    filters: int
    tests: int
    commits: int


class _Missed:
    def __init__(self, gap: Gap) -> None:
        self.gap = gap
        self.files = 0
        self.runs: set[tuple[int, str]] = set()  # a commit's place in the history, and a test
        self.filters: set[PathFilter] = set()

    @property
    def commits(self) -> int:
        return len({commit for commit, _ in self.runs})


def priorities(finder: GapFinder, gaps: Sequence[Gap]) -> tuple[list[Priority], list[Cause]]:
    """Only what really happened counts: a commit edited a test, or a file that it imports, and did not run it."""
    by_filter: dict[PathFilter, _Missed] = {}
    by_folder: dict[str, _Missed] = {}
    for gap in gaps:
        skipping = [(at, commit) for at, commit in enumerate(finder.commits) if not commit & gap.covered]
        users = {test: finder.bit(test) for test in gap.tests} if gap.own_edit else finder.direct_users(gap)
        for path, bits in users.items():
            bit = finder.paths.bit(path)
            if commits := [at for at, commit in skipping if commit & bit]:
                tests = [path] if gap.own_edit else [test for test in gap.tests if finder.bit(test) & bits]
                folder = by_folder.setdefault(path.rpartition("/")[0], _Missed(gap))
                for missed in (by_filter.setdefault(gap.gate, _Missed(gap)), folder):
                    missed.files |= bit
                    missed.runs.update((at, test) for at in commits for test in tests)
                    missed.filters.add(gap.gate)
    folders = sorted(by_folder.items(), key=lambda item: (-item[1].commits, -len(item[1].runs), item[0]))
    causes = [
        Cause(folder, len(missed.filters), len({test for _, test in missed.runs}), missed.commits)
        for folder, missed in folders[:MOST_CAUSES]
    ]
    return _best_edits(Remedies(finder), list(by_filter.values())), causes


def _best_edits(remedies: Remedies, left: list[_Missed]) -> list[Priority]:
    """Each is counted for what those before it leave, so that a step and its mirror do not take two places."""
    chosen: list[Priority] = []
    while len(chosen) < MOST_EDITS and (best := max(left, key=lambda each: len(each.runs), default=None)) and best.runs:
        left.remove(best)
        if edit := remedies.edit(replace(best.gap, files=best.files)):
            chosen.append(Priority(edit, best.commits, len(best.runs)))
            for other in left:
                other.runs -= best.runs
    return chosen
