"""Logs what one process uses, each thing once and at once, so that a killed server loses nothing.

Records: `process pid`, `module path name`, `opaque path name`, `call path first-line`, `read path`,
`list folder`, `launch followed cwd word…` and `lost reason`. The collector gives them their meaning.
"""

from __future__ import annotations

import os
import sys
from os.path import abspath

from suitegate_hooks import HAS_MONITORING, IS_FUNCTION, Monitor, Tracer, append, discard

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from types import CodeType, FrameType
    from typing import Any

LOG = "SUITEGATE_TRACE_LOG"
HERE = os.path.dirname(__file__)
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep

# These open a file for whoever called them.
GO_BETWEENS = ("pathlib", "linecache", "tokenize", "codecs", "genericpath", "os", "glob")
# These read source and list folders to import, collect or print a traceback, not to test.
MACHINERY = (
    *("importlib", "_frozen_importlib", "_frozen_importlib_external", "zipimport", "runpy", "site", "pkg_resources"),
    *("importlib_metadata", "inspect", "traceback", "warnings", "_py_warnings", "_pytest", "coverage"),
)
# These, and `inspect`, look at a function's code only for its signature and place.
NOT_COMPILERS = (__name__, "_pytest.", "triton.", "typing")


def start(log: str) -> None:
    try:
        with open(log + ".names", encoding="utf-8", errors="surrogateescape") as file:
            names = frozenset(file.read().split("/"))
    except OSError:
        discard(log)
    else:
        Recorder(log, names).start()


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _is_machinery(frame: FrameType | None) -> bool:
    while frame and (_package(frame) in GO_BETWEENS or frame.f_code.co_name == "get_data"):
        frame = frame.f_back
    return frame is None or _package(frame) in MACHINERY


def _text(value: Any) -> str:
    return os.fsdecode(value) if isinstance(value, (str, bytes, os.PathLike)) else ""


def _loaded_files() -> dict[str, str]:
    return {name: _text(getattr(module, "__dict__", {}).get("__file__")) for name, module in list(sys.modules.items())}


