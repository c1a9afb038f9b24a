"""What every kind of repair may look at."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ...depgraph.python.syntax import Function
from ..drift.faults import Fault, Place
from ..drift.interpreter.program import TEST_SIDE, Program
from ..drift.real_members import imported_files, real_member
from ..interface.model import Interface
from ..interface.reader import Interfaces
from ..sources import Class
from .editing import File, NeedsAPerson
from .renames import History


class Context:
    """`program` has the repairs made so far."""

    def __init__(self, program: Program, interfaces: Interfaces, history: History, tests: list[str]) -> None:
        self.program = program
        self.interfaces = interfaces
        self.sources = interfaces.sources
        self.history = history
        self.tests = tests

    def is_test_code(self, path: str) -> bool:
        return path in self.tests or bool(TEST_SIDE.search(path))

    def file(self, path: str) -> File:
        if not self.is_test_code(path) or path in self.program.snapshot.linked:
            raise NeedsAPerson(f"{path} is no test code of its own to edit")
        return File(path, self.program.text(path))

    def spelling(self, name: str) -> Iterator[str]:
        """The files of real code that hold a word."""
        self.program.read_everything()
        word = name.encode()
        for path in self.program.snapshot.files:
            if path.endswith(".py") and word in self.program.text(path) and not self.is_test_code(path):
                yield path

    def hints(self, fault: Fault) -> list[str]:
        return [place.path for place in (fault.real, *reversed(fault.chain)) if place]

    def real_place(self, fault: Fault) -> Place | None:
        """Where the real counterpart of what is missing is defined."""
        if fault.real:
            return fault.real
        name = fault.member if fault.rule != "signature-mismatch" else fault.subject.rpartition(".")[2]
        defines = re.compile(rb"(?:self\.|def |\n    )%s\b\s*[:=(]" % re.escape(name.encode()))
        paths = [path for path in self.spelling(name) if defines.search(self.program.text(path))]
        chain = [place.path for place in reversed(fault.chain)]
        imported = [found for path in chain for found in imported_files(self.program, path)]
        near = [path for path in (*chain, *imported, *self.history.changed) if path in paths]
        # Of equally likely classes the nearest wins. Among distant ones, a tie is no answer.
        first, last = (real_member(self.program, fault, [*near, *far]) for far in (paths[:40], paths[39::-1]))
        return first if first == last else None

    def real_class(self, fault: Fault) -> Interface | None:
        """A class that was only guessed counts if it has most of the fake's members."""
        if (place := self.real_place(fault)) is None:
            return None
        module = self.sources.at(place.path)
        for node in module.tree.body:
            if isinstance(node, ast.ClassDef) and node.lineno <= place.line <= (node.end_lineno or 0):
                interface = self.interfaces.of(Class(module, node, node.name))
                public = [name for name in fault.has if name[0] != "_"]
                shared = sum(name in interface.members for name in public)
                return (
                    interface
                    if fault.real or 2 * shared >= (min(4, len(public)) if interface.open_because else len(public))
                    else None
                )
        return None

    def real_function(self, fault: Fault) -> Function | None:
        place = self.real_place(fault)
        nodes = ast.walk(self.program.source(place.path).tree) if place else ()
        return next(
            (node for node in nodes if isinstance(node, Function) and place and node.lineno == place.line), None
        )
