"""The commented `suitegate.toml` that `init` writes from what it detects."""

import glob
import json
from collections import Counter

from ...core.git.snapshot import Snapshot
from ...core.globs import matcher
from ...core.text import one_line, plural, some
from ...suites.presets import NO_PRESET
from ...suites.project import Project
from ...suites.registry.assembly import CPU, DEFAULT_SUITE

_EXAMPLES = """
# Files whose changes never matter, even to a test that reads them.
# ignore = ["scratch/**"]

# Files that affect only the tests that are seen to use them. A file with no known owner runs everything.
# unread = ["deploy/**", "*.png"]

# Files that every test depends on, beside the packaging and lock files.
# everything = ["docker/ci.Dockerfile"]

# Test files that run for every change.
# always_run = [{test}]

# GPU minutes for running nightly and label-gated tests that use a changed symbol directly.
# promote_minutes = 30

# A dependency that the source does not show.
# [[edges]]
# from = [{test}]
# to = ["configs/*.yaml"]

# Files that affect whole suites.
# [[owners]]
# paths = ["ci/install_cuda.sh"]
# backends = ["cuda"]

# A suite, with the runner that it needs. Without `tests`, it adjusts the suites that `name` matches.
# [[suites]]
# name = "gpu"
# backend = "cuda"
# runner = "1-gpu-h100"
# tests = [{folder}]
# seconds = 60
"""


def starter_config(project: Project, snapshot: Snapshot) -> str:
    """Detected values are comments, so that the file goes on following the repository until it is edited."""
    registry, preset = project.registry(snapshot), project.config.preset or NO_PRESET
    folders = Counter(path.rpartition("/")[0].split("/")[0] for path in registry.tests)
    globs = [f"{folder}/**/test_*.py".lstrip("/") for folder, _ in folders.most_common(4)] or ["tests/**/test_*.py"]
    roots = [root or "." for root in project.modules(snapshot).roots]
    suites = some([f"{name} ({backend})" for backend, name in registry.suites], 4) or "none"
    lines = [
        "# Settings for suitegate. Every key is optional; globs start at the repository's root.",
        "",
        "# The repository's conventions. Lists here extend the preset's.",
        f"preset = {_quoted(preset)}",
        "",
        f"# Folders on the import path. Detected: {one_line(some(roots, 6))}",
        f"# source_roots = {_quoted(roots[:1])}",
        "",
        f"# Detected: {plural(len(registry.tests), 'test file')}. Suites: {one_line(suites)}.",
        "# Name test files here only if pytest's own rules do not find them.",
        f"# tests = {_quoted(globs)}",
        '# not_tests = ["tests/data/**"]',
    ]
    test = _quoted(next(iter(registry.tests), "tests/test_smoke.py"))
    examples = _EXAMPLES.format(test=test, folder=_quoted(globs[0].replace("**", "gpu/**")))
    return "\n".join(lines) + "\n" + examples + _hardware_suites(project, snapshot)


def _hardware_suites(project: Project, snapshot: Snapshot) -> str:
    """These are written out, since the workflows that they come from are about to be replaced."""
    registry = project.registry(snapshot)
    rules = project.found_suites(snapshot, list(registry.tests))
    if not rules or any(rule.name != DEFAULT_SUITE for rule in rules):
        return ""
    sources = [path for path in snapshot.files if path.endswith(".py") and not path.endswith("/__init__.py")]
    lines = ["", "# Where today's workflows run each test. A test that none of these names runs on `cpu`."]
    for rule in rules:
        members = {test.path for test, _ in registry.members((rule.backend or CPU, rule.name))}
        lines += ["[[suites]]", f"name = {_quoted(rule.name)}", f"backend = {_quoted(rule.backend)}"]
        lines += [f"runner = {_quoted(rule.runner)}"] * bool(rule.runner)
        lines += ["tests = [", *(f"    {_quoted(each)}," for each in _globs(members, sources, "")), "]", ""]
    return "\n".join(lines)


def _globs(members: set[str], sources: list[str], folder: str) -> list[str]:
    """Few globs that match `members`, and no other of the `sources`, which are those below `folder`."""
    found, left = [], members.intersection(sources)
    for pattern in ("**/test_*.py", "**/*_test.py", "test_*.py"):
        whole = glob.escape(folder) + pattern
        if (matched := set(filter(matcher([whole]), sources))) and matched <= left:
            found.append(whole)
            left -= matched
    for start in sorted({folder + "".join(path[len(folder) :].partition("/")[:2]) for path in left}):
        inside = [path for path in sources if path.startswith(start)]
        found += _globs(left, inside, start) if start.endswith("/") else [glob.escape(start)]
    return found


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")  # JSON's strings and lists are TOML's too
