"""Accepted findings, so that only new ones are reported. Nothing in an entry depends on line numbers or history."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import msgspec

from ...core.versioned import Format

VERSION = 1


class Accepted(msgspec.Struct, frozen=True, order=True, omit_defaults=True):
    """What a finding is about. `items` are its files; one that ends in `/` is a folder's files."""

    rule: str
    subject: str
    items: tuple[str, ...] = ()


class _File(msgspec.Struct):
    version: int
    accepted: list[Accepted]


_FORMAT = Format(_File, VERSION, "baseline", "Write it again with `suitegate audit --write-baseline FILE`.")


class Baseline:
    def __init__(self, accepted: Iterable[Accepted] = ()) -> None:
        self._items: dict[tuple[str, str], set[str]] = {}
        for each in accepted:
            self._items.setdefault((each.rule, each.subject), set()).update(each.items)

    @classmethod
    def read(cls, path: Path) -> Baseline:
        return cls(_FORMAT.read(path).accepted)

    @property
    def accepted(self) -> list[Accepted]:
        return sorted(Accepted(*key, (*sorted(items),)) for key, items in self._items.items())

    def encode(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(_File(VERSION, self.accepted)), indent=2) + b"\n"

    def knows(self, found: Accepted) -> bool:
        return (found.rule, found.subject) in self._items

    def new_part(self, found: Accepted) -> Accepted | None:
        known = self._items.get((found.rule, found.subject))
        if known is None:
            return found
        items = tuple(item for item in found.items if item not in known and _folder(item) not in known)
        return Accepted(found.rule, found.subject, items) if items else None

    def stale(self, found: Iterable[Accepted]) -> list[Accepted]:
        """The entries that no finding needs any more."""
        current = {(each.rule, each.subject) for each in found}
        return [each for each in self.accepted if (each.rule, each.subject) not in current]


def _folder(path: str) -> str:
    return path.rpartition("/")[0] + "/"
