"""The plan as a step's outputs, within GitHub's limits. What does not fit runs more, never less."""

from collections.abc import Sequence

import msgspec

from ...core.globs import matcher
from ...suites.planning.plan import Plan, PlannedSuite
from ..github.workspace import Workspace

MAX_JOBS = 256
MAX_MATRIX = 240_000  # a job's outputs hold 1 MB of UTF-16, and `files` repeats the matrix
MAX_SHARD = 100_000  # it reaches its step in one environment variable


class Shard(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One job of the matrix. The rerun workflow's inputs have this shape too, with one name to a line."""

    name: str = ""
    suite: str
    backend: str
    runner: str = ""
    files: list[str] | str = []
    part: str = ""  # `I/N` of the whole suite, in place of `files`


def plan_outputs(workspace: Workspace, plan: Plan, head: str, remaining: Plan) -> dict[str, str]:
    """The matrix holds `remaining`, the part of `plan` that has no result yet."""
    running = {suite.name for suite in plan.suites if suite.shards}
    known = {name for _, name in workspace.project.registry(workspace.project.snapshot(head)).suites}
    # Asked for, or for lack of a base. A file that affects every test says nothing of a job that is not a test.
    everything = plan.base is None or any(one.everything and one.path is None for one in plan.widened)
    flags = {
        name: everything or any(map(matcher(output.paths), plan.changed)) or any(map(matcher(output.suites), running))
        for name, output in workspace.settings.outputs.items()
    }
    shards = matrix_of(remaining.suites)
    for shard in shards:
        shard.runner = workspace.runner_label(shard.runner)
    files: dict[str, list[str] | None] = {name: [] for name in sorted(known | running)}
    for suite in plan.suites:
        files[suite.name] = list(dict.fromkeys([*(files[suite.name] or ()), *(p for s in suite.shards for p in s)]))
    while _size(files) > MAX_MATRIX:
        files[max(files, key=lambda name: len(files[name] or ()))] = None
    suites = {name: name in running for name in files}
    values = {"any": bool(shards), "matrix": {"include": shards}, "suites": suites, "files": files, "flags": flags}
    return {name: msgspec.json.encode(value).decode() for name, value in values.items()}


def matrix_of(suites: Sequence[PlannedSuite]) -> list[Shard]:
    lists = {suite: [list(shard) for shard in suite.shards] for suite in suites if suite.shards}
    while sum(map(len, lists.values())) > max(MAX_JOBS, len(lists)):
        most = max(lists.values(), key=len)
        most.sort(key=len, reverse=True)
        most[-2:] = [most[-2] + most[-1]]
    sizes = {suite: _size(shards) for suite, shards in lists.items()}
    whole = {suite for suite, shards in lists.items() if max(map(_size, shards)) > MAX_SHARD}
    while sum(size for suite, size in sizes.items() if suite not in whole) > MAX_MATRIX - 200 * MAX_JOBS:
        whole.add(max((suite for suite in sizes if suite not in whole), key=sizes.__getitem__))
    return [
        Shard(
            name=f"{suite.name} ({suite.backend}) {number}/{len(shards)}",
            suite=suite.name,
            backend=suite.backend,
            runner=suite.runner,
            files=[] if suite in whole else files,
            part=f"{number}/{len(shards)}" if suite in whole else "",
        )
        for suite, shards in lists.items()
        for number, files in enumerate(shards, 1)
    ]


def _size(value: object) -> int:
    return len(msgspec.json.encode(value))
