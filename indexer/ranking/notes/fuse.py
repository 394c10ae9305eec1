"""One score for each candidate, from its words and its meaning. Pure functions on arrays."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.embedding.base import Vectors
from indexer.embedding.long_texts import unit
from indexer.ranking.weights import FeedbackWeights


class Candidates(NamedTuple):
    """Files with vectors, in arrays of one length."""

    ids: list[int]
    lexical: Vectors
    """This is each file's share of the best BM25 score."""
    similarity: Vectors
    best_chunk: Vectors
    related: NDArray[np.bool_]
    """This tells whether each file matches by meaning."""
    means: Vectors
    """These are the files' unit mean vectors."""
    embedded: Vectors | float = 1.0
    """This share of each file has vectors so far."""


def lexical_shares(bm25: dict[int, float]) -> dict[int, float]:
    """Return each score as a share of the best."""
    most = max(bm25.values(), default=0.0) or 1.0
    return {doc_id: score / most for doc_id, score in bm25.items()}


def fuse(similarity: Vectors, lexical: Vectors, semantic_weight: float) -> Vectors:
    """Similarity keeps its own scale, so that a weak field is not stretched to look strong."""
    return semantic_weight * similarity + (1 - semantic_weight) * lexical


def feed_back(candidates: Candidates, scores: Vectors, unrelated: float, weights: FeedbackWeights) -> Vectors:
    """Add each file's likeness to the leaders to its similarity, which is pseudo-relevance feedback.

    The best files so far say more about the topic than a short query does. A clear winner speaks almost alone.
    """
    if len(scores) <= 2 * weights.leaders:
        return candidates.similarity
    leaders = np.argsort(-scores, kind="stable")[: weights.leaders]
    influence = np.exp(weights.focus * (scores[leaders] - scores[leaders[0]]))
    likeness = (candidates.means @ unit(influence @ candidates.means[leaders]) - unrelated) / (1 - unrelated)
    return np.divide(candidates.similarity + weights.likeness * likeness, 1 + weights.likeness / 2, dtype=np.float32)


def centred(means: Vectors, vector: Vectors, centre: Vectors) -> Vectors:
    """Compare whole notes by what sets them apart from the vault's centre."""
    return unit(means - centre) @ unit(vector - centre)


def embedded_share(found: Candidates, lexical: dict[int, float]) -> float:
    """Return how far the matches by words have vectors, from 0 to 1. The best matches count most."""
    waiting = sum(lexical[doc_id] ** 2 for doc_id in lexical.keys() - set(found.ids))
    weights = np.square(found.lexical)
    total = weights.sum() + waiting
    return float((weights * found.embedded).sum() / total) if total else 1.0


def scored(
    found: Candidates, similarity: Vectors, lexical: dict[int, float], semantic_weight: float
) -> dict[int, float]:
    """Return the score of every candidate, and of every match by words that still waits for its vectors.

    The two kinds must share one scale. So a waiting file is taken to be as similar as the other matches by words are
    on average, and meaning counts only as far as those matches have vectors.
    """
    waiting = lexical.keys() - set(found.ids)
    embedded = found.lexical > 0
    semantic_weight *= embedded_share(found, lexical)
    scores = dict(zip(found.ids, fuse(similarity, found.lexical, semantic_weight).tolist(), strict=True))
    typical = float(np.average(similarity, weights=found.lexical**2)) if waiting and embedded.any() else 0.0
    return scores | {doc_id: semantic_weight * typical + (1 - semantic_weight) * lexical[doc_id] for doc_id in waiting}
