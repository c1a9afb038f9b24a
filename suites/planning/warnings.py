"""What a plan warns of: files that were not understood, and settings that match nothing."""

from collections.abc import Iterator, Sequence

from ...core.config.reading import merge_settings
from ...core.git.snapshot import Snapshot
from ...core.globs import matcher
from ...core.text import plural, some
from ...depgraph.paths import is_test_side
from ...depgraph.python.layout import join
from .. import presets
from ..project import Change, Project
from .plan import PlannedTest


def warnings_for(project: Project, change: Change, tests: Sequence[PlannedTest]) -> Iterator[str]:
    registry = project.registry(change.head)
    if unreadable := [path for path in project.layout(change.head).unreadable if not is_test_side(path)]:
        yield f"{some(unreadable, 2)} cannot be read as UTF-8 TOML or INI, so tests named there may be missed."
    if not registry.tests:
        yield "No test file was found, so nothing was examined. Name them under `tests` in suitegate.toml."
    yield from _idle_settings(project, change.head)
    is_manual = matcher(project.config.manual_tests)
    if unregistered := [test.path for test in tests if test.status == "unregistered" and not is_manual(test.path)]:
        yield f"No suite runs {plural(len(unregistered), 'affected test file')}: {some(unregistered, 2)}."
    if problems := [f"{test.path} ({problem})" for test in tests for problem in registry.tests[test.path].problems]:
        yield f"The suites of {some(problems, 2)} may not all be known."
    if project.cache.problem:
        yield project.cache.problem


def _idle_settings(project: Project, head: Snapshot) -> Iterator[str]:
    """A typo in one of these skips tests. A preset's own serve many versions of its project, and may well be idle."""
    config, tests = project.config, project.registry(head).tests
    given = merge_settings(presets.load(config.preset or presets.NO_PRESET))
    for rule in config.suites:
        if (
            rule.tests
            and all(rule.name != own.name for own in given.suites)
            and not any(map(matcher(rule.tests), tests))
        ):
            yield f"The suite `{rule.name}` has no tests: nothing matches {some(rule.tests)}."
    for glob in config.always_run:
        if glob not in given.always_run and not any(map(matcher([glob]), tests)):
            yield f"`always_run` lists {glob}, which matches no test file."
    for glob in (glob for edge in config.edges if edge not in given.edges for glob in (*edge.source, *edge.target)):
        if not any(map(matcher([glob]), head.files)):
            yield f"An entry of `[[edges]]` lists {glob}, which matches no file."
    for root in config.source_roots:
        if root not in given.source_roots and join("", root) not in project.modules(head).folders:
            yield f"`source_roots` lists {root}, which holds no Python file."
