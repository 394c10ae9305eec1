"""Which of the ranked notes really match, so that they may be ordered by something else than relevance."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import replace

from indexer.ranking.query.analyse import Query
from indexer.ranking.weights import RealMatchWeights
from indexer.view.view import View

_MOST_TERMS = 12


def by_words(view: View, query: Query, weights: RealMatchWeights) -> set[int]:
    """Return the notes that hold about as much of the query as any note does, however many they are."""
    held: defaultdict[int, float] = defaultdict(float)
    words = query.words
    subject = [term for term in words.terms if term.word not in query.time_words]
    for term in subject[:_MOST_TERMS] or words.terms:
        holders = view.words.search(replace(words, terms=[term], hints=[], phrases=[]))
        weighted_idf = term.weight * math.log(1 + view.count / max(len(holders), 1))
        for doc_id in holders:
            held[doc_id] += weighted_idf
    least = weights.words_share * max(held.values(), default=0)
    return {doc_id for doc_id, weight in held.items() if weight >= least}


def by_meaning(similarities: dict[int, float], weights: RealMatchWeights, *, beside_words: bool) -> set[int]:
    """Return the notes that are about as near as the nearest. Beside matches by words, they must be near too."""
    least = weights.similarity_share * max(similarities.values(), default=0.0)
    if beside_words:
        least = max(least, weights.least_similarity)
    return {doc_id for doc_id, similarity in similarities.items() if similarity >= least}
