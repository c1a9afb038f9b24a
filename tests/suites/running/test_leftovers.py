"""Whatever ends a command, nothing that it started is left."""

import os
import signal
import subprocess
import sys

import pytest
from running import is_alive, run, statuses, wait_for

KILLS_ITS_PARENT = """
    import os, signal, subprocess, time

    def test_it():
        daemon = subprocess.Popen(["sh", "-c", "sleep 60 & echo $!"], start_new_session=True, stdout=subprocess.PIPE)
        with open("pids", "w") as file:
            print(os.getpid(), int(daemon.stdout.readline()), file=file)
        os.kill(os.getppid(), signal.SIGKILL)
        time.sleep(60)
"""


def test_a_test_that_kills_its_reaper(repo):
    repo.commit({"test_it.py": KILLS_ITS_PARENT})
    assert statuses(run(repo, "--all")) == {"test_it.py": "failed"}
    assert [is_alive(pid) for pid in (repo.path / "pids").read_text().split()] == [False, False]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_during_a_bisect(repo, tmp_path, number):
    repo.commit({"tax.py": "rate = 1\n", "test_tax.py": "import tax\ndef test_it(): assert tax.rate == 1\n"})
    repo.commit({"tax.py": "rate = 2\n"})
    scratch, pid = tmp_path / "scratch", tmp_path / "pid"
    scratch.mkdir()
    command = ["postmortem", "--test", "test_tax.py", "--good", "HEAD~1", "--bisect", f"echo $$ > {pid}; exec sleep 60"]
    process = subprocess.Popen(
        [sys.executable, "-m", "suitegate", *command],
        cwd=repo.path,
        env=os.environ | {"TMPDIR": str(scratch)},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    wait_for(lambda: pid.exists() and pid.read_text())
    process.send_signal(number)
    assert process.wait() == 130
    assert not is_alive(pid.read_text())
    assert len(repo.git("worktree", "list").splitlines()) == 1
    assert list(scratch.iterdir()) == []
