"""The options among a command's arguments. `--name=value` and `--name value` are the same."""

from collections.abc import Sequence
from itertools import pairwise


def split_options(arguments: Sequence[str]) -> list[str]:
    return [part for word in arguments for part in (word.split("=", 1) if word.startswith("-") else [word])]


def values_of(arguments: Sequence[str], *options: str) -> list[str]:
    return [value for option, value in pairwise(split_options(arguments)) if option in options]
