"""What Windows and macOS do differently, imitated."""

import errno
import os
import stat
import sys
import time
from types import SimpleNamespace

import pytest

from brain.access import paths
from brain.history import atomic_rename, displaced, metadata, writers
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


def test_macos_keeps_a_notes_creation_time_and_its_finder_tags(tmp_path, monkeypatch):
    old, new, copied, born = tmp_path / "old", tmp_path / "new", [], {}
    for file in (old, new):
        file.write_bytes(b"text")
    status, real = old.stat(), os.utime

    def utime(file, ns=None, **options):
        real(file, **({"ns": ns} if ns else {}), **options)
        born[file] = min(born.get(file, time.time_ns()), os.stat(file).st_mtime_ns)

    facts = {name: getattr(status, name) for name in dir(status) if name.startswith("st_")}
    monkeypatch.setattr(metadata, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(metadata.ctypes, "CDLL", lambda _: SimpleNamespace(copyfile=lambda *call: copied.append(call)))
    monkeypatch.setattr(os, "utime", utime)
    monkeypatch.setattr(os, "chown", lambda *_: None, raising=False)
    older = type("Older", (type(old),), {"stat": lambda _: SimpleNamespace(**facts | {"st_birthtime": 1000.0})})
    metadata.inherit(older(old), new, keeps_date=False, restored=None)

    assert born[new] == 1000 * 10**9 < new.stat().st_mtime_ns
    assert copied == [(bytes(old), bytes(new), None, 4)]


def test_windows_is_given_the_creation_time_of_a_note_that_is_replaced_or_brought_back(box, guard, monkeypatch):
    def set_file_time(handle, created, accessed, written):
        given.append((os.fstat(handle.value).st_ino, (created._obj.value - 116_444_736 * 10**9) * 100))

    guard()
    box.write({"a.md": "one\n"})
    agent, note, given = box.agent("write"), box.vault / "a.md", []
    monkeypatch.setattr(metadata, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setitem(sys.modules, "msvcrt", SimpleNamespace(get_osfhandle=lambda number: number))
    system = SimpleNamespace(kernel32=SimpleNamespace(SetFileTime=set_file_time))
    monkeypatch.setattr(metadata.ctypes, "windll", system, raising=False)

    for change in (
        lambda: agent.data("append_note", path="a.md", content="two"),
        lambda: agent.data("undo_change", change_id=agent.data("delete_note", path="a.md")["change_id"]),
    ):
        created = metadata.dates_of(note.stat()).created // 100 * 100
        change()
        assert given.pop() == (note.stat().st_ino, created)


@pytest.fixture
def blind_to_writers(monkeypatch):
    if os.name != "posix":
        pytest.skip("Windows refuses to replace an open file")
    monkeypatch.setattr(writers, "sys", SimpleNamespace(platform="darwin"))


@pytest.mark.parametrize("other_drive", [False, True])
def test_on_macos_a_late_write_to_a_replaced_note_becomes_a_conflict_copy(
    box, blind_to_writers, monkeypatch, other_drive
):
    def within_the_vault(source, target, real=os.rename):
        if not target.is_relative_to(box.vault):
            raise OSError(errno.EXDEV, "another drive")
        real(source, target)

    box.write({"Log.md": "start\n"})
    agent = box.agent("write")
    with (box.vault / "Log.md").open("ab", buffering=0) as logger:
        with monkeypatch.context() as patch:
            if other_drive:
                patch.setattr(os, "rename", within_the_vault)
            agent.data("append_note", path="Log.md", content="agent")
        box.close()
        logger.write(b"late\n")
        (copy,) = box.agent().found("late")
        logger.write(b"later\n")

    found = {file.name: file.read_bytes() for file in box.vault.iterdir()}
    assert found == {"Log.md": b"start\n\nagent\n", copy: b"start\nlate\nlater\n"}
    assert copy in box.engine().services.history.problems()[0]


def test_on_macos_a_late_write_never_makes_a_renamed_folder_anew(box, blind_to_writers):
    box.write({"Tax/Log.md": "start\n"})
    with (box.vault / "Tax/Log.md").open("ab") as logger:
        box.agent("write").data("append_note", path="Tax/Log.md", content="agent")
        logger.write(b"late\n")
    (box.vault / "Tax").rename(box.vault / "Money")
    box.sync()

    (copy,) = (box.engine().data / "displaced").iterdir()
    assert copy.read_bytes() == b"start\nlate\n" and not (box.vault / "Tax").exists()
    assert str(copy) in box.engine().services.history.problems()[0]


@pytest.mark.parametrize(
    ("limit", "value", "left"), [("KEPT_SECONDS", -1, 0), ("MOST_FILES", 2, 2), ("MOST_BYTES", 8, 1)]
)
def test_on_macos_displaced_files_are_kept_within_limits(box, blind_to_writers, monkeypatch, limit, value, left):
    box.write({"a.md": "0\n"})
    for number in "123":
        box.agent("write").data("append_note", path="a.md", content=number)
    monkeypatch.setattr(displaced, limit, value)
    box.sync()

    assert len(list((box.engine().data / "displaced").iterdir())) == left
    assert [file.name for file in box.vault.iterdir()] == ["a.md"]


def test_on_a_disk_that_ignores_case_a_folder_is_told_how_to_change_only_that(box, monkeypatch):
    box.write({"work/a.md": "x"})
    agent = box.agent("write")
    monkeypatch.setattr(paths, "_as_on_disk", lambda root, path: path.replace("Work", "work"))

    assert "another name" in agent.refused("conflict", "move_note", path="work", to="Work")["message"]
