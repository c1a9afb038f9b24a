"""Turns a plan, suites or named tests into jobs."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from ...core.config.settings import Launch
from ...core.errors import InputError
from ...core.globs import matcher
from ...core.text import nearest, plural, some
from ...core.versioned import Format
from ..planning.plan import Plan, Status
from ..planning.shards import deal
from ..registry.assembly import CPU
from ..registry.model import Entry, Registry, Suite, SuiteKey, TestFile
from .jobs import Job

PLAN = Format(Plan, 1, "plan", "Write one with `suitegate select --format json`.")


class Chooser:
    """Makes jobs for the files of the working tree at `root`, within `suites` and `backends` where those are given."""

    def __init__(
        self, root: Path, registry: Registry, suites: Sequence[str] = (), backends: Sequence[str] = ()
    ) -> None:
        self.root, self.registry, self.suites, self.backends = root, registry, suites, backends
        _require_known("backend", backends, registry.backends())
        _require_known(
            "suite", suites, [name for backend, name in registry.suites if backend in (backends or [backend])]
        )

    def whole(self) -> list[Job]:
        """Every enabled test of the named suites, or of all per-commit suites."""
        entries = [(test, entry) for test in self.registry.tests.values() for entry in self._entries(test)]
        enabled = [(test, entry) for test, entry in entries if entry.disabled is None]
        per_commit = {entry.key for _, entry in enabled if not self.registry.is_nightly(entry)}
        return _distinct(
            job
            for test, entry in enabled
            if not self.registry.is_nightly(entry) or (self.suites and entry.key not in per_commit)
            for job in self._jobs(test.path, entry.key)
        )

    def planned(self, plan: Plan, status: Status = "run") -> list[Job]:
        return _distinct(
            job
            for test in plan.tests
            for place in test.suites
            if place.status == status and self._admits((place.backend, place.name))
            for job in self._jobs(self._inside(self.root / test.path), (place.backend, place.name))
        )

    def planned_shard(self, plan: Plan, number: int) -> list[Job]:
        suites = [suite for suite in plan.suites if suite.shards and self._admits((suite.backend, suite.name))]
        if len(suites) > 1:
            names = some([f"{suite.name} ({suite.backend})" for suite in suites])
            raise InputError(f"Shard {number} of which suite: {names}?", "Name one with --suite and --backend.")
        if not suites:
            return []
        suite = suites[0]
        if number > len(suite.shards):
            raise InputError(f"The plan gives {suite.name} {plural(len(suite.shards), 'shard')}.", "Count them from 1.")
        return self.listed(suite.shards[number - 1], (suite.backend, suite.name))

    def listed(self, paths: Sequence[str], key: SuiteKey) -> list[Job]:
        """Exactly these files, in one suite."""
        return [job for path in paths for job in self._jobs(self._inside(self.root / path), key)]

    def named(self, specs: Sequence[str]) -> list[Job]:
        wanted: dict[str, list[str | None]] = {}
        for spec in specs:
            location, _, selector = spec.partition("::")
            if not location.strip():
                raise InputError("A test's path is empty.", "Name a file or folder, or pass --all to run every test.")
            for path in self._find(location):
                wanted.setdefault(path, []).append(_selector(selector, path) if selector else None)
        cases = {path: [] if None in each else [*dict.fromkeys(filter(None, each))] for path, each in wanted.items()}
        return [job for path, selectors in cases.items() for job in self._jobs(path, self._home(path), selectors)]

    def _admits(self, key: SuiteKey) -> bool:
        return key[0] in (self.backends or [key[0]]) and key[1] in (self.suites or [key[1]])

    def _entries(self, test: TestFile) -> list[Entry]:
        return [entry for entry in test.entries if self._admits(entry.key)]

    def _home(self, path: str) -> SuiteKey | None:
        """The suite whose settings a named file runs with."""
        test = self.registry.tests.get(path)
        if test and (entries := self._entries(test)):
            return min(entries, key=lambda entry: (entry.disabled is not None, self.registry.is_nightly(entry))).key
        if self.suites:
            return next(filter(self._admits, self.registry.suites))
        return test.entries[0].key if test and test.entries else None

    def _find(self, location: str) -> list[str]:
        here = Path.cwd() / location
        found = here if here.exists() and here.parent.resolve().is_relative_to(self.root) else self.root / location
        path = self._inside(found)
        if found.is_file():
            return [path]
        below = [test for test in self.registry.tests.values() if path == "." or test.path.startswith(f"{path}/")]
        if enabled := [test.path for test in below if any(entry.disabled is None for entry in self._entries(test))]:
            return enabled
        if found.is_dir():
            raise InputError(f"No enabled test file is below {location}.", "Name the files themselves.")
        same_name = [test for test in self.registry.tests if test.endswith(f"/{path}")]
        guesses = same_name or nearest(path, self.registry.tests, cutoff=0.7)
        remedy = f"Did you mean {some(guesses)}?" if guesses else "Give its path from the repository's root."
        raise InputError(f"There is no test file {location}.", remedy)

    def _inside(self, location: Path) -> str:
        absolute = Path(os.path.normpath(location))
        if not absolute.is_relative_to(self.root):
            absolute = absolute.resolve()
        if not absolute.is_relative_to(self.root):
            raise InputError(f"{location} is outside the repository.", "Name a file of it, or pass another --repo.")
        return absolute.relative_to(self.root).as_posix()

    def _jobs(self, path: str, key: SuiteKey | None, selectors: Sequence[str] = ()) -> list[Job]:
        test = self.registry.tests.get(path) or TestFile(path, (), defines_tests=True)
        # A plan may have been made with another branch's settings.
        suite = self.registry.suites.get(key or ("", "")) or self.registry.suites.get(self._home(path) or ("", ""))
        suite = suite or Suite("", CPU)
        launches = [launch for launch in suite.launches if matcher(launch.tests)(path)]
        for folder in (suite.cwd, *(launch.cwd for launch in launches)):
            if not (self.root / folder).is_dir():
                raise InputError(f"Suite {suite.name} runs in {folder}, which is not a folder.", "Mend its `cwd`.")
        # Python itself cannot run a document, and a script's arguments mean nothing to pytest.
        own_style = "script" if test.start.as_script else "pytest" if _needs_pytest(test) else suite.style
        arguments = suite.args if own_style == suite.style else ()
        job = Job(
            path=path,
            selectors=list(selectors),
            suite=key and key[1],
            backend=key and key[0],
            style=own_style,
            folder=suite.cwd or ".",
            arguments=[*arguments, *test.start.options],
            env=suite.env,
            timeout=suite.timeout,
            gpus=suite.gpus,
            seconds=next((entry.seconds for entry in test.entries if entry.key == key), suite.seconds),
            defines_tests=test.defines_tests,
            has_main=test.has_main,
        )
        return _distinct(_launched(job, launch, len(launches)) for launch in launches) or [job]


def _launched(job: Job, launch: Launch, count: int) -> Job:
    return msgspec.structs.replace(
        job,
        selectors=job.selectors or list(launch.cases),
        style=launch.style,
        folder=launch.cwd or ".",
        python_arguments=list(launch.python_args),
        arguments=[*launch.args, *(job.arguments if launch.style == job.style else ())],
        env=launch.env | job.env,
        seconds=job.seconds / count,
    )


def _needs_pytest(test: TestFile) -> bool:
    return bool(test.start.options) or not test.path.endswith(".py")


def share_of(jobs: Sequence[Job], number: int, count: int) -> list[Job]:
    """Shard `number` of `count` balanced ones, in the jobs' order."""
    order = sorted(range(len(jobs)), key=lambda place: (-jobs[place].seconds, jobs[place].path))
    shards = deal(((jobs[place].seconds or 1, 0) for place in order), min(count, len(jobs)))
    return [jobs[place] for place, shard in sorted(zip(order, shards, strict=True)) if shard == number - 1]


def _distinct(jobs: Iterable[Job]) -> list[Job]:
    """A file that several suites start in the same way runs once."""
    first: dict[bytes, Job] = {}
    for job in jobs:
        way = job.path, job.selectors, job.style, job.folder, job.python_arguments, job.arguments, job.env
        first.setdefault(msgspec.json.encode(way), job)
    return list(first.values())


def _selector(text: str, path: str) -> str:
    """`Class.method[a.b]` as pytest spells it. A doctest's name has dots, and holds that of its module."""
    name, bracket, parameters = text.partition("[")
    module = Path(path.removesuffix("/__init__.py")).stem
    is_doctest = module in name.split(".") and not module.lower().startswith("test")
    return text if is_doctest else name.replace(".", "::") + bracket + parameters


def _require_known(kind: str, names: Sequence[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            hint = "".join(f"Did you mean `{close}`? " for close in nearest(name, set(known)))
            listed = f"{hint}Choose among {some(sorted(set(known)), 8)}."
            remedy = listed if known else "The repository has no test files."
            raise InputError(f"There is no {kind} `{name}`.", remedy)
