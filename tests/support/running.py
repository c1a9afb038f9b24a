"""Helpers for tests that start `suitegate run` and `suitegate record` as real processes."""

import json
import time

import psutil

PASSING = "def test_ok():\n    assert True\n"
FAILING = "def test_bad():\n    assert 1 == 2, 'the sum is wrong'\n"
SCRIPTS = '[[suites]]\nname = "*"\nstyle = "script"\n'
# Other installed plugins would be most of each process's start-up.
QUICK = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


def run(repo, *args, env=None, stdin=None, command="run"):
    """The finished process, with `.files`: each file's result by path."""
    done = repo.cli(command, "--format", "json", *args, env=QUICK | (env or {}), stdin=stdin)
    assert done.returncode in (0, 1), done.stderr
    done.files = {file["path"]: file for file in json.loads(done.stdout)["files"]}
    return done


def statuses(done):
    return {path: file["status"] for path, file in done.files.items()}


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
