"""A small project on the stand-in: a backend, the pool that it reads, and a kernel test with a fake of that pool."""

import json
import tempfile
from pathlib import Path

import msgspec
from github_runner import checkout
from github_standin import TOKEN

from suitegate.core.git.repository import Repository
from suitegate.service.action.outputs import Shard
from suitegate.service.github.clone import Clone
from suitegate.service.github.workspace import Workspace
from suitegate.workflows.templates import render_workflows

TAX, BACKEND, COPY = "tests/unit/test_tax.py", "tests/kernel/test_backend.py", "tests/kernel/test_copy.py"

CONFIG = """\
[[suites]]
name = "unit"
tests = ["tests/unit/**/test_*.py"]

[[suites]]
name = "kernel"
backend = "cuda"
runner = "gpu-box"
gpus = 0
tests = ["tests/kernel/**/test_*.py"]

[[suites]]
name = "*"
style = "script"
env = { PYTHONPATH = "." }

[github]
"""


def unittest_file(imports, check, name="TestIt"):
    return (
        f"import unittest\n\n{imports}\n\n\nclass {name}(unittest.TestCase):\n    def test_it(self):\n"
        f"        self.assertTrue({check})\n\n\nif __name__ == '__main__':\n    unittest.main()\n"
    )


def backend_test(*members):
    fake = "".join(f"\n    def {member}(self):\n        return 4\n" for member in members)
    imports = f"from shop.backend import attend\n\n\nclass FakePool:{fake}"
    return unittest_file(imports, "attend(FakePool()) > 0", "TestBackend")


def tax(rate):
    return {"shop/tax.py": f"def rate():\n    return {rate}\n"}


def copy(expression):
    return {"shop/kernels/copy.py": f"def copy(rows):\n    return {expression}\n"}


WORKFLOWS = render_workflows(f"acme/suitegate@{'a' * 40}", "main", "echo installed")
SHOP = {
    "suitegate.toml": CONFIG,
    ".gitignore": "__pycache__/\n",
    "README.md": "# shop\n",
    "shop/__init__.py": "",
    "shop/kernels/__init__.py": "",
    "shop/pool.py": "class Pool:\n    def size(self):\n        return 8\n",
    "shop/backend.py": "def attend(pool):\n    return pool.size()\n",
    **tax(20),
    **copy("list(rows)"),
    TAX: unittest_file("from shop.tax import rate", "rate() > 0", "TestTax"),
    BACKEND: backend_test("size"),
    COPY: unittest_file("from shop.kernels.copy import copy", "copy([1]) == [1]", "TestCopy"),
    **WORKFLOWS,
}
# A workflow that plans and judges, and leaves running the tests to the repository's own jobs.
OWN_JOBS = {path: text.replace("mode: run", "") for path, text in WORKFLOWS.items() if path.endswith("/suitegate.yml")}
# The backend starts to call an accessor that the test's fake lacks.
CULPRIT = {
    "shop/pool.py": SHOP["shop/pool.py"] + "\n    def page_size(self):\n        return 2\n",
    "shop/backend.py": "def attend(pool):\n    return pool.size() // pool.page_size()\n",
}
FIX = {BACKEND: backend_test("size", "page_size")}


def workspace(github, token=TOKEN, commit=None, **options):
    """What a job has: a depth-1 checkout of its own, and a client."""
    folder = checkout(github, commit or github.tip(), Path(tempfile.mkdtemp(dir=github.folder)))
    return Workspace(github.client(token), Clone(Repository.open(folder), github.clone_url, lambda: token), **options)


def job_log(passed=(), failed=(), error="AssertionError: boom"):
    """What `suitegate run` prints, for tests that need a result and not a process."""
    files = [*failed, *passed]
    lines = [f"suitegate: running {len(files)} files"]
    for number, path in enumerate(files, 1):
        place = f"suitegate: [{number}/{len(files)}]"
        lines.append(f"{place} START {path}")
        if path in failed:
            lines += [f"suitegate: output of {path}", "Traceback (most recent call last):"]
            lines += [f'  File "/work/{path}", line 9, in test_it', error]
        lines.append(f"{place} {'FAILED' if path in failed else 'PASSED'} {path} (1.0s)")
    return "\n".join([*lines, f"suitegate: finished: {len(passed)} of {len(files)} files passed"])


def hand_over(github, run, shard, outcomes):
    """Upload what `action run` does for an entry of the matrix."""
    shard, attempt = msgspec.convert(shard, Shard), run["run_attempt"]
    same = {"suite": shard.suite, "backend": shard.backend, "commit": run["_checkout"], "job": shard.name}
    same["settings"], key = shard.settings.digest, shard.name.replace("/", " of ")
    said = {"flaky": {"outcome": "failed", "by_chance": True}}
    results = [same | {"path": path} | said.get(outcome, {"outcome": outcome}) for path, outcome in outcomes.items()]
    handed = {"version": 1, "key": key, "attempt": attempt, "results": results}
    github.upload(run, f"suitegate-results-{key}-{attempt}", {"results.json": json.dumps(handed)})


def shards_ran(github, run, shards, failed=(), skipped=(), conclusion=None, **log):
    """A finished job for each of these entries of the matrix, with its results. The other files pass."""
    for shard in shards:
        outcomes = {p: "failed" if p in failed else "skipped" if p in skipped else "passed" for p in shard["files"]}
        passes, failures = ([path for path in outcomes if outcomes[path] == one] for one in ("passed", "failed"))
        ended = conclusion or ("failure" if failures else "success")
        github.add_job(run, shard["name"], ended, job_log(passes, failures, **log))
        hand_over(github, run, shard, outcomes)


def played(github, run, passed=(), failed=(), name="kernel", **log):
    """Finish a run with one job of these results. Returns the `workflow_run` payload."""
    github.add_job(run, name, "failure" if failed else "success", job_log(passed, failed, **log))
    return github.finish(run)
