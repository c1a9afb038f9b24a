"""A worker process: hands the inbox to DBOS, keeps its index warm, and stands in for workers that died."""

import gc
import math
import os
import select
import signal
import sys
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import msgspec

from ..events import CATCH_UP
from ..logs import log, start_logging
from ..settings import Settings
from ..storage import upkeep
from ..storage.database import Database
from ..storage.inbox import Inbox
from ..storage.locks import Held
from ..storage.runs import DAY, moment
from .workflows import Workflows

CATCH_UP_EVERY = 600
_TICK, _BATCH = 0.15, 50


class Worker:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._id = settings, uuid.uuid4().hex
        self._database = Database(settings, durable=False)
        self._inbox = Inbox(self._database)
        self._stopping = False

    def run(self, supervisor: int) -> None:
        """Until the descriptor `supervisor` closes, a signal comes, or the database fails."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(self, "_stopping", True))
        # The lock shows the other workers that this one lives.
        with self._database.lock(f"worker {self._id}") as held:
            assert held
            self._workflows = Workflows(self._settings, self._database, self._id)
            gc.freeze()  # a long collection could fall inside a write, for which webhooks wait
            try:
                self._loop(supervisor, held)
            finally:
                self._workflows.isolation.stop()
                with suppress(Exception):
                    upkeep.forget_worker(self._database, self._id)

    def _loop(self, supervisor: int, held: Held) -> None:
        for repository in self._settings.repositories:
            threading.Thread(target=self._keep_warm, args=(repository,), daemon=True).start()
        self._ask_to_catch_up(self._id)
        chores: dict[Callable[[], object], float] = {
            held: 2,
            self._mind_the_others: 2,
            self._workflows.put_back_stranded: 15,
            lambda: self._ask_to_catch_up(str(int(time.time() // CATCH_UP_EVERY))): CATCH_UP_EVERY,
            self._prune: 3600,
        }
        last = dict.fromkeys(chores, -math.inf)
        while not self._stopping and not select.select([supervisor], [], [], _TICK)[0]:
            for chore, seconds in chores.items():
                if time.monotonic() - last[chore] >= seconds:
                    last[chore] = time.monotonic()
                    chore()
            self._workflows.start(*self._inbox.due(self._settings.repositories, _BATCH))
            self._workflows.wake_queues()

    def _mind_the_others(self) -> None:
        upkeep.note_alive(self._database, self._id)
        for other in {*self._workflows.busy_workers(), *upkeep.living_workers(self._database)} - {self._id}:
            with self._database.lock(f"worker {other}", wait=False) as dead:
                if dead:
                    self._workflows.take_over(other)
                    upkeep.forget_worker(self._database, other)

    def _ask_to_catch_up(self, occasion: str) -> None:
        for repository in self._settings.repositories:
            if not self._inbox.has_unfinished(repository, CATCH_UP):
                self._inbox.add(f"{CATCH_UP}:{repository}:{occasion}", repository, CATCH_UP, b"{}")

    def _prune(self) -> None:
        upkeep.prune(self._database)
        self._workflows.forget_ended(moment(time.time() - DAY).isoformat())

    def _keep_warm(self, repository: str) -> None:
        """Index the default branch in this worker's own mirror and cache. A burst of pushes costs one index."""
        indexed, again = None, 0.0
        while True:
            with suppress(Exception):  # the main loop notices a database that is gone
                pushed = self._inbox.last_push(repository)
                if pushed != indexed or time.monotonic() > again:
                    done = self._workflows.run_stage("index", repository).kind == "done"
                    indexed, again = pushed, time.monotonic() + (CATCH_UP_EVERY if done else 60)
            time.sleep(1)


def main() -> NoReturn:
    """Settings come as a line on standard input, which then stays open for as long as the supervisor lives."""
    settings = msgspec.json.decode(sys.stdin.buffer.readline(), type=Settings)
    start_logging(settings)
    try:
        Worker(settings).run(sys.stdin.fileno())
    except Exception:
        log.exception("The worker stopped")
        os._exit(1)
    os._exit(0)  # with no wait for DBOS's threads: the next worker resumes their workflows
