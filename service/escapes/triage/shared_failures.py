"""Find, in run records, the failures that many changes share."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple

from ...logs.records import Failure
from ...runs.records import Job, Run, RunRecords
from .known_causes import known_cause
from .verdicts import Incident

# A signature that returns after this long is a new incident, unless the default branch showed it.
QUIET = timedelta(hours=48)


class Sighting(NamedTuple):
    run: Run
    job: Job
    failure: Failure


@dataclass
class Episode:
    """One signature, from when it appears until its tests pass on the default branch."""

    sightings: list[Sighting] = field(default_factory=list)
    passing: dict[str, Run] = field(default_factory=dict)  # by test, since it last failed on the default branch
    good: Run | None = None

    @property
    def tests(self) -> list[str]:
        return list(dict.fromkeys(seen.failure.path for seen in self.sightings))

    @property
    def pulls(self) -> list[int]:
        return list(dict.fromkeys(seen.run.pr for seen in self.sightings if seen.run.pr))

    @property
    def on_main(self) -> list[Sighting]:
        return [seen for seen in self.sightings if seen.run.pr is None]

    @property
    def commits(self) -> list[str]:
        """The default-branch commits that the failing runs were based on."""
        return list(dict.fromkeys(filter(None, (seen.run.main_commit for seen in self.sightings))))

    @property
    def fix(self) -> Run | None:
        done = all(test in self.passing for test in self.tests)
        return max(self.passing.values(), key=lambda run: run.started, default=None) if done else None

    def continues_in(self, run: Run) -> bool:
        if self.fix:  # a rerun, or a branch that was not updated, still tests the broken commit
            return run.main_commit in self.commits or any(seen.run.id == run.id for seen in self.sightings)
        return bool(self.on_main) or run.started - self.sightings[-1].run.started <= QUIET


def episodes(records: RunRecords) -> list[Episode]:
    runs = records.in_order()
    age: dict[str, int] = {}  # records hold no ancestry: a commit is as old as its first run
    for run in runs:
        age.setdefault(run.main_commit, len(age))
    found: list[Episode] = []
    latest: dict[str, Episode] = {}
    for position, run in enumerate(runs):
        for job, failure in run.failures():
            if not failure.path or known_cause(failure):
                continue
            episode = latest.get(failure.signature)
            if not episode or not episode.continues_in(run):
                episode = latest[failure.signature] = Episode(good=_last_pass(runs[:position], failure.path, run))
                found.append(episode)
            if run.pr is None and not episode.fix:
                episode.passing.pop(failure.path, None)
            episode.sightings.append(Sighting(run, job, failure))
        if run.pr is None:
            for episode in latest.values():
                if not episode.fix and all(age[run.commit] >= age[commit] for commit in episode.commits):
                    episode.passing |= {test: run for test in episode.tests if run.passed(test)}
    return found


def _last_pass(earlier: list[Run], test: str, failing: Run) -> Run | None:
    on_main = (run for run in reversed(earlier) if run.pr is None)
    return next((run for run in on_main if run.passed(test) or run.vouches_for(failing.workflow)), None)


def incidents(records: RunRecords) -> list[Incident]:
    """The episodes seen on the default branch, or on two or more pull requests."""
    return [_incident(episode) for episode in episodes(records) if episode.on_main or len(episode.pulls) > 1]


def _incident(episode: Episode) -> Incident:
    first = episode.sightings[0]
    good = episode.good.commit if episode.good else ""
    return Incident(
        signature=first.failure.signature,
        failure=first.failure,
        tests=episode.tests,
        since=first.run.started,
        pulls=episode.pulls,
        on_main=bool(episode.on_main),
        bad=next((commit for commit in episode.commits if commit != good), ""),
        good=good,
        fixed=episode.fix.commit if episode.fix else "",
        url=first.job.url or first.run.url,
    )
