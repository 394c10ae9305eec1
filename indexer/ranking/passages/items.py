"""Narrow a passage to those of its items and paragraphs that bear on the question. A day's others are unrelated."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from indexer.notes.lines import Span
from indexer.notes.markers import ITEM_MARKER
from indexer.notes.prompts import is_prompt
from indexer.ranking.notes.pipeline import Plan
from indexer.ranking.passages.offers import Offer, best_first, count_places
from indexer.ranking.passages.second_look import fitting

_LIST_ITEM = re.compile(rf"{ITEM_MARKER} ")
_LINE_END = r"(?: *+\n)"  # The CR of a CRLF has become a space.
_BEFORE_AN_ITEM = re.compile(rf"(?:\n(?={ITEM_MARKER} )|(?:\n|(?<=[.!?。])){_LINE_END}++(?=\S))")


def on_the_matter(offer: Offer, plan: Plan) -> Offer:
    """Narrow a passage to the item that holds most of the question, if any holds some."""
    shares = _shares_of_items(offer, plan)
    best = max(shares, key=shares.__getitem__)
    return offer._replace(span=best) if shares[best] else offer


def with_asides_first(offers: list[Offer], plan: Plan) -> list[Offer]:
    """Where many notes hold a part of the answer, each one's own item gets room before the rest of its passage."""
    if count_places(fitting(offers, plan.weights.second_look)) < plan.weights.context.many_notes:
        return offers
    return best_first(part for offer in offers for part in _parts(offer, plan))


def _shares_of_items(offer: Offer, plan: Plan) -> dict[Span, float]:
    """Return each item or paragraph of a passage, with the share of the question's words that it holds."""
    text = offer.simple
    start = offer.span[0]
    # A passage may open with the blank line that ends the one before.
    first_letter = len(text) - len(text.lstrip())
    edges = [0, *(found.end() for found in _BEFORE_AN_ITEM.finditer(text, first_letter)), len(text)]
    return {(start + low, start + high): plan.share_held(text[low:high]) for low, high in pairwise(edges)}


def _parts(offer: Offer, plan: Plan) -> list[Offer]:
    """Cut a passage into runs of items. Those that do not bear on the question score less."""
    # What a hop has found answers in other words than the question's.
    is_by_hop = offer.is_later or (offer.via and not offer.relevance)
    if is_by_hop or offer.quotation.touches_block(offer.span):
        return [offer]
    bears = dict(_bearing(offer, plan))
    if not any(bears.values()):
        return [offer]
    parts = []
    for is_bearing, run in groupby(bears, key=bears.__getitem__):
        spans = list(run)
        score = offer.score if is_bearing else offer.score - plan.weights.context.rest_gap
        parts.append(offer._replace(span=(spans[0][0], spans[-1][1]), score=score))
    return parts


def _bearing(offer: Offer, plan: Plan) -> Iterator[tuple[Span, bool]]:
    """Tell for each item whether it holds a word of the question, or answers one that does.

    What follows a heading or a prompt answers it. So does the rest of a list that starts there.
    """
    is_led_in = False
    for span, share in _shares_of_items(offer, plan).items():
        item = offer.quotation.flat[slice(*span)].strip()
        yield span, is_led_in or share > 0
        list_goes_on = is_led_in and bool(_LIST_ITEM.match(item))
        leads_in = is_prompt(item) or item.startswith("#")
        is_led_in = list_goes_on or (leads_in and share > 0)
