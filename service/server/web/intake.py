"""Commits deliveries in groups: those that arrive during one wait for the disk share the next."""

from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue

from ..storage.database import Database
from ..storage.inbox import Arrival, Inbox


class Intake:
    def __init__(self, database: Database) -> None:
        self._inbox = Inbox(database)
        self._waiting: SimpleQueue[tuple[Arrival, Future[bool]]] = SimpleQueue()
        self._writer = ThreadPoolExecutor(1)  # a thread that no slow page can take

    def store(self, arrival: Arrival) -> Future[bool]:
        """Done once the delivery is on disk, with False for a duplicate."""
        future: Future[bool] = Future()
        future.set_running_or_notify_cancel()  # it is stored even if its sender hangs up
        self._waiting.put((arrival, future))
        self._writer.submit(self._commit)
        return future

    def _commit(self) -> None:
        group = [self._waiting.get() for _ in range(self._waiting.qsize())]
        try:
            results = self._inbox.add_all([arrival for arrival, _ in group]) if group else []
        except Exception as error:
            for _, future in group:
                future.set_exception(error)
        else:
            for (_, future), new in zip(group, results, strict=True):
                future.set_result(new)
