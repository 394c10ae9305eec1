"""An undo brings a note back to where its folder now is."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from brain.access.grants import OWNER

OTHERS = {"Tax/Receipts.md": "A zebra's receipts.\n", "Tax/2025/Form.md": "A zebra's form.\n"}


def delete(box, others):
    box.write({"Tax/Return.md": "A zebra's return.\n", "Open/Book.md": "A novel.\n"} | others)
    (box.home / "config").mkdir(parents=True, exist_ok=True)
    box.places.settings_file.write_text('unguarded_tools = ["delete_note"]\n')
    return box.agent("write").data("delete_note", path="Tax/Return.md")["change_id"]


def undo(box, change):
    return box.engine().call("undo_change", {"change_id": change}, OWNER)


def forget_landmarks(box):
    with closing(sqlite3.connect(box.engine().services.history.store.path)) as db, db:
        db.execute("UPDATE changes SET landmarks = NULL")


def by_copying(old, new):
    shutil.copytree(old, new)
    shutil.rmtree(old)


@pytest.mark.parametrize(
    ("others", "rename", "is_old"),
    [(OTHERS, shutil.move, False), (OTHERS, by_copying, False), ({}, shutil.move, False), (OTHERS, shutil.move, True)],
    ids=["renamed", "as git does it", "left empty", "in a history without landmarks"],
)
def test_a_deleted_note_returns_to_its_renamed_and_denied_folder(box, others, rename, is_old):
    change = delete(box, others)
    if is_old:
        forget_landmarks(box)
    box.rules({"Tax": {"read": False}})
    rename(box.vault / "Tax", box.vault / "Money")
    box.rules({"Money": {"read": False}})

    refusal = box.agent("write").refused("permission_denied", "undo_change", change_id=change)
    assert "Money" not in str(refusal)
    assert undo(box, change)["data"]["path"] == "Money/Return.md"
    assert not (box.vault / "Tax").exists() and box.agent().found("zebra") == []


def test_it_follows_an_open_folder_too_and_passes_over_another_of_the_old_name(box):
    change = delete(box, OTHERS)
    (box.vault / "Tax").rename(box.vault / "Open/Money")
    box.write({"Tax/Unrelated.md": "Something else.\n"})
    assert box.agent("write").data("undo_change", change_id=change)["path"] == "Open/Money/Return.md"


def test_a_folder_that_was_deleted_is_made_again_unless_it_was_hidden(box):
    change = delete(box, OTHERS)
    shutil.rmtree(box.vault / "Tax")
    redo = undo(box, change)["data"]
    assert redo["path"] == "Tax/Return.md"

    change = delete(box, OTHERS)
    box.rules({"Tax": {"read": False}})
    shutil.rmtree(box.vault / "Tax")
    box.rules({"Open": {"write": False}})
    assert "Create it again" in undo(box, change)["error"]["message"]
    (box.vault / "Tax").mkdir()
    assert undo(box, change)["ok"]
