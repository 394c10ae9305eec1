"""A second hop: a title or an alias in a leading passage leads to the opening of its note."""

from __future__ import annotations

import re
from itertools import islice, pairwise

from indexer.filters import Filters
from indexer.notes.lines import Span
from indexer.notes.parse import HIDDEN
from indexer.ranking.notes.naming import named_in
from indexer.ranking.passages.offers import Offer, merged
from indexer.ranking.passages.quotation import Quotation
from indexer.ranking.passages.scoring import body_start
from indexer.ranking.weights import ContextWeights
from indexer.records import Document
from indexer.view.lease import Lease

_MOST_HOPS = 6


def with_named(offers: list[Offer], lease: Lease, filters: Filters, weights: ContextWeights) -> list[Offer]:
    """Add the openings of the notes that the leading passages name, each a little below the passage."""
    leaders = [(leader, leader.simple) for leader in offers[: weights.hop_leaders]]
    naming: dict[str, tuple[Offer, str]] = {}
    with lease.copying() as view:
        for leader, text in leaders:
            for name, entry in named_in(view.where(filters).in_use, text):
                if entry.path != leader.path:
                    naming.setdefault(entry.path, (leader, name))
    found = []
    for entry, document in lease.documents(list(naming)[:_MOST_HOPS]):
        leader, name = naming[entry.path]
        gap = weights.ordinary_word_gap if _is_an_ordinary_word(name, leader) else weights.hop_gap
        quotation = Quotation(entry, document)
        for span in _opening(document, weights.hop_passages):
            found.append(Offer(quotation, span, leader.score - gap, via=leader.path))
    return merged(offers, found)


def _is_an_ordinary_word(name: str, leader: Offer) -> bool:
    """Whether the name is one word, and stands in lower case and in no link, as "daily" or "garden" may by chance."""
    written = leader.quotation.flat[slice(*leader.span)]
    return " " not in name and name.islower() and bool(re.search(rf"(?<![\w\[/]){re.escape(name)}(?!\w)", written))


def _opening(document: Document, passages: int) -> list[Span]:
    """Return the first passages of a note's body that hold prose."""
    body = body_start(document)
    spans = pairwise([*document.passage_starts, len(document.simple)])
    in_body = (span for span in spans if span[0] >= body)
    return list(islice((span for span in in_body if document.simple[slice(*span)].strip(HIDDEN + " \t\n")), passages))
