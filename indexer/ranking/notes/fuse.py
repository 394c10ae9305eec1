"""One score for each candidate, from its words and its meaning. Pure functions on arrays."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.embedding.base import Vectors
from indexer.embedding.long_texts import unit
from indexer.ranking.weights import Weights


class Candidates(NamedTuple):
    """Files with vectors, in arrays of one length."""

    ids: list[int]
    lexical: Vectors
    """Each one's share of the best BM25 score."""
    similarity: Vectors
    best_chunk: Vectors
    related: NDArray[np.bool_]
    """Whether it matches by meaning."""
    means: Vectors
    """Its unit mean vector."""
    embedded: Vectors | float = 1.0
    """How much of it has vectors so far."""


def lexical_shares(bm25: dict[int, float]) -> dict[int, float]:
    """Each score as a share of the best."""
    most = max(bm25.values(), default=0.0) or 1.0
    return {number: score / most for number, score in bm25.items()}


def fuse(similarity: Vectors, lexical: Vectors, semantic_weight: float) -> Vectors:
    """Similarity keeps its own scale, so that a weak field is not stretched to look strong."""
    return semantic_weight * similarity + (1 - semantic_weight) * lexical


def feed_back(candidates: Candidates, scores: Vectors, unrelated: float, weights: Weights) -> Vectors:
    """Pseudo-relevance feedback: the similarities again, with each file's likeness to the leaders added.

    The best files so far say more about the topic than a short query does. A clear winner speaks almost alone.
    """
    if len(scores) <= 2 * weights.leaders:
        return candidates.similarity
    leaders = np.argsort(-scores, kind="stable")[: weights.leaders]
    say = np.exp(weights.leader_focus * (scores[leaders] - scores[leaders[0]]))
    likeness = (candidates.means @ unit(say @ candidates.means[leaders]) - unrelated) / (1 - unrelated)
    return np.divide(candidates.similarity + weights.feedback * likeness, 1 + weights.feedback / 2, dtype=np.float32)


def centred(means: Vectors, vector: Vectors, centre: Vectors) -> Vectors:
    """Compare whole notes by what sets them apart from the vault's centre."""
    return unit(means - centre) @ unit(vector - centre)


def known(found: Candidates, lexical: dict[int, float]) -> float:
    """How far the matches by words have vectors, from 0 to 1. The best matches count most."""
    waiting = sum(lexical[number] ** 2 for number in lexical.keys() - set(found.ids))
    weights = np.square(found.lexical)
    return float((weights * found.embedded).sum() / total) if (total := weights.sum() + waiting) else 1.0


def scored(
    found: Candidates, similarity: Vectors, lexical: dict[int, float], semantic_weight: float
) -> dict[int, float]:
    """The score of every candidate, and of every match by words that still waits for its vectors.

    The two kinds must share one scale. So a waiting file is taken to be as similar as the other matches by words are
    on average, and meaning counts only as far as those matches have vectors.
    """
    waiting, embedded = lexical.keys() - set(found.ids), found.lexical > 0
    semantic_weight *= known(found, lexical)
    scores = dict(zip(found.ids, fuse(similarity, found.lexical, semantic_weight).tolist(), strict=True))
    typical = float(np.average(similarity, weights=found.lexical**2)) if waiting and embedded.any() else 0.0
    return scores | {number: semantic_weight * typical + (1 - semantic_weight) * lexical[number] for number in waiting}
