import errno
import os
import shutil
import sys
import time

import pytest

from indexer import describe
from indexer.base import limits
from indexer.base.errors import VaultAway
from indexer.embedding.base import ModelSettings
from indexer.sync import notes as sync
from indexer.sync import upkeep
from indexer.sync import vectors as backlog
from indexer.sync.model_choice import choose_model

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such names.")
LATIN = os.fsdecode(b"caf\xe9.md")
ENGLISH = "The bread is in the oven, and we will have it with the soup when they come home from the market."
GERMAN = "Das Brot ist im Ofen, und wir essen es mit der Suppe, wenn sie von dem Markt nach Hause kommen."


def test_added_changed_and_removed_notes_are_counted_and_searched(notes):
    notes.write({"a.md": "quince", "b.md": "medlar"})
    notes.open()
    notes.write({"a.md": "damson", "b.md": None, "c.md": "medlar"})

    counts = notes.sync()

    assert [counts[name] for name in ("added", "changed", "removed")] == [1, 1, 1]
    assert [notes.found(word) for word in ("quince", "damson", "medlar")] == [[], ["a.md"], ["c.md"]]


def test_a_note_that_cannot_be_cut_into_chunks_keeps_its_name_and_stops_no_other(notes, monkeypatch):
    def chunk(note, usual=describe.chunk):
        if "explode" in note.text:
            raise ValueError("a fault of ours")
        return usual(note)

    monkeypatch.setattr(describe, "chunk", chunk)
    notes.write({"medlar.md": "explode", "good.md": "quince"})

    index = notes.open()

    assert [notes.found(word) for word in ("quince", "medlar", "explode")] == [["good.md"], ["medlar.md"], []]
    with index.view() as view:
        assert [entry.path for entry in view.troubled] == ["medlar.md"]


def test_one_bad_note_never_stops_the_rest(notes, monkeypatch):
    def parse(path, text, *rest, usual=describe.parse):
        if "explode" in text:
            raise BaseException("a panic in the parser")
        return usual(path, text, *rest)

    monkeypatch.setattr(describe, "parse", parse)
    monkeypatch.setattr(limits, "NOTE_BYTES", 50_000)
    bad = {
        "binary.md": bytes(range(256)) * 64,
        "yaml.md": "---\na: [unclosed\n---\nmedlar",
        "cut.md": "medlar".encode("utf-16") + b"\x00",
        "large.md": "word " * 20_000,
        "panic.md": "explode",
    }
    notes.write(bad | {"good.md": "quince", "empty.md": "", "folder.md/inner.md": "quince"})
    os.mkfifo(notes.vault / "pipe.md")

    notes.open()

    assert sorted(notes.found("quince")) == ["folder.md/inner.md", "good.md"]
    assert sorted(notes.found("medlar")) == ["yaml.md"]
    assert notes.problems().keys() == bad.keys()
    notes.write(dict.fromkeys(bad, "mended"))
    notes.sync()
    assert (notes.problems(), set(notes.found("mended"))) == ({}, bad.keys())


def test_a_note_that_cannot_be_read_for_now_keeps_its_words_and_is_tried_again(notes, monkeypatch):
    def evicted(location):
        raise OSError(errno.EIO, "Input/output error")

    notes.write({"a.md": "quince"})
    notes.open()
    notes.write({"a.md": "medlar"})
    with monkeypatch.context() as patch:
        patch.setattr(sync, "read_file", evicted)
        notes.sync()
    assert notes.found("quince") == ["a.md"]
    assert "cannot be read" in notes.problems()["a.md"]

    notes.sync()

    assert (notes.found("medlar"), notes.problems()) == (["a.md"], {})


@on_linux
def test_any_file_name_is_kept_as_it_is_spelled_and_can_be_removed(notes):
    names = ["🍞.md", "it's & [so].md", 'Q: "why"?.md', "a\nb.md", " a .md", "A.md", "a.md", "a.MD", "100%_\\.md"]
    names += ["e\u0301.md", "\u00e9.md", "x" * 252 + ".md"]
    notes.write(dict.fromkeys(names, "quince"))
    notes.open()
    assert {hit.path for hit in notes.index.search("quince", limit=50)} == set(names)

    notes.write(dict.fromkeys(names[::2]))
    notes.sync(*names)

    assert {hit.path for hit in notes.index.search("quince", limit=50)} == set(names[1::2])


@on_linux
def test_a_name_that_is_not_utf8_is_followed_through_edits_and_its_correction(notes):
    notes.write({LATIN: "espresso", f"{LATIN[:-3]}/in.md": "lungo"})
    notes.open()
    assert (notes.found("espresso"), notes.found("lungo")) == (["café.md"], ["café/in.md"])

    notes.write({LATIN: "ristretto"})
    notes.sync("café.md", "café/in.md")
    assert (notes.found("ristretto"), notes.found("lungo")) == (["café.md"], ["café/in.md"])

    (notes.vault / LATIN).rename(notes.vault / "café.md")
    notes.sync()
    assert notes.found("ristretto") == ["café.md"]


