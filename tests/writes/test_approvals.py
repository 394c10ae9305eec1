import json
import os
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest

import brain.cli.approvals
from brain.base.errors import BrainError
from brain.framework import gate


def at_a_terminal(box, words, answer, typed_ahead=b""):
    """Run brain with a pseudo-terminal of its own, and answer its prompt. Returns its status and the screen."""
    keyboard, terminal = os.openpty()
    os.write(keyboard, typed_ahead)
    take_terminal = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    command = [sys.executable, "-c", take_terminal, box.executable, *words, "--vault", str(box.vault)]
    with subprocess.Popen(command, stdin=terminal) as process, open(keyboard, "r+b", buffering=0) as line:
        os.close(terminal)
        screen = b""
        while not screen.endswith(b"Type yes to approve: "):
            screen += (shown := line.read(4096))
            assert shown, screen
        line.write(answer)
        return process.wait(), screen.decode()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_only_yes_typed_at_a_terminal_after_the_exact_payload_grants(box, guard):
    guard("write_note")
    agent = box.agent("write")
    call = {"path": "A.md", "content": "ok\x1b[2J\r\x9b\u202eé"}
    ticket = agent.data("approval_request", tool="write_note", arguments=call)["approval_id"]

    assert box.run("approve", ticket, stdin="yes\n").returncode == 1
    assert at_a_terminal(box, ["approve", ticket], b"y\n", typed_ahead=b"yes\n")[0] == 1
    assert agent.data("approval_status", approval_id=ticket)["status"] == "pending"
    agent.refused("approval_required", "write_note", **call, approval_id=ticket)

    status, screen = at_a_terminal(box, ["approve", ticket], b"yes\n")
    assert status == 0
    assert r'"content": "ok\u001b[2J\r\u009b\u202eé"' in screen and "create  A.md" in screen
    assert screen.replace("\r\n", "").isprintable()
    agent.data("write_note", **call, approval_id=ticket)
    assert (box.vault / "A.md").read_bytes() == call["content"].encode()


def test_the_owner_lists_and_rejects_requests(box):
    box.write({"A.md": "a"})
    agent = box.agent("write")
    ticket = agent.refused("approval_required", "delete_note", path="A.md")["details"]["approval_id"]
    assert agent.data("approval_request", tool="delete_note", arguments={"path": "A.md"})["approval_id"] == ticket
    (waiting,) = json.loads(box.run("approvals", "--json").stdout)["approvals"]
    assert (waiting["id"], waiting["files"][0]["action"]) == (ticket, "delete")

    assert box.run("reject", ticket).returncode == 0
    assert agent.data("approval_status", approval_id=ticket)["status"] == "rejected"
    agent.refused("approval_invalid", "delete_note", path="A.md", approval_id=ticket)
    assert (box.vault / "A.md").exists()


def test_an_approval_holds_once_for_its_payload_and_revision_for_an_hour(box, approved, monkeypatch):
    box.write({"A.md": "a", "B.md": "a"})
    agent = box.agent("write")
    call = approved(agent, "delete_note", path="A.md")
    agent.refused("approval_invalid", "delete_note", **call | {"path": "B.md"})
    agent.refused("approval_invalid", "delete_note", **call | {"approval_id": "made-up"})
    agent.refused("approval_invalid", "export_notes", approval_id=call["approval_id"])
    box.write({"A.md": "edited"})
    agent.refused("approval_invalid", "delete_note", **call)
    box.write({"A.md": "a"})
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda later=time.time() + 3601: later)  # noqa: B008
        assert "expired" in agent.refused("approval_invalid", "delete_note", **call)["message"]

    box.close()
    agent = box.agent("write")
    change = agent.data("delete_note", **call)["change_id"]
    assert not (box.vault / "A.md").exists()
    agent.data("undo_change", change_id=change)
    assert "used" in agent.refused("approval_invalid", "delete_note", **call)["message"]


def test_undoing_the_owners_undo_is_no_way_round_an_approval(box, approved):
    box.write({"A.md": "a"})
    agent = box.agent("write")
    change = agent.data("delete_note", **approved(agent, "delete_note", path="A.md"))["change_id"]
    restored = box.engine().ask("undo", id=change)["change_id"]
    agent.refused("permission_denied", "undo_change", change_id=restored)
    assert (box.vault / "A.md").exists()

    box.engine().ask("undo", id=restored)
    assert not (box.vault / "A.md").exists()


