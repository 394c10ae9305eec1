"""An offer is a passage that asks for room in a context. Each stage takes a list of them and returns another."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

from indexer.notes.chunk import readable
from indexer.notes.lines import Span
from indexer.notes.parse import HIDDEN
from indexer.ranking.notes.pipeline import Plan
from indexer.ranking.passages.quotation import Quotation
from indexer.records import Document, Moment
from indexer.text.words import simplify, simplify_in_place


class Offer(NamedTuple):
    quotation: Quotation
    span: Span
    score: float
    is_worth_reading: bool = True
    """Any other passage is noise, unless a later stage finds more in it."""
    relevance: float | None = None
    """This is the reranker's verdict, from 0 for another subject to about 1 for an answer, if it read the passage."""
    via: str = ""
    """A passage of the note at this path led to this one."""
    is_later: bool = False
    """It is on the leading passage's matter, and was written later or alone states its date."""

    @property
    def path(self) -> str:
        return self.quotation.entry.path

    @property
    def moment(self) -> Moment | None:
        """When the passage says that it was written."""
        return self.quotation.entry.moment_at(self.span[0])

    @property
    def prose(self) -> str:
        """The passage as a model reads it."""
        return readable(self._properties) or prose_of(self.quotation.document, self.span)

    @property
    def simple(self) -> str:
        return simplify_in_place(self._properties) or self.quotation.document.simple[slice(*self.span)]

    @property
    def _properties(self) -> str:
        """The passage as written, if it has no prose. Properties have none, and are offered for their words."""
        has_prose = self.quotation.document.simple[slice(*self.span)].strip(HIDDEN + " \t\n")
        return "" if has_prose else self.quotation.flat[slice(*self.span)]


def prose_of(document: Document, span: Span) -> str:
    """Return a passage without what the index leaves out, such as addresses, so that no model is sent more."""
    text = document.text[slice(*span)]
    simple = document.simple[slice(*span)]
    if HIDDEN in simple:
        text = "".join(written for written, simplified in zip(text, simple, strict=True) if simplified != HIDDEN)
    return readable(text).strip()


def best_first(offers: Iterable[Offer]) -> list[Offer]:
    """Order the offers by score. A passage that comes twice keeps its higher score, and all that is known of it."""
    best: dict[tuple[Quotation, Span], Offer] = {}
    for offer in sorted(offers, key=attrgetter("score"), reverse=True):
        key = (offer.quotation, offer.span)
        if higher := best.get(key):
            offer = higher._replace(
                is_worth_reading=higher.is_worth_reading or offer.is_worth_reading,
                relevance=offer.relevance if higher.relevance is None else higher.relevance,
                is_later=higher.is_later or offer.is_later,
            )
        best[key] = offer
    return list(best.values())


def leaves_open(leader: Offer, plan: Plan) -> bool:
    """Whether the passage and its note's title lack some of the question's words."""
    text = f"{simplify(leader.quotation.entry.title)} {leader.simple}"
    return plan.share_held(text) < plan.weights.again.settled


def count_places(offers: list[Offer]) -> int:
    """Count the notes of the offers. Each dated part of a log counts as one."""
    return len({(offer.quotation, offer.quotation.entry.period_at(offer.span[0])) for offer in offers})


def merged(offers: list[Offer], found: list[Offer]) -> list[Offer]:
    """Add what a hop has found, and order all by score."""
    return best_first([*offers, *under_one_citation(offers, found)]) if found else offers


def under_one_citation(offers: list[Offer], found: list[Offer]) -> Iterator[Offer]:
    """Yield the `found` passages with the quotations that their notes have among the `offers`.

    A note that was saved between the two reads keeps the passages of the first.
    """
    quotations = {offer.path: offer.quotation for offer in offers}
    for offer in found:
        quotation = quotations.setdefault(offer.path, offer.quotation)
        if quotation.entry.stamp == offer.quotation.entry.stamp:
            yield offer._replace(quotation=quotation)
