"""Traces from the project's own command, from coverage, and from a developer's own runs."""

import json
import os
import subprocess
import sys

import pytest
from running import QUICK, run

from suitegate.suites.planning.selection import GAP_ALLOWANCE
from suitegate.suites.recording.format import decode

SHOP = """
    import functools

    def price(kind):
        if kind.lower() == "a":
            return 10
        return 20

    def read_rates():
        return 30

    @functools.cache
    def rates():
        return read_rates()

    def connect():
        return 40
"""
TEST = """
    import unittest
    import shop

    class Test(unittest.TestCase):
        def test_price(self):
            assert shop.price("{}") and shop.rates()

        @unittest.skip("needs another machine")
        def test_elsewhere(self):
            pass

    if __name__ == "__main__":
        unittest.main()
"""
A, B = "test_a.py", "test_b.py"
PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
EACH = "import subprocess, sys\nfor name in sys.argv[1:]: subprocess.run([sys.executable, name], check=True)"
COMMANDS = {
    "pytest": PYTEST,
    "xdist": [*PYTEST, "-p", "xdist.plugin", "-n", "2"],
    "unittest": [sys.executable, "-m", "unittest"],
    "runner": [sys.executable, "-c", EACH, A, B],
    "shell": ["sh", "-c", f"{sys.executable} {A} && {sys.executable} -m test_b"],
}


@pytest.fixture
def shop(repo, tmp_path):
    repo.commit({".gitignore": "__pycache__\n.*", "shop.py": SHOP, A: TEST.format("a"), B: TEST.format("b")})
    repo.recording = tmp_path / "all.sgrec"
    return repo


def record(shop, *words):
    done = shop.cli("record", "-o", shop.recording, "--", *words, env=QUICK)
    done.gaps = {trace.test: trace.gap for trace in decode(shop.recording.read_bytes())}
    return done


def selected(shop, old, new="return 0"):
    shop.replace("shop.py", old, new)
    plan = shop.json("select", "--base", "HEAD", "--recording", shop.recording)
    shop.git("checkout", "shop.py")
    return {test["path"] for test in plan["tests"]}


@pytest.mark.parametrize("command", COMMANDS)
def test_each_file_gets_its_trace_under_any_command(shop, command):
    done = record(shop, *COMMANDS[command])
    assert (done.returncode, done.gaps) == (0, {A: None, B: None}), done.stderr
    assert (selected(shop, "return 10"), selected(shop, "return 20")) == ({A}, {B})
    assert selected(shop, "return 30") == {A, B}  # in one process, only the first file fills the cache


def test_what_a_session_fixture_runs_counts_for_every_file(shop):
    fixture = "import pytest, shop\n@pytest.fixture(scope='session', autouse=True)\ndef link(): return shop.connect()"
    shop.commit({"conftest.py": fixture})
    record(shop, *PYTEST)
    assert selected(shop, "return 40") == {A, B}


def test_a_fixture_that_a_test_does_not_use_does_not_select_it(shop):
    shop.commit(
        {"conftest.py": "import pytest\n@pytest.fixture\ndef rate(): return 1", "test_c.py": "def test_it(rate): pass"}
    )
    run(shop, "-o", shop.recording, command="record")
    shop.replace("conftest.py", "return 1", "return 2")
    plan = shop.json("select", "--base", "HEAD", "--recording", shop.recording)
    assert [test["path"] for test in plan["tests"]] == ["test_c.py"]


@pytest.mark.parametrize(
    ("words", "gaps"),
    [
        ([*PYTEST, "-k", "price"], dict.fromkeys([A, B], "only some of its tests were run")),
        ([*PYTEST, f"{A}::Test::test_price", B], {A: "only some of its tests were run", B: None}),
        ([sys.executable, A, "Test.test_price"], {A: "only some of its tests were run"}),
        (["true"], {}),
    ],
)
def test_part_of_a_file_cannot_narrow(shop, words, gaps):
    assert record(shop, *words).gaps == gaps


@pytest.mark.parametrize(
    ("ending", "gap"), [("1 / 0", "it did not pass"), ("__import__('os')._exit(0)", "it was cut off")]
)
def test_a_failure_is_the_commands_and_weakens_only_its_file(shop, ending, gap):
    shop.replace("shop.py", "return 20", ending)
    shop.commit()
    done = record(shop, *PYTEST)
    assert (done.returncode, done.gaps[B]) == (int("/" in ending), gap)
    assert done.gaps[A] == (None if "/" in ending else gap)


def test_names_of_tests_may_still_follow_two_dashes(shop):
    assert record(shop, A).gaps == {A: None}


def test_a_command_that_does_not_exist_is_named(shop):
    done = record(shop, "no-such-program")
    assert (done.returncode, "`no-such-program` cannot be started" in done.stderr) == (2, True)


def measure(shop, tmp_path):
    pytest.importorskip("pytest_cov")
    report, options = tmp_path / "coverage.json", {"cwd": shop.path, "check": True, "env": os.environ | QUICK}
    subprocess.run([*PYTEST, "-p", "pytest_cov.plugin", "--cov=.", "--cov-context=test"], **options)
    subprocess.run([sys.executable, "-m", "coverage", "json", "--show-contexts", "-o", report], **options)
    return report


