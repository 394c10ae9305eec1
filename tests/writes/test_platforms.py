"""What Windows and macOS do differently, imitated."""

import errno
import os
import stat
import sys
from types import SimpleNamespace

import pytest

from brain.history import atomic_rename
from brain.history.store import Store
from indexer.base import files
from indexer.notes.names import is_device


def in_use():
    error = PermissionError(errno.EACCES, "The file is being used by another process")
    error.winerror = 32
    return error


@pytest.fixture
def windows(monkeypatch):
    """No atomic swap, and no waiting between tries."""
    monkeypatch.setattr(atomic_rename, "_system", lambda: None)
    monkeypatch.setattr(files, "_PAUSES", [0] * len(files._PAUSES))


def test_notes_are_changed_although_a_scanner_holds_each_file_for_a_moment(box, windows, monkeypatch):
    box.write({"a.md": "one\n"})
    agent, refused = box.agent("write"), []

    def scanned(rename):
        def at_the_third_try(source, target):
            if refused.count((source, target)) < 2:
                refused.append((source, target))
                raise in_use()
            rename(source, target)

        return at_the_third_try

    monkeypatch.setattr(os, "replace", scanned(os.replace))
    monkeypatch.setattr(os, "rename", scanned(os.rename))
    agent.data("append_note", path="a.md", content="two")
    agent.data("write_note", path="b.md", content="new\n")
    files.write_atomically(box.vault / "c.txt", b"whole")

    assert refused
    found = {file.name: file.read_bytes() for file in box.vault.iterdir()}
    assert found == {"a.md": b"one\n\ntwo\n", "b.md": b"new\n", "c.txt": b"whole"}


def test_a_save_between_two_tries_is_kept(tmp_path, windows, monkeypatch):
    note, spare, theirs, replace = tmp_path / "a.md", tmp_path / "spare", tmp_path / "theirs", os.replace
    for file in (note, spare, theirs):
        file.write_bytes(file.name.encode())

    def while_saving(source, target):
        if theirs.exists():
            replace(theirs, note)
            raise in_use()
        replace(source, target)

    monkeypatch.setattr(os, "replace", while_saving)
    displaced = atomic_rename.exchange(spare, note)

    assert (note.read_bytes(), displaced.read_bytes()) == (b"spare", b"theirs")


@pytest.mark.parametrize(("error", "retried"), [(in_use(), True), (PermissionError(errno.EACCES, "denied"), False)])
def test_a_lasting_refusal_is_raised_and_leaves_the_old_file(tmp_path, windows, monkeypatch, error, retried):
    file, tries = tmp_path / "a.json", []
    file.write_bytes(b"old")

    def refuse(source, target):
        tries.append(target)
        raise error

    monkeypatch.setattr(os, "replace", refuse)
    with pytest.raises(PermissionError):
        files.write_atomically(file, b"new")

    assert (len(tries) > 1, file.read_bytes(), list(tmp_path.glob(".brain-*"))) == (retried, b"old", [])


def test_the_names_of_devices_are_known_on_any_system():
    devices = ["NUL", "con.md", "Aux .tar.gz", "COM1", "lpt³.md", "conin$"]

    assert list(filter(is_device, [*devices, "console.md", "COM10", "a.nul"])) == devices


def test_a_new_note_in_a_folder_marked_read_only_can_be_written(box, monkeypatch):
    box.write({"Icons/a.md": ""})
    agent, folder, real = box.agent("write"), box.vault / "Icons", type(box.vault).stat

    def marked(path, **options):
        status = real(path, **options)
        return os.stat_result((stat.S_IFDIR | 0o555, *status[1:])) if path == folder else status

    monkeypatch.setattr(type(folder), "stat", marked)
    agent.data("write_note", path="Icons/b.md", content="new")

    assert (folder / "b.md").stat().st_mode & stat.S_IWUSR


@pytest.mark.skipif(os.name != "posix", reason="Windows cannot open a folder")
@pytest.mark.parametrize("supported", [True, False])
def test_macos_is_asked_to_empty_the_drives_cache_for_a_file_and_its_folder(tmp_path, monkeypatch, supported):
    asked = []

    def fcntl(handle, command):
        asked.append((os.fstat(handle).st_ino, command))
        if not supported:
            raise OSError(errno.ENOTSUP, "not supported")

    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setitem(sys.modules, "fcntl", SimpleNamespace(fcntl=fcntl, F_FULLFSYNC=51))
    files.write_atomically(tmp_path / "a.json", b"whole")

    assert asked == [((tmp_path / "a.json").stat().st_ino, 51), (tmp_path.stat().st_ino, 51)]


def test_the_history_asks_macos_for_the_same(tmp_path):
    with Store(tmp_path).transaction(write=True) as db:
        assert db.execute("PRAGMA fullfsync").fetchone()[0] == 1
