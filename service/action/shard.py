"""The Action's steps that run one shard in the checkout, and hand over its results. They need no git and no token."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import msgspec

from ...core.config.settings import Config, SuiteRule
from ...core.errors import InputError
from ...core.files import write_file
from ...core.git.folder import Folder
from ...core.git.repository import Repository
from ...core.text import plural
from ...suites.project import Project
from ...suites.registry.assembly import assemble_registry
from ...suites.registry.discovery import Start
from ...suites.registry.model import Registry
from ...suites.running.choosing import Chooser, share_of
from ...suites.running.file_status import DESELECTED
from ...suites.running.gpus import count_devices
from ...suites.running.interpreter import find_python
from ...suites.running.jobs import Job
from ...suites.running.results import FAILED, RunResults
from ...suites.running.runner import Observer, Runner, Settings
from ...workflows.pipelines.hardware import backend_of
from ..github.locks import digest
from ..github.recordings import RECORDING_ARTIFACT, RECORDING_FILE
from ..logs.records import Outcome
from ..planning.projects import open_project
from ..render.run import Console, results_text
from ..reports.results import GOOD, RESULTS_ARTIFACT, RESULTS_FILE, Result, ShardResults
from .environment import annotate, artifact_path, run_attempt, say, variable
from .outputs import Shard, SuiteSettings

_OUTCOMES: dict[str, Outcome] = {"passed": "passed", "flaky": "failed", "skipped": "skipped"}
_OUTCOMES |= dict.fromkeys(FAILED, "failed")


def read_shard(text: str) -> Shard:
    remedy = "Give the step `shard: ${{ toJson(matrix) }}`, in a job whose matrix is the plan's."
    try:
        shard = msgspec.json.decode(text, type=Shard)
    except msgspec.MsgspecError as error:
        raise InputError(f"The input `shard` is not a shard: {error}.", remedy) from None
    if not (shard.tests or shard.part):
        raise InputError("The shard names no file.", remedy)
    return shard


def install(shard: Shard) -> int:
    """Run the suite's install step: a script of the repository, or shell commands."""
    suites = [shard.settings] if shard.settings else _own_settings(shard)
    for command, suite in {suite.install: suite for suite in suites}.items():
        if command:
            say(f"Installing: {command}")
            script = (
                [command] if command.endswith(".sh") and os.path.isfile(command) else ["-eo", "pipefail", "-c", command]
            )
            if status := subprocess.run(["bash", *script], env=os.environ | suite.env, check=False).returncode:
                return status
    return 0


def run(text: str, record: bool) -> bool:
    """Whether the shard that `text` describes passed."""
    shard, files = read_shard(text), _folder_without_git()
    project = Project(files.repo if files else Repository.open("."), Config())
    jobs = _jobs(shard, project, files)
    root, needed = project.repo.root or Path.cwd(), max((job.gpus for job in jobs), default=0)
    found = count_devices(backend_of(shard.backend) or shard.backend) if needed else 0
    if found is not None and found < needed:
        problem = (
            f"The suite `{shard.suite}` needs {plural(needed, 'GPU')}, and its runner has {found}. "
            "Mend the runner, or set the suite's `gpus`."
        )
        _hand_over(text, shard, problem)
        annotate("error", problem)
        return False
    if record and files:
        say("No recording is made, since this job has no git. Install git before the checkout.")
    with _recording(project, shard) if record and not files else nullcontext([]) as recorders:
        settings = Settings(root, find_python(None), retries_of=shard.retries)
        results = Runner(jobs, settings, [*recorders, Console(jobs, verbose=False)]).run()
    problem = _proves_nothing(shard, results, has_devices=found is not None)
    _hand_over(text, shard, problem, results)
    print(results_text(results), flush=True)
    if problem:
        annotate("error", problem)
    return results.ok and not results.interrupted and not problem


@contextmanager
def _recording(project: Project, shard: Shard) -> Iterator[list[Observer]]:
    """The recorder, if the checkout can be recorded. The tests run either way."""
    from ...suites.recording.recorder import Recorder
    from ..recording import save_traces, start_session

    output = artifact_path(f"{RECORDING_ARTIFACT}-{digest(shard.name)}", RECORDING_FILE, "recording")
    try:
        recorder = Recorder(start_session(project, output))
    except InputError as error:
        annotate("warning", f"No recording is made. {error.message}")
        yield []
        return
    yield [recorder]
    try:
        save_traces(recorder.traces(), output)
    except Exception as error:  # the tests' results stand, whatever became of their traces
        annotate("warning", f"No recording is made: {error!r}")


