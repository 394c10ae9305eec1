import errno
import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from indexer import Index
from indexer.attachments.texts import FileTexts
from indexer.base.errors import Damaged, Store
from indexer.stores.catalogue import Catalogue
from indexer.stores.errors import translated
from indexer.stores.vectors import VectorStore
from indexer.stores.words import Words
from indexer.sync import worker

pytestmark = pytest.mark.slow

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
        links = [source.path for _, source in view.graph.backlinks(view.get("In/b.md"))]
        return (
            [[(hit.path, hit.snippet, hit.matched) for hit in some] for some in hits],
            links,
            len(view.tasks.in_order),
        )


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

    assert notes.open().views.rebuilds == 1
    assert answers(notes) == right


def test_words_of_another_format_are_built_again(notes):
    right = built(notes)
    notes.close()
    meta = json.loads((notes.folder / "words/meta.json").read_text())
    meta["schema"].pop()
    (notes.folder / "words/meta.json").write_text(json.dumps(meta))

    assert notes.open().views.rebuilds == 1
    assert answers(notes) == right


def test_vectors_of_another_format_are_replaced(notes):
    right = built(notes, "mini")
    notes.close()
    table = next(notes.folder.glob("vectors/*/*.lance"))
    table.rename(table.with_stem("vectors-999"))

    notes.open("mini")

    # The snapshot answers, while the table is made again in the background.
    assert answers(notes) == right
    notes.eventually(lambda: list(table.parent.glob("*.lance")) == [table])


def test_a_lost_catalogue_costs_no_embedding(notes):
    right = built(notes, "mini")
    notes.close()
    (notes.folder / "catalogue.sqlite").unlink()

    assert notes.open("mini").counts["embedded"] == 0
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
    assert notes.open("mini").counts["embedded"] == 0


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
    notes.index.heal(Damaged(Store.WORDS, "a writer died of the full disk"))
    assert (answers(notes), notes.found("quince")) == (right, [])

    notes.write({"a.md": NOTES["a.md"], "d.md": None})
    notes.open() if restart else notes.sync()

    assert (answers(notes), notes.found("quince"), notes.index.views.rebuilds) == (right, [], 0)


def test_search_by_meaning_goes_on_while_nothing_can_be_stored(notes, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    built(notes, "mini")
    monkeypatch.setattr(VectorStore, "add", full)
    index = notes.index
    notes.write({"d.md": "Prune the roses"})
    index.sync()

    assert not index.wait(600)
    assert "Free some space" in index.backlog.error
    assert notes.found("baking bread", "semantic")[0] == "a.md"


def sqlite_error(code):
    error = sqlite3.OperationalError("in any language")
    error.sqlite_errorcode = code
    return error


@pytest.mark.parametrize(
    ("error", "raised"),
    [
        (sqlite_error(sqlite3.SQLITE_FULL), OSError),
        (sqlite_error(sqlite3.SQLITE_BUSY), OSError),
        (sqlite_error(sqlite3.SQLITE_IOERR_READ), OSError),
        (RuntimeError("IO error: Too many open files (os error 24)"), OSError),
        (RuntimeError("Auf dem Datenträger ist nicht genug Speicherplatz. (os error 112)"), OSError),
        (ValueError('IoError { io_error: Os { code: 13, kind: PermissionDenied, message: "" } }'), OSError),
        (PermissionError(errno.EACCES, "Keine Berechtigung"), PermissionError),
        (TypeError("a slip of ours"), TypeError),
        (MemoryError(), MemoryError),
        (sqlite_error(sqlite3.SQLITE_CORRUPT), Damaged),
        (sqlite_error(sqlite3.SQLITE_IOERR_SHORT_READ), Damaged),
        (RuntimeError("Not found: data.lance (os error 2)"), Damaged),
    ],
)
def test_a_fault_of_the_machine_or_of_ours_is_not_taken_for_damage(error, raised):
    with pytest.raises(raised), translated(Store.WORDS):
        raise error


FAILURES = [RuntimeError("Input/output error (os error 5)"), TypeError("a slip"), ValueError("unheard of")]


def fail_once(monkeypatch, owner, method, store, error):
    usual, left = getattr(owner, method), [error]

    def failing(*arguments, **options):
        with translated(store):
            if left:
                raise left.pop()
        return usual(*arguments, **options)

    monkeypatch.setattr(owner, method, failing)
    return left


@pytest.mark.parametrize("error", FAILURES)
@pytest.mark.parametrize("method", ["load", "add"])
def test_a_passing_failure_of_any_kind_deletes_no_vector(notes, monkeypatch, method, error):
    monkeypatch.setattr(worker, "RETRY_SECONDS", (0.01, 0.01))
    built(notes, "mini")
    notes.close()
    notes.write({"d.md": "Prune the roses"})
    next(notes.folder.glob("vectors/*/snapshot*")).unlink()
    left = fail_once(monkeypatch, VectorStore, method, Store.VECTORS, error)

    with Index(notes.vault, notes.folder, "mini") as index:
        index.sync()
        notes.eventually(index.wait)
        assert (left, index.counts["embedded"]) == ([], 1)


@pytest.mark.parametrize("error", FAILURES)
def test_a_passing_failure_of_any_kind_rebuilds_no_words(box, monkeypatch, error):
    box.write(NOTES)
    agent = box.agent()
    left = fail_once(monkeypatch, Words, "search", Store.WORDS, error)

    agent.call("search_notes", query="sourdough")

    assert (left, agent.found("sourdough"), agent.engine.index.views.rebuilds) == ([], ["a.md"], 0)


def test_repair_finds_one_wrong_byte_among_the_words(notes):
    right = built(notes)
    assert notes.index.repair() == []
    postings = max(notes.folder.glob("words/*.idx"), key=lambda file: file.stat().st_size)
    with postings.open("r+b") as file:
        first = file.read(1)[0]
        file.seek(0)
        file.write(bytes([first ^ 1]))

    assert "rebuilt" in notes.index.repair()[0]
    assert answers(notes) == right


def test_the_reading_of_attachments_outlasts_any_failure(notes, monkeypatch):
    monkeypatch.setattr(worker, "RETRY_SECONDS", (0.01, 0.01))
    notes.write({"bomb.txt": "quince", "later.txt": "medlar, at some length"})
    index = notes.open()
    fail_once(monkeypatch, FileTexts, "read", Store.WORDS, MemoryError())
    notes.write({"bomb.txt": "damson", "later.txt": "damson, at some length"})
    notes.sync()
    assert (notes.found("damson"), list(notes.problems())) == (["later.txt"], ["bomb.txt"])

    notes.write({"later.txt": "sloe, at some length"})
    with index._stores.changing:
        index.sync()
        left = fail_once(monkeypatch, Catalogue, "commit", Store.CATALOGUE, MemoryError())
    notes.eventually(index.wait)
    assert (left, notes.found("sloe")) == ([], ["later.txt"])


def test_a_sync_that_outlasts_closing_leaves_the_index_alone(notes):
    built(notes)
    closed = notes.index
    notes.close()
    notes.write({"New/d.md": "quince"})

    with pytest.raises(OSError, match="closed"):
        closed.sync()

    with Index(notes.vault, notes.folder, "none") as index:
        assert [hit.path for hit in index.search("sourdough")] == ["a.md"]
