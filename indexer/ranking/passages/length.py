"""How well a shortlist answers its question, and so how long a context it deserves."""

from __future__ import annotations

from collections.abc import Set

from indexer.ranking.notes.pipeline import Plan
from indexer.ranking.passages.context import Shortlist
from indexer.ranking.passages.offers import Offer, count_places
from indexer.ranking.passages.scoring import searchable
from indexer.ranking.passages.second_look import answering, best_relevance
from indexer.text.words import simplify

_CITATION_BYTES = 60
_LEADING_NOTES = 5


def is_weak(listed: Shortlist, plan: Plan) -> bool:
    """Whether nothing fits well. Meaning and words may contradict the reranker, and without it need far less."""
    weights = plan.weights.length
    offers = listed.offers
    if not (offers and plan.query.has_subject):
        return False
    notes = list(dict.fromkeys(offer.quotation for offer in offers))[:_LEADING_NOTES]
    held = max(plan.share_held(f"{simplify(note.entry.title)} {searchable(note.document)}") for note in notes)
    if all(offer.relevance is None for offer in offers):
        return listed.similarity is not None and listed.similarity + weights.words * held < weights.least_fit_unread
    similarity = weights.similarity_without_vectors if listed.similarity is None else listed.similarity
    least = weights.least_fit_with_absent_word if plan.query.absent else weights.least_fit
    return best_relevance(offers) + similarity + weights.words * held < least


def suited_length(offers: list[Offer], plan: Plan) -> int:
    """Return a budget in bytes: short if one passage settles the question, and long if many notes hold a part."""
    weights = plan.weights.length
    if _is_settled(offers, plan):
        length = weights.when_settled
    else:
        is_unsure = 0 < best_relevance(offers) < plan.weights.second_look.sure
        places = count_places([offers[place] for place in _as_good_as_the_best(offers, plan)])
        length = max(weights.when_unsure if is_unsure else weights.usual, weights.for_each_answer * places)
    if plan.query.asks_how_things_stand:
        # The first statement of a changed fact seems to settle the question, so what came later must have room.
        later = next((place for place, offer in enumerate(offers) if offer.is_later), 0)
        length = max(length, sum(map(_size, offers[: later + 1])))
    return min(length, weights.most)


def _is_settled(offers: list[Offer], plan: Plan) -> bool:
    """Whether the first passage clearly answers, and no other note comes near it."""
    weights = plan.weights.length
    relevance = offers[0].relevance if offers else None
    if relevance is None or relevance < weights.settled:
        return False
    return count_places([offer for offer in offers if (offer.relevance or 0.0) >= weights.rival * relevance]) == 1


def _size(offer: Offer) -> int:
    return len(offer.quotation.document.text[slice(*offer.span)].encode()) + _CITATION_BYTES


def count_left_out(offers: list[Offer], given: Set[int], plan: Plan) -> int:
    """Count the notes that fit about as well as the best, and of which no passage is `given`."""
    good = {offers[place].quotation for place in _as_good_as_the_best(offers, plan)}
    return len(good - {offers[place].quotation for place in given})


def _as_good_as_the_best(offers: list[Offer], plan: Plan) -> list[int]:
    """Return the places of the offers that fit about as well as the best. In an order by date, all really match."""
    if plan.sort != "relevance" or not offers:
        return list(range(len(offers)))
    answers = set(answering(offers, plan.weights.second_look))
    least = plan.weights.length.as_well * offers[0].score
    return [place for place, offer in enumerate(offers) if offer in answers or offer.score >= least]
