import hashlib
import os
import random
import sys
from types import SimpleNamespace

import pytest

from brain.edits.locked import is_locked
from brain.history import disk, writers

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions and limits")
TEXT = "---\ntags: [a]  # kept\nby: 'Zoë'\n---\n# Top\nThe gate is red.\n\n## Log\n- one\n"
STORED = {
    "plain.md": lambda text: text.encode(),
    "bom crlf.md": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "a/utf-16.md": lambda text: b"\xfe\xff" + text.encode("utf-16-be"),
    "a/windows.md": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "a/b/old mac.md": lambda text: text.replace("\n", "\r").encode(),
}


def test_each_tool_keeps_the_encoding_and_line_ends_and_is_seen_by_the_next_call(box):
    box.write({path: stored(TEXT) for path, stored in STORED.items()})
    agent = box.agent("write")
    right = TEXT.replace("red", "teal").replace("'Zoë'", "'José'") + "- two\n"
    for path, stored in STORED.items():
        agent.data("edit_note", path=path, old_text="is red.\n", new_text="is teal.\n")
        agent.data("append_note", path=path, content="- two", heading="Log")
        revision = agent.data("update_properties", path=path, set={"by": "José"})["revision"]
        assert (box.vault / path).read_bytes() == stored(right)
        assert revision == hashlib.sha256(stored(right)).hexdigest() == agent.data("read_note", path=path)["revision"]
        assert path in agent.found("teal")
        agent.data("write_note", path=path, content=TEXT, base_revision=revision)
        assert (box.vault / path).read_bytes() == stored(TEXT)


def test_any_run_of_changes_followed_by_their_undos_restores_the_vault(box, contents, guard):
    guard()
    box.write({path: stored(TEXT + "[[plain]] [w](/a/windows.md)") for path, stored in STORED.items()})
    box.write({"a.md": b"mixed\r\nends\n[[old mac]]\rred", "a/b.md": b""})
    agent, original, worked = box.agent("write"), contents(box.vault), set()
    for seed in range(3):
        pick, trail = random.Random(seed).choice, []
        for _ in range(20):
            before = contents(box.vault)
            path = pick(sorted(name for name in before if name.endswith(".md")))
            fresh = pick(["", "a/", "a/b/", "new/deep/"]) + pick(["x.md", "b.md", "Plain.md", "é y.md"])
            words = pick(["red", "é\n\nmore", "✓ [[x]]", "- item\r\n- next"])
            tool, arguments = pick(
                [
                    ("write_note", {"path": pick([path, fresh]), "content": words}),
                    ("append_note", {"path": pick([path, fresh]), "content": words, "heading": pick(["", "Top"])}),
                    ("edit_note", {"path": path, "old_text": pick("e\n"), "new_text": words, "replace_all": True}),
                    ("update_properties", {"path": path, "set": {"k": [words]}, "unset": ["by"]}),
                    ("move_note", {"path": path, "to": fresh}),
                    ("delete_note", {"path": path}),
                    ("create_page", {"title": words, "parent_id": path}),
                    ("create_context", {"name": pick(["new", "Other"])}),
                ]
            )
            reply = agent.call(tool, **arguments)
            assert reply.get("error", {}).get("code") not in ("internal", "io_error"), reply
            if change := reply.get("data", {}).get("change_id"):
                trail.append((change, before))
                worked.add(tool)
            else:
                assert contents(box.vault) == before
        for change, before in reversed(trail):
            agent.data("undo_change", change_id=change)
            assert contents(box.vault) == before
        assert contents(box.vault) == original
    assert len(worked) == 8
    assert sorted(agent.found("gate")) == sorted(STORED)


def test_overwriting_says_what_it_did_and_refuses_what_was_not_meant(box):
    agent = box.agent("write")
    first = agent.data("write_note", path="New/Plan.md", content="one\ntwo\nthree\n", create_only=True)
    assert first["created"]
    agent.refused("conflict", "write_note", path="New/Plan.md", content="x", create_only=True)
    part = agent.data("read_note", path="New/Plan.md", line_start=2, line_end=2)["revision"]
    agent.refused("invalid_request", "write_note", path="New/Plan.md", content="two", base_revision=part)
    agent.data("edit_note", path="New/Plan.md", old_text="two", new_text="2", base_revision=part)
    agent.refused("conflict", "append_note", path="New/Plan.md", content="x", base_revision=first["revision"])

    shrunk = agent.call("write_note", path="New/Plan.md", content="x")
    assert not shrunk["data"]["created"] and "undo_change" in shrunk["warnings"][0]
    same = agent.data("write_note", path="New/Plan.md", content="x")
    assert same["changed"] is False and "change_id" not in same


