"""Nothing is lost to a change while another program writes, the engine dies or the clock is wrong."""

import errno
import os
import shutil
import sys
import time

import pytest

from brain.history import atomic_rename, changes, disk, writers
from brain.history.history import History
from brain.history.plan import Plan, Step

linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who has a file open")
APPEND = Plan([Step("Log.md", "Log.md", b"start\n", b"start\nagent\n")])


@pytest.fixture
def history(box):
    box.write({"Log.md": "start\n"})
    return History(box.vault, box.home / "data")


def commit(history, plan=APPEND, change="c1"):
    history.journal.commit(change, plan, caller="t", tool="t")


@linux
@pytest.mark.parametrize("call", [("append_note", {"content": "agent"}), ("write_note", {"content": "agent"})])
def test_a_note_that_another_program_keeps_open_is_left_to_it(box, monkeypatch, contents, call):
    monkeypatch.setattr(writers, "_WAIT_SECONDS", 0.02)
    box.write({"Log.md": "start\n"})
    agent = box.agent("write")
    with (box.vault / "Log.md").open("ab", buffering=0) as logger:
        logger.write(b"before\n")
        agent.data("read_note", path="Log.md")
        assert agent.refused("busy", call[0], path="Log.md", **call[1])["retryable"]
        logger.write(b"after\n")
    assert contents(box.vault) == {"Log.md": b"start\nbefore\nafter\n"}
    assert box.engine().ask("history")["changes"] == []
    agent.data("read_note", path="Log.md")
    agent.data(call[0], path="Log.md", **call[1])


@linux
@pytest.mark.parametrize("plan", [APPEND, Plan([Step("Log.md", None, b"start\n")])], ids=["edit", "delete"])
def test_a_program_that_opens_the_note_in_the_last_instant_keeps_it(box, history, monkeypatch, contents, plan):
    monkeypatch.setattr(writers, "_WAIT_SECONDS", 0.02)
    opened, real = [], disk.check_present
    monkeypatch.setattr(disk, "check_present", lambda *at: opened.append((box.vault / at[1]).open("ab")) or real(*at))
    with pytest.raises(disk.InUse):
        commit(history, plan)
    with opened[0] as logger:
        logger.write(b"after\n")
    assert contents(box.vault) == {"Log.md": b"start\nafter\n"}


def test_a_save_that_was_displaced_when_the_engine_died_is_kept_and_told_of(box, history, monkeypatch, tmp_path):
    def saved_and_killed(step, spare, held):
        spare.write_bytes(b"start\nthe owner's\n")
        shutil.copytree(box.vault, tmp_path / "image/vault")
        shutil.copytree(box.home / "data", tmp_path / "image/data")

    monkeypatch.setattr(disk, "_check_displaced", saved_and_killed)
    commit(history)
    monkeypatch.undo()
    History(tmp_path / "image/vault", tmp_path / "image/data")

    (kept,) = (tmp_path / "image/vault").glob("Log (conflict *).md")
    assert kept.read_bytes() == b"start\nthe owner's\n"
    (notice,) = History(tmp_path / "image/vault", tmp_path / "image/data").problems()
    assert kept.name in notice


def test_a_file_that_was_half_staged_when_the_engine_died_is_cleared_away(box, history, contents):
    with history.store.transaction(write=True) as db:
        changes.record(db, box.vault, "c1", APPEND, [], caller="t", tool="t")
    (box.vault / ".brain-0.tmp").write_bytes(b"start\nag")
    assert History(box.vault, box.home / "data").problems() == []
    assert contents(box.vault) == {"Log.md": b"start\n"}


def test_a_displaced_save_is_kept_when_it_cannot_be_put_back(box, history, monkeypatch, contents):
    real, calls = disk.exchange, []

    def only_once(spare, file):
        if calls:
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        calls.append(file.write_bytes(b"the owner's"))
        return real(spare, file)

    monkeypatch.setattr(disk, "exchange", only_once)
    with pytest.raises(disk.Stranded):
        commit(history)
    assert b"the owner's" in contents(box.vault).values()


def test_with_neither_a_swap_nor_hard_links_a_save_during_the_copy_is_kept(box, history, monkeypatch, contents):
    real, saves = shutil.copy2, [b"the owner's"]

    def copy(source, target):
        real(source, target)
        if saves:
            (box.vault / "saving").write_bytes(saves.pop())
            os.replace(box.vault / "saving", source)

    def refuse(*_):
        raise OSError(errno.EPERM, os.strerror(errno.EPERM))

    monkeypatch.setattr(atomic_rename, "_system", lambda: None)
    monkeypatch.setattr(os, "link", refuse)
    monkeypatch.setattr(shutil, "copy2", copy)
    with pytest.raises(disk.WriteConflict):
        commit(history)
    assert contents(box.vault) == {"Log.md": b"the owner's"}


def change_on(box, monkeypatch, day, start=time.time()):  # noqa: B008
    """Start an engine on that day and make a change. Returns the days of the changes that it can undo."""
    monkeypatch.setattr(time, "time", lambda: start + day * changes.DAY)
    history = History(box.vault, box.home / "data")
    commit(history, Plan([], make=[f"Day {day}"]), str(day))
    with history.store.transaction() as db:
        return [int(change.id) for change in changes.recent(db, 100)][::-1]


def test_a_clock_that_is_briefly_wrong_erases_no_change(box, monkeypatch):
    for day in (0, 40, 1, -400, 2):
        kept = change_on(box, monkeypatch, day)
    assert kept == [0, 40, 1, -400, 2]


def test_a_change_is_dropped_once_it_is_old_and_changes_on_30_days_have_followed(box, monkeypatch):
    for day in range(0, 62, 2):
        kept = change_on(box, monkeypatch, day)
    assert kept[0] == 0
    assert change_on(box, monkeypatch, 62)[0] == 2


def test_a_note_that_is_only_in_the_cloud_is_neither_made_anew_nor_passed_over_in_silence(box, contents):
    box.write({"Daily.md": "See [[Plan]].\n", "Plan.md": "plan\n", "Other.md": "other\n"})
    agent = box.agent("write")
    (box.vault / "Daily.md").rename(box.vault / ".Daily.md.icloud")
    box.sync()
    for tool, arguments in [
        ("append_note", {"path": "Daily.md", "content": "x"}),
        ("write_note", {"path": "Daily.md", "content": "x"}),
        ("move_note", {"path": "Other.md", "to": "Daily.md"}),
    ]:
        assert "iCloud" in agent.refused("io_error", tool, **arguments)["message"]
    assert [problem["path"] for problem in agent.data("vault_status")["problems"]] == ["Daily.md"]
    assert agent.data("move_note", path="Plan.md", to="Roadmap.md")["skipped"] == ["Daily.md"]
    assert contents(box.vault).keys() == {".Daily.md.icloud", "Roadmap.md", "Other.md"}
