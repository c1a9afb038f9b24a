"""How fast webhooks are answered while the service fetches and indexes a large repository from cold.

python benchmarks/service_latency.py CLONE [--revision REV] [--rate N] [--postgresql]
"""

import argparse
import gc
import http.client
import json
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))

from github_standin import StandIn
from postgresql import Cluster
from service_process import Service, signed

# A real event is mostly fields that suitegate does not read.
UNREAD = {f"field_{number}": {"id": number, "url": "u" * 80} for number in range(220)}


def publish(github: StandIn, clone: Path, revision: str) -> None:
    """The revision's files, as the one commit of the stand-in's main."""
    objects = github.git("-C", clone, "rev-parse", "--path-format=absolute", "--git-path", "objects")
    (github.bare / "objects" / "info" / "alternates").write_text(f"{objects}\n")
    tree = github.git("-C", clone, "rev-parse", f"{revision}^{{tree}}")
    commit = github.git("-C", github.bare, "commit-tree", "-m", "Start", tree)
    github.git("-C", github.bare, "update-ref", "refs/heads/main", commit)


def send(address: str, body: bytes, due: float) -> float:
    """Seconds from when the request was due, so that a stall counts against every request behind it."""
    connection = http.client.HTTPConnection(address, timeout=30)
    connection.request("POST", "/webhook", body, signed(body, "issue_comment"))
    reply = connection.getresponse()
    assert (reply.status, json.load(reply)) == (202, {"status": "stored"})
    connection.close()
    return time.perf_counter() - due


def load(service: Service, body: bytes, rate: float) -> list[float]:
    """At a fixed rate, until the index is there."""
    indexed = threading.Event()

    def watch() -> None:
        while ", index: " not in service.log:
            time.sleep(0.5)
        indexed.set()

    threading.Thread(target=watch, daemon=True).start()
    gc.disable()  # the sender's own pauses are not the service's
    sent, due = [], time.perf_counter()
    with ThreadPoolExecutor(64) as pool:
        while not indexed.wait(max(due - time.perf_counter(), 0)):
            sent.append(pool.submit(send, urlsplit(service.url).netloc, body, due))
            due += 1 / rate
    assert "index: Indexed" in service.log, service.log
    return sorted(future.result() for future in sent)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--revision", default="HEAD")
    parser.add_argument("--rate", type=float, default=50)
    parser.add_argument("--postgresql", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(Cluster()).new_database() if options.postgresql else ""
        github = stack.enter_context(StandIn(folder / "github"))
        publish(github, options.clone.absolute(), options.revision)
        event = github.say(1, "author", "See src/pool.py")
        event["issue"]["pull_request"] = {}
        body = json.dumps(event | UNREAD).encode()
        service = stack.enter_context(Service(folder / "service", github, database_url=url))
        times, counts = load(service, body, options.rate), service.counts()
    shown = {"median": 0.5, "99%": 0.99, "99.9%": 0.999, "slowest": 1}
    print(f"{len(times)} webhooks of {len(body) >> 10} KiB in {len(times) / options.rate:.0f} s; then stored: {counts}")
    print(", ".join(f"{name} {1000 * times[round(at * (len(times) - 1))]:.1f} ms" for name, at in shown.items()))
    print(f"{sum(seconds <= 0.1 for seconds in times) / len(times):.2%} within 100 ms")


if __name__ == "__main__":
    main()
