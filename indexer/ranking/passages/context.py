"""The evidence for a question: the passages of many notes compete for a place on one shortlist."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.embedding.base import Reranker
from indexer.filters import Filters
from indexer.ranking.notes.pipeline import Plan
from indexer.ranking.notes.search import Search, with_copies_marked
from indexer.ranking.passages.again import with_later, with_next_steps
from indexer.ranking.passages.bridges import with_bridged
from indexer.ranking.passages.hops import with_named
from indexer.ranking.passages.items import with_asides_first
from indexer.ranking.passages.offers import Offer, best_first
from indexer.ranking.passages.quotation import Quotation
from indexer.ranking.passages.scoring import Groups, Passages, Source, score_passages
from indexer.ranking.passages.second_look import second_look
from indexer.ranking.query.terms import QueryTerm
from indexer.text.person import first_person_share, is_about_the_asker
from indexer.text.words import simplify
from indexer.view.lease import Lease

_LEAST_GATHERED_CHARS = 100_000
_MOST_GATHERED_CHARS = 2_000_000
_LEAST_NOTES = 8
_MOST_NOTES = 600
_MOST_NOISE = 400
"""A later stage may find more in so many of the best passages that seem to be noise."""


class Gathered(NamedTuple):
    """A copy of what choosing needs, so that it can be done outside the view."""

    quotations: list[Quotation]
    sources: list[Source]
    search: Search
    more: bool
    """This tells whether further notes match."""
    linked: set[int]
    """These are the places of the leading sources that a link led to."""


class Shortlist(NamedTuple):
    """The passages that are worth reading, in the order in which they are given room."""

    offers: list[Offer]
    terms: list[QueryTerm]
    more: bool
    """This tells whether anything else matches."""
    similarity: float | None = None
    """This is that of the nearest chunk, if there are vectors."""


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
    copies: defaultdict[str, list[str]] = defaultdict(list)
    for ranked in with_copies_marked(search.matches_in_use()):
        if ranked.copy_of:
            copies[ranked.copy_of.path].append(ranked.entry.path)
            continue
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
    for quotation in quotations:
        quotation.copies = copies.get(quotation.entry.path, [])
    return Gathered(quotations, sources, search, more, linked)


def shortlist(gathered: Gathered, lease: Lease, filters: Filters, reranker: Reranker | None = None) -> Shortlist:
    """Score the passages outside the view, take the further stages, and keep what is worth reading.

    Only the reranker's `EmbeddingError` is raised.
    """
    search = gathered.search
    plan = search.plan
    if not gathered.sources:
        return Shortlist([], plan.terms, gathered.more)
    passages = score_passages(gathered.sources, plan.terms, plan.weights.passages)
    worth = _worth_reading(passages, gathered)
    offers = _offers(passages, worth, gathered)
    if plan.sort == "relevance":
        offers = _with_own_statements_first(offers, plan)
        if reranker:
            offers = second_look(offers, gathered.quotations, plan, reranker)
        offers = with_named(offers, lease, filters, plan.weights.context)
        offers = with_next_steps(offers, search, lease, filters)
        offers = with_bridged(offers, search, lease, filters)
    elif plan.sort == "newest":
        offers = with_later(offers, search, lease, filters)
    offers = with_asides_first([offer for offer in offers if offer.is_worth_reading], plan)
    offered = {(offer.quotation, offer.span[0]) for offer in offers}
    with_words = zip(passages.source[passages.holds_words], passages.start[passages.holds_words], strict=True)
    leaves_words = any((gathered.quotations[source], start) not in offered for source, start in with_words)
    leaves_notes = not {quotation for quotation, _ in offered}.issuperset(gathered.quotations)
    nearest = [float(source.similarities.max()) for source in gathered.sources if source.similarities is not None]
    return Shortlist(offers, plan.terms, gathered.more or leaves_words or leaves_notes, max(nearest, default=None))


def _offers(passages: Passages, worth: NDArray[np.bool_], gathered: Gathered) -> list[Offer]:
    """Return the passages that are no noise and the best of the others, in the order in which they are given room."""
    scores = passages.score.round(6)
    order = np.argsort(-scores, kind="stable")
    is_offered = worth.copy()
    is_offered[order[:_MOST_NOISE]] = True
    is_offered &= np.isfinite(scores)
    if gathered.search.plan.sort != "relevance":
        order = np.lexsort((-scores, passages.source))
    order = order[is_offered[order]]
    columns = (passages.source, passages.start, passages.end, scores, worth)
    return [
        Offer(gathered.quotations[source], (start, end), score, is_worth_reading)
        for source, start, end, score, is_worth_reading in zip(*(each[order].tolist() for each in columns), strict=True)
    ]


def _with_own_statements_first(offers: list[Offer], plan: Plan) -> list[Offer]:
    """A question about the asker is answered by what they said of themselves, and less by advice to them."""
    if not is_about_the_asker(simplify(plan.query.text)):
        return offers

    def gain(offer: Offer) -> float:
        # In code "i" is a variable, and in many languages it is another word.
        if offer.quotation.touches_block(offer.span) or not offer.quotation.may_be_english:
            return 0.0
        return plan.weights.context.first_person * first_person_share(offer.simple)

    return best_first(offer._replace(score=offer.score + gain(offer)) for offer in offers)


def _worth_reading(passages: Passages, gathered: Gathered) -> NDArray[np.bool_]:
    """Tell for each passage whether it is more than noise."""
    plan = gathered.search.plan
    weights = plan.weights.context
    evidence = np.where(np.isfinite(passages.score), passages.evidence, -np.inf)
    notes = Groups(passages.source)
    is_best = passages.score == notes.most(passages.score)[passages.source]
    if plan.sort != "relevance":
        # Each note really matches, so its best passages are given, note by note.
        worth = is_best | (evidence > np.maximum(weights.by_date_share * notes.most(evidence), 0)[passages.source])
    else:
        # A note may match by its name or by a link alone, and then its opening is all there is to give.
        is_owed = np.isin(passages.source, [*range(weights.owed_notes), *gathered.linked])
        worth = (evidence > max(weights.noise * evidence.max(), 0)) | (is_best & is_owed)
    return np.asarray(worth, dtype=np.bool_)
