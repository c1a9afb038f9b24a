"""Drops connections that ask for nothing, so that they cannot keep webhooks out."""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

MAX_CONNECTIONS = 512
IDLE_SECONDS = 10.0


class WatchedConnection(H11Protocol):
    """uvicorn itself sets no limit on the time before a request's head is whole, or on a client that reads nothing."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watch()
        if len(self.connections) >= MAX_CONNECTIONS:
            others = (each for each in self.connections if isinstance(each, WatchedConnection) and each is not self)
            if oldest := min(filter(WatchedConnection._is_idle, others), key=lambda c: c._timer.when(), default=None):
                oldest._drop()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def on_response_complete(self) -> None:
        self._timer.cancel()
        self._watch()
        super().on_response_complete()

    def _watch(self) -> None:
        self._timer = self.loop.call_later(IDLE_SECONDS, self._look, self.transport.get_write_buffer_size())

    def _look(self, unsent_before: int) -> None:
        unsent = self.transport.get_write_buffer_size()
        if self._is_idle() or 0 < unsent == unsent_before:
            self._drop()
        else:
            self._watch()

    def _is_idle(self) -> bool:
        return (self.cycle is None or self.cycle.response_complete) and not self.transport.get_write_buffer_size()

    def _drop(self) -> None:
        self.connections.discard(self)  # at once, since the newcomer's request is counted against the limit
        self.transport.abort()
