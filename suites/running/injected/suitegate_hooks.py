"""What the injected modules share: a log that outlives a killed process, and notice of imports and calls."""

from __future__ import annotations

import sys

# Bound now, because tests replace these in `os`.
from os import O_APPEND, O_WRONLY, close, environ, unlink, write
from os import open as open_descriptor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any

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


def _tell(listener: Callable[..., object], /, *args: Any, **kwargs: Any) -> None:
    """A library that is not as expected may cost the trace, but not the test."""
    try:
        listener(*args, **kwargs)
    except Exception:
        discard(environ.get("SUITEGATE_TRACE_LOG", ""))


class _ImportWatcher:
    """One for all modules, since every import asks it."""

    def __init__(self) -> None:
        self.callbacks: dict[str, list[Callable[[Any], None]]] = {}
        self.searching: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self.callbacks or name in self.searching:
            return None
        from importlib.util import find_spec

        self.searching.add(name)
        try:
            spec: Any = find_spec(name)
        finally:
            self.searching.discard(name)
        if spec is not None and hasattr(spec.loader, "__dict__") and not isinstance(spec.loader, type):
            execute = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                vars(spec.loader).pop("exec_module", None)
                execute(module)
                for callback in self.callbacks.pop(name, ()):
                    _tell(callback, module)

            spec.loader.exec_module = exec_module
        return spec


_WATCHER = _ImportWatcher()


def after_import(name: str, callback: Callable[[Any], None]) -> None:
    """Call back with the module once somebody else imports it: libraries act on what is in sys.modules."""
    if name in sys.modules:
        _tell(callback, sys.modules[name])
        return
    _WATCHER.callbacks.setdefault(name, []).append(callback)
    if _WATCHER not in sys.meta_path:
        sys.meta_path.insert(0, _WATCHER)


def before(owner: Any, name: str, listener: Callable[..., object]) -> None:
    """Tell a listener of each call of a function or a property that a module or a class has of its own."""
    original = vars(owner).get(name)
    function = original.fget if isinstance(original, property) else original
    if not callable(function):
        return

    def listened_to(*args: Any, **kwargs: Any) -> Any:
        _tell(listener, *args, **kwargs)
        return function(*args, **kwargs)

    for attribute in ("__name__", "__qualname__", "__module__", "__doc__"):
        setattr(listened_to, attribute, getattr(function, attribute, None))
    vars(listened_to).update(vars(function), __wrapped__=function)
    setattr(owner, name, original.getter(listened_to) if isinstance(original, property) else listened_to)


def claim_monitoring() -> int | None:
    """An id of sys.monitoring that is not set aside for debuggers, coverage or profilers."""
    monitoring: Any = vars(sys)["monitoring"]
    tool = next((tool for tool in (4, 3) if monitoring.get_tool(tool) is None), None)
    if tool is not None:
        monitoring.use_tool_id(tool, "suitegate")
    return tool


class CallWatcher:
    """Tells a listener of functions that are called, until it is stopped."""

    def __init__(self, listener: Callable[[CodeType], None]) -> None:
        self.is_on = True
        self.monitoring: Any = vars(sys).get("monitoring")
        self.tool = claim_monitoring() if self.monitoring else None
        self.on_event = lambda frame, event, argument: listener(frame.f_code) if event == "call" else None
        if self.tool is not None:
            start, disable = self.monitoring.events.PY_START, self.monitoring.DISABLE
            self.monitoring.register_callback(self.tool, start, lambda code, offset: listener(code) or disable)
            self.monitoring.set_events(self.tool, start)
        else:
            sys.setprofile(self.on_event)
            after_import("threading", lambda threading: threading.setprofile(self.on_event) if self.is_on else None)

    def stop(self) -> None:
        self.is_on = False
        if self.tool is not None:
            self.monitoring.set_events(self.tool, 0)
        elif sys.getprofile() is self.on_event:
            sys.setprofile(None)
            if "threading" in sys.modules:
                sys.modules["threading"].setprofile(None)
