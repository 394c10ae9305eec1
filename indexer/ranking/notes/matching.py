"""Which of the ranked notes really match, so that they may be ordered by something else than relevance."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import replace

from indexer.ranking.query.analyse import Query
from indexer.ranking.weights import Weights
from indexer.view.view import View

_MOST_TERMS = 12


def by_words(view: View, query: Query, weights: Weights) -> set[int]:
    """Those that hold about as much of the query as any note does, however many they are."""
    held: defaultdict[int, float] = defaultdict(float)
    words = query.words
    for term in [term for term in words.terms if term.word not in query.time_words][:_MOST_TERMS] or words.terms:
        holders = view.words.search(replace(words, terms=[term], hints=[], phrases=[]))
        rarity = term.weight * math.log(1 + view.count / max(len(holders), 1))
        for number in holders:
            held[number] += rarity
    least = weights.real_match_words * max(held.values(), default=0)
    return {number for number, weight in held.items() if weight >= least}


def by_meaning(similarities: dict[int, float], weights: Weights, *, beside_words: bool) -> set[int]:
    """Those that are about as near as the nearest. Beside matches by words, they must be near in themselves too."""
    least = weights.real_match_meaning * max(similarities.values(), default=0.0)
    least = max(least, weights.real_match_similarity) if beside_words else least
    return {number for number, similarity in similarities.items() if similarity >= least}
