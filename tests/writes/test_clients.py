"""Writes from several clients, across restarts, and as the owner sees them."""

import json
import time

import anyio
import pytest

from brain.client.link import Link

pytestmark = pytest.mark.slow


@pytest.mark.anyio
async def test_client_processes_that_append_at_once_lose_nothing(box):
    box.write({"Log.md": b"start\r\n"})
    names, connected, everyone = "abc", [], anyio.Event()

    async def append(name):
        async with box.client("--mode", "write") as client:
            connected.append(name)
            if len(connected) == len(names):
                everyone.set()
            await everyone.wait()
            for number in range(10):
                reply = await client.call_tool("append_note", {"path": "Log.md", "content": f"{name}{number}"})
                assert reply.structured_content["ok"], reply

    async with anyio.create_task_group() as group:
        for name in names:
            group.start_soon(append, name)
    entries = (box.vault / "Log.md").read_bytes().decode().removesuffix("\r\n").split("\r\n\r\n")
    assert sorted(entries[1:], key=lambda entry: entry[0]) == [f"{name}{n}" for name in names for n in range(10)]


@pytest.mark.parametrize("key", ["daily-1", "auto-save-1"])
def test_a_key_gives_the_first_reply_weeks_and_a_restart_later(box, monkeypatch, key):
    call = {"path": "Log.md", "content": "entry", "idempotency_key": key}
    first = box.agent("write").data("append_note", **call)
    box.close()
    monkeypatch.setattr(time, "time", lambda real=time.time: real() + 29 * 24 * 3600)

    agent = box.agent("write")
    again = agent.call("append_note", **call)
    assert again["data"] == first and "earlier reply" in again["warnings"][0]
    agent.refused("conflict", "append_note", **call | {"content": "other"})
    assert (box.vault / "Log.md").read_text() == "entry\n"


def test_a_write_whose_reply_is_lost_as_the_engine_stops_is_made_once(box, monkeypatch):
    session, real, lost = box.session("write"), Link.exchange, []

    def lose_the_first_reply(*arguments):
        reply = real(*arguments)
        if lost or "notice" in reply["data"]:
            return reply
        lost.append(reply)
        session.link.stop()
        raise EOFError

    monkeypatch.setattr(Link, "exchange", lose_the_first_reply)
    reply = session.call("append_note", {"path": "Log.md", "content": "entry"})
    assert reply["data"] == lost[0]["data"] and "warnings" not in reply
    assert (box.vault / "Log.md").read_text() == "entry\n"


def test_the_owner_sees_who_changed_what_and_undoes_it(box):
    box.write({"Old.md": "one\ntwo\n"})
    session = box.session("write")
    edit = {"path": "Old.md", "old_text": "two", "new_text": "2\x1b[2J"}
    first = session.call("edit_note", edit, caller="Scribe")["data"]["change_id"]
    session.call("write_note", {"path": "Other.md", "content": "x"})
    move = session.call("move_note", {"path": "Old.md", "to": "New.md"})["data"]["change_id"]

    listed = json.loads(box.run("history", "--path", "New.md", "--json").stdout)["changes"]
    assert [(change["id"], change["can_undo"]) for change in listed] == [(move, True), (first, False)]
    shown = box.run("history", first).stdout
    assert "Scribe  edit_note  Replaced “two” with “2\\u001b[2J” in Old.md" in shown and "-two\n+2\\u001b[2J\n" in shown

    assert [box.run("undo", change).returncode for change in (first, move, first)] == [1, 0, 0]
    assert (box.vault / "Old.md").read_text() == "one\ntwo\n"
    assert box.run("history", "--forget-older-than", "0").stdout == "Forgot 5 changes.\n"


def test_the_history_suits_a_pipe_and_a_refused_undo_names_its_obstacle(box):
    box.write({"A/one.md": "x", "A/two.md": "y"})
    assert box.run("move", "A", "B").returncode == 0
    for spelling in ("./B", "B/one.md", str(box.vault / "B")):
        (line,) = box.run("history", "--path", spelling).stdout.splitlines()
        assert line.endswith("Moved the folder A to B, with 2 files")
    box.write({"B/two.md": "changed"})
    assert "B/two.md" in box.run("undo", line.split()[0]).stderr

    box.write({"B/two.md": "y"})
    undo = json.loads(box.run("undo", line.split()[0], "--json").stdout)["change_id"]
    assert f"To make it again, undo {undo}." in box.run("undo", line.split()[0]).stderr