class Recorder:
    def __init__(self, log: str, names: frozenset[str]) -> None:
        """`names` are the repository's file names: its code may run from an installed copy, in any folder."""
        self.log, self.names = log, names
        self.written: set[tuple[str, ...]] = set()
        self.paths: dict[str, str] = {}
        self.spies: dict[str, tuple[str, Callable[[FrameType], None]]] = {
            "findsource": ("inspect.py", self.on_findsource),
            "spawnv_passfds": ("multiprocessing/util.py", lambda frame: self.on_launch(frame.f_locals["args"], None)),
            "parse": ("triton/runtime/jit.py", self.on_triton_source),
            "_get_src": ("triton/runtime/jit.py", self.on_triton_source),
        }
        self.handlers: dict[str, Callable[..., None]] = {
            "open": self.on_open,
            "import": self.on_import,
            "os.listdir": self.on_list,
            "os.scandir": self.on_list,
            "object.__getattr__": self.on_bytecode_read,
            "subprocess.Popen": lambda program, words, cwd, env: self.on_launch(words, env, cwd),
            "os.exec": lambda program, words, env: self.on_launch(words, env),
            "os.posix_spawn": lambda program, words, env: self.on_launch(words, env),
            "os.system": lambda line: self.on_launch(["sh", "-c", line], None),
        }

    def start(self) -> None:
        self.on_process()
        os.register_at_fork(after_in_child=self.on_process)
        for name, filename in _loaded_files().items():
            if path := self.path_of(filename):
                self.write("opaque", path, name)
        if HAS_MONITORING:
            self.aim(Monitor(self.on_call, self.lost))
        else:
            self.guard(Tracer(self.on_call, self.lost))
        sys.addaudithook(self.audit_hook())

    def audit_hook(self) -> Callable[[str, tuple[Any, ...]], None]:
        """A closure, since it runs for every `id()`; the frequent events are dismissed without another call."""
        handlers, log, get_frame = self.handlers, self.log, sys._getframe

        def on_audit(event: str, args: tuple[Any, ...]) -> None:
            if event not in handlers or (args and args[0] is log):
                return
            try:
                if event != "object.__getattr__":
                    handlers[event](*args)
                elif args[1] == "__code__" and (reader := get_frame().f_back):
                    module = reader.f_globals.get("__name__")
                    if module != "inspect" and not str(module).startswith(NOT_COMPILERS):
                        handlers[event](args[0])
            except (AttributeError, OSError, RecursionError, TypeError, ValueError):
                discard(log)

        return on_audit

    def aim(self, monitor: Monitor) -> None:
        """Watching only the repository's code, as it is loaded, spares pytest's and torch's start-up."""
        spied = tuple(filename for filename, _ in self.spies.values())

        def on_code(code: CodeType) -> None:
            filename = code.co_filename
            if self.path_of(filename):
                monitor.watch(code)
            elif filename.endswith(spied):
                monitor.watch(code, self.spies)

        def on_new_code(bytecode: object, filename: str, *details: object) -> None:
            if self.path_of(filename):  # rewritten, as by torch.compile, and out of reach until it runs
                monitor.watch_everything()

        self.handlers |= {"exec": on_code, "function.__new__": on_code, "code.__new__": on_new_code}
        if any(filename.endswith(spied) for filename in _loaded_files().values()):
            monitor.watch_everything()

    def guard(self, tracer: Tracer) -> None:
        """A trace function belongs to one thread, and anybody may replace it."""
        tracer.follow_threads()
        self.handlers["sys.settrace"] = lambda: tracer.on_settrace(sys._getframe(2))
        self.handlers["sys.setprofile"] = tracer.on_setprofile
        self.handlers["_thread.start_new_thread"] = self.on_thread
        self.spies["backward"] = ("torch/autograd/__init__.py", self.on_backward)
        self.spies["grad"] = self.spies["backward"]

    def write(self, *fields: str) -> None:
        if fields not in self.written:
            append(self.log, *fields)
            self.written.add(fields)

    def lost(self, reason: str) -> None:
        self.write("lost", reason)

    def on_process(self) -> None:
        self.write("process", str(os.getpid()))

    def path_of(self, filename: str) -> str:
        """The absolute path if the file may be the repository's, else nothing."""
        path = self.paths.get(filename)
        if path is None:
            is_ours = filename.rpartition(os.sep)[2] in self.names
            standard = is_ours and filename.startswith(STANDARD_LIBRARY) and "-packages" not in filename
            path = self.paths[filename] = abspath(filename) if is_ours and not standard else ""
        return path

    def on_call(self, code: CodeType, frame: FrameType) -> bool:
        try:
            name = code.co_name
            if name in self.spies and code.co_filename.endswith(self.spies[name][0]):
                self.spies[name][1](frame)
                return True
            path = self.path_of(code.co_filename)
            if path and name == "<module>":
                self.write("module", path, str(frame.f_globals.get("__name__")))
            elif path and code.co_flags & IS_FUNCTION:
                self.write("call", path, str(code.co_firstlineno))
        except (OSError, RecursionError):
            discard(self.log)
        return False

    def use(self, code: Any) -> None:
        if path := self.path_of(code.co_filename):
            self.write("call", path, str(code.co_firstlineno))

    def on_bytecode_read(self, function: Any) -> None:
        """Compilers such as torch.compile and Numba use a function by its bytecode, and never call it."""
        self.use(function.__code__)

    def on_findsource(self, frame: FrameType) -> None:
        subject = frame.f_locals.get("object")
        kind = type(subject).__name__
        caller = frame
        while caller.f_back and _package(caller) == "inspect":
            caller = caller.f_back
        if kind in ("frame", "traceback") or self.is_triton_decorator(caller):
            return
        if kind in ("function", "method", "code"):
            code: Any = getattr(subject, "__code__", subject)
            if _package(caller) in ("_pytest", "triton"):  # they compile or show it; comments cannot matter
                self.use(code)
                return
            filename = code.co_filename
        else:
            module = sys.modules.get(subject.__module__) if isinstance(subject, type) else subject
            filename = _text(getattr(module, "__file__", None))
        if path := self.path_of(filename):
            self.write("read", path)

    @staticmethod
    def is_triton_decorator(frame: FrameType) -> bool:
        """@triton.jit keeps every kernel's source; only those it goes on to parse are used."""
        is_constructor = _package(frame) == "triton" and frame.f_code.co_name == "__init__"
        return is_constructor and hasattr(type(frame.f_locals.get("self")), "parse")

    def on_triton_source(self, frame: FrameType) -> None:
        """Triton parses a kernel and all that it calls to find its cache key, even when the binary is cached."""
        function = getattr(frame.f_locals.get("self"), "fn", None)
        while hasattr(function, "__code__"):
            self.use(getattr(function, "__code__"))  # noqa: B009
            function = getattr(function, "__wrapped__", None)

    def on_open(self, file: Any, mode: Any, flags: int) -> None:
        if flags & os.O_WRONLY:
            return
        name = file if type(file) is str else _text(file)
        is_ours = name.rpartition(os.sep)[2] in self.names
        if is_ours and not (name.endswith(".py") and _is_machinery(sys._getframe(1).f_back)):
            self.write("read", abspath(name))

    def on_import(self, name: str, extension: str | None, *search: object) -> None:
        """Cython and mypyc make extensions of Python files, whose calls then cannot be seen."""
        if extension:
            folder, file = os.path.split(extension)
            if path := self.path_of(os.path.join(folder, file.partition(".")[0] + ".py")):
                self.write("opaque", path, name)

    def on_list(self, folder: Any) -> None:
        if not isinstance(folder, int) and not _is_machinery(sys._getframe(1).f_back):
            self.write("list", abspath(_text(folder) or "."))

    def on_launch(self, words: Any, env: Mapping[Any, Any] | None, cwd: Any = None) -> None:
        variables = os.environ if env is None else {_text(name): _text(value) for name, value in env.items()}
        followed = variables.get(LOG) == self.log and HERE in variables.get("PYTHONPATH", "").split(os.pathsep)
        words = words if isinstance(words, (list, tuple)) else [words]
        texts = (_text(word).replace("\x1f", " ").replace("\0", " ") for word in words)
        self.write("launch", "yes" if followed else "no", abspath(_text(cwd) or "."), *texts)

    def on_thread(self, function: Any, *args: object) -> None:
        if getattr(function, "__name__", "") != "_bootstrap":
            self.lost("a thread was started without `threading`, which takes Python 3.12 to follow")

    def on_backward(self, frame: FrameType) -> None:
        if sys.modules["torch"].cuda.is_initialized():
            self.lost("autograd runs GPU backward passes in native threads, which take Python 3.12 to follow")
