import os
import re
import shutil
import sys
import threading
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from brain import Engine
from indexer.sync import events, watch
from indexer.sync.notes import NoteSync
from tests.conftest import Agent

linux = pytest.mark.skipif(sys.platform != "linux", reason="Other systems watch a whole tree.")


@pytest.fixture
def watched(notes, monkeypatch):
    monkeypatch.setattr(watch, "POLL_SECONDS", 0.05)
    notes.write({"In/Deep/a.md": "quince", "b.md": "medlar"})

    def finds(word, *paths):
        notes.eventually(lambda: sorted(notes.found(word)) == list(paths))

    notes.finds = finds
    return notes


@pytest.fixture(params=[events.WATCHES_EACH_FOLDER, False], ids=["here", "as on macOS and Windows"])
def any_system(request, monkeypatch):
    monkeypatch.setattr(events, "WATCHES_EACH_FOLDER", request.param)


def inodes_watched(index):
    """The inodes for which Linux holds a watch of this process, but for the marker's folder."""
    listed = ""
    for handle in Path("/proc/self/fdinfo").iterdir():
        with suppress(OSError):
            listed += handle.read_text()
    inodes = {int(inode, 16) for inode in re.findall(r"^inotify wd:\w+ ino:(\w+)", listed, re.MULTILINE)}
    return inodes - {(index.folder / "marker").stat().st_ino}


def test_saves_in_place_by_rename_and_by_way_of_a_backup_are_followed(watched, any_system):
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


def test_events_that_a_full_queue_dropped_while_the_process_was_suspended_are_made_up_for(watched, monkeypatch):
    watched.open(watch=True)
    monkeypatch.setattr(events.Events, "take", lambda _: set())
    watched.write({"In/Deep/a.md": "damson"})
    assert watched.index.catch_up() == set() and not watched.found("damson")

    monkeypatch.setattr(watch, "_SUSPENDED_SECONDS", 0)

    watched.finds("damson", "In/Deep/a.md")


def test_a_call_has_the_vault_looked_at_when_the_marker_is_lost(watched, monkeypatch):
    monkeypatch.setattr(watch, "CATCH_UP_SECONDS", 60)
    index = watched.open(watch=True)

    shutil.rmtree(index.folder / "marker")
    watched.write({"b.md": "damson"})

    assert index.catch_up() == set() and index.look_if_polled()
    assert watched.found("damson") == ["b.md"]
    assert index._watcher.state == "watching"


@linux
@pytest.mark.parametrize("recent_folders", [200, 1], ids=["one watch", "a second one for recent folders"])
def test_no_watch_is_spent_on_hidden_or_ignored_folders_or_through_a_symlink(
    watched, tmp_path, monkeypatch, recent_folders
):
    def watches_only(*folders):
        expected = {(watched.vault / folder).stat().st_ino for folder in folders}
        watched.eventually(lambda: inodes_watched(watched.index) == expected)

    monkeypatch.setattr(events, "_RECENT_FOLDERS", recent_folders)
    watched.write({".git/objects/ab/c": "", "Build/a/b/c.md": "", ".brainignore": "Build/"})
    (tmp_path / "outside/deep").mkdir(parents=True)
    (watched.vault / "Door").symlink_to(tmp_path / "outside")
    watched.open(watch=True)
    watches_only("", "In", "In/Deep")

    watched.write({"New/d.md": ""})
    watches_only("", "In", "In/Deep", "New")
    watched.write({".brainignore": "In/"})
    watches_only("", "New", "Build", "Build/a", "Build/a/b")


@pytest.mark.parametrize("recent_folders", [200, 2], ids=["one watch", "a second one for recent folders"])
def test_a_folder_that_takes_the_name_of_another_is_followed(watched, monkeypatch, recent_folders):
    monkeypatch.setattr(watch, "CATCH_UP_SECONDS", 60)
    monkeypatch.setattr(events, "_RECENT_FOLDERS", recent_folders)
    watched.write({f"{name}/n.md": "" for name in "ABCDE"})
    index = watched.open(watch=True)

    for number in range(4):
        (watched.vault / "In").rename(watched.vault / f"Old {number}")
        watched.write({"In/Deep/a.md": "quince"})
        index.catch_up()
        watched.write({"In/Deep/a.md": f"damson{number}", f"Old {number}/Deep/a.md": f"sloe{number}"})

        assert index.catch_up() == set()
        assert watched.found(f"damson{number}")[0] == "In/Deep/a.md"
        assert watched.found(f"sloe{number}")[0] == f"Old {number}/Deep/a.md"