@on_linux
def test_of_two_names_that_read_alike_the_valid_one_is_indexed_and_the_other_reported(notes):
    notes.write({LATIN: "espresso", "café.md": "ristretto"})
    notes.open()

    assert (notes.found("ristretto"), notes.found("espresso")) == (["café.md"], [])
    assert "rename" in notes.problems()["café.md"]


def test_brainignore_hides_and_shows_notes_from_the_next_sync_of_anything(notes):
    notes.write(dict.fromkeys(["a.md", "Drafts/b.md", "Log/c.md", "Log/keep.md"], "quince"))
    notes.open()

    notes.write({".brainignore": "[z-a]\r\ndrafts/\r\nLog/*\r\n!keep.md\r\n"})
    notes.sync("a.md")
    assert set(notes.found("quince")) == {"a.md", "Log/keep.md"}
    assert "Line 1" in notes.problems()[".brainignore"]

    notes.write({".brainignore": ""})
    notes.sync("a.md")
    assert len(notes.found("quince")) == 4


def test_a_folder_ignored_while_a_long_sync_runs_stays_out(notes):
    notes.open()
    notes.write({f"Drafts/{number}.md": "quince" for number in range(250)})

    def ignore_after_the_first_batch():
        notes.index.listeners.remove(ignore_after_the_first_batch)
        notes.write({".brainignore": "Drafts/"})
        notes.index.sync()

    notes.index.listeners.append(ignore_after_the_first_batch)
    notes.sync()

    assert notes.paths() == set()


