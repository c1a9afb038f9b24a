"""Buildkite steps, as pipelines and as suites. They are gated by `if_changed` or by `source_file_dependencies`.

The latter key is not Buildkite's own. Under a generator's `job_dirs` an entry names a file or a folder, `!` excludes,
and `optional` steps run only at night. Elsewhere an entry is the start of a path, as in older templates.
"""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from ...suites.registry.hardware import backend_of
from ..expressions.values import to_text
from ..files.problems import Unknown, Unreadable
from ..files.yamlfile import Map, as_list, strings
from ..filters.path_filters import Changes, PathFilter, Rule, rules_of
from ..shell.conditions import both, either
from ..shell.interpreter import Shell
from ..shell.state import Command
from .generator import Generator, always_runs, implied_dependencies, is_only_prose, key_from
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
    generator: Generator | None
    key: str
    is_named: bool  # the key is written, not made by a generator
    label: str
    needs: tuple[str, ...]
    if_changed: tuple[PathFilter, ...]  # its own and its group's: each must be open
    is_always_run: bool
    prepared_by: tuple["Step", ...] = ()  # the steps that it needs, at any depth
    labels: Sequence[str] = ()
    name_by_line: str = ""  # label and line number, which stored settings and baselines may use as its name

    @property
    def pipeline(self) -> str:
        """The file that stands for the pipeline which the step is part of."""
        return self.generator.path if self.generator else self.path

    @property
    def reads_file_lists(self) -> bool:
        return self.generator is not None

    @property
    def events(self) -> frozenset[Event]:
        return frozenset({"schedule"} if self.optional else {"pull_request", "schedule"})

    @property
    def crons(self) -> Sequence[tuple[str, int]]:
        return [("", self.line)]

    @cached_property
    def commands(self) -> tuple[Command, ...]:
        exports = "".join(
            f"export {name}={shlex.quote(text)}\n" for name, text in self.env.items() if name.isidentifier()
        )
        return self.shell.read(exports + self.script, {}, self.folder).commands

    def run(self, trigger: Trigger, changes: Changes) -> list[JobRun]:
        steps = (self, *self.prepared_by) if trigger.forced else (self,)
        uses = frozenset([*(step.path for step in steps), *([self.generator.path] if self.generator else ())])
        job = JobRun(self.name, self.path, self.path, self.line, "runs", runner=self.device, uses=uses)
        job = replace(job, key=self.key, needs=self.needs)
        opened = self._is_opened(changes)
        if trigger.event != "pull_request" or trigger.forced:
            opened = True
        if opened is False:
            written = "`if_changed`" if self.if_changed else DEPENDENCIES
            return [replace(job, status="skipped", reason=f"no changed file is among its {written}")]
        doubt = opened.reason if isinstance(opened, Unknown) else ""
        job = replace(job, status="unknown", reason=f"it depends on {doubt}") if doubt else job
        step = StepRun(self.name, self.path, self.line, self.commands, doubt)
        scripts = tuple(f"{each.folder}\n{each.script}" for each in steps)
        return [replace(job, steps=(step,), scripts=scripts, suite=(self.backend, self.name))]

    def _is_opened(self, changes: Changes) -> bool | Unknown:
        opened = either(self.is_always_run, self._opens(self.gate, changes) if self.gate else False)
        if self.generator:
            opened = both(opened, not is_only_prose(changes.files))
            opened = either(opened, self._opens(self.generator.run_all, changes))
        for gate in self.if_changed:
            opened = both(opened, self._opens(gate, changes))
        return opened

    def _opens(self, gate: PathFilter, changes: Changes) -> bool | Unknown:
        try:
            return bool(changes.matching(gate))
        except Unreadable as error:
            self.shell.sources.note(gate.path, error.line, error.message)
            return Unknown(f"the filter at {gate.path}:{gate.line}, which cannot be read")


def read_steps(shell: Shell) -> list[Step]:
    sources = shell.sources
    paths = [path for path in sources.paths.below(FOLDER) if path.endswith((".yml", ".yaml"))]
    sources.fetch(paths)
    marked = re.compile(rf"(?m)^\W*(steps|job_dirs|{DEPENDENCIES}):")
    found = {path: sources.document(path) for path in paths if marked.search(sources.text(path) or "")}
    documents = {path: document for path, document in found.items() if isinstance(document, Map)}
    generators = [Generator.of(path, document) for path, document in documents.items() if "job_dirs" in document]
    steps: list[Step] = []
    for path, document in documents.items():
        generator = next((each for each in generators if each.holds(path)), None)
        if not generator or path.endswith(".yaml"):
            steps += _steps_in(_File(shell, path, generator), (document,))
    return _with_prerequisites(list(_named_apart(steps)))


