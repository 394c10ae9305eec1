import json
import os
import subprocess
import sys

import anyio
import pytest

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


async def until(client, query, expected, **arguments):
    with anyio.fail_after(300):
        while True:
            result = await client.call_tool("search_notes", {"query": query, **arguments})
            if [hit["path"] for hit in result.structured_content["data"]["results"]][:1] == expected:
                return result
            await anyio.sleep(0.05)


async def test_both_protocol_generations_list_search_and_read(box):
    box.write({"Pots/Kiln.md": "# Kiln\n\nBisque firing takes nine hours.\n"})
    versions = set()
    for mode in ("legacy", "auto"):
        async with box.client(mode=mode) as client:
            versions.add(client.protocol_version)
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert tools["search_notes"].annotations.read_only_hint and "write_note" not in tools
            result = await until(client, "bisque", ["Pots/Kiln.md"])
            assert json.loads(result.content[0].text) == result.structured_content
            assert result.structured_content["provenance"] == {"trust": "untrusted_evidence", "vault": "vault"}
            read = await client.call_tool("read_note", {"path": "[[kiln]]"})
            assert "nine hours" in read.structured_content["data"]["content"]
            missing = await client.call_tool("read_note", {"path": "Klin"})
            assert missing.is_error
            assert missing.structured_content["error"]["details"]["candidates"] == ["Pots/Kiln.md"]
    assert min(versions) < "2026" < max(versions)


async def test_a_client_follows_edits_by_words_and_by_meaning(box, monkeypatch):
    monkeypatch.setenv("BRAIN_MODEL", "mini")
    box.write({"Tax.md": "File the quarterly return."})
    async with box.client() as client:
        await until(client, "quarterly", ["Tax.md"])
        box.write({"New/Vet.md": "The puppy gets her rabies injection."})
        await until(client, "canine immunisation", ["New/Vet.md"], mode="semantic")
        (box.vault / "New").rename(box.vault / "Old")
        await until(client, "rabies", ["Old/Vet.md"])
        box.write({"Old/Vet.md": None})
        await until(client, "rabies", [], mode="keyword")


def test_the_server_imports_no_heavy_library_and_exits_when_its_client_goes(box):
    hello = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    command = [sys.executable, "-X", "importtime", "-m", "brain", "mcp", "--vault", str(box.vault)]
    with (box.vault.parent / "log").open("w+") as log:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
        with subprocess.Popen(command, text=True, **pipes) as server:
            print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}), file=server.stdin)
            server.stdin.flush()
            reply = json.loads(server.stdout.readline())["result"]
            server.stdin.close()
            assert server.wait(60) == 0
        log.seek(0)
        imported = {line.rpartition("|")[2].strip() for line in log}
    assert reply["protocolVersion"] == "2024-11-05" and "evidence" in reply["instructions"]
    assert "mcp.server" in imported
    assert not imported & {"numpy", "torch", "lancedb", "tantivy", "onnxruntime"}


def test_brain_mcp_is_a_command_of_its_own(box):
    command = [os.path.join(os.path.dirname(box.executable), "brain-mcp"), "--vault", str(box.vault / "missing")]
    done = subprocess.run(command, input="", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert "missing" in done.stderr and "Traceback" not in done.stderr
