"""The evidence for a question: the passages of many notes compete for a place on one shortlist."""

from __future__ import annotations

from operator import attrgetter
from typing import NamedTuple

import numpy as np

from indexer.filters import Filters
from indexer.notes.lines import Span
from indexer.ranking.notes.search import Search
from indexer.ranking.passages.hops import named_in, opening
from indexer.ranking.passages.quotation import Quotation
from indexer.ranking.passages.scoring import Groups, Passages, Source, score_passages
from indexer.ranking.query.terms import QueryTerm
from indexer.ranking.weights import Weights
from indexer.view.lease import Lease

_LEAST_GATHERED_CHARS = 100_000
_MOST_GATHERED_CHARS = 2_000_000
_LEAST_NOTES = 8
_MOST_NOTES = 600
_MOST_HOPS = 6


class Gathered(NamedTuple):
    """A copy of what choosing needs, so that it can be done outside the view."""

    quotations: list[Quotation]
    sources: list[Source]
    terms: list[QueryTerm]
    weights: Weights
    by_date: bool
    more: bool
    """This tells whether further notes match."""
    linked: set[int]
    """These are the places of the leading sources that a link led to."""


class Offer(NamedTuple):
    """A passage that asks for room."""

    quotation: Quotation
    span: Span
    score: float


class Shortlist(NamedTuple):
    """The passages that are worth reading, in the order in which they are given room."""

    offers: list[Offer]
    terms: list[QueryTerm]
    more: bool
    """This tells whether anything else matches."""


def gather(search: Search, budget: int) -> Gathered:
    """Copy the best notes, until their text is many times the `budget` in bytes."""
    weights = search.plan.weights
    timely = search.query.timely
    enough = max(weights.context.gathered * budget, _LEAST_GATHERED_CHARS)
    named = {entry.id for entry in search.view.labelled(search.query.text)}
    quotations: list[Quotation] = []
    sources: list[Source] = []
    linked: set[int] = set()
    chars = 0
    top = 0.0
    more = False
    for ranked in search.ranking(set_aside=False):
        most_notes = _LEAST_NOTES if chars > enough else _MOST_NOTES
        if chars > _MOST_GATHERED_CHARS or len(sources) >= most_notes:
            more = True
            break
        entry = ranked.entry
        top = top or ranked.score
        document = search.view.document(entry)
        if not document.text.strip():
            continue
        prior = weights.passages.note_rank * ranked.score / top if top > 0 else 0.0
        # A note that is asked for by its name, or that the first hit leads to, matters whatever its words are.
        standing = weights.passages.note_named if entry.id in named else 0.0
        if ranked.via:
            standing += prior
            if len(sources) < weights.links.leaders:
                linked.add(len(sources))
        part_standing = search.part_standing(entry)
        if not part_standing:
            standing += search.period_weight * timely.get(entry.id, 0)
        quotations.append(Quotation(entry, document))
        sources.append(Source(document, search.similarities(search.view, entry), prior, standing, part_standing))
        chars += len(document.text)
    return Gathered(quotations, sources, search.plan.terms, weights, search.plan.sort != "relevance", more, linked)


def shortlist(gathered: Gathered, lease: Lease, filters: Filters) -> Shortlist:
    """Score the passages outside the view, and keep those that are worth reading."""
    if not gathered.sources:
        return Shortlist([], gathered.terms, gathered.more)
    passages = score_passages(gathered.sources, gathered.terms, gathered.weights.passages)
    order = _worth_reading(passages, gathered)
    columns = (passages.source, passages.start, passages.end, passages.score.round(6))
    offers = [
        Offer(gathered.quotations[source], (start, end), score)
        for source, start, end, score in zip(*(column[order].tolist() for column in columns), strict=True)
    ]
    if not gathered.by_date:
        offers = _with_hops(offers, gathered, lease, filters)
    offered = {offer.quotation for offer in offers}
    leaves_words = np.delete(passages.holds_words, order).any()
    leaves_notes = not offered.issuperset(gathered.quotations)
    return Shortlist(offers, gathered.terms, bool(gathered.more or leaves_words or leaves_notes))


def _with_hops(offers: list[Offer], gathered: Gathered, lease: Lease, filters: Filters) -> list[Offer]:
    """Add the openings of the notes that the leading passages name, each a little below the passage."""
    weights = gathered.weights.context
    scores: dict[str, float] = {}
    leaders = offers[: weights.hop_leaders]
    texts = [leader.quotation.document.simple[slice(*leader.span)] for leader in leaders]
    for leader, named in zip(leaders, named_in(texts, lease, filters), strict=True):
        for entry in named:
            if entry.path != leader.quotation.entry.path and len(scores) < _MOST_HOPS:
                scores.setdefault(entry.path, leader.score - weights.hop_gap)
    quotations = {quotation.entry.path: quotation for quotation in gathered.quotations}
    for entry, document in lease.documents([path for path in scores if path not in quotations]):
        quotations[entry.path] = Quotation(entry, document)
    hops = [
        Offer(quotations[path], span, score)
        for path, score in scores.items()
        if path in quotations
        for span in opening(quotations[path].document, weights.hop_passages)
    ]
    best: dict[tuple[Quotation, Span], Offer] = {}
    for offer in sorted([*offers, *hops], key=attrgetter("score"), reverse=True):
        best.setdefault((offer.quotation, offer.span), offer)
    return list(best.values())


def _worth_reading(passages: Passages, gathered: Gathered) -> list[int]:
    """Return the passages that are no noise, in the order in which they are given room."""
    evidence = np.where(np.isfinite(passages.score), passages.evidence, -np.inf)
    notes = Groups(passages.source)
    is_best = passages.score == notes.most(passages.score)[passages.source]
    if gathered.by_date:
        # Each note really matches, so its best passages are given, note by note.
        worth = is_best | (
            evidence > np.maximum(gathered.weights.context.by_date_share * notes.most(evidence), 0)[passages.source]
        )
        order = np.lexsort((-passages.score, passages.source))
    else:
        # A note may match by its name or by a link alone, and then its opening is all there is to give.
        is_owed = np.isin(passages.source, [*range(gathered.weights.context.owed_notes), *gathered.linked])
        worth = (evidence > max(gathered.weights.context.noise * evidence.max(), 0)) | (is_best & is_owed)
        order = np.argsort(-passages.score.round(6), kind="stable")
    worth &= np.isfinite(passages.score)
    return list(order[worth[order]].tolist())
