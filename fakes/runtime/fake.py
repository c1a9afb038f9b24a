"""`autospec`, and the object that it returns."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any, get_origin

from ..interface.lookup import suggest
from ..interface.model import PROTOCOL_METHODS, Interface, Kind, is_special
from ..sources import Class
from .catalog import current_catalog, loaded_class

if TYPE_CHECKING:
    from .state import State


def autospec(target: type | str, /, *, real: bool | Iterable[str] = False, **values: Any) -> Any:
    """A fake instance of a class, or of a dotted name whose module is read and not imported.

    It has exactly the real members, checks and records calls, and raises `UnsetValue` where it was told nothing.

    `values` gives attributes and properties their values, and methods their results (or a function to call).
    `pool__page_size=64` reaches into a nested fake. `real=True` runs the real accessors against those values, and
    `real=["name", ...]` the members named.
    """
    from .state import State  # it loads `unittest.mock` and so `asyncio`, which is most of this package's start-up

    __tracebackhide__ = True
    catalog = current_catalog()
    target = get_origin(target) or target
    if isinstance(target, str):
        interface, live = catalog.named(target), None
    elif isinstance(target, type):
        interface, live = catalog.imported(target), target
    else:
        raise TypeError(f"autospec takes a class or its dotted name, not an instance of {type(target).__name__}.")
    state = State(catalog, interface, live, _real_members(interface, real), _build)
    fake = _build(state)
    for key in sorted(values, key=len):  # a member before what is inside it
        state.configure(key, values[key])
    return fake


def _real_members(interface: Interface, real: bool | Iterable[str]) -> bool | frozenset[str]:
    if isinstance(real, bool):
        return real
    names = frozenset([real] if isinstance(real, str) else real)
    runnable = [name for name, m in interface.members.items() if m.kind is not Kind.ATTRIBUTE and (m.routine or m.live)]
    for name in sorted(names.difference(runnable)):
        problem = f"The real {interface.dotted} has no method or property {name!r} to run."
        raise AttributeError(f"{problem} {suggest(name, runnable)}".strip())
    return names


class Fake:
    __slots__ = ("__dict__", "__weakref__", "_suitegate_state")
    _suitegate_state: State

    def __getattr__(self, name: str) -> Any:
        __tracebackhide__ = True
        return self._suitegate_state.read(name)

    def __setattr__(self, name: str, value: Any) -> None:
        __tracebackhide__ = True
        self._suitegate_state.write(name, value)

    def __delattr__(self, name: str) -> None:
        self._suitegate_state.delete(name)

    @property
    def __class__(self) -> type:  # pyright: ignore[reportIncompatibleMethodOverride]
        """`isinstance` takes the fake for the real class, or for the nearest of its bases that is imported."""
        state = self._suitegate_state
        if state.live or state.interface.cls is None:
            return state.live or type(self)
        bases = [base for base in state.catalog.sources.mro(state.interface.cls) if isinstance(base, Class)]
        return next(filter(None, map(loaded_class, bases)), type(self))

    def __dir__(self) -> list[str]:
        state = self._suitegate_state
        return [
            name for name in state.interface.members | vars(self) if not is_special(name) and name not in state.absent
        ]

    def __repr__(self) -> str:
        return f"<fake {self._suitegate_state.interface.dotted}>"

    def __copy__(self) -> Fake:
        state = self._suitegate_state
        twin = _build(replace(state, absent=set(state.absent), children=list(state.children)))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Fake:
        """Values are copied. Methods already in use are shared, with their results and their record of calls."""
        twin = memo[id(self)] = self.__copy__()
        members = self._suitegate_state.interface.members
        for name, value in vars(self).items():
            if not (name in members and members[name].is_method):
                vars(twin)[name] = copy.deepcopy(value, memo)
        return twin


def _build(state: State) -> Fake:
    members = state.interface.members
    protocols = frozenset(name for name in PROTOCOL_METHODS & members.keys() if members[name].is_method)
    state.fake = _fake_type(state.interface.name, protocols)()
    object.__setattr__(state.fake, "_suitegate_state", state)
    return state.fake


@cache
def _fake_type(name: str, protocols: frozenset[str]) -> type[Fake]:
    """Python looks special methods up on the type, so each set of them needs a type of its own."""
    return type(f"Fake{name}", (Fake,), {"__slots__": (), **{method: _forward(method) for method in protocols}})


def _forward(name: str) -> Any:
    def method_of(fake: Fake) -> Callable[..., Any]:
        return vars(fake)[name] if name in vars(fake) else fake._suitegate_state.read(name)

    return property(method_of)
