"""Tests that cannot run, whatever changes: unregistered, without an entry point, or in a suite that nothing runs."""

import ast
from collections.abc import Iterator

from ....core.config.settings import Config
from ....core.findings import Finding
from ....core.text import nearest, plural
from ....depgraph.python.parsing import Unparsable, parse
from ....suites.registry.assembly import DEFAULT_SUITE
from ....suites.registry.model import Entry, SuiteKey
from ....suites.registry.registrations import read_allowlist
from ...gates.executed import Key
from ...gates.model import GateModel
from ..gaps import common_folder
from . import Subject

Members = list[tuple[str, Entry]]


def check(subject: Subject) -> Iterator[Finding]:
    dispatch = _Dispatch(subject.model)
    yield from _unregistered_tests(subject.model)
    yield from _missing_entry_points(subject.model)
    yield from dispatch.unlisted(subject.project.config)
    yield from dispatch.undispatched()


def _unregistered_tests(model: GateModel) -> Iterator[Finding]:
    for test in model.registry.tests.values():
        if test.must_register and not test.entries:
            cause = test.problems[0] if test.problems else "it has no registration"
            message = f"This file is in no suite, so nothing runs it: {cause}."
            fix = "Register it at the top of the file, or move it out of the registered folders."
            yield Finding("unregistered-test", "error", message, test.path, 1, (test.path,), fix=fix)


def _missing_entry_points(model: GateModel) -> Iterator[Finding]:
    registry = model.registry
    by_job = {
        path: b.job.name for b in model.potential.batches if b.invocation.as_script for path in b.invocation.tests
    }
    for test in registry.tests.values():
        entry = next((e for e in test.entries if e.disabled is None and registry.suites[e.key].style == "script"), None)
        if test.path.endswith(".py") and not test.has_main and not test.problems and (entry or test.path in by_job):
            if not (entry and entry.line) and (not test.defines_tests or _calls_its_tests(model, test.path)):
                continue  # a plain script, whose top level is the test
            runner = f"suite `{entry.suite}`" if entry else f"job `{by_job[test.path]}`"
            yield Finding(
                "missing-entry-point",
                "error",
                f"The {runner} runs this file as a script, and it has no `__main__` block, so none of its tests runs.",
                test.path,
                max(entry.line, 1) if entry else 1,
                (test.path,),
                suite=entry.suite if entry else None,
                fix='End it with `if __name__ == "__main__": sys.exit(pytest.main([__file__]))`, or `unittest.main()`.',
            )


def _calls_its_tests(model: GateModel, path: str) -> bool:
    try:
        body = parse(model.sources.data(path) or b"").body
    except Unparsable:
        return False
    top_level = [each for each in body if not isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)]
    called = [ast.unparse(node.func) for each in top_level for node in ast.walk(each) if isinstance(node, ast.Call)]
    return any(name.startswith("test") or name.endswith("main") for name in called)


