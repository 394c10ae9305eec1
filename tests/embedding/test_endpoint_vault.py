"""A vault whose config.toml names an endpoint: the engine, over HTTP on loopback, with `mini` behind it."""

import json
import time
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from benchmarks.endpoint import Reply, answer, listen
from brain.access.grants import OWNER
from brain.base.errors import BrainError
from indexer.sync import worker

pytestmark = pytest.mark.slow

NOTES = {
    "Kitchen/Bread.md": "Feed the sourdough starter with flour and water before baking a loaf.",
    "Garage/Bike.md": "Oil the bicycle chain and pump up both tyres.",
}
BY_MEANING = "cycling maintenance"
SECRET = {"Private/Zebrafund.md": "# Zebrafund\n\nThe zebrafund holds my savings.\n\n- [ ] Top up the zebrafund\n"}
KEY = "sk-test-0123456789"


class Server:
    """Can be stopped, and started again on the same port."""

    def __init__(self, model):
        self.model, self.requests, self.dimensions, self.port, self._stack = model, [], None, 0, ExitStack()

    def start(self):
        self.url = self._stack.enter_context(listen(self._respond, self.port))
        self.port = urlsplit(self.url).port

    def stop(self):
        self._stack.close()

    def _respond(self, request):
        self.requests.append(request)
        data = answer(self.model, request).body["data"]
        return Reply(200, {"data": [item | {"embedding": item["embedding"][: self.dimensions]} for item in data]})

    def saw(self, word):
        return any(word in request.body.decode().lower() for request in self.requests)


@pytest.fixture
def server(box, local, monkeypatch):
    monkeypatch.delenv("BRAIN_MODEL")
    monkeypatch.setenv("EMBEDDING_KEY", KEY)
    monkeypatch.setattr(worker, "RETRY_SECONDS", (0.05, 0.05))
    made = Server(local)
    made.start()
    box.access()
    settings = f'url = "{made.url}"\nmodel = "served"\napi_key_env = "EMBEDDING_KEY"\nretries = 0\nquery_timeout = 60'
    box.places.settings_file.write_text(f"[endpoint]\n{settings}\n", encoding="utf-8")
    box.write(NOTES)
    yield made
    made.stop()


def search(agent, query):
    reply = agent.call("search_notes", query=query)
    return [(hit["path"], hit["matched"]) for hit in reply["data"]["results"][:1]], reply["coverage"]["state"]


def eventually(agent, query, expected):
    deadline = time.monotonic() + 60
    while (seen := search(agent, query)) != expected and time.monotonic() < deadline:
        time.sleep(0.05)
    assert seen == expected


def test_the_commands_search_by_meaning_and_say_where_text_goes(box, server):
    box.write(SECRET)
    box.rules({"Private": {"read": False}})

    said = box.run("setup", str(box.vault), named=False).stdout + box.run("status").stdout

    assert f"is sent to {server.url} to be embedded" in said
    assert f"is sent to {server.url}, except 1 file that agents may not read" in said
    hit = box.session().call("search_notes", {"query": BY_MEANING})["data"]["results"][0]
    assert (hit["path"], hit["matched"]) == ("Garage/Bike.md", "meaning")
    assert {request.headers["Authorization"] for request in server.requests} == {f"Bearer {KEY}"}
    assert not server.saw("zebrafund")
    assert KEY not in said and not any(KEY.encode() in f.read_bytes() for f in box.home.rglob("*") if f.is_file())


def test_brain_model_goes_ahead_of_the_endpoint_and_nothing_is_sent(box, server):
    assert box.agent(model="none").found("chain") == ["Garage/Bike.md"]
    assert (box.engine().ask("status")["destination"], server.requests) == (None, [])


def test_while_the_server_is_down_words_answer_and_afterwards_vectors_catch_up(box, server):
    agent = box.agent(model="")
    server.stop()
    (box.vault / "Stars.md").write_text("A telescope shows the moons of Jupiter.", encoding="utf-8")
    box.engine().index.sync()

    assert search(agent, "telescope") == ([("Stars.md", "words")], "partial")
    assert search(agent, BY_MEANING) == ([], "partial")
    assert agent.data("vault_status")["pending"] == 1

    server.start()
    eventually(agent, "astronomy planet observing", ([("Stars.md", "meaning")], "complete"))


def test_an_engine_that_starts_without_its_server_keeps_its_vectors(box, server):
    box.engine(model="")
    box.close()
    server.stop()
    server.requests.clear()
    agent = box.session()

    with pytest.raises(BrainError, match="cannot be reached"):
        agent.ask("reindex")
    reply = agent.call("search_notes", {"query": "chain"})
    assert (reply["data"]["results"][0]["matched"], reply["coverage"]["state"]) == ("words", "partial")

    server.start()
    assert agent.ask("reindex")["chunks_embedded"] == 0
    assert agent.call("search_notes", {"query": BY_MEANING})["data"]["results"][0]["path"] == "Garage/Bike.md"
    assert not server.saw("both tyres")


