"""The evidence for a question, or the notes of a period, as one cited text within a budget."""

from collections import Counter
from typing import Annotated

from pydantic import Field

from brain.base.cursors import checksum
from brain.base.envelope import size_of
from brain.base.errors import BrainError, Code
from brain.base.fitting import Room, fitting_end
from brain.base.replies.search import TOKEN_BYTES, Context, Source
from brain.features.search.results import run_search, tell_about_query
from brain.framework.arguments import QueryText
from brain.framework.receivers.reader import Reader
from brain.framework.registry import tool
from indexer.filters import Filters
from indexer.formats.table import suffix_of
from indexer.queries.gaps import Needs, Part
from indexer.ranking.notes.pipeline import Sort
from indexer.ranking.passages.context import gather, shortlist
from indexer.ranking.passages.filling import choose
from indexer.ranking.passages.quotation import Quotation

MOST_TOKENS = 6000
_SHOWN_REPEATS = 10
_SHRINK_BYTES = 50
"""A budget that was too large falls by so much more than its proportion, so that each try gains something."""


@tool(cursor=True, finds=("sources", "truncated"), joining="context")
def context_for_query(
    vault: Reader,
    filters: Filters,
    query: Annotated[QueryText, Field(description="The question, in plain words")] = "",
    budget_tokens: Annotated[int, Field(ge=1, json_schema_extra={"maximum": MOST_TOKENS})] = 2000,
    sort: Sort = "relevance",
) -> Context:
    """Answer a question in one step: the best passages of all notes as one text, cited by path, date and lines.
    With filters and no query, it reads those notes whole, oldest first."""
    if budget_tokens > MOST_TOKENS:
        vault.warn(f"`budget_tokens` was lowered to {MOST_TOKENS}, the most for one reply.")
    budget = min(budget_tokens, MOST_TOKENS) * TOKEN_BYTES
    if not query.strip() and filters != Filters():
        return _read_whole(vault, filters, budget, newest=sort == "newest")
    if not query.strip():
        vault.warn("Give a `query`, or filters such as `since` and `until` to read those notes whole.")
    search = run_search(vault, query, filters, sort=sort, set_aside=False)
    reply = _reply([], truncated=False)
    with vault.copying():
        tell_about_query(vault, search, reply)
        gathered = gather(search, budget)
    listed = shortlist(gathered, vault.lease, filters)
    room = vault.page.room
    quotations, truncated = choose(listed, budget)
    reply.update(_reply(quotations, truncated=truncated))
    # Escapes and sources take room in the reply that the budget does not count.
    while reply["sources"] and room.excess(reply) > 0:
        budget = min(budget, len(reply["text"].encode())) * room.left // size_of(reply) - _SHRINK_BYTES
        reply.update(_reply(choose(listed, budget).quotations, truncated=True))
    if reply["truncated"] and not reply["sources"]:
        vault.warn("No passage fits in `budget_tokens`. Raise it.")
    return reply


def _reply(quotations: list[Quotation], *, truncated: bool) -> Context:
    text = "\n\n".join(quotation.text(number) for number, quotation in enumerate(quotations, 1))
    return {"text": text, "sources": list(map(_source, quotations)), "truncated": truncated}


def _source(quotation: Quotation) -> Source:
    entry = quotation.entry
    document = quotation.document
    parts = quotation.parts() or [(0, 0)]
    start, end = parts[0][0], parts[-1][1]
    first, last = quotation.lines((start, end))
    source: Source = {"path": entry.path, "heading": document.heading_at(start), "line_start": first, "line_end": last}
    if period := quotation.period:
        source["date"] = period.since.isoformat()
    if page := document.page_at(start):
        source["page"] = page
    if place := entry.format.place_at(document.text, start):
        source["place"] = place
    if not entry.is_note:
        source["format"] = suffix_of(entry.path)
    if len(parts) > 1:
        source["parts"] = [list(quotation.lines(part)) for part in parts]
    if quotation.also_in:
        source["also_in"] = quotation.also_in[:_SHOWN_REPEATS]
    if len(quotation.also_in) > _SHOWN_REPEATS:
        source["also_in_total"] = len(quotation.also_in)
    return source


def _read_whole(vault: Reader, filters: Filters, budget: int, *, newest: bool) -> Context:
    """Quote the notes one after another. A cursor holds how many are done, and how far the next one has come."""
    page = vault.page
    notes = sorted(
        vault.view.where(filters).in_use.notes, key=lambda note: (note.date, note.time_of_day), reverse=newest
    )
    notes_of = Counter(note.period for note in notes if note.stated_day)
    vault.depends_on(Needs(Part.TEXT | Part.DATE, filters, set_aside=False))

    def checksum_at(done: int, offset: int) -> str:
        # The rest of a note follows its beginning only while the note is the same.
        begun = notes[done : done + 1] if offset else []
        return checksum([[note.path for note in notes[:done]], [note.revision for note in begun]])

    done = page.resume("notes", lambda count: checksum_at(count, 0))
    offset = page.resume("offset", lambda at: checksum_at(done, at))
    quotations: list[Quotation] = []
    for note in notes[done:]:
        document = vault.lease.document(note)
        if document is None:  # It was saved during this call, so it waits for the next page.
            break
        quotation = Quotation(note, document)
        quotation.shares_its_day = notes_of[note.period] > 1
        number = len(quotations) + 1
        end = _quote_what_fits(quotation, offset, number, budget, page.room)
        if end is None:
            break
        is_cut = end < len(quotation.flat)
        # A note that would fit on a page of its own is not split.
        if is_cut and (quotations or end == offset):
            break
        quotations.append(quotation)
        budget -= len(quotation.text(number).encode()) + len("\n\n")
        page.room.count([quotation.text(number), _source(quotation)])
        if is_cut:
            offset = end
            break
        done += 1
        offset = 0
    has_more = done < len(notes)
    if has_more and not quotations:
        raise BrainError(Code.INVALID_REQUEST, "No line fits in `budget_tokens`. Raise it.")
    page.pause("notes", done, checksum_at(done, 0), more=has_more)
    page.pause("offset", offset, checksum_at(done, offset), more=False)
    return {**_reply(quotations, truncated=has_more), "total": len(notes)}


def _quote_what_fits(quotation: Quotation, start: int, number: int, budget: int, room: Room) -> int | None:
    """Quote as much from `start` on as fits, and return the end of that. It is None if not even the citation fits."""

    def excess(end: int) -> int:
        quotation.spans = [(start, end)]
        shown = quotation.text(number)
        return max(len(shown.encode()) - budget, room.excess([shown, _source(quotation)]))

    text = quotation.flat
    return fitting_end(text, start, min(len(text), start + max(budget, 0)), len(text), excess)
