"""A weak match by words does not outrank a strong one by meaning in another language."""

from dataclasses import replace

from indexer import Filters
from indexer.ranking.notes.search import search_text
from indexer.ranking.weights import WEIGHTS
from indexer.view.lease import Lease

NOTES = {
    "Hiring.md": "Of the applicants that we met, the second was the strongest, and we will make her an offer.",
    "Heizung.md": "Der Kessel ist alt und die Pumpe war nicht dicht, also wird die Heizung im Mai getauscht.",
    "Garten.md": "Die Tomaten sind reif, und der Salat ist auch nicht schlecht, wenn man ihn wässert.",
    "Tax.md": "File the return by January, with the receipts that you have kept.",
}
TRUSTING = replace(WEIGHTS, fusion=WEIGHTS.fusion._replace(coverage_power=0))


def scores(index, query, weights=WEIGHTS):
    with Lease(index.views) as lease:
        return {
            ranked.entry.path: ranked.score
            for ranked in search_text(lease, query, Filters(), weights=weights).ranking()
        }


def test_a_stray_word_counts_for_little_across_languages_and_as_ever_within_one(box):
    box.write(NOTES)
    index = box.engine("mini").index
    # The small model knows only English, so the query has its meaning in that, and one word of German.
    query = "interviewing job candidates for recruitment Pumpe"

    assert next(iter(scores(index, query))) == "Hiring.md"
    assert scores(index, query)["Heizung.md"] < scores(index, query, TRUSTING)["Heizung.md"] - 0.1
    for within_one in ("Kessel und Pumpe", "receipts for the applicants that we met"):
        assert scores(index, within_one) == scores(index, within_one, TRUSTING)
