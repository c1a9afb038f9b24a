"""Starting a test file as its runner would: the module, then each test with its set-up."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from ...depgraph.python.syntax import is_main_guard
from . import fixtures
from .faults import Examination, Fault
from .interpreter import attributes, calls, functions, modules, operators, statements, syntax
from .interpreter.heap import Delta
from .interpreter.machine import Exit, Machine, OutOfSteps
from .interpreter.program import Program, Reader
from .interpreter.values import MISSING, OPEN, UNKNOWN, Args, Class, Function, Mark, Obj, Value, class_slot, join, same
from .interpreter.wiring import Interpreter
from .models import containers, patches, testcase

STEPS_PER_FILE = 400_000


def examine(program: Program, test: str, only: Collection[str] | None = None) -> Examination:
    """With `only`, the module and those of its entries are followed, and no others."""
    reader = Reader(program, test)
    session = Session(Interpreter(reader), test, only)
    if error := reader.source(test).error:
        session.incomplete = error
    else:
        session.run()
    lookups = [(dotted, importer, paths) for (dotted, importer), paths in reader.modules.items()]
    m = session.m
    unseen = {name for function in m.passed_over - m.seen for name in syntax.attribute_names(function)}
    faults = _distinct([*m.faults, *(fault for function, fault in m.unless_called if function not in m.called)])
    return Examination(
        faults=faults,
        uses=m.uses,
        may_use=sorted(unseen),
        entries=session.entries,
        incomplete=session.incomplete,
        files=reader.files,
        modules=lookups,
    )


def _distinct(faults: list[Fault]) -> list[Fault]:
    """For each fault and each place where its fake is built, the most certain and most direct way to it."""
    best = {}
    for fault in sorted(faults, key=lambda fault: (fault.doubt > 0, fault.unlikely, len(fault.chain))):
        best.setdefault((fault.key, fault.built or fault.chain[-1]), fault)
    return list(best.values())


def _is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and is_main_guard(node)


class Session:
    def __init__(self, m: Machine, test: str, only: Collection[str] | None = None) -> None:
        self.m = m
        self.only = only
        self.space = modules.space_at(m, test)
        self.body = m.source_of(self.space).tree.body
        self.entries: list[str] = []
        self.incomplete: str | None = None
        self.spent = 0

    def run(self) -> None:
        m = self.m
        m.stack.append(modules.module_frame(m, self.space))
        conftests = [modules.space_at(m, path) for path in fixtures.conftests(m, self.space.path or "")]
        with self._attempt("<module>", keep=True):
            for space in conftests:
                modules.load_helper(m, space)
        for node in self.body:
            if not _is_main_guard(node):
                with self._attempt("<module>", keep=True):
                    m.run([node])
        m.heap.start_tests()
        self.fixtures = [found for space in (*conftests, self.space) for found in fixtures.declared(m, space)]
        declared = self.space.slots.get("pytestmark", ())
        self.marks = [mark for mark in (declared, *containers.elements(m, declared)[0]) if type(mark) is Mark]
        with self._attempt("setUpModule"):
            for name in ("setUpModule", "setup_module"):
                self._call_if_defined(self.space.slots.get(name))
            self._run_tests()
        self._run_script()
        self._run_leftovers()

    @contextmanager
    def _attempt(self, name: str, keep: bool = False) -> Iterator[None]:
        """Follow one entry, and unless it is to be kept, undo what it did."""
        m = self.m
        moment = None if keep else m.heap.now()
        saved = m.entry, m.unsure, set(m.blind_writes), list(m.parked), m.frame.line
        m.entry, m.steps, m.patience = name, 0, 0
        if name not in self.entries:
            self.entries.append(name)
        try:
            yield
        except Exit:
            m.unsure = True
        except (OutOfSteps, RecursionError):
            m.unsure = True
            self.incomplete = self.incomplete or f"{name} is too long to follow to its end"
        self.spent += m.steps
        m.steps = 0
        if moment:
            self._keep_shared(m.heap.rewind(moment))
            m.entry, m.unsure, m.blind_writes, m.parked, m.frame.line = saved
        else:
            m.unsure |= bool(m.parked)
            m.parked = []

    def _passes_over(self, name: str) -> bool:
        return self.only is not None and not any(name in (entry, entry.partition(".")[0]) for entry in self.only)

    def _keep_shared(self, written: Delta) -> None:
        """What one test leaves on a fake that outlives it, a later test may or may not find."""
        for (table, key), value in written.items():
            is_fake = (type(table) is Obj and table.fake) or (type(table) is Class and table.test_side)
            if is_fake and not same(old := table.slots.get(key, MISSING), value):
                self.m.heap.write(table, key, join(old, UNKNOWN))

    def _call_if_defined(self, callee: Value) -> None:
        if callee is not None and callee is not MISSING and callee is not UNKNOWN:
            functions.resume(self.m, calls.call(self.m, callee, Args(more_positional=True)))

    def _run_tests(self) -> None:
        self.m.frame.line = 0
        for name, value in list(self.space.slots.items()):
            if type(name) is not str:
                continue
            if type(value) is Function and name.startswith("test") and not fixtures.is_fixture(value):
                self._run_test(name, value, None)
            elif type(value) is Class and (name.startswith("Test") or testcase.is_case(value)):
                self._run_class(value)

    def _run_class(self, cls: Class) -> None:
        m = self.m
        names = dict.fromkeys(name for base in cls.mro for name in base.slots if type(name) is str)
        tests = {name: attributes.class_member(m, cls, name) for name in names if name.startswith("test")}
        if not tests or ("__init__" in names and not testcase.is_case(cls)) or self._passes_over(cls.name):
            return
        with self._attempt(cls.name):
            marks = [mark for base in cls.mro for mark in base.marks]
            # A base that only its subclasses complete is often collected too, and skips itself in its own way.
            m.unsure |= self._is_skipped(marks + self.marks) or cls.slots.get("__test__") is False
            for name in ("setUpClass", "setup_class"):
                if name in names:
                    self._call_if_defined(attributes.lookup(m, cls, name))
            for name, test in tests.items():
                if type(test) is Function and not fixtures.is_fixture(test):
                    self._run_test(f"{cls.name}.{name}", test, cls)

    def _is_skipped(self, marks: list[Mark]) -> bool:
        def applies(mark: Mark) -> bool:
            if mark.name in ("skipif", "skipunless"):
                return operators.truth(self.m, mark.args.get(0, "condition", UNKNOWN)) is (mark.name == "skipif")
            return mark.name == "skip"

        return any(map(applies, marks))

    def _run_test(self, name: str, test: Function, cls: Class | None) -> None:
        if self._passes_over(name):
            return
        m = self.m
        inherited = [mark for base in (cls.mro if cls else []) for mark in base.marks]
        marks = test.marks + inherited + self.marks
        seen = -1
        for parameters in fixtures.cases(m, marks):
            if self.spent > STEPS_PER_FILE:
                self.incomplete = self.incomplete or f"the tests from {name} on are past the limit for one file"
                return
            if len(m.seen) == seen:
                return  # the last parameters led nowhere new
            seen = len(m.seen)
            with self._attempt(name):
                m.unsure |= self._is_skipped(marks) or test.loose
                instance = Obj(m.heap.clock, {OPEN: True}, cls, cls.site) if cls else None
                request = fixtures.Request(m, self.fixtures + self._fixtures_of(cls), instance, parameters)
                request.start(marks)
                self._set_up(instance)
                wanted = fixtures.wanted_names(test, skipped=int(cls is not None))
                is_case = cls is not None and testcase.is_case(cls)
                named = {} if is_case else {name: request.value(name) for name in wanted[patches.injected(inherited) :]}
                args = Args([instance] if cls else [], named, more_named=is_case)
                self._start(test, args, inherited)

    def _start(self, test: Function, args: Args, inherited: list[Mark]) -> None:
        m = self.m
        m.call_patched(test.marks + inherited, args, lambda given: functions.start(m, test, given))

    def _set_up(self, instance: Obj | None) -> None:
        if instance is None:
            return self._call_if_defined(self.space.slots.get("setup_function"))
        for name in ("setUp", "asyncSetUp", "setup_method"):
            if class_slot(instance.cls, name) is not MISSING:
                self._call_if_defined(attributes.lookup(self.m, instance, name))
        return None

    def _fixtures_of(self, cls: Class | None) -> list[Function]:
        bases = reversed(cls.mro) if cls else []
        members = (functions.force(self.m, value) for base in bases for value in list(base.slots.values()))
        return (
            [member for member in members if fixtures.is_fixture(member)] if cls and not testcase.is_case(cls) else []
        )

    def _run_script(self) -> None:
        for node in () if self._passes_over("__main__") else filter(_is_main_guard, self.body):
            assert isinstance(node, ast.If)
            with self._attempt("__main__"):
                # Under pytest this block does not run, so it is certain only in a file with no other entry.
                self.m.unsure |= bool({*self.entries} - {"<module>", "setUpModule", "__main__"})
                statements.run(self.m, node.body)

    def _run_leftovers(self) -> None:
        """Functions that no test was seen to call, such as a benchmark's, may still run."""
        m = self.m
        for node in self.body:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node not in m.seen:
                if self.spent > STEPS_PER_FILE:
                    return
                if not self._passes_over(node.name):
                    self._run_leftover(node)

    def _run_leftover(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        m = self.m
        with self._attempt(node.name):
            m.unsure = True
            function = functions.plain(m, node)
            # A test that its decorators hid from us still gets its fixtures.
            wanted = fixtures.wanted_names(function, skipped=0) if node.name.startswith("test") else []
            request = fixtures.Request(m, self.fixtures, None, {})
            functions.start(m, function, Args([], {name: request.value(name) for name in wanted}, True, True))