def _with_prerequisites(steps: list[Step]) -> list[Step]:
    by_key = {(step.pipeline, step.key): step for step in steps}

    def before(step: Step) -> tuple[Step, ...]:
        found, pending = {}, list(step.needs)
        while pending:
            if (needed := by_key.get((step.pipeline, pending.pop()))) and needed not in found:
                found[needed] = None
                pending += needed.needs
        return tuple(found)

    return [replace(step, prepared_by=before(step)) for step in steps]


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


class _File(NamedTuple):
    shell: Shell
    path: str
    generator: Generator | None


def _steps_in(file: _File, groups: tuple[Map, ...]) -> Iterator[Step]:
    for written in as_list(groups[-1].get("steps")):
        if not isinstance(written, Map):
            continue
        yield from _steps_in(file, (*groups, written))
        if written.get("commands") or written.get("command"):
            yield _step(file, groups, written, "")
            for hardware, mirror in written.section("mirror").items():
                if isinstance(mirror, Map):
                    yield _step(file, groups, written, hardware)


def needs_of(written: Mapping[str, Any]) -> tuple[str, ...]:
    """The keys under `depends_on`, in any of its spellings."""
    named = (each.get("step") if isinstance(each, Mapping) else each for each in as_list(written.get("depends_on")))
    return tuple(str(each) for each in named if each)


def key_of(written: Mapping[str, Any]) -> str:
    return str(written.get("key") or written.get("identifier") or written.get("id") or "")


def _if_changed(name: str, path: str, written: Map) -> PathFilter | None:
    line, both_lists = written.line_of("if_changed"), written.section("if_changed")
    rules = rules_of(strings(both_lists.get("include") if both_lists else written.get("if_changed")), line)
    excluded = tuple(Rule(f"!{each.pattern}", each.line) for each in rules_of(strings(both_lists.get("exclude")), line))
    return PathFilter(name, path, line, "zzglob", "except", rules + excluded) if rules else None


def _step(file: _File, groups: tuple[Map, ...], written: Map, mirror: str) -> Step:
    """A `mirror` is the step on other hardware, which adds to its dependencies."""
    shell, path, generator = file
    variant = written.section("mirror").section(mirror) if mirror else written
    settings = {**written, "dind": True, **variant}
    label = to_text(written.get("label") or written.get("name"))
    name = _slug(to_text(written.get("key") or written.get("label") or "step").replace("%N", ""))
    key = key_of(written) or (key_from(label) if generator else "")
    device = str(settings.get("device") or settings.get("agent_pool") or settings.get("gpu") or "")
    backend = "cpu" if settings.get("no_gpu") else backend_of(device) or backend_of(path) or "cuda"
    patterns = strings(written.get(DEPENDENCIES)) + (strings(variant.get(DEPENDENCIES)) if mirror else [])
    line = (variant if DEPENDENCIES in variant else written).line_of(DEPENDENCIES)
    shared_needs = tuple(need for group in groups for need in needs_of(group))
    needs, implied = (*needs_of(variant), *shared_needs), list[str]()
    if generator:
        needs = needs_of(variant) or ((f"image-build-{mirror}",) if mirror else shared_needs)
        implied = [path] * bool(shared_needs) + implied_dependencies(settings, bool(mirror))
    rules = rules_of([*patterns, *filter(shell.sources.paths.__contains__, implied)], line)
    gate = PathFilter(name, path, line, "folder" if generator else "prefix", "except", rules) if rules else None
    # The generator's container starts in `tests`; a step outside the container starts in the checkout.
    in_container = DEPENDENCIES in (shell.sources.text(path) or "") and not settings.get("no_plugin")
    default_folder = _DEFAULT_FOLDER if in_container and shell.sources.paths.is_folder(_DEFAULT_FOLDER) else ""
    gpus = _count(settings.get("num_devices") or settings.get("num_gpus")) or 1
    is_required = bool(generator) and not mirror and always_runs(key_of(written))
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
        env={
            name: to_text(value)
            for each in (groups[0], written, variant)
            for name, value in each.section("env").items()
        },
        optional=settings.get("optional") is True and not is_required,
        gate=gate,
        generator=generator,
        key=f"{mirror}-{key}" if mirror and key else key,
        is_named=bool(key_of(written)) and not mirror,
        label=label,
        needs=needs,
        if_changed=tuple(filter(None, (_if_changed(name, path, each) for each in (*groups[1:], written)))),
        is_always_run=is_required or not (generator or gate),
    )


def _count(value: object) -> int:
    return max(value, 0) if isinstance(value, int) else 0
