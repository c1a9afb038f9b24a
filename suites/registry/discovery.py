"""Which files are tests: by the configuration, or else as pytest and the repository's CI would find them."""

import glob
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import msgspec

from ...core.config.settings import Config
from ...core.git.snapshot import Snapshot
from ...core.globs import matcher
from ...depgraph.python.layout import Layout, PytestSettings
from .collectors import collecting_options, extra_files

_PYTEST_NAMES = ["test_*.py", "*_test.py"]
_UNITTEST_NAMES = ["test.py", "tests.py", "tests_*.py", "*_tests.py"]
_NOT_SEARCHED = ["*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "site-packages"]
_NEVER_TESTS = ("/conftest.py", "/__init__.py")
_TEST_FOLDERS = ["**/{test,tests}/**", "**/*_tests/**"]
_DEFINES_TEST = re.compile(rb"(?m)^\s*(?:async )?def test")
_MAY_HOLD_TESTS = re.compile(rb"(?m)^\s*(?:(?:async )?def (?:test|load_tests)|class .*Test|assert|from .* import \*)")
_ASSERTS = re.compile(rb"(?m)^\s*(?:[\w.]+\.)?assert")


class Search(msgspec.Struct, frozen=True, order=True):
    """The files and folders that a CI command gives to pytest, or the one file that it runs as a script."""

    targets: tuple[str, ...]
    options: tuple[str, ...] = ()
    python_files: tuple[str, ...] = ()
    as_script: bool = False


class Start(msgspec.Struct, frozen=True):
    """What a file needs, beyond its suite's settings, to be run as CI runs it."""

    options: tuple[str, ...] = ()
    as_script: bool = False


def find_tests(snapshot: Snapshot, config: Config, layout: Layout, searches: Sequence[Search] = ()) -> dict[str, Start]:
    projects = sorted([*layout.pytest, PytestSettings("")], key=lambda settings: -len(settings.folder))
    found = dict.fromkeys(_configured(snapshot, config, projects), Start())
    if not config.tests:
        files = sorted(snapshot.files)
        found |= dict.fromkeys(_collected(snapshot, files, projects), Start())
        for search in searches:
            for path, start in _searched_by_ci(snapshot, files, search, projects):
                options = dict.fromkeys((*found.get(path, start).options, *start.options))
                found[path] = Start((*options,), found.get(path, start).as_script)
    excluded = matcher(config.not_tests)
    return {path: found[path] for path in sorted(found) if not excluded(path)}


def _configured(snapshot: Snapshot, config: Config, projects: list[PytestSettings]) -> Iterator[str]:
    """A glob such as `tests/**` takes in Python files, and of the others only those that pytest can run."""
    named = [*config.tests, *(pattern for rule in config.suites for pattern in rule.tests)]
    named += config.registration.paths if config.registration else ()
    matched = list(filter(matcher(named), snapshot.files))
    yield from filter(_is_module, matched)
    options = [option for settings in projects for option in settings.addopts]
    options += [option for rule in config.suites for option in rule.args or ()]
    by_ending = list(filter(matcher(pattern for pattern in named if pattern.endswith((".rst", ".txt"))), matched))
    yield from extra_files(snapshot, matched, options, by_ending)


def _collected(snapshot: Snapshot, files: list[str], projects: list[PytestSettings]) -> Iterator[str]:
    """A file obeys the pytest settings nearest above it, and any whose `testpaths` lead to it."""
    unclaimed = files
    for settings in projects:
        prefix = f"{settings.folder}/".lstrip("/")
        inside = [path for path in unclaimed if path.startswith(prefix)]
        unclaimed = [path for path in unclaimed if not path.startswith(prefix)]
        walked = _walk(inside, [settings.folder], settings)
        searched = _walk(files, settings.testpaths, settings) or walked
        names = settings.python_files or _PYTEST_NAMES + _UNITTEST_NAMES
        found = _modules(snapshot, searched, names, settings.testpaths)
        yield from found if settings.python_files else _without_tools(snapshot, found, settings.testpaths)
        yield from extra_files(snapshot, searched, settings.addopts, settings.testpaths)
        # CI often names folders of tests that `testpaths` leaves out of the default run.
        yield from _modules(snapshot, filter(matcher(_TEST_FOLDERS), filter(_is_module, walked)), names, ())


def _without_tools(snapshot: Snapshot, paths: list[str], given: Sequence[str]) -> list[str]:
    """No runner collects `scripts/find_tests.py` by its name. Outside the tests' folders, it must hold a test."""
    in_test_folder = matcher(_TEST_FOLDERS)
    doubtful = (path for path in paths if path.endswith("_tests.py") and not path.rpartition("/")[2].startswith("test"))
    sources = snapshot.read_many(path for path in doubtful if not in_test_folder(path) and path not in given)
    return [path for path in paths if path not in sources or _MAY_HOLD_TESTS.search(sources[path])]


def _searched_by_ci(
    snapshot: Snapshot, files: list[str], search: Search, projects: list[PytestSettings]
) -> Iterator[tuple[str, Start]]:
    if search.as_script:
        for path, source in snapshot.read_many(filter(snapshot.files.__contains__, search.targets)).items():
            if _DEFINES_TEST.search(source) and re.search(rb"pytest|unittest|assert", source):
                yield path, Start()
            elif _ASSERTS.search(source) and matcher(_TEST_FOLDERS)(path):
                yield path, Start(as_script=True)
        return
    for target in search.targets:
        settings = next(each for each in projects if f"{target}/".startswith(f"{each.folder}/".lstrip("/")))
        searched = _walk(files, [target], settings)
        names = search.python_files or settings.python_files or _PYTEST_NAMES
        for path in _modules(snapshot, searched, names, [target]):
            yield path, Start()
        usual = set(extra_files(snapshot, searched, settings.addopts, [target]))
        options = collecting_options(search.options)
        for path in extra_files(snapshot, searched, [*settings.addopts, *options], [target]) if options else usual:
            yield path, Start(() if path in usual else options)


def _walk(files: list[str], starts: Sequence[str], settings: PytestSettings) -> list[str]:
    """Those of the sorted `files` at or below `starts`, which may be globs. `norecursedirs` bars only what is below."""
    barred = matcher(f"**/{name}/**" for name in settings.norecursedirs or _NOT_SEARCHED)
    found: list[str] = []
    for start in starts:
        prefix = re.split(r"[*?\[]", start)[0]
        near = files[bisect_left(files, prefix) : bisect_left(files, prefix + "\U0010ffff")]
        is_start = matcher([start, glob.escape(start)]) if prefix != start else start.__eq__
        for folder, paths in groupby(near, lambda path: path.split("/")[:-1]):
            ends = range(len(folder), -1, -1)
            end = next((end for end in ends if is_start("/".join(folder[:end]))), None)
            is_searched = end is not None and not barred("/".join([*folder[end:], "_"]))
            found += [path for path in paths if is_searched or is_start(path)]
    return found


def _modules(snapshot: Snapshot, paths: Iterable[str], names: Sequence[str], given: Sequence[str]) -> list[str]:
    """pytest collects a file that it is `given`, whatever its name."""
    named = matcher(f"**/{name}" for name in names)
    found = [path for path in paths if path.endswith(".py") and (path in given or named(path))]
    doubtful = snapshot.read_many(path for path in found if not _is_module(path))
    return [path for path in found if _is_module(path) or _DEFINES_TEST.search(doubtful.get(path, b""))]


def _is_module(path: str) -> bool:
    return path.endswith(".py") and not f"/{path}".endswith(_NEVER_TESTS)
