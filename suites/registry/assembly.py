"""Puts the registry together from the test files' registrations and the configured suites."""

import re
from pathlib import Path

import msgspec

from ...core.cache import Cache
from ...core.config.settings import Config, RunnerTable
from ...core.git.snapshot import Snapshot
from ...core.globs import matcher
from ...depgraph.version import cache_key, source_version
from .discovery import Start
from .model import Entry, Registry, Suite, SuiteKey, TestFile
from .registrations import read_declared

DEFAULT_SUITE = "tests"
NO_SUITE = "none"  # of a disabled registration that names none
CPU = "cpu"
_RULE_KEYS = ("name", "backend", "tests", "exclude")
Runners = dict[str, dict[str, str]]


def assemble_registry(snapshot: Snapshot, starts: dict[str, Start], config: Config, cache: Cache) -> Registry:
    registration = config.registration
    runners = _read_runners(snapshot, registration.runners, cache) if registration and registration.runners else {}
    must_register = matcher(registration.paths if registration else ())
    makers = [(rule, matcher(rule.tests), matcher(rule.exclude)) for rule in config.suites if rule.tests]
    suites: dict[SuiteKey, Suite] = {}

    def suite(backend: str, name: str) -> Suite:
        if (backend, name) not in suites:
            suites[backend, name] = _configure(backend, name, config, runners)
        return suites[backend, name]

    tests = {}
    for path, declared in read_declared(snapshot, starts, registration, cache).items():
        entries, problems = [], ["it cannot be parsed"] if declared.unparsable else []
        for call in declared.calls:
            if call.suite is None and not call.disabled:
                problems.append(f"the registration on line {call.line} names no suite with a literal")
                continue
            name = call.suite or NO_SUITE
            usual = suite(call.backend, name).seconds
            seconds = usual if call.seconds is None else call.seconds
            entries.append(Entry(name, call.backend, seconds, call.nightly, call.disabled, call.line))
        for rule, included, excluded in () if entries else makers:
            if included(path) and not excluded(path):
                made = suite(rule.backend or CPU, rule.name)
                entries.append(Entry(made.name, made.backend, made.seconds))
        required = must_register(path)
        # Where the configuration does not claim to place every test, one that it misses must still run.
        if not entries and not required and not (registration and config.tests):
            entries.append(Entry(DEFAULT_SUITE, CPU, suite(CPU, DEFAULT_SUITE).seconds))
        tests[path] = TestFile(
            path, (*entries,), declared.has_main, declared.defines_tests, required, (*problems,), starts[path]
        )
    return Registry(tests, dict(sorted(suites.items())))


def _configure(backend: str, name: str, config: Config, runners: Runners) -> Suite:
    count = re.search(r"(?:^|-)(\d+)-(?:gpu|npu)", name)
    settings: dict[str, object] = {"gpus": 0 if backend == CPU else int(count[1]) if count else 1}
    # A suite's name ends with its runner's: `base-b-test-1-gpu-large` runs on `1-gpu-large`.
    kind = max((kind for kind in runners if name.endswith(f"-{kind}")), key=len, default=None)
    if kind:
        row = runners[kind]
        label = row.get("runs_on", "$")
        settings |= {"runner": kind if label.startswith("$") else label, "runner_settings": row}
        settings["install"] = row.get("install")
    else:
        settings["runner"] = name[count.start(1) :] if count else backend
    for rule in config.suites:
        if (rule.backend or (CPU if rule.tests else backend)) == backend and (
            rule.name == name or matcher([rule.name])(name)
        ):
            given = msgspec.structs.asdict(rule).items()
            settings |= {key: value for key, value in given if value is not None and key not in _RULE_KEYS}
    return msgspec.structs.replace(Suite(name, backend), **settings)


def _read_runners(snapshot: Snapshot, table: RunnerTable, cache: Cache) -> Runners:
    if table.file not in snapshot.files:
        return {}
    key = cache_key("runners", table, snapshot.files[table.file], version=source_version(Path(__file__)))
    if stored := cache.get(key):  # importing the YAML parser is a tenth of a warm run
        return msgspec.msgpack.decode(stored, type=Runners)
    import yaml

    try:
        rows = yaml.load(snapshot.read(table.file), yaml.BaseLoader)[table.key]
        runners = {kind: {k: v for k, v in row.items() if isinstance(v, str)} for kind, row in rows.items()}
    except (yaml.YAMLError, LookupError, TypeError, AttributeError, RecursionError):
        return {}  # the suites then show their runner configuration in place of its label
    cache.put(key, msgspec.msgpack.encode(runners))
    return runners
