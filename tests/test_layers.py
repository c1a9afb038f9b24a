"""The package's shape: which folder may import which, and what a wheel holds."""

import ast
import subprocess
import sys
import tomllib
from functools import cache
from pathlib import Path

import networkx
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
# Inside these folders, each part imports only those before it. Front doors come last.
INNER = {
    "fakes": "sources finders interface runtime plugin drift generate repair checking",
    "workflows": "templates files expressions shell filters pipelines actions gates audit",
    "service": "logs runs planning render recording escapes backtest github reports incidents"
    " demo pytest_plugin action buildkite bot server cli",
    "service/escapes": "wording records incident triage culprit postmortem",
}


def module_of(path):
    return tuple(part for part in path.relative_to(ROOT).with_suffix("").parts if part != "__init__")


@cache
def imports_in(folder):
    """Pairs of a module in `folder` and a name that it imports, in a function or for types too."""
    found = set()
    for path in (ROOT / folder).rglob("*.py"):
        package = path.relative_to(ROOT).parts[:-1]
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                start = ("suitegate", *package[: len(package) - node.level + 1]) if node.level else ()
                names = [(*start, *filter(None, (node.module or "").split(".")), alias.name) for alias in node.names]
            else:
                names = [tuple(alias.name.split(".")) for alias in node.names] if isinstance(node, ast.Import) else []
            found |= {(module_of(path), name[1:]) for name in names if name[0] == "suitegate" and name[1:]}
    assert found
    return found


@pytest.mark.parametrize("folder", BELOW)
def test_a_folder_imports_only_those_below_it(folder):
    assert [(module, name) for module, name in imports_in(folder) if name[0] not in BELOW[folder] | {folder}] == []


@pytest.mark.parametrize("folder", INNER)
def test_an_inner_folder_imports_only_those_before_it(folder):
    order, prefix = INNER[folder].split(), tuple(folder.split("/"))
    depth = len(prefix)
    assert {module_of(path)[depth:][:1] for path in (ROOT / folder).rglob("*.py")} - {()} == {(part,) for part in order}
    inside = [(module, name) for module, name in imports_in(folder) if name[:depth] == prefix and module[depth:]]
    assert [(module, name) for module, name in inside if order.index(name[depth]) > order.index(module[depth])] == []


@pytest.mark.parametrize("folder", ["fakes", "workflows", "service"])
def test_there_is_no_import_cycle(folder):
    modules = {module_of(path) for path in (ROOT / folder).rglob("*.py")}
    graph = networkx.DiGraph((module, name if name in modules else name[:-1]) for module, name in imports_in(folder))
    assert [group for group in networkx.strongly_connected_components(graph) if len(group) > 1] == []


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
