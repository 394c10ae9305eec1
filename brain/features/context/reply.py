"""Turn quotations into a context's text and its sources."""

from brain.base.replies.search import Context, Source
from indexer.formats.table import suffix_of
from indexer.ranking.passages.quotation import Quotation

_SHOWN_REPEATS = 10


def reply_of(quotations: list[Quotation], *, truncated: bool) -> Context:
    text = "\n\n".join(quotation.text(number) for number, quotation in enumerate(quotations, 1))
    return {"text": text, "sources": list(map(source_of, quotations)), "truncated": truncated}


def source_of(quotation: Quotation) -> Source:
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
    if place := entry.format.place_at(document.text, start, end):
        source["place"] = place
    if not entry.is_note:
        source["format"] = suffix_of(entry.path)
    if len(parts) > 1:
        source["parts"] = [list(quotation.lines(part)) for part in parts]
    if quotation.via:
        source["via"] = quotation.via
    if quotation.also_in:
        source["also_in"] = quotation.also_in[:_SHOWN_REPEATS]
    if len(quotation.also_in) > _SHOWN_REPEATS:
        source["also_in_total"] = len(quotation.also_in)
    return source
