"""Of two notes that say nearly the same and state their dates, the newer comes first."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

from indexer.embedding.base import Vectors
from indexer.embedding.long_texts import unit
from indexer.ranking.notes.leading import leading_part, nearest_chunk
from indexer.ranking.query.analyse import Query
from indexer.ranking.query.terms import QueryTerm
from indexer.ranking.weights import NewerWeights
from indexer.records import Entry
from indexer.text.tokens import telling_words
from indexer.text.words import simplify
from indexer.view.view import View


def newer_first(
    view: View,
    ranking: list[int],
    scores: dict[int, float],
    query: Query,
    terms: Sequence[QueryTerm],
    vector: Vectors | None,
    weights: NewerWeights,
) -> list[int]:
    """Move the newest of the leading notes that say nearly what the first does in front of it."""
    leaders = [view[doc_id] for doc_id in ranking[: weights.leaders]]
    if not (leaders and query.wants_the_latest) or not (since := leaders[0].own_moment):
        return ranking
    first = leaders[0]
    least_score = weights.score_share * scores.get(first.id, 0.0)
    likeness = weights.likeness_of_answers if query.asks_how_things_stand else weights.likeness
    says_the_same = _sameness(view, terms, vector, likeness, weights.shared_words)

    def outdates(entry: Entry) -> bool:
        # A note that is named for the subject, such as a page of a manual, is not outdated by one that touches on it.
        is_rival = scores.get(entry.id, 0.0) >= least_score and _in_title(entry, terms) >= _in_title(first, terms)
        return is_rival and says_the_same(first.id, entry.id)

    newer = {
        entry.id: moment for entry in leaders if (moment := entry.own_moment) and moment > since and outdates(entry)
    }
    return list(dict.fromkeys([*sorted(newer, key=newer.__getitem__, reverse=True), *ranking])) if newer else ranking


def _in_title(entry: Entry, terms: Sequence[QueryTerm]) -> set[QueryTerm]:
    title = simplify(entry.title)
    return {term for term in terms if term.is_in(title)}


def _sameness(
    view: View, terms: Sequence[QueryTerm], vector: Vectors | None, likeness: float, shared_words: float
) -> Callable[[int, int], bool]:
    """Return the test of whether the matching parts of two files say nearly the same: by meaning, or else by words."""

    @cache
    def meaning(doc_id: int) -> Vectors | None:
        chunk = nearest_chunk(view, view[doc_id], vector)
        vectors = view.vectors
        # All the days of one diary are alike, so what they have in common is taken off.
        return None if chunk is None or vectors is None else unit(vectors.chunks(view[doc_id])[chunk] - vectors.centre)

    @cache
    def words(doc_id: int) -> set[str]:
        _, simple = leading_part(view, view[doc_id], terms, None)
        return set(telling_words(simple))

    def says_the_same(one: int, other: int) -> bool:
        first = meaning(one)
        second = meaning(other)
        if first is not None and second is not None:
            return bool(first @ second >= likeness)
        return len(words(one) & words(other)) >= shared_words * max(len(words(one) | words(other)), 1)

    return says_the_same
