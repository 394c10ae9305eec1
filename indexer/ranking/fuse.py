"""Merge the scores of words and of meaning into one order."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from indexer.embedding.base import Vectors
from indexer.embedding.long_texts import unit
from indexer.ranking.retrieve import closeness
from indexer.view.view import View

Scores = dict[int, float]

POOL = 100
"""How many of the best files by words, and by meaning, are merged."""
LEADERS, LEADER_FOCUS = 5, 16.0
"""The files that give feedback, and how fast their say falls with their score."""
NEAREST_PLACE = 3
"""The file that is nearest in meaning comes no lower."""
RELATED, RELATED_SHARE = 0.1, 0.4
"""The least similarity for a match by meaning, and its least share of the best one."""


class Blend(NamedTuple):
    lean: float
    """The weight of meaning. Words have the rest."""
    whole_note: float = 0.15
    """The weight of a file's mean vector, beside its best chunk."""
    feedback: float = 1.0
    """The weight of a file's likeness to the leaders, beside its likeness to the query."""
    presence: float = 0.0
    """The part of the words' weight that a file gets for holding them at all."""
    centre: Vectors | None = None
    """If given, files are compared whole, by how they differ from this."""


class Merged(NamedTuple):
    scores: Scores
    related: set[int]
    """The files that match by meaning."""


def merge(view: View, vector: Vectors | None, words: Scores, blend: Blend) -> Merged:
    """Similarity keeps its own scale, so a weak field is not stretched to look strong."""
    most = max(words.values(), default=0.0) or 1.0
    shares = {number: blend.presence + (1 - blend.presence) * score / most for number, score in words.items()}
    space = view.space
    if vector is None or space is None:
        return Merged(shares, set())
    near = closeness(view, space, vector, list(words))
    best = space.calibrated(near.best)
    meaning = best + blend.whole_note * (space.calibrated(near.whole) - best)
    by_words = np.zeros(len(view.flags), np.float32)
    by_words[list(shares)] = list(shares.values()) if blend.lean < 1 else 0.0
    related = best >= max(RELATED, RELATED_SHARE * best.max(initial=0))
    chosen = (by_words[near.ids] > 0) | (related & (meaning >= _least_of_pool(meaning)))
    # A file that still waits for its vectors has a cosine of exactly 0.
    chosen &= near.best != 0
    ids, meaning = near.ids[chosen], meaning[chosen]
    from_words = (1 - blend.lean) * by_words[ids]
    if blend.centre is not None:
        meaning = unit(space.chunks.means(ids.tolist()) - blend.centre) @ unit(vector - blend.centre)
    if blend.feedback and len(ids) > 2 * LEADERS:
        likeness = _likeness_to_leaders(space.chunks.means(ids.tolist()), blend.lean * meaning + from_words)
        meaning += blend.feedback * space.calibrated(likeness)
        meaning /= 1 + blend.feedback / 2
    merged = blend.lean * meaning + from_words
    if blend.feedback and len(ids) > NEAREST_PLACE:
        # Feedback favours long, general notes, and could bury a short one that says it in other words.
        nearest = best[chosen].argmax()
        merged[nearest] = max(merged[nearest], np.partition(merged, -NEAREST_PLACE)[-NEAREST_PLACE] + 1e-4)
    scores = dict(zip(ids.tolist(), merged.tolist(), strict=True))
    if blend.lean < 1:
        top = max([*scores.values(), 1 - blend.lean])
        scores = {number: top * share for number, share in shares.items()} | scores
    return Merged(scores, set(ids[related[chosen]].tolist()))


def _least_of_pool(scores: Vectors) -> float:
    return float(np.partition(scores, -POOL)[-POOL]) if len(scores) > POOL else -np.inf


def _likeness_to_leaders(means: Vectors, scores: Vectors) -> Vectors:
    """The best files so far say more about the topic than a short query does. A clear winner speaks almost alone."""
    leaders = np.argsort(-scores, kind="stable")[:LEADERS]
    weights = np.exp(LEADER_FOCUS * (scores[leaders] - scores[leaders[0]]))
    return means @ unit(weights @ means[leaders])