def _folder_without_git() -> Folder | None:
    """Without git, actions/checkout unpacks an archive."""
    return None if shutil.which("git") and os.path.exists(".git") else Folder(Path.cwd())


def _own_registry() -> Registry:
    """The checkout's suites, by its own settings."""
    project = open_project(".", files=_folder_without_git())
    return project.registry(project.snapshot(None))


def _own_settings(shard: Shard) -> list[SuiteSettings]:
    known = _own_registry().suites
    keys = [(shard.backend, name) for name in shard.suite.splitlines()]
    return [SuiteSettings.of(known[key]) for key in keys if key in known]


def _jobs(shard: Shard, project: Project, files: Folder | None) -> list[Job]:
    """A plan's shard brings the default branch's settings. A rerun has none, and goes by the checkout's."""
    tree, tests, starts = files or project.snapshot(None), shard.tests, shard.starts
    root = project.repo.root or Path.cwd()
    if shard.part or not shard.settings:
        registry = _own_registry()
        suites = [name for name in shard.suite.splitlines() if (shard.backend, name) in registry.suites]
        own = Chooser(root, registry, suites, [shard.backend] * bool(suites))
        jobs = share_of(own.whole(), *_part(shard)) if shard.part else own.named(tests)
        if not shard.settings:
            return jobs
        tests, starts = (
            [*dict.fromkeys(job.path for job in jobs)],
            {path: test.start for path, test in registry.tests.items()},
        )
    rule = SuiteRule(shard.suite, shard.backend, ("**",), **msgspec.structs.asdict(shard.settings))
    present = {path: starts.get(path, Start()) for path in tests if path in tree.files}
    registry = assemble_registry(tree, present, Config(suites=(rule,)), project.cache)
    return Chooser(root, registry).listed(tests, (shard.backend, shard.suite))


def _part(shard: Shard) -> tuple[int, int]:
    number, _, count = shard.part.partition("/")
    if not (number.isdecimal() and count.isdecimal() and 1 <= int(number) <= int(count)):
        raise InputError(f"`{shard.part}` is not a part of a suite.", "Write I/N, counting from 1.")
    return int(number), int(count)


def _proves_nothing(shard: Shard, results: RunResults, has_devices: bool) -> str:
    """Why a shard in which every file was skipped is red, if it is."""
    if any(file.status != "skipped" for file in results.files):
        return ""
    if any(file.reason == DESELECTED for file in results.files):
        return (
            f"pytest's options deselected the tests of `{shard.suite}`, so none ran. "
            "Mend the options, or take these files out of the suite."
        )
    if results.files and not has_devices:
        return (
            f"Every test of `{shard.suite}` skipped itself, and its runner may lack the device for `{shard.backend}`. "
            "Mend the runner, or set the suite's `gpus` to 0."
        )
    return ""


def _hand_over(text: str, shard: Shard, problem: str, results: RunResults | None = None) -> None:
    """Only a plan's shard counts for the verdict. It is written when no test is running any more."""
    if shard.settings is None:
        return
    commit, settings, found = variable("GITHUB_SHA"), shard.settings.digest, []
    for file in results.files if results else ():
        outcome = _OUTCOMES.get(file.status, "never ran")
        outcome = "never ran" if problem and (outcome in GOOD or file.status == "flaky") else outcome
        found.append(
            Result(file.path, shard.suite, shard.backend, commit, outcome, shard.name, settings, file.status == "flaky")
        )
    # The whole text, since a workflow may add keys to the matrix and so run one shard several times.
    key, attempt = digest(text, variable("GITHUB_JOB", "test")), run_attempt()
    handed = ShardResults(key=key, attempt=attempt, results=found, problem=problem)
    write_file(artifact_path(f"{RESULTS_ARTIFACT}-{key}-{attempt}", RESULTS_FILE), msgspec.json.encode(handed))
