"""Blocking calls to the engine, off the event loop, with cancellation and progress."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import Any, TypeVar

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError

from brain.base.errors import BrainError, Code
from brain.client.control import Control

Result = TypeVar("Result")
MOST_AT_ONCE = 32
"""It is half of what an engine takes, so that one client cannot fill it."""
PROGRESS_SECONDS = 1


class Calls:
    """A cancelled call keeps its thread until the engine has let go of it, and one that has no thread yet gets none."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(MOST_AT_ONCE, "brain-call")

    async def run(self, work: Callable[[], Result]) -> Result:
        try:
            return await asyncio.wrap_future(self._pool.submit(work))
        except BrainError as error:
            ours = error.retryable or error.code in (Code.INTERNAL, Code.IO_ERROR)
            code = types.INTERNAL_ERROR if ours else types.INVALID_PARAMS
            raise MCPError(code, error.message, error.to_json()) from None

    async def run_with_progress(self, context: ServerRequestContext[Any], work: Callable[[Control], Result]) -> Result:
        control = Control()
        reporting: list[asyncio.Task[None]] = []
        # Most calls end before their first report, and a timer costs them less than a task.
        timer = asyncio.get_running_loop().call_later(
            PROGRESS_SECONDS, lambda: reporting.append(asyncio.create_task(_report(context, control)))
        )
        try:
            return await self.run(lambda: work(control))
        except asyncio.CancelledError:
            control.cancel()
            raise
        finally:
            timer.cancel()
            for task in reporting:
                task.cancel()


async def _report(context: ServerRequestContext[Any], control: Control) -> None:
    """Progress must rise with each report, and a wait has no share that is done. So it counts seconds.

    The SDK sends nothing to a client that has not asked.
    """
    for seconds in count(PROGRESS_SECONDS, PROGRESS_SECONDS):
        await context.session.report_progress(seconds, message=control.progress or "Working")
        await asyncio.sleep(PROGRESS_SECONDS)
