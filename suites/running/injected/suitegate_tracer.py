"""Logs what one process uses, each thing once and at once, so that a killed server loses nothing.

Records: `process pid`, `module path`, `opaque path`, `line path number`, `whole path first-line…`, `unwatched path
first-line…`, `inspected path first-line`, `read path`, `list folder`, `launch followed cwd word…`, `kernel symbol`,
`kernels seen` and `lost reason`. The collector gives them their meaning.
"""

from __future__ import annotations

import os
import sys
from os import stat
from os.path import abspath

from suitegate_gpu import Kernels
from suitegate_hooks import HAS_MONITORING, IS_FUNCTION, after_import, append, before, discard

if HAS_MONITORING:
    from suitegate_monitor import Lines
else:
    from suitegate_probes import Lines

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
    *("suitegate_probes", "suitegate_owners"),
)
# These look at a function's code only for its signature and place.
INSPECTORS = ("inspect", "typing", "unittest", "asyncio")
ONLOOKERS = (__name__, "suitegate_gpu", "suitegate_probes", "_pytest", "triton")


def start(log: str) -> Recorder | None:
    try:
        with open(os.path.join(os.path.dirname(log), "names"), encoding="utf-8", errors="surrogateescape") as file:
            names = frozenset(file.read().split("\0"))
    except OSError:
        discard(log)
        return None
    recorder = Recorder(log, names)
    recorder.start()
    return recorder


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _is_machinery(frame: FrameType | None) -> bool:
    while frame and (_package(frame) in GO_BETWEENS or frame.f_code.co_name == "get_data"):
        frame = frame.f_back
    return frame is None or _package(frame) in MACHINERY


def _text(value: Any) -> str:
    return os.fsdecode(value) if isinstance(value, (str, bytes, os.PathLike)) else ""


def _functions(code: CodeType) -> list[CodeType]:
    found = [code]
    for one in found:
        found += [constant for constant in one.co_consts if type(constant) is type(code)]
    return [one for one in found if one.co_flags & IS_FUNCTION]


