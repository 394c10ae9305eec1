"""uvicorn's connection, with the limit that it lacks: a request that stalls is not waited for without end."""

from __future__ import annotations

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

STALLED_SECONDS = 30.0


class Connection(H11Protocol):
    _silence: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._listen()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        self._listen()

    def _listen(self) -> None:
        if self._silence:
            self._silence.cancel()
        self._silence = self.loop.call_later(STALLED_SECONDS, self._hang_up)

    def _hang_up(self) -> None:
        """A client that has sent its whole request may wait for as long as the reply takes."""
        if self.cycle is None or self.cycle.more_body or self.cycle.response_complete:
            self.transport.close()