def test_a_coverage_report_narrows(shop, tmp_path):
    report = measure(shop, tmp_path)
    made = shop.json("record", "--from-coverage", report, "--head", "HEAD", "-o", shop.recording)
    assert [test["path"] for test in made["tests"]] == [A, B]
    assert (selected(shop, "return 10"), selected(shop, "return 20")) == ({A}, {B})
    assert selected(shop, "return 30") == {A, B}

    omitted = json.loads(report.read_text())
    del omitted["files"]["shop.py"]
    report.write_text(json.dumps(omitted))
    shop.recording.unlink()
    shop.json("record", "--from-coverage", report, "-o", shop.recording)
    assert selected(shop, "return 10") == {A, B}


def test_coverage_does_not_show_that_a_library_read_a_functions_source(shop, tmp_path):
    reads_source = "import inspect\nif not functools:\n    (lambda f: inspect.getsource(f))(None)\ndef price("
    shop.replace("shop.py", "def price(", reads_source)
    shop.commit({})
    shop.json("record", "--from-coverage", measure(shop, tmp_path), "-o", shop.recording)
    found = shop.json("impact", "shop.py::connect", "--recording", shop.recording)
    assert found["impact"] == found["deferrable"] == {"shop.py::connect": [A, B]}


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("<xml/>", "is not a JSON report of coverage.py"),
        ('{"files": {"shop.py": {"executed_lines": [1]}}}', "No context in"),
        ('{"files": {"shop.py": {"contexts": {"99": ["test_a.py::Test::test_price|run"]}}}}', "was not made at"),
    ],
)
def test_a_report_that_cannot_be_used_is_refused(shop, tmp_path, text, problem):
    (report := tmp_path / "coverage.json").write_text(text)
    done = shop.cli("record", "--from-coverage", report, "-o", shop.recording)
    assert (done.returncode, problem in done.stderr, shop.recording.exists()) == (2, True, False)


def test_a_second_run_is_narrow(shop):
    shop.replace("shop.py", "import functools", "import functools, math")
    shop.replace("shop.py", "return 10", "return math.floor(11)")
    assert set(run(shop, "--base", "HEAD").files) == {A, B}
    shop.replace("shop.py", "11", "0")
    done = run(shop, "--base", "HEAD")
    assert (done.returncode, set(done.files), "left out 1 test file" in done.stderr) == (1, {A}, True)
    assert set(run(shop, "--base", "HEAD", "--no-record").files) == {A, B}


def test_an_old_trace_of_ones_own_leaves_nothing_out(shop):
    run(shop, "--all")
    shop.replace("shop.py", '== "a"', '!= "a"')
    shop.commit()
    shop.replace("shop.py", "return 10", "return 0")
    assert run(shop, "--base", "HEAD").files[B]["status"] == "failed"


def test_a_second_run_of_pytest_is_narrow(shop, monkeypatch):
    monkeypatch.delenv("SUITEGATE_TRACE_LOG", raising=False)

    def pytest_affected():
        command = [*PYTEST, "-p", "suitegate.service.pytest_plugin", "--affected-base=HEAD", "-rA"]
        return subprocess.run(command, cwd=shop.path, env=os.environ | QUICK, capture_output=True, text=True).stdout

    shop.replace("shop.py", "return 10", "return 11")
    assert "2 passed" in pytest_affected()
    shop.replace("shop.py", "return 11", "return 0")
    output = pytest_affected()
    assert f"FAILED {A}" in output and B not in output


def test_a_user_in_one_file_of_a_shared_process_selects_no_other(shop):
    guarded = "import os, shop\ndef open_up():\n    if os.environ.get('LIVE'):\n        shop.connect()\n"
    tests = {
        "test_c.py": "import shop\ndef test(): shop.connect()",
        "test_d.py": "import door\ndef test(): door.open_up()",
    }
    shop.commit({"door.py": guarded, **tests})
    record(shop, *PYTEST)
    assert selected(shop, "connect()", "connect(port)") == {"test_c.py"}


def across_a_gap(shop, edit, *words):
    """The statuses of ten tests that each pick one model by a name from outside. `test_9.py` picks the edited one."""
    names = "Alder Birch Cedar Elder Fir Hazel Larch Maple Pine Oak".split()
    zoo = "".join(f"class {name}:\n    def __init__(self):\n        pass\n" for name in names[:-1])
    zoo += "class Oak:\n    def __init__(self, size=1):\n        pass  # oak\n"
    zoo += f"MODELS = {{{', '.join(f'{name!r}: {name}' for name in names)}}}\n"
    zoo += "def load(number): return MODELS[os.environ['MODELS'].split()[number]]()\n"
    tests = {f"test_{number}.py": f"import zoo\ndef test_it(): zoo.load({number})" for number in range(10)}
    shop.commit({"zoo.py": f"import os\n{zoo}", **tests})
    shop.cli("record", "-o", shop.recording, "--", *PYTEST, *words, *tests, env=QUICK | {"MODELS": " ".join(names)})
    shop.replace("zoo.py", *edit)
    plan = shop.json("select", "--base", "HEAD", "--recording", shop.recording)
    return {test["path"]: test["status"] for test in plan["tests"]}


def test_running_a_lookup_closes_no_gap_and_running_the_entry_does(shop):
    statuses = across_a_gap(shop, ("size=1", "size"))
    assert statuses.pop("test_9.py") == "run"
    assert sorted(statuses.values()) == ["deferred"] * (9 - GAP_ALLOWANCE) + ["run"] * GAP_ALLOWANCE


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="sys.monitoring sees every module")
def test_a_module_without_probes_closes_no_gap(shop):
    statuses = across_a_gap(shop, ("pass  # oak", "size += 1"), "zoo.py")  # pytest compiles what it is given by itself
    assert sorted(statuses.values()) == ["deferred"] * (10 - GAP_ALLOWANCE) + ["run"] * GAP_ALLOWANCE