class Recorder:
    def __init__(self, log: str, names: frozenset[str]) -> None:
        """`names` has the name of each file of the repository, and `size/name` of each Python file.

        Its code may run from an installed copy, in any folder.
        """
        self.log, self.names = log, names
        self.owners: Any = None  # says which test file is running, where no runner did
        self.written: set[tuple[str, ...]] = set()
        self.paths: dict[str, str] = {}
        self.modules: dict[str, CodeType] = {}
        self.handlers: dict[str, Callable[..., None]] = {
            "exec": self.on_exec,
            "function.__new__": self.on_function,
            "code.__new__": self.on_new_code,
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
        for module in list(sys.modules.values()):
            if path := self.path_of(_text(getattr(module, "__dict__", {}).get("__file__"))):
                self.write("opaque", path)
        self.lines = Lines(self)
        if os.path.basename(self.log) == "common":
            from suitegate_owners import Owners

            self.owners = Owners(self)
        self.kernels = Kernels(self)
        after_import("inspect", lambda inspect: before(inspect, "findsource", self.on_findsource))
        after_import("multiprocessing.util", lambda util: before(util, "spawnv_passfds", self.on_spawn))
        sys.addaudithook(self.audit_hook())

    def audit_hook(self) -> Callable[[str, tuple[Any, ...]], None]:
        """A closure, since it runs for every `id()`; the frequent events are dismissed without another call."""
        handlers = self.handlers

        def on_audit(event: str, args: tuple[Any, ...]) -> None:
            if event in handlers and not (args and args[0] is self.log):
                try:
                    handlers[event](*args)
                except Exception:  # it would be raised in the test
                    discard(self.log)

        return on_audit

    def stop(self) -> None:
        """No audit hook can be removed, so it is left with nothing to do."""
        self.handlers.clear()
        self.names, self.paths = frozenset(), {}
        if self.owners:
            self.owners.finish()

    def switch(self, log: str) -> None:
        """From now on, all that this process and its new children use goes to another log."""
        if log != self.log:
            self.log = os.environ[LOG] = log
            self.written = set()
            self.lines.restart()
            self.kernels.restart(log)

    def write(self, *fields: str) -> None:
        if fields not in self.written:
            append(self.owners.log_for(fields[0]) if self.owners else self.log, *fields)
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

    def is_watched(self, filename: str) -> bool:
        """Other packages have a `utils.py` too, but hardly one of the same size."""
        try:
            path = self.path_of(filename)
            return bool(path) and f"{stat(path).st_size}/{path.rpartition(os.sep)[2]}" in self.names
        except OSError:
            return False

    def on_line(self, filename: str, line: int | str) -> None:
        if path := self.paths.get(filename):
            self.write("line", path, str(line))

    def on_exec(self, code: Any) -> None:
        path = self.path_of(getattr(code, "co_filename", ""))
        caller = path and sys._getframe(1).f_back
        if not path or (caller and _package(caller) == "triton"):  # its interpreter compiles kernels anew
            return
        if self.owners:
            self.owners.on_module(path, caller)
        if self.is_watched(code.co_filename):
            self.modules.setdefault(code.co_filename, code)
            self.write("module", path)
            self.on_function(code)
        else:
            self.write("opaque", path)

    def on_function(self, code: CodeType) -> None:
        if self.is_watched(code.co_filename) and not self.lines.watch(code):
            self.write(
                "unwatched", self.paths[code.co_filename], *(str(one.co_firstlineno) for one in _functions(code))
            )

    def on_new_code(self, bytecode: object, filename: str, name: str, *details: object) -> None:
        """torch.compile runs a function as code that it has rewritten."""
        if filename in self.modules:
            self.use(*(code for code in _functions(self.modules[filename]) if code.co_name == name))

    def use(self, *functions: CodeType) -> None:
        """Any of their lines may have run."""
        if functions and (path := self.path_of(functions[0].co_filename)):
            self.write("whole", path, *(str(code.co_firstlineno) for code in functions))

    def on_bytecode_read(self, function: Any, attribute: str) -> None:
        """Compilers such as torch.compile and Numba use a function by its bytecode, and never call it."""
        reader = attribute == "__code__" and sys._getframe(1).f_back
        if not reader or (package := _package(reader)) in ONLOOKERS:
            return
        code = function.__code__
        if not (path := self.path_of(code.co_filename)):
            return
        if package in INSPECTORS:
            self.write("inspected", path, str(code.co_firstlineno))
            return
        self.use(code)
        if package != "torch":  # it has no trouble with probes, but would with a change of code
            self.lines.unprobe(function)

    def on_findsource(self, object: Any) -> None:
        kind = type(object).__name__
        caller = sys._getframe(3)  # past `before`
        while caller.f_back and _package(caller) == "inspect":
            caller = caller.f_back
        if kind in ("frame", "traceback") or self.is_triton_decorator(caller):
            return
        if kind in ("function", "method", "code"):
            code: Any = getattr(object, "__code__", object)
            if "-packages" in caller.f_code.co_filename and type(code).__name__ == "code":
                self.use(code)  # a library compiles or shows this one function; comments cannot matter
                return
            filename = getattr(code, "co_filename", "")
        else:
            module = sys.modules.get(object.__module__) if isinstance(object, type) else object
            filename = _text(getattr(module, "__file__", None))
        if path := self.path_of(filename):
            self.write("read", path)

    @staticmethod
    def is_triton_decorator(frame: FrameType) -> bool:
        """@triton.jit keeps every kernel's source; only those it goes on to parse are used."""
        is_constructor = _package(frame) == "triton" and frame.f_code.co_name == "__init__"
        return is_constructor and hasattr(type(frame.f_locals.get("self")), "parse")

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
                self.write("opaque", path)

    def on_list(self, folder: Any) -> None:
        if not isinstance(folder, int) and not _is_machinery(sys._getframe(1).f_back):
            self.write("list", abspath(_text(folder) or "."))

    def on_spawn(self, path: Any, args: Any, passfds: Any) -> None:
        self.on_launch(args, None)

    def on_launch(self, words: Any, env: Mapping[Any, Any] | None, cwd: Any = None) -> None:
        variables = os.environ if env is None else {_text(name): _text(value) for name, value in env.items()}
        followed = HERE in variables.get("PYTHONPATH", "").split(os.pathsep)
        # A copy of the environment from before the test began leads to the log that counts for all.
        followed &= variables.get(LOG) in (self.log, os.path.join(os.path.dirname(self.log), "common"))
        words = words if isinstance(words, (list, tuple)) else [words]
        texts = (_text(word).replace("\x1f", " ").replace("\0", " ") for word in words)
        self.write("launch", "yes" if followed else "no", abspath(_text(cwd) or "."), *texts)
