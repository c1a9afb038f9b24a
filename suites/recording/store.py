"""Finds recordings on disk, and joins their traces so that a store stays small."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from ...core.files import write_file
from .format import MAX_BYTES, SUFFIX, Trace, TraceKey, Unreadable, decode, encode

WHOLE_RUNS, WEAK_RUNS = 3, 2  # kept of each test in each suite


def load_recordings(locations: Iterable[Path]) -> tuple[dict[str, list[Trace]], list[str]]:
    """The traces of each file, and a warning for each that is ignored."""
    recordings, warnings = {}, []
    for location in locations:
        files = sorted(location.rglob(f"*{SUFFIX}")) if location.is_dir() else [location]
        if not files:
            warnings.append(f"No recording (*{SUFFIX}) is below `{location}`.")
        for file in files:
            try:
                recordings[str(file)] = read(file)
            except Unreadable as error:
                warnings.append(f"The recording `{file}` is ignored: {error}.")
    return recordings, warnings


def read(path: Path) -> list[Trace]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise Unreadable(f"it is over the limit of {MAX_BYTES >> 20} MiB")
        return decode(path.read_bytes())
    except OSError as error:
        raise Unreadable(f"it cannot be read ({error.strerror})") from None


def join(traces: Iterable[Trace]) -> list[Trace]:
    """The last few runs of each test, newest first. Two runs of the same code differ, so one is not enough."""
    runs: dict[TraceKey, list[Trace]] = defaultdict(list)
    for trace in traces:
        # Version 1 has no time by which to know the same run again.
        if not any(trace.time == known.time != 0 and trace.gap == known.gap for known in runs[trace.key]):
            runs[trace.key].append(trace)
    return [trace for key in sorted(runs) for trace in _kept(sorted(runs[key], key=lambda trace: -trace.time))]


def _kept(runs: list[Trace]) -> list[Trace]:
    whole = [trace for trace in runs if trace.gap is None]
    kept = whole[:WHOLE_RUNS]
    # Skipping a case on some days must not push out the only run that saw it.
    unseen = set.intersection(*(set(trace.skipped) for trace in kept)) if kept else set()
    kept += [trace for trace in whole[WHOLE_RUNS:] if unseen.difference(trace.skipped)][:1]
    since = kept[WHOLE_RUNS - 1].time if len(kept) >= WHOLE_RUNS else 0
    kept += [trace for trace in runs if trace.gap and trace.time >= since][:WEAK_RUNS]
    return sorted(kept, key=lambda trace: -trace.time)


def add_to(path: Path, traces: Iterable[Trace], is_wanted: Callable[[Trace], bool] = lambda trace: True) -> list[Trace]:
    """Joins traces with those in a file, so that a run which is cut short loses nothing. Returns what it now holds."""
    try:
        known = read(path) if path.is_file() else []
    except Unreadable:
        known = []
    joined = join([*traces, *filter(is_wanted, known)])
    write_file(path, encode(joined))
    return joined
