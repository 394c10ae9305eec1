"""The engine's process when its vault is moved, when it is suspended, and as its clients come and go."""

import sys

import psutil
import pytest

from benchmarks.rpc import wait_until
from brain.base.errors import BrainError
from brain.client import link
from brain.client import session as sessions
from tests.engine.steps import engine_of, found, suspend

pytestmark = pytest.mark.slow


def test_an_open_client_follows_a_vault_that_leaves_a_link_behind(box):
    box.write({"a.md": "apricot\n"})
    session = box.session("write")
    change = session.call("append_note", {"path": "a.md", "content": "more"})["data"]["change_id"]
    first, old = engine_of(session), box.vault
    box.vault = old.rename(old.with_name("synced"))
    old.symlink_to(box.vault)
    box.write({"b.md": "damson\n"})

    wait_until(lambda: found(session, "damson") == ["b.md"], "the new note is found", limit=60, pause=0.05)
    assert session.call("undo_change", {"change_id": change})["ok"]
    wait_until(lambda: not link._is_alive(first), "the first engine has left", limit=60, pause=0.05)
    assert session.vault == box.vault


@pytest.mark.skipif(sys.platform == "win32", reason="it suspends threads, not processes")
def test_calls_to_a_suspended_engine_end_with_the_cause_and_it_can_be_stopped(box, monkeypatch):
    monkeypatch.setattr(link, "_SILENT_SECONDS", 0.1)
    monkeypatch.setattr(link, "STOP_SECONDS", 3600)
    session = box.session("write")
    engine = engine_of(session)
    suspend(engine)
    try:
        error = session.call("write_note", {"path": "a.md", "content": "x" * 1_000_000})["error"]
        with pytest.raises(BrainError, match="is suspended"):
            session.ask("status")
    finally:
        assert session.link.stop()
    assert "is suspended" in error["message"] and "brain stop" in error["message"]
    assert not link._is_alive(engine) and not (box.vault / "a.md").exists()


def test_a_write_that_gets_no_answer_ends_within_the_calls_time(box, monkeypatch):
    session = box.session("write")
    engine = engine_of(session)
    monkeypatch.setattr(link.Link, "_check_awake", lambda self: None)  # as with an engine that is stuck
    monkeypatch.setattr(link, "START_SECONDS", 3600)
    monkeypatch.setattr(sessions, "CALL_SECONDS", 0.2)
    monkeypatch.setattr(sessions, "_TOOL_LIST_SECONDS", 0.2)
    suspend(engine)
    try:
        error = session.call("write_note", {"path": "a.md", "content": "x"})["error"]
    finally:
        engine.resume()
    assert (error["code"], error["retryable"]) == ("timeout", False)


def test_a_client_gets_its_model_once_the_one_that_kept_it_from_that_has_left(box, monkeypatch):
    first, second = box.session(), box.session()
    assert first.ask("status")["model"] == "none"
    monkeypatch.setenv("BRAIN_MODEL", "mini")
    assert second.ask("status")["model"] == "none"
    first.close()
    wait_until(lambda: second.ask("status")["model"] != "none", "the model has changed", limit=60, pause=0.05)


def test_started_as_on_windows_the_engine_does_not_descend_from_its_client(box, monkeypatch):
    monkeypatch.setattr(link, "_RELAYED", True)
    session = box.session()
    engine = engine_of(session)
    wait_until(
        lambda: engine not in psutil.Process().children(recursive=True), "the relay has left", limit=60, pause=0.05
    )
    assert session.call("list_tags")["ok"]
