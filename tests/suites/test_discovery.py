"""A full run holds whatever pytest, or the repository's own CI, would run."""

import os
import subprocess
import sys

import pytest
from running import FAILING, PASSING, QUICK, run, statuses

from suitegate.service.planning.projects import open_project

EXAMPLE = ">>> 1 + 1\n3\n"
FILES = {
    "tests/unit/test_a.py": PASSING,
    "tests/unit/build/test_barred.py": PASSING,
    "tests/dist/test_b.py": PASSING,
    "tests/unit/test_usage.txt": EXAMPLE,
    "tests/unit/test_data.txt": "1 2 3\n",
    "checks/check_c.py": PASSING,
    "docs/usage.rst": EXAMPLE,
    "docs/index.rst": "Nothing to run.\n",
    "README.md": EXAMPLE,
    "shop/__init__.py": f"'''\n{EXAMPLE}'''\n",
}


def known(repo):
    project = open_project(repo.path)
    return set(project.registry(project.snapshot(None)).tests)


def workflow(*commands):
    steps = "".join(f"      - run: {command}\n" for command in commands)
    return {
        ".github/workflows/ci.yml": f"on: pull_request\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n{steps}"
    }


@pytest.mark.parametrize(
    "settings",
    [
        "",
        "testpaths = tests/unit tests/dist",
        "testpaths = tests/* docs/usage.rst checks/check_c.py",
        "addopts = --doctest-glob='*.rst' --doctest-glob *.md",
        "addopts = --doctest-modules\nnorecursedirs = checks dist",
    ],
)
def test_the_registry_holds_what_pytest_collects(repo, settings):
    repo.commit(FILES | {"pytest.ini": f"[pytest]\n{settings}\n"})
    command = [sys.executable, "-m", "pytest", "--collect-only", "-q"]
    listed = subprocess.run(command, cwd=repo.path, env=os.environ | QUICK, capture_output=True, text=True).stdout
    assert known(repo) == {line.partition("::")[0] for line in listed.splitlines() if "::" in line}


def test_what_ci_runs_by_path_runs_as_it_does_there(repo):
    commands = [
        "pytest checks/check_c.py tests/dist",
        "pytest --doctest-glob '*.md' README.md",
        "python -m doctest docs/usage.rst",
        "pytest --doctest-modules shop",
        "python tests/smoke.py",
        "python tests/download.py",
    ]
    scripts = {"tests/smoke.py": "assert 1 == 1\n", "tests/download.py": "print('fetched')\n"}
    repo.commit(FILES | scripts | workflow(*commands) | {"checks/check_c.py": FAILING})
    passed = ["tests/unit/test_a.py", "tests/dist/test_b.py", "tests/smoke.py"]
    failed = ["checks/check_c.py", "README.md", "docs/usage.rst", "shop/__init__.py", "tests/unit/test_usage.txt"]
    assert statuses(run(repo, "--all")) == dict.fromkeys(passed, "passed") | dict.fromkeys(failed, "failed")


def test_a_new_file_that_a_glob_in_ci_matches(repo):
    repo.commit(FILES | workflow("for file in checks/*.py; do pytest $file; done"))
    before = known(repo)
    repo.commit({"checks/check_d.py": PASSING})
    assert known(repo) - before == {"checks/check_d.py"}


def test_a_suites_glob_takes_in_only_what_can_run(repo):
    settings = 'tests = ["docs/**"]\n[[suites]]\nname = "*"\nargs = ["--doctest-glob=*.rst"]\n'
    repo.commit(FILES | {"suitegate.toml": settings})
    assert known(repo) == {"docs/usage.rst"}


def test_a_notebook_and_a_document_are_selected_for_the_code_that_they_call(repo):
    notebook = '{"cells": [{"cell_type": "code", "source": ["import tax\\n", "tax.rate()"]}]}'
    documents = {"intro.ipynb": notebook, "test_usage.txt": ">>> import tax\n>>> tax.rate()\n1\n"}
    repo.commit(documents | {"pytest.ini": "[pytest]\naddopts = --nbval\n", "tax.py": "def rate():\n    return 1\n"})
    repo.replace("tax.py", "1", "2")
    assert repo.selected() == set(documents)


def test_a_tool_that_is_named_for_tests_is_none(repo):
    files = {"scripts/find_tests.py": "print('tests')\n", "shop/tax_tests.py": "class Tax(BaseTest): pass\n"}
    repo.commit(files | {"tests/more_tests.py": "from shop.tax_tests import Tax\n"})
    assert [file["path"] for file in repo.json("run", "--all", "--dry-run")["files"]] == [
        "shop/tax_tests.py",
        "tests/more_tests.py",
    ]
