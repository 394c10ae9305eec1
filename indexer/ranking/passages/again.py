"""Search again from a leading passage: for the next step of an answer, and for what was written of it later."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from indexer.embedding.base import EmbeddingError, Vectors
from indexer.embedding.long_texts import unit
from indexer.filters import Filters
from indexer.ranking.notes.pipeline import Plan, Ranked, rank
from indexer.ranking.notes.search import Search
from indexer.ranking.passages.items import on_the_matter
from indexer.ranking.passages.offers import Offer, leaves_open, merged, under_one_citation
from indexer.ranking.passages.quotation import Quotation
from indexer.ranking.passages.scoring import Source, score_passages
from indexer.ranking.query.analyse import Query
from indexer.ranking.query.terms import query_terms
from indexer.ranking.weights import AgainWeights
from indexer.records import Entry, Moment
from indexer.text.query import Term, WordQuery
from indexer.text.tokens import telling_words
from indexer.view.lease import Lease
from indexer.view.view import View

_JUST_BEHIND = 1e-4


class _NextSteps(NamedTuple):
    """The goal of finding passages in other notes than the leading ones."""

    leading_paths: set[str]

    def wants(self, entry: Entry) -> bool:
        return entry.path not in self.leading_paths

    def chosen(self, offers: Iterable[Offer], weights: AgainWeights) -> list[Offer]:
        return list(islice(offers, weights.passages))


class _Later(NamedTuple):
    """The goal of finding passages that were written after a moment. Without one, any that states a date may be."""

    since: Moment | None

    def wants(self, entry: Entry) -> bool:
        return self._is_later(entry.latest_moment)

    def chosen(self, offers: Iterable[Offer], weights: AgainWeights) -> list[Offer]:
        """Return the best passage of each of some notes or days, since the first may match by chance."""
        best: dict[tuple[str, Moment | None], Offer] = {}
        for offer in offers:
            if len(best) == weights.later_passages:
                break
            if self._is_later(offer.moment):
                best.setdefault((offer.path, offer.moment), offer._replace(is_later=True))
        return list(best.values())

    def _is_later(self, moment: Moment | None) -> bool:
        return moment is not None and (self.since is None or moment > self.since)


_Goal = _NextSteps | _Later


def with_next_steps(offers: list[Offer], search: Search, lease: Lease, filters: Filters) -> list[Offer]:
    """Add what the leading passages lead on to, if they leave the question open, and later statements."""
    if not (offers and search.query.has_subject):
        return offers
    weights = search.plan.weights.again
    leaders = _leaders(offers, weights)
    for_all: list[_Goal] = []
    if leaves_open(leaders[0], search.plan):
        for_all.append(_NextSteps({leader.path for leader in leaders}))
    outdatable = _may_be_outdated(leaders, search.query)
    least_score = offers[: weights.latest_place][-1].score
    found: list[Offer] = []
    for leader in leaders:
        goals = for_all
        if leader is outdatable:
            goals = [*for_all, _Later(leader.moment)]
            leader = on_the_matter(leader, search.plan)
        entry_score = max(leader.score - weights.gap, least_score) - _JUST_BEHIND
        for passages in _search_from(leader, goals, search, lease, filters):
            found += _entering_at(entry_score, passages)
    return merged(offers, found)


def with_later(offers: list[Offer], search: Search, lease: Lease, filters: Filters) -> list[Offer]:
    """Put what came after the first offer, on the same matter, in front of offers that are newest first."""
    if not (offers and offers[0].moment and search.query.wants_the_latest):
        return offers
    leader = on_the_matter(offers[0], search.plan)
    [later] = _search_from(leader, [_Later(offers[0].moment)], search, lease, filters)
    later.sort(key=lambda offer: offer.moment or (), reverse=True)
    return [*under_one_citation(offers, later), *offers]


def _leaders(offers: list[Offer], weights: AgainWeights) -> list[Offer]:
    """Return the best passage of each of the leading notes."""
    best_of_note: dict[str, Offer] = {}
    for offer in offers[: 2 * weights.leaders]:
        best_of_note.setdefault(offer.path, offer)
    return list(best_of_note.values())[: weights.leaders]


def _may_be_outdated(leaders: list[Offer], query: Query) -> Offer | None:
    """Return the leader for which to seek a later statement.

    A fact stands in a reference note with no date, and its change in a day's note or in minutes.
    """
    if not query.wants_the_latest:
        return None
    if query.asks_how_things_stand:
        return leaders[0]
    return next((leader for leader in leaders if leader.moment), None)


def _entering_at(score: float, offers: list[Offer]) -> list[Offer]:
    """Give the first offer this score, and keep the others as far behind it as they were."""
    return [offer._replace(score=score - (offers[0].score - offer.score)) for offer in offers]


def _search_from(
    leader: Offer, goals: list[_Goal], search: Search, lease: Lease, filters: Filters
) -> list[list[Offer]]:
    """Search once with the question and the leader together. Return the passages for each goal, best first."""
    if not goals:
        return []
    weights = search.plan.weights.again
    words = telling_words(leader.simple)
    vector = _vector(leader, search)
    with lease.copying() as whole:
        view = whole.where(filters).in_use
        plan = _plan(view, leader, words, vector if view.model == search.model else None, search)
        ranking = list(islice(rank(view, plan), weights.later_within))
        copies = [_copies_for(goal, ranking, view, replace(search, plan=plan)) for goal in goals]
    return [goal.chosen(_passages_of(own, plan, leader), weights) for goal, own in zip(goals, copies, strict=True)]


def _copies_for(goal: _Goal, ranking: list[Ranked], view: View, search: Search) -> dict[Entry, Source]:
    """Copy the best files that the goal wants."""
    weights = search.plan.weights
    wanted = [ranked for ranked in ranking if goal.wants(ranked.entry)]
    copies = {}
    for ranked in wanted[: weights.again.notes]:
        top = ranking[0].score
        prior = weights.passages.note_rank * ranked.score / top if top > 0 else 0.0
        copies[ranked.entry] = Source(view.document(ranked.entry), search.similarities(view, ranked.entry), prior)
    return copies


def _vector(leader: Offer, search: Search) -> Vectors | None:
    """Return the vector between the question's and the leader's. Without one, words do."""
    if search.model is None or search.plan.vector is None:
        return None
    if not search.model.is_local:
        return search.plan.vector
    try:
        return unit(search.plan.vector + search.model.embed_query(leader.prose))
    except EmbeddingError:
        return None


def _plan(view: View, leader: Offer, words: dict[str, str], vector: Vectors | None, search: Search) -> Plan:
    """Return the plan for the question and the leader's `words`. What the leader has answered already counts less."""
    weights = search.plan.weights
    asked = search.query.words.terms
    terms = [
        term._replace(weight=term.weight * weights.again.held_word) if term.stem in words else term for term in asked
    ]
    new = sorted(words.keys() - {term.stem for term in asked})
    # A word that only the leader's note has leads nowhere, unless to another day of a log.
    own = view.get(leader.path)
    elsewhere = view.without([own.id]) if own and not own.dated_parts else view
    shares = {stem: elsewhere.words.frequency(stem) for stem in new}
    rarest = sorted((stem for stem in new if shares[stem]), key=shares.__getitem__)
    terms += [Term(words[stem], stem) for stem in rarest[: weights.again.words]]
    # Nobody typed the new words, so there is no other spelling to allow for.
    query = Query(WordQuery(weights.fields._replace(forms=0.0), terms, skips_boilerplate=True))
    return Plan(query, query_terms(view, query, weights.analysis), vector, weights, similar=True)


def _passages_of(copies: dict[Entry, Source], plan: Plan, leader: Offer) -> Iterator[Offer]:
    """Yield the passages of those files that have any evidence, best first."""
    if not copies:
        return
    quotations = [Quotation(entry, source.document) for entry, source in copies.items()]
    weights = plan.weights.passages
    if any(entry.path == leader.path for entry in copies):
        # What follows the leader in its own note would otherwise match through the leader.
        weights = weights._replace(next_words=0, earlier_words=0, near_similarity=0)
    passages = score_passages(list(copies.values()), plan.terms, weights)
    for at in np.argsort(-passages.score, kind="stable").tolist():
        if np.isfinite(passages.score[at]) and passages.evidence[at] > 0:
            quotation = quotations[passages.source[at]]
            span = (int(passages.start[at]), int(passages.end[at]))
            via = leader.path if quotation.entry.path != leader.path else ""
            yield Offer(quotation, span, round(float(passages.score[at]), 6), via=via)
