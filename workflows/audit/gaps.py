"""Trigger gaps: files that tests depend on, and whose change does not run them."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ..files.path_sets import PathSet
from ..filters.path_filters import PathFilter
from ..gates.executed import Key
from .coverage import Coverage, Site

_FOLDERS_PER_FILTER = 3  # further folders are reported as one gap


@dataclass
class Gap:
    """No change to `files` runs any of `keys`; `triggers` are the files that run all of them."""

    gate: PathFilter
    site: Site
    folder: str
    files: int
    keys: list[Key]
    triggers: int
    covered: int  # the files that run any of them
    own_edit: bool = False  # the files are the tests themselves
    remainder: bool = False  # what is left of `folder` after the filter's other gaps

    @property
    def tests(self) -> list[str]:
        return sorted({path for _, path in self.keys})


@dataclass
class _Alike:
    """Tests that are behind the same gates and are run by the same files."""

    site: Site
    triggers: int
    keys: list[Key] = field(default_factory=list)


class GapFinder:
    """`users` and `direct` map a file to the tests that depend on it and that import it, as masks of `bits`."""

    def __init__(
        self,
        coverage: Coverage,
        users: dict[str, int],
        direct: dict[str, int],
        bits: dict[str, int],
        commits: Sequence[int],
    ) -> None:
        self.coverage = coverage
        self.paths = coverage.paths
        self.direct = direct
        self.bits = bits
        self.commits = commits
        self._alike: dict[int, int] = {}  # most files have the same users as many others
        for path, tests in users.items():
            others = tests & ~self.bit(path)  # a test is not its own dependency, but may be another's
            self._alike[others] = self._alike.get(others, 0) | self.paths.bit(path)

    def bit(self, test: str) -> int:
        return self.bits.get(test, 0)

    def direct_users(self, gap: Gap) -> dict[str, int]:
        tests = sum(map(self.bit, gap.tests))
        return {path: found for path in self.paths.listed(gap.files) if (found := self.direct.get(path, 0) & tests)}

    def changes(self, files: int) -> int:
        return sum(bool(commit & files) for commit in self.commits)

    def find(self) -> list[Gap]:
        """The gaps whose files changed most often come first."""
        by_gate: dict[PathFilter, list[tuple[_Alike, int]]] = {}
        own_edits: list[Gap] = []
        for alike in self._classes():
            tests = self.paths.mask(path for _, path in alike.keys)
            for gate, files in self._blamed(alike.site, self._dependencies(alike) & ~alike.triggers):
                by_gate.setdefault(gate, []).append((alike, files))
            for gate, files in self._blamed(alike.site, tests & ~alike.triggers):
                keys = [key for key in alike.keys if self.paths.bit(key[1]) & files]
                _merge(own_edits, Gap(gate, alike.site, "", files, keys, alike.triggers, alike.triggers, own_edit=True))
        gaps = [gap for gate, parts in by_gate.items() for gap in self._by_folder(gate, parts)] + own_edits
        return sorted(
            gaps,
            key=lambda gap: (
                gap.remainder,
                -self.changes(gap.files),
                -len(gap.keys),
                gap.gate.path,
                gap.gate.line,
                gap.folder,
            ),
        )

    def users_among(self, keys: Sequence[Key], files: int) -> list[Key]:
        tests = 0
        for users, alike in self._alike.items():
            if alike & files:
                tests |= users
        return [key for key in keys if tests & self.bit(key[1])]

    def _classes(self) -> list[_Alike]:
        classes: dict[tuple[object, ...], _Alike] = {}
        for key in sorted(self.coverage.homes):
            triggers = self.coverage.triggers[key]
            if triggers != self.paths.all and (site := self.coverage.site(key)):
                classes.setdefault((key[0], site.gates, triggers), _Alike(site, triggers)).keys.append(key)
        return list(classes.values())

    def _dependencies(self, alike: _Alike) -> int:
        tests = sum({self.bit(path) for _, path in alike.keys})
        return sum(files for users, files in self._alike.items() if users & tests)

    def _blamed(self, site: Site, files: int) -> Iterator[tuple[PathFilter, int]]:
        for gate in site.gates if site.needs == "all" else site.gates[:1]:
            if unmatched := files & ~self.coverage.opened_by(gate) if site.needs == "all" else files:
                yield gate, unmatched

    def _by_folder(self, gate: PathFilter, parts: list[tuple[_Alike, int]]) -> list[Gap]:
        everything = 0
        for _, files in parts:
            everything |= files
        folders = unmatched_folders(self.paths, everything, self.coverage.opened_by(gate))
        ranked = sorted(folders.values(), key=lambda files: (-self.changes(files), -files.bit_count()))
        lumped = len(ranked) > _FOLDERS_PER_FILTER + 1
        groups = [*ranked[:_FOLDERS_PER_FILTER], sum(ranked[_FOLDERS_PER_FILTER:])] if lumped else ranked
        gaps: list[Gap] = []
        for group in groups:
            merged: list[Gap] = []
            for alike, files in parts:
                if inside := files & group:
                    keys = self.users_among(alike.keys, inside)
                    _merge(merged, Gap(gate, alike.site, "", inside, keys, alike.triggers, alike.triggers))
            for gap in merged:
                gap.folder, gap.remainder = common_folder(self.paths.listed(gap.files)), lumped and group is groups[-1]
            gaps += merged
        return gaps


def _merge(gaps: list[Gap], new: Gap) -> None:
    """Join two gaps only where it stays true that none of the files runs any of the tests."""
    for gap in gaps:
        alike = gap.gate == new.gate and gap.keys[0][0] == new.keys[0][0]
        if alike and (new.own_edit or not (gap.files | new.files) & (gap.covered | new.covered)):
            gap.files |= new.files
            gap.keys += new.keys
            gap.triggers &= new.triggers
            gap.covered |= new.covered
            return
    gaps.append(new)


def unmatched_folders(paths: PathSet, files: int, matched: int) -> dict[str, int]:
    """`files` by the largest folder around each in which nothing is `matched`, or else by its own folder."""
    folders: dict[str, int] = {}
    chosen: dict[str, str] = {}
    for path in paths.listed(files):
        own = path.rpartition("/")[0]
        if own not in chosen:
            parts = own.split("/")
            around = ("/".join(parts[:depth]) for depth in range(1, len(parts) + 1))
            chosen[own] = next((folder for folder in around if not paths.folder_mask(folder) & matched), own)
        folders[chosen[own]] = folders.get(chosen[own], 0) | paths.bit(path)
    return folders


def common_folder(paths: Sequence[str]) -> str:
    return posixpath.commonpath([path.rpartition("/")[0] for path in paths])