def test_a_save_is_found_as_soon_as_it_has_ended(watched, monkeypatch, any_system):
    monkeypatch.setattr(watch, "CATCH_UP_SECONDS", 60)
    index = watched.open(watch=True)

    for number, word in enumerate(["damson", "sloe", "rowan"] * 3):
        path = "b.md" if number % 2 else f"New {number}/Deep/c.md"
        watched.write({path: f"{word}{number}"})
        assert index.catch_up() == set()
        assert watched.found(f"{word}{number}")[0] == path


def test_a_call_sees_every_save_before_it(box, monkeypatch, any_system):
    monkeypatch.setattr(watch, "CATCH_UP_SECONDS", 60)
    box.write({"a.md": "quince"})
    with Engine(box.vault, places=box.places, model="none") as engine:
        assert engine.index.wait(60)
        agent = Agent(engine, box.grant())
        for word in ["damson", "sloe", "rowan"] * 10:
            box.write({"a.md": word})

            assert agent.found(word) == ["a.md"]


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
    events.Events(tmp_path, tmp_path / "marker").close()
    with pytest.raises(events.NoEvents, match="Windows drive"):
        events.Events(Path("/mnt/c/Notes"), tmp_path / "marker")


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
@pytest.mark.parametrize("name", ["café.md", "café/a.md"])
def test_no_save_is_missed_beside_a_name_that_is_not_utf8(watched, monkeypatch, name):
    monkeypatch.setattr(watch, "CATCH_UP_SECONDS", 60)
    index, on_disk = watched.open(watch=True), os.fsdecode(name.encode("cp1252"))

    for word in ("espresso", "mocha", "cortado"):
        watched.write({on_disk: word, "b.md": word})

        assert index.catch_up() == set() and index.look_if_polled()
        assert sorted(watched.found(word)) == ["b.md", name]
    watched.eventually(lambda: "not UTF-8" in index._watcher.state)


def test_a_failed_sync_is_reported_and_made_up_for(watched, monkeypatch):
    index = watched.open(watch=True)

    with monkeypatch.context() as patch:
        patch.setattr(NoteSync, "run", lambda *_, **__: 1 / 0)
        watched.write({"b.md": "damson"})
        watched.eventually(lambda: "engine.log" in index.error)

    watched.finds("damson", "b.md")
    watched.eventually(lambda: not index.error)


@linux
def test_without_events_it_polls_and_says_why_until_they_work_again(watched, monkeypatch):
    def refused(*_, **__):
        raise OSError("OS file watch limit reached.")

    monkeypatch.setattr(watch, "_RETRY_EVENTS_SECONDS", 0.5)
    with monkeypatch.context() as patch:
        patch.setattr(events, "RustNotify", refused)
        index = watched.open(watch=True)
        assert "max_user_watches" in index._watcher.state
        watched.write({"b.md": "damson"})
        watched.finds("damson", "b.md")

    watched.eventually(lambda: index._watcher.state == "watching")


@pytest.fixture
def polled(box, monkeypatch):
    """An agent of a vault that gives no events, and is not looked at again unless a call asks."""

    def refused(*_):
        raise events.NoEvents("this drive gives no events")

    monkeypatch.setattr(watch, "Events", refused)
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


def test_a_slow_periodic_look_leaves_nothing_behind_but_a_save_during_it(watched, monkeypatch):
    monkeypatch.setattr(watch, "FULL_SYNC_SECONDS", 0.1)
    index = watched.open(watch=True)
    monkeypatch.setattr(watch, "CATCH_UP_SECONDS", 0.01)
    looking = threading.Event()
    release = threading.Event()
    monkeypatch.setattr(NoteSync, "run", lambda *given, **named: looking.set() or release.wait())
    try:
        assert looking.wait(60) and index.catch_up() == set()
        watched.write({"b.md": "damson"})
        assert index.catch_up() == {"b.md"}
    finally:
        release.set()


def test_the_longer_a_scan_takes_the_longer_the_watcher_rests(monkeypatch):
    clock, rests = [0.0], []
    monkeypatch.setattr(watch, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    durations = iter([300, 60, 61, 62])
    watcher = watch.Watcher(None, None, lambda _: clock.append(clock.pop() + next(durations)), None, frozenset)

    for _ in range(4):
        watcher._sync_all()
        rests.append(watcher._poll_seconds)

    assert rests == [5, 300, 300, 300]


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
        assert box.engine().ask("status")["files_pending"] == 2
    finally:
        release.set()
    assert states == ["complete", "partial"]


def test_the_watcher_waits_for_a_large_change_and_loses_no_save_meanwhile(watched, monkeypatch):
    index = watched.open(watch=True)
    monkeypatch.setattr(watch, "CATCH_UP_SECONDS", 0.3)
    paths = [f"{number}.md" for number in range(100)]
    index.catch_up()

    with index.changing(paths):
        watched.write({"b.md": "damson"})
        assert index.catch_up() & {"b.md", ""}

    watched.finds("damson", "b.md")
