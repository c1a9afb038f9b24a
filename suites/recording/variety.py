"""Orders tests that all run a change by how much they differ around it, so that a budget buys different runs."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence

from ..affected.causes import Cause
from .runs import Runs

PICKS = 30
# One step of difference in a changed function counts for this many elsewhere in its file, and so on for its folder.
_IN_FUNCTION, _IN_FILE, _IN_FOLDER = 100, 10, 1


def varied(order: list[str], causes: Sequence[Cause], runs: Runs) -> list[str]:
    """Reorders the tests that run a changed function: the best ranked first, then each the least like those before."""
    edited = {(cause.path, cause.symbol) for cause in causes if cause.symbol and cause.tests}
    runners = set().union(*(runs.tests(runs.running(*function)) for function in edited))
    runners -= {cause.path for cause in causes}
    waiting = [test for test in order if test in runners]
    if len(waiting) < 3:
        return order
    profiles = _profiles(edited, runs)

    def distance(one: str, other: str) -> int:
        return sum(weight * (ran[one] ^ ran[other]).bit_count() for weight, ran in profiles.items())

    picked, apart = [waiting.pop(0)], dict[str, int]()
    while waiting and len(picked) < PICKS:
        apart = {test: min(far := distance(test, picked[-1]), apart.get(test, far)) for test in waiting}
        picked.append(max(waiting, key=apart.__getitem__))
        waiting.remove(picked[-1])
    reordered = iter(picked + waiting)
    return [next(reordered) if test in runners else test for test in order]


def _profiles(edited: set[tuple[str, str]], runs: Runs) -> dict[int, dict[str, int]]:
    """For each weight and test, the steps that it ran, laid end to end. In the folder a function is one step."""
    files = {path for path, _ in edited}
    folders = set(map(posixpath.dirname, files))
    profiles: dict[int, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    offset = 0
    for path in sorted(path for path in runs.uses if posixpath.dirname(path) in folders):
        names = sorted(runs.functions_run(path))
        if path not in files:
            for use, traces in runs.uses[path]:
                called = sum(1 << at for at, name in enumerate(names) if use.ran.get(name)) << offset
                for test in runs.tests(traces) if called else ():
                    profiles[_IN_FOLDER][test] |= called
            offset += len(names)
            continue
        for name in names:
            ways = runs.carried(path, name)
            for ran, traces in ways:
                for test in runs.tests(traces):
                    profiles[_IN_FUNCTION if (path, name) in edited else _IN_FILE][test] |= ran.steps << offset
            offset += max((ran.steps.bit_length() for ran, _ in ways), default=0)
    return profiles
