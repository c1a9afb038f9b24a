"""Under the project's own command: tells which test file a process is running, and how its tests end.

Each test file has a log, and the log `common` has what counts for all. Records: `begin pid`, `end pid`,
`expect case`, `case name status`, `weak reason`, `shares` (its process with other files) and `outlives`.
"""

from __future__ import annotations

import atexit
import os
import sys

from suitegate_hooks import after_import, append, before
from suitegate_owners_pytest import PARTIAL, Plugin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

    from suitegate_tracer import Recorder

_RESULTS = {"addSuccess": "passed", "addExpectedFailure": "passed", "addSkip": "skipped"}
_RESULTS |= dict.fromkeys(("addError", "addFailure", "addUnexpectedSuccess"), "failed")


class Owners:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder, self.common, self.pid = recorder, recorder.log, os.getpid()
        folder = os.path.dirname(self.common)
        with open(os.path.join(folder, "tests"), encoding="utf-8", errors="surrogateescape") as file:
            self.logs = {path: os.path.join(folder, str(at)) for at, path in enumerate(file.read().split("\0"))}
        self.script: str | None = None  # the log of the test file that is this process's program
        self.current = self.common
        self.begun: list[str] = []
        self.importing: Any = None
        self.sessions = 0  # of pytest, one within another
        self.doubt: str | None = None
        atexit.register(self.finish)
        recorder.handlers["sys.excepthook"] = lambda *details: self.report("weak", "it ended with an exception")
        after_import("pytest", self.join_pytest)
        after_import("unittest", self.join_unittest)

    def log_of(self, filename: object) -> str:
        return self.script or self.logs.get(os.path.realpath(str(filename)), self.common)

    def log_for(self, kind: str) -> str:
        """A module is imported once for all the files of a process."""
        is_shared = kind in ("module", "opaque") or getattr(self.importing, "_initializing", False)
        return self.common if is_shared and not self.script else self.recorder.log

    def on_module(self, path: str, caller: FrameType | None) -> None:
        if caller is None or caller.f_code.co_name == "_run_code":
            if not self.begun and self.log_of(path) != self.common:
                self.script = self.log_of(path)
                self.enter(self.script)
        elif caller.f_back and not getattr(self.importing, "_initializing", False):
            self.importing = getattr(caller.f_back.f_locals.get("module"), "__spec__", None)

    def enter(self, log: str) -> None:
        if log != self.current and self.current != self.common:
            self._check_children(self.current)
        if log != self.common and log not in self.begun:
            self.begun.append(log)
            append(log, "begin", str(self.pid))
            if self.doubt:
                append(log, "weak", self.doubt)
            if len(self.begun) == 2:
                append(self.common, "shares")
        self.current = log
        self.recorder.switch(log)

    def _check_children(self, log: str) -> None:
        """A server that one file leaves running may serve the next."""
        try:
            with open(log, "rb") as file:
                records = [record.split(b"\x1f") for record in file.read().split(b"\0")]
        except OSError:
            return
        children = {one[1] for one in records if one[0] == b"process"} - {
            one[1] for one in records if one[0] == b"begin"
        }
        for pid in children:
            try:
                os.kill(int(pid), 0)
            except (OSError, ValueError):
                continue
            append(log, "outlives")

    def report(self, *fields: str, log: str | None = None) -> None:
        if (log or self.current) != self.common:
            append(log or self.current, *(field.replace("\0", " ").replace("\x1f", " ") for field in fields))

    def finish(self) -> None:
        for log in self.begun if os.getpid() == self.pid else ():
            append(log, "end", str(self.pid))

    def join_pytest(self, pytest: Any) -> None:
        if manager := getattr(pytest, "PytestPluginManager", None):
            Plugin.mark_hooks(pytest)
            before(manager, "consider_env", self.plug_into)

    def plug_into(self, manager: Any) -> None:
        if not self.sessions:  # the runs that a test starts are part of that test
            manager.register(Plugin(self), "suitegate-owners")

    def join_unittest(self, unittest: Any) -> None:
        before(unittest.TestProgram, "runTests", self.on_program)
        before(unittest.TestSuite, "_handleModuleFixture", self.on_module_fixture)
        before(unittest.TestSuite, "_handleClassSetUp", self.on_test)
        before(
            unittest.TestResult, "addSubTest", lambda result, test, sub, error: error and self.on_case(test, "failed")
        )
        for method, status in _RESULTS.items():
            before(unittest.TestResult, method, lambda result, test, *rest, status=status: self.on_case(test, status))

    def on_program(self, program: Any) -> None:
        names = getattr(program, "testNames", None) or ()
        if getattr(program, "testNamePatterns", None) or not all(name in sys.modules for name in names):
            self.doubt = PARTIAL
            self.report("weak", PARTIAL)

    def on_module_fixture(self, suite: Any, test: Any, result: Any) -> None:
        last = getattr(getattr(result, "_previousTestClass", None), "__module__", None)
        if not self.sessions and last != type(test).__module__:
            self.recorder.switch(self.script or self.common)  # it ends one module and starts the next

    def on_test(self, suite: Any, test: Any, result: Any) -> None:
        if not self.sessions:
            self.enter(self.log_of(getattr(sys.modules.get(type(test).__module__), "__file__", "")))

    def on_case(self, test: Any, status: str) -> None:
        if not self.sessions:
            self.report("case", test.id().removeprefix(f"{type(test).__module__}."), status)