@pytest.mark.parametrize("hidden_by", ["folder rule", "contexts", "broken rules"])
def test_what_agents_may_not_read_is_not_sent_until_they_may(box, server, hidden_by):
    box.write(SECRET | {"Private/Ledger.txt": "More about the zebrafund."})
    box.access(allowedContexts=["Kitchen", "Garage"] if hidden_by == "contexts" else None)
    box.rules({"Private": {"read": {"folder rule": False, "contexts": True, "broken rules": "no"}[hidden_by]}})
    engine, secret = box.engine(model=""), next(iter(SECRET))

    assert secret in json.dumps(engine.call("search_notes", {"query": "savings"}, OWNER))
    for tool in ("similar_notes", "find_related", "semantic_outline"):
        engine.call(tool, {"path": secret}, OWNER)
    engine.call("compare_notes", {"a": secret, "b": "Bread"}, OWNER)
    for tool in ("context_for_query", "find_similar_tasks"):
        engine.call(tool, {"query": "top up my savings"}, OWNER)
    # The note leaves a word of this question open, so its passage is searched with again.
    assert secret in json.dumps(engine.call("context_for_query", {"query": "which bank has my savings"}, OWNER))
    for tool in ("weekly_digest", "find_orphans"):
        engine.call(tool, {}, OWNER)
    assert not server.saw("zebrafund")

    box.access()
    box.rules({})
    engine.ask("reindex")

    assert server.saw("zebrafund")
    assert search(box.agent(), "money put aside") == ([(secret, "meaning")], "complete")


def test_a_denied_folder_is_not_sent_after_it_is_renamed(box, server):
    box.write(SECRET)
    box.rules({"Private": {"read": False}})
    engine = box.engine(model="")

    (box.vault / "Private").rename(box.vault / "Renamed")
    engine.ask("reindex")

    assert engine.ask("status")["withheld"] == 1
    assert not server.saw("zebrafund")


@pytest.mark.parametrize("noticed_by", ["a query", "a new note"])
def test_when_the_dimension_changes_every_note_is_embedded_again(box, server, noticed_by):
    agent = box.agent(pack="admin", model="")
    server.dimensions = 256
    server.requests.clear()

    if noticed_by == "a query":
        assert search(agent, "chain") == ([("Garage/Bike.md", "words")], "partial")
    else:
        box.write({"Stars.md": "A telescope shows the moons of Jupiter."})

    eventually(agent, BY_MEANING, ([("Garage/Bike.md", "meaning")], "complete"))
    assert agent.data("diagnostics")["provider"]["dimensions"] == 256
    assert server.saw("both tyres")


def configure(box, server, more):
    box.close()
    table = f'[endpoint]\nurl = "{server.url}"\nmodel = "served"\n{more}\n'
    box.places.settings_file.write_text(f'model = "mini"\n{table}', encoding="utf-8")


@pytest.mark.parametrize("access", ["another default", "missing", "damaged"])
def test_a_vault_that_is_not_the_default_embeds_here_and_says_so(box, server, access):
    configure(box, server, "")
    box.access(notesDir=str(box.home), vaults={str(box.vault): {}})
    if access == "missing":
        box.places.access_file.unlink()
    elif access == "damaged":
        box.places.access_file.write_text("{")

    engine = box.engine("")

    assert engine.index.search(BY_MEANING)[0].path == "Garage/Bike.md"
    state = engine.ask("status")
    assert (state["model"], state["destination"], state["not_served_by"]) == ("mini", None, ["endpoint"])
    assert any("embeds on this machine" in notice for notice in state["notices"])
    assert server.requests == []


def test_vaults_takes_the_place_of_the_default_and_a_vault_left_out_keeps_its_vectors(box, server):
    (link := box.vault.with_name("Link")).symlink_to(box.vault)
    listed = f"vaults = [{json.dumps(f'{link}/')}]"
    configure(box, server, listed)
    assert box.engine("").ask("status")["destination"] == server.url
    assert server.saw("sourdough starter")

    configure(box, server, f"vaults = [{json.dumps(str(box.home / 'Misspelt'))}]")
    (box.places.index_of(box.vault) / "vectors" / "a-later-model").mkdir()
    server.requests.clear()
    state = box.engine("").ask("status")
    assert state["destination"] is None and server.requests == []
    assert "Misspelt, which is no folder" in state["notices"][0]

    configure(box, server, listed)
    assert box.agent(model="").found(BY_MEANING)[0] == "Garage/Bike.md"
    assert box.engine().index.counts["embedded"] == 0


def test_the_query_of_a_refused_call_does_not_reach_the_endpoint(box, server):
    agent = box.agent(model="")
    box.access(enabled=False)

    agent.refused("permission_denied", "search_notes", query="quince jam")
    box.access()
    agent.found("walrus tusks")

    assert server.saw("walrus")
    assert not server.saw("quince")
