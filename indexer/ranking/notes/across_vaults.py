"""Scores that compare with those of other vaults.

A ranking's own scores do not, as its best match by words gets full marks however poor it is. Here BM25 counts as a
share of what a file with every word of the query could score, and is fused with similarity as in the ranking.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from indexer.ranking.notes.pipeline import Ranked
from indexer.ranking.notes.search import Search

_LEADERS = 3
"""The strongest of so many hits sets the level of a page."""
_FULL_MATCH = 2.5
"""A file that is about a word scores about so many times its IDF."""
_NAMED = 1.0
"""A file whose name, title or alias is the query gains so much."""


def comparable_scores(search: Search, page: Sequence[Ranked]) -> tuple[list[float], list[float] | None]:
    """Score a page of hits. If meaning counted, they are also scored by words alone, to compare with such a vault."""
    words = _word_strengths(search, page)
    by_words = _scores(search, page, words)
    similarities = [search.similarities(search.view, ranked.entry) for ranked in page]
    best = [float(chunks.max()) for chunks in similarities if chunks is not None]
    if len(best) < len(page):
        return by_words, None
    weight = search.plan.weights.fusion.semantic if search.plan.uses_words else 1.0
    fused = [weight * meaning + (1 - weight) * lexical for meaning, lexical in zip(best, words, strict=True)]
    return _scores(search, page, fused), by_words


def _word_strengths(search: Search, page: Sequence[Ranked]) -> list[float]:
    """Return each hit's BM25, as a share of that of a full match."""
    view = search.view
    query = search.query
    words = query.words
    if query.periods:
        # In a note, "yesterday" is another day.
        terms = [term for term in words.terms if term.word not in query.time_words] if query.has_subject else []
        words = replace(words, terms=terms, hints=[], phrases=[])
    if not words.terms or not page:
        return [0.0] * len(page)
    full_match = _FULL_MATCH * sum(term.weight * view.words.idf(term.stem) for term in words.terms)
    bm25 = view.only(ranked.entry.id for ranked in page).words.search(words)
    return [bm25.get(ranked.entry.id, 0.0) / full_match for ranked in page]


def _scores(search: Search, page: Sequence[Ranked], strengths: list[float]) -> list[float]:
    """Half of each is the hit's own strength. Half is its score, which knows of links, at the level of the leaders."""
    if not page:
        return []
    query = search.query
    weights = search.plan.weights.time
    period = weights.period if query.has_subject else weights.period_alone
    strengths = [
        strength + period * query.timely.get(ranked.entry.id, 0.0)
        for ranked, strength in zip(page, strengths, strict=True)
    ]
    level = max(strengths[:_LEADERS]) / page[0].score if page[0].score > 0 else 0.0
    named = {entry.id for entry in search.view.labelled(query.text)}
    return [
        (strength + level * ranked.score) / 2 + (_NAMED if ranked.entry.id in named else 0.0)
        for ranked, strength in zip(page, strengths, strict=True)
    ]
