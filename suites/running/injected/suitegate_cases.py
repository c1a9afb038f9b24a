"""Reports the test cases that a file runs, however it starts pytest or unittest, and in whichever process.

The outermost framework takes the log out of the environment, so runs that its tests start report nothing.
"""

from __future__ import annotations

import os
import sys
from time import perf_counter

from suitegate_coverage import lift_coverage_floor
from suitegate_hooks import IS_FUNCTION, CallWatcher, after_import, append

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import CodeType
    from typing import Any

LOG = "SUITEGATE_CASE_LOG"
SCRIPT = "SUITEGATE_CASE_SCRIPT"
SELECTORS = "SUITEGATE_CASE_SELECTORS"
MESSAGE_LIMIT = 8000
NOTHING_COLLECTED = 5
# Options of pytest, by their `dest`. The second kind picks tests by earlier runs, as `--lf` does.
FILTERS = ("markexpr", "keyword", "deselect")
CHOOSING_BY_STATE = ("lf", "stepwise", "stepwise_skip", "testmon")


def start() -> None:
    calls = DirectCalls(os.environ[LOG], os.environ.get(SCRIPT, ""))
    after_import("pytest", lambda pytest: _join_pytest(pytest, calls))
    after_import("unittest", lambda unittest: _join_unittest(unittest, calls))


def is_selected(name: str, selectors: list[str]) -> bool:
    return any(name == selector or name.startswith((selector + "::", selector + "[")) for selector in selectors)


class DirectCalls:
    """Notices a script that calls its test functions itself, with no framework."""

    def __init__(self, log: str, script: str) -> None:
        self.log, self.script = log, script
        runs_script = script and (os.path.realpath(sys.argv[0]) == script or "--multiprocessing-fork" in sys.argv)
        self.watcher: CallWatcher | None = None
        if runs_script:
            self.watcher = CallWatcher(self.on_call)

    def on_call(self, code: CodeType) -> None:
        is_test = self.watcher and code.co_name.startswith("test") and code.co_flags & IS_FUNCTION
        if is_test and os.path.realpath(code.co_filename) == self.script:
            append(self.log, code.co_name, "called", "0", "")
            self.stop()

    def stop(self) -> None:
        watcher, self.watcher = self.watcher, None
        if watcher:
            watcher.stop()


class Session:
    """One run of a framework, holding the log from its start to its end."""

    def __init__(self, calls: DirectCalls) -> None:
        calls.stop()
        self.log = os.environ.pop(LOG)
        self.selectors = os.environ.get(SELECTORS, "").splitlines()

    def report(self, name: str, status: str, seconds: float = 0.0, message: str = "") -> None:
        fields = (name, status, str(seconds), message[-MESSAGE_LIMIT:])
        append(self.log, *(field.replace("\0", " ").replace("\x1f", " ") for field in fields))

    def end(self) -> None:
        os.environ[LOG] = self.log


def _case_name(node_id: str) -> str:
    if node_id.rfind("@") > node_id.rfind("]") and "::" in node_id.rpartition("@")[0]:
        node_id = node_id.rpartition("@")[0]  # the group that xdist appends
    return node_id.partition("::")[2] or "(module)"


