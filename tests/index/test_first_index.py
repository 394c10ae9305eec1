"""While many chunks wait, every note first gets one vector for its opening."""

import threading

import pytest

from brain import Engine
from indexer.embedding.local import LocalEmbedder
from indexer.notes.opening import opening_of
from indexer.sync import backlog, vectors
from tests.index.conftest import Notes

FILLER = "\n\n## More\n\n" + "Then one thing followed another, as it does on most days. " * 15
NOTES = {
    "Bread.md": "Feed the sourdough starter with flour and water before baking a loaf. " * 5 + FILLER,
    "Bike.md": "Oil the bicycle chain and pump up both tyres. " * 7 + FILLER,
    "Private/Stars.md": "A telescope shows the moons of Jupiter. " * 8 + FILLER,
    "Short.md": "Prune the roses.",
}


class Model:
    """Records what the real model is given, and holds back whole chunks until `go` is set."""

    def __init__(self, monkeypatch):
        self.texts, self.go, self.held = [], threading.Event(), threading.Event()
        embed, close = LocalEmbedder.embed_passages, LocalEmbedder.close

        def embed_passages(embedder, texts):
            if max(map(len, texts)) > 300:
                self.held.set()
                self.go.wait(120)
            rows = embed(embedder, texts)
            self.texts += texts
            return rows

        monkeypatch.setattr(LocalEmbedder, "embed_passages", embed_passages)
        monkeypatch.setattr(LocalEmbedder, "close", lambda embedder: (close(embedder), self.go.set()))


@pytest.fixture
def model(box, monkeypatch):
    monkeypatch.setattr(backlog, "OPENINGS_FROM", 3)
    monkeypatch.setattr(vectors, "_IDLE_SECONDS", 0.01)
    box.write(NOTES)
    return Model(monkeypatch)


def engine_of(box):
    return Engine(box.vault, places=box.places, model="mini", watch=False)


def test_the_first_stage_makes_every_note_findable_by_meaning_and_says_what_is_left(box, model):
    box.rules({"Private": {"read": False}})
    with engine_of(box) as engine:
        report = engine.ask("reindex", first_stage=True)
        state, reply = engine.ask("status"), engine.call("search_notes", {"query": "cycling maintenance"})
        with engine.index.view() as view:
            assert not view.vectors.chunks(view.get("Bike.md")).any()

        assert (report["openings_embedded"], report["chunks_embedded"]) == (3, 1)
        assert (state["stage"], state["openings_pending"], state["chunks_pending"]) == ("passages", 0, 6)
        assert [reply["data"]["results"][0][key] for key in ("path", "matched")] == ["Bike.md", "meaning"]
        assert reply["coverage"] == {
            "state": "partial",
            "reason": "3 of 3 notes have vectors so far, 2 of them only for their opening.",
        }

        model.go.set()
        assert engine.ask("reindex")["chunks_embedded"] == 6
        assert engine.ask("status")["stage"] == "done"


def test_an_opening_does_not_outvote_words_from_deep_in_a_long_note(box, model):
    box.write({"Diary.md": "The weather was grey all week. " * 12 + FILLER * 12 + "\n\nI bought a new bicycle chain."})
    box.write({"Cycling.md": "Bicycle gears, sprockets and pedals for the keen cyclist. " * 6 + FILLER * 12})
    (box.vault / "Bike.md").unlink()
    with engine_of(box) as engine:
        engine.ask("reindex", first_stage=True)

        assert engine.index.search("bicycle chain", mode="semantic")[0].path == "Cycling.md"
        assert engine.index.search("bicycle chain")[0].path == "Diary.md"


def test_openings_outlast_a_restart_and_leave_no_trace_in_the_end(box, model, monkeypatch):
    with engine_of(box):
        assert model.held.wait(120)
    with engine_of(box) as engine:
        assert engine.index.wait(120)
        assert (engine.index.counts["openings"], engine.index.counts["embedded"]) == (0, 6)
        store = engine.index._stores.vectors.store
        with engine.index.view() as view:
            keys = view.vectors._chunks.keys()
        Notes.eventually(lambda: store.keys == keys)
        staged = engine.call("search_notes", {"query": "baking"})["data"]

        monkeypatch.setattr(backlog, "OPENINGS_FROM", 500)
        assert engine.ask("reindex", full=True)["openings_embedded"] == 0
        assert engine.call("search_notes", {"query": "baking"})["data"] == staged


def test_notes_whose_vectors_are_stored_need_no_opening(box, model):
    model.go.set()
    box.engine("mini")
    model.texts.clear()

    (box.vault / "All").mkdir()
    for name in ("Bread.md", "Bike.md", "Private"):
        (box.vault / name).rename(box.vault / "All" / name)
    box.sync()

    assert model.texts == []


@pytest.mark.parametrize(
    ("body", "opening"),
    [("few words", "few words"), ("seven77 " * 40, ("seven77 " * 20).strip()), ("東京" * 100, "東京" * 26 + "東")],
)
def test_an_opening_is_the_title_and_whole_words_of_about_one_size_in_any_script(body, opening):
    assert opening_of(f"Title\n{body}") == f"Title\n{opening}"
