"""Which files are tests: by the configuration, or else as pytest would find them."""

import re

from ...core.config.settings import Config
from ...core.git.snapshot import Snapshot
from ...core.globs import matcher
from ...depgraph.python.layout import Layout, PytestSettings, join

_PYTEST_NAMES = ["test_*.py", "*_test.py"]
_UNITTEST_NAMES = ["test.py", "tests.py", "tests_*.py", "*_tests.py"]
_NOT_SEARCHED = ["*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "site-packages"]
_NEVER_TESTS = ("/conftest.py", "/__init__.py")


def test_paths(snapshot: Snapshot, config: Config, layout: Layout) -> list[str]:
    sources = [path for path in snapshot.files if path.endswith(".py") and not f"/{path}".endswith(_NEVER_TESTS)]
    named = [*config.tests, *(glob for rule in config.suites for glob in rule.tests)]
    named += config.registration.paths if config.registration else ()
    found = set(filter(matcher(named), sources))
    if not config.tests:
        found.update(_collected(snapshot, sources, layout))
    excluded = matcher(config.not_tests)
    return sorted(path for path in found if not excluded(path))


def _collected(snapshot: Snapshot, sources: list[str], layout: Layout) -> list[str]:
    """A file obeys the pytest settings nearest above it."""
    projects = sorted([*layout.pytest, PytestSettings("")], key=lambda settings: -len(settings.folder))
    collected, unclaimed = [], sources
    for settings in projects:
        prefix = f"{settings.folder}/".lstrip("/")
        inside = [path for path in unclaimed if path.startswith(prefix)]
        unclaimed = [path for path in unclaimed if not path.startswith(prefix)]
        collected += _collected_in(snapshot, inside, settings)
    return collected


def _collected_in(snapshot: Snapshot, sources: list[str], settings: PytestSettings) -> list[str]:
    skipped = matcher(join(settings.folder, f"**/{name}/**") for name in settings.norecursedirs or _NOT_SEARCHED)
    sources = [path for path in sources if not skipped(path)]
    named = matcher(f"**/{name}" for name in settings.python_files or _PYTEST_NAMES + _UNITTEST_NAMES)
    in_testpaths = matcher(glob for path in settings.testpaths for glob in (path, f"{path}/**".lstrip("/")))
    searched = list(filter(in_testpaths, sources)) or sources
    # CI often names folders of tests that `testpaths` leaves out of the default run.
    in_test_folder = matcher(["**/{test,tests}/**", "**/*_tests/**"])
    collected = [path for path in sources if named(path) and in_test_folder(path)] + list(filter(named, searched))
    collected += [path for path in sources if path in settings.testpaths]
    if "--doctest-modules" in settings.addopts:
        modules = [path for path in snapshot.files if path.endswith("/__init__.py") and in_testpaths(path)] + searched
        collected += [path for path, data in snapshot.read_many(modules).items() if re.search(rb"(?m)^\s*>>> ", data)]
    return collected