class PytestSession(Session):
    deselected = False

    def pytest_sessionstart(self, session: Any) -> None:
        if lift_coverage_floor(session.config):
            self.report("", "floor lifted")

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        options = vars(session.config.option)
        if any(map(options.get, CHOOSING_BY_STATE)):
            self.report("", "partial")
        # With xdist only the workers know what was deselected.
        filtered = self.deselected or (options.get("dist", "no") != "no" and any(map(options.get, FILTERS)))
        if exitstatus == NOTHING_COLLECTED and filtered:
            self.report("", "deselected")

    def pytest_deselected(self, items: list[Any]) -> None:
        self.deselected |= bool(items)

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if self.selectors:
            items[:] = [item for item in items if is_selected(_case_name(item.nodeid), self.selectors)]

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.report(_case_name(report.nodeid), report.outcome, message=self.message(report))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.report(_case_name(nodeid), "started")

    def pytest_runtest_logreport(self, report: Any) -> None:
        ended = report.when == "call" and not type(report).__name__.lower().startswith("subtest")
        if report.outcome in ("failed", "skipped") or (report.passed and ended):
            failed_as_expected = report.skipped and report.when == "call" and hasattr(report, "wasxfail")
            status = "passed" if failed_as_expected else report.outcome
            message = "" if status == "passed" else self.message(report)
            self.report(_case_name(report.nodeid), status, report.duration, message)

    def pytest_unconfigure(self) -> None:
        self.end()

    @staticmethod
    def message(report: Any) -> str:
        is_skip = isinstance(report.longrepr, tuple)
        return report.longrepr[2].removeprefix("Skipped: ") if is_skip else report.longreprtext


def _join_pytest(pytest: Any, calls: DirectCalls) -> None:
    # PYTEST_PLUGINS would be inherited by children that cannot import this module, and break them.
    manager = getattr(pytest, "PytestPluginManager", None)
    if manager is None:
        return
    initialise = manager.__init__

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        initialise(self, *args, **kwargs)
        if LOG in os.environ:
            self.register(PytestSession(calls), "suitegate-cases")

    manager.__init__ = __init__


class UnittestSession(Session):
    began = 0.0

    def listen(self, result: Any) -> None:
        def failed(test: Any, error: Any) -> None:
            self.finish(test, "failed", result._exc_info_to_string(error, test))

        listeners: dict[str, Callable[..., object]] = {
            "startTest": self.begin,
            "addSuccess": lambda test: self.finish(test, "passed"),
            "addExpectedFailure": lambda test, error: self.finish(test, "passed"),
            "addUnexpectedSuccess": lambda test: self.finish(test, "failed", "passed, but was expected to fail"),
            "addSkip": lambda test, reason: self.finish(test, "skipped", str(reason)),
            "addError": failed,
            "addFailure": failed,
            "addSubTest": lambda test, subtest, error: failed(test, error) if error else self.finish(test, "passed"),
        }
        for method, listener in listeners.items():
            if hasattr(result, method):
                setattr(result, method, _followed_by(getattr(result, method), listener))

    def begin(self, test: Any) -> None:
        self.began = perf_counter()
        self.report(self.name(test), "started")

    def finish(self, test: Any, status: str, message: str = "") -> None:
        in_fixture = not hasattr(test, "_testMethodName")
        self.report(self.name(test), status, 0.0 if in_fixture else perf_counter() - self.began, message)

    @staticmethod
    def name(test: Any) -> str:
        test = getattr(test, "test_case", test) if type(test).__name__ == "_SubTest" else test
        method = getattr(test, "_testMethodName", "runTest")
        return test.id() if method == "runTest" else f"{type(test).__name__}::{method}"

    def selected(self, suite: Any) -> Iterator[Any]:
        for test in suite:
            if hasattr(test, "addTest"):
                yield from self.selected(test)
            elif is_selected(self.name(test), self.selectors):
                yield test


def _followed_by(method: Callable[..., object], listener: Callable[..., object]) -> Callable[..., object]:
    def both(*args: Any) -> object:
        answer = method(*args)
        listener(*args)
        return answer

    return both


def _join_unittest(unittest: Any, calls: DirectCalls) -> None:
    run_suite = unittest.TestSuite.run

    def run(suite: Any, result: Any, *args: Any, **kwargs: Any) -> Any:
        if LOG not in os.environ:
            return run_suite(suite, result, *args, **kwargs)
        session = UnittestSession(calls)
        session.listen(result)
        if session.selectors:
            suite = unittest.TestSuite(session.selected(suite))
        try:
            return run_suite(suite, result, *args, **kwargs)
        finally:
            session.end()

    unittest.TestSuite.run = run
