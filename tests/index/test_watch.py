import errno
import os
import shutil
import sys
import threading
from types import SimpleNamespace

import pytest

from brain import Engine
from indexer.sync import events, watch
from indexer.sync.notes import NoteSync
from tests.conftest import Agent

linux = pytest.mark.skipif(sys.platform != "linux", reason="Other systems watch a whole tree, and tell of it late.")


@pytest.fixture
def watched(notes, monkeypatch):
    monkeypatch.setattr(watch, "POLL_SECONDS", 0.05)
    notes.write({"In/Deep/a.md": "quince", "b.md": "medlar"})

    def finds(word, *paths):
        notes.eventually(lambda: sorted(notes.found(word)) == list(paths))

    notes.finds = finds
    return notes


@pytest.mark.parametrize("source", [events.open_events, events.TreeEvents], ids=["here", "as on macOS and Windows"])
def test_saves_in_place_by_rename_and_by_way_of_a_backup_are_followed(watched, monkeypatch, source):
    monkeypatch.setattr(watch, "open_events", source)
    watched.open(watch=True)
    note = watched.vault / "b.md"

    note.write_text("damson")
    watched.finds("damson", "b.md")

    watched.write({".b.md.tmp": "sloe"})
    (watched.vault / ".b.md.tmp").replace(note)
    watched.finds("sloe", "b.md")

    note.rename(watched.vault / "b.md~")
    watched.write({"b.md": "rowan", "b.md~": None})
    watched.finds("rowan", "b.md")
    watched.eventually(lambda: watched.paths() == {"In/Deep/a.md", "b.md"})


def test_folders_are_followed_as_they_move_within_out_of_and_into_the_vault(watched, tmp_path):
    watched.open(watch=True)

    (watched.vault / "In").rename(watched.vault / "Moved")
    watched.finds("quince", "Moved/Deep/a.md")
    watched.write({"Moved/Deep/a.md": "damson"})
    watched.finds("damson", "Moved/Deep/a.md")

    (watched.vault / "Moved").rename(tmp_path / "out")
    watched.finds("damson")
    (tmp_path / "out").rename(watched.vault / "Back")
    watched.finds("damson", "Back/Deep/a.md")
    watched.write({"Back/Deep/a.md": "sloe"})
    watched.finds("sloe", "Back/Deep/a.md")


def test_deleted_and_newly_ignored_notes_leave(watched):
    watched.open(watch=True)

    shutil.rmtree(watched.vault / "In")
    watched.finds("quince")
    watched.eventually(lambda: watched.index._stores.folders == {""})
    watched.write({".brainignore": "b.md"})
    watched.finds("medlar")


def test_a_burst_into_new_folders_is_indexed_whole(watched):
    watched.open(watch=True)
    burst = {f"New/{number % 30}/{number % 7}/{number}.md": "sloe" for number in range(700)}

    watched.write(burst)

    watched.eventually(lambda: watched.paths() >= burst.keys())


@linux
def test_events_that_the_system_had_no_room_for_are_made_up_for(watched, monkeypatch):
    watched.open(watch=True)
    usual, overflow = events.INotify.read, [(-1, events.flags.Q_OVERFLOW, 0, "")]
    monkeypatch.setattr(events.INotify, "read", lambda *given, **named: usual(*given, **named) and overflow)

    for word in ("damson", "sloe"):
        watched.write({"In/Deep/a.md": word})
        watched.finds(word, "In/Deep/a.md")


@linux
def test_no_watch_is_spent_on_hidden_or_ignored_folders_or_through_a_symlink(watched, tmp_path):
    watched.write({".git/objects/ab/c": "", "Build/a/b/c.md": "", ".brainignore": "Build/"})
    (tmp_path / "outside/deep").mkdir(parents=True)
    (watched.vault / "Door").symlink_to(tmp_path / "outside")
    source = watched.open(watch=True)._watcher._events
    assert set(source._watched.values()) == {"", "In", "In/Deep"}

    watched.write({".brainignore": "In/"})
    watched.eventually(lambda: set(source._watched.values()) == {"", "Build", "Build/a", "Build/a/b"})