def test_dot_folders_and_symlinks_are_not_indexed_even_when_named(notes, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/secret.md").write_text("quince")
    notes.write(dict.fromkeys(["In/a.md", ".trash/b.md", "In/.c.md"], "quince"))
    links = {"out": tmp_path / "outside", "out.md": tmp_path / "outside/secret.md", "twin": "In", "loop": "."}
    for name, target in (links | {"broken.md": "nowhere.md"}).items():
        (notes.vault / name).symlink_to(target)

    notes.open()
    notes.sync("out/secret.md", "out.md", "twin/a.md", ".trash/b.md", "In/.c.md")

    assert notes.found("quince") == ["In/a.md"]
    assert notes.problems().keys() == {"out", "out.md"}


def test_a_vault_behind_a_symlink_and_below_a_dot_folder_is_indexed(notes, tmp_path):
    notes.write({"a.md": "quince"})
    (tmp_path / ".hidden").mkdir()
    notes.vault.symlink_to(notes.vault.rename(tmp_path / ".hidden/real"))

    notes.open()

    assert notes.found("quince") == ["a.md"]


def test_an_unchanged_vault_is_not_read_again_and_nothing_is_written_into_it(notes):
    notes.write({"a.md": "quince", "In/b.md": "medlar"})
    time.sleep(0.02)  # A note read within the clock's step of its saving is rightly read once more.
    notes.open()

    assert not notes.sync()
    assert not notes.open().counts
    assert notes.found("medlar") == ["In/b.md"]
    assert sorted(file.name for file in notes.vault.rglob("*")) == ["In", "a.md", "b.md"]


def test_an_edit_that_keeps_the_size_and_the_mtime_is_seen(notes):
    notes.write({"a.md": "quince"})
    status = (notes.vault / "a.md").stat()
    notes.open()
    notes.write({"a.md": "medlar"})
    os.utime(notes.vault / "a.md", ns=(status.st_atime_ns, status.st_mtime_ns))

    notes.sync()

    assert notes.found("medlar") == ["a.md"]


def test_a_move_embeds_nothing_and_an_edit_only_the_chunks_that_it_touches(notes):
    sections = "".join(f"## Part {number}\n\n{ENGLISH * 7}\n\n" for number in range(4))
    notes.write({"Old/a.md": f"# Supper\n\n{sections}"})
    assert notes.open("mini").counts["embedded"] == 4

    (notes.vault / "Old").rename(notes.vault / "New")
    assert notes.sync()["embedded"] == 0
    (notes.vault / "New/a.md").rename(notes.vault / "b.md")
    assert notes.sync()["embedded"] == 0
    notes.write({"b.md": f"# Supper\n\n{sections}".replace("Part 2\n\n", "Part 2\n\nMind the cat. ")})
    assert notes.sync()["embedded"] == 1

    assert notes.open("mini").counts["embedded"] == 0
    assert notes.found("baking a loaf for dinner", "semantic") == ["b.md"]


def test_auto_follows_the_languages_of_the_vault_without_wavering(notes):
    notes.write({f"{number}.md": ENGLISH for number in range(18)})
    stores = notes.open()._stores

    def choice(german):
        shutil.rmtree(notes.vault / "de", ignore_errors=True)
        notes.write({f"de/{number}.md": GERMAN for number in range(german)})
        notes.sync()
        model = choose_model(
            ModelSettings("auto"), stores.entries.languages, stores.catalogue.fact("model"), all_read=True
        )
        stores.catalogue.remember("model", model)
        return model

    assert [choice(german) for german in (0, 1, 2, 1, 0)] == [
        *("english", "english", "multilingual", "multilingual", "english")
    ]
    notes.write({f"more/{number}.md": ENGLISH for number in range(77)})
    assert [choice(german) for german in (3, 5, 3, 1)] == ["english", "multilingual", "multilingual", "english"]


@pytest.mark.parametrize("mount_point", [False, True])
def test_a_vault_that_is_away_keeps_its_index(notes, tmp_path, mount_point):
    notes.write({"a.md": "quince"})
    notes.open()
    notes.vault.rename(tmp_path / "away")
    if mount_point:
        notes.vault.mkdir()

    for places in ([""], ["a.md"]):
        with pytest.raises(VaultAway):
            notes.index.sync(places)

    assert notes.found("quince") == ["a.md"]


def test_starting_afresh_is_refused_without_a_folder_and_accepts_an_empty_one(notes, tmp_path):
    notes.write({"a.md": "quince"})
    notes.open()
    notes.vault.rename(tmp_path / "away")
    with pytest.raises(VaultAway):
        notes.index.rebuild()
    assert notes.paths() == {"a.md"}

    notes.vault.mkdir()
    notes.index.rebuild()

    assert notes.paths() == set()


def test_unused_vectors_are_dropped_but_not_while_the_vault_is_empty(notes, monkeypatch):
    monkeypatch.setattr(backlog, "_SPARE_VECTORS", 0)
    monkeypatch.setattr(backlog, "_SPARE_SECONDS", 0)
    texts = {f"{number}.md": f"Note number {number}" for number in range(8)}
    notes.write(texts)
    store = notes.open("mini")._stores.vectors.store

    notes.write(dict.fromkeys(texts))
    notes.sync()
    time.sleep(0.1)
    notes.write(texts)
    assert notes.sync()["embedded"] == 0

    notes.write(dict.fromkeys(list(texts)[1:]))
    notes.sync()
    notes.eventually(lambda: len(store.keys) == 1)
    assert notes.open("mini").counts["embedded"] == 0


def test_a_note_that_is_not_unicode_is_named_with_the_encoding_it_was_read_as(notes):
    notes.write({"old.md": "Café".encode("cp1252"), "stray.md": "Café in Zürich".encode() + b"\x92"})
    notes.write({"wide.md": "Café".encode("utf-16"), "plain.md": "Café"})

    notes.open()

    problems = notes.problems()
    assert {path: "windows-1252" in why for path, why in problems.items()} == {"old.md": True, "stray.md": True}
    assert ("stray" in problems["stray.md"], "stray" in problems["old.md"]) == (True, False)
    assert sorted(notes.found("cafe")) == ["old.md", "plain.md", "stray.md", "wide.md"]


def test_a_place_is_indexed_once_however_it_is_spelt(notes):
    notes.write({"K/a.md": "quince"})
    index = notes.open()
    index.sync(["K/", "./K/a.md", "K//a.md", str(index.root / "K/a.md")])
    assert notes.paths() == {"K/a.md"}
    with pytest.raises(ValueError, match="subpath"):
        index.sync(["../elsewhere"])


def test_a_journal_of_the_year_one_stops_nothing(notes):
    notes.write({"logseq/config.edn": "{}", "journals/0001_01_01.md": "- medlar", "pages/a.md": "- quince"})
    notes.open()
    assert notes.found("quince") + notes.found("medlar") == ["pages/a.md", "journals/0001_01_01.md"]


@pytest.mark.parametrize("count", [110, 140])
def test_a_refresh_of_the_words_leaves_no_other_due(notes, monkeypatch, count):
    monkeypatch.setattr(upkeep, "_REWORDED_AT_ONCE", 10)
    notes.write({f"{number}.md": f"quince {number}" for number in range(count)})
    notes.open()
    notes.write({f"{number}.md": f"a medlar {number}" for number in range(30)})
    notes.sync()

    notes.index.refresh_words(0.02)

    assert notes.index._stores.words.dead_share() <= 0.02
    assert notes.found("medlar 7")[0] == "7.md"
