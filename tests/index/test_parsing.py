"""Child processes parse a large sync, and the index is the same as without them."""

import os
import sqlite3
import threading

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer import Index
from indexer.sync import parsing
from indexer.text.forms import other_forms
from indexer.text.tokens import AS_WRITTEN, SEPARATED, separated

TEMPLATE = """---
colour: red {number}
---
## How do you feel?

- [ ] See [[{number}]] in Köln

Remember to drink water.
Remember to stretch.
Remember to call home.
"""
FILES = {
    f"{folder}/{number}.md": TEMPLATE.format(number=number) for folder in ("Days", "Work") for number in range(22)
} | {"Days/binary.md": bytes(100), "Days/latin.md": "café".encode("latin-1"), "Days/photo.bin": b"x"}


@pytest.fixture
def in_small_batches(notes, monkeypatch):
    monkeypatch.setattr("indexer.sync.notes._FIRST_BATCH", 3)
    monkeypatch.setattr("indexer.sync.notes._LARGEST_BATCH", 10)
    monkeypatch.setattr(parsing, "core_count", lambda: 2)
    notes.write(FILES)
    return notes


def stored(notes, folder):
    """Index the vault afresh, and return a search's hits and the catalogue's rows, apart from the files' stamps."""
    notes.folder = notes.folder.with_name(folder)
    index = notes.open()
    hits = [(hit.path, round(hit.score, 4)) for hit in index.search("koeln stretching 7", mode="keyword")]
    with index.view() as view:
        entries = [(entry.id, entry.path, entry.chunk_keys, entry.problem, entry.revision) for entry in view.entries]
    notes.close()
    database = sqlite3.connect(notes.folder / "catalogue.sqlite")
    tables = ("documents", "links", "tasks", "properties", "lines")
    rows = [sorted(database.execute(f"SELECT * FROM {table}")) for table in tables]
    database.close()
    assert hits and all(rows)
    return hits, entries, rows


@pytest.mark.parametrize("mishap", ["none", "a child dies", "a note is saved meanwhile"])
def test_children_give_the_index_that_one_process_gives(in_small_batches, monkeypatch, mishap):
    notes = in_small_batches
    finish = parsing.Parsers.finish
    drafted = []

    def finish_and_count(parsers, drafts, spreads):
        if drafts and not drafted and mishap == "a child dies":
            parsers._children[1].kill()
        is_first = drafts and not drafted
        drafted.extend(drafts)
        yield from finish(parsers, drafts, spreads)
        if is_first and mishap == "a note is saved meanwhile":
            saved = notes.vault / min(path for path in parsers._offers if path[-4].isdigit())
            times = saved.stat()
            saved.write_text("Stretching in Köln")
            os.utime(saved, ns=(times.st_atime_ns, times.st_mtime_ns))

    children = set(psutil.Process().children())
    with monkeypatch.context() as patch:
        patch.setattr(parsing, "WORTH_CHILDREN", 1)
        patch.setattr(parsing.Parsers, "finish", finish_and_count)
        together = stored(notes, "together")

    assert len(drafted) >= (10 if mishap == "a child dies" else 40)
    assert set(psutil.Process().children()) <= children
    assert together == stored(notes, "alone")


def test_during_a_first_index_one_note_is_synced_at_once_and_a_second_whole_sync_waits(in_small_batches, monkeypatch):
    notes = in_small_batches
    start = parsing.Parsers.__init__
    started = []
    is_held = threading.Event()
    may_go_on = threading.Event()

    def start_and_hold(parsers, batches, *rest):
        start(parsers, batches, *rest)
        if batches:
            started.append(parsers)
        if started == [parsers]:
            is_held.set()
            may_go_on.wait(120)

    monkeypatch.setattr(parsing.Parsers, "__init__", start_and_hold)
    with Index(notes.vault, notes.folder, "none") as index:
        index.watch()
        assert is_held.wait(120)
        second = threading.Thread(target=index.sync)
        second.start()
        index.sync(["Work/7.md"])
        with index.view() as view:
            paths = [entry.path for entry in view.entries]
        may_go_on.set()
        second.join()

        assert paths == ["Work/7.md"]
        assert index.wait(120)
        assert (len(started), index.counts["added"]) == (1, len(FILES) - 1)


@given(st.lists(st.sampled_from([*"acZ9+#_- \n\x00é\u0301图🙂", " plain" * 6])).map("".join) | st.text())
def test_separated_text_has_the_words_that_the_pattern_finds(text):
    assert SEPARATED.analyze(separated(text)) == AS_WRITTEN.analyze(text)


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("Plain TEXT, with Title-Case and x86Y", ""),
        ("getItem", "get item"),
        ("(XMLFile::toJSON2)?", "file json to xml"),
        ("“caféMenuItem”—lastOne my_oldName", "cafe item last menu name old one"),
    ],
)
def test_a_word_in_camel_case_is_found_by_its_parts_whatever_stands_around_it(text, parts):
    assert sorted(other_forms(text, text.lower()).split()) == parts.split()
