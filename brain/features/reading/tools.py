"""The tools and resources that read a note, or compare two."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Annotated, NamedTuple, cast

from pydantic import Field

from brain.base.envelope import size_of
from brain.base.errors import BrainError, Code, Json
from brain.base.fitting import Room, with_lists_cut
from brain.base.replies.reading import (
    AboutNote,
    Comparison,
    Completions,
    Content,
    Excerpt,
    NoteOutline,
    NoteText,
    NoteTexts,
    OutlineHeading,
    Tree,
    UnreadNote,
)
from brain.edits.diff import DIFF_LINES, unified
from brain.features.attachments import opening
from brain.features.editing.daily import daily_note
from brain.features.search.results import shown_properties
from brain.framework.arguments import LATER, NAMES_FILE, PART, Daily, Names, NotePath
from brain.framework.receivers.names import section_named
from brain.framework.receivers.reader import Reader
from brain.framework.registry import EVERY_SET, tool
from brain.framework.rows import Rows
from indexer.formats.table import suffix_of
from indexer.notes.lines import Lines, Span
from indexer.notes.names import fold
from indexer.queries import gaps
from indexer.ranking.related.topics import similarity

Line = Annotated[int | None, Field(ge=1)]
_MOST_ROWS = 100
_ROW_BYTES = 27_000
_MOST_PATHS = 100
_MOST_HEADINGS = 1000
_HEADING_CHARS = 200


@tool(cursor=True)
def read_note(
    vault: Reader,
    path: NotePath = "",
    paths: Annotated[Names, NAMES_FILE, Field(description="Several notes, in place of path")] = (),
    daily: Daily = "",
    heading: Annotated[str, Field(description="Only this section, or ^block")] = "",
    line_start: Line = None,
    line_end: Line = None,
    outline: Annotated[bool, LATER, Field(description="Only the headings, with their lines")] = False,
) -> NoteText | NoteOutline | NoteTexts:
    """Read a note, document or PDF, or only a section or some lines (from 1, inclusive). A long one pages."""
    if len([given for given in (path, paths, daily) if given]) != 1:
        raise BrainError(Code.INVALID_REQUEST, "Give one of `path`, `paths` and `daily`.")
    if heading and (line_start or line_end):
        raise BrainError(Code.INVALID_REQUEST, "Give either `heading` or lines, but not both.")
    if paths:
        rows_of = partial(_rows, vault, heading=heading, first=line_start, last=line_end, outline=outline)
        rows = (row for each in dict.fromkeys(paths) for row in rows_of(each))
        notes = Rows(rows, lambda row: row.reply, identity=_identity, limit=_MOST_ROWS, when_given=_count_as_seen)
        return {"notes": notes}
    part = _Part(vault, path or daily_note(vault, daily), heading, line_start, line_end)
    if outline:
        headings = part.headings()
        if not headings:
            vault.warn("There is no heading. Read it by lines.")
        return part.outline(Rows(headings, lambda row: row, identity=lambda row: row, limit=_MOST_HEADINGS))
    start, end = part.span
    first, last = vault.page.text_span(part.text[start:end], part.note.revision, beside=part.frame)
    part.count_as_seen(start + first, start + last)
    return part.reply(start + first, start + last)


class _Part:
    """The part of one note that a call asks for."""

    def __init__(self, vault: Reader, reference: str, heading: str, first: int | None, last: int | None) -> None:
        with vault.copying():
            note = vault.find(reference)
            if note.is_note:
                document = vault.whole_text(note)
                vault.depends_on_file(note, gaps.Part.PROPERTIES)
            else:
                note, document = opening.text_to_read(vault, note)
        self.note = note
        self._document = document
        self._seen = vault.seen
        self.text = document.text
        self._lines = Lines(document.text)
        self.span = section_named(note, document, heading) if heading else _span(self._lines, first or 1, last)
        properties = shown_properties(vault, document)
        self.about: AboutNote = {"path": note.path, "title": note.title, "mtime": note.mtime, "properties": properties}
        if not note.is_note:
            self.about["format"] = suffix_of(note.path)
        if note.origin:
            self.about["origin"] = note.origin

    @property
    def frame(self) -> Json:
        """What a reply holds beside its text, at the most."""
        layout = self._document.layout
        headers = [] if self.note.is_note else [layout.header_above(self.text, each.end - 1) for each in layout.tables]
        return {**self.about, "header": max(headers, key=size_of)} if headers else dict(self.about)

    def _excerpt(self, span: Span, *, completes_the_note: bool) -> Excerpt:
        first, last = self._lines.around(span)
        excerpt = cast(Excerpt, {**self.about, "line_start": first, "line_end": last, "total_lines": len(self._lines)})
        if self.note.is_note:
            excerpt["revision"] = self.note.revision + ("" if completes_the_note else PART)
        return excerpt

    def reply(self, start: int, end: int) -> NoteText:
        # Only the pages before it lead to a later page.
        excerpt = self._excerpt((start, end), completes_the_note=(self.span[0], end) == (0, len(self.text)))
        reply = cast(NoteText, {**excerpt, "content": self.text[start:end]})
        if not self.note.is_note and (header := self._document.layout.header_above(self.text, start)):
            reply["header"] = header
        return reply

    def headings(self) -> list[OutlineHeading]:
        start, end = self.span
        return [
            {"text": text[:_HEADING_CHARS], "level": level, "line": self._lines.at(offset)}
            for offset, level, text in self._document.headings
            if start <= offset < end
        ]

    def outline(self, headings: list[OutlineHeading]) -> NoteOutline:
        return cast(NoteOutline, {**self._excerpt(self.span, completes_the_note=False), "headings": headings})

    def count_as_seen(self, start: int, end: int) -> None:
        if self.note.is_note:
            self._seen.read(self.note, self._document, (start, end), asked_from=self.span[0])


class _Row(NamedTuple):
    reply: NoteText | NoteOutline | UnreadNote
    count_as_seen: Callable[[], None] = lambda: None


def _count_as_seen(given: Sequence[_Row]) -> None:
    for row in given:
        row.count_as_seen()


def _rows(
    vault: Reader, reference: str, *, heading: str, first: int | None, last: int | None, outline: bool
) -> Iterator[_Row]:
    """Make one row for a note that fits in a reply. A longer note goes on in further rows."""
    try:
        part = _Part(vault, reference, heading, first, last)
    except BrainError as error:
        yield _Row({"path": reference[:300], "error": error.to_json()})
        return
    if outline:
        yield _Row(with_lists_cut(part.outline(part.headings()), "headings"))
        return
    start, end = part.span
    room = Room(_ROW_BYTES)
    room.count(part.frame)
    while (stop := room.text_end(part.text, start, end)) < end:
        beginning = part.reply(start, stop)
        beginning["continues"] = True
        yield _Row(beginning, partial(part.count_as_seen, start, stop))
        start = stop
    yield _Row(part.reply(start, end), partial(part.count_as_seen, start, end))


def _identity(row: _Row) -> object:
    return row.reply["path"], row.reply.get("revision"), row.reply.get("line_start")


def _span(lines: Lines, first: int, last: int | None) -> Span:
    if first > len(lines) or (last and last < first):
        message = f"Those lines are not in the note, which has {len(lines)}. Keep line_start ≤ line_end within that."
        raise BrainError(Code.INVALID_REQUEST, message, total_lines=len(lines))
    return lines.span(first, min(last or len(lines), len(lines)))


@tool(name="vault://tree", resource=True, sets=EVERY_SET, stands_for=("list_notes", "list_pages"))
def tree(vault: Reader) -> Tree:
    """The paths of the folders and notes that may be read, as JSON `{folders, notes}`."""
    return {"folders": vault.view.folders, "notes": [note.path for note in vault.view.notes]}


@tool(name="vault://note", resource=True, sets=EVERY_SET, stands_for=("read_note", "get_page", "fetch"))
def note(vault: Reader, path: NotePath) -> Content:
    """One note's Markdown, by its percent-encoded path."""
    with vault.copying():
        entry = vault.note(path)
        document = vault.whole_text(entry)
    vault.seen.read(entry, document, (0, len(document.text)))
    return {"content": document.text}


