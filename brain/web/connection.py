"""uvicorn's connection, with the limit that it lacks: a request that stalls is not waited for without end."""

from __future__ import annotations

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

STALLED_SECONDS = 30.0


class Connection(H11Protocol):
    """An HTTP connection that closes when its client falls silent in mid-request or between requests."""

    _stall_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._restart_timer()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        self._restart_timer()

    def _restart_timer(self) -> None:
        if self._stall_timer:
            self._stall_timer.cancel()
        self._stall_timer = self.loop.call_later(STALLED_SECONDS, self._hang_up)

    def _hang_up(self) -> None:
        """Close the connection, unless the client has sent its whole request and is waiting for the reply."""
        if self.cycle is None or self.cycle.more_body or self.cycle.response_complete:
            self.transport.close()