@linux
def test_a_save_is_found_as_soon_as_it_has_ended(watched, monkeypatch):
    monkeypatch.setattr(watch, "CATCH_UP_SECONDS", 60)
    index = watched.open(watch=True)

    for number, word in enumerate(["damson", "sloe", "rowan"] * 3):
        path = "b.md" if number % 2 else f"New {number}/Deep/c.md"
        watched.write({path: f"{word}{number}"})
        assert index.catch_up() == set()
        assert watched.found(f"{word}{number}")[0] == path


@linux
def test_while_a_sync_takes_long_the_places_that_it_has_not_done_are_told(watched, monkeypatch):
    index, release, usual = watched.open(watch=True), threading.Event(), NoteSync.run
    monkeypatch.setattr(watch, "CATCH_UP_SECONDS", 0.01)
    monkeypatch.setattr(NoteSync, "run", lambda *given, **named: release.wait() and usual(*given, **named))
    try:
        watched.write({"b.md": "damson"})
        assert index.catch_up() == {"b.md"}
        watched.write({"In/new.md": "sloe"})
        assert index.catch_up() == {"b.md", "In/new.md"}
    finally:
        release.set()
    watched.eventually(lambda: not index.catch_up())


@linux
def test_on_wsl_a_windows_drive_is_polled_and_other_folders_are_watched(tmp_path, monkeypatch):
    monkeypatch.setattr(events.platform, "release", lambda: "6.6.87.2-microsoft-standard-WSL2")
    events.open_events(tmp_path).close()
    with pytest.raises(events.NoEvents, match="Windows drive"):
        events.open_events(type(tmp_path)("/mnt/c/Notes"))


def test_a_note_that_icloud_takes_off_the_disk_is_a_problem_and_not_a_deletion(watched):
    watched.write({"Café.md": "espresso", "In/.Never.md.icloud": "", "In/.b.md.icloud": "", "In/b.md": "both"})
    watched.open(watch=True)

    for name in ("b.md", "Café.md"):
        (watched.vault / name).rename(watched.vault / f".{name}.icloud")
    watched.eventually(lambda: watched.problems().keys() == {"b.md", "Café.md", "In/Never.md"})
    assert watched.found("medlar") == ["b.md"] and watched.found("espresso") == ["Café.md"]

    (watched.vault / ".b.md.icloud").rename(watched.vault / "b.md")
    watched.write({".Café.md.icloud": None})
    watched.eventually(lambda: watched.problems().keys() == {"In/Never.md"})
    watched.finds("espresso")


def test_a_folder_that_a_symlink_also_leads_to_is_followed(watched):
    for name in ("A", "z", ".link", "link"):
        (watched.vault / name).symlink_to("In")
    for name, target in {"loop": ".", "broken": "nowhere", "itself": "itself"}.items():
        (watched.vault / name).symlink_to(target)
    watched.open(watch=True)

    for word in ("damson", "sloe"):
        watched.write({"In/Deep/a.md": word})
        watched.finds(word, "In/Deep/a.md")
    assert watched.index._watcher.state == "watching"


def test_a_vault_that_is_deleted_and_restored_is_followed_again(watched):
    watched.open(watch=True)

    for word in ("damson", "sloe", "rowan"):
        shutil.rmtree(watched.vault)
        watched.write({"c.md": word})
        watched.finds(word, "c.md")
    watched.write({"d.md": "bullace"})

    watched.finds("bullace", "d.md")


def test_a_vault_that_is_away_is_reported_and_caught_up_with_on_its_return(watched, tmp_path):
    index = watched.open(watch=True)

    watched.vault.rename(tmp_path / "away")
    watched.eventually(lambda: "kept" in index.error)
    assert watched.found("medlar") == ["b.md"]
    (tmp_path / "away/b.md").write_text("damson")
    (tmp_path / "away").rename(watched.vault)

    watched.finds("damson", "b.md")
    watched.eventually(lambda: not index.error and index._watcher.state == "watching")


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such names.")
def test_a_name_that_is_not_utf8_does_not_end_the_watching(watched):
    watched.open(watch=True)

    watched.write({os.fsdecode(b"caf\xe9.md"): "espresso"})
    watched.finds("espresso", "café.md")
    watched.write({"b.md": "damson"})

    watched.finds("damson", "b.md")


