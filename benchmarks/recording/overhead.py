"""What recording costs: `suitegate record` against `suitegate run`, on the same tests.

    python benchmarks/recording/overhead.py --rounds 5 -- --repo CHECKOUT --python PYTHON --all

It compares the CPU time of all processes, suitegate's own included, with bytecode cached. The two commands run at the
same time on one core, so that whatever else the machine does slows both alike. Linux only.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path


class Measured:
    def __init__(self, arguments: list[str], results: Path) -> None:
        self.results = results
        command = ["suitegate", *arguments, "--results", str(results)]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def seconds(self) -> float:
        _, status, usage = os.wait4(self.process.pid, 0)
        self.process.returncode = os.waitstatus_to_exitcode(status)
        if self.process.returncode not in (0, 1):
            raise SystemExit(f"This ended with status {self.process.returncode}: {self.process.args}")
        return usage.ru_utime + usage.ru_stime

    def outcomes(self) -> set[tuple[str, str]]:
        files = json.loads(self.results.read_bytes())["files"]
        cases = {(f"{file['path']}::{case['name']}", case["status"]) for file in files for case in file["cases"]}
        return cases | {(file["path"], file["status"]) for file in files}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--warm", action="store_true", help="the bytecode caches are filled; skip the run for that")
    parser.add_argument("arguments", nargs="+", help="given to both commands")
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    pairs, differing, outcomes = [], set(), set()
    with tempfile.TemporaryDirectory() as folder:
        run = ["run", "--no-record", *options.arguments], Path(folder, "run.json")
        record = ["record", "--output", f"{folder}/all.sgrec", *options.arguments], Path(folder, "record.json")
        if not options.warm:
            Measured(*record).seconds()
        for _ in range(options.rounds):
            plain, recorded = Measured(*run), Measured(*record)
            pairs.append((plain.seconds(), recorded.seconds()))
            differing |= plain.outcomes() ^ (outcomes := recorded.outcomes())
    overheads = [after / before - 1 for before, after in pairs]
    print("run {:.2f} s, record {:.2f} s".format(*map(statistics.median, zip(*pairs, strict=True))))
    print(f"overhead: median {statistics.median(overheads):+.1%}, from {min(overheads):+.1%} to {max(overheads):+.1%}")
    print(f"{len(outcomes)} results compared; differing: {sorted(differing) or 'none'}")


if __name__ == "__main__":
    main()
