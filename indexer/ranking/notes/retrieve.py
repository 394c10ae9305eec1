"""Gather the candidates of a query from a view, with what fusion needs to know of each."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from indexer.embedding.base import Vectors
from indexer.embedding.long_texts import unit
from indexer.ranking.notes.fuse import Candidates
from indexer.ranking.weights import RetrievalWeights
from indexer.view.model import Model
from indexer.view.vectors import VectorView

_NOISE = ("xkqvzt", "plorfnag wubzik", "jhqwe mnbzxc aotrkl", "vrexudo", "zzkfpa oiuqwr", "gthmyx brlqes nuwvok")
_SHORTEST_KNOWN = 4


def retrieve(
    vectors: VectorView, vector: Vectors, lexical: dict[int, float], weights: RetrievalWeights, also: Collection[int]
) -> Candidates:
    """Return the files with vectors that match by words, are among the best by meaning, or are `also` wanted."""
    wanted = [*lexical, *also]
    near = vectors.closeness(vector, wanted)
    best = vectors.model.calibrated(near.best)
    related = best >= least_related(best, weights)
    least = np.partition(best, -weights.pool)[-weights.pool] if len(best) > weights.pool else -np.inf
    chosen = np.isin(near.ids, wanted) | (related & (best >= least))
    # A file that still waits for its vectors has a cosine of exactly 0.
    chosen &= near.best != 0
    ids = near.ids[chosen].tolist()
    by_words = np.array([lexical.get(doc_id, 0) for doc_id in ids], np.float32)
    means = vectors.means(ids)
    embedded = vectors.embedded_shares(ids)
    return Candidates(ids, by_words, best[chosen], best[chosen], related[chosen], means, embedded)


def least_related(similarities: Vectors, weights: RetrievalWeights) -> Vectors:
    """Return the similarity from which a file matches by meaning. A table of similarities gets one for each column."""
    least: Vectors = np.maximum(weights.related, weights.related_share * similarities.max(axis=0, initial=0))
    return least


def least_similarity(model: Model, vector: Vectors, words: list[str], weights: RetrievalWeights) -> float:
    """Return the similarity that a query must reach in some file, if the vault holds none of its `words`.

    No one threshold tells: models find random letters more like some notes than a real query is like its answer.
    So a query is gibberish if the model knows none of its words, and finds it more like random letters than any note.
    """
    if any(len(word) >= _SHORTEST_KNOWN and model.knows(word) for word in words):
        return weights.off_topic
    noise = model.remember("noise", lambda: unit(np.sum([model.embed_query(text) for text in _NOISE], axis=0)))
    return max(weights.off_topic, model.calibrated(float(noise @ vector)))
