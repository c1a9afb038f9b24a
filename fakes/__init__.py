"""Strict fakes of real classes. Importing this package loads nothing else until a name is used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .runtime.errors import UnsetValue
    from .runtime.fake import autospec

__all__ = ["UnsetValue", "autospec"]

_HOMES = {"UnsetValue": ".runtime.errors", "autospec": ".runtime.fake"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
