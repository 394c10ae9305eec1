"""Read a note, or a part of it."""

from typing import Annotated

from pydantic import Field

from brain.base.errors import BrainError, Code, Json
from brain.toolkit.arguments import PART, NotePath
from brain.toolkit.reader import Reader
from brain.toolkit.registry import tool
from brain.toolkit.results import shown_properties
from indexer.notes.lines import Lines, Span
from indexer.notes.parse import parse
from indexer.records import Document, Entry

Line = Annotated[int | None, Field(ge=1)]


@tool(cursor=True)
def read_note(
    vault: Reader,
    path: NotePath,
    heading: Annotated[str, Field(description="Only this section")] = "",
    line_start: Line = None,
    line_end: Line = None,
) -> Json:
    """Read a note, or only one section or some lines of it (counted from 1, inclusive). A long note pages."""
    note = vault.note(path)
    document = vault.whole_text(note)
    vault.release()
    text, lines = document.text, Lines(document.text)
    if heading and (line_start or line_end):
        raise BrainError(Code.INVALID_REQUEST, "Give either `heading` or lines, but not both.")
    start, end = _section(note, document, heading) if heading else _span(lines, line_start or 1, line_end)
    properties = shown_properties(vault, document)
    about = vault.page.reserve({"path": note.path, "title": note.title, "mtime": note.mtime, "properties": properties})
    first, last = (start + offset for offset in vault.page.take_text("content", text[start:end], note.revision))
    shown = lines.around((first, last))
    return about | {
        "revision": note.revision if last - first == len(text) else note.revision + PART,
        "content": text[first:last],
        "line_start": shown[0],
        "line_end": shown[1],
        "total_lines": len(lines),
    }


def _span(lines: Lines, first: int, last: int | None) -> Span:
    if first > len(lines) or (last and last < first):
        message = f"Those lines are not in the note, which has {len(lines)}. Keep line_start ≤ line_end within that."
        raise BrainError(Code.INVALID_REQUEST, message, total_lines=len(lines))
    return lines.span(first, min(last or len(lines), len(lines)))


def _section(note: Entry, document: Document, heading: str) -> Span:
    sections = parse(note.path, document.text).sections(heading)
    if len(sections) > 1:
        lines = Lines(document.text)
        places = [dict(zip(("line_start", "line_end"), lines.around(span), strict=True)) for span in sections[:20]]
        message = "Several sections have that heading. Write it as Parent#Child, or give a candidate's lines."
        raise BrainError(Code.AMBIGUOUS_TARGET, message, candidates=places)
    if not sections:
        candidates = [text for _, _, text in document.headings[:100]]
        raise BrainError(Code.NOT_FOUND, "The note has no such heading. Use a candidate.", candidates=candidates)
    return sections[0]
