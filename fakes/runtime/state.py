"""What stands behind one fake: it decides how each member is read, set and called."""

from __future__ import annotations

import ast
import copy
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from unittest.mock import Mock, NonCallableMock, call

from ..interface.accessors import is_accessor
from ..interface.functions import returns_nothing
from ..interface.lookup import suggest
from ..interface.model import MOCK_SETTINGS, PROTOCOL_METHODS, Interface, Kind, Member, is_special
from ..interface.reader import merge
from ..sources import Class
from .catalog import Catalog, is_foreign, loaded_class
from .errors import UnsetValue
from .methods import Behaviour, FakeAsyncMethod, FakeMethod, call_signature, fake_method

_CALL_RECORD = ("mock_calls", "method_calls", "assert_has_calls")


@dataclass(eq=False)
class State:
    """Values live in the fake's own `__dict__`, so reading one that is set never comes here."""

    catalog: Catalog
    interface: Interface
    live: type | None
    real: bool | frozenset[str]
    build: Callable[[State], Any]
    parent: tuple[State, Member] | None = None
    fake: Any = None
    absent: set[str] = field(default_factory=set)
    children: list[State] = field(default_factory=list)
    _recorder: NonCallableMock | None = None

    @property
    def recorder(self) -> NonCallableMock:
        if self._recorder is None:
            self._recorder = NonCallableMock(name=self.interface.name)
        return self._recorder

    def read(self, name: str) -> Any:
        __tracebackhide__ = True
        member = self.interface.members.get(name)
        if name in self.absent:
            raise AttributeError(f"{name!r} was deleted from this fake of {self.interface.name}")
        if member is None:
            return self._read_unlisted(name)
        if is_special(name) and name not in PROTOCOL_METHODS and (member.is_method or not member.live):
            raise AttributeError(name)
        if member.kind is Kind.PROPERTY and self._runs_for_real(member):
            return self._run_real(member)  # not kept: it follows the fields that it reads
        value = self._method(member) if member.is_method else self._initial_value(member)
        return vars(self.fake).setdefault(name, value)

    def _read_unlisted(self, name: str) -> Any:
        __tracebackhide__ = True
        if name in _CALL_RECORD:
            return getattr(self.recorder, name)
        if name == "reset_mock":
            return self.reset
        if self.interface.open_because and not is_special(name):
            why = "; ".join(self.interface.open_because)
            raise self._unset(name, f"is not in its source, but may exist: {why}", "=...")
        raise self._no_such_member(name)

    def write(self, name: str, value: Any) -> None:
        __tracebackhide__ = True
        member = self.interface.members.get(name)
        if member is None and not self.interface.open_because and name not in vars(self.fake):
            raise self._no_such_member(name)
        self.absent.discard(name)
        if member and member.is_method and not isinstance(value, FakeMethod | FakeAsyncMethod):
            method = self._method(member)
            if inspect.isroutine(value) or isinstance(value, partial | Mock):
                method.side_effect = value
            elif name == "__iter__":
                method.side_effect = partial(iter, value)
            else:
                method.return_value = value
            value = method
        vars(self.fake)[name] = value

    def delete(self, name: str) -> None:
        if name in self.absent or (name not in self.interface.members and not self.interface.open_because):
            raise self._no_such_member(name)
        vars(self.fake).pop(name, None)
        self.absent.add(name)

    def configure(self, key: str, value: Any) -> None:
        """Set `name`, or `name__inner` (also spelled `name.inner`) on what the member holds or returns."""
        __tracebackhide__ = True
        members = self.interface.members
        member, rest = self.interface.enclosing(key)
        if key in members or member is None:
            if key not in members and not is_special(key) and ("." in key or "__" in key.strip("_")):
                raise self._no_such_member(key.replace(".", "__").rpartition("__")[0])
            if self.interface.open_because and (meant := self.interface.misspelt(key)):
                raise AttributeError(
                    f"The source of {self.interface.dotted} has no member {key!r}. Did you mean {meant}? "
                    f"If instances do have it, assign it once the fake is built: fake.{key} = ..."
                )
            self.write(key, value)
            return
        if member.is_method:
            method = getattr(self.fake, member.name)
            if rest in MOCK_SETTINGS:
                setattr(method, rest, value)
                return
        inner = next((child for child in self.children if child.parent and child.parent[1] is member), None)
        if member.name in vars(self.fake) and not member.is_method and inner is None:
            raise TypeError(f"{member.name} is given twice: as a whole, and through {key}. Keep one of them.")
        if inner is None:
            inner = self._nested(member)
            self.write(member.name, inner.fake)
        inner.configure(rest, value)

    def reset(self) -> None:
        """Forget the calls, and keep the values."""
        self.recorder.reset_mock()
        for value in vars(self.fake).values():
            if isinstance(value, FakeMethod | FakeAsyncMethod):
                value.reset_mock()
        for child in self.children:
            child.reset()

    def _initial_value(self, member: Member) -> Any:
        __tracebackhide__ = True
        if member.kind is Kind.ATTRIBUTE and not member.assignments:
            if member.live and not hasattr(type(member.live.value), "__get__"):
                value = member.live.value
                return copy.copy(value) if isinstance(value, list | dict | set) else value
            if member.constant:
                return ast.literal_eval(member.constant)
        inference = self.catalog.inference
        held, cls = inference.held(self.interface, member), inference.nested_class(self.interface, member)
        if cls is None or is_foreign(cls, self.interface):
            raise self._unset(member.name, "has no value", "=...")
        if held.optional or held.others or held.unknown:  # a fake would be a guess, and would pick the truthy branch
            other = "None" if held.optional else "something else"
            raise self._unset(member.name, f"may be {other} or a {cls.node.name}", "=...", "__<member>=...")
        return self._nested(member).fake

    def _nested(self, member: Member) -> State:
        __tracebackhide__ = True
        cls = self.catalog.inference.nested_class(self.interface, member)
        if cls is None:
            options = [option.dotted for option in self.catalog.inference.held(self.interface, member).classes]
            seen = f"may be any of {', '.join(options)}" if len(options) > 1 else "is of no class that can be faked"
            raise self._unset(member.name, f"{seen}, going by its source", "=autospec(TheClass, ...)")
        live = loaded_class(cls) if self.live else None
        interface = self.catalog.imported(live) if live else self.catalog.interfaces.of(cls)
        child = State(self.catalog, interface, live, self.real is True, self.build, parent=(self, member))
        self.build(child)
        self.children.append(child)
        return child

    def _method(self, member: Member) -> Mock:
        def unconfigured(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            if self._runs_for_real(member):
                return self._run_real(member, *args, **kwargs)
            if member.routine and returns_nothing(member.routine.node):
                return None
            raise self._unset(member.name, "was called, but has no result", "=<result or function>")

        label = f"{self.interface.name}.{member.name}"
        record = partial(self._record, member.name)
        behaviour = Behaviour(label, call_signature(member), record, unconfigured, lambda: self._nested(member).fake)
        return fake_method(member, behaviour)

    def _record(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        entry = type(call)((name, args, kwargs))
        self.recorder.mock_calls.append(entry)
        if "()" not in name and not is_special(name):
            self.recorder.method_calls.append(entry)
        if self.parent:
            parent, member = self.parent
            parent._record(f"{member.name}{'()' * member.is_method}.{name}", args, kwargs)

    def _runs_for_real(self, member: Member) -> bool:
        return is_accessor(self.interface, member) if self.real is True else member.name in (self.real or ())

    def _run_real(self, member: Member, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        if member.live:
            found = member.live.value.__get__(self.fake, self.live)
            return found(*args, **kwargs) if member.is_method else found
        try:
            return self.catalog.real_code.bind(member, self.fake, partial(_Inherited, self))(*args, **kwargs)
        except ImportError as error:
            raise self._unset(member.name, f"cannot run for real here ({error})", "=...") from error

    def _unset(self, name: str, problem: str, *endings: str) -> UnsetValue:
        keyword, root = name, self
        while root.parent:
            root, member = root.parent
            keyword = f"{member.name}__{keyword}"
        target = root.interface.name if root.live else f'"{root.interface.dotted}"'
        lines = "\n  or\n".join(f"    autospec({target}, {keyword}{ending})" for ending in endings)
        return UnsetValue(f"{self.interface.name}.{name} {problem}. Add it where the fake is built:\n{lines}")

    def _no_such_member(self, name: str) -> AttributeError:
        hint = "" if is_special(name) else suggest(name, (n for n in self.interface.members if not is_special(n)))
        if self.parent:
            hint = f"{hint} If {self.parent[1].name} holds a subclass, give it autospec(TheSubclass).".strip()
        return AttributeError(f"The real {self.interface.dotted} has no member {name!r}. {hint}".strip())


class _Inherited:
    """`super()` inside a real method that was compiled from source."""

    def __init__(self, state: State, cls: Class) -> None:
        assert state.interface.cls
        layers = state.catalog.interfaces.layers(state.interface.cls)
        after = layers[[layer.cls for layer in layers].index(cls) + 1 :]
        self.__state, self.__members = state, merge(state.interface.dotted, after, None).members

    def __getattr__(self, name: str) -> Any:
        member = self.__members.get(name)
        if member is None or member.routine is None:
            raise self.__state._unset(name, "needs code of a base class that has no source", "=...")
        run = partial(self.__state._run_real, replace(member, live=None))
        return run if member.is_method else run()
