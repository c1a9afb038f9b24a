"""The tests that jobs execute, each in its suite."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from ...suites.registry.hardware import backend_of
from ...suites.registry.model import Entry, Registry
from ..pipelines.hardware import is_hosted
from ..pipelines.pipeline import JobRun, StepRun
from .invocations import CommandReader, Invocation

Key = tuple[str, str]  # backend and test file: running on one backend does not cover another


@dataclass(frozen=True, eq=False)
class Batch:
    """The tests of one command. `doubt` says why they may not run."""

    job: JobRun
    step: StepRun
    invocation: Invocation
    entries: dict[Key, Entry]
    doubt: str
    hardware: str | None = None  # what the command runs on, where that can be told

    @property
    def is_opaque(self) -> bool:
        """Whether `entries` only bounds what the command runs."""
        return bool(self.invocation.unknown)


class TestMapper:
    __test__ = False

    def __init__(self, registry: Registry, reader: CommandReader) -> None:
        self.registry = registry
        self.reader = reader
        self.members: dict[tuple[str, str], list[tuple[str, Entry]]] = {}
        for test in registry.tests.values():
            for entry in test.entries:
                self.members.setdefault(entry.key, []).append((test.path, entry))
        self._known: dict[tuple[object, ...], dict[Key, Entry]] = {}

    def batches(self, jobs: Iterable[JobRun]) -> list[Batch]:
        return [batch for job in jobs for step in job.steps for batch in self._of_step(job, step)]

    def _of_step(self, job: JobRun, step: StepRun) -> Iterator[Batch]:
        for command, invocation in self.reader.read_step(step):
            hardware = job.suite[0] if job.suite else command.hardware or hardware_of(job)
            key = (invocation, hardware, job.suite)
            if key not in self._known:
                found = self._of_suites(invocation) if invocation.suite else self._of_files(invocation, job, hardware)
                self._known[key] = {(entry.backend, path): entry for path, entry in found}
            if self._known[key] or invocation.suite:
                doubt = invocation.unknown or step.doubt or command.doubt
                yield Batch(job, step, invocation, self._known[key], doubt, hardware)

    def suites_of(self, invocation: Invocation) -> list[tuple[str, str]]:
        named = [key for key in self.registry.suites if fnmatchcase(key[1], invocation.suite or "")]
        backends = invocation.arguments.intersection(self.registry.backends())
        return [key for key in named if not backends or key[0] in backends]

    def _of_suites(self, invocation: Invocation) -> Iterator[tuple[str, Entry]]:
        for key in self.suites_of(invocation):
            for path, entry in self.members.get(key, ()):
                if entry.disabled is None and invocation.nightly in (None, entry.nightly):
                    yield path, entry

    def _of_files(self, invocation: Invocation, job: JobRun, hardware: str | None) -> Iterator[tuple[str, Entry]]:
        for path in invocation.tests:
            entries = self.registry.tests[path].entries
            own = [e for e in entries if e.key == job.suite] or [e for e in entries if e.backend == (hardware or "cpu")]
            backends = {entry.backend for entry in entries}
            if own or (entries and (hardware is None or backends == {"cpu"})):
                yield path, (own or entries)[0]
            else:
                yield path, Entry("", hardware or "cpu", entries[0].seconds if entries else 0)


def hardware_of(job: JobRun) -> str | None:
    """What the job's runner is, where its label or the names around it tell, or the tools that it calls."""
    if is_hosted(job.runner):
        return None
    named = [backend_of(text) for text in (job.runner, job.name, job.workflow.rpartition("/")[2])]
    # `gpu` in a label also fits other makers' cards, which the names then show.
    other = next((each for each in named if each not in (None, "cuda", "cpu")), None)
    return other or next(filter(None, named), job.tools)
