"""A fake's methods: `unittest.mock` objects that check each call against the real signature."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from inspect import Parameter, Signature
from types import SimpleNamespace
from typing import Any
from unittest.mock import AsyncMock, Mock

from ..interface.functions import ANY_CALL, mangled, signature_of
from ..interface.introspection import function_behind
from ..interface.model import Kind, Member


@dataclass(frozen=True)
class Behaviour:
    label: str  # "Pool.alloc"
    signature: Signature
    record: Callable[[tuple[Any, ...], dict[str, Any]], None]
    unconfigured: Callable[..., Any]  # answers a call when the test gave no result
    result_to_configure: Callable[[], Any]  # answers a read of `return_value`, likewise


class _Checked:
    behaviour: Behaviour

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        behaviour = self.behaviour
        try:
            behaviour.signature.bind(*args, **kwargs)
        except TypeError as error:
            shown = str(behaviour.signature).replace("=Ellipsis", "=...")
            raise TypeError(f"{behaviour.label}{shown}: {error}") from None
        behaviour.record(args, kwargs)
        return super().__call__(*args, **kwargs)  # pyright: ignore[reportAttributeAccessIssue]

    def _get_child_mock(self, **_: Any) -> Any:
        return self.behaviour.result_to_configure()


class FakeMethod(_Checked, Mock):
    pass


class FakeAsyncMethod(_Checked, AsyncMock):
    pass


def fake_method(member: Member, behaviour: Behaviour) -> Mock:
    def plain(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return behaviour.unconfigured(*args, **kwargs)

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        result = behaviour.unconfigured(*args, **kwargs)
        return await result if inspect.iscoroutine(result) else result

    function: Any = awaited if member.is_async else plain
    function.__signature__ = behaviour.signature
    spec = SimpleNamespace(__call__=function)  # so that `assert_called_with(1)` matches a call with `layer=1`
    kind: Any = FakeAsyncMethod if member.is_async else FakeMethod
    method = kind(spec=spec, wraps=function, name=behaviour.label)
    method.__dict__.update(behaviour=behaviour, __name__=member.name, __signature__=behaviour.signature)
    return method


def call_signature(member: Member) -> Signature:
    """The parameters that a caller fills, without `self`, annotations or default values."""
    if member.live and not member.wrapped:
        try:
            whole = inspect.signature(function_behind(member.live.value))
        except (TypeError, ValueError):
            return ANY_CALL
    else:
        whole = signature_of(member.parameters) if member.parameters else ANY_CALL
    owner = member.owner.node.name if member.owner else ""
    parameters = [
        Parameter(mangled(p.name, owner), p.kind, default=p.empty if p.default is p.empty else ...)
        for p in whole.parameters.values()
    ]
    bound = member.kind is not Kind.STATIC_METHOD and parameters and parameters[0].kind < Parameter.VAR_POSITIONAL
    return Signature(parameters[1:] if bound else parameters)
