import errno
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from brain.base.errors import BrainError
from brain.history import atomic_rename as renames
from brain.history import changes as history
from brain.history import disk
from brain.history.history import History
from brain.history.keys import Key
from brain.history.plan import Plan, Step

BEFORE = {"P.md": b"[[Q]]", "P": None, "P/Kid.md": b"kid", "Q.md": b"[[P]]\n", "Gone.md": b"gone"}
AFTER = {"R.md": b"[[Q]] [[R]]", "R": None, "R/Kid.md": b"kid", "Q.md": b"[[R]]\n", "New.md": b"new"}
PLAN = Plan(
    [
        Step("P.md", "R.md", b"[[Q]]", b"[[Q]] [[R]]"),
        Step("P/Kid.md", "R/Kid.md", b"kid", b"kid"),
        Step("Q.md", "Q.md", b"[[P]]\n", b"[[R]]\n"),
        Step("Gone.md", None, b"gone", mode=0o640),
        Step(None, "New.md", after=b"new"),
    ],
    prune=["P"],
)
KEY = Key("key", "request")


@pytest.fixture(params=["native renames", "portable renames"])
def ledger(request, tmp_path, monkeypatch):
    if request.param == "portable renames":
        monkeypatch.setattr(renames, "_system", lambda: None)
    (tmp_path / "live/vault/P").mkdir(parents=True)
    for name, data in BEFORE.items():
        if data:
            (tmp_path / "live/vault" / name).write_bytes(data)
    return reopen(tmp_path / "live")


def reopen(folder):
    return History(folder / "vault", folder / "data")


def commit(ledger, plan=PLAN, change="c1"):
    ledger.journal.commit(change, plan, caller="t", tool="t", on_record=lambda db: KEY.remember(db, {}, [], change))


def remembered(ledger):
    with ledger.store.transaction() as db:
        return KEY.recall(db) is not None, len(history.recent(db, 10))


def before_each_disk_step(monkeypatch, action):
    for name in ("stage", "rename_new", "exchange", "flush_folder", "prune"):

        def watched(*arguments, name=name, real=getattr(disk, name)):  # noqa: B008
            action(name, *arguments)
            return real(*arguments)

        monkeypatch.setattr(disk, name, watched)


def crash_images(ledger, monkeypatch, tmp_path, plan=PLAN):
    """Copies of the vault and the store, as a kill before each step would leave them."""
    images = []
    with ledger.store.transaction(write=True):
        pass
    with monkeypatch.context() as patch:
        before_each_disk_step(
            patch, lambda *_: images.append(shutil.copytree(tmp_path / "live", tmp_path / f"image{len(images)}"))
        )
        real = os.unlink

        def unlink(path):
            if os.fspath(path).endswith(".tmp"):
                disk.flush_folder(tmp_path)  # takes an image
            real(path)

        patch.setattr(os, "unlink", unlink)
        commit(ledger, plan)
    return images


def test_a_crash_at_any_step_ends_with_all_of_the_change_or_none(ledger, monkeypatch, tmp_path, contents):
    outcomes = []
    for image in crash_images(ledger, monkeypatch, tmp_path):
        recovered = reopen(image)
        outcomes.append(contents(image / "vault"))
        assert (outcomes[-1], remembered(recovered)) in [(BEFORE, (False, 0)), (AFTER, (True, 1))]
        assert recovered.problems() == []
    assert BEFORE in outcomes and AFTER in outcomes


def test_a_save_made_after_a_crash_is_kept_and_the_outcome_is_not_guessed(ledger, monkeypatch, tmp_path):
    for image in crash_images(ledger, monkeypatch, tmp_path)[:-1]:
        (image / "vault/Q.md").write_bytes(b"the owner's")
        recovered = reopen(image)
        assert (image / "vault/Q.md").read_bytes() == b"the owner's"
        assert (image / "vault/R.md").exists() == (image / "vault/R/Kid.md").exists() != (image / "vault/P").exists()
        if recovered.problems():
            with pytest.raises(BrainError, match="outcome is unknown"):
                remembered(recovered)


@pytest.mark.parametrize("failing", range(9))
def test_a_disk_that_fails_at_any_step_leaves_the_vault_as_it_was(ledger, monkeypatch, contents, failing):
    steps = iter(range(100))

    def fail(name, *_):
        if name not in ("prune", "flush_folder") and next(steps) == failing:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before_each_disk_step(monkeypatch, fail)
    with pytest.raises(BrainError, match="Free some disk space"):
        commit(ledger)
    assert (contents(ledger.journal.root), remembered(ledger)) == (BEFORE, (False, 0))


def test_a_save_in_the_last_instant_is_not_overwritten(ledger, monkeypatch, contents):
    saves = [b"the owner's"]

    def save(name, *arguments):
        if name == "exchange" and arguments[1].name == "Q.md" and saves:
            arguments[1].write_bytes(saves.pop())

    before_each_disk_step(monkeypatch, save)
    with pytest.raises(disk.WriteConflict):
        commit(ledger)
    assert contents(ledger.journal.root) == BEFORE | {"Q.md": b"the owner's"}


