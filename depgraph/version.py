"""Cache keys, which change whenever the analyser or Python does."""

import hashlib
import sys
from functools import cache
from pathlib import Path

import msgspec

_HERE = Path(__file__).parent


def cache_key(kind: str, *inputs: object, version: str | None = None) -> str:
    digest = hashlib.sha256(msgspec.msgpack.encode([version or source_version(), inputs]))
    return f"{kind}:{digest.hexdigest()[:40]}"


@cache
def source_version(*places: Path) -> str:
    """A hash of the source files in `places`, by default all that shapes an index."""
    digest = hashlib.sha256(f"{sys.version_info[:2]} {sys.byteorder}".encode())
    for place in places or (_HERE, _HERE.parent / "suites" / "registry", _HERE.parent / "core" / "globs.py"):
        for path in sorted([*place.rglob("*.py"), *place.rglob("*.toml")]) if place.is_dir() else [place]:
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
