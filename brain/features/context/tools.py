"""The evidence for a question, or the notes of a period, as one cited text within a budget."""

from typing import Annotated

from pydantic import Field

from brain.base.cursors import checksum
from brain.base.envelope import size_of
from brain.base.errors import BrainError, Code, Json
from brain.features.search.results import about_query, searched
from brain.framework.arguments import QueryText
from brain.framework.receivers.reader import Reader
from brain.framework.registry import tool
from indexer.filters import Filters
from indexer.queries.gaps import Needs, Part
from indexer.ranking.notes.pipeline import Sort
from indexer.ranking.passages.context import choose, gather
from indexer.ranking.passages.quotation import Quotation

TOKEN_BYTES = 4
MOST_TOKENS = 6000
_SHOWN_REPEATS = 10


@tool(cursor=True)
def context_for_query(
    vault: Reader,
    filters: Filters,
    query: Annotated[QueryText, Field(description="The question, in plain words")] = "",
    budget_tokens: Annotated[int, Field(ge=1, json_schema_extra={"maximum": MOST_TOKENS})] = 2000,
    sort: Sort = "relevance",
) -> Json:
    """Answer a question in one step: the best passages of all notes as one text, cited by path, date and lines.
    With filters and no query, it reads those notes whole, oldest first."""
    if budget_tokens > MOST_TOKENS:
        vault.warn(f"`budget_tokens` was lowered to {MOST_TOKENS}, the most for one reply.")
    budget = min(budget_tokens, MOST_TOKENS) * TOKEN_BYTES
    if not query.strip() and filters != Filters():
        return _read_whole(vault, filters, budget, newest=sort == "newest")
    if not query.strip():
        vault.warn("Give a `query`, or filters such as `since` and `until` to read those notes whole.")
    search = searched(vault, query, filters, sort=sort, set_aside=False)
    about, gathered = vault.page.reserve(about_query(vault, search)), gather(search, budget)
    vault.release()
    quotations, truncated = choose(gathered, budget)
    # Escapes and sources take room in the reply that the budget does not count.
    while (size := size_of(reply := _reply(quotations))) > vault.page.room:
        budget = min(budget, len(reply["text"].encode())) * vault.page.room // size - 50
        quotations, truncated = choose(gathered, budget).quotations, True
    if truncated and not quotations:
        vault.warn("No passage fits in `budget_tokens`. Raise it.")
    elif not quotations:
        vault.found_nothing()
    return reply | {"truncated": truncated} | about


def _reply(quotations: list[Quotation]) -> Json:
    text = "\n\n".join(quotation.text(number) for number, quotation in enumerate(quotations, 1))
    return {"text": text, "sources": list(map(_source, quotations))}


def _source(quotation: Quotation) -> Json:
    entry, document, parts = quotation.entry, quotation.document, quotation.parts() or [(0, 0)]
    start, repeats = parts[0][0], quotation.also_in
    first, last = quotation.lines((start, parts[-1][1]))
    optional = {
        "date": entry.stated_day and entry.date.isoformat(),
        "page": document.page_at(start),
        "parts": len(parts) > 1 and [list(quotation.lines(part)) for part in parts],
        "also_in": repeats[:_SHOWN_REPEATS],
        "also_in_total": len(repeats) > _SHOWN_REPEATS and len(repeats),
    }
    source = {"path": entry.path, "heading": document.heading_at(start), "line_start": first, "line_end": last}
    return source | {name: value for name, value in optional.items() if value}


def _read_whole(vault: Reader, filters: Filters, budget: int, *, newest: bool) -> Json:
    view, page = vault.view.where(filters).in_use, vault.page
    notes = sorted(view.notes, key=lambda note: note.date, reverse=newest)
    vault.depends_on(Needs(Part.TEXT | Part.DATE, filters, set_aside=False))

    def mark(done: int, offset: int) -> str:
        # The rest of a note follows its beginning only while the note is the same.
        return checksum(
            [[note.path for note in notes[:done]], [note.revision for note in notes[done:][: bool(offset)]]]
        )

    done = page.resume("notes", lambda count: mark(count, 0))
    offset = page.resume("offset", lambda at: mark(done, at))
    quotations: list[Quotation] = []
    for note in notes[done:]:
        quotation, number = Quotation(note, view.document(note)), len(quotations) + 1
        end = _fitting(quotation, offset, number, budget, page.room)
        # A note that would fit on a page of its own is not split.
        if end < len(quotation.flat) and (quotations or end <= offset):
            break
        quotations.append(quotation)
        budget -= len(quotation.text(number).encode()) + 2
        page.reserve([quotation.text(number), _source(quotation)])
        if end < len(quotation.flat):
            offset = end
            break
        done, offset = done + 1, 0
    if done < len(notes) and not quotations:
        raise BrainError(Code.INVALID_REQUEST, "No line fits in `budget_tokens`. Raise it.")
    page.pause("notes", done, mark(done, 0), more=done < len(notes))
    page.pause("offset", offset, mark(done, offset), more=False)
    if not notes:
        vault.found_nothing()
    return _reply(quotations) | {"truncated": done < len(notes), "total": len(notes)}


def _fitting(quotation: Quotation, start: int, number: int, budget: int, room: int) -> int:
    """Quote as much from `start` on as fits, in whole lines where it can, and return the end of that."""
    text, end = quotation.flat, min(len(quotation.flat), start + max(budget, 0))
    while True:
        if end < len(text):
            end = text.rfind("\n", start, end) + 1 or end
        quotation.spans = [(start, end)]
        shown = quotation.text(number)
        excess = max(len(shown.encode()) - budget, size_of([shown, _source(quotation)]) - room)
        if excess <= 0:
            return end
        if end == start:
            return -1
        end = max(end - max(excess // 6, 1), start)