def test_a_refused_write_has_its_own_code_and_leaves_the_vault_as_it_was(box, contents):
    box.write({"Work/Gate.md": TEXT, "Latin.md": b"caf\xe9", "Odd.md/in.md": "x", ".brainignore": "Drafts/\n"})
    agent, before = box.agent("write"), contents(box.vault)
    paths = {
        "invalid_request": ["run.sh", "Work/Gate", "a:b.md", "New/CON.md", "dot./a.md", "a\nb.md", "x" * 300 + ".md"],
        "permission_denied": ["../Out.md", "/Out.md", ".brain/x.md", "Work/.x.md", "drafts/x.md"],
        "conflict": ["Odd.md", "Latin.md/in.md"],
        "too_large": ["a/" * 70 + "x.md"],
    }
    for code, refused in paths.items():
        for path in refused:
            agent.refused(code, "write_note", path=path, content="x")
            agent.refused(code, "move_note", path="Work/Gate.md", to=path)
    agent.refused("conflict", "write_note", path="work/gate.md", content="x", create_only=True)
    near = agent.refused("not_found", "edit_note", path="Gate.md", old_text="red", new_text="x")
    assert near["details"]["candidates"] == ["Work/Gate.md"]
    agent.refused("not_found", "append_note", path="Work/Gate.md", content="x", heading="Logs")
    agent.refused("invalid_request", "append_note", path="Latin.md", content="✓")
    agent.refused("too_large", "append_note", path="Work/Gate.md", content="x" * 2**24)
    box.agent("add").refused("permission_denied", "append_note", path="Work/Gate.md", content="x")
    assert contents(box.vault) == before
    assert box.engine().ask("history")["changes"] == []


@pytest.mark.parametrize(
    "text",
    [
        "---\nlocked: true\n---\n",
        "---\r\nLocked: 'True' # mine\r\n---\r\n",
        "---\ntitle: a: b\nlocked: true\n---\n",
        "---\rtags: [a\r  locked: yes\r---\r",
        "---\n{title: [x, locked: true\n---\n",
        "---\nlocked:true\n---\n",
        "---\nlocked: true\n\nThe closing fence is missing.\n",
        "\n---\nlocked: true\n---\n",
        "---\nlocked: true\nlocked: false\n---\n",
        "---\na: 'open\nlocked: true\nb: closed'\n---\n",
        pytest.param("---\nlocked: true" + "\n" * 300_000 + "---\n", id="too long to read"),
    ],
)
def test_a_slip_in_the_yaml_does_not_unlock_a_note(text):
    assert is_locked(text)


@pytest.mark.parametrize(
    "text",
    [
        "---\nlocked: false\n---\nlocked: true\n",
        "---\ndoor:\n  locked: true\n---\n",
        "---\ntags: [a\nunlocked: true\n---\n",
        "---\nA rule above.\n\nlocked: true\n",
        "locked: true\n",
    ],
)
def test_the_word_elsewhere_does_not_lock_a_note(text):
    assert not is_locked(text)


def test_no_tool_changes_a_locked_note_but_the_owner_can_undo(box, contents):
    box.write({"Work/A.md": "Text.\n"})
    agent = box.agent("write")
    agent.data("read_note", path="Work/A.md")
    locking = agent.data("write_note", path="Work/A.md", content="---\ntags: [a\nlocked: true\n---\nText.\n")
    before = contents(box.vault)
    for tool, arguments in {
        "write_note": {"content": "x"},
        "append_note": {"content": "x"},
        "edit_note": {"old_text": "true", "new_text": "false"},
        "update_properties": {"unset": "locked"},
        "move_note": {"to": "B.md"},
        "delete_note": {},
    }.items():
        agent.refused("locked", tool, path="Work/A.md", **arguments)
    agent.refused("locked", "create_page", title="B", parent_id="Work/A.md")
    agent.refused("locked", "undo_change", change_id=locking["change_id"])
    assert contents(box.vault) == before

    box.engine().ask("undo", id=locking["change_id"])
    assert (box.vault / "Work/A.md").read_text() == "Text.\n"


