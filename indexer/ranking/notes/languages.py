"""How far a query's matches by words can be trusted where the right note may be in another language.

BM25 is scaled to its best hit, so a note that shares only "the" or "der" with the query would get full marks.
Within one language, weighing words by even the square of this share cost up to 0.037 nDCG@10.
"""

from __future__ import annotations

from dataclasses import replace

from indexer.ranking.notes.fuse import Candidates
from indexer.ranking.query.analyse import Query
from indexer.ranking.weights import FusionWeights
from indexer.text.language import Language
from indexer.text.query import Term
from indexer.view.view import View


def trust_in_words(
    view: View, query: Query, bm25: dict[int, float], found: Candidates, weights: FusionWeights
) -> float:
    """Return a share from 0 to 1. Within one language it is 1: there a few rare words are good evidence."""
    if not (bm25 and found.ids):
        return 1.0
    best_by_words = max(bm25, key=bm25.__getitem__)
    nearest = found.ids[int(found.best_chunk.argmax())]
    if nearest == best_by_words or not (query.is_foreign or _may_differ(view, best_by_words, nearest)):
        return 1.0
    trust: float = _coverage(view.only([best_by_words]), query) ** weights.coverage_power
    return trust


def _may_differ(view: View, one: int, other: int) -> bool:
    """Whether two files may be in different languages. That of a very short note is unknown."""
    if not view.words.multilingual:
        return False
    languages = {view[one].language, view[other].language}
    if languages != {Language.OTHER}:
        return languages != {Language.ENGLISH}
    return view.only([one]).words.languages != view.only([other]).words.languages


def _as_meant(query: Query) -> list[Term]:
    """Return the terms with each typo's likeliest spelling in its place, and without the other spellings."""
    respelled = set(query.corrections.values())
    typed = [term for term in query.words.terms if term.weight >= 1 and term.word not in query.corrections]
    return [*typed, *(term for term in query.words.terms if term.word in respelled)] or query.words.terms


def _coverage(holder: View, query: Query) -> float:
    """Return how much of the query the view's one file holds, with each word weighted by its IDF."""
    words = query.words
    total = 0.0
    held = 0.0
    for term in words.terms if query.is_foreign else _as_meant(query):
        worth = term.weight * holder.words.idf(term.stem)
        total += worth
        if holder.words.search(replace(words, terms=[term], hints=[], phrases=[], required=[]), 1):
            held += worth
    return held / total
