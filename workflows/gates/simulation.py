"""The jobs that a snapshot's CI files run, remembered by the gates that are open."""

from collections.abc import Iterable, Mapping

from ...core.git.snapshot import Snapshot, diff
from ..actions.step_limit import Allowance
from ..actions.workflow import read_workflows
from ..files.problems import Unreadable
from ..files.sources import Sources
from ..filters.path_filters import Assumed, Changes, PathFilter
from ..pipelines.buildkite import read_steps
from ..pipelines.pipeline import JobRun, Pipeline, Trigger
from ..shell.interpreter import Shell

Result = tuple[list[JobRun], Mapping[PathFilter, bool]]  # the jobs, and each gate that they asked about


class Simulation:
    def __init__(self, snapshot: Snapshot) -> None:
        self.sources = Sources(snapshot)
        shell = Shell(self.sources)
        self.allowance = Allowance()
        self.workflows = read_workflows(shell, self.allowance)
        self.steps = read_steps(shell)
        self.pipelines: list[Pipeline] = [*self.workflows, *self.steps]
        self._known: dict[tuple[Pipeline, Trigger, frozenset[PathFilter] | None], Result] = {}

    def holds_for(self, snapshot: Snapshot) -> bool:
        """Whether another snapshot has the same CI files, and the same files in each folder that a script lists."""
        listed = tuple(f"{folder}/".lstrip("/") for folder in self.sources.paths.listed_folders)
        return not any(
            self.sources.was_read(file.path) or (not (file.old and file.new) and file.path.startswith(listed))
            for file in diff(self.sources.snapshot, snapshot)
        )

    def assuming(self, pipeline: Pipeline, trigger: Trigger, opened: Iterable[PathFilter] | None) -> Result:
        gates = None if opened is None else frozenset(opened)
        if (pipeline, trigger, gates) not in self._known:
            changes = Assumed(gates)
            self._known[pipeline, trigger, gates] = pipeline.run(trigger, changes), changes.asked
        return self._known[pipeline, trigger, gates]

    def actual(self, pipeline: Pipeline, trigger: Trigger, changes: Changes) -> list[JobRun]:
        if pipeline.reads_file_lists:
            return pipeline.run(trigger, changes)
        gates = self.assuming(pipeline, trigger, None)[1]
        try:
            jobs, asked = self.assuming(pipeline, trigger, [gate for gate in gates if changes.matching(gate)])
        except Unreadable:  # the pipeline reports this problem itself
            return pipeline.run(trigger, changes)
        return jobs if asked.keys() <= gates.keys() else pipeline.run(trigger, changes)
