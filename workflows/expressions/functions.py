"""The built-in functions."""

import json
import math
import re
from collections.abc import Callable
from typing import Any

from ..files.problems import Unknown, Unreadable, unknown_in
from .values import Partial, equals, to_text

MAX_TEXT = 1_000_000  # GitHub's limit on a job's outputs
_MORE = "__more__"  # carries a `Partial` through toJson and fromJson


def _texts(compare: Callable[[str, str], bool]) -> Callable[[Any, Any], Any]:
    def function(left: Any, right: Any) -> Any:
        if unknown := unknown_in(left) or unknown_in(right):
            return Unknown(unknown.reason)
        if isinstance(left, list | dict) or isinstance(right, list | dict):
            return False
        return compare(to_text(left).upper(), to_text(right).upper())

    return function


def _contains(search: Any, item: Any) -> Any:
    if not isinstance(search, list):
        return _texts(str.__contains__)(search, item)
    if not unknown_in(item) and any(not unknown_in(each) and equals(each, item) for each in search):
        return True
    unknown = next(filter(None, map(unknown_in, [*search, item])), None) if search else None
    return Unknown(unknown.reason) if unknown else False


def _format(template: Any, *arguments: Any) -> str:
    texts, size = [to_text(each) for each in arguments], 0

    def fill(found: re.Match[str]) -> str:
        nonlocal size
        if found[0] in ("{{", "}}"):
            return found[0][0]
        if not found[1] or int(found[1]) >= len(texts):
            raise Unreadable(f"format cannot fill {to_text(template)[:60]}")
        size += len(texts[int(found[1])])
        check_size(size)
        return texts[int(found[1])]

    return re.sub(r"\{\{|\}\}|\{([0-9]{1,3})\}|[{}]", fill, to_text(template))


def _join(items: Any, separator: Any = ",") -> str:
    if not isinstance(items, list):
        return "" if isinstance(items, dict) else to_text(items)
    between = "," if isinstance(separator, list | dict) else to_text(separator)
    check_size(len(between) * len(items))
    return between.join(map(to_text, items))


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        more = {_MORE: Unknown(value.reason).text} if isinstance(value, Partial) else {}
        return {key: _plain(each) for key, each in value.items()} | more
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if isinstance(value, float):
        return None if not math.isfinite(value) else int(value) if value.is_integer() else value
    return value.text if isinstance(value, Unknown) else value


def _to_json(value: Any) -> Any:
    if isinstance(value, Unknown):
        return Unknown(value.reason, True)
    text = json.dumps(_plain(value), indent=2, ensure_ascii=False)
    check_size(len(text))
    return text


def _revive(properties: dict[str, Any]) -> dict[str, Any]:
    more = unknown_in(properties.pop(_MORE, None))
    return Partial(properties, more.reason) if more else properties


def _not_json(constant: str) -> None:
    raise ValueError(constant)


def _from_json(text: Any) -> Any:
    try:
        return json.loads(to_text(text), object_hook=_revive, parse_int=float, parse_constant=_not_json)
    except (ValueError, RecursionError) as error:
        if unknown := unknown_in(text):
            return Unknown(unknown.reason)
        raise Unreadable(f"fromJson is given {to_text(text)[:60]!r}, which is not JSON") from error


def _case(*arguments: Any) -> Any:
    for predicate, value in zip(arguments[::2], arguments[1::2], strict=False):
        if unknown := unknown_in(predicate):
            return Unknown(unknown.reason)
        if not isinstance(predicate, bool):
            raise Unreadable("case needs true or false as each predicate")
        if predicate:
            return value
    return arguments[-1]


def check_size(size: int) -> None:
    if size > MAX_TEXT:
        raise Unreadable(f"an expression makes more than {MAX_TEXT:,} characters")


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "contains": _contains,
    "startswith": _texts(str.startswith),
    "endswith": _texts(str.endswith),
    "format": _format,
    "join": _join,
    "tojson": _to_json,
    "fromjson": _from_json,
    "case": _case,
    "hashfiles": lambda *_: Unknown("the result of hashFiles"),
}
