"""Sees the Triton kernels that a process launches, and steers the library that sees its CUDA kernels."""

from __future__ import annotations

import os

from suitegate_hooks import after_import, before

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from suitegate_tracer import Recorder

WATCHER = "SUITEGATE_TRACE_KERNELS"


class Kernels:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.launched: set[int] = set()
        self.watcher = os.environ.get(WATCHER)
        after_import("triton.runtime.jit", self.join_triton)
        after_import("triton.runtime.interpreter", self.join_interpreter)
        if self.watcher:
            # CUPTI serves one subscriber, and a test's own profiler comes first.
            after_import("torch.autograd.profiler", lambda module: before(module.profile, "__init__", self.give_way))
            for profiler in ("triton.profiler", "cupti", "jax", "tensorflow"):
                after_import(profiler, self.give_way)

    def join_triton(self, jit: Any) -> None:
        """Triton parses a kernel and all that it calls to find its cache key, even when the binary is cached."""
        for kind in filter(None, (vars(jit).get("JITCallable"), vars(jit).get("JITFunction"))):
            before(kind, "parse", self.on_source)
            before(kind, "src", self.on_source)
            if self.recorder.owners:
                before(kind, "run", self.on_launch)

    def join_interpreter(self, interpreter: Any) -> None:
        if "InterpretedFunction" in vars(interpreter):
            before(interpreter.InterpretedFunction, "rewrite", self.on_source)

    def on_source(self, kernel: Any) -> None:
        function = getattr(kernel, "fn", None)
        while hasattr(function, "__code__"):
            self.recorder.use(getattr(function, "__code__"))  # noqa: B009
            function = getattr(function, "__wrapped__", None)

    def on_launch(self, kernel: Any, /, *args: Any, **kwargs: Any) -> None:
        """Where test files share a process, only the first to launch a kernel has it parsed."""
        kind = type(kernel)
        pending = [one for one in (kernel, *args, *kwargs.values()) if type(one) is kind]
        for one in pending:
            if id(one) not in self.launched:
                self.launched.add(id(one))
                self.on_source(one)
                names, scope = one.fn.__code__.co_names, one.fn.__globals__
                held = [*map(scope.get, names), *(cell.cell_contents for cell in one.fn.__closure__ or ())]
                held += [vars(module).get(name) for module in held if type(module) is type(os) for name in names]
                pending += [other for other in held if type(other) is kind]

    def restart(self, log: str) -> None:
        self.launched.clear()
        self._tell("suitegate_log_to", os.fsencode(log))

    def give_way(self, /, *args: Any, **kwargs: Any) -> None:
        self._tell("suitegate_give_way")

    def _tell(self, order: str, *arguments: bytes) -> None:
        if self.watcher:
            try:
                import ctypes

                getattr(ctypes.CDLL(self.watcher), order)(*arguments)
            except (ImportError, OSError):
                self.recorder.write("kernels", "unseen")
