"""What both probes need: a log that outlives a killed process, and notice of imports and of first calls."""

from __future__ import annotations

import sys

# Bound now, because tests replace these in `os`.
from os import O_APPEND, O_WRONLY, close, unlink, write
from os import open as open_descriptor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container
    from types import CodeType, FrameType
    from typing import Any

    Listener = Callable[[CodeType, FrameType], "bool | None"]

HAS_MONITORING = hasattr(sys, "monitoring")
IS_FUNCTION = 0x1  # CO_OPTIMIZED, which the code of a module or a class lacks


def append(log: str, *fields: str) -> None:
    """Write one record at once. No descriptor is kept, since daemons close them all and reuse the numbers."""
    record = ("\x1f".join(fields) + "\0").encode("utf-8", "surrogatepass")
    try:
        descriptor = open_descriptor(log, O_WRONLY | O_APPEND)
        try:
            write(descriptor, record)
        finally:
            close(descriptor)
    except OSError:
        discard(log)


def discard(log: str) -> None:
    """A log with a hole must not pass for a whole one. Removing it takes neither a descriptor nor disk space."""
    try:  # noqa: SIM105  contextlib would slow every start
        unlink(log)
    except OSError:
        pass


class _ImportWatcher:
    def __init__(self, name: str, callback: Callable[[Any], None]) -> None:
        self.name, self.callback, self.searching = name, callback, False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != self.name or self.searching:
            return None
        from importlib.util import find_spec

        self.searching = True
        try:
            spec: Any = find_spec(name)
        finally:
            self.searching = False
        if spec is not None:
            execute = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                del spec.loader.exec_module
                execute(module)
                sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
                self.callback(module)

            spec.loader.exec_module = exec_module
        return spec


def after_import(name: str, callback: Callable[[Any], None]) -> None:
    """Call back with the module once somebody else imports it: libraries act on what is in sys.modules."""
    if name in sys.modules:
        callback(sys.modules[name])
    else:
        sys.meta_path.insert(0, _ImportWatcher(name, callback))


class Monitor:
    """Tells a listener of each watched function's first call, in every thread; of later ones while it answers True."""

    def __init__(self, listener: Listener, lost: Callable[[str], None]) -> None:
        monitoring: Any = vars(sys)["monitoring"]
        disable, get_frame = monitoring.DISABLE, sys._getframe

        def on_start(code: CodeType, offset: int) -> object:
            return None if listener(code, get_frame(1)) else disable

        self.monitoring, self.event = monitoring, monitoring.events.PY_START
        self.tool = next((tool for tool in (4, 3) if monitoring.get_tool(tool) is None), None)
        if self.tool is None:
            lost("other tools hold the free ids of sys.monitoring")
        else:
            monitoring.use_tool_id(self.tool, "suitegate")
            monitoring.register_callback(self.tool, self.event, on_start)

    def watch(self, code: CodeType, names: Container[str] | None = None) -> None:
        """A module's functions and methods, or those of them in `names`. A closure implies its maker's call."""
        if self.tool is not None and (names is None or code.co_name in names):
            self.monitoring.set_local_events(self.tool, code, self.event)
        if not code.co_flags & IS_FUNCTION:
            for constant in code.co_consts:
                if type(constant) is type(code):
                    self.watch(constant, names)

    def watch_everything(self) -> None:
        if self.tool is not None:
            self.monitoring.set_events(self.tool, self.event)

    def stop(self) -> None:
        if self.tool is not None:
            self.monitoring.set_events(self.tool, 0)


class Tracer:
    """Watches everything before Python 3.12: as the trace function, or the profile function where that is taken."""

    def __init__(self, listener: Listener, lost: Callable[[str], None]) -> None:
        seen: set[tuple[str, int, str]] = set()

        def on_event(frame: FrameType, event: str, argument: object) -> None:
            if event == "call":
                code = frame.f_code
                key = (code.co_filename, code.co_firstlineno, code.co_name)
                if key not in seen and not listener(code, frame):
                    seen.add(key)

        self.on_event, self.lost, self.installing = on_event, lost, False
        self.install(sys.settrace if sys.gettrace() is None else sys.setprofile)

    def install(self, setter: Callable[[Any], None]) -> None:
        self.installing = True
        try:
            setter(self.on_event)
        finally:
            self.installing = False

    def follow_threads(self) -> None:
        after_import("threading", lambda threading: threading.settrace(self.on_event))

    def on_settrace(self, caller: FrameType) -> None:
        """Coverage, a debugger or doctest is about to take the trace function of this thread."""
        starting_thread = caller.f_globals.get("_trace_hook") is self.on_event
        if self.installing or starting_thread or sys.getprofile() is self.on_event:
            return
        if sys.getprofile() is None:
            self.install(sys.setprofile)
        else:
            self.lost("a test replaced both the trace and the profile function")

    def on_setprofile(self) -> None:
        if not self.installing and sys.gettrace() is not self.on_event:
            self.lost("a test replaced both the trace and the profile function")

    def stop(self) -> None:
        if sys.gettrace() is self.on_event:
            sys.settrace(None)
        if sys.getprofile() is self.on_event:
            sys.setprofile(None)