@posix
def test_permissions_are_kept_and_a_read_only_note_is_left_alone(box):
    box.write({"Mine.md": "a\n", "Fixed.md": "a\n"})
    (box.vault / "Mine.md").chmod(0o640)
    (box.vault / "Fixed.md").chmod(0o444)
    agent = box.agent("write")
    agent.data("append_note", path="Mine.md", content="b")
    assert (box.vault / "Mine.md").stat().st_mode & 0o777 == 0o640
    assert "read-only" in agent.refused("permission_denied", "append_note", path="Fixed.md", content="b")["message"]
    assert (box.vault / "Fixed.md").read_text() == "a\n"


@posix
@pytest.mark.parametrize("room", [1000, 200_000], ids=["for the history", "for the note"])
def test_no_room_on_the_disk_changes_nothing_and_the_same_key_works_later(box, contents, room):
    import resource

    box.write({"Log.md": "line\n" * 50_000})
    agent, before = box.agent("write"), contents(box.vault)
    call = {"path": "Log.md", "content": "entry", "idempotency_key": "k"}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        reply = agent.call("append_note", **call)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert reply["error"]["code"] == "io_error"
    assert contents(box.vault) == before

    agent.data("append_note", **call)
    assert (box.vault / "Log.md").read_text().count("entry") == 1
    assert len(box.engine().ask("history")["changes"]) == 1


@pytest.mark.parametrize("moment", ["stage", "exchange"])
@pytest.mark.parametrize("by_rename", [False, True])
def test_a_save_from_the_owners_editor_during_a_write_is_kept(box, monkeypatch, contents, moment, by_rename):
    box.write({"Log.md": "start\n"})
    agent, real, saves = box.agent("write"), getattr(disk, moment), ["start\nmine\n"]

    def save_first(*arguments):
        if saves:
            file = box.vault / ("Log.md~" if by_rename else "Log.md")
            file.write_bytes(saves.pop().encode())
            os.replace(file, box.vault / "Log.md")
        return real(*arguments)

    monkeypatch.setattr(disk, moment, save_first)
    revision = agent.data("append_note", path="Log.md", content="theirs")["revision"]
    assert contents(box.vault) == {"Log.md": b"start\nmine\n\ntheirs\n"}

    saves.append("mine again\n")
    agent.refused("conflict", "write_note", path="Log.md", content="theirs", base_revision=revision)
    assert contents(box.vault) == {"Log.md": b"mine again\n"}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who has a file open")
def test_a_save_that_is_only_half_written_is_waited_for(box, monkeypatch, contents):
    box.write({"Log.md": "start\n"})
    agent = box.agent("write")
    with open(box.vault / "Log.md", "wb", buffering=0) as saving:
        saving.write(b"sta")

        def finish(_):
            saving.write(b"rt\nmine\n")
            saving.close()

        monkeypatch.setattr(writers, "time", SimpleNamespace(monotonic=lambda: 0, sleep=finish))
        agent.data("append_note", path="Log.md", content="theirs")
    assert contents(box.vault) == {"Log.md": b"start\nmine\n\ntheirs\n"}


def test_an_undo_never_overwrites_a_later_edit_and_can_itself_be_undone(box):
    box.write({"A.md": "one\n"})
    agent = box.agent("write")
    change = agent.data("append_note", path="A.md", content="two")["change_id"]
    box.write({"A.md": "one\n\ntwo\nthree\n"})
    assert agent.refused("conflict", "undo_change", change_id=change)["details"]["paths"] == ["A.md"]

    box.write({"A.md": "one\n\ntwo\n"})
    undo = agent.data("undo_change", change_id=change)["change_id"]
    assert "already" in agent.refused("conflict", "undo_change", change_id=change)["message"]
    agent.data("undo_change", change_id=undo)
    assert (box.vault / "A.md").read_text() == "one\n\ntwo\n"
    agent.refused("not_found", "undo_change", change_id="0" * 12)


def test_a_damaged_history_stops_writes_but_not_reads(box):
    box.write({"A.md": "Quince.\n"})
    agent = box.agent("write")
    agent.data("append_note", path="A.md", content="Jam.")
    file = box.engine().services.history.store.path
    file.write_bytes(b"not a database" * 100)

    assert "move it away" in agent.refused("io_error", "append_note", path="A.md", content="More.")["message"]
    assert agent.found("jam") == ["A.md"]
    assert file.read_bytes() == b"not a database" * 100