class _Dispatch:
    """Which suites and tests some job could run, under any event."""

    def __init__(self, model: GateModel) -> None:
        self.model = model
        self.named: set[SuiteKey] = set()
        self.runnable: set[Key] = set()
        self.members = model.mapper.members
        manual = {each.path: each.text for each in model.workflows if each.events == {"manual"}}
        for batch in model.potential.batches:
            suites = model.mapper.suites_of(batch.invocation) if batch.invocation.suite else []
            entries = batch.entries
            if batch.is_opaque and batch.job.workflow in manual:  # it runs what somebody types, or picks from a list
                suites = [key for key in suites if key[1] in manual[batch.job.workflow]]
                entries = {key: entry for key, entry in entries.items() if entry.key in suites}
            self.named.update(suites)
            self.runnable.update(entries)
        self._by_path = {
            key for b in model.potential.batches if not b.invocation.suite and not b.is_opaque for key in b.entries
        }

    def undispatched(self) -> Iterator[Finding]:
        """Suites and tests that no job runs. Finds nothing if no job runs any test, since CI is then elsewhere."""
        if not self.runnable and not self.named:
            return
        strays: dict[tuple[str, str | None], Members] = {}
        running = {path for _, path in self.runnable}
        for key, members in sorted(self.members.items()):
            enabled = [(path, entry) for path, entry in members if entry.disabled is None]
            idle = [(path, entry) for path, entry in enabled if (entry.backend, path) not in self.runnable]
            if enabled and key not in self.named and self._is_lost(key, enabled, running):
                yield self._undispatched_suite(key, enabled)
                continue
            for path, entry in idle:
                if entry.line:
                    strays.setdefault((key[0], key[1]), []).append((path, entry))
                elif path not in running and self.model.registry.tests[path].defines_tests:
                    strays.setdefault((_test_root(path), None), []).append((path, entry))
        for (_, suite), members in strays.items():
            yield _undispatched_tests(suite, members)

    def _is_lost(self, key: SuiteKey, members: Members, running: set[str]) -> bool:
        """Whether a suite that no job asks for by name has files that no job runs by path either."""
        if not any(entry.line for _, entry in members):
            return key[1] != DEFAULT_SUITE and not any(path in running for path, _ in members)
        # Where jobs ask for suites by name, only a command that is seen to run the files stands in for that.
        covering = self._by_path if self.named else self.runnable
        return not all((key[0], path) in covering for path, _ in members)

    def unlisted(self, config: Config) -> Iterator[Finding]:
        allowlist = config.registration.allowlist if config.registration else None
        accepted = read_allowlist(self.model.sources.snapshot, allowlist) if allowlist else None
        for (backend, name), members in sorted(self.members.items()):
            registered = [(path, entry) for path, entry in members if entry.line]
            if not allowlist or not accepted or not registered or backend in allowlist.unenforced_backends:
                continue
            if backend in accepted and name not in accepted[backend]:
                better = self._nearest((backend, name), accepted[backend])
                yield Finding(
                    "unlisted-suite",
                    "error",
                    f"`{name}` is not among the {backend} suites that `{allowlist.file}` accepts, so the runner stops"
                    " before any test." + (f" The nearest dispatched suite is `{better}`." if better else ""),
                    registered[0][0],
                    registered[0][1].line,
                    tuple(path for path, _ in registered),
                    (allowlist.file,),
                    name,
                    f"Register in `{better}`." if better else f"List the suite in `{allowlist.file}`, and dispatch it.",
                )

    def _undispatched_suite(self, key: SuiteKey, members: Members) -> Finding:
        better = self._nearest(key)
        tests = tuple(dict.fromkeys(path for path, _ in members))
        return Finding(
            "undispatched-suite",
            "error",
            f"No workflow runs the {key[0]} suite `{key[1]}`, which holds {plural(len(tests), 'test file')}."
            " A break there stays hidden for good.",
            members[0][0],
            max(members[0][1].line, 1),
            tests,
            suite=key[1],
            fix="Add a job for it"
            + (f", or move its tests to a dispatched suite such as `{better}`." if better else "."),
        )

    def _nearest(self, key: SuiteKey, among: set[str] | None = None) -> str | None:
        names = {name for backend, name in self.named if backend == key[0]}
        # A dispatched suite may have no test yet, and so be absent from the registry.
        texts = [text for job in self.model.potential.jobs for text in job.scripts] if among else []
        names |= {name for name in among or () if any(name in text for text in texts)}
        return next(
            iter(nearest(key[1], sorted((names if among is None else names & among) - {key[1]}), cutoff=0.3)), None
        )


def _test_root(path: str) -> str:
    return path.partition("/")[0] if "/" in path else ""


def _undispatched_tests(suite: str | None, members: Members) -> Finding:
    tests = tuple(dict.fromkeys(path for path, _ in members))
    count, first = plural(len(tests), "test file"), members[0][1]
    if suite:
        kind = "nightly" if first.nightly else "per-commit"
        message = f"No job runs the {kind} registrations of the suite `{suite}`: {count}."
        fix = "Change the registrations' nightly flag, or add a job that asks for them."
    else:
        message = f"No job runs {count} in `{common_folder(tests) or '.'}/`." if tests[1:] else "No job runs this file."
        fix = "Extend a job's test command, or list under `not_tests` what is not meant for CI."
    message += " A break there stays hidden for good."
    return Finding("undispatched-test", "warning", message, tests[0], max(first.line, 1), tests, suite=suite, fix=fix)
