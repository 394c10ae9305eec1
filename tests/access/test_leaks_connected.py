"""The leak test by the other ways in: over HTTP with a narrow token, and with two vaults behind one server.

Both twins have hidden notes of equal length, so scores and order are compared too.
"""

import json
import os
from contextlib import ExitStack

import pytest

from brain.access.grants import Allowance, Mode, change_access
from brain.access.tokens import Token, Tokens
from brain.base.errors import BrainError
from brain.client.vaults.vaults import Vaults
from brain.features import all_tools
from tests.access.test_leaks import DECOY, PUBLIC, SECRET, calls_of, exactly, restore, shows_marker
from tests.inprocess import bearer, beside, engine_thread, web_thread

pytestmark = pytest.mark.slow
TOOLS = [tool for tool in all_tools().values() if tool.read_only and tool.pack == "standard" and "notes" in tool.sets]
VERSION = "2026-07-28"


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def twins(box, tmp_path, stack):
    (tmp_path / "decoy").mkdir()
    decoy = type(box)(tmp_path / "decoy", stack)
    stack.callback(decoy.close)
    box.write(SECRET)
    decoy.write(DECOY)
    for each in (box, decoy):
        each.write(PUBLIC | {".brainignore": "Ignored/\n"})
        each.rules({"Work/Hidden": {"read": False}})
        each.access(mode="write")
        stack.enter_context(engine_thread(each))
        restore(each)
    return box, decoy


def compare(with_secrets, without):
    answered = set()
    for tool in TOOLS:
        # test_leaks.py tries every value on the gate. A third of them is enough for the ways that lead there.
        for arguments in list(calls_of(tool))[:: 1 if tool.name == "search_notes" else 3]:
            one, other = (exactly(ask(tool, arguments)) for ask in (with_secrets, without))
            assert one == other and not shows_marker(one, arguments), f"{tool.name} {arguments}\n{one}\n{other}"
            answered |= {tool.name} if "error" not in one else set()
    assert answered >= {"search_notes", "context_for_query", "read_note", "list_notes", "get_tasks", "vault://paths"}


def over_http(web, token):
    def ask(tool, arguments):
        name = "/".join([tool.name, *arguments.values()]) if tool.resource else tool.name
        method, params = ("tools/call", {"name": name, "arguments": arguments})
        if tool.resource:
            method, params = "resources/read", {"uri": name}
        meta = {"io.modelcontextprotocol/protocolVersion": VERSION, "io.modelcontextprotocol/clientCapabilities": {}}
        headers = {"Mcp-Protocol-Version": VERSION, "Mcp-Method": method, "Mcp-Name": name}
        headers |= {"Accept": "application/json, text/event-stream"} | bearer(token)
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params | {"_meta": meta}}
        text = web.post("/mcp", json=message, headers=headers).text
        reply = json.loads(text.partition("data: ")[2] if text.startswith("event:") else text)
        return reply.get("result", {}).get("structuredContent", reply)

    return ask


def test_a_token_shows_nothing_of_what_lies_beyond_its_contexts(twins, stack):
    webs = [stack.enter_context(web_thread(each.session())) for each in twins]
    wide = over_http(webs[0], Tokens(twins[0].places.config).create(Token("wide")))
    assert shows_marker(wide(all_tools()["search_notes"], {"query": "budget"}), {})
    narrow = [Tokens(each.places.config).create(Token("narrow", Mode.READ, ("Work",))) for each in twins]
    compare(*map(over_http, webs, narrow))


def test_what_one_vault_denies_stays_hidden_though_the_other_allows_that_folder(twins, stack):
    def joined(each):
        other = beside(each, "Other", stack)
        other.write({"Vaulted/Open.md": "A budget that anyone may read. [[Ledger]] #money\n- [ ] count it\n"})
        os.utime(other.vault / "Vaulted/Open.md", (1_900_000_000, 1_900_000_000))
        change_access(each.places, vault=other.vault, allowance=Allowance())
        stack.enter_context(engine_thread(other))
        vaults = Vaults([each.session(), other.session()])

        def ask(tool, arguments):
            try:
                return vaults.resource(tool.name, arguments) if tool.resource else vaults.call(tool.name, arguments)
            except BrainError as error:
                return {"error": error.to_json()}

        return ask

    asks = list(map(joined, twins))
    assert shows_marker(asks[0](all_tools()["search_notes"], {"query": "budget"}), {})
    for each in twins:
        each.rules({"Work/Hidden": {"read": False}, "Vaulted": {"read": False}})
    assert "Vaulted/Open.md" in str(asks[0](all_tools()["search_notes"], {"query": "budget"}))
    compare(*asks)
