"""An edit or a move asks for few new vectors, and later saves are embedded first."""

import os
import random
import time
from array import array
from itertools import pairwise

import pytest

from indexer.notes.chunk import CHUNK_BYTES
from indexer.sync.backlog import Backlog

ENTRIES = {
    "lines": "- Day {day}: weight {amount} kg, slept well, walked to the market\n",
    "sections": "## Day {day}\n\nWeight {amount} kg, slept well, walked to the market.\n\n",
    "rows": "| {day} | {amount} | slept well | walked to the market |\r\n",
    "sentences": "第{day}天体重{amount}公斤，睡得很好，走去了市场。",
}


def entries_of(kind, days):
    draw = random.Random(1)
    return [ENTRIES[kind].format(day=day, amount=draw.randint(700, 800)) for day in range(days)]


def saved(notes, files, path="Log.md"):
    """The keys and the spans of the note's chunks after the files are written."""
    notes.write(files)
    notes.sync()
    with notes.index.view() as view:
        entry = next(entry for entry in view.entries if entry.path == path)
        return set(array("q", entry.chunk_keys)), view.document(entry).spans


@pytest.mark.parametrize("kind", ENTRIES)
def test_each_edit_of_a_long_log_changes_few_chunks_and_leaves_no_scraps(notes, kind):
    entries = entries_of(kind, 440)
    log = entries[40:]
    notes.open()
    keys, _ = saved(notes, {"Log.md": "".join(log)})
    assert len(keys) > 18

    for number, entry in enumerate(entries[:40]):
        if number % 8 == 7:
            del log[100]
        else:
            log.insert(200 if number % 8 == 6 else 0, entry)
        before = keys
        keys, spans = saved(notes, {"Log.md": "".join(log)})
        assert len(keys - before) <= 5

    text = "".join(log)
    assert (spans[0][0], spans[-1][1]) == (0, len(text))
    assert all(first[1] == second[0] for first, second in pairwise(spans))
    assert 0.75 * CHUNK_BYTES < len(text.encode()) / len(spans) < 1.25 * CHUNK_BYTES


def test_kept_cuts_outlast_a_move_and_a_forced_reindex(notes):
    entries = entries_of("lines", 400)
    notes.open()
    saved(notes, {"Log.md": "".join(entries[1:])})
    keys, _ = saved(notes, {"Log.md": "".join(entries)})

    assert saved(notes, {"Log.md": None, "Health/Log.md": "".join(entries)}, "Health/Log.md")[0] == keys
    notes.index.sync(force=True)
    assert saved(notes, {}, "Health/Log.md")[0] == keys
    assert saved(notes, {"Other/Log.md": "".join(entries)}, "Other/Log.md")[0] != keys


def test_the_chunks_at_kept_cuts_are_embedded(notes):
    entries = entries_of("lines", 130)
    notes.write({"Log.md": "".join(entries)})
    notes.open("mini")

    notes.write({"Log.md": "".join(["- The puppy had her rabies injection at the vet's today, at last\n", *entries])})

    assert 1 <= notes.sync()["embedded"] <= 3


def test_a_note_of_properties_and_a_title_alone_is_embedded_like_any_other(notes):
    notes.write({"Dune.md": "---\nauthor: Herbert\n---\n# Dune\n"})

    assert notes.open("mini").wait(60)


def test_a_save_goes_ahead_of_a_note_that_is_dated_in_the_future(notes):
    notes.write({"future.md": "Tomorrow", "old.md": "Yesterday"})
    os.utime(notes.vault / "future.md", (time.time() + 3600,) * 2)
    os.utime(notes.vault / "old.md", (time.time() - 3600,) * 2)
    stores = notes.open()._stores
    backlog = Backlog(stores, lambda path: True)

    def order():
        return [entry.path for entry in backlog._oldest_first(list(stores.entries.by_path.values()))]

    assert order() == ["old.md", "future.md"]
    notes.write({"fresh.md": "Today"})
    os.utime(notes.vault / "fresh.md", ns=(time.time_ns(),) * 2)
    notes.sync()
    assert order() == ["old.md", "future.md", "fresh.md"]
