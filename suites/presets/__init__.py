"""Repositories' conventions, as data: each TOML file here is a preset, in the shape of `suitegate.toml`."""

from collections.abc import Container
from functools import cache
from pathlib import Path

from ...core.config.reading import Table
from ...core.errors import InputError
from ...core.toml import parse_toml

NO_PRESET = "none"


def detect(files: Container[str]) -> str:
    """The preset whose marker files are all present."""
    return next((name for name, table in _presets().items() if all(p in files for p in table["markers"])), NO_PRESET)


def load(name: str) -> Table:
    if name == NO_PRESET:
        return {}
    if name not in _presets():
        raise InputError(f"Unknown preset `{name}`.", f"Set `preset` to one of: {', '.join([*_presets(), NO_PRESET])}.")
    return {key: value for key, value in _presets()[name].items() if key != "markers"}


@cache
def _presets() -> dict[str, Table]:
    return {path.stem: parse_toml(path.read_bytes()) for path in sorted(Path(__file__).parent.glob("*.toml"))}
