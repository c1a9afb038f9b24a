"""Following many test files: from the cache where nothing that they read has changed, else in a pool of processes."""

from __future__ import annotations

import gc
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from ...depgraph.version import cache_key, source_version
from ...suites.project import Project
from .entries import examine
from .faults import Examination
from .interpreter.program import Program

VERSIONS_KEPT = 4  # for each test file, so that a base and its pull requests do not evict one another
WORTH_A_POOL = 40  # test files
FILES_PER_TASK = 8
_HERE = Path(__file__).parent
_ANALYSER = ("interpreter", "models", "entries.py", "fixtures.py", "faults.py", "../sources.py")
_forked: Program | None = None


def examine_all(project: Project, program: Program, tests: Sequence[str]) -> dict[str, Examination]:
    version = source_version(*(_HERE / name for name in _ANALYSER))
    keys = {test: cache_key("drift", test, program.snapshot.files[test], version=version) for test in tests}
    stored = project.cache.get_many(keys.values())
    known = {
        test: msgspec.msgpack.decode(stored[key], type=list[Examination]) for test, key in keys.items() if key in stored
    }
    results = {test: found for test in known for found in known[test] if program.agrees_with(found)}
    fresh = [test for test in tests if test not in results]
    with project.progress("Following tests", len(fresh)) as advance:
        for done in _examine_fresh(program, fresh):
            results |= done
            advance(len(done))
    versions = {keys[test]: [results[test], *known.get(test, [])][:VERSIONS_KEPT] for test in fresh}
    project.cache.put_many({key: msgspec.msgpack.encode(found) for key, found in versions.items()})
    return {test: results[test] for test in tests}


def _examine_fresh(program: Program, tests: list[str]) -> Iterator[dict[str, Examination]]:
    global _forked
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 4000))
    tasks = [tests[start : start + FILES_PER_TASK] for start in range(0, len(tests), FILES_PER_TASK)]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if len(tests) < WORTH_A_POOL or cores < 2 or not hasattr(os, "fork") or threading.active_count() > 1:
        yield from (_examine_some(task, program) for task in tasks)
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    program.read_everything()
    _forked = program
    with ProcessPoolExecutor(min(cores, 8, len(tasks)), get_context("fork")) as pool:
        try:
            yield from pool.map(_examine_some, tasks)
        finally:
            pool.shutdown(cancel_futures=True)
            _forked = None


def _examine_some(tests: list[str], program: Program | None = None) -> dict[str, Examination]:
    program = program or _forked
    assert program is not None
    return {test: _examine(program, test) for test in tests}


def _examine(program: Program, test: str) -> Examination:
    try:
        return examine(program, test)
    except Exception as error:  # one odd file must not cost the findings of all the others
        # No snapshot agrees that the test file is absent, so this result is never reused.
        return Examination(incomplete=f"the analysis failed ({type(error).__name__}: {error})", files={test: None})
    finally:
        if not gc.isenabled():
            gc.collect(0)  # frees this file's heap, and ages the parsed trees so that they are not walked again
