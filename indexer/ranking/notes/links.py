"""Let the notes that the leading hits link to or name rise behind them, and those that a link calls by the query."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from indexer.ranking.query.terms import QueryTerm
from indexer.ranking.weights import LinkWeights
from indexer.records import Entry
from indexer.text.tokens import tokens
from indexer.text.words import STOP_WORDS
from indexer.view.view import View

INDEX_LINKS = 60
"""A note with more links is an index, and says little about any one of them."""
_MOST_LABELS = 100


class Vote(NamedTuple):
    strength: float
    source: int
    ceiling: float
    """This is the score of the note that gave the vote."""


def votes(
    view: View,
    ranking: list[int],
    scores: dict[int, float],
    named_by: Callable[[Entry], list[Entry]],
    weights: LinkWeights,
) -> tuple[dict[int, Vote], float]:
    """Return each linked note's strongest vote, and the floor of the scores. A vote of the first hit has strength 1."""
    top = scores[ranking[0]]
    floor = scores[ranking[weights.floor_place - 1]] if len(ranking) >= weights.floor_place else 0.0
    found: dict[int, Vote] = {}
    if top <= floor:
        return found, floor
    for source in ranking[: weights.leaders]:
        strength = math.exp(weights.focus * (scores[source] - top) / (top - floor))
        targets = dict.fromkeys(view.graph.cited(view[source], most=INDEX_LINKS), strength)
        if weights.name and strength >= weights.least_for_names:
            targets = dict.fromkeys(named_by(view[source]), weights.name * strength) | targets
        for target, vote in targets.items():
            if target.is_note and target.has_text and target.id != source:
                found.setdefault(target.id, Vote(vote, source, scores[source]))
    return found, floor


def raised(scores: dict[int, float], found: dict[int, Vote], floor: float, weight: float) -> dict[int, float]:
    """Return the new score of each note that rises. It goes a part of the way to the note that links to it."""
    risen = {}
    for doc_id, vote in found.items():
        own = max(scores.get(doc_id, 0.0), floor)
        if own < vote.ceiling:
            risen[doc_id] = own + weight * vote.strength * (vote.ceiling - own)
    return risen


def by_link_text(
    view: View, terms: list[QueryTerm], sources: list[int], weights: LinkWeights
) -> dict[int, tuple[float, int]]:
    """Find the notes that a link calls by the query's words. Each has a share from 0 to 1, and the link's source.

    The labels are read from notes in view, and are no field of their targets, so a denied note's make nothing match.
    """
    found: dict[int, tuple[float, int]] = {}
    saying = view.links_saying(terms[0].letters, sources, _MOST_LABELS) if terms else []
    if not saying:
        return found
    total = sum(term.weight * term.idf for term in terms)

    @cache
    def likeness(label: str) -> float:
        held = [term for term in terms if term.is_in(label)]
        size = len([word for word, _ in tokens(label) if word not in STOP_WORDS])
        covered = sum(term.weight * term.idf for term in held) / total
        return covered * math.sqrt(len(held) / max(size, len(held), 1))

    alike = [link for link in saying if likeness(link.label) >= weights.least_text_likeness]
    for link, target in view.graph.follow(alike):
        if target and target.is_note and target.has_text and target.id != link.source:
            share = likeness(link.label)
            if target.id not in found or share > found[target.id][0]:
                found[target.id] = (share, link.source)
    return found
