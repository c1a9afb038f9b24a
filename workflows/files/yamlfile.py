"""YAML as CI services read it (1.2 scalars, so `on` stays a string), with positions and limits."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import yaml

from .problems import Unreadable

MAX_BYTES = 2_000_000
MAX_DEPTH = 64
MAX_NODES = 200_000  # with every alias expanded
MAX_EXPANDED_BYTES = 10_000_000

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS = {"": None, "~": None} | {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+\.[0-9]*)([eE][-+]?[0-9]+)?")


class Text(str):
    """A string that knows where it was written. Lines count from 1."""

    line: int = 0
    style: str = ""  # the quote, `|` or `>`; empty when plain

    @property
    def first_line(self) -> int:
        """The line on which the content starts."""
        return self.line + (self.style in ("|", ">"))


class Map(dict[str, Any]):
    """A mapping whose keys are `Text`."""

    line: int = 0

    def line_of(self, key: str) -> int:
        return next((line_of(own) for own in self if own == key), self.line)

    def section(self, key: str) -> Map:
        """The mapping under a key; an empty one where there is none."""
        value = self.get(key)
        return value if isinstance(value, Map) else Map()


def line_of(value: object, default: int = 0) -> int:
    return value.line if isinstance(value, Text | Map) else default


def as_list(value: Any) -> list[Any]:
    """CI files accept one value wherever they accept a list."""
    return [] if value is None else value if isinstance(value, list) else [value]


def strings(value: Any) -> list[str]:
    """The strings of a list, with aliased lists flattened."""
    if isinstance(value, list):
        return [text for item in value for text in strings(item)]
    return [] if value is None or isinstance(value, dict) else [value if isinstance(value, str) else str(value)]


@lru_cache(maxsize=1024)
def load(source: bytes, first_line: int = 1) -> Any:
    """The first document of `source`. Callers share the result and must not change it."""
    if len(source) > MAX_BYTES:
        raise Unreadable(f"the file is larger than {MAX_BYTES:,} bytes; split it", first_line)
    builder = _Builder(first_line)
    try:
        # Built from events, since PyYAML's own composer recurses without a limit.
        for event in yaml.parse(source, Loader=_LOADER):
            if isinstance(event, yaml.DocumentEndEvent):
                break
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        line = first_line + (error.problem_mark.line if error.problem_mark else 0)
        raise Unreadable(f"invalid YAML: {error.problem} {error.context or ''}".strip(), line) from error
    except yaml.reader.ReaderError as error:
        line = first_line + source.count(b"\n", 0, error.position)
        raise Unreadable(f"invalid YAML: {error.reason}; save the file as UTF-8", line) from error
    return builder.stack[0].items[0] if builder.stack[0].items else None


@dataclass
class _Open:
    """A collection whose end has not been read yet."""

    items: list[Any]
    is_map: bool = False
    anchor: str | None = None
    line: int = 0
    nodes_before: int = 0
    bytes_before: int = 0
    height: int = 0


class _Builder:
    def __init__(self, first_line: int) -> None:
        self.first_line = first_line
        self.stack = [_Open([])]
        self.anchors: dict[str, tuple[Any, int, int, int]] = {}
        self.nodes = self.bytes = 0

    def take(self, event: Any) -> None:
        line = self.first_line + event.start_mark.line
        if isinstance(event, yaml.ScalarEvent):
            self._count(1, len(event.value), line)
            self._add(self._scalar(event, line), event.anchor, 1, len(event.value), 0, line)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise Unreadable(
                    f"invalid YAML: *{event.anchor} names no finished anchor; quote it if it is text", line
                )
            value, nodes, size, height = self.anchors[event.anchor]
            self._count(nodes, size, line)
            self._add(value, None, nodes, size, height, line)
        elif isinstance(event, yaml.CollectionStartEvent):
            is_map = isinstance(event, yaml.MappingStartEvent)
            self.stack.append(_Open([], is_map, event.anchor, line, self.nodes, self.bytes))
            self._count(1, 0, line)
            self._check_depth(0, line)
        elif isinstance(event, yaml.CollectionEndEvent):
            done = self.stack.pop()
            value = _mapping(done) if done.is_map else done.items
            size = self.bytes - done.bytes_before
            self._add(value, done.anchor, self.nodes - done.nodes_before, size, done.height + 1, line)

    def _scalar(self, event: Any, line: int) -> Any:
        value, parent = event.value, self.stack[-1]
        is_key = parent.is_map and len(parent.items) % 2 == 0
        if event.tag and not event.tag.startswith("tag:yaml.org"):
            raise Unreadable(f"invalid YAML: {event.tag} is read as a tag; quote a value that starts with `!`", line)
        if not event.style and not is_key and not event.tag:
            if value in _WORDS:
                return _WORDS[value]
            if _INTEGER.fullmatch(value):
                return int(value)
            if _FLOAT.fullmatch(value):
                return float(value)
        text = Text(value)
        text.line, text.style = line, event.style or ""
        return text

    def _add(self, value: Any, anchor: str | None, nodes: int, size: int, height: int, line: int) -> None:
        self._check_depth(height, line)
        if anchor:
            self.anchors[anchor] = value, nodes, size, height
        self.stack[-1].items.append(value)
        self.stack[-1].height = max(self.stack[-1].height, height)

    def _check_depth(self, height: int, line: int) -> None:
        if len(self.stack) - 1 + height > MAX_DEPTH:
            raise Unreadable(f"the YAML nests deeper than {MAX_DEPTH} levels; flatten it", line)

    def _count(self, nodes: int, size: int, line: int) -> None:
        self.nodes += nodes
        self.bytes += size
        if self.nodes > MAX_NODES or self.bytes > MAX_EXPANDED_BYTES:
            limit = f"{MAX_NODES:,} values or {MAX_EXPANDED_BYTES:,} bytes"
            raise Unreadable(f"with its aliases expanded the YAML holds more than {limit}; use fewer", line)


def _mapping(collection: _Open) -> Map:
    result, merged = Map(), {}
    result.line = collection.line
    for key, value in zip(collection.items[::2], collection.items[1::2], strict=True):
        if not isinstance(key, str):
            raise Unreadable("invalid YAML: a key is not a string; quote it", collection.line)
        if key == "<<":
            merged = {k: v for other in reversed(as_list(value)) if isinstance(other, Map) for k, v in other.items()}
        else:
            result[key] = value
    result.update({key: value for key, value in merged.items() if key not in result})
    return result