def test_a_failed_sync_is_reported_and_made_up_for(watched, monkeypatch):
    index = watched.open(watch=True)

    with monkeypatch.context() as patch:
        patch.setattr(NoteSync, "run", lambda *_, **__: 1 / 0)
        watched.write({"b.md": "damson"})
        watched.eventually(lambda: "engine.log" in index.error)

    watched.finds("damson", "b.md")
    watched.eventually(lambda: not index.error)


def test_without_events_it_polls_and_says_why_until_they_work_again(watched, monkeypatch):
    def refused(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(watch, "_RETRY_EVENTS_SECONDS", 0.5)
    with monkeypatch.context() as patch:
        patch.setattr(watch, "open_events", refused)
        index = watched.open(watch=True)
        assert "max_user_watches" in index._watcher.state
        watched.write({"b.md": "damson"})
        watched.finds("damson", "b.md")

    watched.eventually(lambda: index._watcher.state == "watching")


@pytest.fixture
def polled(box, monkeypatch):
    """An agent of a vault that gives no events, and is not looked at again unless a call asks."""

    def refused(_):
        raise events.NoEvents(errno.ENOTSUP, "this drive gives no events")

    monkeypatch.setattr(watch, "open_events", refused)
    monkeypatch.setattr(watch, "POLL_SECONDS", 600)
    box.write({"a.md": "quince"})
    with Engine(box.vault, places=box.places, model="none") as engine:
        assert engine.index.synced.wait(60)
        yield Agent(engine, box.grant())


def test_a_call_has_a_polled_vault_looked_at_first(box, polled, monkeypatch):
    monkeypatch.setattr(watch, "CATCH_UP_SECONDS", 60)
    for word in ("damson", "medlar", "sloe"):
        box.write({"a.md": word})

        reply = polled.call("search_notes", query=word)

        assert (len(reply["data"]["results"]), reply["coverage"]) == (1, {"state": "complete"})


def test_where_a_look_takes_too_long_the_answer_is_partial_and_a_reindex_still_ends(box, polled, monkeypatch):
    monkeypatch.setattr(watch, "CATCH_UP_SECONDS", 0)
    box.write({"a.md": "damson"})

    reply = polled.call("search_notes", query="damson")

    assert "polled" in reply["coverage"]["reason"] and "absent" not in reply["data"]
    polled.engine.index.sync()
    assert polled.engine.index.wait(60)


def test_a_change_that_gave_no_event_is_found_by_the_periodic_look(watched, monkeypatch, tmp_path):
    monkeypatch.setattr(watch, "FULL_SYNC_SECONDS", 0.1)
    os.link(watched.vault / "b.md", tmp_path / "other name")
    watched.open(watch=True)

    (tmp_path / "other name").write_text("damson")

    watched.finds("damson", "b.md")


def test_the_longer_a_scan_takes_the_longer_the_watcher_rests(monkeypatch):
    clock, rests = [0.0], []
    monkeypatch.setattr(watch, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    durations = iter([300, 60, 61, 62])
    watcher = watch.Watcher(None, lambda _: clock.append(clock.pop() + next(durations)), frozenset, None)

    for _ in range(4):
        watcher._sync_all()
        rests.append(watcher._rest_seconds)

    assert rests == [5, 300, 300, 300]


@linux
def test_an_answer_is_partial_while_a_change_that_its_caller_may_read_is_not_synced(box, monkeypatch):
    box.write({"b.md": "medlar", "Private/c.md": "quince"})
    box.rules({"Private": {"read": False}})
    agent, index, release, usual = box.agent(), box.engine().index, threading.Event(), NoteSync.run
    index.watch()
    while index._watcher.state == "starting" and not release.wait(0.01):
        pass
    monkeypatch.setattr(watch, "CATCH_UP_SECONDS", 0.01)
    monkeypatch.setattr(NoteSync, "run", lambda *given, **named: release.wait() and usual(*given, **named))
    states = []
    try:
        for path in ("Private/c.md", "b.md"):
            (box.vault / path).write_text("damson")
            states.append(agent.call("search_notes", query="medlar")["coverage"]["state"])
    finally:
        release.set()
    assert states == ["complete", "partial"]
