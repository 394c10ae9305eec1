"""MCP on standard input and output."""

from __future__ import annotations

import asyncio
import os
import stat
import sys
from collections.abc import AsyncIterator
from typing import Any

from mcp.server.stdio import stdio_server

from brain.client.session import Session
from brain.mcp.server import build


class _Pipes:
    """The two streams, served by the event loop itself. The SDK's own pass each message through three threads."""

    def __init__(self, reader: asyncio.StreamReader, transport: asyncio.WriteTransport) -> None:
        self._reader, self._transport = reader, transport

    @classmethod
    async def open(cls) -> _Pipes | None:
        """None on Windows, and for a terminal or a file."""
        ends = [os.fstat(number) for number in (0, 1, 2)]
        piped = all(stat.S_ISFIFO(end.st_mode) or stat.S_ISSOCK(end.st_mode) for end in ends[:2])
        # The loop makes an end non-blocking, and with it any other stream that shares that end.
        if os.name == "nt" or not piped or len({(end.st_dev, end.st_ino) for end in ends}) < 3:
            return None
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(sys.maxsize // 2)
        await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(os.dup(0), "rb", 0))
        transport, _ = await loop.connect_write_pipe(asyncio.Protocol, os.fdopen(os.dup(1), "wb", 0))
        os.dup2(2, 1)  # A stray print must not reach the client.
        return cls(reader, transport)

    async def __aiter__(self) -> AsyncIterator[str]:
        async for line in self._reader:
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        self._transport.write(text.encode())

    async def flush(self) -> None:
        while self._transport.get_write_buffer_size() and not self._transport.is_closing():
            await asyncio.sleep(0.001)


def serve(session: Session) -> None:
    """Ends the process when the client closes its end."""
    server = build(session)

    async def run() -> None:
        pipes: Any = await _Pipes.open()
        async with stdio_server(pipes, pipes) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
        sys.stderr.flush()
        # A thread may still wait for the engine, which finishes that call without us.
        os._exit(0)

    asyncio.run(run())
