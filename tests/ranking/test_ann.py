"""Past a size, LanceDB's index picks the candidates."""

from indexer import Filters, Index
from indexer.ranking.similar.examples import copy_of
from indexer.ranking.similar.search import search_like
from indexer.stores import vectors
from indexer.sync import vectors as vector_sync
from indexer.view import vectors as vector_view
from indexer.view.lease import Lease
from tests.index.conftest import Notes

SUBJECTS = ["rye bread", "telescopes", "tax returns", "herons", "violins", "glaciers", "chess openings", "tulips"]


def test_the_index_finds_what_the_exact_search_does_and_only_within_the_view(box, monkeypatch):
    box.write(
        {f"{kind}/{name} {n}.md": f"On {name}, part {n}." for kind in "AB" for name in SUBJECTS for n in range(20)}
    )
    box.write({"C/Bird.md": "A tall grey wader fishes in the reeds.", "C/Tax.md": "The accountant's invoice."})
    monkeypatch.setattr(vector_sync, "_IDLE_SECONDS", 0.01)
    monkeypatch.setattr(vector_view, "_ANN_CANDIDATES", 40)
    asked, nearest = [], vectors.VectorStore.nearest
    monkeypatch.setattr(vectors.VectorStore, "nearest", lambda *given: asked.append(nearest(*given)) or asked[-1])

    def found(query, *scope):
        return [hit.path for hit in index.search(query, mode="semantic", filters=Filters(scope), limit=5)]

    def most_like(path):
        with Lease(index.views) as lease:
            with lease.copying() as view:
                example = copy_of(view, view.get(path))
            return next(search_like(lease, [example], Filters()).ranking()).entry.path

    with Index(box.vault, box.home / "index", "mini") as index:
        index.sync()
        assert index.wait(600)
        questions = [("baking a loaf",), ("looking at the stars", "B"), ("water birds", "C")]
        exact = [found(*question) for question in questions]
        assert asked == []

        monkeypatch.setattr(vectors, "EXACT_LIMIT", 1)
        Notes.eventually(lambda: index._stores.vectors.store.indexed)

        assert [found(*question) for question in questions] == exact
        assert len(asked) >= 3 and 0 < len(asked[0]) < 100
        assert exact[2][0] == "C/Bird.md" and all(path.startswith("B/telescopes") for path in exact[1])
        asked.clear()
        assert "herons" in most_like("C/Bird.md") and asked
