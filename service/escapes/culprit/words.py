"""The names and words in source code, paths, titles and error messages."""

import re
from functools import lru_cache

_NAME = re.compile(r"[^\W\d]\w*")
_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*")


def names_in(text: str) -> list[str]:
    return _NAME.findall(text)


@lru_cache(1 << 16)
def _split(name: str) -> tuple[str, ...]:
    words = (word.lower() for word in _WORD.findall(name))
    return tuple(word.removesuffix("s") if len(word) > 3 else word for word in words if len(word) > 1)


def words_in(text: str) -> set[str]:
    """`top`, `page` and `size` for `topPage_sizes`."""
    return {word for name in set(names_in(text)) for word in _split(name)}
