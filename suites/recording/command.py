"""Records under a command that is the project's own. The tracers find out by themselves which test file runs."""

import os
from collections.abc import Iterable, Sequence

from ..running.jobs import INJECTED_FOLDER
from .format import ANY, Trace
from .session import Run, Session
from .tracer_log import Collector

_COMMON = "common"


class CommandRecorder:
    def __init__(self, session: Session, tests: Iterable[str]) -> None:
        self.session, self._tests = session, sorted(tests)
        session.write_list(
            "tests", [os.path.realpath(os.path.join(session.locator.root, test)) for test in self._tests]
        )
        for at in range(len(self._tests)):
            session.environment(str(at))
        path = os.pathsep.join(filter(None, [str(INJECTED_FOLDER), os.environ.get("PYTHONPATH")]))
        self.environment = session.environment(_COMMON) | {"PYTHONPATH": path}

    def traces(self, has_passed: bool, keys: Sequence[tuple[str, str]] = ((ANY, ANY),)) -> list[Trace]:
        """One for each test file that ran, and each backend and suite of `keys`. It ends the session."""
        try:
            common, runs = self.session.read(_COMMON), []
            # What the launcher started out of sight left no trace of its own, and is selected statically.
            common.gaps = [gap for gap in common.gaps if not gap.startswith("it started")]
            for at, test in enumerate(self._tests):
                log = self.session.read(str(at))
                if _fields(log, "outlives"):
                    for path, seen in log.seen.items():
                        common.seen[path].add(seen)
                    for path, seen in log.unwatched.items():
                        common.unwatched[path].add(seen)
                    common.reads |= log.reads
                    common.kernels |= log.kernels
                if _fields(log, "begin"):
                    skipped = {name for name, status in _fields(log, "case") if status == "skipped"}
                    runs += [Run((test, *key), log, _gap(log, has_passed), skipped) for key in keys]
            return self.session.traces(runs, common, shared=bool(_fields(common, "shares")))
        finally:
            self.session.close()


def _fields(log: Collector, kind: str) -> set[tuple[str, ...]]:
    return {tuple(record[1:]) for record in log.of_owners if record[0] == kind}


def _gap(log: Collector, has_passed: bool) -> str | None:
    cases = _fields(log, "case")
    statuses = {status for _, status in cases}
    if statuses - {"passed", "skipped"} or (not cases and not has_passed):
        return "it did not pass"
    if _fields(log, "begin") - _fields(log, "end") or _fields(log, "expect") - {(name,) for name, _ in cases}:
        return "it was cut off"
    return "all of its tests were skipped" if statuses == {"skipped"} else None
