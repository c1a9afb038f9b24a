"""Accepted findings, so that only new ones are reported. Nothing in an entry depends on line numbers or history."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import msgspec

from ...core.errors import InputError
from ...core.files import read_within

VERSION = 1
_FILES_BY_NAME = 10  # with more files accepted in one folder, so is the next one there


class Accepted(msgspec.Struct, frozen=True, order=True, omit_defaults=True):
    """What a finding is about. `items` are its files; one that ends in `/` is a folder's files."""

    rule: str
    subject: str
    items: tuple[str, ...] = ()


class _Versioned(msgspec.Struct):
    version: int


class _File(_Versioned):
    accepted: list[Accepted]


class Baseline:
    def __init__(self, accepted: Iterable[Accepted] = ()) -> None:
        self._items: dict[tuple[str, str], set[str]] = {}
        for each in accepted:
            self._items.setdefault((each.rule, each.subject), set()).update(each.items)
        for items in self._items.values():
            crowded = {folder for folder, count in Counter(map(_folder, items)).items() if count > _FILES_BY_NAME}
            items -= {item for item in items if _folder(item) in crowded}
            items |= crowded

    @classmethod
    def read(cls, path: Path) -> Baseline:
        remedy = "Write it again with `suitegate audit --write-baseline FILE`."
        try:
            text = read_within(path, 64, remedy).decode("utf-8-sig")
            if (version := msgspec.json.decode(text, type=_Versioned).version) > VERSION:
                raise InputError(
                    f"The baseline {path} has version {version}, from a newer suitegate.", "Upgrade suitegate."
                )
            return cls(msgspec.json.decode(text, type=_File).accepted)
        except OSError as error:
            raise InputError(f"The baseline {path} cannot be read: {error.strerror}.", remedy) from None
        except (ValueError, RecursionError, msgspec.DecodeError) as error:
            raise InputError(f"{path} is not a baseline in UTF-8: {error}.", remedy) from None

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
