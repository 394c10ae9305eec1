"""A context with filters and no query: the notes of a period or a folder, read whole."""

from collections import Counter

from brain.base.cursors import checksum
from brain.base.errors import BrainError, Code
from brain.base.fitting import Room, fitting_end
from brain.base.replies.search import Context
from brain.features.context.reply import reply_of, source_of
from brain.framework.receivers.reader import Reader
from indexer.filters import Filters
from indexer.queries.gaps import Needs, Part
from indexer.ranking.passages.quotation import Quotation


def read_whole(vault: Reader, filters: Filters, budget: int, *, newest: bool) -> Context:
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
        page.room.count([quotation.text(number), source_of(quotation)])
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
    return {**reply_of(quotations, truncated=has_more), "total": len(notes)}


def _quote_what_fits(quotation: Quotation, start: int, number: int, budget: int, room: Room) -> int | None:
    """Quote as much from `start` on as fits, and return the end of that. It is None if not even the citation fits."""

    def excess(end: int) -> int:
        quotation.spans = [(start, end)]
        shown = quotation.text(number)
        return max(len(shown.encode()) - budget, room.excess([shown, source_of(quotation)]))

    text = quotation.flat
    return fitting_end(text, start, min(len(text), start + max(budget, 0)), len(text), excess)
