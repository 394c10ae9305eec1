"""An ignored folder stays hidden when it is renamed between two scans of the vault."""

import shutil
import time

import pytest

from indexer.base.birth import birth_time
from indexer.disk import ignored
from indexer.sync import watch

SECRETS = {"Secret/Tax.md": "A zebra owes tax.\n", "Secret/Deep/Will.md": "The zebra's will.\n"}
LONGER = {path: text * 2 for path, text in SECRETS.items()}
OPEN = {"Open/Book.md": "A novel.\n"}


@pytest.fixture(autouse=True)
def no_periodic_look(monkeypatch):
    monkeypatch.setattr(watch, "FULL_SYNC_SECONDS", 600)
    monkeypatch.setattr(watch, "LIST_IGNORED_SECONDS", 600)
    monkeypatch.setattr(watch, "CATCH_UP_SECONDS", 60)


@pytest.fixture
def birth_times(tmp_path):
    if birth_time(tmp_path) is None:
        pytest.skip("This file system does not tell when a folder was made.")


@pytest.fixture
def no_birth_times(monkeypatch):
    monkeypatch.setattr(ignored, "birth_time", lambda _: None)


def start_watching(box, files, pattern="Secret/"):
    box.write(files | OPEN | {".brainignore": pattern})
    box.engine().index.watch()
    eventually(lambda: box.engine().ask("status")["watcher"] == "watching")


def eventually(holds):
    deadline = time.monotonic() + 45
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def notes(box):
    return {note["path"] for note in box.agent().data("list_notes")["notes"]}


def rename(box):
    (box.vault / "Secret").rename(box.vault / "Diary")


@pytest.mark.parametrize("pattern", ["Secret/", "Secret", "Secret/*"])
def test_one_that_has_just_been_made_stays_hidden(box, no_birth_times, pattern):
    start_watching(box, {}, pattern)
    box.write(SECRETS)
    assert notes(box) == OPEN.keys()

    rename(box)

    assert notes(box) == OPEN.keys()


@pytest.mark.parametrize("pattern", ["Secret/", "Secret/*"])
def test_one_whose_files_have_just_changed_in_size_stays_hidden(box, birth_times, pattern):
    start_watching(box, SECRETS, pattern)

    box.write(LONGER)
    rename(box)

    assert notes(box) == OPEN.keys()
    box.sync()
    assert notes(box) == OPEN.keys()


def test_one_that_was_empty_when_it_was_last_listed_stays_hidden(box, birth_times):
    start_watching(box, {})
    (box.vault / "Secret").mkdir()
    assert notes(box) == OPEN.keys()

    box.write(SECRETS)
    rename(box)

    assert notes(box) == OPEN.keys()


def test_one_that_is_copied_and_deleted_is_known_by_sizes_that_are_seconds_old(box, monkeypatch):
    monkeypatch.setattr(watch, "LIST_IGNORED_SECONDS", 0.01)
    start_watching(box, SECRETS)
    box.write(LONGER)
    sizes = {path: (box.vault / path).stat().st_size for path in LONGER}
    eventually(lambda: box.engine().index.disk.ignored.sizes == sizes)

    shutil.copytree(box.vault / "Secret", box.vault / ".copy")
    shutil.rmtree(box.vault / "Secret")
    (box.vault / ".copy").rename(box.vault / "Diary")

    assert notes(box) == OPEN.keys()


@pytest.mark.parametrize("before", [{}, SECRETS], ids=["new", "changed"])
@pytest.mark.parametrize("pattern", ["Secret/", "Secret/*"])
def test_one_that_is_renamed_after_the_engine_has_stopped_stays_hidden(box, before, pattern):
    start_watching(box, before, pattern)
    box.write(LONGER)
    box.close()

    rename(box)

    assert notes(box) == OPEN.keys()


def test_a_new_folder_with_the_inode_and_the_names_of_a_deleted_one_is_readable(box):
    start_watching(box, SECRETS)
    others = {path.replace("Secret", "Garden"): "Sow beans in May, not before.\n" for path in SECRETS}

    shutil.rmtree(box.vault / "Secret")
    box.write(others)

    assert notes(box) == OPEN.keys() | others.keys()
