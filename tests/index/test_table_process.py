"""A resident index runs LanceDB in a child process, which leaves when it is idle."""

import psutil

from indexer.stores import vectors

NOTES = {"a.md": "Feed the sourdough starter.", "b.md": "Oil the bicycle chain."}


def children():
    return [child for child in psutil.Process().children() if "indexer.stores.table_process" in child.cmdline()]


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
    notes.write({"a.md": None, "Kitchen/a.md": NOTES["a.md"]})
    assert notes.sync()["embedded"] == 0

    notes.close()
    assert not children()
    next(notes.folder.glob("vectors/*/snapshot*")).unlink()
    assert notes.open("mini").counts["embedded"] == 0


def test_damage_that_the_child_finds_is_healed(notes):
    notes.write(NOTES)
    notes.open("mini")
    notes.close()
    next(notes.folder.glob("vectors/*/*.lance/data/*")).write_bytes(b"")
    notes.write({"c.md": "A telescope shows Jupiter."})

    index = notes.open("mini", resident=True)

    notes.eventually(lambda: len(index._stores.vectors.store.keys) == 3)
    assert index.counts["embedded"] == 1


def test_a_table_with_an_index_is_searched_without_a_child(notes, monkeypatch):
    monkeypatch.setattr(vectors, "EXACT_LIMIT", 1)
    notes.write(NOTES)
    held = notes.open("mini", resident=True)._stores.vectors

    notes.eventually(lambda: held.store.indexed)

    assert not children()
    assert set(held.store.nearest(held.embedder.embed_query("cycling"), 2).tolist()) == held.store.keys