@tool(name="vault://paths", resource=True, sets=EVERY_SET, stands_for=("list_notes", "list_pages"))
def paths(vault: Reader, query: str = "") -> Completions:
    """The first 100 paths that complete what was typed, as JSON `{paths, total}`."""
    typed = fold(query)
    folded = vault.view.remember("folded paths", lambda: {note.path: fold(note.path) for note in vault.view.notes})

    def closest_first(path: str) -> tuple[bool, bool, str, str]:
        """A match at the start of the path comes first, then one at the start of a name in it."""
        return not folded[path].startswith(typed), f"/{typed}" not in folded[path], folded[path], path

    found = sorted((path for path in folded if typed in folded[path]), key=closest_first)
    return {"paths": found[:_MOST_PATHS], "total": len(found)}


@tool(cursor=True)
def compare_notes(vault: Reader, a: NotePath, b: NotePath) -> Comparison:
    """Compare two notes: their similarity in meaning, the headings that both have, and a unified diff from a to b."""
    vault.wants_vectors()
    with vault.copying() as view:
        notes = [vault.note(a), vault.note(b)]
        first, second = (vault.whole_text(note) for note in notes)
        alike = similarity(view.vectors, *notes) if view.vectors else None
    theirs = {fold(text) for _, _, text in second.headings}
    shared = list(dict.fromkeys(text for _, _, text in first.headings if text and fold(text) in theirs))
    reply: Comparison = {
        "a": notes[0].path,
        "b": notes[1].path,
        "similarity": None if alike is None else round(alike, 3),
        "shared_headings": Rows(shared, str, identity=str, limit=200, share=0.25),
        "diff": None,
    }
    diff = unified(first.text, second.text, notes[0].path, notes[1].path)
    if diff is None:
        vault.warn(f"There is no diff of notes with more than {DIFF_LINES:,} lines. Use read_note on their parts.")
        return reply
    start, end = vault.page.text_span(diff, notes[0].revision[:16] + notes[1].revision[:16], beside=reply)
    reply["diff"] = diff[start:end]
    return reply
