"""The tools and resources that read a note, or compare two."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated, NamedTuple

from pydantic import Field

from brain.base.envelope import size_of
from brain.base.errors import BrainError, Code, Json
from brain.edits.diff import DIFF_LINES, unified
from brain.features.editing.daily import daily_note
from brain.features.search.results import shown_properties
from brain.framework.arguments import NAMES_FILE, PART, Daily, Names, NotePath
from brain.framework.paging import fitting
from brain.framework.receivers.reader import Reader
from brain.framework.registry import EVERY_SET, tool
from indexer.notes.anchors import block_ids, parts_named
from indexer.notes.lines import Lines, Span
from indexer.notes.names import fold
from indexer.notes.parse import parse
from indexer.queries import gaps
from indexer.ranking.related.topics import similarity
from indexer.records import Document, Entry

Line = Annotated[int | None, Field(ge=1)]
_MOST_ROWS, _ROW_BYTES = 100, 27_000
_MOST_PATHS = 100


@tool(cursor=True)
def read_note(
    vault: Reader,
    path: NotePath = "",
    paths: Annotated[Names, NAMES_FILE, Field(description="Several notes, in place of path")] = (),
    daily: Daily = "",
    heading: Annotated[str, Field(description="Only this section, or ^block")] = "",
    line_start: Line = None,
    line_end: Line = None,
) -> Json:
    """Read a note, or only one section or some lines of it (counted from 1, inclusive). A long note pages."""
    if sum(map(bool, (path, paths, daily))) != 1:
        raise BrainError(Code.INVALID_REQUEST, "Give one of `path`, `paths` and `daily`.")
    if heading and (line_start or line_end):
        raise BrainError(Code.INVALID_REQUEST, "Give either `heading` or lines, but not both.")
    if paths:
        rows = (row for each in dict.fromkeys(paths) for row in _rows(vault, each, heading, line_start, line_end))
        return {"notes": _page_of(vault, rows)}
    part = _Part(vault, path or daily_note(vault, daily), heading, line_start, line_end)
    vault.page.reserve(part.about)
    start, end = part.span
    first, last = vault.page.take_text("content", part.text[start:end], part.note.revision)
    part.count_as_seen(start + first, start + last)
    return part.reply(start + first, start + last)


class _Part:
    """What is asked for of one note."""

    def __init__(self, vault: Reader, reference: str, heading: str, first: int | None, last: int | None) -> None:
        self.note = note = vault.note(reference)
        self._document = document = vault.whole_text(note)
        vault.depends_on_file(note, gaps.Part.PROPERTIES)
        self._seen = vault.seen
        vault.release()
        self.text, self._lines = document.text, Lines(document.text)
        self.span = _section(note, document, heading) if heading else _span(self._lines, first or 1, last)
        properties = shown_properties(vault, document)
        self.about = {"path": note.path, "title": note.title, "mtime": note.mtime, "properties": properties}

    def reply(self, start: int, end: int) -> Json:
        first, last = self._lines.around((start, end))
        # Only the pages before it lead to a later page.
        completes_the_note = (self.span[0], end) == (0, len(self.text))
        return self.about | {
            "revision": self.note.revision + ("" if completes_the_note else PART),
            "content": self.text[start:end],
            "line_start": first,
            "line_end": last,
            "total_lines": len(self._lines),
        }

    def count_as_seen(self, start: int, end: int) -> None:
        self._seen.read(self.note, self._document, (start, end), asked_from=self.span[0])


class _Row(NamedTuple):
    reply: Json
    count_as_seen: Callable[[], None] = lambda: None


def _page_of(vault: Reader, rows: Iterator[_Row]) -> list[Json]:
    """More rows are made than fit in the reply, and those were not seen."""
    offered: list[_Row] = []

    def show(row: _Row) -> Json:
        offered.append(row)
        return row.reply

    replies = vault.page.take("notes", rows, show, lambda row: _key(row.reply), limit=_MOST_ROWS)
    for row in offered[: len(replies)]:
        row.count_as_seen()
    return replies


def _rows(vault: Reader, reference: str, heading: str, first: int | None, last: int | None) -> Iterator[_Row]:
    """One for a note that fits in a reply. A longer one goes on in further rows."""
    try:
        part = _Part(vault, reference, heading, first, last)
    except BrainError as error:
        yield _Row({"path": reference[:300], "error": error.to_json()})
        return
    (start, end), room = part.span, _ROW_BYTES - size_of(part.about)
    while (stop := fitting(part.text, start, end, room)) < end:
        yield _Row(part.reply(start, stop) | {"continues": True}, partial(part.count_as_seen, start, stop))
        start = stop
    yield _Row(part.reply(start, end), partial(part.count_as_seen, start, end))


def _key(row: Json) -> object:
    return row["path"], row.get("revision"), row.get("line_start")


def _span(lines: Lines, first: int, last: int | None) -> Span:
    if first > len(lines) or (last and last < first):
        message = f"Those lines are not in the note, which has {len(lines)}. Keep line_start ≤ line_end within that."
        raise BrainError(Code.INVALID_REQUEST, message, total_lines=len(lines))
    return lines.span(first, min(last or len(lines), len(lines)))


def _section(note: Entry, document: Document, heading: str) -> Span:
    parsed = parse(note.path, document.text, note.dialect)
    sections = parts_named(parsed, heading)
    if len(sections) > 1:
        lines = Lines(document.text)
        places = [dict(zip(("line_start", "line_end"), lines.around(span), strict=True)) for span in sections[:20]]
        message = "Several sections have that heading. Write it as Parent#Child, or give a candidate's lines."
        raise BrainError(Code.AMBIGUOUS_TARGET, message, candidates=places)
    if not sections and heading.strip().lstrip("#").startswith("^"):
        candidates = [f"^{name[:100]}" for name, _ in block_ids(parsed)[:100]]
        raise BrainError(Code.NOT_FOUND, "The note has no such block. Use a candidate.", candidates=candidates)
    if not sections:
        candidates = [text for _, _, text in document.headings[:100]]
        raise BrainError(Code.NOT_FOUND, "The note has no such heading. Use a candidate.", candidates=candidates)
    return sections[0]


@tool(name="vault://tree", resource=True, sets=EVERY_SET, stands_for=("list_notes", "list_pages"))
def tree(vault: Reader) -> Json:
    """The paths of the folders and notes that may be read, as JSON `{folders, notes}`."""
    return {"folders": vault.view.folders, "notes": [note.path for note in vault.view.notes]}


@tool(name="vault://note", resource=True, sets=EVERY_SET, stands_for=("read_note", "get_page", "fetch"))
def note(vault: Reader, path: NotePath) -> Json:
    """One note's Markdown, by its percent-encoded path."""
    entry = vault.note(path)
    document = vault.whole_text(entry)
    vault.seen.read(entry, document, (0, len(document.text)))
    return {"content": document.text}


