"""Sees which lines run, on Python 3.12 and newer. Each line reports once, and then runs at full speed."""

from __future__ import annotations

import sys

from suitegate_hooks import IS_FUNCTION, claim_monitoring

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

    from suitegate_tracer import Recorder


class Lines:
    def __init__(self, recorder: Recorder) -> None:
        self.monitoring: Any = vars(sys)["monitoring"]
        self.tool, events, disable = claim_monitoring(), self.monitoring.events, self.monitoring.DISABLE

        def on_start(code: CodeType, offset: int) -> object:
            # Most functions are never called, so their lines are not worth preparing for.
            self.monitoring.set_local_events(self.tool, code, events.PY_START | events.LINE)
            for inner in _inside(code):
                self._await(inner)
            return on_line(code, code.co_firstlineno)

        def on_line(code: CodeType, line: int) -> object:
            try:
                recorder.on_line(code.co_filename, line)
            except RecursionError:
                return None
            return disable

        if self.tool is None:
            recorder.lost("other tools hold the free ids of sys.monitoring")
        else:
            self.monitoring.register_callback(self.tool, events.PY_START, on_start)
            self.monitoring.register_callback(self.tool, events.LINE, on_line)

    def watch(self, code: CodeType) -> bool:
        """A function, or those of a module or a class. The answer says whether their lines will be seen."""
        if code.co_flags & IS_FUNCTION and not code.co_name.startswith("<"):
            self._await(code)
        else:
            for inner in _inside(code):
                self.watch(inner)
        return True

    def _await(self, code: CodeType) -> None:
        if self.tool is not None and not self.monitoring.get_local_events(self.tool, code):
            self.monitoring.set_local_events(self.tool, code, self.monitoring.events.PY_START)

    def restart(self) -> None:
        self.monitoring.restart_events()

    def unprobe(self, function: Any) -> None:
        """Monitoring leaves the bytecode as it is."""


def _inside(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if type(constant) is type(code)]
