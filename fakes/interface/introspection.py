"""Members of a class that is already imported. Descriptors are looked at, never evaluated."""

from __future__ import annotations

import inspect
from functools import partialmethod, singledispatchmethod
from types import ClassMethodDescriptorType, MemberDescriptorType, MethodDescriptorType, WrapperDescriptorType
from typing import Any

from .model import Kind, Live, Member


def live_members(cls: type) -> dict[str, Member]:
    """What the class itself holds, without its bases."""
    return {
        name: Member(name, _kind(value), is_async=_is_async(value), live=Live(value))
        for name, value in vars(cls).items()
    }


def function_behind(value: Any) -> Any:
    if isinstance(value, staticmethod | classmethod):
        return value.__func__
    return function_behind(value.func) if isinstance(value, singledispatchmethod) else value


def _kind(value: Any) -> Kind:
    if isinstance(value, singledispatchmethod):
        return _kind(value.func)
    if isinstance(value, staticmethod):
        return Kind.STATIC_METHOD
    if isinstance(value, classmethod | ClassMethodDescriptorType):
        return Kind.PROPERTY if isinstance(function_behind(value), property) else Kind.CLASS_METHOD
    if isinstance(value, MethodDescriptorType | WrapperDescriptorType | partialmethod):
        return Kind.METHOD
    if isinstance(value, MemberDescriptorType) or not hasattr(type(value), "__get__"):
        return Kind.ATTRIBUTE
    return Kind.METHOD if callable(value) else Kind.PROPERTY


def _is_async(value: Any) -> bool:
    function = function_behind(value)
    if not inspect.isfunction(function):
        return False
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(inspect.unwrap(function))
