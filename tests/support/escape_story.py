"""A small repository whose GPU test drives a backend through a fake, behind a path filter that misses the backend."""

import os
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

from gitrepo import GitRepo

TEST = "tests/gpu/test_read.py"
BACKEND = "shop/backend.py"
WORKFLOW = ".github/workflows/ci.yml"
ERROR = "AttributeError: 'FakePool' object has no attribute 'page_size'"
EPOCH = datetime(2026, 3, 2, tzinfo=UTC)

FAKE_TEST = """\
from shop.backend import read


class FakePool:
    def __init__(self):
        self.size = 4


def test_read():
    assert read(FakePool()) == 4
"""
FILES = {
    ".gitignore": "__pycache__\n",
    "suitegate.toml": """
        [[suites]]
        name = "gpu"
        backend = "cuda"
        tests = ["tests/gpu/test_*.py"]

        [[suites]]
        name = "unit"
        backend = "cuda"
        tests = ["tests/unit/test_*.py"]
    """,
    WORKFLOW: """
        on:
          pull_request:
          schedule:
            - cron: "0 23 * * *"
        jobs:
          changes:
            runs-on: ubuntu-latest
            outputs:
              kernels: ${{ steps.filter.outputs.kernels }}
            steps:
              - uses: dorny/paths-filter@v3
                id: filter
                with:
                  filters: |
                    kernels:
                      - "shop/kernels/**"
                      - "tests/gpu/**"
          gpu:
            needs: changes
            if: needs.changes.outputs.kernels == 'true' || github.event_name == 'schedule'
            runs-on: gpu
            steps:
              - run: pytest tests/gpu
          unit:
            runs-on: gpu
            steps:
              - run: pytest tests/unit
    """,
    "shop/__init__.py": "",
    "shop/kernels/__init__.py": "def copy(count):\n    return count\n",
    BACKEND: """
        from shop.kernels import copy

        def read(pool):
            return copy(pool.size)

        def idle():
            return 0
    """,
    "shop/tax.py": "def rate():\n    return 1\n",
    TEST: FAKE_TEST,
    "tests/unit/test_tax.py": "from shop.tax import rate\n\n\ndef test_rate():\n    assert rate()\n",
}


class Story(GitRepo):
    """Each commit is an hour after the one before, and is pull request number 100 plus that hour."""

    def __init__(self, path, files=None):
        super().__init__(path)
        self.hour = -1
        self.start = self.land("Start", {k: v for k, v in {**FILES, **(files or {})}.items() if v is not None})

    def land(self, title, files=None, hours=1):
        self.hour += hours
        with patch.dict(os.environ, GIT_COMMITTER_DATE=(EPOCH + timedelta(hours=self.hour)).isoformat()):
            return self.commit(files, f"{title} (#{100 + self.hour})")

    def edit(self, title, path, old, new, hours=1):
        self.replace(path, old, new)
        return self.land(title, hours=hours)

    def unrelated(self):
        return self.land("Change the tax", {"shop/tax.py": f"def rate():\n    return {self.hour + 2}\n"})

    def break_fake(self, member="page_size", title="Read by pages", hours=1):
        return self.edit(title, BACKEND, "def read(pool):\n", f"def read(pool):\n    pool.{member}\n", hours)

    def mend_fake(self, member="page_size", test=TEST):
        return self.edit("Give the fake more", test, "self.size = 4\n", f"self.size = 4\n        self.{member} = 1\n")

    def postmortem(self, *args, error=ERROR, test=TEST):
        return self.json("postmortem", "--test", test, "--error", error, *args)
