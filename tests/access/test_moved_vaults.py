"""A vault that is moved keeps its history, its rules and its index."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from brain.access import moved_vaults
from brain.access.grants import change_access, read_access
from brain.base.errors import BrainError

RELEASED = Path(__file__).parents[1] / "release/stored/1"


@pytest.fixture
def change(box):
    """A vault with a change, a denied folder that was renamed, and a context that agents may not see."""
    box.write({"Work/Plan.md": "old plan\n", "Work/Pay/Mine.md": "zebra\n", "Home/List.md": "zebra crossing\n"})
    box.rules({"Work/Pay": {"read": False}})
    box.access(mode="write", allowedContexts=["Work"])
    box.agent().data("read_note", path="Work/Plan.md")
    made = box.agent().data("write_note", path="Work/Plan.md", content="new plan\n")["change_id"]
    (box.vault / "Work/Pay").rename(box.vault / "Work/Wages")
    box.sync()
    box.close()
    return made


def rename(old, new):
    old.rename(new)


def to_another_drive(old, new):
    shutil.copytree(old, new)
    shutil.rmtree(old)


def leaving_a_link(old, new):
    old.symlink_to(old.rename(new))


def move(box, how, name="elsewhere"):
    old, box.vault = box.vault, box.vault.with_name(name)
    how(old, box.vault)
    return old


@pytest.mark.parametrize("how", [rename, to_another_drive, leaving_a_link])
def test_history_rules_and_index_follow(box, change, how):
    move(box, how)
    agent = box.agent()
    assert agent.found("zebra") == [] and box.engine().index.counts["added"] == 0
    assert read_access(box.places).default == box.vault
    agent.data("undo_change", change_id=change)
    assert (box.vault / "Work/Plan.md").read_text() == "old plan\n"


def test_it_follows_there_and_back_and_leaves_nothing_behind(box, change):
    for name in ("there", "vault"):
        move(box, rename, name)
        assert box.engine().ask("history")["changes"][0]["id"] == change
        box.close()
    assert [len(list(folder.glob("*/"))) for folder in (box.places.data, box.places.index)] == [1, 1]


def test_a_copy_takes_nothing_from_its_original_even_while_that_is_away(box, change):
    original = move(box, shutil.copytree, "copy")
    assert box.engine().ask("history")["changes"] == []
    box.close()
    move(box, shutil.copytree, "backup")
    shutil.rmtree(box.places.data_of(original.with_name("copy")))
    original.rename(original.with_name("unmounted"))
    box.engine()
    box.close()
    box.vault = original.with_name("unmounted").rename(original)
    assert box.agent().found("zebra") == [] and box.engine().ask("history")["changes"][0]["id"] == change


def test_another_vault_takes_nothing_from_one_that_is_gone(box, change):
    shutil.rmtree(box.vault)
    box.vault = box.vault.with_name("other")
    box.write({"Recipes.md": "soup\n"})
    assert box.engine().ask("history")["changes"] == [] and read_access(box.places).entry(box.vault) is None


def test_a_move_that_was_cut_short_is_finished(box, change, monkeypatch):
    move(box, rename)
    real = os.replace

    def fail_at_the_index(source, target):
        if Path(source).parent == box.places.index:
            raise OSError(5, "Input/output error")
        real(source, target)

    with monkeypatch.context() as patch, pytest.raises(BrainError, match="moved vault"):
        patch.setattr(os, "replace", fail_at_the_index)
        moved_vaults.follow_move(box.places, box.vault)
    assert box.engine().index.counts["added"] == 0 and box.engine().ask("history")["changes"][0]["id"] == change


@pytest.mark.parametrize("how", [rename, to_another_drive])
def test_what_the_first_release_stored_follows_a_move_made_before_the_upgrade(box, how):
    homes = {"data": box.places.data_of(box.vault), "index": box.places.index_of(box.vault), "vault": box.vault}
    for name, folder in homes.items():
        shutil.copytree(RELEASED / name, folder, dirs_exist_ok=True)
    with closing(sqlite3.connect(homes["index"] / "catalogue.sqlite")) as db, db:
        folder = json.dumps([box.vault.stat().st_dev, box.vault.stat().st_ino])
        db.execute("UPDATE facts SET value = ? WHERE name = 'root'", (folder,))
    box.access(mode="write")
    move(box, how)
    (box.vault / "Diary").rename(box.vault / "Days")

    agent, replies = box.agent(), json.loads((RELEASED / "replies.json").read_text(encoding="utf-8"))
    assert agent.found("picnic") == [] and agent.found("meadow") == ["Work/Field.png"]
    agent.data("undo_change", change_id=replies["move"]["change_id"])
    assert any(box.places.index_of(box.vault).glob("vectors/*/*.lance"))


@pytest.mark.parametrize("how", [rename, to_another_drive])
def test_a_vault_that_was_turned_on_alone_is_on_after_a_move(box, change, how):
    change_access(box.places, enabled=False)
    change_access(box.places, turn_on=box.vault)
    move(box, how)
    assert box.agent().found("plan") == ["Work/Plan.md"]


def test_a_vault_that_moves_while_the_access_file_is_missing_stays_off(box, change):
    box.places.access_file.unlink()
    move(box, rename)
    box.agent().refused("permission_denied", "list_notes")


def test_turning_access_on_after_a_move_keeps_the_vaults_limits(box, change):
    move(box, rename)
    assert box.run("access", "on").returncode == 0
    entry = read_access(box.places).entry(box.vault)
    assert (entry.mode, entry.contexts) == ("write", ("Work",))
