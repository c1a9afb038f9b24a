"""The package's shape: which folder may import which, and what a wheel holds."""

import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BELOW = {
    "core": set(),
    "depgraph": {"core"},
    "suites": {"core", "depgraph"},
    "fakes": {"core", "depgraph", "suites"},
    "workflows": {"core", "depgraph", "suites"},
    "service": {"core", "depgraph", "suites", "fakes", "workflows"},
    "kernels": set(),
}


def imported_folders(path):
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            start = ("suitegate", *package[: len(package) - node.level + 1]) if node.level else ()
            names = [(*start, *filter(None, (node.module or "").split(".")), alias.name) for alias in node.names]
        else:
            names = [tuple(alias.name.split(".")) for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name[1] for name in names if name[0] == "suitegate" and name[1:])


@pytest.mark.parametrize("folder", BELOW)
def test_a_folder_imports_only_those_below_it(folder):
    found = {(name, path) for path in (ROOT / folder).rglob("*.py") for name in imported_folders(path)}
    assert found
    assert [(name, path) for name, path in found if name not in BELOW[folder] | {folder}] == []


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    present = {
        ".".join(("suitegate", *path.parent.relative_to(ROOT).parts))
        for folder in BELOW
        for path in (ROOT / folder).rglob("*.py")
    }
    assert {name for name in present if ".scratch" not in name} <= set(listed)


def test_a_plan_loads_nothing_heavy(repo):
    repo.commit({"tests/test_a.py": ""})
    code = "import sys, suitegate.api as api; api.select(files=['tests']); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], cwd=repo.path, text=True).split())
    assert "suitegate.suites.planning.selection" in loaded
    assert not loaded & {"torch", "triton", "fastapi", "sqlalchemy", "networkx", "github", "libcst", "rich"}
