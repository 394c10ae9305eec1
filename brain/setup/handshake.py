"""Connect as a client would: start the server with a bare environment, list its tools and call one."""

from __future__ import annotations

import tempfile
from dataclasses import dataclass, replace
from typing import TextIO, cast

import anyio
from mcp import Client, StdioServerParameters, stdio_client
from mcp.types import Implementation

from brain.base.envelope import ReplyForm
from brain.base.errors import BrainError, Code, Json
from brain.base.version import VERSION
from brain.setup.launch import Launch

_CLIENT = Implementation(name="brain doctor", version=VERSION)
_TIMEOUT_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Handshake:
    """What a client saw of the server: how many tools it has, and the vault's status."""

    tools: int
    status: Json
    """What `vault_status` tells an agent."""


def shake_hands(server: Launch) -> Handshake:
    """Start the server and talk to it. If it fails, raises BrainError with the last line of its standard error."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as stderr:
        try:
            tools, envelope = anyio.run(_talk, server, cast(TextIO, stderr))
        except Exception as error:  # the SDK wraps whatever went wrong in groups, several deep
            stderr.seek(0)
            last_line = stderr.read().strip().rpartition("\n")[2][:300]
            raise BrainError(
                Code.ENGINE_UNAVAILABLE, f"The server did not answer: {last_line or _cause(error)}"
            ) from error
    if not envelope["ok"]:
        raise BrainError.from_json(envelope["error"])
    return Handshake(tools, envelope["data"])


async def _talk(server: Launch, stderr: TextIO) -> tuple[int, Json]:
    command, *args = replace(server, replies=ReplyForm.JSON).words
    parameters = StdioServerParameters(command=command, args=args, env=server.env)
    with anyio.fail_after(_TIMEOUT_SECONDS):
        async with Client(stdio_client(parameters, errlog=stderr), mode="legacy", client_info=_CLIENT) as client:
            listed = await client.list_tools()
            result = await client.call_tool("vault_status", {})
    return len(listed.tools), dict(result.structured_content)


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return f"no reply in {_TIMEOUT_SECONDS} seconds" if isinstance(error, TimeoutError) else str(error)
