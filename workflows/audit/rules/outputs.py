"""Conditions that read the wrong output: `undeclared-output` and `ignored-deletions`."""

import re
from collections.abc import Iterator
from typing import Any

from ....core.findings import Finding
from ...files.sources import Sources
from ...files.yamlfile import Map, line_of
from . import Subject

_NEEDED = re.compile(r"\bneeds\.([\w-]+)\.outputs\.([\w-]+)")
_ANY_CHANGED = re.compile(r"(?m)^[^#\n]*\bsteps\.[\w-]+\.outputs\.((?:[\w-]+_)?any)_changed\b")


def check(subject: Subject) -> Iterator[Finding]:
    model = subject.model
    testing = {batch.job.workflow for batch in model.potential.batches}
    for path in (workflow.path for workflow in model.workflows):
        if isinstance(document := model.sources.document(path), Map):
            yield from _undeclared(model.sources, path, document.section("jobs"))
            if path in testing:
                yield from _ignored_deletions(path, model.sources.text(path) or "")


def _undeclared(sources: Sources, path: str, jobs: Map) -> Iterator[Finding]:
    readers: dict[tuple[str, str], tuple[str, int]] = {}
    for name in jobs:
        for condition in _conditions(jobs.section(name)):
            for needed, output in _NEEDED.findall(condition):
                declared = _declared(sources, jobs.section(needed)) if needed in jobs else None
                if declared is not None and output.lower() not in declared:
                    readers.setdefault((needed, output), (name, line_of(condition, jobs.line_of(name))))
    for (needed, output), (name, line) in readers.items():
        message = f"A condition of `{name}` reads the output `{output}`, which `{needed}` does not declare."
        fix = f"Add `{output}` to the `outputs` of `{needed}`."
        yield Finding("undeclared-output", "error", f"{message} It is always empty.", path, line, fix=fix)


def _conditions(job: Map) -> list[str]:
    steps: Any = job.get("steps")
    holders = [job, *(steps if isinstance(steps, list) else ())]
    return [each["if"] for each in holders if isinstance(each, Map) and isinstance(each.get("if"), str)]


def _declared(sources: Sources, job: Map) -> set[str] | None:
    """None where the job calls a workflow that is not here."""
    if "uses" in job:
        path = re.sub(r"^[.$]/", "", str(job["uses"]))
        called = sources.document(path) if path in sources.paths else None
        if not isinstance(called, Map):
            return None
        job = called.section("on").section("workflow_call")
    return {str(name).lower() for name in job.section("outputs")}


def _ignored_deletions(path: str, text: str) -> Iterator[Finding]:
    firsts = {found[1]: found.start() for found in reversed(list(_ANY_CHANGED.finditer(text)))}
    for start, position in sorted(firsts.items()) if "/changed-files@" in text else ():
        if not re.search(rf"\.{re.escape(start)}_(deleted|modified)\b", text):
            message = f"`{start}_changed` leaves out deleted files, so a change that only deletes runs no test."
            line = text.count("\n", 0, position) + 1
            yield Finding("ignored-deletions", "warning", message, path, line, fix=f"Use `{start}_modified`.")
