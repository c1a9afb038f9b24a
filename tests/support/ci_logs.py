"""Logs as CI prints them, for the tests of log reading, triage and postmortems."""

import io
from datetime import UTC, datetime, timedelta

from suitegate.service.logs.reading import read_log
from suitegate.service.runs.records import Job, Run

ROOT = "/home/runner/work/shop/shop"
START = datetime(2026, 3, 2, 9, tzinfo=UTC)
MISSING = "AttributeError: 'FakePool' object has no attribute 'page_size'"


def read(text, files=()):
    return read_log(io.BytesIO(text if isinstance(text, bytes) else text.encode()), "job", files)


def traceback(test, error=MISSING, root=ROOT, source="shop/backend.py"):
    return (
        "Traceback (most recent call last):\n"
        f'  File "{root}/{test}", line 12, in test_read\n    backend.read(pool)\n'
        f'  File "{root}/{source}", line 2, in read\n    return pool.page_size\n           ^^^^^^^^^^^^^^\n{error}\n'
    )


def shard(queue, failing=None, error=MISSING, root=ROOT, output=None):
    """A runner that prints Begin and End around each file, and stops at the first failure."""
    text = f"✅ Enabled {len(queue)} test(s) (est total 9.0s):\n"
    text += "".join(f"  - {root}/{path} (est_time=3.0)\n" for path in queue)
    passed = []
    for number, path in enumerate(queue):
        place = f"({number}/{len(queue) - 1}):"
        text += f".\n.\nBegin {place}\npython3 {root}/{path}\n.\n.\n"
        if path != failing:
            text += "..\n" + "-" * 70 + "\nRan 2 tests in 0.1s\n\nOK\n"
            passed.append(path)
        elif output is None:
            text += "E\n" + "=" * 70 + "\nERROR: test_read (__main__.TestPool.test_read)\n" + "-" * 70 + "\n"
            text += traceback(path, error, root) + "\n" + "-" * 70 + "\nRan 1 test in 0.1s\n\nFAILED (errors=1)\n"
        else:
            text += output
        text += f".\n.\nEnd {place}\nfilename='{root}/{path}', elapsed=4, estimated_time=3.0\n.\n.\n"
        if path == failing:
            text += f"\n✗ FAILED: {root}/{path} returned exit code 1\n\n"
            break
    text += f"{'=' * 60}\nTest Summary: {len(passed)}/{len(queue)} passed\n{'=' * 60}\n✓ PASSED:\n"
    text += "".join(f"  {root}/{path}\n" for path in passed)
    return text + (f"\n✗ FAILED:\n  {root}/{failing} (exit code 1)\n" if failing else "")


def step(script, output, error=None):
    echoed = "".join(f"\x1b[36;1m{line}\x1b[0m\n" for line in script.splitlines())
    text = f"##[group]Run {script.splitlines()[0]}\n{echoed}shell: /usr/bin/bash -e {{0}}\n##[endgroup]\n{output}"
    return text + (f"##[error]{error}\n" if error else "")


def github_job(*steps):
    text = "Current runner version: '2.330.0'\n" + "".join(steps) + "Cleaning up orphan processes\n"
    return "\ufeff" + "".join(f"2026-03-02T09:00:00.1234567Z {line}\n" for line in text.splitlines())


def run(number, text, commit, hours=0, name="gpu", started=START, **fields):
    log = read(text)
    conclusion = "failure" if log.failures else "success"
    url = f"https://github.com/acme/shop/actions/runs/{number}"
    job = Job(name=name, conclusion=conclusion, url=f"{url}/job/1", log=log)
    fields = {"workflow": "ci", "conclusion": conclusion, "url": url, "jobs": [job], **fields}
    return Run(id=number, commit=commit, started=started + timedelta(hours=hours), **fields)
