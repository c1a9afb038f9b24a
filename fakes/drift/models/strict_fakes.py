"""What `autospec` and generated fakes have in common: they hold what the test gave, and refuse to guess the rest."""

from __future__ import annotations

from abc import abstractmethod

from ..faults import Fault, Place
from ..interpreter.machine import Machine, Native, StrictFake
from ..interpreter.values import (
    ESCAPED,
    MISSING,
    OPEN,
    UNKNOWN,
    Args,
    Bound,
    Choice,
    Class,
    Function,
    Mock,
    Obj,
    Unknown,
    Value,
)

CALL_RECORD = ("mock_calls", "method_calls", "assert_has_calls", "reset_mock")


class Strict(StrictFake):
    """One fake. `prefix` is how a keyword of the outermost fake reaches it, such as `pool__`."""

    def __init__(self, m: Machine, cls: Class, label: str, parent: Strict | None = None, name: str = "") -> None:
        born, site = (parent.obj.born, parent.obj.site) if parent else (m.heap.clock, m.site)
        self.obj = Obj(born, {}, cls, site, label, strict=self)
        self.root: Strict = parent.root if parent else self
        self.prefix: str = f"{parent.prefix}{name}__" if parent else ""
        self._methods: dict[str, Mock] = {}
        self._nested: dict[str, Strict | None] = {}

    @abstractmethod
    def is_method(self, m: Machine, name: str) -> bool: ...

    @abstractmethod
    def checked_against(self, m: Machine, name: str) -> Value:
        """The function whose signature calls must fit, or MISSING."""

    @abstractmethod
    def call_unset(self, m: Machine, name: str, args: Args) -> Value:
        """A method is called, and the test gave it no result."""

    @abstractmethod
    def read_unset(self, m: Machine, obj: Obj, name: str) -> Value: ...

    @abstractmethod
    def make_nested(self, m: Machine, name: str) -> Strict | None: ...

    def nested(self, m: Machine, name: str) -> Value:
        if name not in self._nested:
            self._nested[name] = self.make_nested(m, name)
        inner = self._nested[name]
        return inner.obj if inner else UNKNOWN

    def read(self, m: Machine, obj: Obj, name: str) -> Value:
        if name in m.blind_writes or OPEN in obj.slots:
            return UNKNOWN
        if self.is_method(m, name):
            if name not in self._methods:
                self._methods[name] = self._method(m, name, obj.born)
            return self._methods[name]
        if name == "__dict__":
            m.heap.write(obj, OPEN, True)
        return UNKNOWN if name.startswith("__") or name in CALL_RECORD else self.read_unset(m, obj, name)

    def write(self, m: Machine, obj: Obj, name: str, value: Value) -> None:
        if value is MISSING:
            m.heap.write(obj, OPEN, True)
        elif self.is_method(m, name) and type(value) not in (Unknown, Choice):
            method = self._method(m, name, m.heap.clock)
            method.slots["side_effect" if type(value) in (Function, Bound, Mock) else "return_value"] = value
            value = method
        m.heap.write(obj, name, value)

    def assign(self, m: Machine, obj: Obj, name: str, value: Value) -> None:
        self.write(m, obj, name, value)

    def configure(self, m: Machine, args: Args) -> Obj:
        for key in sorted(args.named, key=len):
            self._give(m, key.replace(".", "__"), args.named[key])
        if args.more_named:
            m.heap.write(self.obj, OPEN, True)
        return self.obj

    def _give(self, m: Machine, key: str, value: Value) -> None:
        name, rest = self.split(m, key)
        m.note_use(self.obj, name, given=not rest)
        if not rest:
            self.write(m, self.obj, name, value)
        elif self.is_method(m, name):
            self.write(m, self.obj, name, UNKNOWN)
        else:
            m.heap.write(self.obj, name, self.nested(m, name))
            if inner := self._nested[name]:
                inner._give(m, rest, value)
            else:
                for part in rest.split("__"):
                    m.note_use(self.obj, part, given=True)

    def split(self, m: Machine, key: str) -> tuple[str, str]:
        """`pool__size` is `size` inside `pool`."""
        name, _, rest = key.partition("__")
        return (name, rest) if name and rest and not name.endswith("_") else (key, "")

    def _method(self, m: Machine, name: str, born: int) -> Mock:
        spec = self.checked_against(m, name)
        mock = Mock(born, {}, self.obj.site, f"{self.obj.fake}.{name}", spec, autospec=spec is not MISSING)
        mock.unconfigured = Native(lambda m, args: self.call_unset(m, name, args))
        return mock

    def unset(self, m: Machine, name: str, real: Place | None = None) -> Value:
        """Report the AssertionError that asks for a value."""
        keyword, label = self.prefix + name, str(self.root.obj.fake)
        user = m.frame.function.name if m.frame.function else "the module"
        use = "calls" if self.is_method(m, name) else "reads"
        fault = Fault(
            rule="unset-value",
            subject=label,
            member=keyword,
            message=f"{label} was given no `{keyword}`, which {user} {use}",
            fix=f"Give `{keyword}=...` where the fake is built.",
            built=Place(*self.obj.site, f"the fake is built: {label}"),
            real=real,
        )
        m.report(fault, "AssertionError", int(ESCAPED in self.obj.slots or ESCAPED in self.root.obj.slots))
        return UNKNOWN


def class_at(m: Machine, space: Value, qualname: str) -> Class | None:
    first, *rest = qualname.split(".")
    found = m.module_member(space, first)
    for part in rest:
        found = getattr(found, "slots", {}).get(part)
    return found if type(found) is Class else None
