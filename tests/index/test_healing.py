import errno
import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from indexer import Index
from indexer.base.errors import Damaged
from indexer.stores.catalogue import Catalogue
from indexer.stores.errors import translated
from indexer.stores.vectors import VectorStore

NOTES = {"a.md": "Feed the sourdough on Fridays. [[b]]", "In/b.md": "- [ ] Oil the bicycle chain", "c.md": "Old words"}
HARMS = {
    "cut short": lambda file: os.truncate(file, file.stat().st_size // 2),
    "emptied": lambda file: file.write_bytes(b""),
    "overwritten": lambda file: file.write_bytes(b"\xa5" * file.stat().st_size),
    "removed": lambda file: file.unlink(),
}


def answers(notes):
    hits = [notes.index.search(query) for query in ("sourdough", "bicycle chain", "words", "baking bread")]
    with notes.index.view() as view:
        links = [source.path for _, source in view.backlinks(view.get("In/b.md"))]
        return [[(hit.path, hit.snippet, hit.matched) for hit in some] for some in hits], links, len(view.tasks)


def built(notes, model="none"):
    """The answers of an index that has seen an edit, and so has every kind of file."""
    notes.write(NOTES)
    notes.open(model)
    notes.write({"c.md": "New words"})
    notes.sync()
    return answers(notes)


def change_catalogue(notes, statement):
    notes.close()
    with closing(sqlite3.connect(notes.folder / "catalogue.sqlite")) as database, database:
        database.execute(statement)


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize(("model", "pattern"), [("none", "**/*"), ("mini", "vectors/**/*")])
def test_each_kind_of_index_file_heals_when_harmed(notes, tmp_path, harm, model, pattern):
    right = built(notes, model)
    notes.close()
    shutil.copytree(notes.folder, tmp_path / "sound")
    files = {file.suffix: file for file in sorted(notes.folder.glob(pattern)) if file.is_file()}
    assert len(files) >= 3

    for file in files.values():
        shutil.rmtree(notes.folder)
        shutil.copytree(tmp_path / "sound", notes.folder)
        HARMS[harm](file)
        notes.open(model)
        assert answers(notes) == right, file.name
        notes.close()


@pytest.mark.parametrize(
    "statement",
    [
        "PRAGMA user_version = 999",
        "DELETE FROM facts",
        "UPDATE facts SET value = '{'",
        "UPDATE facts SET value = '7'",
        "UPDATE entries SET entry = '[1]'",
        "DROP TABLE entries",
    ],
)
def test_a_catalogue_of_another_format_is_built_again(notes, statement):
    right = built(notes)
    change_catalogue(notes, statement)

    assert notes.open().stores.rebuilds == 1
    assert answers(notes) == right


def test_words_of_another_format_are_built_again(notes):
    right = built(notes)
    notes.close()
    meta = json.loads((notes.folder / "words/meta.json").read_text())
    meta["schema"].pop()
    (notes.folder / "words/meta.json").write_text(json.dumps(meta))

    assert notes.open().stores.rebuilds == 1
    assert answers(notes) == right


def test_vectors_of_another_format_are_replaced(notes):
    right = built(notes, "mini")
    notes.close()
    table = next(notes.folder.glob("vectors/*/*.lance"))
    table.rename(table.with_stem("vectors-999"))

    notes.open("mini")

    assert (answers(notes), list(table.parent.glob("*.lance"))) == (right, [table])


def test_a_lost_catalogue_costs_no_embedding(notes):
    right = built(notes, "mini")
    notes.close()
    (notes.folder / "catalogue.sqlite").unlink()

    assert notes.open("mini").stores.counts["embedded"] == 0
    assert answers(notes) == right


def test_damage_that_only_the_embedding_meets_heals_too(notes):
    right = built(notes, "mini")
    change_catalogue(notes, "DELETE FROM documents")
    shutil.rmtree(notes.folder / "vectors")

    notes.open("mini")

    assert answers(notes) == right


def test_an_index_folder_that_is_cleared_while_open_heals(notes):
    built(notes, "mini")
    shutil.rmtree(notes.folder)
    notes.write({"d.md": "Prune the roses"})

    notes.sync()

    assert notes.found("gardening flowers", "semantic")[0] == "d.md"
    assert notes.open("mini").stores.counts["embedded"] == 0


@pytest.mark.parametrize("restart", [False, True])
def test_a_failure_between_the_words_and_the_catalogue_shows_nothing_by_halves(notes, monkeypatch, restart):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    right = built(notes)
    notes.write({"a.md": "quince", "d.md": "quince"})
    with monkeypatch.context() as patch, pytest.raises(OSError, match="space"):
        patch.setattr(Catalogue, "commit", full)
        notes.index.sync()
    assert (answers(notes), notes.found("quince")) == (right, [])

    notes.write({"a.md": NOTES["a.md"], "d.md": None})
    notes.open() if restart else notes.sync()

    assert (answers(notes), notes.found("quince"), notes.index.stores.rebuilds) == (right, [], 0)


def test_search_by_meaning_goes_on_while_nothing_can_be_stored(notes, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    built(notes, "mini")
    monkeypatch.setattr(VectorStore, "add", full)
    index = notes.open("mini")
    notes.write({"d.md": "Prune the roses"})
    index.sync()

    assert not index.wait(600)
    assert "Free some space" in index.backlog.error
    assert notes.found("baking bread", "semantic")[0] == "a.md"


@pytest.mark.parametrize(
    ("message", "raised"),
    [
        ("database or disk is full", OSError),
        ("IO error: Too many open files (os error 24)", OSError),
        ("Read-only file system (os error 30)", OSError),
        ("database is locked", OSError),
        ("database disk image is malformed", Damaged),
        ("disk I/O error", Damaged),  # SQLite's words for a file that was cut short while open
    ],
)
def test_a_fault_of_the_machine_is_not_taken_for_damage(message, raised):
    with pytest.raises(raised), translated("store"):
        raise RuntimeError(message)


def test_a_sync_that_outlasts_closing_leaves_the_index_alone(notes):
    built(notes)
    closed = notes.index
    notes.close()
    notes.write({"New/d.md": "quince"})

    with pytest.raises(OSError, match="closed"):
        closed.sync()

    with Index(notes.vault, notes.folder, "none") as index:
        assert [hit.path for hit in index.search("sourdough")] == ["a.md"]
