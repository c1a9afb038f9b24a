"""Does selection with an old recording skip a test that fails? And how much does it save?

    python benchmarks/recording/mutations.py CHECKOUT --source src --python PYTHON

It works in a clone. For each of several stretches of the real history it records at the start, moves three to five
commits on, and makes random faults there, one at a time. After each it runs every test that the plan left out, and the
first few that it holds. Stretches that would put nothing to the test are passed over: those that change no source or
more than code and prose, and those whose changes outside function bodies statically reach every test.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path

from mutants import mutate

from suitegate.service.planning.planner import make_plan
from suitegate.service.planning.projects import open_project

AGES = (3, 4, 5)
FIRST = 3


class Experiment:
    def __init__(self, root: Path, options: argparse.Namespace) -> None:
        self.root, self.options = root, options
        self.recording = root.parent / "old.sgrec"
        self.rng = random.Random(options.seed)
        self.counts: Counter[str] = Counter()
        self.clock = 0

    def git(self, *args: str) -> list[str]:
        return subprocess.check_output(["git", "-C", self.root, *args], text=True).split()

    def stretches(self) -> Iterator[tuple[str, str, int]]:
        used: set[str] = set()
        for new in self.git("rev-list", "HEAD"):
            age = AGES[self.counts["stretches"] % len(AGES)]
            *commits, old = self.git("rev-list", "--first-parent", f"--max-count={age + 1}", new)
            changed = self.git("diff", "--name-only", old, new)
            only_code = all(path.endswith((".py", ".rst", ".md")) and path != "setup.py" for path in changed)
            if (
                len(commits) < age
                or used.intersection(commits)
                or not only_code
                or not any(map(self.is_source, changed))
            ):
                continue
            used.update(commits)
            planned = make_plan(project := open_project(self.root, head=new), project.change(old, new))
            beyond_bodies = {test for cause in planned.causes if not cause.body_only for test in cause.tests}
            if len(beyond_bodies) >= planned.plan.known_tests:
                self.counts["stretches passed over for changes outside bodies"] += 1
            elif any(cause.symbol and self.is_source(cause.path) for cause in planned.causes):
                yield old, new, age

    def is_source(self, path: str) -> bool:
        return path.startswith(self.options.source) and path.endswith(".py") and "/tests/" not in path

    def fails(self, tests: list[str]) -> bool:
        if self.options.scripts and len(tests) > 1:
            return any(self.fails([test]) for test in tests)
        if not tests:
            return False
        assert self.forker.stdin and self.forker.stdout
        print(json.dumps(tests), file=self.forker.stdin, flush=True)
        return int(self.forker.stdout.readline()) != 0

    @cached_property
    def forker(self) -> subprocess.Popen[str]:
        command = [self.options.python, Path(__file__).resolve().with_name("forker.py")]
        command += ["scripts"] * self.options.scripts
        return subprocess.Popen(command, cwd=self.root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def try_stretch(self, old: str, new: str, age: int) -> None:
        self.git("checkout", "-q", old)
        record = ["suitegate", "record", self.options.tests, "--python", self.options.python, "-o", self.recording]
        self.recording.unlink(missing_ok=True)  # a failed attempt must not pass off the last one as its own
        subprocess.run(record, cwd=self.root, capture_output=True)
        self.git("checkout", "-q", new)
        project = open_project(self.root)
        tests = [path for path in project.registry(project.snapshot(None)).tests if path.startswith(self.options.tests)]
        if self.fails(tests):
            tests = [test for test in tests if not self.fails([test])]
        paths = filter(self.is_source, self.git("ls-files"))
        sources = {path: (self.root / path).read_bytes() for path in paths}
        for _ in range(self.options.mutations):
            path, kind, text = mutate(sources, self.rng)
            self.write(path, text.encode())
            self.judge(tests, f"{kind} in {path} at {new[:10]}", age)
            self.write(path, sources[path])
        self.counts["stretches"] += 1

    def write(self, path: str, data: bytes) -> None:
        (self.root / path).write_bytes(data)
        self.clock += 10  # cached bytecode is checked by whole seconds
        os.utime(self.root / path, (self.clock, self.clock))

    def judge(self, tests: list[str], mutant: str, age: int) -> None:
        project = open_project(self.root)
        change = project.change("HEAD")
        plans = (make_plan(project, change, recordings=given).plan for given in ([], [self.recording]))
        static, narrowed = ([test for test in plan.paths() if test in tests] for plan in plans)
        fails = cache(lambda test: self.fails([test]))
        left_out = [test for test in tests if test not in narrowed]
        missed = [test for test in left_out if fails(test)] if self.fails(left_out) else []
        for test in missed:
            print(f"MISSED {test}: {mutant}; {'the recording dropped it' if test in static else 'also statically'}")
            subprocess.run(
                ["git", "-C", self.root, "diff", f"--output={tempfile.gettempdir()}/missed-{self.clock}.diff"]
            )
        self.counts["mutations"] += 1
        self.counts["mutations seen to fail a test"] += bool(missed) or any(map(fails, narrowed[: self.options.tried]))
        for name, files in {"static": static, "recorded": narrowed}.items():
            self.counts[f"mutations that fail one of the first {FIRST} files, {name}"] += any(map(fails, files[:FIRST]))
        self.counts["mutations where the recording left tests out"] += not set(static) <= set(narrowed)
        self.counts["failing tests skipped"] += len(missed)
        for name, files in {"all": tests, "static": static, "recorded": narrowed}.items():
            self.counts[f"files, {name}"] += len(files)
        self.counts[f"files at age {age}, static"] += len(static)
        self.counts[f"files at age {age}, recorded"] += len(narrowed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkout")
    parser.add_argument("--source", required=True, help="the package to mutate, or the folder that holds it")
    parser.add_argument("--tests", default="tests", help="the folder of tests")
    parser.add_argument("--python", required=True, help="an interpreter that has the tests' dependencies")
    parser.add_argument("--scripts", action="store_true", help="the tests run as scripts")
    parser.add_argument("--stretches", type=int, default=6)
    parser.add_argument("--mutations", type=int, default=25, help="in each stretch")
    parser.add_argument("--tried", type=int, default=FIRST, help="selected files to run, to see if a fault shows")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "clone")
        subprocess.run(["git", "clone", "-q", options.checkout, root], check=True)
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        source = root / options.source
        search = [
            str(source.parent if (source / "__init__.py").exists() else source),
            *filter(None, [os.environ.get("PYTHONPATH")]),
        ]
        os.environ |= {"PYTHONPATH": os.pathsep.join(search), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        experiment = Experiment(root, options)
        for old, new, age in experiment.stretches():
            experiment.try_stretch(old, new, age)
            so_far = "{} of {}".format(*(experiment.counts[f"files, {name}"] for name in ("recorded", "static")))
            print(f"{old[:10]}..{new[:10]}: so far {so_far} statically selected files", flush=True)
            if experiment.counts["stretches"] == options.stretches:
                break
        experiment.forker.communicate()
    for name, count in sorted(experiment.counts.items()):
        print(f"{count:8,} {name}")
    raise SystemExit(bool(experiment.counts["failing tests skipped"]))


if __name__ == "__main__":
    main()
