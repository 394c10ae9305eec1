"""A resident index runs LanceDB in a child process, which leaves when it is idle."""

import psutil
import pytest

from indexer.base.child import Child
from indexer.stores import table_process, vectors
from indexer.stores.vectors import VectorStore
from indexer.sync import vectors as vector_sync

NOTES = {"a.md": "Feed the sourdough starter.", "b.md": "Oil the bicycle chain."}


def children():
    return [child for child in psutil.Process().children() if "indexer.stores.table_process" in child.cmdline()]


def suspended_child(module, job):
    child = Child(module, job)
    psutil.Process(child._process.pid).suspend()
    return child


def test_the_child_leaves_and_comes_back_and_no_vector_is_lost_with_it(notes):
    notes.write(NOTES)
    store = notes.open("mini", resident=True)._stores.vectors.store
    notes.eventually(lambda: not store.is_open)
    assert notes.found("cycling", "semantic")[0] == "b.md"

    notes.write({"c.md": "A telescope shows Jupiter."})
    assert notes.sync()["embedded"] == 1
    notes.eventually(lambda: len(store.keys) == 3)
    (child,) = children()
    child.kill()
    notes.eventually(lambda: not store.is_open)
    notes.write({"Kitchen/a.md": NOTES["a.md"]})
    assert notes.sync()["embedded"] == 0

    notes.close()
    assert not children()
    next(notes.folder.glob("vectors/*/snapshot*")).unlink()
    assert notes.open("mini").counts["embedded"] == 0


def test_saves_and_moves_are_found_by_meaning_while_the_child_starts(notes, monkeypatch):
    notes.write(NOTES)
    notes.open("mini")
    monkeypatch.setattr(table_process, "Child", suspended_child)
    store = notes.open("mini", resident=True)._stores.vectors.store

    notes.write({"c.md": "A telescope shows Jupiter."})
    notes.sync()
    notes.eventually(children)
    notes.write({"d.md": "Prune the roses in March.", "b.md": None, "Garage/b.md": NOTES["b.md"]})

    assert notes.sync()["embedded"] == 1
    assert [notes.found(query, "semantic")[0] for query in ("flowers", "cycling")] == ["d.md", "Garage/b.md"]
    children()[0].resume()
    notes.eventually(lambda: len(store.keys) == 4)


def test_a_child_that_is_still_starting_ends_with_the_index_and_loses_no_vector(notes, monkeypatch):
    notes.write(NOTES)
    notes.open("mini")
    monkeypatch.setattr(table_process, "Child", suspended_child)
    notes.open("mini", resident=True)
    notes.write({"c.md": "A telescope shows Jupiter."})
    notes.sync()
    notes.eventually(children)

    notes.close()

    assert not children()
    assert notes.open("mini").counts["embedded"] == 0


def test_a_child_that_is_killed_at_work_is_replaced_and_nobody_is_told_to_act(notes, monkeypatch):
    add = VectorStore.add

    def add_after_a_kill(store, keys, rows):
        monkeypatch.setattr(VectorStore, "add", add)
        store._table._child.kill()
        add(store, keys, rows)

    explained = []
    monkeypatch.setattr(vector_sync, "_explain", explained.append)
    monkeypatch.setattr(VectorStore, "add", add_after_a_kill)
    notes.write(NOTES)
    store = notes.open("mini", resident=True)._stores.vectors.store

    notes.eventually(lambda: len(store.keys) == 2)
    assert VectorStore.add is add
    assert not explained


def test_a_child_that_keeps_ending_is_named_as_the_cause(notes, monkeypatch):
    def killed_child(module, job):
        child = suspended_child(module, job)
        child.kill()
        return child

    notes.write(NOTES)
    notes.open("mini")
    monkeypatch.setattr(table_process, "Child", killed_child)
    index = notes.open("mini", resident=True)
    notes.write({"c.md": "A telescope shows Jupiter."})
    index.sync()

    notes.eventually(lambda: index.backlog.error)
    assert "LanceDB's process ended" in index.backlog.error
    assert "space" not in index.backlog.error
    assert notes.found("cycling", "semantic")[0] == "b.md"


def test_damage_that_the_child_finds_is_healed(notes):
    notes.write(NOTES)
    notes.open("mini")
    notes.close()
    next(notes.folder.glob("vectors/*/*.lance/data/*")).write_bytes(b"")
    notes.write({"c.md": "A telescope shows Jupiter."})

    index = notes.open("mini", resident=True)

    notes.eventually(lambda: len(index._stores.vectors.store.keys) == 3)
    assert index.counts["embedded"] == 1


@pytest.mark.filterwarnings(r"ignore:optimize\(cleanup_older_than")  # pytest undoes the module's own filter.
def test_a_table_with_an_index_is_searched_without_a_child(notes, monkeypatch):
    monkeypatch.setattr(vectors, "EXACT_LIMIT", 1)
    notes.write(NOTES)
    held = notes.open("mini", resident=True)._stores.vectors

    notes.eventually(lambda: held.store.indexed)

    assert not children()
    assert set(held.store.nearest(held.embedder.embed_query("cycling"), 2).tolist()) == held.store.keys
