"""Does a store of traces age well? Replays a library's history with several pull requests open at once.

    python benchmarks/recording/replay.py CHECKOUT --source src --python PYTHON

Each commit is a pull request. What its plan runs is recorded, and reaches the store only some merges later; what plans
defer runs in a batch now and then. Nothing else ever runs. At each commit a random fault is planned too, and the tests
that traces leave out are run, to see whether it breaks them.
"""

import argparse
import os
import random
import re
import subprocess
import tempfile
import time
from collections import Counter, deque
from pathlib import Path

from mutants import mutate

from suitegate.service.planning.planner import make_plan
from suitegate.service.planning.projects import open_project
from suitegate.suites.planning.plan import Plan
from suitegate.suites.recording.format import Trace
from suitegate.suites.recording.store import add_to, read

OPEN, BATCH_EVERY, REPORT_EVERY = 4, 10, 20


class Replay:
    def __init__(self, root: Path, options: argparse.Namespace) -> None:
        self.root, self.options, self.store = root, options, root.parent / "store.sgrec"
        self.pytest = [options.python, "-m", "pytest", "-q", "--tb=no", "-rfE", "--continue-on-collection-errors"]
        self.env = os.environ | {
            "PYTHONPATH": f"{root}{os.pathsep}{root / options.source}",
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        self.counts: Counter[str] = Counter()

    def git(self, *words: str) -> list[str]:
        return subprocess.check_output(["git", "-C", self.root, *words], text=True).split()

    def plan(self, base: str, *stores: Path) -> Plan:
        return make_plan(project := open_project(self.root), project.change(base), recordings=stores).plan

    def present(self, tests: set[str]) -> list[str]:
        return sorted(test for test in tests if (self.root / test).exists())

    def record(self, tests: list[str]) -> list[Trace]:
        if not tests:
            return []
        (file := self.root.parent / "run.sgrec").unlink(missing_ok=True)
        command = ["suitegate", "record", "-o", file, "--", *self.pytest, *tests]
        subprocess.run(command, cwd=self.root, env=self.env, capture_output=True, check=False)
        return read(file)

    def failing(self, tests: list[str]) -> set[str]:
        command = ["timeout", "60", *self.pytest, *tests]
        done = subprocess.run(command, cwd=self.root, env=self.env, capture_output=True, text=True, check=False)
        return set(re.findall(r"(?m)^(?:FAILED|ERROR) (\S+)", done.stdout))

    def try_fault(self, rng: random.Random) -> None:
        paths = [path for path in self.git("ls-files", f"{self.options.source}/*.py") if "test" not in path]
        path, kind, text = mutate({path: (self.root / path).read_bytes() for path in paths}, rng)
        (self.root / path).write_text(text)
        static, plan = self.plan("HEAD").paths("run"), self.plan("HEAD", self.store)
        left_out = sorted(set(static) - set(plan.paths("run")))
        failing = self.failing(left_out) if left_out else set()
        self.git("checkout", "--quiet", "--", path)
        for test in {case.partition("::")[0] for case in failing and failing - self.failing(left_out)}:
            self.counts["failing and deferred" if test in plan.paths("deferred") else "failing and dropped"] += 1
            print(f"  {test} fails by a fault ({kind}) in {path} at {self.git('rev-parse', 'HEAD')[0][:10]}")
        self.counts.update({"fault static": len(static), "fault run": len(static) - len(left_out)})

    def run(self) -> None:
        first, *commits = self.git("rev-list", "--first-parent", "--reverse", f"-{self.options.commits + 1}", "HEAD")
        self.git("checkout", "--quiet", first)
        project = open_project(self.root)
        add_to(self.store, self.record(sorted(project.registry(project.snapshot(None)).tests)))
        merging, deferred, rng, seconds = deque[list[Trace]](), set[str](), random.Random(0), 0.0
        for number, commit in enumerate(commits, 1):
            self.git("checkout", "--quiet", commit)
            static, began = self.plan("HEAD^"), time.process_time()
            plan = self.plan("HEAD^", self.store)
            seconds += time.process_time() - began
            self.counts.update(static=len(static.paths("run")), run=len(plan.paths("run")))
            merging.append(self.record(plan.paths("run")))
            deferred.update(plan.paths("deferred"))
            add_to(self.store, merging.popleft() if len(merging) == OPEN else [])
            if number % BATCH_EVERY == 0:
                self.counts.update(batched=len(deferred))
                add_to(self.store, self.record(self.present(deferred)))
                deferred.clear()
            self.try_fault(rng)
            if number % REPORT_EVERY == 0:
                size = f"store {self.store.stat().st_size // 1000} kB, plan {seconds / REPORT_EVERY:.2f} s"
                print(f"to commit {number}: {size}, {dict(self.counts)}", flush=True)
                self.counts, seconds = Counter(), 0.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--source", required=True, help="the folder of the code, or of its package")
    parser.add_argument("--python", default="python")
    parser.add_argument("--commits", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "clone", "--quiet", options.checkout, root := Path(folder, "clone")], check=True)
        Replay(root, options).run()


if __name__ == "__main__":
    main()
