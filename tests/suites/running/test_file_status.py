"""What counts as a pass, for every way in which a file can start its tests."""

from xml.etree import ElementTree

import pytest
from gitrepo import GitRepo
from running import FAILING, PASSING, run

UNITTEST = "import unittest\nclass TestA(unittest.TestCase):\n"
UNITTEST_MAIN = "if __name__ == '__main__':\n    unittest.main()\n"
MAIN = "if __name__ == '__main__':\n    import os, pytest, subprocess, sys\n    "

# name: (source, status, part of the reason)
AS_SCRIPTS = {
    "no_main": (PASSING, "failed", "defines tests but ran none; it is run as a script"),
    "idle_main": (PASSING + "if __name__ == '__main__':\n    print('ok')\n", "failed", "ran none"),
    "direct": (PASSING + "if __name__ == '__main__':\n    test_ok()\n", "passed", "called its tests itself"),
    "direct_bad": (FAILING + "if __name__ == '__main__':\n    test_bad()\n", "failed", "status 1"),
    "pytest_main": (PASSING + MAIN + "sys.exit(pytest.main([__file__]))\n", "passed", "1 test passed"),
    "status_dropped": (FAILING + MAIN + "pytest.main([__file__])\n", "failed", "though the file exited with status 0"),
    "in_child": (
        PASSING + MAIN + "sys.exit(subprocess.call([sys.executable, '-m', 'pytest', __file__]))\n",
        "passed",
        "1 test passed",
    ),
    "unit": (
        UNITTEST + "    def test_a(self): pass\n    @unittest.skip('no')\n    def test_b(self): pass\n" + UNITTEST_MAIN,
        "passed",
        "1 test passed, 1 skipped",
    ),
    "unit_skipped": (
        UNITTEST + "    @classmethod\n    def setUpClass(cls): raise unittest.SkipTest('needs a GPU')\n"
        "    def test_a(self): pass\n" + UNITTEST_MAIN,
        "skipped",
        "needs a GPU",
    ),
    "unit_subtest": (
        UNITTEST
        + "    def test_a(self):\n        for n in (0, 1):\n            with self.subTest(n): assert n\n"
        + UNITTEST_MAIN,
        "failed",
        "1 of 1 test failed",
    ),
    "unit_finds_none": ("import unittest\n" + PASSING + UNITTEST_MAIN, "failed", "ran none"),
    "unit_nested": (
        UNITTEST + "    def test_a(self):\n"
        "        inner = unittest.TestSuite([unittest.FunctionTestCase(lambda: 1 / 0)]).run(unittest.TestResult())\n"
        "        assert inner.errors\n" + UNITTEST_MAIN,
        "passed",
        "1 test passed",
    ),
    "leaves_early": (
        UNITTEST + "    def test_a(self):\n        import os; os._exit(0)\n" + UNITTEST_MAIN,
        "failed",
        "status 0 in TestA::test_a",
    ),
    "benchmark": ("print('12 GB/s')\n", "passed", "status 0"),
    "benchmark_bad": ("raise SystemExit(5)\n", "failed", "status 5"),
    "killed": ("import os\nos.kill(os.getpid(), 9)\n", "failed", "Killed"),
}
WITH_PYTEST = {
    "good": (PASSING + "import pytest\n@pytest.mark.xfail\ndef test_known(): assert 0\n", "passed", "2 tests passed"),
    "bad": (PASSING + "def test_bad():\n    raise ValueError('<\\x00\\x1b\\ud800 ]]>')\n", "failed", "1 of 2 tests"),
    "module_skipped": ("import pytest\npytest.importorskip('absent_library')\n" + PASSING, "skipped", "absent_library"),
    "import_error": ("import absent_library\n" + PASSING, "failed", "1 of 1"),
    "uncollected": ("class TestA:\n    def __init__(self): pass\n    def test_a(self): pass\n", "failed", "ran none"),
    "plain_script": ("if __name__ == '__main__':\n    exit(4)\n", "failed", "status 4"),
    "helpers": ("VALUE = 1\n", "skipped", "holds no tests"),
}
FILES = {f"scripts/test_{name}.py": row for name, row in AS_SCRIPTS.items()}
FILES |= {f"tests/test_{name}.py": row for name, row in WITH_PYTEST.items()}


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    repo = GitRepo(tmp_path_factory.mktemp("verdicts"))
    config = '[[suites]]\nname = "scripts"\ntests = ["scripts/*.py"]\nstyle = "script"\n'
    repo.commit({"suitegate.toml": config} | {path: source for path, (source, _, _) in FILES.items()})
    done = run(repo, "--all", "--junit", "out/junit.xml")
    done.junit = ElementTree.parse(repo.path / "out/junit.xml").getroot()
    return done


@pytest.mark.parametrize("path", FILES)
def test_verdict(done, path):
    _, status, reason = FILES[path]
    assert done.files[path]["status"] == status, done.files[path]
    assert reason in done.files[path]["reason"]


def test_a_failure_fails_the_run_and_shows_its_output(done):
    assert done.returncode == 1
    assert "the sum is wrong" in done.files["scripts/test_direct_bad.py"]["output"]
    assert "the sum is wrong" in done.stderr
    assert "12 GB/s" not in done.stderr


def test_junit_agrees_with_the_verdicts(done):
    broken = {suite.get("name") for suite in done.junit if int(suite.get("failures")) + int(suite.get("errors"))}
    assert broken == {path for path, (_, status, _) in FILES.items() if status == "failed"}
    assert all(suite.find("testcase") is not None for suite in done.junit)
    case = done.junit.find("*/testcase[@classname='scripts.test_unit.TestA'][@name='test_b']")
    assert case.find("skipped").get("message") == "no"
