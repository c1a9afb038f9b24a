"""The plan as a step's outputs, within GitHub's limits. What does not fit runs more, never less."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

import msgspec

from ...core.config.github import RunsOn
from ...core.config.settings import Launch, Style
from ...core.globs import matcher
from ...suites.planning.plan import Plan, PlannedSuite
from ...suites.registry.discovery import Start
from ...suites.registry.model import Suite
from ..github.locks import digest
from ..github.workspace import Workspace
from .quarantine import quarantine

MAX_JOBS = 256
MAX_MATRIX = 240_000  # a job's outputs hold 1 MB of UTF-16, and `files` repeats the matrix
MAX_SHARD = 100_000  # it reaches its step in one environment variable


class SuiteSettings(msgspec.Struct, frozen=True, omit_defaults=True):
    """How a suite's files are run. The matrix carries it, so that a pull request's own settings have no say."""

    gpus: int = 0
    style: Style = "pytest"
    cwd: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    install: str | None = None
    timeout: float = 1200
    launches: tuple[Launch, ...] = ()

    @classmethod
    def of(cls, suite: Suite) -> "SuiteSettings":
        return cls(**{name: getattr(suite, name) for name in cls.__struct_fields__})

    @property
    def digest(self) -> str:
        return digest(msgspec.json.encode(msgspec.structs.replace(self, timeout=0), order="sorted"))


class Shard(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One job of the matrix. The rerun workflow's inputs have this shape too, with one name to a line."""

    name: str = ""
    suite: str
    backend: str
    runner: RunsOn = ""
    files: list[str] | str = []
    part: str = ""  # `I/N` of the whole suite, in place of `files`
    settings: SuiteSettings | None = None
    starts: dict[str, Start] = {}  # of the files that need more than their suite's settings
    retries: dict[str, int] = {}  # of the quarantined files

    @property
    def tests(self) -> list[str]:
        return [
            name for name in (self.files.splitlines() if isinstance(self.files, str) else self.files) if name.strip()
        ]


def settings_digest(suite: Suite | None) -> str:
    return SuiteSettings.of(suite).digest if suite else ""


def is_shard_job(name: str, plan: Plan) -> bool:
    """Whether a job has the name that the matrix gives to one of the plan's shards."""
    numbered = re.fullmatch(r"(.*) \d+/\d+", name, re.DOTALL)
    titles = (f" / {suite.name} ({suite.backend})" for suite in plan.suites)
    return numbered is not None and f" / {numbered[1]}".endswith(tuple(titles))


def plan_outputs(workspace: Workspace, plan: Plan, head: str, remaining: Plan) -> dict[str, str]:
    """The matrix holds `remaining`, the part of `plan` that has no result yet."""
    registry = workspace.project.registry(workspace.project.snapshot(head))
    registered = registry.suites
    running = {suite.name for suite in plan.suites if suite.shards}
    known = {name for _, name in registered}
    # Asked for, or for lack of a base. A file that affects every test says nothing of a job that is not a test.
    everything = plan.base is None or any(one.everything and one.path is None for one in plan.widened)
    flags = {
        name: everything or any(map(matcher(output.paths), plan.changed)) or any(map(matcher(output.suites), running))
        for name, output in workspace.settings.outputs.items()
    }
    shards = matrix_of(
        remaining.suites,
        lambda suite: (workspace.runs_on(suite.runner), SuiteSettings.of(registered[suite.backend, suite.name])),
        {path: test.start for path, test in registry.tests.items() if test.start != Start()},
    )
    held = quarantine(workspace, plan, head)[0]
    for shard in shards:
        shard.retries = {path: entry.tries - 1 for path, entry in held.items() if shard.part or path in shard.files}
    files: dict[str, list[str] | None] = {name: [] for name in sorted(known | running)}
    for suite in plan.suites:
        files[suite.name] = list(dict.fromkeys([*(files[suite.name] or ()), *(p for s in suite.shards for p in s)]))
    while _size(files) > MAX_MATRIX:
        files[max(files, key=lambda name: len(files[name] or ()))] = None
    suites = {name: name in running for name in files}
    values = {"any": bool(shards), "matrix": {"include": shards}, "suites": suites, "files": files, "flags": flags}
    values["partitions"] = _partitions(plan, files)
    return {name: msgspec.json.encode(value).decode() for name, value in values.items()}


def _partitions(plan: Plan, names: Iterable[str]) -> dict[str, dict[str, object]]:
    """For a runner that splits a suite's files itself: into how many parts, so that none is empty."""
    sizes = dict.fromkeys(names, 0)
    for suite in plan.suites:
        sizes[suite.name] = min(max(sizes[suite.name], len(suite.shards)), MAX_JOBS)
    return {name: {"size": size, "arr": list(range(size))} for name, size in sizes.items()}


def matrix_of(
    suites: Sequence[PlannedSuite],
    setup_of: Callable[[PlannedSuite], tuple[RunsOn, SuiteSettings]],
    starts: Mapping[str, Start],
) -> list[Shard]:
    def starts_of(files: list[str]) -> dict[str, Start]:
        return {path: starts[path] for path in files if path in starts}

    lists = {suite: [list(shard) for shard in suite.shards] for suite in suites if suite.shards}
    while sum(map(len, lists.values())) > max(MAX_JOBS, len(lists)):
        most = max(lists.values(), key=len)
        most.sort(key=len, reverse=True)
        most[-2:] = [most[-2] + most[-1]]
    each = {suite: [_size((files, starts_of(files))) for files in shards] for suite, shards in lists.items()}
    sizes = {suite: sum(found) for suite, found in each.items()}
    whole = {suite for suite, found in each.items() if max(found) > MAX_SHARD}
    setups = {suite: setup_of(suite) for suite in lists}
    room = MAX_MATRIX - 200 * MAX_JOBS - sum(_size(setups[suite]) * len(shards) for suite, shards in lists.items())
    while sum(size for suite, size in sizes.items() if suite not in whole) > max(room, 0):
        whole.add(max((suite for suite in sizes if suite not in whole), key=sizes.__getitem__))
    return [
        Shard(
            name=f"{suite.name} ({suite.backend}) {number}/{len(shards)}",
            suite=suite.name,
            backend=suite.backend,
            runner=setups[suite][0],
            settings=setups[suite][1],
            files=[] if suite in whole else files,
            starts={} if suite in whole else starts_of(files),
            part=f"{number}/{len(shards)}" if suite in whole else "",
        )
        for suite, shards in lists.items()
        for number, files in enumerate(shards, 1)
    ]


def _size(value: object) -> int:
    return len(msgspec.json.encode(value))
