"""Give each failure of a run one verdict, with its evidence."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import msgspec

from ....core.text import plural
from ...logs.records import Failure
from ...logs.signatures import signature
from ...runs.records import Job, Run, RunRecords
from ..wording import utc
from .flaky_tests import Flake, flakes
from .known_causes import failed_check, is_chancy, is_repeatable, known_cause
from .shared_failures import Episode, episodes
from .sick_runners import WINDOW, SickRunner, sick_runners
from .verdicts import Cause, Check, Evidence, Side, Triage, Verdict

_RED = ("failure", "timed_out", "startup_failure")
_STREAK = 3
_CANCELLED = "was canceled"
_NEAREST_USER = re.compile(r"(?<=, and )`([^`]+)`(?= (?:reaches|uses|reads) it)")
_CALLS_IT = re.compile(r", and `[^`]+` uses it\.")  # a test that failed names the changed code itself
_ORDER: list[Cause] = ["this-change", "unknown", "broken-on-main", "flaky", "infrastructure", "gate", "consequence"]


class Judgement(NamedTuple):
    cause: Cause
    evidence: list[Evidence]
    next_step: str
    since: datetime | None = None
    confirmed: bool = False
    mended: str = ""
    check: Check | None = None
    reruns: tuple[Side, ...] = ()


def triage(
    run: Run,
    records: RunRecords,
    affected: Mapping[str, str] | None = None,
    drifted: Mapping[str, str] | None = None,
    changed: Collection[str] = (),
) -> Triage:
    """Judge `run` against the other records.

    `affected` maps the tests that the change reaches to the reason (None: not known), `drifted` maps tests to the
    drift errors that it introduces, and `changed` holds its paths.
    """
    others = [other for other in records.runs if (other.id, other.attempt) != (run.id, run.attempt)]
    records = msgspec.structs.replace(records, runs=[*others, run])
    judge = _Judge(run, records.in_order(), episodes(records), list(flakes(records)), affected, drifted or {}, changed)
    verdicts = [judge.verdict(job, failure) for job in run.jobs for failure in _failures_of(job)]
    read = [job for job in run.jobs if job.log and job.conclusion not in ("success", "skipped")]
    notes = [f"{job.name}: {note}" for job in read if job.log for note in job.log.notes]
    notes += [
        f"{job.name}: {plural(len(job.log.never_ran), 'file')} never ran."
        for job in read
        if job.log and job.log.never_ran and not job.log.failures
    ]
    passes = [job.conclusion == "success" or (job.log and job.log.outcome == "passed") for job in run.jobs]
    settled = all(passed or job.conclusion == "skipped" for passed, job in zip(passes, run.jobs, strict=True))
    verdicts.sort(key=lambda verdict: _ORDER.index(verdict.cause))
    return Triage(verdicts=verdicts, notes=notes, passed=any(passes) and settled and not verdicts)


def _failures_of(job: Job) -> Iterator[Failure]:
    if job.conclusion in ("success", "skipped"):
        return
    if job.log and job.log.failures:
        yield from job.log.failures
    elif job.conclusion in _RED:
        error = "The job failed, and its log " + ("does not show why" if job.log else "was not read")
        yield Failure(path="", error=error, signature=signature(job.name, error, []), kind="step")


@dataclass
class _Judge:
    run: Run
    runs: list[Run]
    episodes: list[Episode]
    flakes: list[Flake]
    affected: Mapping[str, str] | None
    drifted: Mapping[str, str]
    changed: Collection[str]

    def verdict(self, job: Job, failure: Failure) -> Verdict:
        judged = self._by_text(failure) or (
            self._by_history(job, failure) if failure.path else self._outside_tests(failure)
        )
        judged = self._with_runner(job, failure, judged)
        last = bool(job.log and job.log.failures and job.log.failures[-1] is failure)
        hidden = job.log.never_ran if job.log and last else []
        return Verdict(job=job.name, url=job.url, failure=failure, never_ran=hidden, **judged._asdict())

    @cached_property
    def _sick(self) -> dict[str, SickRunner]:
        """Later runs may be what shows a runner to have been sick."""
        until = min(self.runs[-1].started, self.run.started + WINDOW / 2)
        return {found.name: found for found in sick_runners(self.runs, until)}

    def _with_runner(self, job: Job, failure: Failure, judged: Judgement) -> Judgement:
        sick = self._sick.get(job.runner) if job.runner else None
        if not sick or judged.cause in ("gate", "consequence") or judged.check or is_repeatable(failure):
            return judged
        seen = (other for run in self.runs for other, same in run.failures() if same.signature == failure.signature)
        elsewhere = any(other.runner != job.runner for other in seen)
        evidence = [Evidence(sick.evidence, sick.url)]
        if judged.cause != "infrastructure" and (elsewhere or failure.path in self.drifted):
            return judged._replace(evidence=judged.evidence + evidence)
        own = judged.evidence if judged.cause == "infrastructure" else []
        return Judgement("infrastructure", own + evidence, f"Take `{sick.name}` out of service, and rerun the job.")

    def _by_text(self, failure: Failure) -> Judgement | None:
        if found := known_cause(failure):
            known, line = found
            shown = [] if line == failure.error else [Evidence(f"The log says: {line}")]
            return Judgement(known.cause, [Evidence(known.means), *shown], known.next_step)
        if failure.kind in ("interrupted", "step") and _CANCELLED in failure.error:
            others = [job for job in self.run.jobs if _failed_by_itself(job)]
            if others:
                evidence = Evidence(f"It was cancelled, and {others[0].name} failed in the same run.", others[0].url)
                return Judgement("consequence", [evidence], "Deal with the job that failed, then rerun.")
            return Judgement("unknown", [Evidence("It was cancelled before it had a result.")], "Rerun the job.")
        return None

    def _outside_tests(self, failure: Failure) -> Judgement:
        check = failed_check(failure)
        if named := [path for path in self.changed if _names(_output_of(failure), path)]:
            evidence = Evidence(f"The step's output names {named[0]}, which this change edits.")
            return Judgement("this-change", [evidence], "Fix what the step reports.", check=check)
        if check:
            evidence = Evidence("The end of its output names no file that this change edits.")
            return Judgement("unknown", [evidence], f"Run the {check} on this change, and on its base.", check=check)
        return Judgement(
            "unknown", [Evidence("No test failed, and the error is not a known one.")], "Read the job's log."
        )

    def _by_history(self, job: Job, failure: Failure) -> Judgement:
        episode = next(e for e in self.episodes if any(seen.failure is failure for seen in e.sightings))
        own = [flake for flake in self.flakes if flake.test == failure.path]
        if here := [flake for flake in own if flake.run is self.run and flake.signature]:
            return Judgement("flaky", [here[0].evidence], "Nothing to fix in this change; report the flaky test.")
        same = [flake for flake in own if flake.signature == failure.signature]
        flaked = {flake.run.code for flake in same}
        steady = sum(seen.run.code not in flaked for seen in episode.on_main) > 1 or self._fails_everywhere(failure)
        if same and not steady and failure.path not in self.drifted and not is_repeatable(failure):
            if again := self._failed_again(failure):
                evidence = [Evidence("This same failure has come and gone before."), *again]
                return Judgement("unknown", evidence, f"Compare a few runs here and on {self._without_it}.")
            return self._flaky(same, "This same failure has come and gone before.")
        return self._on_main(episode) or self._shared(episode, failure) or self._by_reach(episode, job, failure, own)

    def _fails_everywhere(self, failure: Failure) -> bool:
        """Whether the latest runs of the test all failed, on several changes. Chance seldom does that."""
        upto = self.runs[: self.runs.index(self.run) + 1]
        latest = [run for run in upto if run.passed(failure.path) or run.failure_of(failure.path)][-_STREAK:]
        return len({run.pr for run in latest if run.failure_of(failure.path)}) > 1 and not any(
            run.passed(failure.path) for run in latest
        )

    def _seen_on_others(self, failure: Failure) -> bool:
        sightings = (seen for episode in self.episodes for seen in episode.sightings)
        return any(seen.failure.signature == failure.signature and seen.run.pr != self.run.pr for seen in sightings)

    def _flaky(self, flakes: list[Flake], why: str) -> Judgement:
        evidence = [Evidence(why), *(flake.evidence for flake in flakes[-3:])]
        return Judgement("flaky", evidence, "Rerun the test. If it fails again, treat the failure as real.")

    def _failed_again(self, failure: Failure, but_on: str = "") -> list[Evidence]:
        """Another run of this change with the same failure, leaving out the runner `but_on`."""
        return [
            Evidence(f"It failed in the same way in {run.label}, at the same commit.", run.url)
            for run in self.runs
            if run is not self.run and self._is_same_change(run)
            for job, other in run.failures()
            if other.signature == failure.signature and not (but_on and job.runner == but_on)
        ][:2]

    def _is_same_change(self, run: Run) -> bool:
        return bool(run.pr) and (run.pr, run.commit) == (self.run.pr, self.run.commit)

    def _base_passed(self, episode: Episode, test: str) -> Run | None:
        on_main = (run for run in self.runs if run.pr is None and run.passed(test))
        runs = (episode.good, episode.passing.get(test), *on_main)
        return next((run for run in runs if run and run.commit == self.run.base), None)

    def _on_main(self, episode: Episode) -> Judgement | None:
        if not episode.on_main or self._base_passed(episode, episode.tests[0]):
            return None
        first = episode.on_main[0]
        text = f"It fails in the same way on the default branch, at {first.run.commit[:10]} ({utc(first.run.started)})."
        evidence = [Evidence(text, first.job.url or first.run.url), *self._others(episode), *_last_good(episode)]
        if fix := episode.fix:
            evidence.append(Evidence(f"It passes again at {fix.commit[:10]}.", fix.url))
            step = "Update the branch: a rerun would test the broken commit again."
        elif self.run.pr is None:
            step = "Find the commit that broke it with `suitegate postmortem`."
        else:
            step = "Nothing to fix in this change. Update the branch once the default branch is fixed."
        return Judgement("broken-on-main", evidence, step, episode.sightings[0].run.started, True, _mended(episode))

    def _others(self, episode: Episode) -> list[Evidence]:
        others = [seen for seen in episode.sightings if seen.run.pr and seen.run.pr != self.run.pr]
        numbers = list(dict.fromkeys(str(seen.run.pr) for seen in others))
        text = f"The same failure hit {plural(len(numbers), 'other pull request')}: {', '.join(numbers[:10])}."
        return [Evidence(text, others[0].job.url or others[0].run.url)] if others else []

    def _shared(self, episode: Episode, failure: Failure) -> Judgement | None:
        others = self._others(episode)
        if not others or failure.path in self.drifted or self._base_passed(episode, failure.path):
            return None
        return self._unconfirmed(episode, others + self._unreached(failure))

    def _unconfirmed(self, episode: Episode, evidence: list[Evidence]) -> Judgement:
        step = f"Run the test on {self._without_it} to confirm; then `suitegate postmortem` finds the commit."
        if episode.fix:
            step = f"Update the branch: the test passes at {episode.fix.commit[:10]}."
        return Judgement(
            "broken-on-main",
            evidence + _last_good(episode),
            step,
            episode.sightings[0].run.started,
            mended=_mended(episode),
        )

    def _unreached(self, failure: Failure) -> list[Evidence]:
        unreached = self.affected is not None and failure.path not in self.affected
        return [Evidence("The test reaches nothing that this change edits.")] if unreached else []

    def _by_reach(self, episode: Episode, job: Job, failure: Failure, flakes: list[Flake]) -> Judgement:
        direct = self._direct_evidence(failure)
        base = self._base_passed(episode, failure.path)
        passed = [Evidence(f"It passes on this change's base, {base.commit[:10]}.", base.url)] if base else []
        reason = (self.affected or {}).get(failure.path)
        reach = [] if reason is None else [Evidence(_reason_for(failure, reason))]
        if failure.path in self.drifted:
            reach = []  # the plan's reason is then the same finding
        if flakes and not direct and not reach and not is_repeatable(failure):
            return self._flaky(flakes, "The test has a record of failing by chance.")
        # What a sick runner gives twice shows nothing, so it must recur on another, if there is one.
        has_others = any(
            other.runner != job.runner for run in self.runs for other in run.jobs if other.name == job.name
        )
        again = self._failed_again(failure, but_on=job.runner if is_chancy(failure) and has_others else "")
        reruns = [run for run in self.runs if run.event == "workflow_dispatch" and self._is_same_change(run)]
        rerun = next((run for run in reruns if run.passed(failure.path)), None)
        if rerun and base and not again and not is_repeatable(failure) and failure.path not in self.drifted:
            evidence = [Evidence(f"It passed when it was rerun at this change's head, in {rerun.label}.", rerun.url)]
            step = "Rerun the job. If it fails again, update the branch: it may conflict with its base."
            return Judgement("flaky", evidence + passed, step)
        is_direct = direct or any(_CALLS_IT.search(one.text) for one in reach)
        recurred = len(again) >= (2 if is_chancy(failure) else 1)  # a flake that nobody knows yet may fail twice
        has_record = self._seen_on_others(failure) or bool(flakes and is_chancy(failure))
        is_steady = is_repeatable(failure) or (recurred and not has_record)
        may_be_chance = (flakes or has_record or is_chancy(failure)) and not is_steady
        sides: dict[Side, bool] = {"base": not base, "head": not (recurred or rerun or is_repeatable(failure))}
        wanted: tuple[Side, ...] = tuple(side for side in sides if sides[side])
        is_plain = is_direct and not may_be_chance and (base or not self._base_in_doubt(failure.path))
        if failure.path in self.drifted or is_plain or (base and is_steady and (reach or is_repeatable(failure))):
            evidence = direct + reach + again + passed
            return Judgement("this-change", evidence, "Fix the change, or update the test to match it.")
        if direct or reach:
            doubt = "Reaching a change does not show that the change is the cause."
            if is_direct:
                doubt = "Such a failure can come by chance." if may_be_chance else "The base may have this failure too."
            places = ("at this change" if side == "head" else f"on {self._without_it}" for side in reversed(wanted))
            step = f"Run this file once {' and once '.join(places)}." if wanted else "Compare a few runs on each side."
            evidence = [*direct, *reach, Evidence(doubt), *again, *passed, *(one.evidence for one in flakes[-1:])]
            return Judgement("unknown", evidence, step, reruns=wanted)
        unreached = self._unreached(failure)
        if unreached and is_repeatable(failure):
            return self._unconfirmed(episode, [*unreached, Evidence("This kind of error does not come by chance.")])
        evidence = (unreached or [Evidence("What the change reaches is not known.")]) + passed
        evidence.append(Evidence("No other recorded run shows this failure."))
        step = f"Rerun the test. If it fails again, run it on {self._without_it}."
        if not self.run.pr and not self.changed:
            step = "If the log is of the default branch, `suitegate postmortem --log` finds the commit that broke it."
        return Judgement("unknown", evidence, step, reruns=wanted)

    def _base_in_doubt(self, test: str) -> bool:
        """The default branch has passed the test, but nothing has on this change's base."""
        passes = [run for run in self.runs if run.passed(test)] if self.run.base else []
        return any(run.pr is None for run in passes) and all(run.main_commit != self.run.base for run in passes)

    @property
    def _without_it(self) -> str:
        """Where the test runs without this change. One that has no pull request may be on the default branch."""
        return "the default branch" if self.run.pr else "this change's base"

    def _direct_evidence(self, failure: Failure) -> list[Evidence]:
        if failure.path in self.drifted:
            return [Evidence(f"This change makes the test drift: {self.drifted[failure.path]}")]
        if self._unreached(failure):
            return []
        if failure.path in self.changed:
            return [Evidence("This change edits the test.")]
        edited = [frame for frame in failure.frames if frame.path in self.changed]
        return [
            Evidence(f"The traceback passes through {frame.path}, which this change edits.") for frame in edited[-1:]
        ]


