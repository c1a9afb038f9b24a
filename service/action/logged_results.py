"""Results read from logs, for tests that no shard of the Action runs. A job's name and runner say whose they are."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from ...suites.planning.plan import Plan, PlannedSuite
from ...suites.registry.assembly import CPU
from ...workflows.pipelines.hardware import backend_of, is_hosted
from ..github.records import WorkflowJob, WorkflowRun
from ..github.runners import labels_of
from ..github.runs import log_reader
from ..github.workspace import Workspace
from ..logs.records import LogReport
from ..reports.results import GOOD, Place, Result, worst_of
from .outputs import settings_digest

MAX_RED_LOGS = 20


class LoggedResults:
    """Gathers a plan's results at `commit`, and reads a green job's log only while it may add one."""

    def __init__(self, workspace: Workspace, plan: Plan, commit: str, known: Collection[Place]) -> None:
        self._workspace, self._commit, self._known = workspace, commit, known
        self._read = log_reader(workspace, commit)
        self._suites = workspace.project.registry(workspace.project.snapshot(commit)).suites
        self._homes: dict[str, list[PlannedSuite]] = defaultdict(list)
        for suite in plan.suites:
            for path in (path for shard in suite.shards for path in shard):
                self._homes[path].append(suite)
        self._red_logs = 0
        self.results: dict[Place, Result] = {}
        self.unplanned: dict[str, str] = {}  # files that failed and are not in the plan, with their jobs

    def add(self, run: WorkflowRun, jobs: Sequence[WorkflowJob]) -> None:
        """A file that an earlier call gave a result keeps it."""
        earlier = dict(self.results)
        for job in sorted(jobs, key=lambda job: not job.red):
            places = self._places(run, job)
            if job.red:
                self._red_logs += 1
                wanted = self._red_logs <= MAX_RED_LOGS
            else:
                open_places = any(place not in self.results and place not in self._known for place in places)
                wanted = job.conclusion == "success" and open_places
            if wanted and (log := self._read(job)):
                failed = {failure.path for failure in log.failures if failure.path}
                self.unplanned |= dict.fromkeys(failed - self._homes.keys(), job.name)
                found = self._results_in(log, job, places, failed)
                self.results = worst_of([*self.results.values(), *found]) | earlier

    def _results_in(self, log: LogReport, job: WorkflowJob, places: list[Place], failed: set[str]) -> list[Result]:
        outcomes, results = log.outcomes(), []
        for path, name, backend in places:
            outcome, suite = outcomes.get(path), self._suites.get((backend, name))
            # A log does not show the runner's GPUs, so where nothing passed they may have been missing.
            doubtful = outcome == "skipped" and suite and suite.gpus and not log.passed
            failed_otherwise = outcome in GOOD and job.red and not failed
            if outcome and outcome != "never ran" and not doubtful and not failed_otherwise:
                results.append(Result(path, name, backend, self._commit, outcome, job.name, settings_digest(suite)))
        return results

    def _places(self, run: WorkflowRun, job: WorkflowJob) -> list[Place]:
        """Of a file in several suites, a job runs only the one that its name fits best."""
        fits = {id(suite): suite for suites in self._homes.values() for suite in suites}
        scores = {key: _fit(job, suite) for key, suite in fits.items() if self._has_hardware(run, job, suite)}
        places = []
        for path, suites in self._homes.items():
            able = [suite for suite in suites if id(suite) in scores]
            best = [suite for suite in able if scores[id(suite)] == max(scores[id(other)] for other in able)]
            if len(best) == 1 and (len(suites) == 1 or any(scores[id(best[0])])):
                places.append((path, best[0].name, best[0].backend))
        return places

    def _has_hardware(self, run: WorkflowRun, job: WorkflowJob, suite: PlannedSuite) -> bool:
        named = {backend for backend, _ in self._suites if _says(job.name.replace(suite.name, " "), backend)}
        if named or suite.backend == CPU:
            return not named or suite.backend in named
        own = labels_of(self._workspace.runs_on(suite.runner))
        if own and set(own) <= set(job.labels):
            return True
        if any(map(is_hosted, job.labels)):
            return False
        kind = next(filter(None, map(backend_of, (" ".join(job.labels), job.name, run.workflow))), None)
        return kind == (backend_of(suite.backend) or suite.backend) if kind else _says(job.name, suite.name)


def _fit(job: WorkflowJob, suite: PlannedSuite) -> tuple[int, bool]:
    return len(suite.name) * _says(job.name, suite.name), _says(job.name.replace(suite.name, " "), suite.backend)


def _says(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", text))
