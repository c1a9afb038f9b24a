"""Sees which lines run before Python 3.12, where any trace function would slow all code by half.

As a module is imported, a probe is compiled in at the start of each block. A probe only reads an attribute of one
object; the first time the attribute is missing, which reports the line. torch.compile takes it for a constant.
"""

from __future__ import annotations

import _ast
import _imp
import builtins
import gc
import marshal
import os
import sys
from _frozen_importlib_external import SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

    from suitegate_tracer import Recorder

NAME = "__suitegate__"  # of that object, among the built-in names
CACHE = "SUITEGATE_TRACE_CACHE"
FORM = 2  # of the probes; it is part of the cache's keys
_FUNCTIONS = (_ast.FunctionDef, _ast.AsyncFunctionDef)
_digest = _imp.source_hash


class _Hits(type(sys)):
    def __call__(self) -> None:
        """torch.compile expects a built-in to be callable."""


class Lines:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder, self.cache = recorder, os.environ.get(CACHE)
        self.files: dict[str, str] = {}  # by the mark in their probes
        self.probed: dict[str, CodeType] = {}
        self.plain: dict[str, CodeType] = {}
        self.hits = _Hits(NAME)
        hits: Any = vars(self.hits)
        files = self.files

        def first_hit(probe: str) -> None:
            line, _, mark = probe.partition("@")
            if not mark:
                raise AttributeError(probe)
            try:
                recorder.on_line(files[mark], line)
                hits[probe] = None
            except Exception:  # too deep a stack, or an interpreter that is shutting down
                return

        hits["__getattr__"] = first_hit
        # At exit Python puts back its first copy of the built-in names, and only then runs the last `__del__`.
        for names in gc.get_referrers(builtins.len):
            if type(names) is dict and names.get("__name__") == "builtins":
                names[NAME] = self.hits
        setattr(builtins, NAME, self.hits)
        plain_code = SourceFileLoader.get_code

        def get_code(loader: Any, name: str) -> Any:
            is_ours = type(loader) is SourceFileLoader and recorder.is_watched(loader.path)
            return (is_ours and self._load(loader)) or plain_code(loader, name)

        SourceFileLoader.get_code = get_code  # pyright: ignore[reportAttributeAccessIssue]

    def watch(self, code: CodeType) -> bool:
        """Whether the lines of code that is about to run will be seen. A script's and a test file's will not."""
        return self.probed.get(code.co_filename) is code or NAME in code.co_names

    def restart(self) -> None:
        for probe in [probe for probe in list(vars(self.hits)) if "@" in probe]:
            delattr(self.hits, probe)

    def unprobe(self, function: Any) -> None:
        """Numba, cloudpickle and their like read bytecode, and must find what the source says."""
        code = function.__code__
        filename = code.co_filename
        if NAME in code.co_names and filename in self.probed:
            if filename not in self.plain:
                source = SourceFileLoader("", filename).get_data(filename)
                self.plain[filename] = compile(source, filename, "exec", dont_inherit=True)
            for plain in _all_within(self.plain[filename]):
                if (plain.co_name, plain.co_firstlineno) == (code.co_name, code.co_firstlineno):
                    function.__code__ = plain

    def _load(self, loader: Any) -> CodeType | None:
        """None leaves the file to Python, which then reports whatever is wrong with it."""
        filename = loader.path
        try:
            source = loader.get_data(filename)
            mark = _digest(FORM, f"{filename} {sys.version} {sys.flags.optimize}".encode(errors="replace")).hex()
            self.files[mark] = filename
            stamp, stored = _digest(FORM, source), f"{self.cache}{os.sep}{mark}"
            code = _cached(loader, stored, stamp) if self.cache else None
            if code is None:
                tree: Any = compile(source, filename, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
                _add_probes(tree, mark, False)
                code = compile(tree, filename, "exec", dont_inherit=True)
                if self.cache:
                    loader.set_data(stored, stamp + marshal.dumps(code))
        except Exception:
            return None
        self.probed[filename] = code
        return code


def _cached(loader: Any, stored: str, stamp: bytes) -> CodeType | None:
    try:
        data = loader.get_data(stored)
        return marshal.loads(data[len(stamp) :]) if data.startswith(stamp) else None
    except (OSError, EOFError, ValueError):
        return None


def _all_within(code: CodeType) -> list[CodeType]:
    found = [code]
    for one in found:
        found += [constant for constant in one.co_consts if type(constant) is type(code)]
    return found


def _add_probes(node: Any, mark: str, in_function: bool) -> None:
    in_function = in_function or isinstance(node, _FUNCTIONS)
    for clause in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())):
        _add_probes(clause, mark, in_function)
    for field in ("body", "orelse", "finalbody"):
        body = getattr(node, field, None)
        if not body:
            continue
        probed, is_due = [], in_function
        for statement in body:
            is_text = type(statement) is _ast.Expr and type(statement.value) is _ast.Constant
            if is_due and not (is_text and statement is body[0]):  # a docstring must stay first
                probed.append(_probe(statement, mark))
                is_due = False
            probed.append(statement)
            if hasattr(statement, "body") or hasattr(statement, "cases"):
                _add_probes(statement, mark, in_function)
                is_due = in_function and not isinstance(statement, _FUNCTIONS)
        if is_due and len(body) == 1 and not hasattr(body[0], "body") and not hasattr(body[0], "cases"):
            probed.append(_probe(body[0], mark))
        setattr(node, field, probed)


def _probe(statement: Any, mark: str) -> Any:
    line = min([statement.lineno, *(one.lineno for one in getattr(statement, "decorator_list", ()))])
    place: Any = {"lineno": line, "end_lineno": line, "col_offset": 0, "end_col_offset": 0}
    hits = _ast.Name(NAME, _ast.Load(), **place)
    return _ast.Expr(_ast.Attribute(hits, f"{line}@{mark}", _ast.Load(), **place), **place)
