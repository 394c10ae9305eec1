import json
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from brain.access.audit import read_log

pytestmark = [pytest.mark.anyio, pytest.mark.slow]
ACCEPT = {"Accept": "application/json, text/event-stream"}
both_transports = pytest.mark.parametrize("transport", ["streamable", "sse"])


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@asynccontextmanager
async def connect(served, transport, headers=None, mode="legacy"):
    async with httpx2.AsyncClient(headers=headers, timeout=120) as http:
        if transport == "sse":
            streams = sse_client(f"{served.url}/mcp/sse", headers=headers, timeout=120)
        else:
            streams = streamable_http_client(f"{served.url}/mcp", http_client=http)
        async with Client(streams, mode=mode) as client:
            yield client


async def call(client, tool, **arguments):
    return (await client.call_tool(tool, arguments)).structured_content


async def test_a_server_gives_text_if_it_is_asked_to(box, serve):
    box.write({"Kiln.md": "Bisque firing.\n"})
    served = serve("serve", "--replies", "text")
    async with connect(served, "streamable", served.agent()) as client:
        read = await client.call_tool("read_note", {"path": "Kiln"})

    assert read.structured_content is None and read.content[0].text.endswith("\n```\nBisque firing.\n```")


@both_transports
@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_a_client_with_a_token_gets_the_same_tools_rules_and_audit_as_on_stdio(served, transport, mode):
    served.set_password()
    headers = served.login()
    async with connect(served, transport, headers, mode) as client:
        listed = [tool.name for tool in (await client.list_tools()).tools]
        found = await call(client, "search_notes", query="levain")
        refused = await client.call_tool("read_note", {"path": "Journal/Private/Money.md"})
        tree = (await client.read_resource("vault://tree")).contents[0].text

    assert listed == [tool["name"] for tool in served.box.session().tools()]
    assert found["data"]["results"][0]["path"] == "Kitchen/Sourdough starter.md"
    assert refused.is_error and refused.structured_content["error"]["code"] == "permission_denied"
    assert "Kitchen" in tree and "Private" not in tree
    logged = [(entry["tool"], entry["ok"]) for entry in read_log(served.box.places)]
    assert logged == [("vault://tree", True), ("read_note", False), ("search_notes", True)]
    assert '[mcp] tool=search_notes ok=true args={"query":"levain"}' in served.stderr()
    assert headers["Authorization"].split()[1] not in served.stderr()


@both_transports
async def test_narrowing_holds_from_the_next_call_of_an_open_connection(served, transport):
    async with connect(served, transport, served.agent()) as client:
        assert (await call(client, "write_note", path="Scratch/A.md", content="one"))["ok"]
        served.box.access(mode="read")
        second = await call(client, "write_note", path="Scratch/A.md", content="two")
    assert second["error"]["code"] == "permission_denied"
    assert (served.box.vault / "Scratch/A.md").read_text() == "one"


@both_transports
async def test_a_note_larger_than_the_sdks_own_limit_arrives_whole(served, transport):
    content = f"![dot](data:image/png;base64,{'A' * 4_300_000})\n"
    async with connect(served, transport, served.agent()) as client:
        assert (await call(client, "write_note", path="Scratch/Large.md", content=content))["ok"]
    assert (served.box.vault / "Scratch/Large.md").read_text() == content


@pytest.mark.parametrize("route", ["/mcp", "/mcp/"])
@pytest.mark.parametrize("version", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"])
def test_every_handshake_version_is_served_without_a_redirect(served, route, version):
    params = {"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}
    reply = served.http.post(route, json=hello, headers=ACCEPT | served.agent())
    assert reply.status_code == 200
    assert json.loads(reply.text.partition("data: ")[2])["result"]["protocolVersion"] == version


@pytest.mark.parametrize("ending", ["logout", "new password", "access off"])
def test_an_event_stream_ends_with_the_right_to_it(served, ending):
    served.set_password()
    headers = served.login()
    with served.http.stream("GET", "/mcp/sse", headers=headers) as stream:
        lines = stream.iter_lines()
        assert next(lines) == "event: endpoint"
        if ending == "logout":
            served.http.post("/api/auth/logout", headers=headers)
        elif ending == "new password":
            served.set_password("another password")
        else:
            served.box.access(enabled=False)
        # A stream that stays open goes on to send pings, which start with a colon.
        assert not any(line.startswith(":") for line in lines)


async def test_options_narrow_the_tools_and_brain_alone_serves(box, serve):
    box.access(mode="write")
    async with connect(serve("--open", "--tools", "pages", "--mode", "read"), "streamable") as client:
        listed = {tool.name for tool in (await client.list_tools()).tools}
    assert listed == {"search_pages", "list_contexts", "list_pages", "get_page"}


@pytest.mark.parametrize(("transport", "mode"), [("streamable", "legacy"), ("sse", "legacy"), ("sse", "auto")])
async def test_a_read_counts_for_its_own_connection_alone(served, transport, mode):
    served.write({"Scratch/Plan.md": "The owner's."})
    headers = served.agent()
    async with connect(served, transport, headers, mode) as reader, connect(served, transport, headers, mode) as other:
        assert (await call(reader, "read_note", path="Scratch/Plan.md"))["ok"]
        assert (await call(other, "write_note", path="Scratch/Plan.md", content="x"))["error"]["code"] == "conflict"
        assert (await call(reader, "write_note", path="Scratch/Plan.md", content="x"))["ok"]


async def test_a_stateless_client_gives_the_revision_whichever_session_it_names(served):
    served.write({"Scratch/Plan.md": "The owner's."})
    async with connect(served, "streamable", served.agent() | {"Mcp-Session-Id": "made-up"}, "auto") as client:
        revision = (await call(client, "read_note", path="Scratch/Plan.md"))["data"]["revision"]
        assert (await call(client, "write_note", path="Scratch/Plan.md", content="x"))["error"]["code"] == "conflict"
        assert (await call(client, "write_note", path="Scratch/Plan.md", content="x", base_revision=revision))["ok"]