def _reason_for(failure: Failure, reason: str) -> str:
    """The plan names the file's function that is nearest to the change, which may be a test that passed."""

    def user(match: re.Match[str]) -> str:
        failed = any(re.match(rf"{re.escape(match[1])}(?!\w)", case) for case in failure.cases)
        running = {frame.function for frame in failure.frames if frame.path == failure.path and not failure.cases}
        failed = failed or match[1].rpartition(".")[2] in running
        return match[0] if failed else "this test file"

    return _NEAREST_USER.sub(user, reason)


def _output_of(failure: Failure) -> str:
    """Without the step's command, which may list every changed file."""
    return re.sub(r"^\$ .*", "", f"{failure.traceback}\n{failure.error}")


def _names(output: str, path: str) -> bool:
    return path in output and bool(re.search(rf"(?<![\w.-]){re.escape(path)}(?![\w-])", output))


def _failed_by_itself(job: Job) -> bool:
    return any(_CANCELLED not in failure.error for failure in _failures_of(job))


def _mended(episode: Episode) -> str:
    """A pass on a commit that the failing runs were based on shows no repair."""
    return episode.fix.commit if episode.fix and episode.fix.commit not in episode.commits else ""


def _last_good(episode: Episode) -> list[Evidence]:
    good = episode.good
    return [Evidence(f"It last passed there at {good.commit[:10]} ({utc(good.started)}).", good.url)] if good else []
