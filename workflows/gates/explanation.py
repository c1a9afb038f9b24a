"""Why a pull request does or does not run one test: found by opening its gates one at a time."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from ..files.problems import Unreadable
from ..filters.path_filters import Changes, PathFilter, Status
from ..pipelines.pipeline import Event, Pipeline, Trigger
from .executed import Batch, Key
from .model import Files, GateModel, statuses_of
from .schedule import Schedule

Kind = Literal["runs", "filter", "label", "post-merge", "schedule", "manual", "undispatched", "unknown"]

_LATER: tuple[tuple[Event, Kind, str], ...] = (
    ("merge_group", "post-merge", "only in the merge queue"),
    ("push", "post-merge", "only after the merge"),
    ("schedule", "schedule", "only on a schedule"),
)


@dataclass(frozen=True)
class Verdict:
    """`path` and `line` are those of the filter named `gate`, or else of the job."""

    kind: Kind
    backend: str
    message: str
    suite: str = ""
    job: str = ""
    path: str = ""
    line: int = 0
    gate: str = ""
    labels: tuple[str, ...] = ()
    stops_early: bool = False
    schedule: Schedule | None = None


def explain(
    model: GateModel, test: str, files: Files, labels: Collection[str] | None = None, backend: str | None = None
) -> list[Verdict]:
    """For each backend of `test`, whether a pull request that changes `files` runs it, or which gate skips it."""
    if not model.pipelines or test not in model.registry.tests:
        cause = f"`{test}` is not a known test file." if model.pipelines else "The repository has no CI files."
        return [Verdict("unknown", backend or "", cause)]
    backends = {entry.backend for entry in model.registry.tests[test].entries}
    backends = backends or {key[0] for key in model.potential.possible if key[1] == test} or {""}
    statuses, verdicts = statuses_of(files), []
    for each in [backend] if backend else sorted(backends):
        verdict = next(_candidates(model, (each, test), statuses, labels))
        verdicts.append(replace(verdict, schedule=model.schedule_of([(each, test)])))
    return verdicts


def _candidates(
    model: GateModel, key: Key, files: Mapping[str, Status], labels: Collection[str] | None
) -> Iterator[Verdict]:
    """Explanations, the nearest to running first."""
    pipelines = [
        pipeline
        for pipeline in model.started_by("pull_request")
        if _batch(model.probe(pipeline, Trigger(forced=True)).outcome.batches, key)
    ]
    triggers = {pipeline: model.triggers(pipeline, "pull_request", labels)[0] for pipeline in pipelines}
    jobs = [job for pipeline in pipelines for job in pipeline.run(triggers[pipeline], Changes(files))]
    if batch := _batch(model.mapper.batches(jobs), key):
        if batch.doubt:
            yield _verdict("unknown", key, batch, f"Whether `{batch.job.name}` runs it depends on {batch.doubt}.")
        yield _verdict("runs", key, batch, f"The job `{batch.job.name}` runs it.")
    for pipeline, trigger in triggers.items():
        yield from _closed_filters(model, pipeline, trigger, key, files)
    for pipeline, trigger in triggers.items():
        yield from _labels(model, pipeline, trigger, key)
    for event, kind, when in _LATER:
        if batch := _batch(model.everything(event=event).batches, key, known=True):
            yield _verdict(kind, key, batch, f"The job `{batch.job.name}` runs it {when}.")
    if batch := _batch(model.potential.batches, key, known=True):
        yield _verdict("manual", key, batch, f"The job `{batch.job.name}` runs it only when started by hand.")
    entries = [entry for entry in model.registry.tests[key[1]].entries if entry.backend == key[0]]
    disabled = next((entry.disabled for entry in entries if entry.disabled), None)
    if not disabled and (batch := _batch(model.potential.batches, key)) and not batch.invocation.suite:
        yield _verdict("unknown", key, batch, f"Whether `{batch.job.name}` runs it depends on {batch.doubt}.")
    suite, line = (entries[0].suite, entries[0].line) if entries else ("", 1)
    message = f"It is disabled: {disabled}" if disabled else "No workflow runs it."
    yield Verdict("undispatched", key[0], message, suite, path=key[1], line=max(line, 1))


def _closed_filters(
    model: GateModel, pipeline: Pipeline, trigger: Trigger, key: Key, files: Mapping[str, Status]
) -> Iterator[Verdict]:
    widest = model.probe(pipeline, trigger)
    if not (batch := _batch(widest.outcome.batches, key, known=True)):
        return
    actual = Changes(files)
    closed = [gate for gate in widest.asked if _is_closed(gate, actual)]
    opened = [gate for gate in widest.asked if gate not in closed]
    enough = [g for g in closed if _batch(model.probe(pipeline, trigger, [*opened, g]).outcome.batches, key)]
    for gate in enough or closed:
        message = f"No changed file matches the filter `{gate.name}`, so the job `{batch.job.name}` is skipped."
        yield replace(_verdict("filter", key, batch, message), path=gate.path, line=gate.line, gate=gate.name)


def _is_closed(gate: PathFilter, changes: Changes) -> bool:
    try:
        return not changes.matching(gate)
    except Unreadable:  # the pipeline reports this problem itself
        return False


def _labels(model: GateModel, pipeline: Pipeline, trigger: Trigger, key: Key) -> Iterator[Verdict]:
    def batch_with(labels: frozenset[str]) -> Batch | None:
        return _batch(model.probe(pipeline, Trigger(labels=labels)).outcome.batches, key, known=True)

    widest = model.widest(pipeline).labels
    if not (batch := batch_with(widest)):
        return
    missing = [label for label in sorted(widest - trigger.labels) if not batch_with(widest - {label})]
    barring = [label for label in sorted(trigger.labels - widest) if not batch_with(widest | {label})]
    names = missing or barring or sorted(widest - trigger.labels)
    cause = (
        f"{'is skipped with' if barring and not missing else 'needs'} the label {', '.join(f'`{n}`' for n in names)}"
    )
    yield replace(_verdict("label", key, batch, f"The job `{batch.job.name}` {cause}."), labels=tuple(names))


def _batch(batches: Iterable[Batch], key: Key, known: bool = False) -> Batch | None:
    found = [batch for batch in batches if key in batch.entries and not (known and batch.is_opaque)]
    return min(found, key=lambda batch: (batch.is_opaque, bool(batch.doubt)), default=None)


def _verdict(kind: Kind, key: Key, batch: Batch, message: str) -> Verdict:
    job, stops = batch.job, bool(batch.invocation.stops_early)
    return Verdict(kind, key[0], message, batch.entries[key].suite, job.name, job.path, job.line, stops_early=stops)
