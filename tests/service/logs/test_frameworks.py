"""Against what pytest, unittest and `suitegate run` really print."""

import os
import subprocess
import sys

import pytest
from ci_logs import read
from gitrepo import GitRepo

from suitegate.service.logs.reading import read_logs

GOOD, BAD, PLAIN = "tests/test_good.py", "tests/test_bad.py", "tests/test_plain.py"
CUT, SKIPS, MIXED, LUCKY, LONG, SUBTESTS = (
    f"odd/test_{name}.py" for name in ("cut", "skips", "mixed", "lucky", "long", "subtests")
)
MISSING = "AttributeError: 'int' object has no attribute 'page_size'"
FILES = {
    "shop.py": "def read(pool):\n    return pool.page_size\n",
    "tests/__init__.py": "",
    GOOD: "def test_fine():\n    pass\n",
    BAD: """
        import pytest, shop

        class TestPool:
            @pytest.mark.parametrize("name", ["a - b", "c::d"])
            def test_read(self, name):
                print("FAILED tests/test_good.py::test_fine")
                shop.read(1)

        def test_sum():
            assert 1 + 1 == 3

        def test_fine():
            pass
    """,
    PLAIN: """
        import unittest, shop

        class TestPlain(unittest.TestCase):
            def test_read(self):
                "A docstring, which unittest prints."
                try:
                    shop.read(1)
                except Exception:
                    raise Exception("retry() exceed maximum number of retries.")

        if __name__ == "__main__":
            unittest.main()
    """,
    "broken/test_import.py": "from shop import gone\n",
    CUT: "def test_first():\n    pass\n\ndef test_second():\n    raise KeyboardInterrupt\n",
    SKIPS: """
        import pytest

        @pytest.mark.skip(reason="needs a GPU")
        def test_skipped():
            pass

        @pytest.mark.xfail
        def test_known_to_fail():
            assert False
    """,
    MIXED: "import pytest\n\ndef test_skipped():\n    pytest.skip()\n\ndef test_fine():\n    pass\n",
    "extra/test_absent.py": "import pytest\n\npytest.importorskip('no_such_library')\n",
    LUCKY: "import pytest\n\n@pytest.mark.xfail\ndef test_mended():\n    pass\n",
    LONG: "import pytest\n\n@pytest.mark.parametrize('n', range(99))\ndef test_last(n):\n    assert n < 98\n",
    SUBTESTS: """
        import unittest

        class TestSizes(unittest.TestCase):
            def test_each(self):
                for size in (1, 2):
                    with self.subTest("a page", size=size):
                        self.assertLess(size, 2)
    """,
}
EXPECTED = {
    (BAD, MISSING, ("TestPool.test_read[a - b]", "TestPool.test_read[c::d]")),
    (BAD, "AssertionError: assert (1 + 1) == 3", ("test_sum",)),
    (PLAIN, MISSING, ("TestPlain.test_read",)),
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    repo = GitRepo(tmp_path_factory.mktemp("frameworks"))
    repo.commit(FILES)
    return repo


def python(project, *args):
    env = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": str(project.path), "COLUMNS": "80"}
    command = [sys.executable, *args]
    return subprocess.run(command, cwd=project.path, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout


def found(report):
    return {(failure.path, failure.error, tuple(failure.cases)) for failure in report.failures}


@pytest.mark.parametrize("flags", ["", "-v --color=yes", "-q -rA", "--tb=short -rN", "--tb=native", "-p xdist -n1 -v"])
def test_pytest(project, flags):
    report = read(python(project, "-m", "pytest", "tests", *flags.split()), FILES)
    assert found(report) == EXPECTED
    assert (report.passed, report.notes) == ([GOOD], [])
    assert [frame.path for frame in report.failure_of(PLAIN).frames][-2:] == [PLAIN, "shop.py"]


def test_pytest_without_tracebacks_still_names_the_files(project):
    report = read(python(project, "-m", "pytest", "tests", "--tb=no"), FILES)
    assert {failure.path for failure in report.failures} == {BAD, PLAIN}


def test_a_collection_error_stops_pytest(project):
    report = read(python(project, "-m", "pytest"), FILES)
    (failure,) = report.failures
    assert failure.path == "broken/test_import.py" and failure.error.startswith(
        "ImportError: cannot import name 'gone'"
    )
    assert "stopped early" in report.notes[0]


def test_pytest_passes_only_with_its_summary_and_a_test(project):
    output = python(project, "-m", "pytest", GOOD)
    assert read(output).outcome == "passed"
    cut = read(output[: output.rindex(b"\n=")])
    assert (cut.outcome, cut.passed) == ("unknown", [])
    assert read(python(project, "-m", "pytest", GOOD, "-k", "nothing")).outcome == "unknown"


@pytest.mark.parametrize("flags", ["", "-v", "-q -rA"])
def test_a_file_that_pytest_was_interrupted_in_has_not_passed(project, flags):
    report = read(python(project, "-m", "pytest", CUT, *flags.split()), FILES)
    assert (report.outcome, report.passed) == ("unknown", [])


def test_the_files_before_the_failure_that_stops_pytest_have_passed(project):
    assert read(python(project, "-m", "pytest", "-x", GOOD, BAD), FILES).passed == [GOOD]


def test_no_file_has_passed_where_a_failure_is_only_counted(project):
    report = read(python(project, "-m", "pytest", LONG, "--tb=no", "-rN"), FILES)
    assert (report.outcome, report.passed) == ("failed", [])


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="older versions have no subtests")
@pytest.mark.parametrize("flags", ["", "--tb=no"])
def test_a_failed_subtest_fails_its_file(project, flags):
    report = read(python(project, "-m", "pytest", GOOD, SUBTESTS, *flags.split()), FILES)
    (failure,) = report.failures
    assert (failure.path, failure.cases, report.passed) == (SUBTESTS, ["TestSizes.test_each [a page] (size=2)"], [GOOD])


@pytest.mark.parametrize("flags", ["", "-v", "-p xdist -n1 -v"])
def test_a_file_whose_tests_all_skip_has_run(project, tmp_path, flags):
    junit = tmp_path / "junit.xml"
    output = python(project, "-m", "pytest", SKIPS, MIXED, f"--junitxml={junit}", *flags.split())
    for report in read(output, FILES), *read_logs(junit, FILES):
        assert (report.passed, report.skipped) == ([MIXED], [SKIPS]), report.formats


def test_a_file_that_is_skipped_at_collection_has_run(project, tmp_path):
    absent, junit = "extra/test_absent.py", tmp_path / "junit.xml"
    output = python(project, "-m", "pytest", absent, MIXED, "-rs", f"--junitxml={junit}")
    for report in read(output, FILES), *read_logs(junit, FILES):
        assert (report.passed, report.skipped) == ([MIXED], [absent]), report.formats


@pytest.mark.parametrize("flags", ["", "-v"])
def test_an_unexpected_pass_is_a_pass(project, flags):
    report = read(python(project, "-m", "pytest", LUCKY, *flags.split()), FILES)
    assert (report.outcome, report.passed) == ("passed", [LUCKY])


@pytest.mark.parametrize("args", [[PLAIN], ["-m", "unittest", "-v", "tests.test_plain"]])
def test_unittest(project, args):
    assert found(read(python(project, *args), FILES)) == {(PLAIN, MISSING, ("TestPlain.test_read",))}


def test_a_bare_traceback(project):
    (failure,) = read(python(project, "broken/test_import.py"), FILES).failures
    assert failure.path == "broken/test_import.py"


@pytest.mark.parametrize("family", ["xunit1", "xunit2"])
def test_junit(project, tmp_path, family):
    path = tmp_path / "junit.xml"
    console = read(
        python(project, "-m", "pytest", "tests", f"--junitxml={path}", "-o", f"junit_family={family}"), FILES
    )
    (report,) = read_logs(path, FILES)
    assert (found(report), report.passed) == (EXPECTED, [GOOD])
    assert {failure.signature for failure in report.failures} == {failure.signature for failure in console.failures}


def test_every_output_of_suitegate_run_tells_the_same(project, tmp_path):
    results, junit = tmp_path / "results.json", tmp_path / "junit.xml"
    flags = ["--fail-fast", "--python", sys.executable, "--results", results, "--junit", junit]
    done = project.cli("run", *flags, GOOD, PLAIN, BAD, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    for report in read(done.stderr + done.stdout, FILES), *read_logs(results, FILES), *read_logs(junit, FILES):
        assert found(report) == {(PLAIN, MISSING, ("TestPlain.test_read",))}, report.source
        assert (report.passed, report.never_ran) == ([GOOD], [BAD]), report.source
