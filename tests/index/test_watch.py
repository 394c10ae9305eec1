import os
import shutil
import sys
from types import SimpleNamespace

import pytest
import watchfiles

from indexer.sync import watch
from indexer.sync.notes import NoteSync


@pytest.fixture
def watched(notes, monkeypatch):
    monkeypatch.setattr(watch, "POLL_SECONDS", 0.05)
    monkeypatch.setattr(watch, "_SECOND_LOOK_SECONDS", 0.05)
    notes.write({"In/Deep/a.md": "quince", "b.md": "medlar"})

    def finds(word, *paths):
        notes.eventually(lambda: sorted(notes.found(word)) == list(paths))

    notes.finds = finds
    return notes


def test_saves_in_place_by_rename_and_by_way_of_a_backup_are_followed(watched):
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


def test_a_flood_of_hidden_files_hides_no_change(watched, monkeypatch):
    def overflowing(root, usual=watchfiles.watch, **options):
        flood = {(watchfiles.Change.added, f"{root}/.git/{number}") for number in range(2000)}
        return (flood if changes else changes for changes in usual(root, **options))

    monkeypatch.setattr(watchfiles, "watch", overflowing)
    watched.open(watch=True)

    for word in ("damson", "sloe"):
        watched.write({"b.md": word})
        watched.finds(word, "b.md")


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
        raise OSError("OS file watch limit reached")

    monkeypatch.setattr(watch, "_RETRY_EVENTS_SECONDS", 0.5)
    with monkeypatch.context() as patch:
        patch.setattr(watchfiles, "watch", refused)
        index = watched.open(watch=True)
        assert "max_user_watches" in index._watcher.state
        watched.write({"b.md": "damson"})
        watched.finds("damson", "b.md")

    watched.eventually(lambda: index._watcher.state == "watching")


def test_a_change_that_gave_no_event_is_found_by_the_periodic_look(watched, monkeypatch, tmp_path):
    monkeypatch.setattr(watch, "FULL_SYNC_SECONDS", 0.1)
    os.link(watched.vault / "b.md", tmp_path / "other name")
    watched.open(watch=True)

    (tmp_path / "other name").write_text("damson")

    watched.finds("damson", "b.md")


def test_the_longer_a_scan_takes_the_longer_the_watcher_rests(tmp_path, monkeypatch):
    clock, rests = [0.0], []
    monkeypatch.setattr(watch, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    durations = iter([300, 60, 61, 62])
    watcher = watch.Watcher(tmp_path, lambda _: clock.append(clock.pop() + next(durations)), None)
    watcher._stopping = SimpleNamespace(wait=rests.append)

    for _ in range(4):
        watcher._sync_all()
        watcher._rest()

    assert rests == [5, 300, 300, 300]
