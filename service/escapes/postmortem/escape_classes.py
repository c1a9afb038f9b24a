"""Classify an escape: why did the culprit's CI not stop it?"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from ....core.text import some
from ....suites.project import Change, Project
from ....workflows.gates.explanation import Verdict, explain
from ....workflows.gates.model import GateModel
from ...runs.records import Run
from ..culprit.commits import Commit, is_ancestor, log
from ..records import Coverage, Escape, EscapeKind
from ..triage.known_causes import known_cause
from ..wording import span

RACE_WINDOW = timedelta(hours=48)  # how long before its merge a pull request may well have been tested
MAX_COVERAGE = 8
_KINDS: dict[str, EscapeKind] = {
    "filter": "filter-gap",
    "label": "label-gate",
    "schedule": "nightly-only",
    "post-merge": "nightly-only",
    "manual": "undispatched",
    "undispatched": "undispatched",
}
_USUAL_BACKENDS = ("cuda", "cpu")
REMEDIES: dict[EscapeKind, str] = {
    "label-gate": "Add the label on changes that reach the test, or move the test to a suite that needs none.",
    "nightly-only": "Move the test to a per-commit suite, or check pull requests with `suitegate fakes check`.",
    "undispatched": "Have a workflow dispatch the test's suite, or move it to one. `suitegate audit` then guards that.",
    "hidden-by-fail-fast": "Let a shard go on after a failure, as `suitegate run` does, and merge only when it ends.",
    "merge-race": "Merge through a merge queue, or keep `recheck_pulls` on and update the branches that the bot warns.",
    "merged-red": "Make the job a required check. `suitegate triage` tells a change's own failures from the others.",
    "deferred": "If a budget deferred it, raise that; or list the test under `always_run`.",
    "missed-by-selection": "Declare the dependency under `[[edges]]`, and save this case with `--save`.",
}


@dataclass
class Gates:
    """The gates as they were at the culprit. `test` has its name of that time."""

    project: Project
    culprit: Commit
    change: Change
    test: str
    runs: Sequence[Run]  # the culprit's own
    labels: Sequence[str] | None

    @cached_property
    def _model(self) -> GateModel:
        return GateModel.of(self.project, self.change.head)

    @cached_property
    def _verdicts(self) -> list[Verdict]:
        """The gates' verdict for each backend. The main backend comes first, since others seldom block a merge."""
        found = explain(self._model, self.test, self.change.files, self.labels)
        return sorted(found, key=lambda v: (v.backend not in _USUAL_BACKENDS, v.kind != "runs", v.backend != "cuda"))

    @property
    def backend(self) -> str:
        return self._verdicts[0].backend

    def next_scheduled_run(self) -> datetime | None:
        schedule = self._verdicts[0].schedule
        return (
            schedule.next_after(self.culprit.time) if schedule and not self._never_executed(self._verdicts[0]) else None
        )

    def escape(self, roles: Mapping[str, str], selected: bool | None) -> Escape:
        """`roles` describes the files of the failure; `selected` is whether today's plan lists the test."""
        verdict = self._verdicts[0]
        escape = self._from_runs() or self._never_executed(verdict) or self._from_gates(verdict, selected)
        escape.suite, escape.backend = str(verdict.suite), str(verdict.backend)
        if escape.kind == "filter-gap":
            known = [(path, role) for path, role in roles.items() if path in self.change.head.files][:MAX_COVERAGE]
            escape.coverage = [Coverage(path, role, self._triggers(path, verdict.backend)) for path, role in known]
        if running := [f"`{other.backend}`" for other in self._verdicts[1:] if other.kind == "runs"]:
            escape.elsewhere = [f"The workflows {'also ' * (verdict.kind == 'runs')}run it on {some(running)}."]
        return escape

    def _triggers(self, path: str, backend: str) -> bool:
        return explain(self._model, self.test, [path], self.labels, backend)[0].kind in ("runs", "unknown")

    def _from_runs(self) -> Escape | None:
        for run in self.runs:
            if run.failure_of(self.test):
                return Escape(kind="merged-red", reason="The test failed in the culprit's last run.", url=run.url)
        for run in self.runs:
            for job in run.jobs:
                if job.log and self.test in job.log.never_ran:
                    first = (
                        f" at `{job.log.failures[-1].path}`"
                        if job.log.failure_of("") is None and job.log.failures
                        else ""
                    )
                    reason = f"The job `{job.name}` stopped{first}, before it came to the test."
                    return Escape(kind="hidden-by-fail-fast", reason=reason, url=job.url or run.url)
        return next(filter(None, map(self._from_run, self.runs)), None)

    def _from_run(self, run: Run) -> Escape | None:
        older = f"on `{run.base[:10]}`" if run.base else "on an older base"
        if run.passed(self.test) and self._ran_on_usual_backend():
            if run.base == self.culprit.parent:
                reason = (
                    "The test passed on the very tree that was merged, so the failing part was skipped or is flaky."
                )
                return Escape(kind="unknown", reason=reason, url=run.url)
            reason = f"The test passed in the culprit's run, {older}; the default branch moved before the merge."
            return Escape(kind="merge-race", reason=reason, url=run.url)
        if self.test in run.deferred:
            return Escape(kind="deferred", reason="The plan put the test off until after the merge.", url=run.url)
        if run.base and self._added_after(run.base):
            reason = f"The culprit was tested {older}, which did not have the test yet."
            return Escape(kind="merge-race", reason=reason, url=run.url)
        if run.selected is not None and self.test not in run.selected:
            return Escape(kind="missed-by-selection", reason="The culprit's plan did not list the test.", url=run.url)
        return self._stopped_short(run) if self._verdicts[0].kind == "runs" else None

    def _stopped_short(self, run: Run) -> Escape | None:
        """The escape where the filters matched, but the test's job never started."""
        verdict = self._verdicts[0]
        own = [job for job in run.jobs if (verdict.suite or verdict.job) in job.name or job.name == verdict.job]
        causes = {job.name: known_cause(failure) for job, failure in run.failures()}
        known = {name: found for name, found in causes.items() if found}
        for name, (cause, line) in known.items():
            if cause.cause == "gate" and "label" in cause.means and {job.conclusion for job in own} == {"skipped"}:
                reason = f"The job `{name}` stopped the culprit's run with: `{line}`"
                return Escape(kind="label-gate", reason=reason, url=run.url)
        for job in own if run.conclusion == "failure" else ():
            if job.conclusion in ("skipped", "cancelled") or (
                job.name in known and known[job.name][0].cause == "consequence"
            ):
                reason = f"The job `{job.name}` did not run its tests, because another job had failed."
                return Escape(kind="hidden-by-fail-fast", reason=reason, url=job.url or run.url)
        return None

    def _ran_on_usual_backend(self) -> bool:
        """Where the gate was closed, a recorded pass can only be from other hardware."""
        return self._verdicts[0].kind in ("runs", "unknown") or len(self._verdicts) == 1

    def _added_after(self, base: str) -> bool:
        repo = self.project.repo
        existed = self.change.base is not None and self.test in self.change.base.files
        return (
            existed and is_ancestor(repo, base, self.culprit.id) and self.test not in self.project.snapshot(base).files
        )

    def _from_gates(self, verdict: Verdict, selected: bool | None) -> Escape:
        place = {"path": verdict.path, "line": verdict.line}
        where = f"The test is in the suite `{verdict.suite}`. " if verdict.suite else ""
        if verdict.kind == "post-merge" and verdict.schedule:
            reason = f"{where}The job `{verdict.job}` runs on a schedule, and never for a pull request."
            return Escape(kind="nightly-only", reason=reason, **place)
        if kind := _KINDS.get(verdict.kind):
            return Escape(
                kind=kind, reason=where + verdict.message, gate=str(verdict.gate or ", ".join(verdict.labels)), **place
            )
        if verdict.kind != "runs":
            return Escape(kind="unknown", reason=verdict.message, **place)
        if selected is False and self._gated_by_suitegate(verdict):
            return Escape(kind="missed-by-selection", reason="The culprit's plan does not list the test.", **place)
        return self._unexplained(f"{where}No gate skips it for this change: the job `{verdict.job}` runs it.", verdict)

    def _never_executed(self, verdict: Verdict) -> Escape | None:
        """The escape where no job would execute the test, whatever the gates say."""
        file = self._model.registry.tests.get(self.test)
        if self._lacks_main:
            reason = f"The suite `{verdict.suite}` runs files as scripts, and this one has no `__main__` block"
            return Escape(kind="undispatched", reason=f"{reason}, so none of its tests ran.", path=self.test)
        if not (file and file.entries) and self._model.pipelines and self.test not in self._model.everything().tests:
            return Escape(kind="undispatched", reason="The test is in no suite, and no workflow is seen to run it.")
        return None

    @cached_property
    def _lacks_main(self) -> bool:
        registry, verdict = self._model.registry, self._verdicts[0]
        suite, file = registry.suites.get((verdict.backend, verdict.suite)), registry.tests.get(self.test)
        return bool(suite and file and suite.style == "script" and file.defines_tests and not file.has_main)

    def _gated_by_suitegate(self, verdict: Verdict) -> bool:
        return verdict.path in self.change.head.files and b"suitegate" in self.change.head.read(verdict.path)

    def _unexplained(self, reason: str, verdict: Verdict) -> Escape:
        """The gates were open, and only the run can say what happened. A fresh edit of the test hints at a race."""
        kind: EscapeKind = "unknown"
        for commit in log(self.project.repo, "-1", "--follow", f"{self.culprit.id}^", paths=[self.test]):
            if (age := self.culprit.time - commit.time) < RACE_WINDOW and commit.edits:
                added = commit.edits[0].old is None
                kind = "merge-race" if added else kind
                reason += f" The test was {'added' if added else 'edited'} {span(age)} before the merge, so the"
                reason += f" culprit {'was probably' if added else 'may have been'} tested without that."
        if kind == "unknown":
            source = "the run records do not say" if self.runs else "only the culprit's run can tell"
            reason += f" Whether it failed, was hidden by another failure or passed on an older base, {source}."
        return Escape(kind=kind, reason=reason, path=verdict.path, line=verdict.line)

    def remedy(self, escape: Escape) -> tuple[str, list[str]]:
        """What to change in CI, and the lines to add to the filter."""
        if escape.kind == "undispatched" and self._lacks_main:
            return "Give the file a `__main__` block that runs its tests. `suitegate audit` finds others like it.", []
        if escape.kind != "filter-gap":
            return REMEDIES.get(escape.kind, ""), []
        missing = [row.path for row in escape.coverage if not row.triggers]
        text = f"Add the uncovered files to the filter `{escape.gate}` in `{escape.path}`"
        if others := self._triggered_suites(escape):
            text += f", or move the test to a suite that this change did trigger, such as `{others[0]}`"
        return f"{text}. `suitegate audit` lists the filter's other gaps.", [
            f"- {json.dumps(path)}" for path in missing
        ]

    def _triggered_suites(self, escape: Escape) -> list[str]:
        """The suites that the culprit triggered on the test's own runner."""
        suites = self._model.registry.suites
        own = suites.get((escape.backend, escape.suite))
        runs = self._model.run(self.change.files, self.labels).runs
        keys = sorted(
            {(run.backend, run.suite) for run in runs if run.certain and run.backend == escape.backend} & suites.keys()
        )
        same = [key for key in keys if own and suites[key].runner == own.runner]
        return [name for _, name in same]
