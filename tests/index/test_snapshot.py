"""A start takes the vectors from a snapshot, and turns to LanceDB only when it must."""

import shutil

import pytest

NOTES = {"a.md": "Feed the sourdough starter.", "b.md": "Oil the bicycle chain.\n\n- [ ] Pump the tyres\n"}


@pytest.fixture
def closed(notes):
    notes.write(NOTES)
    notes.open("mini")
    notes.close()
    return notes


def store_of(notes):
    return notes.index._stores.vectors.store


def test_an_unchanged_vault_is_searched_by_meaning_without_opening_lancedb(closed):
    closed.open("mini")

    assert closed.found("cycling", "semantic")[0] == "b.md"
    assert (store_of(closed).is_open, closed.index.counts["embedded"]) == (False, 0)


def test_what_is_embedded_before_lancedb_is_open_reaches_it(closed):
    closed.write({"c.md": "A telescope shows Jupiter."})

    assert closed.open("mini").counts["embedded"] == 1
    closed.eventually(lambda: len(store_of(closed).keys) == 4)
    closed.close()
    next(closed.folder.glob("vectors/*/snapshot*")).unlink()
    assert closed.open("mini").counts["embedded"] == 0


def test_a_note_that_moves_after_a_start_embeds_nothing(closed):
    closed.open("mini")

    closed.write({"b.md": None, "Garage/b.md": NOTES["b.md"]})

    assert closed.sync()["embedded"] == 0


def test_an_old_snapshot_as_after_a_crash_is_made_up_for_from_lancedb(closed, tmp_path):
    snapshot = next(closed.folder.glob("vectors/*/snapshot*"))
    shutil.copy(snapshot, tmp_path / "old")
    closed.write({f"{number}.md": f"Note {number}" for number in range(20)})
    closed.open("mini")
    closed.eventually(lambda: len(store_of(closed).keys) == 23)
    closed.close()
    shutil.copy(tmp_path / "old", snapshot)

    assert closed.open("mini").counts["embedded"] == 0


def test_a_vault_that_outgrows_snapshots_leaves_none(closed, monkeypatch):
    monkeypatch.setattr("indexer.stores.snapshot.MOST_ROWS", 3)
    closed.write({"c.md": "A telescope shows Jupiter."})
    closed.open("mini")
    closed.close()

    assert not list(closed.folder.glob("vectors/*/snapshot*"))


def test_damage_behind_a_snapshot_heals_once_lancedb_is_needed(closed):
    for file in closed.folder.glob("vectors/*/*.lance/data/*"):
        file.write_bytes(b"")
    closed.open("mini")

    closed.write({"c.md": "A telescope shows Jupiter."})
    closed.sync()

    closed.eventually(lambda: (vectors := closed.index._stores.vectors) and len(vectors.store.keys) == 4)
    assert closed.index.wait(60) and closed.found("cycling", "semantic")[0] == "b.md"
    assert closed.index.counts["embedded"] == 1


def test_a_repair_fills_a_damaged_table_from_the_snapshot(closed):
    min(closed.folder.glob("vectors/*/*.lance/_versions/*.manifest")).write_bytes(b"")
    closed.open("mini").repair()

    closed.eventually(lambda: (vectors := closed.index._stores.vectors) and vectors.store.is_open)
    closed.eventually(lambda: len(store_of(closed).keys) == 3)
    assert closed.index.counts["embedded"] == 0
