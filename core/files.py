"""Reading a file that the user names, which may be a pipe or far larger than what was meant."""

from pathlib import Path

from .errors import InputError


def read_within(path: Path, mebibytes: int, remedy: str) -> bytes:
    """An OSError is left to the caller."""
    with path.open("rb") as file:
        data = file.read((mebibytes << 20) + 1)
    if len(data) > mebibytes << 20:
        raise InputError(f"{path} is over the limit of {mebibytes} MiB.", remedy)
    return data
