"""What every generated fake is built on. It is copied into each, at 88 columns."""

from __future__ import annotations

import copy
import inspect
import sys
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar
from unittest import mock

_DEFAULT: Any = ...  # stands for a default that only the real code can compute


def _unset(fake: str, name: str, why: str = "has no value") -> AssertionError:
    """No AttributeError, or `hasattr` would take the member for an absent one."""
    line = f"{fake}({name}=...)"
    return AssertionError(f"{name} {why}. Add it where the fake is built:\n    {line}")


def _loaded(dotted: str) -> Any:
    module, _, name = dotted.rpartition(".")
    return getattr(sys.modules.get(module), name, None)


def _is_method(member: Any) -> bool:
    return inspect.isfunction(getattr(member, "__func__", member))


class _Method(mock.Mock):
    """A mock of a bound method that refuses calls with the wrong signature."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        inspect.signature(self).bind(*args, **kwargs)
        self.shared_calls.append(type(mock.call)((self.__name__, args, kwargs)))
        return super().__call__(*args, **kwargs)

    def _get_child_mock(self, **_: Any) -> Any:
        raise AssertionError(f"{self.__name__} has no return_value. Assign one first.")


class _AsyncMethod(mock.AsyncMock, _Method):
    pass


def _recording(name: str, method: Any, calls: list[Any]) -> Any:
    kind: Any = _AsyncMethod if inspect.iscoroutinefunction(method) else _Method
    made = kind(spec=SimpleNamespace(__call__=method), wraps=method, name=name)
    signature = inspect.signature(method)
    made.__dict__.update(__name__=name, __signature__=signature, shared_calls=calls)
    return made


class _Fake:
    """Keywords give members their values; `pool__size=1` reaches a nested fake.

    A method takes its result, or a function to call. Methods are mocks.
    """

    _fake_of: ClassVar[list[str]] = []  # the real class, then its bases
    _fake_open: ClassVar[list[str]] = []  # why the real class may have more members
    _fake_nested: ClassVar[dict[str, str]] = {}
    _fake_defaults: ClassVar[dict[str, Any]] = {}
    mock_calls: list[Any]

    def __init__(self, /, **values: Any) -> None:
        vars(self).update(copy.deepcopy(self._fake_defaults))
        for key in sorted(values, key=len):
            self._fake_give(key, values[key])

    def _fake_give(self, key: str, value: Any) -> None:
        for name, nested in self._fake_nested.items():
            if key.startswith(f"{name}__"):
                if name not in vars(self):
                    vars(self)[name] = globals()[nested]()
                vars(self)[name]._fake_give(key.removeprefix(f"{name}__"), value)
                return
        setattr(self, key, value)

    def _fake_type_of(self, name: str) -> str | None:
        declared = map(inspect.get_annotations, type(self).__mro__)
        return next((types[name] for types in declared if name in types), None)

    def _fake_refusal(self, name: str) -> AttributeError:
        problem = f"{type(self).__name__} has no member {name!r}."
        remedy = "Regenerate it, or annotate a member of your own in its subclass."
        return AttributeError(f"{problem} {remedy}")

    def _fake_missing(self, name: str) -> Any:
        declared = self._fake_type_of(name)
        if name == "mock_calls":
            return []
        if declared and declared == self._fake_nested.get(name):
            return globals()[declared]()
        if declared:
            raise _unset(type(self).__name__, name)
        if self._fake_open and not name.startswith("__"):
            why = f"may exist, as {'; '.join(self._fake_open)}"
            raise _unset(type(self).__name__, name, why)
        raise self._fake_refusal(name)

    if not TYPE_CHECKING:  # a type checker would accept any name, seeing these

        def __getattribute__(self, name: str) -> Any:
            values = object.__getattribute__(self, "__dict__")
            if name in values:
                return values[name]
            if name == "__class__":  # for `isinstance`
                return next(filter(None, map(_loaded, self._fake_of)), type(self))
            if not hasattr(type(self), name) and name != "__dict__":
                return values.setdefault(name, self._fake_missing(name))
            value = object.__getattribute__(self, name)
            if name.startswith(("__", "_fake_")):
                return value
            if _is_method(inspect.getattr_static(type(self), name)):
                value = values[name] = _recording(name, value, self.mock_calls)
            return value

        def __setattr__(self, name: str, value: Any) -> None:
            known = hasattr(type(self), name) or self._fake_type_of(name)
            if not known and not self._fake_open:
                raise self._fake_refusal(name)
            found = [vars(base).get(name) for base in type(self).__mro__]
            method = next(filter(_is_method, found), None)
            if method and not isinstance(value, _Method):
                bound = method.__get__(self, type(self))
                given, value = value, _recording(name, bound, self.mock_calls)
                runs = inspect.isroutine(given) or isinstance(given, mock.Mock)
                setattr(value, "side_effect" if runs else "return_value", given)
                if name.startswith("__"):  # Python looks these up on the type
                    forward = property(lambda fake: vars(fake)[name])
                    own = type(type(self).__name__, (type(self),), {name: forward})
                    object.__setattr__(self, "__class__", own)
            vars(self)[name] = value

        def __delattr__(self, name: str) -> None:
            vars(self).pop(name, None)
