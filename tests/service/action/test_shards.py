"""`suitegate action run`: one shard in a checkout, and what it hands over."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from ci_logs import read
from github_runner import PROGRAM, assignments

TEST = "tests/test_a.py"
PASSES, SKIPS = "def test_a():\n    pass\n", "import pytest\n\n\ndef test_a():\n    pytest.skip()\n"


@pytest.fixture
def shard(repo, tmp_path):
    def run(files, backend="cpu", env=(), listed=None, retries=(), **settings):
        repo.write(files)
        entry = {"name": "s 1/1", "suite": "s", "backend": backend, "settings": settings, "retries": dict(retries)}
        entry["files"] = [path for path in files if path.startswith("tests/")] if listed is None else listed
        (output := tmp_path / "output").write_text("")
        given = {"GITHUB_SHA": "c" * 40, "GITHUB_OUTPUT": str(output), "RUNNER_TEMP": str(tmp_path)}
        done = subprocess.run(
            [PROGRAM, "action", "run", "--shard", json.dumps(entry)],
            cwd=repo.path,
            env=os.environ | given | dict(env),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        path = assignments(output).get("artifact-path")
        results = json.loads(Path(path).read_text())["results"] if path else []
        outcomes = {result["path"]: result["outcome"] for result in results}
        return SimpleNamespace(status=done.returncode, log=done.stdout, results=results, outcomes=outcomes)

    return run


def test_it_hands_over_each_files_place_and_outcome(shard):
    done = shard({TEST: PASSES, "tests/test_b.py": SKIPS})
    assert (done.status, done.outcomes) == (0, {TEST: "passed", "tests/test_b.py": "skipped"})
    assert {(one["suite"], one["backend"], one["commit"]) for one in done.results} == {("s", "cpu", "c" * 40)}


def test_only_a_quarantined_file_gets_more_tries(shard):
    once = "import os\n\n\ndef test_a():\n    assert os.path.exists(__name__) or os.mkdir(__name__)\n"
    done = shard({TEST: once}, retries={TEST: 2}, style="pytest")
    assert (done.status, done.outcomes, done.results[0]["by_chance"]) == (0, {TEST: "failed"}, True)
    assert read(done.log).passed_on_retry == [TEST]
    done = shard({TEST: PASSES.replace("pass", "assert 0"), "tests/test_b.py": once}, retries={TEST: 1})
    assert (
        done.status == 1 and [(one["outcome"], one.get("by_chance")) for one in done.results] == [("failed", None)] * 2
    )


def test_what_a_test_prints_is_neither_a_result_nor_a_command(shard):
    lines = [f"suitegate: [1/1] {word} {TEST} (0.1s)" for word in ("SKIPPED", "PASSED")]
    lines += ["suitegate: finished: 1 of 1 files passed", "::add-mask::tests", "x ##[error]y", "a\r::error::b"]
    done = shard({TEST: f"def test_a():\n    print({chr(10).join(lines)!r})\n    assert False\n"})
    assert (done.status, done.outcomes) == (1, {TEST: "failed"})
    assert "##[" not in done.log
    assert not [line for line in done.log.splitlines() if line.lstrip().startswith("::")]
    log = read(done.log)
    assert ([failure.path for failure in log.failures], log.passed, log.skipped) == ([TEST], [], [])


def test_odd_paths_come_back_from_the_log(shard):
    paths = ["tests/test_a\tb.py", "tests/test_c\\d.py", "tests/w (1.0s)/test_e.py", "tests/x (1.0s): y/test_f.py"]
    done = shard(dict.fromkeys(paths, PASSES))
    assert done.outcomes == dict.fromkeys(paths, "passed")
    assert sorted(read(done.log, paths).passed) == paths


@pytest.mark.parametrize(("devices", "status"), [("", 1), ("0", 1), ("0,1", 0)])
def test_a_runner_that_lacks_the_gpus_is_red(shard, devices, status):
    done = shard({TEST: SKIPS}, "amd", {"HIP_VISIBLE_DEVICES": devices}, gpus=2)
    assert (done.status, done.outcomes) == (status, {} if status else {TEST: "skipped"})
    assert ("needs 2 GPUs" in done.log) == bool(status)


def test_where_devices_cannot_be_counted_a_shard_of_skips_is_red(shard):
    assert shard({TEST: SKIPS}, "tpu", gpus=1).outcomes == {TEST: "never ran"}
    assert shard({TEST: SKIPS, "tests/test_b.py": PASSES}, "tpu", gpus=1).status == 0


def test_a_shard_whose_tests_were_all_deselected_is_red(shard):
    done = shard({TEST: PASSES, "pytest.ini": "[pytest]\naddopts = -m gpu\n"})
    assert (done.status, done.outcomes, "deselected" in done.log) == (1, {TEST: "never ran"}, True)


@pytest.mark.parametrize(
    "settings", ['[[suites]]\nname = "s"\ntests = ["tests/*"]\nargs = ["-m", "gpu"]\n', "[[suites"]
)
def test_the_checkouts_own_settings_have_no_say(shard, settings):
    assert shard({TEST: "def test_a():\n    assert False\n", "suitegate.toml": settings}).outcomes == {TEST: "failed"}


@pytest.mark.parametrize("listed", [[], "\n", [" "]])
def test_a_shard_without_files_is_refused(shard, listed):
    done = shard({TEST: PASSES}, listed=listed)
    assert (done.status, "names no file" in done.log) == (2, True)


def test_a_planned_file_that_is_not_there_is_no_pass(shard):
    done = shard({TEST: PASSES}, listed=[TEST, "tests/test_gone.py"])
    assert done.status
    assert done.outcomes.get("tests/test_gone.py") not in ("passed", "skipped")


def test_a_checkout_that_the_install_edited_is_tested_and_not_recorded(shard, repo):
    repo.commit({TEST: SKIPS})
    done = shard({TEST: PASSES}, env={"SUITEGATE_RECORD": "true"})
    assert (done.status, done.outcomes, "No recording is made" in done.log) == (0, {TEST: "passed"}, True)


def test_it_needs_no_git(shard, repo):
    shutil.rmtree(repo.path / ".git")
    assert shard({TEST: PASSES}, env={"PATH": os.path.dirname(PROGRAM)}).outcomes == {TEST: "passed"}
