"""Times the drift check, the audit and postmortems with the index warm, beside a cold `select`, in one run.

    python benchmarks/indexed_commands.py CLONE [--revision REV] [--commits 20] [--failure TEST GOOD BAD]...

Only the indexes are built beforehand: each command is timed the first time that it is given.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from suitegate.service.planning.projects import open_project
from suitegate.workflows.audit.recent_commits import recent_commits


def seconds(clone: Path, *arguments: str) -> float:
    start = time.perf_counter()
    command = [sys.executable, "-P", "-m", "suitegate", *arguments, "--repo", str(clone)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        raise SystemExit(done.stderr)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--revision", default="HEAD")
    parser.add_argument("--commits", type=int, default=20)
    parser.add_argument("--failure", nargs=3, action="append", default=[], metavar=("TEST", "GOOD", "BAD"))
    options = parser.parse_args()
    clone, revision = options.clone, options.revision
    with tempfile.TemporaryDirectory() as cache:
        os.environ["SUITEGATE_CACHE_DIR"] = cache
        cold = seconds(clone, "select", "--base", f"{revision}^", "--head", revision)
        print(f"select, cold: {cold:.1f} s", flush=True)
        project = open_project(clone, head=revision)

        def warm(indexed: str, name: str, *arguments: str) -> float:
            project.index(project.snapshot(indexed))
            taken = seconds(clone, *arguments)
            print(f"{name}: {taken:.1f} s, {taken / cold:.2f} of cold", flush=True)
            return taken

        warm(revision, "audit", "audit", "--head", revision)
        checks = [
            warm(each.parent, f"drift of {each.id[:9]}", "fakes", "check", "--base", each.parent, "--head", each.id)
            for each in reversed(recent_commits(project.repo, project.repo.resolve(revision), options.commits))
        ]
        if checks:
            print(f"drift: median {statistics.median(checks):.1f} s, slowest {max(checks):.1f} s", flush=True)
        for test, good, bad in options.failure:
            warm(bad, f"postmortem of {test}", "postmortem", "--test", test, "--good", good, "--bad", bad)


if __name__ == "__main__":
    main()
