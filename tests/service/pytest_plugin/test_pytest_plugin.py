"""`pytest --affected`, as a real pytest process."""

import os
import re
import subprocess
import sys

import pytest
from running import QUICK

FILES = {
    ".gitignore": "__pycache__\n.pytest_cache\n",
    "shop.py": "def rate(): return 1\ndef total(): return rate() + 1\ndef name(): return 'shop'\n",
    "tests/test_a_total.py": "import shop\ndef test_total(): assert shop.total()\n",
    "tests/test_name.py": "import shop\nprint('imported names')\ndef test_name(): assert shop.name()\n",
    "tests/test_z_rate.py": "import shop\ndef test_rate(): assert shop.rate()\ndef test_more(): pass\n",
    "tests/notes.rst": ">>> 1\n1\n",  # only the command line makes it a test
}


@pytest.fixture
def shop(repo):
    repo.commit(FILES)
    repo.replace("shop.py", "return 1", "return 2")
    return repo


def run_pytest(repo, *args, cwd=None):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "suitegate.service.pytest_plugin",
        "-v",
        "--doctest-glob=*.rst",
        *args,
    ]
    env = os.environ | QUICK | {"PYTHONPATH": str(repo.path)}
    done = subprocess.run(command, cwd=cwd or repo.path, env=env, capture_output=True, text=True)
    done.ran = re.findall(r"(?m)^PASSED \S+::(\S+)", done.stdout)
    return done


@pytest.mark.parametrize("xdist", [[], ["-p", "xdist.plugin", "-n", "1", "--dist", "loadfile"]], ids=["alone", "xdist"])
def test_runs_the_affected_in_ranked_order_then_what_it_cannot_judge(shop, xdist):
    assert [test["path"] for test in shop.json("select")["tests"]] == ["tests/test_z_rate.py", "tests/test_a_total.py"]
    done = run_pytest(shop, "--affected", "-rp", "-s", *xdist)
    assert done.ran == ["test_rate", "test_more", "test_total", "notes.rst"], done.stdout + done.stderr
    assert "imported names" not in done.stdout
    assert "suitegate: 2 of 3 test files affected by 1 changed file" in done.stdout


def test_nothing_affected_is_a_success(shop):
    done = run_pytest(shop, "--affected", "test_name.py", cwd=shop.path / "tests")
    assert (done.returncode, "1 deselected" in done.stdout) == (0, True)


@pytest.mark.parametrize("words", [["tests/test_name.py"], ["--ignore", "tests/test_a_total.py"]])
def test_a_test_runs_if_its_canary_is_not_collected(repo, words):
    repo.commit(FILES)
    repo.write({"shop.py": FILES["shop.py"] + "import re\nCODE = re.compile('(')\n"})
    assert {each["by"] for each in repo.json("select")["covered"]} == {"tests/test_a_total.py"}
    assert "ERROR tests/test_name.py" in run_pytest(repo, "--affected", *words).stdout


def test_a_filter_that_matches_nothing_is_still_pytests_error(shop):
    assert run_pytest(shop, "--affected", "-k", "absent").returncode == pytest.ExitCode.NO_TESTS_COLLECTED


def test_a_folder_without_tests_is_still_pytests_error(shop):
    (shop.path / "empty").mkdir()
    assert run_pytest(shop, "--affected", "empty").returncode == pytest.ExitCode.NO_TESTS_COLLECTED


def test_a_rootdir_outside_the_repository(shop, tmp_path_factory):
    settings = tmp_path_factory.mktemp("elsewhere") / "pytest.ini"
    settings.write_text("[pytest]\naddopts = --import-mode=importlib\n")
    done = run_pytest(shop, "--affected", "-c", settings)
    assert (done.returncode, "4 passed" in done.stdout) == (0, True), done.stdout + done.stderr


def test_a_recording_that_pytest_takes_for_a_test_path(shop, tmp_path_factory):
    recordings = tmp_path_factory.mktemp("recordings")
    # As when it is installed, the plugin is not yet loaded when pytest chooses its rootdir.
    assert (
        "Write --affected-recording=PATH" in run_pytest(shop, "--affected", "--affected-recording", recordings).stderr
    )
    assert "No recording" in run_pytest(shop, "--affected", f"--affected-recording={recordings}").stdout


def test_last_failed_chooses_among_the_affected(shop):
    shop.commit({"tests/test_name.py": "def test_name(): assert 0\n"})
    shop.replace("shop.py", "return 2", "return -1")
    assert "2 failed" in run_pytest(shop).stdout
    shop.replace("shop.py", "return -1", "return 3")
    assert run_pytest(shop, "--affected", "--lf", "-rp").ran == ["test_total"]


def test_an_unknown_base_is_a_usage_error(shop):
    done = run_pytest(shop, "--affected-base", "absent")
    assert (done.returncode, "Unknown revision `absent`" in done.stderr) == (pytest.ExitCode.USAGE_ERROR, True)


def test_without_the_flag_it_loads_nothing_and_changes_nothing(shop):
    check = "import sys\ndef test_light():\n    assert not [m for m in sys.modules if m.startswith('suitegate.core')]\n"
    shop.write({"tests/test_light.py": check})
    done = run_pytest(shop, "-rp")
    assert (done.returncode, len(done.ran)) == (0, 6)
