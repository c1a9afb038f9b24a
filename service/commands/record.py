"""`suitegate record`"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import msgspec

from ...core.errors import InputError
from ...core.text import some
from ..options import open_project, print_json, print_text, warn
from ..running import FILE, Request, choose_jobs, conclude, execute, print_commands, run_options, work_tree

MORE_TIME = 4  # before Python 3.12 tracing slows a test, which must not time out for that


@click.command("record")
@click.option("--output", "-o", "target", type=FILE, required=True, metavar="FILE", help="The recording: NAME.sgrec.")
@click.option("--merge", is_flag=True, help="Run nothing; join the recordings or folders named in place of tests.")
@run_options
def command(target: Path, merge: bool, **options: Any) -> None:
    """Run tests and note the functions and files that each really uses.

    It takes the arguments of `run`, and by default runs every enabled per-commit test. `select --recording FILE` then
    leaves out the tests that never call what a change edits.
    """
    from ...suites.recording.recorder import Recorder
    from ..render.recording import gaps, summary

    request = Request(**options)
    if merge:
        _merge(request.tests, target, request.output)
        return
    request = msgspec.structs.replace(request, everything=request.everything or not request.sources)
    project = open_project(request.repo, config=request.config)
    jobs = choose_jobs(project, request)
    if request.dry_run:
        print_commands(project, request, jobs)
        return
    if request.timeout is None:
        jobs = [msgspec.structs.replace(job, timeout=job.timeout and job.timeout * MORE_TIME) for job in jobs]
    recorder = Recorder(project.repo, work_tree(project), target)
    results = execute(project, request, jobs, [recorder])
    warn(gaps(recorder.recording))
    click.echo(summary(recorder.recording, target), err=True)
    conclude(results, request)


def _merge(locations: Sequence[str], target: Path, output: str) -> None:
    from ...core.files import write_file
    from ...suites.recording.format import encode
    from ...suites.recording.store import load_recordings
    from ..render.recording import summary

    recordings, warnings = load_recordings(map(Path, locations))
    warn(warnings)
    if not recordings:
        raise InputError("There is no recording to merge.", "Name the files that `record` wrote, or their folder.")
    if len(recordings) > 1:
        commits = some([f"{name} ({recording.commit[:10]})" for name, recording in recordings.items()])
        raise InputError(f"These are of different commits: {commits}.", "Give each to `select --recording` as it is.")
    (recording,) = recordings.values()
    write_file(target, encode(recording))
    if output == "json":
        traces = [{"path": t.test, "backend": t.backend, "suite": t.suite, "gap": t.gap} for t in recording.traces]
        print_json({"commit": recording.commit, "tests": traces, "warnings": warnings})
    else:
        print_text(summary(recording, target))
