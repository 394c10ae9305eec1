import json
import os
import stat

import pytest

from brain.access import audit
from brain.base.errors import BrainError

OK = {"ok": True, "data": {}}


def test_every_call_refusal_and_resource_read_is_one_line_on_stderr_and_one_in_the_log(box, capsys):
    box.write({"a.md": "tea\n", "b.md": "tea\n"})
    session = box.session()
    assert session.ask("ready") == {}
    session.call("read_note", {"path": "a.md"})
    session.call("search_notes", {"query": "tea"}, caller="some-client")
    session.call("write_note", {"path": "a.md", "content": "sécret"})
    session.call("no such\ntool")
    session.resource("vault://note", {"path": "b.md"})
    with pytest.raises(BrainError):
        session.resource("vault://note", {"path": "../c.md"})

    assert capsys.readouterr().err.splitlines() == [
        '[mcp] tool=read_note ok=true args={"path":"a.md"}',
        '[mcp] tool=search_notes ok=true args={"query":"tea"}',
        '[mcp] tool=write_note ok=false args={"path":"a.md","content":"<7 bytes>"}',
        "[mcp] tool=no_such\\ntool ok=false args={}",
        '[mcp] tool=vault://note ok=true args={"path":"b.md"}',
        '[mcp] tool=vault://note ok=false args={"path":"../c.md"}',
    ]
    entries = [json.loads(line) for line in box.places.log_file.read_text(encoding="utf-8").splitlines()]
    assert [(entry["ok"], entry["results"]) for entry in entries[:3]] == [(True, 1), (True, 2), (False, 0)]
    assert (entries[1]["client"], entries[2]["error"], len(entries)) == ("some-client", "permission_denied", 6)
    assert all({"at", "tool", "ok", "detail", "results"} <= entry.keys() for entry in entries)
    assert os.name == "nt" or stat.S_IMODE(box.places.log_file.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "arguments",
    [
        {"old_text": "hush", "new_text": "hush"},
        {"set": {"pin": "hush"}},
        {"token": "hush", "text": "hush"},
        {"tool": "write_note", "arguments": {"content": "hush"}},
        {"tool": "write_note", "arguments": '{"content": "hush"}'},
        {"Password": "hush"},
    ],
)
def test_no_body_or_secret_is_recorded(box, capsys, arguments):
    audit.record(box.places, "tool", arguments, OK)
    recorded = capsys.readouterr().err + box.places.log_file.read_text(encoding="utf-8")
    assert next(iter(arguments)) in recorded
    assert "hush" not in recorded


def test_an_argument_cannot_forge_a_line_or_drive_the_terminal(box, capsys):
    audit.record(box.places, "read_note", {"path": "a\n[mcp] tool=x\u2028\x1b[2J\x9b\u202e" + "x" * 9000}, OK)
    (line,) = capsys.readouterr().err.splitlines()
    assert line.isprintable()
    assert len(line) < 400


def test_the_log_is_capped_keeps_the_newest_and_outlives_a_damaged_line(box, monkeypatch):
    monkeypatch.setattr(audit, "LOG_BYTES", 2000)
    for number in range(200):
        audit.record(box.places, f"tool{number}", {}, OK)
    with box.places.log_file.open("ab") as log:
        log.write(b'{"at": "cut off\n')
    assert sum(file.stat().st_size for file in box.places.config.glob("mcp-log*")) < 4500
    assert [entry["tool"] for entry in audit.read_log(box.places, 12)] == [f"tool{199 - n}" for n in range(12)]


def test_a_log_that_cannot_be_written_costs_no_call(box, capsys):
    box.places.log_file.mkdir(parents=True)
    audit.record(box.places, "list_tags", {}, OK)
    assert "tool=list_tags ok=true" in capsys.readouterr().err


def test_a_batch_is_logged_by_its_tools_and_paths_and_never_by_its_text(box, capsys):
    steps = [{"tool": "write_note", "arguments": {"path": "a.md", "content": "secret"}}]
    for given in (steps, json.dumps(steps), [json.dumps(steps[0])]):
        audit.record(box.places, "apply_changes", {"steps": given}, OK)
    said = capsys.readouterr().err
    assert '{"steps":[{"tool":"write_note","path":"a.md"}]}' in said and "secret" not in said
    audit.record(box.places, "apply_changes", {"where": {"scope": ["Work"]}}, OK)
    assert '{"where":{"scope":["Work"]}}' in capsys.readouterr().err
