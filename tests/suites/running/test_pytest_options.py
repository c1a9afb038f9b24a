"""The runner starts pytest once for each file, under options that were written for a run of all of them."""

import os
import subprocess
import sys

import pytest
from running import FAILING, PASSING, QUICK, SCRIPTS, run, statuses

DOCTEST = "def double(n):\n    '''\n    >>> double(2)\n    5\n    '''\n    return 2 * n\n"
XDIST = "-p xdist.plugin -n 1 "


def verdict(repo, options, source, target="test_it.py"):
    path = target.partition("::")[0]
    repo.commit({"pytest.ini": f"[pytest]\naddopts = {options}\n", path: source})
    file = run(repo, target).files[path]
    return file["status"], file["reason"]


@pytest.mark.parametrize("xdist", ["", XDIST], ids=["alone", "xdist"])
def test_a_file_whose_tests_are_all_deselected_is_skipped(repo, xdist):
    assert verdict(repo, xdist + "-m gpu", PASSING) == ("skipped", "pytest's options deselected every test")


def test_a_named_test_that_is_deselected_fails(repo):
    assert verdict(repo, "-m gpu", PASSING, "test_it.py::test_ok") == ("failed", "no test matches test_ok")


def test_a_named_test_in_an_xdist_group(repo):
    source = "import pytest\n@pytest.mark.xdist_group('port')\n" + PASSING
    assert verdict(repo, XDIST + "--dist loadgroup", source, "test_it.py::test_ok") == ("passed", "1 test passed")


@pytest.mark.parametrize("target", ["sums.py", "sums.py::sums.double"])
def test_a_program_with_doctests_is_doctested(repo, target):
    source = DOCTEST + "if __name__ == '__main__':\n    print(double(2))\n"
    assert verdict(repo, "--doctest-modules", source, target) == ("failed", "1 of 1 test failed")


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="subtests came with pytest 9")
def test_a_passing_subtest_does_not_finish_its_test(repo):
    source = "import os\ndef test_it(subtests):\n    with subtests.test(): pass\n    os._exit(0)\n"
    assert verdict(repo, "", source) == ("failed", "exited with status 0 in test_it")


BASE = (
    "import unittest\nclass Cases(unittest.TestCase):\n    scale = 1\n    def test_it(self): assert self.scale == 1\n"
)
BENCHMARK = "if __name__ == '__main__':\n    print('12 ms')\n"


def test_pytest_decides_whether_a_program_has_tests(repo):
    files = {
        "test_inherited.py": "import base\nclass Flash(base.Cases):\n    scale = 2\n" + BENCHMARK,
        "test_imported.py": "from failing import *\n" + BENCHMARK,
        "test_skipped.py": "import pytest\npytest.importorskip('absent')\n" + BENCHMARK,
        "test_program.py": BENCHMARK,
        "test_bad_program.py": "if __name__ == '__main__':\n    exit(5)\n",
    }
    repo.commit(files | {"base.py": BASE, "failing.py": FAILING})
    found = statuses(run(repo, "--all"))
    assert [found[path] for path in files] == ["failed", "failed", "skipped", "passed", "failed"]


def test_a_script_that_leaves_its_inherited_tests_unrun_fails(repo):
    source = "import base\nclass FlashTest(base.Cases): pass\n" + BENCHMARK
    repo.commit({"suitegate.toml": SCRIPTS, "base.py": BASE})
    assert verdict(repo, "", source) == ("failed", "defines tests but ran none")


@pytest.mark.parametrize(
    ("options", "target", "expected"),
    [
        ("", "tests/[id]/test_it.py::test_ok", ("passed", "1 test passed")),
        ("", "tests/check [1].py", ("failed", "1 of 2 tests failed")),
        (XDIST, "tests/[id]/test_it.py", ("failed", "1 of 2 tests failed")),
    ],
)
def test_a_path_with_brackets(repo, options, target, expected):
    repo.commit({"tests/test_other.py": FAILING, "tests/[id]/test_beside.py": FAILING})
    assert verdict(repo, options, PASSING + FAILING, target) == expected


@pytest.mark.parametrize("floor", ["", "--cov-fail-under=99"])
def test_a_coverage_floor_is_for_all_tests_together(repo, floor):
    repo.commit({".coveragerc": "[report]\nfail_under = 99\n", "test_other.py": PASSING, "shop.py": "rate = 1\n"})
    status, reason = verdict(repo, f"-p pytest_cov.plugin --cov=. {floor}", PASSING)
    assert (status, reason) == ("passed", "1 test passed; the coverage floor does not apply to one file")

    repo.write({"test_it.py": PASSING + "    assert 1\n"})

    def pytest_run(*options):
        command = [sys.executable, "-m", "pytest", "-p", "suitegate.service.pytest_plugin", *options]
        return subprocess.run(command, cwd=repo.path, env=os.environ | QUICK, capture_output=True, text=True)

    subset = pytest_run("--affected")
    assert subset.returncode == 0 and "coverage floor does not apply" in subset.stdout, subset.stdout
    assert pytest_run().returncode == 1
