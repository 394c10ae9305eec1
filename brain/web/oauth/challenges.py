"""Holds back the 401 of a call that crossed a refresh on its way.

The TypeScript SDK fails a call whose 401 arrives after a refresh and before the next success, as it takes the new
token for refused. If that 401 arrives a little later, the SDK refreshes again and repeats the call.
"""

from __future__ import annotations

from time import monotonic

from anyio import sleep
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOLD_SECONDS = 1.0


class Challenges:
    """The 401 replies of `/mcp*`. They are only touched on the event loop."""

    def __init__(self) -> None:
        self._held_until = 0.0

    def hold(self) -> None:
        """Begin a hold, unless one is on. Its replies leave together, or the first one's refresh fails the rest."""
        if self._held_until <= monotonic():
            self._held_until = monotonic() + HOLD_SECONDS

    def around(self, guard: ASGIApp) -> ASGIApp:
        async def app(scope: Scope, receive: Receive, send: Send) -> None:
            async def send_in_time(message: Message) -> None:
                if message.get("status") == 401:
                    await sleep(max(self._held_until - monotonic(), 0))
                await send(message)

            await guard(scope, receive, send_in_time if scope.get("path", "").startswith("/mcp") else send)

        return app
