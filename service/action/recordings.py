"""The verdict's upkeep of recordings: it joins those of the shards, and on the default branch writes the next store."""

import time
from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from ...core.errors import InputError
from ...core.files import write_file
from ...suites.recording.format import ANY, Trace, encode
from ...suites.recording.store import join
from ..github.recordings import OWN_EVENTS, RECORDING_ARTIFACT, RECORDING_FILE, traces_in
from .earlier_results import RUNS_TRIED, merged_runs
from .environment import Step, annotate, artifact_path

MAX_MEBIBYTES = 64
STORES_JOINED = 3  # runs that overlap each write a store that lacks the others' traces


def keep_recordings(step: Step) -> None:
    workspace = step.workspace
    try:
        parts = step.artifact_files(f"{RECORDING_ARTIFACT}-", RECORDING_FILE, MAX_MEBIBYTES)
        traces = [trace for part in parts for trace in traces_in(part)]
        if step.event_name in OWN_EVENTS and workspace.clone.landed(step.commit, workspace.main):
            traces += _adopted(step)
            for store in islice(workspace.recordings.stores(), STORES_JOINED):
                traces += traces_in(store)
            tests = workspace.project.registry(workspace.project.snapshot(workspace.main)).tests
            known = {(test, entry.backend, entry.suite) for test in tests for entry in tests[test].entries}
            traces = [trace for trace in traces if trace.key in known or (ANY in trace.key and trace.test in tests)]
        if traces:
            write_file(artifact_path(RECORDING_ARTIFACT, RECORDING_FILE, "recording"), encode(join(traces)))
    except InputError as error:  # the last store stays the newest
        annotate("warning", f"The recordings are not brought up to date. {error.message}")


def _adopted(step: Step) -> Iterator[Trace]:
    """The traces of what this push merges, as of the commits that merged them.

    Each test gets one whole trace from a merge, and so keeps its earlier ones: a new trace adds before it removes.
    """
    before = step.event.before if step.event_name == "push" else ""
    if not before or not step.workspace.clone.contains(step.commit, before):
        return
    for commit, runs in merged_runs(step, before):
        own = [run for run in runs if run.workflow == step.run.workflow][-RUNS_TRIED:]
        found = join(trace for run in own for trace in traces_in(step.workspace.recordings.of(run)))
        for trace in {(trace.key, trace.gap is None): trace for trace in reversed(found)}.values():
            yield replace(trace, commit=commit, time=min(trace.time, time.time()), calls={}, gap=_gap(trace))


def _gap(trace: Trace) -> str | None:
    """The lines of version 1 mean nothing at another commit."""
    return "it was recorded by an older suitegate" if trace.calls else trace.gap
