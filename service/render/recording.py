"""What a recording holds, in words."""

from collections.abc import Sequence
from pathlib import Path

from ...core.text import one_line, plural
from ...suites.planning.plan import Plan
from ...suites.recording.format import Trace


def summary(traces: Sequence[Trace], path: Path) -> str:
    whole = len({trace.test for trace in traces if trace.gap is None})
    files = plural(len({trace.test for trace in traces}), "test file")
    return f"Wrote {one_line(str(path))}: {files}, of which {whole:,} can narrow a selection."


def left_out(plan: Plan) -> str:
    files = plural(len(plan.dropped_by_recordings), "test file")
    return f"recordings left out {files} that never ran what changed; SUITEGATE_RECORD=0 turns this checkout's off"


def gaps(fresh: Sequence[Trace], stored: Sequence[Trace]) -> list[str]:
    whole = {trace.key for trace in stored if trace.gap is None}
    fate = {True: "keeps its earlier trace", False: "will be selected statically"}
    return [one_line(f"{trace.test} {fate[trace.key in whole]}: {trace.gap}.") for trace in fresh if trace.gap]