def test_a_reversal_restores_files_folders_and_permissions(ledger, contents):
    root = ledger.journal.root
    commit(ledger)
    with ledger.store.transaction() as db:
        change = history.find(db, "c1")
    commit(ledger, change.reversal(root), "c2")
    assert contents(root) == BEFORE
    assert os.name == "nt" or (root / "Gone.md").stat().st_mode & 0o777 == 0o640


def test_a_carried_file_is_not_read_whole_and_moves_through_any_crash(ledger, monkeypatch, tmp_path, contents):
    root, film = ledger.journal.root, os.urandom(300_000)
    (root / "P/film.mp4").write_bytes(film)
    (root / "P").chmod(0o700)
    mark = disk.read(root / "P/film.mp4", carried=True)
    plan = Plan([*PLAN.steps, Step("P/film.mp4", "R/film.mp4", mark, mark, carried=True)], prune=["P"])
    ends = [BEFORE | {"P/film.mp4": film}, AFTER | {"R/film.mp4": film}]
    for image in crash_images(ledger, monkeypatch, tmp_path, plan):
        assert reopen(image).problems() == [] and contents(image / "vault") in ends
    assert len(mark) == 32 and ledger.store.path.stat().st_size < 100_000
    assert os.name == "nt" or (root / "R").stat().st_mode & 0o777 == 0o700
    with ledger.store.transaction() as db:
        change = history.find(db, "c1")
    (root / "R/film.mp4").write_bytes(film + b"more")
    assert change.changed_since(root) == ["R/film.mp4"]
    (root / "R/film.mp4").write_bytes(film)
    commit(ledger, change.reversal(root), "c2")
    assert contents(root) == ends[0]


@pytest.mark.parametrize("moment", ["stage", "exchange"])
@pytest.mark.parametrize(("saves", "right", "left_out"), [(1, b"[[R]]\n+", []), (3, b"[[P]]\n+++", ["Q.md"])])
def test_an_optional_edit_is_redone_on_a_save_or_left_out(
    ledger, monkeypatch, contents, moment, saves, right, left_out
):
    root, told, waiting = ledger.journal.root, [], [b"+"] * saves

    def relink():
        data = (root / "Q.md").read_bytes()
        return Step("Q.md", "Q.md", data, data.replace(b"P", b"R"), again=relink)

    def save(name, *arguments):
        if name == moment and root / "Q.md" in arguments and waiting and b"P" in (data := disk.read(root / "Q.md")):
            (root / "Q.md").write_bytes(data + waiting.pop())

    before_each_disk_step(monkeypatch, save)
    plan = Plan([relink() if step.path == "Q.md" else step for step in PLAN.steps], prune=["P"])
    ledger.journal.commit("c1", plan, caller="t", tool="t", on_amend=lambda db, paths: told.append(paths))
    assert (contents(root), told) == (AFTER | {"Q.md": right}, [left_out])
    with ledger.store.transaction() as db:
        reversal = history.find(db, "c1").reversal(root)
    commit(ledger, reversal, "c2")
    assert contents(root) == BEFORE | {"Q.md": b"[[P]]\n" + b"+" * saves}


def newer(file):
    with closing(sqlite3.connect(file)) as db:
        db.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.write_bytes(b""),
        lambda file: file.write_bytes(b"not a database" * 100),
        lambda file: file.write_bytes(file.read_bytes()[: file.stat().st_size // 2]),
        lambda file: file.write_bytes(file.read_bytes()[:-4096] + b"\xff" * 4096),
        newer,
    ],
)
def test_a_damaged_history_is_reported_and_kept_and_stops_writes_until_moved(ledger, tmp_path, contents, damage):
    commit(ledger, Plan([], make=["P"]), "c0")
    file = ledger.store.path
    damage(file)
    damaged, reopened = file.read_bytes(), reopen(tmp_path / "live")
    assert "history.sqlite cannot be used" in reopened.problems()[0]
    with pytest.raises(BrainError, match="move it away"):
        commit(reopened)
    assert (contents(ledger.journal.root), file.read_bytes()) == (BEFORE, damaged)

    file.rename(tmp_path / "moved")
    commit(reopened)
    assert (contents(ledger.journal.root), reopened.problems()) == (AFTER, [])


def test_history_grows_with_the_edit_not_the_note(ledger):
    text = os.urandom(100_000).hex("\n", 40).encode()
    (ledger.journal.root / "Log.md").write_bytes(text)
    for number in range(8):
        commit(ledger, Plan([Step("Log.md", "Log.md", text, text := text + b"\nentry")]), f"c{number}")
    assert ledger.store.path.stat().st_size < len(text) / 2


def test_a_full_history_refuses_a_change_but_not_an_undo(ledger, monkeypatch, contents):
    commit(ledger)
    monkeypatch.setattr(history, "MOST_BYTES", 1)
    with pytest.raises(BrainError, match="--forget-older-than"):
        commit(ledger, Plan([Step(None, "More.md", after=b"x")]), "c2")
    with ledger.store.transaction() as db:
        change = history.find(db, "c1")
    commit(ledger, change.reversal(ledger.journal.root), "c3")
    assert contents(ledger.journal.root) == BEFORE
