"""What the history tells the owner: what each change did, and what is in the way of its undo."""

import sqlite3
from contextlib import closing

import pytest

NOTES = {
    "Work/Plan.md": "---\nstatus: open\nowner: Ann\n---\n# Plan\n\n## Steps\n\n- [ ] Ship #draft\n",
    "Work/Log.md": "See [[Plan#Steps]] on Monday. #draft\n",
    "Home.md": "[Log](Work/Log.md) on Monday.\n",
}


@pytest.fixture
def agent(box):
    box.access(mode="write")
    box.write(NOTES)
    return box.agent()


def described(box, **query):
    return [change["description"] for change in box.engine().ask("history", **query)["changes"]]


def step(tool, **arguments):
    return {"tool": tool, "arguments": arguments}


CALLS = [
    ("write_note", {"path": "New.md", "content": "x"}, "Created New.md"),
    (
        "append_note",
        {"path": "Work/Plan.md", "heading": "Steps", "content": "y"},
        "Appended to “Steps” in Work/Plan.md",
    ),
    ("edit_note", {"path": "New.md", "old_text": "x", "new_text": "z"}, "Replaced “x” with “z” in New.md"),
    ("edit_note", {"path": "New.md", "old_text": "z", "new_text": "two\nlines"}, "Edited New.md"),
    ("edit_note", {"path": "Work/Plan.md", "line": 9, "task": "done"}, "Marked a task as done in Work/Plan.md"),
    (
        "edit_note",
        {"path": "Work/Plan.md", "heading": "Steps", "new_heading": "Next"},
        "Renamed the heading “Steps” to “Next” in Work/Plan.md, and updated the links in 1 file",
    ),
    (
        "update_properties",
        {"path": "Work/Plan.md", "set": {"size": 3}, "unset": ["owner"]},
        "Set “size” to 3 and removed the property “owner” in Work/Plan.md",
    ),
    (
        "update_properties",
        {"path": "Work/Plan.md", "set": {"size": "\N{RIGHT-TO-LEFT OVERRIDE}\r4"}},
        r"Set “size” to “\u202e\r4” in Work/Plan.md",
    ),
    ("rename_tag", {"tag": "#draft", "to": "review"}, "Renamed the tag #draft to #review in 2 files"),
    ("move_note", {"path": "New.md", "to": "Box/New.md"}, "Moved New.md to Box/New.md"),
    (
        "move_note",
        {"path": "Work", "to": "Old/Job"},
        "Moved the folder Work to Old/Job, with 2 files, and updated the links in 1 file",
    ),
]


def test_each_change_says_what_it_did_and_is_found_by_those_words(box, agent, approved):
    for tool, arguments, words in CALLS:
        change = agent.data(tool, **arguments)["change_id"]
        assert described(box, limit=1) == described(box, words=words) == [words]
    undo = agent.data("undo_change", change_id=change)["change_id"]
    assert described(box, words="undone") == [words]
    agent.data("undo_change", change_id=undo)
    assert described(box, limit=2) == [f"Redid: {words}", f"Undid: {words}"]
    agent.data("delete_note", **approved(agent, "delete_note", path="Box/New.md"))
    box.agent(tools="pages").data("create_context", name="Trips")
    assert described(box, limit=2) == ["Created the folder Trips", "Deleted Box/New.md"]


def test_a_batch_is_one_change_that_names_its_steps(box, agent):
    everywhere = step("edit_note", old_text="Monday", new_text="Friday")
    idle = step("edit_note", old_text="Sunday", new_text="Friday")
    agent.data("apply_changes", steps=[everywhere, idle, step("rename_tag", tag="draft", to="final")], where={})
    steps = [step("write_note", path=f"N{number}.md", content="x") for number in range(3)]
    change = agent.data("apply_changes", steps=[*steps, step("move_note", path="N0.md", to="Zero.md")])["change_id"]

    assert described(box) == [
        "Made 3 writes and 1 move in 3 files",
        "Replaced “Monday” with “Friday” in 2 files; renamed the tag #draft to #final in 2 files",
    ]
    named = ["Created N0.md", "Created N1.md", "Created N2.md", "Moved N0.md to Zero.md"]
    assert box.engine().ask("change", id=change)["steps"] == named
    assert described(box, words="Batch") == described(box)
    assert described(box, words="moved N0") == ["Made 3 writes and 1 move in 3 files"]


def test_a_history_without_descriptions_is_described_by_its_files_and_then_gains_them(box, agent):
    agent.data("rename_tag", tag="draft", to="final")
    agent.data("move_note", path="Home.md", to="Start.md")
    with closing(sqlite3.connect(box.engine().services.history.store.path)) as db:
        db.executescript(
            "ALTER TABLE changes DROP description; ALTER TABLE approvals DROP token; PRAGMA user_version = 2"
        )
    assert described(box) == ["Moved Home.md to Start.md", "Renamed a tag in 2 files"]
    agent.data("rename_tag", tag="final", to="done")
    assert described(box, words="renamed") == ["Renamed the tag #final to #done in 2 files", "Renamed a tag in 2 files"]


def in_the_way(box, change):
    return [
        (each["path"], each["state"], each["by"]) for each in box.engine().ask("change", id=change)["changed_since"]
    ]


def test_a_new_note_at_the_old_path_is_what_blocks_the_undo_of_a_move(box, agent):
    move = agent.data("move_note", path="Home.md", to="Start.md")["change_id"]
    write = agent.data("write_note", path="Home.md", content="New.")["change_id"]
    assert in_the_way(box, move) == [("Home.md", "new", write)]
    assert agent.refused("conflict", "undo_change", change_id=move)["details"]["paths"] == ["Home.md"]

    agent.data("undo_change", change_id=write)
    assert in_the_way(box, move) == []
    box.write({"Home.md": "From an editor.", "Start.md": None})
    assert in_the_way(box, move) == [("Home.md", "new", None), ("Start.md", "gone", None)]


def test_an_undo_can_be_what_is_in_the_way(box, agent):
    first, second = (agent.data("append_note", path="Home.md", content=text)["change_id"] for text in "ab")
    undo_of_second, undo_of_first = (agent.data("undo_change", change_id=each)["change_id"] for each in (second, first))
    assert in_the_way(box, undo_of_second) == [("Home.md", "edited", undo_of_first)]

    agent.data("undo_change", change_id=undo_of_first)
    redo = agent.data("undo_change", change_id=undo_of_second)["change_id"]
    assert in_the_way(box, first) == [("Home.md", "edited", redo)]
    box.write({"Home.md": "From an editor."})
    assert in_the_way(box, first) == [("Home.md", "edited", None)]


def test_a_later_change_is_named_though_its_other_files_have_changed_since(box, agent):
    edit = agent.data("append_note", path="Work/Log.md", content="More.")["change_id"]
    rename = agent.data("rename_tag", tag="draft", to="final")["change_id"]
    box.write({"Work/Plan.md": "From an editor."})
    assert in_the_way(box, edit) == [("Work/Log.md", "edited", rename)]


def test_what_was_put_into_a_new_folder_blocks_its_undo(box, agent):
    made = box.agent(tools="pages").data("create_context", name="Trips")["change_id"]
    write = agent.data("write_note", path="Trips/Rome/Day.md", content="x")["change_id"]
    assert in_the_way(box, made) == [("Trips/Rome", "new", write)]
    box.rules({"Trips/Rome": {"read": False}})
    assert "Rome" not in str(agent.refused("conflict", "undo_change", change_id=made))
