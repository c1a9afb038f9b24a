"""Patterns that do not do what they seem to: `dead-filter` and `negated-filter`."""

import re
from collections.abc import Iterator

from ....core.findings import Finding
from ....core.git.repository import Repository
from ...files.path_sets import PathSet
from ...files.problems import Unreadable
from ...filters.path_filters import PathFilter, Rule
from ...gates.model import GateModel
from ..recent_commits import moved_to
from . import Subject

_MOST_HISTORY_SEARCHES = 12


def check(subject: Subject) -> Iterator[Finding]:
    yield from _negated(subject.model, subject.filters)
    yield from _dead(subject.model, subject.filters, subject.project.repo, subject.tip)


def _negated(model: GateModel, filters: list[PathFilter]) -> Iterator[Finding]:
    paths = model.sources.paths
    for gate in filters:
        try:
            negated = [rule for rule in gate.rules if gate.glob(rule).negated]
            if gate.mode != "any" or not negated or len(gate.rules) < 2:
                continue
            count = gate.select(paths).bit_count()
        except Unreadable:
            continue  # `dead-filter` reports the unreadable pattern
        yield Finding(
            "negated-filter",
            "warning",
            f"`{negated[0].pattern}` excludes nothing from the filter `{gate.name}`: paths-filter needs one pattern"
            f" to match, so it adds every other file. The filter matches {count:,} of {len(paths.paths):,} files.",
            gate.path,
            negated[0].line,
            fix="Put the exclusion inside a pattern, as in `src/**/!(*.md)`, or set `predicate-quantifier: every`.",
        )


def _dead(model: GateModel, filters: list[PathFilter], repo: Repository, tip: str | None) -> Iterator[Finding]:
    paths, seen = model.sources.paths, set()
    successors = _Successors(paths, repo, tip)
    for gate in filters:
        for rule in gate.rules:
            if (gate.path, rule.pattern) in seen or not _is_dead(model, gate, rule):
                continue
            seen.add((gate.path, rule.pattern))
            others = {
                each.line
                for other in filters
                if other.path == gate.path
                for each in other.rules
                if each.pattern == rule.pattern
            } - {rule.line}
            again = (
                f" It is also on line{'s' * (len(others) > 1)} {', '.join(map(str, sorted(others)))}." if others else ""
            )
            better = successors.of(gate, rule)
            if not better and (gate.glob(rule).negated or gate.mode == "ignore"):
                continue  # excluding what is not there does no harm
            message = f"The pattern `{rule.pattern}` in the filter `{gate.name}` matches no file."
            yield Finding(
                "dead-filter",
                "warning",
                message + (f" Did you mean `{better}`?" if better else "") + again,
                gate.path,
                rule.line,
                files=(better,) if better and better in paths else (),
                fix=f"Replace it with `{better}`." if better else "Remove it, or name what took its place.",
            )


def _is_dead(model: GateModel, gate: PathFilter, rule: Rule) -> bool:
    try:
        if gate.named_by(rule, model.sources.paths):
            return False
    except Unreadable as error:
        model.sources.note(gate.path, error.line, error.message)
        return False
    return not rule.statuses or "modified" in rule.statuses  # `added: migrations/*` waits for new files


class _Successors:
    """Finds the pattern that a dead one was meant to be."""

    def __init__(self, paths: PathSet, repo: Repository, tip: str | None) -> None:
        self.paths = paths
        self.repo = repo
        self.tip = tip
        self.folders = {path[: slash.start()] for path in paths.paths for slash in re.finditer("/", path)}
        self._searched: dict[str, str | None] = {}

    def of(self, gate: PathFilter, rule: Rule) -> str | None:
        body = gate.glob(rule).body
        for candidate in self._candidates(body):
            try:
                if gate.named_by(Rule(candidate, rule.line), self.paths):
                    return rule.pattern.removesuffix(body) + candidate
            except Unreadable:
                return None
        return None

    def _candidates(self, body: str) -> Iterator[str]:
        body = re.sub(r"^\.?/", "", body)
        yield from (body, body.rstrip("/") + "/**", body.removesuffix("/**"))
        wild = re.search(r"(?:^|/)[^/]*[*?\[{(]|/$", body)
        fixed, rest = (body[: wild.start()], body[wild.start() :]) if wild else (body, "")
        if not fixed or fixed in self.folders:
            return
        name = fixed.rpartition("/")[2]
        alike = [each for each in (*self.paths.paths, *self.folders) if each.rpartition("/")[2] == name]
        if fixed not in self._searched and self.tip and len(self._searched) < _MOST_HISTORY_SEARCHES:
            self._searched[fixed] = moved_to(self.repo, self.tip, fixed)
        if moved := self._searched.get(fixed):
            yield moved + rest
        # A path with the same base name is suggested only if it is unique, and has an extension or the same top folder.
        if len(alike) == 1 and ("." in name or alike[0].partition("/")[0] == fixed.partition("/")[0]):
            yield alike[0] + rest
        yield from (each + rest for each in (fixed + ".py", re.sub(r"\.py$", "/", fixed)) if each != fixed)
