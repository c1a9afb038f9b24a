"""`stops-at-first-failure`: a job whose first failing file hides the results of the others."""

from collections.abc import Iterator

from ....core.findings import Finding
from ....core.text import plural
from ...gates.executed import Batch
from . import Subject


def check(subject: Subject) -> Iterator[Finding]:
    """One finding for each file, at its largest shard."""
    model = subject.model
    by_file: dict[str, dict[int, Batch]] = {}
    for pipeline in model.started_by("pull_request"):
        for batch in model.probe(pipeline, model.widest(pipeline)).outcome.batches:
            if batch.invocation.stops_early and len(batch.entries) > 1 and not batch.is_opaque:
                by_file.setdefault(batch.step.path, {})[id(batch.entries)] = batch
    for path, found in sorted(by_file.items()):
        batches = sorted(found.values(), key=lambda batch: -len(batch.entries))
        cause, tests = batches[0].invocation.stops_early, sorted({test for each in batches for _, test in each.entries})
        others = f", as {plural(len(batches) - 1, 'other command')} here" if len(batches) > 1 else ""
        flag = cause.removeprefix("no ")
        yield Finding(
            "stops-at-first-failure",
            "warning",
            f"`{batches[0].job.id}` stops at its first failing file{others}, which hides the results of the files"
            f" behind it ({len(tests):,} in all).",
            path,
            batches[0].step.line,
            tuple(tests),
            fix=f"Pass `{flag}` on pull requests too." if flag != cause else f"Drop `{flag}`.",
        )
