import json
import random
import zipfile
from pathlib import Path

import pytest

FORMS = ["[[{name}]]", "![[{upper}#Top|it]]", "[[{bare}]]", "[it](</{path}>)", "[it](<{relative}#top>)", "`[[{name}]]`"]


def graph(box):
    """Where each note's links lead, in order, as the index has it."""
    with box.engine().index.view() as view:
        return {note.path: [file and file.path for _, file in view.graph.outgoing(note)] for note in view.notes}


@pytest.mark.parametrize("seed", range(2))
def test_any_run_of_moves_keeps_the_link_graph_and_undoes_to_the_same_bytes(box, contents, seed):
    chance = random.Random(seed)
    places = [f"{up}{name}.md" for up in ("", "a/", "a/x/", "b/", "b/y z/") for name in ("x", "y z", "é", "it's")]
    paths = chance.sample(places, 9)

    def link(source, path):
        name, relative = Path(path).stem, "../" * source.count("/") + path
        return chance.choice(FORMS).format(name=name, upper=name.upper(), bare=path[:-3], path=path, relative=relative)

    for source in paths:
        links = " ".join(link(source, path) for path in paths)
        box.write({source: f'---\nup: "[[{chance.choice(paths)[:-3]}]]"\n---\n{links}\n'})
    agent, original, changes = box.agent("write"), contents(box.vault), []
    for _ in range(10):
        before = graph(box)
        source, to = chance.choice(sorted(before)), chance.choice([one for one in places if one not in before])
        reply = agent.call("move_note", path=source, to=to)
        if not reply["ok"]:
            assert (reply["error"]["code"], graph(box)) == ("conflict", before)  # a child's place is taken
            continue
        moves = {source: to} | {
            source[:-3] + new.removeprefix(to[:-3]): new for new in reply["data"].get("children", [])
        }
        assert graph(box) == {moves.get(a, a): [moves.get(b, b) for b in links] for a, links in before.items()}
        changes.append(reply["data"]["change_id"])
    assert len(changes) > 5
    for change in reversed(changes):
        agent.data("undo_change", change_id=change)
    assert contents(box.vault) == original


def test_children_move_with_their_page_and_attachments_stay_linked(box, contents):
    box.write({"W/P.md": "[k](P/Kid.md)", "W/P/Kid.md": "![](pic.png)", "W/P/pic.png": b"x", "W/P/Kid/Baby.md": "b"})
    agent = box.agent("write")
    (box.vault / "Late.md").write_bytes(b"[[W/P/Kid/Baby]]")  # saved a moment ago, and not indexed yet
    moved = agent.data("move_note", path="W/P.md", to="V/Q.md")
    assert (moved["children"], moved["updated"]) == (["V/Q/Kid.md", "V/Q/Kid/Baby.md"], ["Late.md"])
    assert {path: data for path, data in contents(box.vault).items() if data} == {
        "V/Q.md": b"[k](Q/Kid.md)",
        "V/Q/Kid.md": b"![](../../W/P/pic.png)",
        "V/Q/Kid/Baby.md": b"b",
        "W/P/pic.png": b"x",
        "Late.md": b"[[V/Q/Kid/Baby]]",
    }


def test_a_move_may_change_only_the_letter_case(box, contents):
    box.write({"W/plan.md": "x", "W/plan/Kid.md": "[[plan]]"})
    agent, before = box.agent("write"), contents(box.vault)
    change = agent.data("move_note", path="W/plan.md", to="W/Plan.md")["change_id"]
    assert {path.lower(): data for path, data in contents(box.vault).items()}["w/plan/kid.md"] == b"[[Plan]]"
    assert "W/Plan.md" in contents(box.vault)
    agent.data("undo_change", change_id=change)
    assert contents(box.vault) == before


def test_a_move_that_cannot_be_whole_is_not_begun(box, contents):
    box.write({"W/P.md": "p", "W/P/Kid.md": "k", "V/Q/Kid.md": "taken", "Link.md": "[[P]]"})
    box.write({"W/L.md": "l", "W/L/Kid.md": "---\nlocked: true\n---\n", "Shelf/Book.md": "b"})
    box.rules({"Shelf": {"write": False}})
    agent, before = box.agent("write"), contents(box.vault)
    agent.refused("conflict", "move_note", path="W/P.md", to="V/Q.md")
    agent.refused("conflict", "move_note", path="W/P.md", to="link.md")
    agent.refused("invalid_request", "move_note", path="W/P.md", to="W/C#.md")
    agent.refused("locked", "move_note", path="W/L.md", to="W/M.md")
    agent.refused("permission_denied", "move_note", path="W/P.md", to="Shelf/P.md")
    agent.refused("permission_denied", "move_note", path="Shelf/Book.md", to="W/Book.md")
    assert contents(box.vault) == before


