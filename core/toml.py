"""Reading TOML that anyone may have written."""

import re
import tomllib
from itertools import islice
from typing import Any

from .files import decode

# tomllib takes time and memory by the square of a key's parts, and about a kilobyte for each table.
MAX_KEY_PARTS, MAX_TABLES = 32, 100_000

_PART_AND_DOT = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\."""
# A key starts a line, a header or an item of an inline table. Looking ahead lets no string hide the next start.
_DOTTED_KEY = re.compile(rf"(?:^[ \t]*+\[{{0,2}}|[{{,])(?=((?:{_PART_AND_DOT}){{1,{MAX_KEY_PARTS}}}+))", re.MULTILINE)
_HEADER = re.compile(r"^[ \t]*+\[", re.MULTILINE)


def parse_toml(source: bytes | str) -> dict[str, Any]:
    """Raises a ValueError for whatever is not TOML in UTF-8, or is past a limit."""
    text = source if isinstance(source, str) else decode(source, strict=True)
    tables = sum(1 for _ in islice(_HEADER.finditer(text), MAX_TABLES + 1))
    for key in _DOTTED_KEY.finditer(text):
        dots = len(re.findall(_PART_AND_DOT, key[1]))
        if dots == MAX_KEY_PARTS:
            line = text.count("\n", 0, key.start()) + 1
            raise ValueError(f"A key has over {MAX_KEY_PARTS} parts (at line {line})")
        if (tables := tables + dots) > MAX_TABLES:
            break
    if tables > MAX_TABLES:
        raise ValueError(f"It has over {MAX_TABLES:,} tables")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("Its values are nested too deeply") from None
