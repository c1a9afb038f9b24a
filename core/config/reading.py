"""Reading settings from TOML, with errors that point at the line."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec

from ..errors import InputError
from ..files import decode
from ..git.snapshot import Snapshot
from ..text import nearest
from ..toml import parse_toml
from .settings import Config

CONFIG_NAME = "suitegate.toml"
MAX_CONFIG_BYTES = 2**20
Table = dict[str, Any]
KeyPath = Sequence[str | int]


def settings_file(snapshot: Snapshot) -> str | None:
    """The file that holds the repository's settings, if any does."""
    if CONFIG_NAME in snapshot.files:
        return CONFIG_NAME
    if "pyproject.toml" in snapshot.files and b"suitegate" in (data := snapshot.read("pyproject.toml")):
        return "pyproject.toml" if read_settings("pyproject.toml", data) else None
    return None


def read_settings(name: str, data: bytes) -> Table:
    """The checked settings in a `suitegate.toml`, or under `[tool.suitegate]` in a `pyproject.toml`."""
    if len(data) > MAX_CONFIG_BYTES:
        raise InputError(f"{name} is over the limit of 1 MiB.", "Use globs in place of long lists.")
    try:
        text = decode(data, strict=True)
        document = parse_toml(text)
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text.", "Save it as UTF-8.") from None
    except ValueError as error:
        raise InputError(f"{name} is not valid TOML: {error}.", "Mend it there.") from None
    prefix = ["tool", "suitegate"] if name.endswith("pyproject.toml") else []
    settings = _follow(document, prefix) or {}
    try:
        msgspec.convert(settings, Config)
    except msgspec.ValidationError as error:
        raise _explain(str(error), name, text, prefix) from None
    return settings


def merge_settings(*layers: Table) -> Config:
    """Later layers extend lists and tables, and replace other values. An empty list clears."""
    merged: Table = {}
    for layer in layers:
        for key, value in layer.items():
            earlier = merged.get(key)
            if isinstance(earlier, list) and value:
                merged[key] = earlier + value
            else:
                merged[key] = earlier | value if isinstance(earlier, dict) else value
    return msgspec.convert(merged, Config)


def _explain(complaint: str, name: str, text: str, prefix: KeyPath) -> InputError:
    problem, _, place = complaint.partition(" - at `$")
    path = [key or int(index) for key, index in re.findall(r"\.([\w-]+)|\[(\d+)\]", place)]
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        valid = _valid_keys(path)
        close = nearest(unknown[1].lower(), valid, cutoff=0.3)
        remedy = f"Did you mean `{close[0]}`? " if close else ""
        line = _line_of(text, [*prefix, *path, unknown[1]])
        return InputError(f"{name}:{line}: unknown key `{unknown[1]}`.", f"{remedy}Valid here: {', '.join(valid)}.")
    key = ".".join(part for part in path if isinstance(part, str))
    problem = problem.replace("Object missing required field", "it lacks the key").replace(" | null", "")
    problem = re.sub(r"Expected `str` matching regex .*", "it is empty", problem)
    return InputError(
        f"{name}:{_line_of(text, [*prefix, *path])}: bad value for `{key}`: {problem[0].lower()}{problem[1:]}.",
        "docs/configuration.md lists every key with its type.",
    )


def _valid_keys(path: KeyPath) -> list[str]:
    from msgspec import inspect

    def table_in(kind: Any) -> Any:
        while not isinstance(kind, inspect.StructType):
            inner = [getattr(kind, part) for part in ("item_type", "value_type") if hasattr(kind, part)]
            kind = (inner or kind.types)[0]
        return kind

    table = table_in(inspect.type_info(Config))
    for key in path:
        if isinstance(key, str):
            table = table_in(next(field.type for field in table.fields if field.encode_name == key))
    return [field.encode_name for field in table.fields]


def _line_of(text: str, path: KeyPath) -> int:
    """tomllib keeps no positions, so find the shortest start of the file that holds `path`."""
    lines = text.split("\n")
    word = next((key for key in reversed(path) if isinstance(key, str)), "")
    mentions = [number for number, line in enumerate(lines, 1) if word in line.partition("#")[0]][:200]
    for number in mentions:
        for ending in ("", "]"):  # the line may open a list
            with suppress(ValueError):
                if _follow(parse_toml("\n".join([*lines[:number], ending])), path) is not None:
                    return number
    return mentions[0] if mentions else 1


def _follow(value: Any, path: KeyPath) -> Any:
    try:
        for key in path:
            value = value[key]
    except (LookupError, TypeError):
        return None
    return value
