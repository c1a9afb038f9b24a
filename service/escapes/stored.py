"""Load the versioned JSON files that users keep: run records and replay cases."""

import json
from pathlib import Path
from typing import TypeVar

import msgspec

from ...core.errors import InputError
from ...core.files import read_within

MAX_BYTES = 256 << 20

T = TypeVar("T")


def load_stored(path: Path, kind: type[T], newest: int, what: str) -> T:
    try:
        document = json.loads(read_within(path, MAX_BYTES >> 20, "Leave out its oldest entries."))
        version = document.get("version") if isinstance(document, dict) else None
        if not isinstance(version, int):
            raise ValueError('it has no "version" number')
        if version > newest:
            raise InputError(
                f"{path} is a {what} of version {version}; this suitegate reads up to {newest}.", "Upgrade suitegate."
            )
        return msgspec.convert(document, kind)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise InputError(f"{path} is not a {what}: {error}.", "See docs/postmortems.md for the format.") from error
