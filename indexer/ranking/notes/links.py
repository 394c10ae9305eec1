"""Let the notes that the leading hits link to rise behind them, and those that a link calls by the query's words."""

from __future__ import annotations

import math
from typing import NamedTuple

from indexer.ranking.query.terms import QueryTerm
from indexer.ranking.weights import Weights
from indexer.text.tokens import tokens
from indexer.text.words import STOP_WORDS
from indexer.view.view import View

INDEX_LINKS = 60
"""A note with more links is an index, and says little about any one of them."""
_STRETCHED = 50
_MOST_LABELS, _LEAST_LIKENESS = 100, 0.3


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
        for target in view.graph.cited(view[source], most=INDEX_LINKS):
            if target.is_note and target.has_text and target.id != source:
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


def called(view: View, terms: list[QueryTerm], sources: list[int]) -> dict[int, tuple[float, int]]:
    """For each note that a link calls by the query's words: how well, from 0 to 1, and the note with that link.

    The labels are read from notes in view, and are no field of their targets, so a denied note's make nothing match.
    """
    found: dict[int, tuple[float, int]] = {}
    if not terms:
        return found
    total, likeness = sum(term.weight * term.rarity for term in terms), dict[str, float]()
    for link in view.links_saying(terms[0].letters, sources)[:_MOST_LABELS]:
        if link.label not in likeness:
            held = [term for term in terms if term.is_in(link.label)]
            size = sum(word not in STOP_WORDS for word, _ in tokens(link.label))
            covered = sum(term.weight * term.rarity for term in held) / total
            likeness[link.label] = covered * math.sqrt(len(held) / max(size, len(held), 1))
        share = likeness[link.label]
        if share < _LEAST_LIKENESS:
            continue
        target = view.graph.resolve(link.target, view[link.source].path, link.style)
        if target and target.is_note and target.has_text and target.id != link.source:
            found[target.id] = max(found.get(target.id, (0.0, 0)), (share, link.source), key=lambda pair: pair[0])
    return found
