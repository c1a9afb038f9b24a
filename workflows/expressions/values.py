"""GitHub's coercions. Values are those of JSON, or `Unknown`."""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from ..files.problems import Unknown, unknown_in

_DECIMAL = re.compile(r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?|Infinity)", re.ASCII)
_OTHER_BASE = re.compile(r"0[xX][0-9a-fA-F]{1,64}|0[oO][0-7]{1,64}|0[bB][01]{1,64}")


class Partial(dict[str, Any]):
    """An object that may have more properties than are known."""

    def __init__(self, known: Mapping[str, Any], reason: str) -> None:
        super().__init__(known)
        self.reason = reason


def truth(value: Any) -> bool | None:
    if unknown := unknown_in(value):
        return unknown.truth
    if isinstance(value, float) and math.isnan(value):
        return False
    return isinstance(value, list | dict) or bool(value)


def to_number(value: Any) -> float:
    if isinstance(value, str):
        text = value.strip()
        if _OTHER_BASE.fullmatch(text):
            return float(int(text, 0))
        return float(text) if _DECIMAL.fullmatch(text) else math.nan if text else 0.0
    return math.nan if isinstance(value, list | dict) else float(value or 0)


def to_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Unknown):
        return value.text
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, list | dict):
        return "Array" if isinstance(value, list) else "Object"
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return str(int(value)) if value == int(value) and abs(value) < 1e21 else f"{Decimal(repr(round(value, 15))):f}"


def equals(left: Any, right: Any) -> bool:
    if isinstance(left, list | dict) or isinstance(right, list | dict):
        return left is right
    if isinstance(left, str) and isinstance(right, str):
        return left.upper() == right.upper()
    return to_number(left) == to_number(right)


def less(left: Any, right: Any) -> bool:
    if isinstance(left, str) and isinstance(right, str):
        return left.upper() < right.upper()
    return to_number(left) < to_number(right)


def member(target: Any, key: Any) -> tuple[bool, Any]:
    """Whether an object or array has a property or index, and its value. Names ignore case."""
    if isinstance(target, list):
        number = to_number(key)
        return (True, target[int(number)]) if 0 <= number < len(target) else (False, None)
    if not isinstance(target, dict) or isinstance(key, list | dict):
        return False, None
    name = to_text(key)
    if name in target:
        return True, target[name]
    for own, value in target.items():
        if own.lower() == name.lower():
            return True, value
    return (True, Unknown(target.reason.replace("{}", name))) if isinstance(target, Partial) else (False, None)
