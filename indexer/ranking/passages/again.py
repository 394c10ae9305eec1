"""Search again from a leading passage: for the next step of an answer, and for what was written of it later."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from indexer.embedding.base import EmbeddingError, Vectors
from indexer.embedding.long_texts import unit
from indexer.filters import Filters
from indexer.ranking.notes.pipeline import Plan, rank
from indexer.ranking.notes.search import Search
from indexer.ranking.passages.offers import Offer, merged, under_one_citation
from indexer.ranking.passages.quotation import Quotation
from indexer.ranking.passages.scoring import Source, score_passages
from indexer.ranking.query.analyse import Query
from indexer.ranking.query.terms import query_terms
from indexer.records import Entry
from indexer.text.query import Term, WordQuery
from indexer.text.tokens import telling_words
from indexer.text.words import simplify
from indexer.view.lease import Lease
from indexer.view.view import View

_JUST_BEHIND = 1e-4
_BEFORE_AN_ITEM = re.compile(r"\n(?=[-*+] |\d+\. )|\n\n|(?<=[.!?])\n")


class _Found(NamedTuple):
    """What one more search has found, best first."""

    next_steps: list[Offer]
    later: list[Offer]


def with_next_steps(offers: list[Offer], search: Search, lease: Lease, filters: Filters) -> list[Offer]:
    """Add what the leading passages lead on to, if they leave the question open, and later statements."""
    weights = search.plan.weights.again
    best_of_note: dict[str, Offer] = {}
    for offer in offers[: 2 * weights.leaders]:
        best_of_note.setdefault(offer.path, offer)
    leaders = list(best_of_note.values())[: weights.leaders]
    if not (leaders and search.query.has_subject):
        return offers
    first = leaders[0]
    is_open = search.plan.share_held(f"{simplify(first.quotation.entry.title)} {first.simple}") < weights.settled
    first_dated = next((leader for leader in leaders if _may_have_changed(leader, search.query)), None)
    passed_over = {leader.path for leader in leaders} if is_open else None
    least_score = offers[: weights.latest_place][-1].score
    found: list[Offer] = []
    for leader in leaders:
        wants_later = leader is first_dated
        if is_open or wants_later:
            entry_score = max(leader.score - weights.gap, least_score) - _JUST_BEHIND
            for kind in _search_from(leader, search, lease, filters, passed_over, wants_later=wants_later):
                found += [offer._replace(score=entry_score - (kind[0].score - offer.score)) for offer in kind]
    return merged(offers, found)


def with_later(offers: list[Offer], search: Search, lease: Lease, filters: Filters) -> list[Offer]:
    """Put what came after the first offer, on the same matter, in front of offers that are newest first."""
    if not offers or not _may_have_changed(offers[0], search.query):
        return offers
    later = _search_from(offers[0], search, lease, filters, None, wants_later=True).later
    later.sort(key=lambda offer: offer.quotation.entry.moment_at(offer.span[0]) or (), reverse=True)
    return [*under_one_citation(offers, later), *offers]


def _may_have_changed(leader: Offer, query: Query) -> bool:
    return query.wants_the_latest and leader.quotation.entry.moment_at(leader.span[0]) is not None


def _search_from(
    leader: Offer, search: Search, lease: Lease, filters: Filters, passed_over: set[str] | None, *, wants_later: bool
) -> _Found:
    """Search with the question and the leader together. Next steps are wanted unless `passed_over` is None."""
    weights = search.plan.weights.again
    since = leader.quotation.entry.moment_at(leader.span[0])
    if wants_later:
        leader = _on_the_matter(leader, search.plan)
    words = telling_words(leader.simple)
    vector = _vector(leader, search)

    def is_later(entry: Entry, offset: int) -> bool:
        moment = entry.moment_at(offset)
        return bool(since and moment and moment > since)

    def has_later_part(entry: Entry) -> bool:
        return entry.latest_moment is not None and since is not None and entry.latest_moment > since

    with lease.copying() as whole:
        view = whole.where(filters).in_use
        plan = _plan(view, leader, words, vector if view.model == search.model else None, search)
        ranking = list(islice(rank(view, plan), weights.later_within))
        onward = [one for one in ranking if passed_over is not None and one.entry.path not in passed_over]
        later = [one for one in ranking if wants_later and has_later_part(one.entry)]
        again = replace(search, plan=plan)
        top = ranking[0].score if ranking else 0.0
        copies = {
            one.entry: Source(
                view.document(one.entry),
                again.similarities(view, one.entry),
                plan.weights.passages.note_rank * one.score / top if top > 0 else 0.0,
            )
            for one in [*onward[: weights.notes], *later[: weights.notes]]
        }

    def best(chosen: list[Entry], count: int, fits: Callable[[Entry, int], bool]) -> list[Offer]:
        offers = _passages_of({entry: copies[entry] for entry in chosen[: weights.notes]}, plan, leader)
        return list(islice((offer for offer in offers if fits(offer.quotation.entry, offer.span[0])), count))

    next_steps = best([one.entry for one in onward], weights.passages, lambda *_: True)
    updates = best([one.entry for one in later], weights.later_passages, is_later)
    return _Found(next_steps, [offer._replace(is_later=True) for offer in updates])


def _on_the_matter(leader: Offer, plan: Plan) -> Offer:
    """Narrow a passage to the item or paragraph that holds most of the question. A day's others are unrelated."""
    text = leader.simple
    edges = [0, *(found.end() for found in _BEFORE_AN_ITEM.finditer(text)), len(text)]
    start, end = max(pairwise(edges), key=lambda item: plan.share_held(text[slice(*item)]))
    if not plan.share_held(text[start:end]):
        return leader
    return leader._replace(span=(leader.span[0] + start, leader.span[0] + end))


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
