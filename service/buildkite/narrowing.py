"""Edits a pipeline so that it runs the plan: some steps with fewer files, the others on a click, and then a verdict."""

import json
import os
import shlex
from collections import Counter
from collections.abc import Sequence

from ...suites.running.injected.suitegate_only import ONLY
from ...workflows.files.yamlfile import as_list
from ...workflows.gates.step_plan import PlannedStep
from ...workflows.pipelines.buildkite import needs_of
from .upload import Item, Upload, Written

VERDICT_KEY = "suitegate-verdict"
_MAX_VARIABLE = 100_000  # Linux allows 128 KiB for one
_CONDITIONS = ("if", "branches", "skip", "if_changed")


def likeliest_pipeline(upload: Upload, steps: Sequence[PlannedStep]) -> str | None:
    """Of the repository's pipelines, the one that has the most of the upload's steps, and then the fewest others."""
    names = {item.key or item.label for item in upload.items}
    shared = Counter(step.pipeline for step in steps if (step.key or step.label) in names - {""})
    sizes = Counter(step.pipeline for step in steps)
    return max(sorted(shared), key=lambda pipeline: (shared[pipeline], -sizes[pipeline]), default=None)


def narrow(upload: Upload, steps: Sequence[PlannedStep], skip: bool, verdict: bool) -> None:
    """A step that the plan does not know, or cannot tell from a namesake, stays as it is."""
    by_name: dict[str, list[PlannedStep]] = {}
    for step in steps:
        by_name.setdefault(step.key or step.label, []).append(step)
    jobs = [item for item in upload.items if item.is_job]
    names = Counter(item.key or item.label for item in jobs)
    matches = ((item, name, by_name.get(name, [])) for item in jobs if (name := item.key or item.label))
    planned = {item: found[0] for item, name, found in matches if len(found) == names[name] == 1}
    for item in (item for item, step in planned.items() if step.runs):
        _open(upload, item)
    waiting = {item for item in jobs if upload.needs_a_click(item)}
    unwanted = {item for item, step in planned.items() if not step.runs} - waiting
    named = {key for item in upload.items for key in needs_of(item.written)}
    unwanted -= upload.before(item for item in upload.items if item not in unwanted | waiting and item.is_job)
    unwanted = {item for item in unwanted if not (item.group and item.group.key in named)}
    for item in planned.keys() - unwanted - waiting:
        _leave_out(item.written, planned[item].left_out)
    if verdict:
        due = [job for job in jobs if job not in unwanted | waiting or (job in planned and planned[job].files)]
        missing = [step for step in steps if step.runs and step.files and (step.key or step.label) not in names]
        upload.document["steps"].append(_verdict(upload, due, missing))
    held: list[Written] = []
    for item in (item for item in jobs if item in unwanted):
        if skip:
            item.written["skip"] = "Not affected by this change"
        else:
            held += _hold(upload, item)
    # They go last, where no `wait` waits for them.
    upload.document["steps"] += [{"group": "Not affected", "steps": held}] * bool(held)


def _open(upload: Upload, item: Item) -> None:
    """The plan takes the place of the path filter, and of the block that a generator makes from one."""
    for layer in item.layers:
        layer.pop("if_changed", None)
    for key in {f"block-{item.key}", f"block-amd-{item.key}"}.intersection(needs_of(item.written)):
        users = [each for each in upload.items if key in needs_of(each.written)]
        if (block := upload.by_key.get(key)) and users == [item]:
            inherited = [need for need in needs_of(block.written) if need not in needs_of(item.written)]
            item.written["depends_on"] = [need for need in as_list(item.written["depends_on"]) if need != key]
            item.written["depends_on"] += inherited
            upload.remove(block)


def _leave_out(written: Written, paths: Sequence[str]) -> None:
    """Only files that are known to be unaffected are named, so one that the step was not seen to run still does."""
    value = json.dumps([f"!{path}" for path in paths], separators=(",", ":")).replace("$", "\\u0024")
    if paths and len(value) <= _MAX_VARIABLE:
        written["env"] = (written.get("env") or {}) | {ONLY: value}


def _hold(upload: Upload, item: Item) -> list[Written]:
    """Unlike a block, an input step holds only what depends on it."""
    written, key = item.written, upload.new_key()
    needs = [need for layer in item.layers for need in as_list(layer.get("depends_on"))]
    needs += [] if "depends_on" in written else [upload.keyed(barrier) for barrier in item.barriers]
    conditions = [layer["if"] for layer in item.layers if layer.get("if")]
    shared = {"if": " && ".join(f"({each})" for each in conditions)} if conditions else {}
    shared |= {"branches": written["branches"]} if "branches" in written else {}
    written.pop("if_changed", None)
    upload.remove(item)
    shared |= next(({"skip": layer["skip"]} for layer in item.layers if layer.get("skip")), {})
    click = {"input": f"Run {item.label or item.key}", "key": key, **shared}
    return [click, written | shared | {"depends_on": [*needs, key]}]


def _verdict(upload: Upload, due: Sequence[Item], missing: Sequence[PlannedStep]) -> Written:
    """It needs only the agent and a shell. Its commands have no `$`, which an upload may or may not expand."""
    commands = [_failing(f"The plan needs {step.name}, which is not in the pipeline") for step in missing]
    keys = [upload.keyed(item) for item in due]
    for item, key in zip(due, keys, strict=True):
        outcome = f"buildkite-agent step get outcome --step {shlex.quote(key)}"
        if any(layer.get(name) for layer in item.layers for name in _CONDITIONS):
            commands.append(f"if {outcome} | grep -qE 'hard_failed|errored'; then {_failing(f'{key} failed')}; fi")
        else:
            commands.append(f"{outcome} | grep -qE 'passed|soft_failed' || {_failing(f'{key} did not pass')}")
    queue = os.environ.get("BUILDKITE_AGENT_META_DATA_QUEUE")  # the default queue may have no agent
    return {
        **({"agents": {"queue": queue}} if queue else {}),
        "label": "suitegate verdict",
        "key": VERDICT_KEY,
        "depends_on": keys,
        "allow_dependency_failure": True,
        "commands": [*commands, "echo 'Every step that had to run has passed.'"],
    }


def _failing(message: str) -> str:
    return f"{{ echo {shlex.quote(message.replace('$', ''))}; exit 1; }}"
