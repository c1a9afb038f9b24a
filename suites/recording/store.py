"""Finds recordings on disk."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from .format import MAX_BYTES, SUFFIX, Recording, Trace, Unreadable, decode, merge


def load_recordings(locations: Iterable[Path]) -> tuple[dict[str, Recording], list[str]]:
    """One merged recording a commit, under the name of its first file; and a warning for each that is ignored."""
    traces: dict[str, list[Trace]] = defaultdict(list)
    names: dict[str, str] = {}
    warnings = []
    for location in locations:
        files = sorted(location.rglob(f"*{SUFFIX}")) if location.is_dir() else [location]
        if not files:
            warnings.append(f"No recording (*{SUFFIX}) is below `{location}`.")
        for file in files:
            try:
                recording = _read(file)
            except Unreadable as error:
                warnings.append(f"The recording `{file}` is ignored: {error}.")
                continue
            traces[recording.commit] += recording.traces
            names.setdefault(recording.commit, str(file))
    return {name: merge(commit, traces[commit]) for commit, name in names.items()}, warnings


def _read(path: Path) -> Recording:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise Unreadable(f"it is over the limit of {MAX_BYTES >> 20} MiB")
        return decode(path.read_bytes())
    except OSError as error:
        raise Unreadable(f"it cannot be read ({error.strerror})") from None
