"""A context for a question: one page of its shortlist."""

import re
from collections.abc import Set
from functools import partial
from itertools import count

from brain.base.cursors import checksum
from brain.base.envelope import size_of
from brain.base.replies.search import Context
from brain.features.context.reply import reply_of
from brain.features.search.results import run_search, tell_about_query
from brain.framework.paging import Page
from brain.framework.receivers.reader import Reader
from indexer.embedding.base import EmbeddingError
from indexer.filters import Filters
from indexer.ranking.notes.pipeline import Sort
from indexer.ranking.passages.context import Gathered, Shortlist, gather, shortlist
from indexer.ranking.passages.filling import LOOK_AHEAD, choose
from indexer.ranking.passages.length import count_left_out, is_weak, suited_length
from indexer.ranking.passages.offers import Offer
from indexer.ranking.passages.second_look import may_be_in_english

_MOST_PLACES = 1 << 13
"""With the bits of `LOOK_AHEAD`, this fills an offset. Past so many passages a reply is `truncated` with no cursor."""
_SHRINK_BYTES = 50
"""A budget that was too large falls by so much more than its proportion, so that each try gains something."""
_ASKS_FOR_TASKS = re.compile(
    r"\b(?:to-dos?|to[- ]?do list|action items|(?:my|our|open|what|which) (?:tasks|todos))\b", re.IGNORECASE
)


def evidence_for(vault: Reader, query: str, filters: Filters, sort: Sort, budget: int | None) -> Context:
    """Quote the best passages in `budget` bytes, or in as many as suit the question."""
    search = run_search(vault, query, filters, sort=sort, set_aside=False)
    plan = search.plan
    reply = reply_of([], truncated=False)
    with vault.copying():
        tell_about_query(vault, search, reply)
        gathered = gather(search, budget or plan.weights.length.most)
        tasks = search.view.in_use.tasks if _ASKS_FOR_TASKS.search(query) else None
    # A task seldom calls itself one, so neither words nor meaning find it.
    if tasks and any(not task.done for task in tasks.in_order):
        vault.warn("This may lack open tasks. get_tasks lists them all.")
    listed = _shortlist(vault, gathered, filters)
    offers = listed.offers
    earlier = _resume(vault.page, offers)
    if is_weak(listed, plan):
        reply["weak"] = True
    if not budget:
        lengths = plan.weights.length
        suited = lengths.when_weak if "weak" in reply else suited_length(offers, plan)
        # Whoever asks for more has found the first page too short.
        budget = max(suited, lengths.usual) if earlier else suited
    room = vault.page.room
    while True:
        context = choose(listed, budget, earlier)
        reply.update(reply_of(context.quotations, truncated=context.truncated))
        # Escapes and sources take room in the reply that the budget does not count.
        if not reply["sources"] or room.excess(reply) <= 0:
            break
        budget = min(budget, len(reply["text"].encode())) * room.left // size_of(reply) - _SHRINK_BYTES
    if "weak" not in reply and (left_out := count_left_out(offers, context.given, plan)):
        reply["left_out"] = left_out
    is_stuck = context.given == earlier and context.truncated
    if is_stuck:
        vault.warn("No passage fits in `budget_tokens`. Raise it.")
    _pause(vault.page, offers, context.given, more=len(context.given) < len(offers) and not is_stuck)
    return reply


def _shortlist(vault: Reader, gathered: Gathered, filters: Filters) -> Shortlist:
    plan = gathered.search.plan
    reranker = None
    if gathered.sources and plan.sort == "relevance":
        reranker = vault.reranker(for_english=may_be_in_english(plan.query, gathered.quotations))
    try:
        return shortlist(gathered, vault.lease, filters, reranker)
    except EmbeddingError as error:
        vault.lacks_second_look(str(error))
        return shortlist(gathered, vault.lease, filters)


def _pause(page: Page, offers: list[Offer], given: Set[int], *, more: bool) -> None:
    """A cursor's offset is the first place that was not given, with a bit for each of the next places that was."""
    first = next(place for place in count() if place not in given)
    bits = sum(1 << bit for bit in range(LOOK_AHEAD) if first + 1 + bit in given)
    offset = bits * _MOST_PLACES + first
    page.pause("at", offset, _checksum(offers, offset), more=more and first < _MOST_PLACES)


def _resume(page: Page, offers: list[Offer]) -> set[int]:
    """Return the places that earlier pages gave."""
    return _places(offers, page.resume("at", partial(_checksum, offers)))


def _places(offers: list[Offer], offset: int) -> set[int]:
    bits, first = divmod(offset, _MOST_PLACES)
    ahead = (first + 1 + bit for bit in range(LOOK_AHEAD) if bits >> bit & 1)
    return {place for place in (*range(first), *ahead) if place < len(offers)}


def _checksum(offers: list[Offer], offset: int) -> str:
    given = [offers[place] for place in sorted(_places(offers, offset))]
    return checksum([(offer.path, offer.quotation.entry.revision, offer.span) for offer in given])
