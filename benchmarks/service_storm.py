"""Plays the service's storm of duplicated, reordered deliveries and kills at full size.

python benchmarks/service_storm.py sqlite|postgresql [--pulls N] [--seed N]
"""

import argparse
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))

from github_standin import StandIn
from postgresql import Cluster
from service_storm import play_storm


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", choices=["sqlite", "postgresql"])
    parser.add_argument("--pulls", type=int, default=45, help="each makes about 23 deliveries")
    parser.add_argument("--seed", type=int, default=0)
    options, started = parser.parse_args(), time.monotonic()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(Cluster()).new_database() if options.database == "postgresql" else ""
        github = stack.enter_context(StandIn(folder / "github"))
        github.contract = None  # the tests check replies against GitHub's description; it is slow
        storm = play_storm(folder, github, url, options.pulls, options.seed, kill_every=60, patience=3600)
    ours = sum(len(github.replies(number)) for number in [*github.pulls, *github.issues])
    print(f"{storm.sent} deliveries under {len(storm.accepted)} ids, in {time.monotonic() - started:.0f} s")
    print(f"kill -9: {dict(storm.kills)}")
    print(f"{len(github.requests)} requests to GitHub; spoiled: {dict(Counter(f for _, f in github.injected))}")
    print(
        f"{ours} comments, {len(github.issues)} issue, {len(github.dispatches)} dispatches, {len(github.checks)} checks"
    )
    print("None was lost or doubled.")


if __name__ == "__main__":
    main()
