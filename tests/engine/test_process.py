"""The engine as the process that front ends start and share."""

import errno
import json
import shutil
import socket
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from benchmarks.faults.hub import environment
from benchmarks.rpc import wait_until
from brain import Engine
from brain.base.address import address_file
from brain.base.errors import BrainError
from brain.client import link
from brain.client.session import Session
from brain.engine import server
from tests.engine.steps import engine_of, found, suspend

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _a_note(box):
    box.write({"a.md": "Feed the sourdough on Fridays."})


def await_exit(process):
    wait_until(lambda: not link._is_alive(process), "the engine has exited", limit=60, pause=0.02)


def test_clients_that_start_together_share_one_engine_on_a_private_socket(box):
    sessions = [box.session() for _ in range(6)]

    with ThreadPoolExecutor(6) as pool:
        engines = set(pool.map(engine_of, sessions))

    assert len(engines) == 1
    file = address_file(box.places.data_of(box.vault))
    folder = Path(json.loads(file.read_text())["address"]).parent
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file, folder)] == [0o600, 0o700]
    with pytest.raises(BrainError, match="Another engine"):
        Engine(box.vault, places=box.places)
    for child in filter(None, (session.link._child for session in sessions)):
        assert child.pid == engine_of(sessions[0]).pid or child.wait(60) == link.CLAIMED


def test_an_open_client_carries_on_after_a_kill_and_after_a_stop(box):
    session = box.session("write")
    killed = engine_of(session)
    socket_file = Path(json.loads(address_file(box.places.data_of(box.vault)).read_text())["address"])
    killed.kill()
    box.write({"b.md": "Oil the chain."})

    assert found(session, "chain") == ["b.md"]
    assert not socket_file.parent.exists()

    stopped = engine_of(session)
    assert json.loads(box.run("stop", "--json").stdout) == {"stopped": True}
    assert not link._is_alive(stopped)
    assert not session.link.stop()
    assert session.call("append_note", {"path": "b.md", "content": "Once."})["ok"]
    assert (box.vault / "b.md").read_text().count("Once.") == 1


def test_a_write_whose_reply_is_lost_is_not_applied_twice(box, monkeypatch):
    session, replies = box.session("write"), []
    engine = engine_of(session)

    def lose_the_first_reply(connection, request, *more):
        reply = link.Link.exchange(session.link, connection, request, *more)
        if b"append_note" not in request:
            return reply
        replies.append(reply)
        if len(replies) == 1:
            engine.kill()
            raise EOFError
        return replies[-1]

    monkeypatch.setattr(session.link, "exchange", lose_the_first_reply)
    envelope = session.call("append_note", {"path": "a.md", "content": "Once."})

    assert len(replies) == 2
    assert envelope["data"] == replies[0]["data"]
    assert (box.vault / "a.md").read_text().count("Once.") == 1


def test_the_engine_stays_for_an_open_client_and_leaves_when_idle(box):
    box.places.config.mkdir(parents=True)
    box.places.settings_file.write_text("idle_minutes = 0.001")
    session = box.session()
    engine = engine_of(session)
    assert psutil.wait_procs([engine], 2.2)[1] == [engine]

    session.close()

    await_exit(engine)
    assert not address_file(box.places.data_of(box.vault)).exists()


def test_an_engine_of_another_release_is_replaced_but_not_over_and_over(box, monkeypatch):
    with Session(box.vault, places=box.places) as session:
        old = engine_of(session)
    # As after an upgrade: the code on disk is no longer that of this client.
    monkeypatch.setattr(link, "VERSION", "0.9.0")
    session = box.session()

    new = engine_of(session)

    assert new != old and not link._is_alive(old)
    session.close()
    assert engine_of(session) == new


def test_an_engine_whose_folders_are_removed_gives_way_to_the_next(box):
    old = engine_of(box.session())
    suspend(old)
    shutil.rmtree(box.home)
    session = box.session()
    new = engine_of(session)

    old.resume()

    await_exit(old)
    assert engine_of(box.session()) == new
    assert found(session, "sourdough") == ["a.md"]


def test_an_engine_that_cannot_start_says_why(box):
    box.places.index.parent.mkdir()
    box.places.index.write_text("a file in the way")

    error = box.session().call("search_notes", {"query": "sourdough"})["error"]

    assert error["code"] == "engine_unavailable"
    assert str(box.places.index) in error["message"]


def test_without_its_model_search_goes_by_words_and_says_why(box, tmp_path, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        hub = environment(deaf.getsockname()[1])
        cache = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "HOME": str(tmp_path)}
        for name, value in (hub | cache | {"BRAIN_MODEL": "mini"}).items():
            monkeypatch.setenv(name, value)
        session = box.session()
        wait_until(lambda: session.ask("progress")["model_error"], "the download fails", limit=120, pause=0.1)
        assert found(session, "sourdough") == ["a.md"]

        envelope = session.call("search_notes", {"query": "sourdough"})

        assert [(hit["path"], hit["matched"]) for hit in envelope["data"]["results"]] == [("a.md", "words")]
        assert envelope["coverage"]["state"] == "partial"
        assert "Could not download" in envelope["coverage"]["reason"]
        assert session.call("semantic_outline", {"path": "a.md"})["error"]["code"] == "provider_unavailable"


def test_arguments_of_any_depth_are_refused_and_cost_no_engine(box):
    session, nested, codes = box.session(), [], set()
    engine = engine_of(session)

    for depth in range(1100):
        nested = [nested]
        if depth in (50, 500) or (depth > 900 and depth % 5 == 0):
            codes.add(session.call("search_notes", {"query": "a", "properties": {"a": nested}})["error"]["code"])

    assert codes <= {"too_large", "invalid_request"}
    assert engine_of(session) == engine


def test_a_client_that_nests_deeper_than_the_engine_can_read_is_refused(box):
    session = box.session()
    nested = []
    for _ in range(1500):
        nested = [nested]
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(5000)  # Some libraries do so.
    try:
        envelope = session.call("search_notes", {"query": "a", "properties": {"a": nested}})
    finally:
        sys.setrecursionlimit(usual)

    assert envelope["error"]["code"] in ("too_large", "invalid_request")


def test_an_engine_stays_while_its_address_cannot_be_read_for_a_moment(tmp_path, monkeypatch):
    file = tmp_path / "engine.json"
    assert server._is_displaced(file, "here")
    file.write_text('{"address": "here"}')
    assert (server._is_displaced(file, "here"), server._is_displaced(file, "there")) == (False, True)

    def refused(_):
        raise OSError(errno.EMFILE, "Too many open files")

    monkeypatch.setattr(Path, "read_bytes", refused)
    assert not server._is_displaced(file, "here")