@tool(name="vault://paths", resource=True, sets=EVERY_SET, stands_for=("list_notes", "list_pages"))
def paths(vault: Reader, query: str = "") -> Json:
    """The first 100 paths that complete what was typed, as JSON `{paths, total}`."""
    typed = fold(query)
    folded = vault.view.remember("folded paths", lambda: {note.path: fold(note.path) for note in vault.view.notes})
    found = sorted(
        (not key.startswith(typed), f"/{typed}" not in key, key, path) for path, key in folded.items() if typed in key
    )
    return {"paths": [path for *_, path in found[:_MOST_PATHS]], "total": len(found)}


@tool(cursor=True)
def compare_notes(vault: Reader, a: NotePath, b: NotePath) -> Json:
    """Compare two notes: their similarity in meaning, the headings that both have, and a unified diff from a to b."""
    notes = [vault.note(a), vault.note(b)]
    first, second = (vault.whole_text(note) for note in notes)
    vault.wants_vectors()
    alike = similarity(vectors, *notes) if (vectors := vault.view.vectors) else None
    vault.release()
    theirs = {fold(text) for _, _, text in second.headings}
    shared = list(dict.fromkeys(text for _, _, text in first.headings if text and fold(text) in theirs))
    answer: Json = vault.page.reserve({"a": notes[0].path, "b": notes[1].path, "similarity": alike and round(alike, 3)})
    answer["shared_headings"] = vault.page.take("headings", shared, str, str, limit=200, share=0.25)
    if (diff := unified(first.text, second.text, notes[0].path, notes[1].path)) is None:
        vault.warn(f"There is no diff of notes with more than {DIFF_LINES:,} lines. Use read_note on their parts.")
        return answer | {"diff": None}
    start, end = vault.page.take_text("diff", diff, (notes[0].revision[:16] + notes[1].revision[:16]))
    return answer | {"diff": diff[start:end]}
