"""Order, retries, timeouts, signals and GPUs."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from running import SCRIPTS, is_alive, run, statuses, wait_for

from suitegate.suites.running.gpus import GpuPool

# Starts a server that leaves the session, loses its parent and ignores SIGTERM if told to.
DAEMON = """
import os, pathlib, signal, time
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        if os.environ.get("STUBBORN"):
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
        pathlib.Path("pid.part").write_text(str(os.getpid()))
        os.rename("pid.part", "pid")
        time.sleep(600)
    os._exit(0)
while not os.path.exists("pid"):
    time.sleep(0.01)
print("server is up")
"""
HANGS = DAEMON + "time.sleep(600)\n"


def scripts(repo, **sources):
    repo.commit({"suitegate.toml": SCRIPTS} | {f"test_{name}.py": source for name, source in sources.items()})


def test_fail_fast_lists_what_never_ran(repo):
    scripts(repo, a="", b="exit(1)", c="")
    done = repo.cli("run", "--all", "--fail-fast")
    assert done.returncode == 1
    assert "Never ran:\n  test_c.py: stopped after test_b.py failed" in done.stdout
    assert "1 passed, 1 failed, 1 never ran" in done.stdout
    assert "suitegate: [3/3] NOT_RUN test_c.py" in done.stderr


def test_a_pass_on_retry_is_flaky(repo):
    once = "import os\nif not os.path.exists('tried'):\n    open('tried', 'w')\n    exit('cold cache')"
    scripts(repo, a=once, b="exit(1)", c="")
    done = run(repo, "--all", "--retries", "2")
    assert {path: (file["status"], file["attempts"]) for path, file in done.files.items()} == {
        "test_a.py": ("flaky", 2),
        "test_b.py": ("failed", 3),
        "test_c.py": ("passed", 1),
    }
    assert "cold cache" in done.files["test_a.py"]["output"]


def test_a_timeout_ends_the_whole_tree_and_the_run_goes_on(repo):
    scripts(repo, a=HANGS, b="")
    done = run(repo, "--all", "--timeout", "4", env={"STUBBORN": "1"})
    assert statuses(done) == {"test_a.py": "timeout", "test_b.py": "passed"}
    assert "server is up" in done.files["test_a.py"]["output"]
    assert not is_alive((repo.path / "pid").read_text())


def test_a_passing_file_leaves_no_server_behind(repo):
    scripts(repo, a=DAEMON)
    assert statuses(run(repo, "--all")) == {"test_a.py": "passed"}
    assert not is_alive((repo.path / "pid").read_text())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_keeps_its_results_and_leaves_no_child(repo, number):
    scripts(repo, a="", b=HANGS, c="")
    program = Path(sys.executable).with_name("suitegate")
    with subprocess.Popen([program, "run", "--all", "--results", "results.json"], cwd=repo.path) as process:
        wait_for((repo.path / "pid").exists)
        process.send_signal(number)
    server = (repo.path / "pid").read_text()
    if number == signal.SIGKILL:
        wait_for(lambda: not is_alive(server))
    else:
        assert process.returncode == 130
        assert not is_alive(server)
    results = json.loads((repo.path / "results.json").read_text())
    assert [file["status"] for file in results["files"]] == ["passed", "not_run", "not_run"]


def test_files_share_the_gpus_by_their_need(repo):
    # Each holds its devices by a lock file; the two small ones pass only if they run at the same time.
    source = """
        import os, time
        devices = os.environ["CUDA_VISIBLE_DEVICES"].split(",")
        print("devices", *devices)
        for device in devices:
            open(f"lock{device}", "x")
        if "one" in __file__:
            open(f"here{devices[0]}", "x")
            while not (os.path.exists("here4") and os.path.exists("here7")):
                time.sleep(0.01)
        for device in devices:
            os.unlink(f"lock{device}")
    """
    rules = "".join(
        f'[[suites]]\nname = "{name}"\nbackend = "cuda"\ngpus = {gpus}\ntests = ["test_{name}*.py"]\n'
        for name, gpus in (("one", 1), ("two", 2), ("eight", 8))
    )
    files = dict.fromkeys(["test_one_a.py", "test_one_b.py", "test_two.py", "test_eight.py"], source)
    repo.commit({"suitegate.toml": rules + SCRIPTS} | files)
    done = run(repo, "--all", "--logs", "logs", "--timeout", "60", env={"CUDA_VISIBLE_DEVICES": "4,7"})
    assert set(statuses(done).values()) == {"passed"}
    seen = [log.read_text().split()[1:] for log in sorted((repo.path / "logs").glob("*.log"))]
    assert seen == [["4", "7"], ["4"], ["7"], ["4", "7"]]


@pytest.mark.parametrize(
    ("value", "devices"), [("", []), ("-1", []), ("2, 0,-1,3", ["2", "0"]), ("GPU-a1", ["GPU-a1"])]
)
def test_visible_devices(monkeypatch, value, devices):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", value)
    assert GpuPool.visible().devices == devices


def test_the_environments_own_sitecustomize_still_runs(repo):
    repo.write({"site/sitecustomize.py": "MARK = 7\n"})
    scripts(repo, a="import sitecustomize\nassert sitecustomize.MARK == 7\n")
    assert statuses(run(repo, "--all", env={"PYTHONPATH": str(repo.path / "site")})) == {"test_a.py": "passed"}


def test_a_path_stays_text_in_the_log_and_in_markdown(repo):
    repo.commit({"suitegate.toml": SCRIPTS, "test_ü |\n::error::`.py": "exit(1)"})
    done = repo.cli("run", "--all", "--format", "markdown")
    assert not [line for line in done.stderr.splitlines() if line.startswith("::")]
    assert "| failed | `` test_ü \\| ::error::`.py `` |" in done.stdout
