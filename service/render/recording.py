"""What a recording holds, in words."""

from pathlib import Path

from ...core.text import one_line, plural
from ...suites.recording.format import Recording


def summary(recording: Recording, path: Path) -> str:
    whole = sum(trace.gap is None for trace in recording.traces)
    files = plural(len(recording.traces), "test file")
    return (
        f"Wrote {one_line(str(path))}: {files} at {recording.commit[:10]}, of which {whole:,} can narrow a selection."
    )


def gaps(recording: Recording) -> list[str]:
    return [
        one_line(f"{trace.test} will be selected statically: {trace.gap}.") for trace in recording.traces if trace.gap
    ]
