"""A job's matrix, as its list of combinations."""

import itertools
import math
from typing import Any

from ..expressions.values import Partial
from ..files.problems import Unreadable, unknown_in

MAX_JOBS = 256  # GitHub's limit
_MAX_BEFORE_EXCLUDES = 20_000


def combinations(matrix: Any) -> list[dict[str, Any]]:
    """`matrix` has its expressions filled in. An unknown vector counts as one unknown value."""
    if unknown := unknown_in(matrix):
        return [Partial({}, unknown.reason)]
    if not isinstance(matrix, dict):
        return [{}]
    vectors = {key: _vector(value) for key, value in matrix.items() if key not in ("include", "exclude")}
    if empty := [key for key, values in vectors.items() if not values]:
        raise Unreadable(f"the matrix vector {empty[0]} is empty")
    excludes, includes = _vector(matrix.get("exclude", [])), _vector(matrix.get("include", []))
    size = math.prod(map(len, vectors.values()))
    if size * (1 + len(excludes) + len(includes)) > _MAX_BEFORE_EXCLUDES * 10 or size > _MAX_BEFORE_EXCLUDES:
        raise Unreadable(f"the matrix makes more than {MAX_JOBS} jobs")
    product = [dict(zip(vectors, values, strict=True)) for values in itertools.product(*vectors.values())]
    original = [each for each in product if each and not any(_holds(each, part) for part in excludes)]
    added: list[dict[str, Any]] = []
    for extra in includes:
        if unknown := unknown_in(extra):
            added.append(Partial({}, unknown.reason))
        elif isinstance(extra, dict):
            fitting = [each for each in original if all(each[key] == extra[key] for key in extra if key in vectors)]
            for each in fitting:
                each.update(extra)
            added += [] if fitting else [dict(extra)]
    if len(original) + len(added) > MAX_JOBS:
        raise Unreadable(f"the matrix makes more than {MAX_JOBS} jobs")
    return original + added


def _vector(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _holds(whole: Any, part: Any) -> bool:
    if isinstance(whole, dict) and isinstance(part, dict):
        return all(key in whole and _holds(whole[key], value) for key, value in part.items())
    return whole == part
