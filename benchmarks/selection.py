"""Times `suitegate select` on any clone, beside a bare `ast` pass, ruff's import graph and grimp's, in one run.

    python benchmarks/selection.py CLONE [--revision REV]

The clone is only read. ruff and grimp are measured if they are installed.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

from suitegate.suites.project import Project

AST_PASS = """
import ast, contextlib, gc, pathlib, warnings
gc.disable()
warnings.simplefilter("ignore")
for file in pathlib.Path().rglob("*.py"):
    with contextlib.suppress(SyntaxError):
        sum(1 for _ in ast.walk(ast.parse(file.read_bytes())))
"""


def measure(command: list[str], folder: Path, **env: str) -> tuple[float, float]:
    """Wall seconds, and the peak memory of its largest process in MiB."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, cwd=folder, env={**os.environ, **env}, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        raise SystemExit(f"`{' '.join(command)[:80]}` failed with status {status}.")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def report(name: str, figures: tuple[float, float]) -> None:
    print(f"{name:34} {figures[0]:7.2f} s {figures[1]:7.0f} MiB", flush=True)


def select(revision: str) -> list[str]:
    return [sys.executable, "-P", "-m", "suitegate", "select", "--base", f"{revision}^", "--head", revision]


def largest_package(tree: Path) -> tuple[str, str]:
    """Its name and its import root. grimp takes packages, not a repository."""
    project = Project.open(tree, head="HEAD")
    modules = project.modules(project.snapshot("HEAD"))
    stems = [(f"{root}/{name}".lstrip("/"), name, root) for root in modules.roots for name in modules.children(root)]
    packages = [row for row in stems if modules.is_package(row[0])]
    return max(packages, key=lambda row: sum(stem.startswith(f"{row[0]}/") for stem in modules.file_of))[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--revision", default="HEAD")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        tree, cache = Path(scratch, "tree"), {"SUITEGATE_CACHE_DIR": f"{scratch}/cache"}
        commit = Project.open(options.clone, head=options.revision).repo.resolve(options.revision)
        subprocess.run(["git", "clone", "-q", "--shared", "--no-checkout", options.clone, tree], check=True)
        subprocess.run(["git", "-C", tree, "checkout", "-q", commit], check=True)
        report("ast parse and walk, one core", measure([sys.executable, "-P", "-c", AST_PASS], tree))
        if shutil.which("ruff"):
            report("ruff analyze graph", min(measure(["ruff", "analyze", "graph"], tree) for _ in range(3)))
        if find_spec("grimp"):
            name, root = largest_package(tree)
            build = f"import grimp; grimp.build_graph({name!r}, cache_dir=None)"
            report(f"grimp, `{name}` only", measure([sys.executable, "-P", "-c", build], tree, PYTHONPATH=root or "."))
        report("suitegate, cold", measure(select("HEAD^"), tree, **cache))
        report("suitegate, the next base", measure(select("HEAD"), tree, **cache))
        report("suitegate, base indexed", min(measure(select("HEAD"), tree, **cache) for _ in range(3)))


if __name__ == "__main__":
    main()