def test_linking_notes_that_may_not_be_written_are_reported_and_left(box):
    box.write(
        {"Gate.md": "g", "Open.md": "[[Gate]]", "Shelf/A.md": "[[Gate]]", "B.md": "---\nlocked: true\n---\n[[Gate]]"}
    )
    box.rules({"Shelf": {"write": False}})
    reply = box.agent("write").call("move_note", path="Gate.md", to="Door.md")
    assert (reply["data"]["updated"], reply["data"]["skipped"]) == (["Open.md"], ["B.md", "Shelf/A.md"])
    assert reply["warnings"] and (box.vault / "Shelf/A.md").read_text() == "[[Gate]]"


OPEN = {"W/Gate.md": "[[Diary]] ![[scan.png]] [d](Gate/Private/Diary.md) ![[pic.png]]", "W/pic.png": b"p"}
HIDDEN = {"W/Gate/Private/Diary.md": "[[Gate]]", "W/Gate/Private/scan.png": b"s"}


def test_denied_notes_make_no_difference_to_any_reply_or_written_byte(box, contents, guard):
    guard()
    box.write(OPEN | {"W/Link.md": "[[Gate]] [[Diary]]"})
    box.rules({"W/Gate/Private": {"read": False}})
    agent = box.agent("write")

    def probe():
        export = agent.data("export_notes")
        with zipfile.ZipFile(export["file"]) as archive:
            seen = [archive.namelist(), export["notes"], export["attachments"]]
        for path in ("W/Gate/Private/Diary.md", "w/gate/PRIVATE/diary.md", "W/Diary.md", "Diary"):
            seen += [
                agent.call("edit_note", path=path, old_text="Gate", new_text="x"),
                agent.call("move_note", path=path, to="Out.md"),
                agent.call("delete_note", path=path),
                agent.call("export_notes", paths=path),
                agent.call("create_page", title="x", parent_id=path),
            ]
        seen.append(agent.call("export_notes", scope="W/Gate/Private"))
        seen.append(agent.call("move_note", path="W/Link.md", to="W/Gate/Private/Diary.md"))
        for to in ("V/Door.md", "Diary.md"):
            moved = agent.call("move_note", path="W/Gate.md", to=to)
            seen += [moved, {path: data for path, data in contents(box.vault).items() if data and path not in HIDDEN}]
            seen.append(agent.data("undo_change", change_id=moved["data"].pop("change_id"))["restored"])
        return seen

    without = probe()
    box.write(HIDDEN)
    before = contents(box.vault)
    assert probe() == without
    assert contents(box.vault) == before


def test_ids_and_keys_grant_nothing_once_a_folder_is_denied(box, contents):
    box.write({"Gate.md": "g", "Secret/Diary.md": "[[Gate]]"})
    agent = box.agent("write")
    move = {"path": "Gate.md", "to": "Door.md", "idempotency_key": "k"}
    change = agent.data("move_note", **move)["change_id"]
    ticket = agent.data("approval_request", tool="export_notes", arguments={})["approval_id"]
    box.rules({"Secret": {"read": False}})
    before = contents(box.vault)
    errors = [
        agent.refused("permission_denied", "undo_change", change_id=change),
        agent.refused("permission_denied", "move_note", **move),
        agent.refused("permission_denied", "approval_status", approval_id=ticket),
        agent.refused("approval_invalid", "export_notes", approval_id=ticket),
    ]
    assert "Secret" not in json.dumps(errors)
    assert contents(box.vault) == before


def test_a_symlink_does_not_carry_a_write_out_of_reach(box, contents, tmp_path):
    box.write({"Secret/Diary.md": "d", "A.md": "a"})
    box.rules({"Secret": {"read": False}})
    (outside := tmp_path / "outside").mkdir()
    try:
        (box.vault / "Out").symlink_to(outside)
        (box.vault / "In").symlink_to(box.vault / "Secret")
        (box.vault / "Dangling.md").symlink_to(outside / "New.md")
    except OSError:
        pytest.skip("this account may not make symlinks")
    agent = box.agent("write")
    for path in ("Out/New.md", "In/Diary.md", "In/New.md", "Dangling.md"):
        agent.refused("permission_denied", "append_note", path=path, content="x")
        agent.refused("permission_denied", "move_note", path="A.md", to=path)
    assert (contents(outside), contents(box.vault / "Secret")) == ({}, {"Diary.md": b"d"})