def test_any_tool_can_be_guarded_and_then_lists_approval_id(box, approved, guard):
    box.write({"A.md": "a", "Link.md": "[[A]]"})
    guard("move_note", "read_note")
    agent = box.agent("write")
    listed = gate.list_tools(agent.engine.services, agent.grant)["data"]["tools"]
    taking = {tool["name"] for tool in listed if "approval_id" in tool["inputSchema"]["properties"]}
    assert taking >= {"move_note", "read_note"} and "append_note" not in taking

    reading = approved(agent, "read_note", path="A.md")
    assert agent.data("read_note", **reading)["content"] == "a"
    agent.refused("approval_invalid", "read_note", **reading)
    moving = approved(agent, "move_note", path="A.md", to="B.md")
    box.write({"Link.md": "[[A]] edited"})
    agent.refused("approval_invalid", "move_note", **moving)
    agent.refused("invalid_request", "approval_request", tool="append_note", arguments={"path": "A.md", "content": "x"})


def test_guarding_one_more_tool_leaves_the_others_guarded_until_they_are_named(box):
    box.write({"A.md": "a"})
    agent = box.agent("write")
    box.places.config.mkdir(parents=True, exist_ok=True)
    for settings in ('guarded_tools = ["move_note"]', "guarded_tools = []", 'unguarded_tools = ["delete"]'):
        box.places.settings_file.write_text(settings)
        agent.refused("approval_required", "delete_note", path="A.md")
    assert "unguarded_tools in config.toml names delete, which is no tool." in box.engine().ask("status")["notices"]

    box.places.settings_file.write_text('guarded_tools = ["move_note"]\nunguarded_tools = ["delete_note"]')
    agent.refused("approval_required", "move_note", path="A.md", to="B.md")
    agent.refused("approval_required", "export_notes")
    agent.data("delete_note", path="A.md")


def test_a_misspelt_guard_leaves_nothing_unguarded(box, guard):
    box.write({"A.md": "Quince."})
    guard("delete-note")
    agent = box.agent("write")
    assert "'delete-note'" in agent.refused("permission_denied", "delete_note", path="A.md")["message"]
    assert agent.found("quince") == ["A.md"]


def test_an_export_holds_the_approved_notes_and_their_attachments_byte_for_byte(box, approved):
    files = {"W/É.md": b"\xef\xbb\xbf#trip ![[pic.png]] [[Other]]\r\n", "img/pic.png": b"\x89PNG"}
    box.write(files | {"Other.md": "o", "img/unlinked.png": b"u"})
    agent = box.agent("read", "operations")
    call = approved(agent, "export_notes", tags="trip")
    box.write({"Late.md": "#trip"})
    agent.refused("approval_invalid", "export_notes", **call)
    box.write({"Late.md": None})

    export = Path(agent.data("export_notes", **call)["file"])
    assert export.is_relative_to(box.places.data)
    with zipfile.ZipFile(export) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == files
    agent.refused("approval_invalid", "export_notes", **call)
    agent.refused("permission_denied", "approval_request", tool="delete_note", arguments={"path": "Other.md"})


@pytest.mark.parametrize(
    ("tool", "arguments", "saved", "cause"),
    [
        ("delete_note", {"path": "Kept.md"}, {"Kept.md": "Edited."}, "Kept.md has changed since"),
        ("export_notes", {"paths": ["Kept.md"]}, {"Kept.md": None}, "Kept.md has changed since"),
        ("write_note", {"path": "New.md", "content": "x"}, {"New.md": "Mine."}, "New.md has changed since"),
        ("move_note", {"path": "film.mp4", "to": "clip.mp4"}, {"clip.mp4": b"1"}, "clip.mp4 has been taken since"),
    ],
)
def test_nobody_is_asked_about_a_request_whose_files_have_changed(box, guard, tool, arguments, saved, cause):
    files = {"Kept.md": "Kept.", "film.mp4": b"0"}
    box.access(mode="write")
    guard(tool)
    box.write(files)
    agent = box.agent()
    ticket = agent.refused("approval_required", tool, **arguments)["details"]["approval_id"]
    box.write(files)  # Saved again, but the same.
    assert [each["id"] for each in box.engine().ask("approvals")["approvals"]] == [ticket]

    box.write(saved)
    found = box.engine().ask("approvals")
    assert (found["approvals"], [each["cause"] for each in found["lapsed"]]) == ([], [cause])
    assert agent.data("approval_status", approval_id=ticket)["status"] == "expired"
    with pytest.raises(BrainError, match=f"lapsed, as {cause}"):
        brain.cli.approvals.approve(ticket, str(box.vault))


def test_lapsed_requests_keep_no_new_one_out(box, monkeypatch):
    monkeypatch.setattr("brain.history.approvals.MOST_PENDING", 2)
    box.write({"One.md": "one", "Two.md": "two", "Three.md": "three"})
    agent = box.agent("write")
    for path in ("One.md", "Two.md"):
        agent.refused("approval_required", "delete_note", path=path)
    agent.refused("busy", "delete_note", path="Three.md")

    box.write({"One.md": "changed"})

    agent.refused("approval_required", "delete_note", path="Three.md")
    agent.refused("busy", "delete_note", path="One.md")
