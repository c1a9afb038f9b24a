"""A small project with gated CI, for the tests of the gate model, the audit and the backtest."""

import textwrap

from suitegate.suites.project import Project
from suitegate.workflows.gates.model import GateModel

CI = ".github/workflows/ci.yml"
KERNEL_TEST, CORE_TEST = "tests/kernels/test_attend.py", "tests/core/test_pool.py"
POOL, KERNEL = "shop/core/pool.py", "shop/kernels/attend.py"

PROJECT = {
    "shop/__init__.py": "",
    "shop/core/__init__.py": "",
    "shop/kernels/__init__.py": "",
    POOL: "def size():\n    return 1\n",
    KERNEL: "from shop.core.pool import size\n\ndef attend():\n    return size()\n",
    KERNEL_TEST: "from shop.kernels.attend import attend\n\ndef test_it():\n    assert attend()\n",
    CORE_TEST: "from shop.core.pool import size\n\ndef test_it():\n    assert size()\n",
    "README.md": "Shop\n",
}

FILTERED = """\
on:
  pull_request:
  schedule:
    - cron: '0 11,23 * * *'
jobs:
  changes:
    runs-on: ubuntu-latest
    outputs:
      core: ${{ steps.filter.outputs.core }}
      kernels: ${{ steps.filter.outputs.kernels || github.event_name == 'schedule' }}
    steps:
      - uses: dorny/paths-filter@v3
        id: filter
        if: github.event_name != 'schedule'
        with:
          filters: |
            core:
              - "shop/**"
              - "tests/core/**"
            kernels:
              # The GPU is expensive.
              - "shop/kernels/**"
              - "tests/kernels/**"  # and their tests
  core:
    needs: changes
    if: needs.changes.outputs.core == 'true'
    runs-on: ubuntu-latest
    steps:
      - run: pytest tests/core
  kernels:
    needs: changes
    if: needs.changes.outputs.kernels == 'true'
    runs-on: gpu-h100
    steps:
      - run: pytest tests/kernels
"""

REGISTERED = {
    "suitegate.toml": """
        [registration]
        calls = { register_cuda = "cuda", register_amd = "amd" }
        paths = ["suites/**/*.py"]
        allowlist = { file = "run_suite.py", variables = ["SUITES"] }

        [[suites]]
        name = "*"
        style = "script"
        runner = "h100"
    """,
    "run_suite.py": """
        SUITES = {"cuda": ["unit-1-gpu", "kernel-1-gpu", "spare-1-gpu"]}
        OPTIONS = ["--hw", "--suite", "--nightly", "--continue-on-error"]
    """,
}


def registered_test(suite, body="", arguments="", main=True):
    ending = 'if __name__ == "__main__":\n    test_it()\n' * main
    return f"register_cuda(60, {suite!r}{arguments})\n{body}\ndef test_it():\n    pass\n{ending}"


def workflow(jobs, on="pull_request"):
    return f"on: {on}\njobs:\n" + textwrap.indent(textwrap.dedent(jobs).strip("\n"), "  ") + "\n"


def running(script, on="pull_request"):
    """A workflow whose one job runs `script`."""
    body = textwrap.indent(textwrap.dedent(script).strip("\n"), " " * 8)
    return workflow(f"test:\n  runs-on: ubuntu-latest\n  steps:\n    - run: |\n{body}", on)


def model_of(repo, files):
    repo.write(PROJECT | files)
    project = Project.open(repo.path)
    return GateModel.of(project, project.snapshot(None))
