"""MCP on standard input and output."""

from __future__ import annotations

import asyncio
import os
import stat
import sys
from collections.abc import AsyncIterator
from typing import Any

import anyio
from mcp.server.stdio import stdio_server

from brain.base.envelope import ReplyForm
from brain.base.stderr import never_block
from brain.client.session import Session
from brain.client.vaults.vaults import Vaults
from brain.mcp.server import build

_UNREAD_SECONDS = 3
"""How long a reply may stay unread once the client has closed its own end."""


class _Input(asyncio.StreamReader):
    ended = False

    def feed_eof(self) -> None:
        self.ended = True
        super().feed_eof()


class _Pipes:
    """The two streams, served by the event loop itself. The SDK's own pass each message through three threads."""

    def __init__(self, reader: _Input, output: int) -> None:
        self._reader = reader
        self._output = output
        self._sending = asyncio.Lock()

    @classmethod
    async def open(cls) -> _Pipes | None:
        """Return None on Windows, and for a terminal or a file."""
        ends = [os.fstat(number) for number in (0, 1, 2)]
        piped = all(stat.S_ISFIFO(end.st_mode) or stat.S_ISSOCK(end.st_mode) for end in ends[:2])
        if sys.platform == "win32":
            return None
        # The loop makes an end non-blocking, and with it any other stream that shares that end.
        if not piped or len({(end.st_dev, end.st_ino) for end in ends}) < 3:
            return None
        loop = asyncio.get_running_loop()
        reader = _Input(sys.maxsize // 2)
        await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(os.dup(0), "rb", 0))
        # Not the loop's write pipe, which takes a socket that the client has half closed for one that is gone.
        output = os.dup(1)
        os.set_blocking(output, False)
        os.dup2(2, 1)  # A stray print must not reach the client.
        return cls(reader, output)

    async def __aiter__(self) -> AsyncIterator[str]:
        async for line in self._reader:
            # While a reply is unread, requests wait as they came, which is far smaller than their replies.
            async with self._sending:
                pass
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        unsent = memoryview(text.encode())
        async with self._sending:
            while unsent:
                try:
                    unsent = unsent[os.write(self._output, unsent) :]
                except BlockingIOError:
                    with anyio.move_on_after(_UNREAD_SECONDS) as waiting:
                        await anyio.wait_writable(self._output)
                    if waiting.cancelled_caught and self._reader.ended:
                        os._exit(0)
                except ConnectionError:
                    os._exit(0)

    async def flush(self) -> None:
        """Nothing is buffered."""


def serve(served: Session | Vaults, form: ReplyForm) -> None:
    """Serve, and end the process when the client closes its end."""
    never_block()
    server = build(served, form=form)

    async def run() -> None:
        pipes: Any = await _Pipes.open()
        async with stdio_server(pipes, pipes) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
        sys.stderr.flush()
        # A thread may still wait for the engine, which finishes that call without us.
        os._exit(0)

    asyncio.run(run())
