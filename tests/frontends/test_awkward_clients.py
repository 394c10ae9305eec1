"""Clients that leave a stream unread, half close it, stall, or pass on only a part of a reply."""

import asyncio
import json
import socket
import subprocess
from contextlib import contextmanager

import pytest
import uvicorn
from mcp import Client, types

from brain.access.audit import read_log
from brain.mcp.server import build
from brain.web import connection
from tests.attachments import makers

pytestmark = pytest.mark.slow

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


@contextmanager
def server(box, **streams):
    command = [box.executable, "mcp", "--vault", str(box.vault)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes | streams) as process:
        try:
            send(process, 0, "initialize", HELLO)
            yield process
        finally:
            process.kill()


def send(process, number, method, params):
    process.stdin.write(json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}).encode())
    process.stdin.write(b"\n")
    process.stdin.flush()


def test_calls_are_answered_and_logged_while_nobody_reads_stderr(box):
    call = {"name": "list_tags", "arguments": {"scope": [letter * 200 for letter in "abcdefghi"]}}
    with server(box) as process:
        process.stdout.readline()
        for number in range(1, 61):  # 110 KB of audit lines, and a pipe holds 64
            send(process, number, "tools/call", call)
            assert json.loads(process.stdout.readline())["id"] == number
    assert len(read_log(box.places)) == 60


def test_unread_replies_hold_back_further_calls_and_do_not_keep_the_server_alive(box):
    box.write({"Long.md": "word " * 5000})
    call = {"name": "read_note", "arguments": {"path": "Long.md"}}
    with server(box) as process:
        process.stdout.readline()
        for number in (1, 2):  # each reply has 50 KB, so the second fills the pipe
            send(process, number, "tools/call", call)
            assert b"read_note" in process.stderr.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1)
        for number in range(3, 103):
            send(process, number, "tools/call", call)
        process.stdin.close()
        assert process.wait(60) == 0
    assert len(read_log(box.places, 200)) < 10


def test_a_client_that_half_closes_its_socket_is_answered(box):
    ours, theirs = socket.socketpair()
    ours.shutdown(socket.SHUT_WR)
    ours.settimeout(120)
    with ours, theirs, ours.makefile() as replies, server(box, stdout=theirs):
        assert json.loads(replies.readline())["result"]["serverInfo"]["name"] == "brain"


@pytest.mark.anyio
@pytest.mark.parametrize(("name", "structured"), [("codex-mcp-client", False), ("a script", True)])
async def test_a_picture_reaches_a_client_that_would_keep_only_the_structure(box, name, structured):
    box.write({"Sign.png": makers.saved(makers.picture("Permit"))})
    session = box.session()
    session.ask("ready")
    async with Client(build(session), client_info=types.Implementation(name=name, version="1")) as client:
        seen = await client.call_tool("preview_file", {"path": "Sign.png"})
        assert (await client.call_tool("list_tags", {})).structured_content["ok"]
    assert [block.type for block in seen.content] == ["text", "image"] and json.loads(seen.content[0].text)["ok"]
    assert (seen.structured_content is not None) == structured


@pytest.mark.anyio
async def test_a_stalled_request_is_dropped_and_a_slow_reply_is_not(monkeypatch):
    monkeypatch.setattr(connection, "STALLED_SECONDS", 0.2)

    async def app(scope, receive, send):
        while (message := await receive()).get("more_body"):
            pass
        if message["type"] == "http.request":
            await asyncio.sleep(0.5)
            await send({"type": "http.response.start", "status": 204})
            await send({"type": "http.response.body"})

    async def answer(request):
        with socket.create_connection(listener.getsockname()) as dialled:
            dialled.sendall(request)
            reader, writer = await asyncio.open_connection(sock=dialled.dup())
            line = await asyncio.wait_for(reader.readline(), 60)
            writer.close()
            return line

    running = uvicorn.Server(uvicorn.Config(app, http=connection.Connection, lifespan="off", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = asyncio.create_task(running.serve([listener.dup()]))
        head = b"POST / HTTP/1.1\r\nHost: here\r\nContent-Length: 4\r\n\r\n"
        answers = [await answer(request) for request in (b"", head[:20], head + b"ha", head + b"half")]
        running.should_exit = True
        await serving
    assert answers == [b"", b"", b"", b"HTTP/1.1 204 No Content\r\n"]
