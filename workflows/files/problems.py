"""What is wrong with a CI file, and what cannot be decided about one."""

import re
from dataclasses import dataclass


class Unreadable(Exception):
    """A CI file, or a part of one, that is broken or past a limit."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.message = message
        self.line = line


@dataclass(frozen=True, order=True)
class Problem:
    path: str
    line: int
    message: str


@dataclass(frozen=True)
class Unknown:
    """A value that only a real run would show. Its truth may be known all the same, as in `x && false`."""

    reason: str
    truth: bool | None = None

    @property
    def text(self) -> str:
        """A stand-in that survives JSON, YAML and shell quoting, so that the rest of a string stays usable."""
        return f"__unknown_{self.reason[:_LONGEST_REASON].encode(errors='replace').hex()}__"


_LONGEST_REASON = 120
_STAND_IN = re.compile(r"__unknown_((?:[0-9a-f]{2})+)__")


def unknown_in(value: object) -> Unknown | None:
    """The value if it is unknown, or the first unknown part of a string."""
    if isinstance(value, Unknown):
        return value
    if isinstance(value, str) and "__unknown_" in value and (found := _STAND_IN.search(value)):
        has_known_part = bool(_STAND_IN.sub("", value))
        return Unknown(bytes.fromhex(found[1]).decode(errors="replace"), True if has_known_part else None)
    return None


def known_parts(text: str) -> list[str]:
    """The pieces of a string around its unknown parts."""
    return _STAND_IN.split(text)[::2]


def readable(text: str) -> str:
    return "…".join(known_parts(text))
