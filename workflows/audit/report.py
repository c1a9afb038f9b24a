"""Runs every rule on one snapshot."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from ...core.findings import Finding
from ...core.git.snapshot import Snapshot
from ...core.text import minutes, plural, some
from ...suites.project import Project
from ...suites.registry.assembly import CPU
from ..actions.workflow import check_expressions
from ..filters.path_filters import PathFilter
from ..gates.model import GateModel
from ..pipelines.pipeline import BEFORE_MERGE
from .baseline import Accepted, Baseline
from .coverage import Coverage
from .dependencies import Dependencies
from .gaps import Gap, GapFinder, common_folder
from .priorities import Cause, Priority, priorities
from .recent_commits import recent_commits
from .remedies import Edit, Move, Remedies
from .rules import Subject, check_all

RECENT_COMMITS = 300
_UNREADABLE = "unreadable-workflow"


@dataclass(frozen=True)
class Fix:
    """The ways to close the gap in `finding`. `move` is given only where it is the cheaper one."""

    finding: Finding
    gate: PathFilter
    edit: Edit | None
    move: Move | None


@dataclass(frozen=True)
class Report:
    findings: list[Finding]
    fixes: list[Fix]
    summary: str
    unknown: list[str]  # where tests may run that the model cannot see, which can hide a gap
    commits: int
    priorities: list[Priority]
    causes: list[Cause]


class Audit:
    def __init__(self, project: Project, snapshot: Snapshot, commits: int = RECENT_COMMITS) -> None:
        self.project = project
        self.snapshot = snapshot
        self.model = GateModel.of(project, snapshot)
        self.paths = self.model.sources.paths
        self.tip = snapshot.commit or project.repo.find("HEAD")
        self.history = recent_commits(project.repo, self.tip, commits) if self.tip and commits else []
        self.filters = _all_filters(self.model)

    @cached_property
    def accepted(self) -> list[Accepted]:
        """Every finding, as a baseline holds it."""
        return [*map(self._gap_identity, self._gaps), *map(_identity, self._others)]

    def stale(self, baseline: Baseline) -> list[Accepted]:
        """The entries of `baseline` that no finding needs any more."""
        return baseline.stale([*self.accepted, *(each for gap in self._gaps for each in self._other_identities(gap))])

    def names_of(self, gate: PathFilter) -> set[str]:
        """What a user may call a filter."""
        return {gate.name, *(step.name_by_line for step in self.model.simulation.steps if step.gate is gate)} - {""}

    def report(self, baseline: Baseline | None = None) -> Report:
        baseline = baseline or Baseline()
        gaps = [new for gap in self._gaps if (new := self._new_gap(gap, baseline))]
        remedies = Remedies(self._finder)
        fixes = [self._fix(gap, remedies) for gap in gaps]
        others = [finding for finding in self._others if baseline.new_part(_identity(finding))]
        unreadable = [finding for finding in others if finding.rule == _UNREADABLE]
        findings = [*unreadable, *(fix.finding for fix in fixes), *others[len(unreadable) :]]
        before_merge = [self.model.everything(event=event) for event in BEFORE_MERGE]
        unknown = sorted({line for outcome in before_merge for line in outcome.unknown})
        summary = self._summary(len(self.accepted) - len(findings))
        first, causes = priorities(self._finder, gaps) if self.history else ([], [])
        return Report(findings, fixes, summary, unknown, len(self.history), first, causes)

    @cached_property
    def _finder(self) -> GapFinder:
        coverage = Coverage(self.model)
        commits = [self.paths.mask(commit.files) for commit in self.history]
        if all(coverage.triggers[key] == self.paths.all for key in coverage.homes):
            return GapFinder(coverage, {}, {}, {}, commits)  # nothing is filtered, so no index is needed
        index = self.project.index(self.snapshot)
        dependencies = Dependencies(index, self.model.sources)
        return GapFinder(coverage, dependencies.users, dependencies.direct, index.bit_of, commits)

    @cached_property
    def _gaps(self) -> list[Gap]:
        return self._finder.find()

    @cached_property
    def _others(self) -> list[Finding]:
        found = list(check_all(Subject(self.project, self.model, self.filters, self.tip if self.history else None)))
        order = list(dict.fromkeys(finding.rule for finding in found))
        return [*self._unreadable(), *sorted(found, key=lambda f: (f.level, order.index(f.rule), -len(f.tests)))]

    def _unreadable(self) -> Iterator[Finding]:
        sources = self.model.sources
        self.model.schedule_of(())
        actions = [path for path in self.paths.below(".github") if path.endswith(("/action.yml", "/action.yaml"))]
        for path in [*(workflow.path for workflow in self.model.workflows), *actions]:
            check_expressions(sources, path)
        for problem in self.model.problems:
            message = f"This is not audited: {problem.message}."
            yield Finding(_UNREADABLE, "error", message, problem.path, problem.line)

    def _gap_identity(self, gap: Gap, name: str = "", backend: str = "") -> Accepted:
        subject = f"{gap.gate.path}: {name or gap.gate.name} ({backend or gap.keys[0][0]})"
        return Accepted(_rule(gap), subject, (*self.paths.listed(gap.files),))

    def _other_identities(self, gap: Gap) -> list[Accepted]:
        """A baseline may name a Buildkite step by its line, and any backend of the default suite as `cpu`."""
        found = [self._gap_identity(gap, name) for name in self.names_of(gap.gate) - {gap.gate.name}]
        by_default = bool(self.model.default_keys(gap.keys[0][1]))
        return found + [self._gap_identity(gap, backend=CPU)] * by_default

    def _new_gap(self, gap: Gap, baseline: Baseline) -> Gap | None:
        whole = self._gap_identity(gap)
        known = next((each for each in (whole, *self._other_identities(gap)) if baseline.knows(each)), whole)
        new = baseline.new_part(known)
        if new is None or new == known:
            return new and gap
        files = self.paths.mask(new.items)
        own = [key for key in gap.keys if key[1] in new.items]
        keys = own if gap.own_edit else self._finder.users_among(gap.keys, files)
        return replace(gap, files=files, keys=keys, folder=common_folder(new.items), remainder=False)

    def _fix(self, gap: Gap, remedies: Remedies) -> Fix:
        edit, move = remedies.edit(gap), remedies.move(gap)
        move = move if move and (not edit or move.seconds < edit.seconds) else None
        direct = self._finder.direct_users(gap)
        files = sorted(self.paths.listed(gap.files), key=lambda path: (path not in direct, -self._churn[path]))
        tests = sorted(gap.tests, key=lambda test: not direct.get(files[0], 0) & self._finder.bit(test))
        homes = self._finder.coverage.homes
        batches = ((key, gap.site.batch if key in gap.site.batch.entries else homes[key][0][2]) for key in gap.keys)
        suites = {batch.entries[key].suite for key, batch in batches}
        finding = Finding(
            _rule(gap),
            "error",
            self._message(gap, files, len(direct)),
            gap.gate.path,
            gap.gate.line,
            tuple(tests),
            () if gap.own_edit else tuple(files),
            suites.pop() or None if len(suites) == 1 else None,
            self._advice(gap, edit, move),
        )
        return Fix(finding, gap.gate, edit, move)

    @cached_property
    def _churn(self) -> Counter[str]:
        return Counter(path for commit in self.history for path in commit.files)

    def _message(self, gap: Gap, files: list[str], direct: int) -> str:
        backend, one = gap.keys[0][0], len(gap.keys) == 1
        tests = plural(len(gap.keys), "test" if backend == "cpu" else f"{backend} test")
        gate = f"the filter `{gap.gate.name}`"
        if gap.own_edit:
            fault = (
                f"{tests} {'does' if one else 'do'} not run when edited: {gate} leaves {'it' if one else 'them'} out."
            )
        else:
            place = f"`{gap.folder}/`" if gap.folder else "the repository"
            count = plural(len(files), "other file" if gap.remainder else "file")
            what = (
                f"`{files[0]}`" if len(files) == 1 else f"{count} in {place}" + f" ({direct:,} directly)" * bool(direct)
            )
            fault = f"{tests} depend{'s' * one} on {what}, which {gate} leaves out."
        changed = [commit for commit in self._finder.commits if commit & gap.files]
        unrun = sum(not commit & gap.triggers for commit in changed)
        churn = f" Changed in {len(changed)} of the last {plural(len(self.history), 'commit')}" if self.history else ""
        churn += f"; {unrun} of those skipped the tests." if changed else "." * bool(churn)
        return f"{fault}{churn} A break can stay hidden {self._hidden_for(gap, files)}."

    def _hidden_for(self, gap: Gap, files: list[str]) -> str:
        if self._run_after_merge(files[0]).issuperset(gap.keys):
            return "until it is merged, when the push runs the tests"
        if schedule := self.model.schedule_of(gap.keys):
            return schedule.describe()
        return "until another change triggers the tests, as no schedule runs " + (
            "it" if len(gap.keys) == 1 else "them all"
        )

    def _run_after_merge(self, path: str) -> set[tuple[str, str]]:
        keys: set[tuple[str, str]] = set()
        coverage, bit = self._finder.coverage, self.paths.bit(path)
        for pipeline in self.model.started_by("push"):
            (trigger,) = self.model.triggers(pipeline, "push")
            opened = [gate for gate in self.model.probe(pipeline, trigger).asked if coverage.opened_by(gate) & bit]
            runs = self.model.probe(pipeline, trigger, opened).outcome.runs
            keys.update((run.backend, run.path) for run in runs if run.certain)
        return keys.union(*(self.model.default_keys(test) for _, test in keys))

    def _advice(self, gap: Gap, edit: Edit | None, move: Move | None) -> str:
        unit = "minutes" if gap.keys[0][0] == "cpu" and gap.site.batch.hardware in (None, "cpu") else "GPU minutes"

        def cost(seconds: float) -> str:
            return f" (+{minutes(seconds)} {unit} over those commits)" if self.history else ""

        ways = []
        if edit:
            ways.append(edit.advice + cost(edit.seconds))
        if move:
            ways.append(f"move the tests to {some([f'`{name}`' for name in move.suites], 2)}{cost(move.seconds)}")
        advice = ", or more cheaply ".join(ways) or "let the filter match these files"
        return f"{advice[0].upper()}{advice[1:]}."

    def _summary(self, accepted: int) -> str:
        files = {pipeline.path for pipeline in self.model.pipelines}
        if not files:
            return "There is no GitHub workflow or Buildkite pipeline here, so only the test files were examined."
        seen, known = {path for _, path in self._finder.coverage.homes}, len(self.model.registry.tests)
        summary = f"Examined {plural(len(files), 'CI file')} with {plural(len(self.filters), 'path filter')}."
        if seen:
            summary += f" Before a merge they are seen to run {len(seen):,} of {plural(known, 'test file')}."
        else:
            summary += f" None is seen to run any of the {plural(known, 'test file')} before a merge,"
            summary += " so no gap could be looked for."
        return summary + (f" Left out {plural(accepted, 'known finding')}." if accepted else "")


def _rule(gap: Gap) -> str:
    return "untriggered-test" if gap.own_edit else "trigger-gap"


def _identity(finding: Finding) -> Accepted:
    """What a baseline knows a finding by. Unless its rule is named here, that is its file and its message."""
    if finding.rule in ("undispatched-suite", "undispatched-test", "unlisted-suite"):
        return Accepted(finding.rule, finding.suite or "", finding.tests)
    named = re.search("`([^`]*)`", finding.message)
    if finding.rule in ("dead-filter", "negated-filter", "skipped-check") and named:
        return Accepted(finding.rule, f"{finding.path}: {named[1]} ({finding.level})")
    if finding.rule in ("unregistered-test", "missing-entry-point", "stops-at-first-failure"):
        return Accepted(finding.rule, finding.path)
    return Accepted(finding.rule, f"{finding.path}: {finding.message}")


def _all_filters(model: GateModel) -> list[PathFilter]:
    found: dict[PathFilter | None, object] = {}
    for workflow in model.workflows:
        found |= dict.fromkeys(workflow.path_filter(event) for event in workflow.on)
    for pipeline in model.pipelines:
        found |= dict.fromkeys(model.probe(pipeline, model.forced(pipeline)).asked)
    return [gate for gate in found if gate]
