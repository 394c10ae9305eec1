"""Let the notes that the leading hits link to rise behind them."""

from __future__ import annotations

import math
from typing import NamedTuple

from indexer.ranking.weights import Weights
from indexer.view.view import View

INDEX_LINKS = 60
"""A note with more links is an index, and says little about any one of them."""
_STRETCHED = 50


class Vote(NamedTuple):
    strength: float
    source: int
    ceiling: float
    """The score of the note that gave it."""


def votes(view: View, ranking: list[int], scores: dict[int, float], weights: Weights) -> tuple[dict[int, Vote], float]:
    """Each linked note's strongest vote, and the score from which scores are stretched. The first hit's is 1."""
    top = scores[ranking[0]]
    floor = scores[ranking[_STRETCHED - 1]] if len(ranking) >= _STRETCHED else 0.0
    found: dict[int, Vote] = {}
    for source in ranking[: weights.link_leaders] if top > floor else ():
        strength = math.exp(weights.link_focus * (scores[source] - top) / (top - floor))
        for _, target in view.outgoing(view[source], most=INDEX_LINKS):
            if target and target.is_note and target.has_text and target.id != source:
                found.setdefault(target.id, Vote(strength, source, scores[source]))
    return found, floor


def raised(scores: dict[int, float], found: dict[int, Vote], floor: float, weight: float) -> dict[int, float]:
    """The new score of each note that rises. It goes a part of the way to the note that links to it, and never past."""
    risen = {}
    for number, vote in found.items():
        own = max(scores.get(number, 0.0), floor)
        if own < vote.ceiling:
            risen[number] = own + weight * vote.strength * (vote.ceiling - own)
    return risen
