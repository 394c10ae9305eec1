"""Work that waits or goes on in the background holds up nobody else. `test_stalls.py` covers the tools' own work."""

import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from brain.history import approvals
from indexer.base.locks import SharedLock
from indexer.embedding.local import LocalEmbedder
from indexer.sync import backlog
from indexer.view.model import Model

NOTES = {
    "a.md": "# Bread\n\nFeed the sourdough starter on Fridays, with rye flour.\n\n## Stars\n\n- [ ] Clean the lens\n"
}
NOTES["b.md"] = "Oil the bicycle chain."


@pytest.fixture
def stall(monkeypatch):
    """Makes the next call of a function wait. Gives an event that is set once it does, and one that lets it go on."""
    reached, go_on = threading.Event(), threading.Event()

    def patch(owner, name):
        usual = getattr(owner, name)

        def stalled(*arguments, **options):
            if not reached.is_set():
                reached.set()
                assert go_on.wait(60)
            return usual(*arguments, **options)

        monkeypatch.setattr(owner, name, stalled)
        return reached, go_on

    yield patch
    go_on.set()


def others_go_on(agent, slow, reached, go_on):
    """The slow call's outcome, after a change and a search have both ended while it was stalled."""
    with ThreadPoolExecutor(2) as pool:
        try:
            outcome = pool.submit(slow)
            assert reached.wait(60)
            assert pool.submit(agent.call, "write_note", path="new.md", content="quince").result(30)["ok"]
            assert pool.submit(agent.found, "quince", mode="keyword").result(30) == ["new.md"]
        finally:
            go_on.set()
        return outcome.result()


def test_a_query_that_waits_for_the_model_holds_up_nobody(box, stall):
    box.write(NOTES)
    agent = box.agent("write", model="mini")

    assert "a.md" in others_go_on(agent, lambda: agent.found("baking a loaf"), *stall(LocalEmbedder, "embed_query"))


def test_cutting_a_note_for_the_model_holds_up_nobody(box, stall):
    agent = box.agent("write", model="mini")

    others_go_on(agent, lambda: box.write(NOTES), *stall(backlog, "chunk"))

    assert agent.found("baking a loaf", mode="semantic")[0] == "a.md"


def test_an_export_holds_up_no_change(box, stall):
    box.write(NOTES)
    agent = box.agent("write")
    ticket = agent.refused("approval_required", "export_notes", paths="a.md")["details"]["approval_id"]
    with agent.engine.services.history.store.transaction(write=True) as db:
        approvals.decide(db, ticket, "approved")

    def export():
        return agent.data("export_notes", paths="a.md", approval_id=ticket)

    assert others_go_on(agent, export, *stall(zipfile.ZipFile, "write"))["notes"] == 1


def test_a_waiting_writer_goes_ahead_of_new_readers_but_not_of_one_that_reads_again():
    lock, order = SharedLock(), []

    def take(way, name):
        with way():
            order.append(name)

    with ThreadPoolExecutor(2) as pool, lock.reading():
        pool.submit(take, lock.writing, "writer")
        while not lock._writers:
            threading.Event().wait(0.001)
        pool.submit(take, lock.reading, "new reader")
        take(lock.reading, "same reader")
        with pytest.raises(RuntimeError, match="leave the view"):
            take(lock.writing, "deadlock")

    assert order == ["same reader", "writer", "new reader"]


@pytest.mark.parametrize(
    ("arguments", "embedded"),
    [
        ({"query": "bicycle chain"}, ["bicycle chain"]),
        ({"query": "file:b.md bicycle chain"}, [" bicycle chain"]),
        ({"query": "bicycle chain", "mode": "keyword"}, []),
        ({"query": "bicycle chain", "mode": "exact"}, []),
    ],
)
def test_a_search_gives_the_model_its_query_once_and_only_if_it_needs_a_vector(box, monkeypatch, arguments, embedded):
    box.write(NOTES)
    agent = box.agent(model="mini")
    texts = []
    usual = LocalEmbedder.embed_query
    monkeypatch.setattr(LocalEmbedder, "embed_query", lambda model, text: texts.append(text) or usual(model, text))

    assert agent.found(**arguments)[0] == "b.md"
    assert texts == embedded


@pytest.mark.parametrize(
    ("enabled", "code", "tool", "arguments"),
    [
        (False, "permission_denied", "search_notes", {"query": "bicycle chain"}),
        (True, "unknown_tool", "search", {"query": "bicycle chain"}),
        (True, "invalid_request", "search_notes", {"query": "bicycle chain " * 700, "sort": "by colour"}),
        (True, "invalid_request", "search_notes", {"query": "bicycle \ud800", "sort": "by colour"}),
    ],
    ids=["access is off", "another tool set", "a long query", "half a character"],
)
def test_the_model_starts_no_work_for_such_a_refused_call(box, monkeypatch, enabled, code, tool, arguments):
    box.write(NOTES)
    agent = box.agent(model="mini")
    box.access(enabled=enabled)
    begun = []
    usual = Model.begin_query
    monkeypatch.setattr(Model, "begin_query", lambda model, text: begun.append(text) or usual(model, text))

    agent.refused(code, tool, **arguments)

    assert begun == []
