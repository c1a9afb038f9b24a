"""The ways to make a recording."""

import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from ...core.errors import InputError
from ...core.files import write_file
from ...core.text import some
from ...suites.project import Project
from ...suites.recording import local
from ...suites.recording.command import CommandRecorder
from ...suites.recording.coverage import from_coverage
from ...suites.recording.format import ANY, Trace, encode
from ...suites.recording.recorder import Recorder
from ...suites.recording.session import Session
from ...suites.recording.store import add_to, join, load_recordings
from ...suites.running.jobs import Job
from ...suites.running.results import RunResults
from ..planning.projects import work_tree
from ..recording import save_traces, start_session
from ..render.recording import summary
from ..render.terminal import print_json, print_text, warn
from .options import open_project
from .running import Request, choose_jobs, conclude, execute, print_commands


def run_and_remember(project: Project, request: Request, jobs: list[Job]) -> RunResults:
    """Runs tests, and keeps their traces for this checkout's next run."""
    session = None
    if jobs and not request.no_record and local.is_on(project):
        with suppress(OSError):  # nobody asked for the traces, so the tests run even if they cannot be made
            session = Session(project.repo, work_tree(project), project.cache)
    if not session:
        return execute(project, request, jobs)
    with closing(session):
        results = execute(project, request, jobs, [recorder := Recorder(session)])
        local.save(project, recorder.traces)
    return results


def record_tests(request: Request, target: Path) -> None:
    request = msgspec.structs.replace(request, everything=request.everything or not request.sources)
    project = open_project(request.repo, config=request.config)
    jobs = choose_jobs(project, request)
    if request.dry_run:
        print_commands(project, request, jobs)
        return
    with closing(start_session(project, target)) as session:
        results = execute(project, request, jobs, [recorder := Recorder(session)])
        save_traces(recorder.traces(), target)
    conclude(results, request)


def record_command(request: Request, words: Sequence[str], target: Path) -> None:
    project = open_project(request.repo, config=request.config)
    tests = project.registry(project.snapshot(None)).tests
    if all(word in tests for word in words):  # a test file can be executable
        record_tests(msgspec.structs.replace(request, tests=words), target)
        return
    if request.dry_run:
        print_text(shlex.join(words))
        return
    keys = _keys(project, request, None)
    with closing(start_session(project, target)) as session:
        recorder = CommandRecorder(session, tests)
        status = _run(words, recorder.environment)
        traces = recorder.traces(status == 0, keys)
    if not traces:
        warn(["No test file was seen to run. The command must keep PYTHONPATH, and run its tests on this machine."])
    save_traces(traces, target)
    sys.exit(status)


def import_coverage(request: Request, report: Path, head: str | None, target: Path) -> None:
    project = open_project(request.repo, head or "HEAD", request.config)
    keys = _keys(project, request, head or "HEAD")
    traces, warnings = from_coverage(project, project.snapshot(head or "HEAD"), report, keys)
    _report(add_to(target, traces), warnings, target, request.output)


def merge(request: Request, target: Path) -> None:
    recordings, warnings = load_recordings(map(Path, request.tests))
    if not recordings:
        warn(warnings)
        raise InputError("There is no recording to merge.", "Name the files that `record` wrote, or their folder.")
    traces = join(trace for traces in recordings.values() for trace in traces)
    write_file(target, encode(traces))
    _report(traces, warnings, target, request.output)


def _keys(project: Project, request: Request, head: str | None) -> list[tuple[str, str]]:
    """The backends and suites that a recording counts for."""
    known = project.registry(project.snapshot(head)).suites
    backends = [backend.lower() for backend in request.backends]
    for kind, names, place in (("backend", backends, 0), ("suite", request.suites, 1)):
        if unknown := set(names) - (valid := {key[place] for key in known}):
            raise InputError(f"There is no {kind} `{min(unknown)}`.", f"This repository has {some(sorted(valid))}.")
    return [(backend, suite) for backend in backends or [ANY] for suite in request.suites or [ANY]]


def _run(words: Sequence[str], variables: dict[str, str]) -> int:
    """The exit status, as a shell gives it."""
    try:
        process = subprocess.Popen(words, env=os.environ | variables)
    except OSError as error:
        raise InputError(f"`{words[0]}` cannot be started: {error.strerror}.", "Name a program after `--`.") from None
    signal.signal(signal.SIGINT, lambda *_: None)  # the terminal sends it to the command too
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: process.send_signal(number))
    status = process.wait()
    return status if status >= 0 else 128 - status


def _report(traces: list[Trace], warnings: list[str], target: Path, output: str) -> None:
    warn(warnings)
    if output != "json":
        print_text(summary(traces, target))
        return
    best = {trace.key: trace for trace in sorted(traces, key=lambda trace: (trace.gap is None, trace.time))}
    rows = [{"path": t.test, "backend": t.backend, "suite": t.suite, "gap": t.gap} for _, t in sorted(best.items())]
    newest = max(traces, key=lambda trace: trace.time, default=None)
    print_json({"commit": newest and newest.commit, "tests": rows, "warnings": warnings})
