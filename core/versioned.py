"""Loading the JSON that suitegate stores. Each format has a version, and a newer one is refused by name."""

import json
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from .errors import InputError
from .files import read_within

T = TypeVar("T")


class NewerVersion(InputError):
    """A later suitegate wrote it, so it must not be taken for damaged, or be written over."""


class _Header(msgspec.Struct):
    version: int | None = None
    schema: int | None = None  # what commands print has this in place of `version`


class Format(Generic[T]):
    """`what` names the format, as in "is not a plan". `remedy` says how to get a good file."""

    def __init__(self, shape: type[T], newest: int, what: str, remedy: str, mebibytes: int = 64) -> None:
        self.shape, self.newest, self.what, self.remedy, self.mebibytes = shape, newest, what, remedy, mebibytes

    def read(self, path: Path | None) -> T:
        """None is standard input."""
        return self.load(read_within(path, self.mebibytes, self.remedy), str(path or "Standard input"))

    def load(self, data: bytes | str, name: str) -> T:
        """`name` is what messages call the source."""
        try:
            text = data if isinstance(data, str) else data.decode(json.detect_encoding(data))
            header = msgspec.json.decode(text, type=_Header)
            if (version := header.version or header.schema) is None:
                raise ValueError("it has no version number")
            if version > self.newest:
                problem = f"{name} is a {self.what} of version {version}; this suitegate reads up to {self.newest}."
                raise NewerVersion(problem, "Upgrade suitegate.")
            return msgspec.json.decode(text, type=self.shape)
        except (ValueError, RecursionError, msgspec.DecodeError) as error:
            raise InputError(f"{name} is not a {self.what}: {str(error)[:200]}.", self.remedy) from None
