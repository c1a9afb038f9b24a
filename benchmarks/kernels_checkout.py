"""A throwaway copy of this checkout, for the measurements that edit the shipped workload."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

WORKLOAD_SUITES = ("unit", "jit-kernel", "sparse-prefill")
_NOT_COPIED = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "node_modules")

Item, Result = TypeVar("Item"), TypeVar("Result")


def on_every_core(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`suitegate run` gives each file a GPU to itself. These files are small, and mostly import and compile."""
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        yield from threads.map(function, items)


class Checkout:
    """A git repository that is imported as `suitegate` in place of the installed one."""

    def __init__(self, parent: Path) -> None:
        self.root = parent / "suitegate"
        source = Path(__file__).resolve().parents[1]
        shutil.copytree(source, self.root, ignore=_NOT_COPIED)
        shutil.copy(source / ".gitignore", self.root)
        self.git("init", "--quiet", "--initial-branch=main")
        self.git("add", "--all")
        self.git("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com", "commit", "-qm", "Copy")

    def git(self, *arguments: str) -> None:
        subprocess.run(["git", *arguments], cwd=self.root, check=True)

    def edit(self, path: str, before: str, after: str) -> None:
        """Make this the only difference from the commit."""
        self.git("checkout", "--quiet", "--", ".")
        text = (self.root / path).read_text()
        if text.count(before) != 1:
            raise SystemExit(f"{path} must hold {before!r} exactly once; bring the benchmark up to date.")
        (self.root / path).write_text(text.replace(before, after))

    def suitegate(self, *arguments: str) -> dict[str, Any]:
        paths = [str(self.root.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
        done = subprocess.run(
            [sys.executable, "-P", "-m", "suitegate", *arguments, "--format=json"],
            cwd=self.root,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
            capture_output=True,
            text=True,
        )
        if done.returncode > 1:
            raise SystemExit(done.stderr)
        return json.loads(done.stdout)

    def workload_tests(self) -> list[str]:
        suites = [word for suite in WORKLOAD_SUITES for word in ("--suite", suite)]
        return [file["path"] for file in self.suitegate("run", "--dry-run", *suites)["files"]]

    def failing(self, tests: list[str], *, recordings: Path | None = None) -> set[str]:
        """Run the tests, and record them if given a folder."""

        def fails(test: str) -> bool:
            command = (
                ("record", f"--output={recordings / Path(test).stem}.sgrec") if recordings else ("run", "--no-record")
            )
            (file,) = self.suitegate(*command, "--python", sys.executable, test)["files"]
            return file["status"] not in ("passed", "skipped")

        return {test for test, failed in zip(tests, on_every_core(fails, tests), strict=True) if failed}

    def selected(self, *options: str) -> list[str]:
        """The workload's test files that `select` runs for the edit, best first."""
        tests = self.suitegate("select", "--base", "HEAD", *options)["tests"]
        return [
            test["path"]
            for test in tests
            if any(suite["name"] in WORKLOAD_SUITES and suite["status"] == "run" for suite in test["suites"])
        ]
