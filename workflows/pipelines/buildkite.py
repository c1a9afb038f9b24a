"""Buildkite steps gated by `source_file_dependencies`, as pipelines and as suites.

The key is not Buildkite's own. It is read as the vLLM project's pipeline generator reads it: a file with `job_dirs`
lists the folders of steps and the patterns that run them all, an entry names a file or a folder, `!` excludes, and
`optional` steps run only at night. Outside `job_dirs` an entry is the start of a path, as in the older templates.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import PurePosixPath

from ..expressions.values import to_text
from ..files.problems import Unknown, Unreadable
from ..files.yamlfile import Map, as_list, strings
from ..filters.path_filters import Changes, PathFilter, Rule, rules_of
from ..shell.conditions import either
from ..shell.interpreter import Shell
from ..shell.state import Command
from .hardware import backend_of
from .pipeline import Event, JobRun, StepRun, Trigger

FOLDER = ".buildkite"
DEPENDENCIES = "source_file_dependencies"

_DEFAULT_FOLDER = "tests"


@dataclass(frozen=True, eq=False)
class Step:
    shell: Shell
    path: str
    line: int
    name: str
    backend: str
    device: str
    gpus: int
    minutes: float | None
    folder: str
    script: str
    env: dict[str, str]
    optional: bool
    gate: PathFilter | None
    run_all: tuple[PathFilter, ...]
    labels: Sequence[str] = ()
    reads_file_lists: bool = False
    name_by_line: str = ""  # label and line number, which stored settings and baselines may use as its name

    @property
    def events(self) -> frozenset[Event]:
        return frozenset({"schedule"} if self.optional else {"pull_request", "schedule"})

    @property
    def crons(self) -> Sequence[tuple[str, int]]:
        return [("", self.line)]

    @property
    def commands(self) -> tuple[Command, ...]:
        return self.shell.read(self.script, self.env, self.folder).commands

    def run(self, trigger: Trigger, changes: Changes) -> list[JobRun]:
        uses = frozenset([self.path, *(gate.path for gate in self.run_all)])
        job = JobRun(self.name, self.path, self.path, self.line, "runs", runner=self.device, uses=uses)
        opened = self._is_opened(changes)
        if trigger.event != "pull_request" or trigger.forced:
            opened = True
        if opened is False:
            return [replace(job, status="skipped", reason=f"no changed file is among its {DEPENDENCIES}")]
        doubt = opened.reason if isinstance(opened, Unknown) else ""
        job = replace(job, status="unknown", reason=f"it depends on {doubt}") if doubt else job
        step = StepRun(self.name, self.path, self.line, self.commands, doubt)
        return [
            replace(job, steps=(step,), scripts=(f"{self.folder}\n{self.script}",), suite=(self.backend, self.name))
        ]

    def _is_opened(self, changes: Changes) -> bool | Unknown:
        opened: bool | Unknown = self.gate is None
        for gate in (self.gate, *self.run_all) if self.gate else ():
            try:
                opened = either(opened, bool(changes.matching(gate)))
            except Unreadable as error:
                self.shell.sources.note(gate.path, error.line, error.message)
                opened = either(opened, Unknown(f"the filter at {gate.path}:{gate.line}, which cannot be read"))
        return opened


def read_steps(shell: Shell) -> list[Step]:
    sources = shell.sources
    paths = [path for path in sources.paths.below(FOLDER) if path.endswith((".yml", ".yaml"))]
    sources.fetch(paths)
    marked = re.compile(rf"(?m)^\W*(steps|job_dirs|{DEPENDENCIES}):")
    found = {path: sources.document(path) for path in paths if marked.search(sources.text(path) or "")}
    documents = {path: document for path, document in found.items() if isinstance(document, Map)}
    settings = {path: document for path, document in documents.items() if "job_dirs" in document}
    steps: list[Step] = []
    for path, document in documents.items():
        owners = [
            _run_all(owner, each)
            for owner, each in settings.items()
            if any(path.startswith(folder.rstrip("/") + "/") for folder in strings(each["job_dirs"]))
        ]
        steps += _steps_in(shell, path, document, tuple(owners[:1]))
    return list(_named_apart(steps))


def _named_apart(steps: list[Step]) -> Iterator[Step]:
    """Make step names unique on a backend by adding the device or the file, which are stabler than a line."""
    first = {(step.backend, step.name): step for step in reversed(steps)}
    taken = set(first)
    for step in steps:
        namesake = first[step.backend, step.name]
        if step is not namesake:
            detail = step.device if step.device != namesake.device else PurePosixPath(step.path).stem
            stem = (
                _slug(f"{step.name}-{detail}") if (step.device, step.path) != (namesake.device, namesake.path) else ""
            )
            numbered = (f"{stem or step.name}-no{number}" for number in count(2))
            name = next(each for each in chain([stem], numbered) if each and (step.backend, each) not in taken)
            taken.add((step.backend, name))
            gate = step.gate and replace(step.gate, name=name)
            step = replace(step, name=name, gate=gate, name_by_line=f"{step.name}-{step.line}")
        yield step


def _slug(label: str) -> str:
    return "-".join(re.findall(r"[a-z0-9_.]+", re.sub(r":\w+:", "", label.lower())))


def _run_all(path: str, settings: Map) -> PathFilter:
    line = settings.line_of("run_all_patterns")
    excluded = rules_of(strings(settings.get("run_all_exclude_patterns")), line)
    rules = rules_of(strings(settings.get("run_all_patterns")), line)
    rules += tuple(Rule(f"!{rule.pattern}", rule.line) for rule in excluded)
    return PathFilter("run_all_patterns", path, line, "regex", "except", rules)


def _steps_in(shell: Shell, path: str, group: Map, run_all: tuple[PathFilter, ...]) -> Iterator[Step]:
    for written in as_list(group.get("steps")):
        if not isinstance(written, Map):
            continue
        yield from _steps_in(shell, path, written, run_all)
        if written.get("commands") or written.get("command"):
            yield _step(shell, path, written, written, run_all)
            for mirror in written.section("mirror").values():
                if isinstance(mirror, Map):
                    yield _step(shell, path, written, mirror, run_all)


def _step(shell: Shell, path: str, written: Map, variant: Map, run_all: tuple[PathFilter, ...]) -> Step:
    """`variant` is the step itself, or its mirror on other hardware, which adds to its dependencies."""
    settings = {**written, **variant}
    label = to_text(written.get("key") or written.get("label") or "step").replace("%N", "")
    name = _slug(label)
    device = str(settings.get("device") or settings.get("agent_pool") or settings.get("gpu") or "")
    backend = "cpu" if settings.get("no_gpu") else backend_of(device) or backend_of(path) or "cuda"
    patterns = strings(written.get(DEPENDENCIES)) + (
        strings(variant.get(DEPENDENCIES)) if variant is not written else []
    )
    line = (variant if DEPENDENCIES in variant else written).line_of(DEPENDENCIES)
    gate = (
        PathFilter(name, path, line, "folder" if run_all else "prefix", "except", rules_of(patterns, line))
        if patterns
        else None
    )
    # The generator's container starts in `tests`; a step outside the container starts in the checkout.
    in_container = DEPENDENCIES in (shell.sources.text(path) or "") and not settings.get("no_plugin")
    default_folder = _DEFAULT_FOLDER if in_container and shell.sources.paths.is_folder(_DEFAULT_FOLDER) else ""
    gpus = _count(settings.get("num_devices") or settings.get("num_gpus")) or 1
    return Step(
        shell=shell,
        path=path,
        line=variant.line,
        name=name,
        backend=backend,
        device=device or backend,
        gpus=0 if backend == "cpu" else gpus,
        minutes=_count(settings.get("timeout_in_minutes")) * (_count(settings.get("parallelism")) or 1) or None,
        folder=to_text(settings.get("working_dir") or default_folder),
        script="\n".join(strings(settings.get("commands") or settings.get("command"))).replace("$$", "$"),
        env={name: to_text(value) for name, value in (written.section("env") | variant.section("env")).items()},
        optional=settings.get("optional") is True,
        gate=gate,
        run_all=run_all,
    )


def _count(value: object) -> int:
    return max(value, 0) if isinstance(value, int) else 0
