"""The runner starts pytest once for each file, under options that were written for a run of all of them."""

import pytest
from running import PASSING, run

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
