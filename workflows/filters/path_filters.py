"""Path filters: named lists of patterns that open a gate when a changed file matches."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from ..files.path_sets import PathSet
from ..files.problems import Unknown, Unreadable
from ..files.yamlfile import Text
from .globs import Dialect, Glob, compiled

Status = Literal["added", "modified", "deleted"]

# How the patterns combine for one file. `any`: one matches, where `!x` matches all but x. `every`: all match.
# `ordered`: the last match wins. `ignore`: the opposite of `ordered`. `except`: one matches, and no `!x` does.
Mode = Literal["any", "every", "ordered", "ignore", "except"]


@dataclass(frozen=True)
class Rule:
    pattern: str
    line: int
    written: Text | None = field(default=None, compare=False)  # None where the pattern is implied or computed
    statuses: tuple[str, ...] = ()  # empty: any kind of change


@dataclass(frozen=True)
class PathFilter:
    name: str
    path: str
    line: int
    dialect: Dialect
    mode: Mode
    rules: tuple[Rule, ...]

    def __hash__(self) -> int:
        return hash((self.path, self.line, self.name))  # filters key many lookups, and their rules are long

    def glob(self, rule: Rule) -> Glob:
        try:
            return compiled(rule.pattern, self.dialect)
        except Unreadable as error:
            raise Unreadable(error.message, rule.line) from error

    def named_by(self, rule: Rule, paths: PathSet) -> int:
        """The paths that one pattern names, whether it adds or removes them."""
        try:
            return _named(self.glob(rule), paths)
        except Unreadable as error:
            raise Unreadable(error.message, rule.line) from error

    def select(self, paths: PathSet, status: Status = "modified") -> int:
        """The paths that open this gate."""
        negated = [self.glob(rule).negated for rule in self.rules]
        named = [self.named_by(rule, paths) for rule in self.rules]
        if self.mode in ("any", "every"):
            result = paths.all if self.mode == "every" else 0
            for rule, negative, mask in zip(self.rules, negated, named, strict=True):
                applies = not rule.statuses or status in rule.statuses
                mask = (paths.all & ~mask if negative else mask) if applies else 0
                result = result & mask if self.mode == "every" else result | mask
            return result
        steps = list(zip(negated, named, strict=True))
        if self.mode == "except":
            steps.sort(key=lambda step: step[0])
        result = 0
        for negative, mask in steps:
            result = result & ~mask if negative else result | mask
        return paths.all & ~result if self.mode == "ignore" else result


def rules_of(patterns: Iterable[str], line: int) -> tuple[Rule, ...]:
    return tuple(
        Rule(str(each), each.line, each) if isinstance(each, Text) else Rule(each, line) for each in patterns if each
    )


@lru_cache(maxsize=8192)
def _named(glob: Glob, paths: PathSet) -> int:
    return paths.where(glob.matches, glob.prefix)


class Changes:
    """The changed files, as gates see them. Notes each filter that is asked about."""

    def __init__(self, files: Mapping[str, Status], opened: Iterable[PathFilter] = ()) -> None:
        self.files = files
        self.asked: dict[PathFilter, bool] = {}
        self._opened = frozenset(opened)
        self._by_status: dict[Status, PathSet] = {
            status: PathSet(path for path in files if files[path] == status) for status in set(files.values())
        }

    def matching(self, gate: PathFilter) -> Sequence[str]:
        found = sorted(
            path for status, paths in self._by_status.items() for path in paths.listed(gate.select(paths, status))
        )
        if not found and gate in self._opened:
            found = [SOME_FILE]
        self.asked[gate] = bool(found)
        return found

    def status(self, path: str) -> Status:
        return self.files.get(path, "modified")


SOME_FILE = Unknown("the list of changed files").text


class Assumed(Changes):
    """One modified file that opens exactly the given gates, or all of them."""

    def __init__(self, opened: Iterable[PathFilter] | None) -> None:
        super().__init__({}, opened or ())
        self.files = {SOME_FILE: "modified"}
        self._opens_all = opened is None

    def matching(self, gate: PathFilter) -> Sequence[str]:
        self.asked[gate] = self._opens_all or gate in self._opened
        return [SOME_FILE] if self.asked[gate] else []