def test_a_page_gets_a_safe_free_name_and_one_link_from_its_parent(box):
    box.write({"Work/Plans.md": b"---\r\nid: plans\r\n---\r\nText", "Root.md": "x"})
    agent = box.agent("add", tools="pages")
    made = [agent.data("create_page", title="Q1: why?", text="Ferry.", parent_id="plans")["path"] for _ in range(2)]
    assert made == ["Work/Plans/Q1 why.md", "Work/Plans/Q1 why 2.md"]
    links = "".join(f"\r\n[[Work/Plans/{name}|{name}]]\r\n" for name in ("Q1 why", "Q1 why 2"))
    assert (box.vault / "Work/Plans.md").read_bytes() == f"---\r\nid: plans\r\n---\r\nText\r\n{links}".encode()
    assert box.agent().data("read_note", path=made[0])["title"] == "Q1: why?"

    agent.refused("invalid_request", "create_page", title="A", parent_id="Root.md")
    assert agent.refused("not_found", "create_page", title="A", context="Home")["details"]["candidates"] == ["Work"]
    agent.data("create_context", name="Home")
    agent.refused("conflict", "create_context", name="home")
    assert agent.data("create_page", title="../A", context="HOME")["path"] == "Home/A.md"

    box.access(mode="add", allowedContexts=["Work"])
    agent.refused("permission_denied", "create_context", name="Play")


def test_a_change_that_breaks_the_properties_warns_once(box):
    box.write({"Catan.md": "---\nrating: 7\n---\nA game.\n"})
    agent = box.agent("write")

    def warns(tool, **arguments):
        return "YAML" in str(agent.call(tool, **arguments).get("warnings"))

    assert not warns("edit_note", path="Catan.md", old_text="7", new_text="8")
    assert warns("edit_note", path="Catan.md", old_text="8", new_text="[8")
    assert not warns("append_note", path="Catan.md", content="For four.")
    assert warns("write_note", path="Go.md", content="---\nrating: [9\n---\n")


def test_an_undo_that_gives_older_links_back_to_their_note_breaks_none(box):
    box.write({"Projects/Roof.md": "Zinc.\n", "Old.md": "See [[Roof]].\n"})
    os.utime(box.vault / "Old.md", (1_700_000_000, 1_700_000_000))
    agent = box.agent("write")
    change = agent.data("append_note", path="Roof.md", content="x")["change_id"]
    box.write({"Since.md": "See [[Roof]].\n"})

    assert agent.data("undo_change", change_id=change)["broken"] == ["Since.md"]


def test_a_tag_of_two_words_is_warned_of(box):
    box.write({"a.md": ""})
    agent = box.agent("write")
    assert "to-visit" in agent.call("update_properties", path="a.md", set={"tags": ["to visit"]})["warnings"][0]
    assert not agent.call("update_properties", path="a.md", set={"tags": ["#to-visit", "a/b"]}).get("warnings")


def test_a_row_joins_the_table_in_a_callout(box):
    table = "> [!note]\n> | a |\n> |---|\n> | 1 |\n"
    box.write({"a.md": table})
    box.agent("write").data("append_note", path="a.md", content="> | 2 |")
    assert (box.vault / "a.md").read_text() == table + "> | 2 |\n"


def test_a_page_that_takes_anothers_name_is_warned_of(box):
    box.write({"People/Ann.md": "", "Meetings/Call.md": "[[Ann]]"})
    assert "has its name" in box.agent("add").call("create_page", title="Ann", context="Meetings")["warnings"][0]


def test_no_line_of_a_formula_is_a_heading_or_a_list(box):
    section = "## Eq\n\n$$\nA x\n=\nb\n$$\n\n$$x\n  + y$$\n"
    box.write({"a.md": section + "\n## Next\n```\n$$\n```\n## Last\n$$\n"})
    agent = box.agent("write")
    assert agent.data("read_note", path="a.md", heading="Eq")["content"] == section + "\n"
    assert agent.data("read_note", path="a.md", heading="Last")["content"] == "## Last\n$$\n"
    agent.data("append_note", path="a.md", heading="Eq", content="- item")
    assert (box.vault / "a.md").read_text().startswith(section + "\n- item\n")
