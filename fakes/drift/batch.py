"""Following many test files: from the cache where nothing that they read has changed, else in a pool of processes."""

from __future__ import annotations

import gc
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from ...depgraph.processes import usable_cores
from ...depgraph.version import cache_key, source_version
from ...suites.project import Project
from .faults import Examination
from .interpreter.program import Program
from .runner import examine

VERSIONS_KEPT = 4  # for each test file, so that a base and its pull requests do not evict one another
WORTH_ONE_READ = 4  # test files; so many read more files than are worth asking git for one by one
WORTH_A_POOL = 40  # test files
SLOW_SECONDS = 3  # after so long, fewer are worth a pool too, whose workers inherit what has been parsed
_HERE = Path(__file__).parent
_ANALYSER = (
    *("interpreter", "models", "runner.py", "fixtures.py", "faults.py"),
    *("../interface", "../sources.py", "../../core/text.py", "../../depgraph/python"),
)
_forked: Program | None = None

Job = tuple[str, list[str] | None]  # a test file, and its entries to follow if not all


def examine_all(
    project: Project, program: Program, tests: Sequence[str], only: Mapping[str, list[str]] | None = None
) -> dict[str, Examination]:
    """`only` limits some of the files to some of their entries."""
    version, only = source_version(*(_HERE / name for name in _ANALYSER)), only or {}
    blobs = program.snapshot.files
    keys = {test: cache_key("drift", test, blobs[test], only.get(test), version=version) for test in tests}
    stored = project.cache.get_many(keys.values())
    known = {
        test: msgspec.msgpack.decode(stored[key], type=list[Examination]) for test, key in keys.items() if key in stored
    }
    results = {test: found for test in known for found in known[test] if program.agrees_with(found)}
    fresh = [test for test in tests if test not in results]
    with project.progress("Following tests", len(fresh)) as advance:
        for test, found in zip(fresh, _examine_fresh(program, [(t, only.get(t)) for t in fresh]), strict=True):
            results[test] = found
            advance(1)
    versions = {keys[test]: [results[test], *known.get(test, [])][:VERSIONS_KEPT] for test in fresh}
    project.cache.put_many({key: msgspec.msgpack.encode(found) for key, found in versions.items()})
    return {test: results[test] for test in tests}


def _examine_fresh(program: Program, jobs: list[Job]) -> Iterator[Examination]:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 4000))
    if len(jobs) >= WORTH_ONE_READ:
        program.read_everything()
    cores = usable_cores()
    slow_at = time.process_time() + SLOW_SECONDS
    for done, job in enumerate(jobs):
        if cores > 1 and len(jobs) - done >= (WORTH_A_POOL if time.process_time() < slow_at else WORTH_A_POOL // 4):
            yield from _examine_in_pool(program, jobs[done:], min(cores, 8))
            return
        yield _examine(job, program)


def _examine_in_pool(program: Program, jobs: list[Job], workers: int) -> Iterator[Examination]:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    global _forked
    _forked = program
    # Frozen, what a worker inherits is not walked by its collector, which would copy every page.
    with ProcessPoolExecutor(workers, get_context("fork"), initializer=gc.freeze) as pool:
        try:
            # Neighbours read the same files, so each worker gets runs of them.
            yield from pool.map(_examine, jobs, chunksize=min(8, 1 + len(jobs) // (8 * workers)))
        finally:
            pool.shutdown(cancel_futures=True)
            _forked = None


def _examine(job: Job, program: Program | None = None) -> Examination:
    program, collecting = program or _forked, gc.isenabled()
    assert program is not None
    gc.disable()
    try:
        return examine(program, *job)
    except Exception as error:  # one odd file must not cost the findings of all the others
        # No snapshot agrees that the test file is absent, so this result is never reused.
        return Examination(incomplete=f"the analysis failed ({type(error).__name__}: {error})", files={job[0]: None})
    finally:
        gc.collect(0)  # frees this file's heap, and ages the parsed trees so that they are seldom walked again
        if collecting:
            gc.enable()
