"""The members of `unittest.TestCase`, and the like from pytest and `contextlib`, that change what a test does."""

from __future__ import annotations

from ..interpreter import exceptions
from ..interpreter.exceptions import Catching
from ..interpreter.machine import Handler, Machine, Model, Native
from ..interpreter.values import MISSING, UNKNOWN, Args, Class, Obj, Value


def is_case(cls: Class) -> bool:
    return any(name.endswith("TestCase") for name in cls.outside)


def member(case: Obj, name: str) -> Value:
    if name.startswith("assertRaises"):
        return Native(lambda m, args: raises(m, args, callable_at=1 if name == "assertRaises" else 2))
    if name == "skipTest":
        return Native(lambda m, args: exceptions.skip(m))
    if name in ("enterContext", "enterAsyncContext"):
        return Native(lambda m, args: exceptions.enter(m, args.get(0))[0])
    if name.startswith(("assert", "add")) or name in ("subTest", "fail"):
        return Native(lambda m, args: Model())
    return MISSING


def raises(m: Machine, args: Args, callable_at: int = 1) -> Value:
    handler = Handler(exceptions.class_names(args.get(0, "expected_exception")), expects=True)
    if len(args.positional) <= callable_at:
        return Catching(handler)
    exceptions.protect(m, lambda: m.call(args.get(callable_at), args.drop(callable_at + 1)), [(handler, lambda: None)])
    return UNKNOWN


def suppress(m: Machine, args: Args) -> Value:
    return Catching(Handler(exceptions.class_names(tuple(args.positional))))


class ExitStack(Model):
    def __init__(self) -> None:
        self.undos: list[exceptions.Undo] = []

    def attribute(self, machine: Machine, name: str) -> Value:
        def enter_context(m: Machine, args: Args) -> Value:
            value, undo = exceptions.enter(m, args.get(0))
            m.unsure |= type(args.get(0)) is Catching
            self.undos.append(undo)
            return value

        if name in ("enter_context", "enter_async_context"):
            return Native(enter_context)
        return Native(lambda m, args: self.close() if name == "close" else None)

    def enter(self, machine: Machine) -> tuple[Value, exceptions.Undo]:
        return self, self.close

    def close(self) -> None:
        while self.undos:
            if undo := self.undos.pop():
                undo()
