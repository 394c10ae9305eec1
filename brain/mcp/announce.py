"""Tell a client when its tools have changed, in both generations of the protocol."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import anyio
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

from brain.access.grants import check_access
from brain.base.errors import BrainError
from brain.base.settings import read_settings
from brain.client.session import Session

Context = ServerRequestContext[Any]
CHECK_SECONDS = 1.0


class AnnouncingServer(Server[Any]):
    def announce(self, sessions: Callable[[Context], Sequence[Session]]) -> None:
        """Each connection watches for itself, as its token may hide a change from it."""

        async def initialized(context: Context, _: object) -> None:
            await _Offer(sessions(context)).watch(context.session.send_tool_list_changed)

        async def listen(context: Context, params: types.SubscriptionsListenRequestParams) -> Any:
            bus = InMemorySubscriptionBus()
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_Offer(sessions(context)).watch, partial(bus.publish, ToolsListChanged()))
                result = await ListenHandler(bus)(context, params)
                tasks.cancel_scope.cancel()
            return result

        self.add_notification_handler("notifications/initialized", types.NotificationParams, initialized)
        self.add_request_handler("subscriptions/listen", types.SubscriptionsListenRequestParams, listen)

    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        """The SDK's HTTP transport calls this with no options."""
        return super().create_initialization_options(NotificationOptions(tools_changed=True))


class _Offer:
    """What decides a connection's list of tools. It is read from the settings, so watching wakes no engine."""

    def __init__(self, sessions: Sequence[Session]) -> None:
        self._sessions = sessions
        self._known = self._now()

    def _now(self) -> list[object]:
        state: list[object] = []
        with suppress(BrainError):
            state.append(read_settings(self._sessions[0].places))  # It has the guarded tools and the model.
        for session in self._sessions:
            with suppress(BrainError):
                allowed = check_access(session.places, session.vault, session.grant)
                state.append((session.vault, session.vault.is_dir(), allowed.mode, allowed.contexts is None))
        return state

    async def watch(self, tell: Callable[[], Awaitable[None]]) -> None:
        while True:
            await anyio.sleep(CHECK_SECONDS)
            # In a thread, as a drive that has gone away may be slow to say so.
            if (now := await anyio.to_thread.run_sync(self._now, abandon_on_cancel=True)) != self._known:
                self._known = now
                await tell()
