"""The two ways to close a gap, each with what it would have cost over recent commits."""

import re
from collections.abc import Iterator
from dataclasses import replace

import msgspec

from ...core.text import some
from ..filters.path_filters import PathFilter, Rule
from ..gates.executed import Batch, Key
from .gaps import Gap, GapFinder, common_folder, unmatched_folders

_FILES_BY_NAME = 3  # more files in one folder get a wildcard
_MOST_PATTERNS = 8
_LITERAL = ("folder", "prefix")


class Edit(msgspec.Struct, frozen=True):
    """A change to the filter at `path` and `line`, and the time that it would have added."""

    filter: str
    path: str
    line: int
    add: tuple[str, ...]
    remove: tuple[str, ...]
    commits: int
    seconds: float

    @property
    def advice(self) -> str:
        ways = (("add", self.add), ("remove", self.remove))
        return " and ".join(f"{verb} {some([f'`{each}`' for each in patterns])}" for verb, patterns in ways if patterns)


class Move(msgspec.Struct, frozen=True):
    """Moving the tests to `suites`, which their dependencies already trigger."""

    suites: tuple[str, ...]
    seconds: float


class Remedies:
    def __init__(self, finder: GapFinder) -> None:
        self.finder = finder
        self.coverage = finder.coverage
        self.paths = finder.paths
        self._targets: dict[tuple[str, str], dict[str, int]] = {}
        for batch, triggers in self.coverage.batches:
            for key in list(batch.entries)[:1]:
                name, runner = self._home(batch, key)
                if not batch.doubt and not batch.invocation.partial:
                    self._targets.setdefault((key[0], runner), {})[name] = triggers

    def edit(self, gap: Gap) -> Edit | None:
        gate = gap.gate
        if gap.site.needs == "other" or not any(rule.written for rule in gate.rules):
            return None
        excluding = [
            rule
            for rule in gate.rules
            if gate.named_by(rule, self.paths) & gap.files and gate.glob(rule).negated != (gate.mode == "ignore")
        ]
        remove = [rule for rule in excluding if rule.written] if gate.mode in ("ignore", "every", "except") else []
        kept = replace(gate, rules=tuple(rule for rule in gate.rules if rule not in remove))
        add = self._patterns(gate, gap.files & ~kept.select(self.paths)) if gate.mode not in ("ignore", "every") else []
        opened = replace(kept, rules=(*kept.rules, *(Rule(pattern, 0) for pattern in add))).select(self.paths)
        if gap.files & ~opened or not (kept.rules or add or gate.mode == "ignore"):
            return None
        before = self.coverage.opened_by(gate)
        added = [
            self.coverage.seconds_added(gap.site, gate, c) for c in self.finder.commits if c & opened and not c & before
        ]
        commits, seconds = sum(map(bool, added)), sum(added)
        return Edit(gate.name, gate.path, gate.line, (*add,), (*(rule.pattern for rule in remove),), commits, seconds)

    def move(self, gap: Gap) -> Move | None:
        by_home: dict[tuple[str, str], list[Key]] = {}
        for key in gap.keys:
            by_home.setdefault(self._home(self.coverage.homes[key][0][2], key), []).append(key)
        names, seconds = set(), 0.0
        for (_, runner), keys in by_home.items():
            options = sorted(self._moves(gap, keys, runner))
            if not options:
                return None
            names.add(options[0][1])
            seconds += options[0][0] * sum(self.coverage.homes[key][0][2].entries[key].seconds for key in keys)
        return Move((*sorted(names),), seconds)

    def _moves(self, gap: Gap, keys: list[Key], runner: str) -> Iterator[tuple[int, str]]:
        """Each suite on the same runner that would lose no dependency, after the commits that it would add."""
        for name, triggers in self._targets.get((keys[0][0], runner), {}).items():
            if not gap.files & ~triggers and not self.finder.users_among(keys, gap.covered & ~triggers):
                yield sum(bool(c & triggers) and not c & gap.triggers for c in self.finder.commits), name

    def _home(self, batch: Batch, key: Key) -> tuple[str, str]:
        """The suite or job that a test runs in, and its runner."""
        suite = self.coverage.model.registry.suites.get(batch.entries[key].key)
        if suite and (batch.invocation.suite or batch.job.suite):
            return suite.name, suite.runner
        return batch.job.base_name, batch.job.runner

    def _patterns(self, gate: PathFilter, files: int) -> list[str]:
        matched = self.coverage.opened_by(gate)
        patterns: list[str] = []
        for folder, inside in sorted(unmatched_folders(self.paths, files, matched).items()):
            listed = self.paths.listed(inside)
            if len(listed) <= _FILES_BY_NAME or not folder:
                patterns += [_escaped(gate, path) for path in listed]
            else:
                whole = not self.paths.folder_mask(folder) & matched
                patterns.append(_wildcard(gate, common_folder(listed), "**" if whole else "*"))
        if len(patterns) <= _MOST_PATTERNS:
            return patterns
        tops: dict[str, list[str]] = {}
        for path in self.paths.listed(files):
            tops.setdefault(path.partition("/")[0], []).append(path)
        return [
            _wildcard(gate, common_folder(inside), "**") if len(inside) > 1 else _escaped(gate, inside[0])
            for inside in tops.values()
        ]


def _escaped(gate: PathFilter, path: str) -> str:
    return path if gate.dialect in _LITERAL else re.sub(r"[\[\]*?+!(){}|\\]", r"\\\g<0>", path)


def _wildcard(gate: PathFilter, folder: str, stars: str) -> str:
    return f"{_escaped(gate, folder)}/{'' if gate.dialect in _LITERAL else stars}"
