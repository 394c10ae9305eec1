"""The modes `exact` and `regex`, and the operators that a query may hold."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, Literal

from brain.base.errors import BrainError, Code
from brain.base.fitting import with_lists_cut
from brain.base.replies.merging import SortKey
from brain.base.replies.search import AnyHit, Hit, MatchingLine, PathHit, Results, Understood
from brain.features.search.pattern_slips import slip_in
from brain.features.search.results import needed_to_sort, path_hit
from brain.framework.receivers.reader import Reader
from brain.framework.rows import Rows, in_date_order, in_path_order
from indexer.base.patterns import BadPattern
from indexer.base.problems import ProblemKind
from indexer.filters import Filters
from indexer.formats.table import suffix_of
from indexer.notes.lines import Lines
from indexer.queries.exact import SECONDS, Pattern, matching
from indexer.queries.gaps import Needs, Part
from indexer.queries.matcher import TooSlow
from indexer.ranking.notes.pipeline import Sort
from indexer.records import Document, Entry, by_path
from indexer.view.view import View

Detail = Literal["passages", "paths"]
AnyResults = Results[Hit] | Results[PathHit]

_SHOWN_LINES = 20
_LINE_CHARS = 600
_NOTE_CHARS = 4800
"""The lines of one hit share so many characters, so that it always fits in a reply."""
_MOST_OPERATORS = 10
_SNIPPET_CHARS = 400
_WITHOUT_TEXT = ProblemKind.TOO_LARGE | ProblemKind.BINARY | ProblemKind.UNPARSED
_OPERATOR = re.compile(r'(?<!\S)(tag|path|file):(?:"([^"]+)"|([^\s"]+))|"[^"]*"')
_FILTER_FIELDS = {"tag": "tags", "path": "in_path", "file": "in_name"}
_REPLY_KEYS: dict[str, Literal["tags", "path", "file"]] = {"tag": "tags", "path": "path", "file": "file"}
_PATTERN = re.compile(r"\\[dwsb]|\.[*+]|\[\w-\w[\w-]*\]|\{\d+,?\d*\}|\w\|\w|\w\*(?![\w*])|\A\^\S|\A/.+/\Z")


def exact_results(
    vault: Reader, query: str, filters: Filters, sort: Sort, detail: Detail, *, regex: bool, case_sensitive: bool
) -> AnyResults:
    pattern, found = matching_files(vault, query, filters, sort, regex=regex, case_sensitive=case_sensitive)
    reply = _results(vault, [entry for entry in found if _has_lines(entry)], sort, detail, pattern)
    if attachments := sorted(entry.path for entry in found if not entry.is_note):
        reply["attachments"] = attachments
    if not all(map(_has_lines, found)):
        vault.warn("Some files in `attachments` match and are not in `total`; the mode keyword gives their pages.")
    if unread := count_unread(vault, filters):
        reply["unread"] = unread
    return with_lists_cut(reply, "attachments")


def _has_lines(entry: Entry) -> bool:
    """Whether the file's matches are given by line."""
    return entry.is_note or (entry.format.is_document and entry.origin != "agent")


def count_unread(vault: Reader, filters: Filters) -> int:
    """Count the files that an exact search could not look through in full."""
    with vault.copying() as view:
        within = view.where(filters)
        return within.remember("unread", lambda: sum(map(_is_unread, within.entries)))


def _is_unread(entry: Entry) -> bool:
    """Whether the file may say something that the index lacks."""
    if entry.is_note:
        return bool(entry.problem and entry.problem_kinds & _WITHOUT_TEXT)
    # Of any other file, no text may mean that it is in pictures.
    is_all_text = entry.format.is_plain and entry.format.indexed and not entry.format.is_document
    is_read = is_all_text or entry.origin not in ("", "agent")
    return entry.stamp.size > 0 and (bool(entry.problem) or not is_read)


def matching_files(
    vault: Reader,
    query: str,
    filters: Filters,
    sort: Sort,
    *,
    regex: bool,
    case_sensitive: bool,
    across_lines: bool = False,
) -> tuple[Pattern, list[Entry]]:
    if not query:
        raise BrainError(Code.INVALID_REQUEST, "`query` is empty. Give the text to find, or use list_notes.")
    with explaining_patterns():
        pattern = Pattern(query, regex=regex, case_sensitive=case_sensitive, across_lines=across_lines)
        files = vault.view.where(filters).entries
        vault.depends_on(Needs(Part.TEXT | needed_to_sort(sort), filters, attachments=True))
        found = matching(vault.lease, [entry for entry in files if entry.has_text], pattern)
    if not found and not regex and _PATTERN.search(query):
        vault.warn("The mode exact takes text as it is. For a pattern, use the mode regex.")
    if regex and (slip := slip_in(query, has_found=bool(found))):
        vault.warn(slip)
    return pattern, found


@contextmanager
def explaining_patterns() -> Iterator[None]:
    try:
        yield
    except BadPattern as error:
        message = f"The pattern is not valid: {error}. The syntax is ripgrep's; the mode exact takes text as it is."
        raise BrainError(Code.INVALID_REQUEST, message) from error
    except TooSlow as error:
        message = f"The search took more than {SECONDS} seconds. Simplify the pattern, or narrow it with `scope`."
        raise BrainError(Code.TOO_LARGE, message) from error


def all_results(vault: Reader, filters: Filters, sort: Sort, detail: Detail) -> AnyResults:
    """Answer a query of operators alone with every note that they let through, each with its opening."""
    view = vault.view.where(filters)
    vault.depends_on(Needs(Part.NAME | needed_to_sort(sort), filters))
    return _results(vault, view.notes, sort, detail, None, last=view.set_aside)


def _results(
    vault: Reader, notes: list[Entry], sort: Sort, detail: Detail, pattern: Pattern | None, last: Container[int] = ()
) -> AnyResults:
    """`last` has the ids of the notes that come after all others."""

    order = partial(_order, sort)

    def listed(show: Callable[[Entry], AnyHit]) -> Results[AnyHit]:
        return {"results": Rows(notes, show, identity=lambda note: note.path, order=order), "total": len(notes)}

    notes = sorted(sorted_notes(notes, sort), key=lambda note: note.id in last)
    if detail == "paths":
        return listed(lambda note: _counted(vault, note, sort, pattern))
    return listed(lambda note: _hit(vault, note, pattern))


def sorted_notes(notes: list[Entry], sort: Sort) -> list[Entry]:
    return sorted(notes, key=lambda note: (_order(sort, note), by_path(note)))


def _order(sort: Sort, note: Entry) -> SortKey:
    if sort == "relevance":
        return in_path_order(note.path)
    return in_date_order(note.date, newest_first=sort == "newest")


def _document(vault: Reader, note: Entry) -> Document:
    with vault.copying() as view:
        present = view.get(note.path)
        return view.document(present) if present else Document()


def _counted(vault: Reader, note: Entry, sort: Sort, pattern: Pattern | None) -> PathHit:
    row = path_hit(note, sort)
    if pattern:
        with explaining_patterns():
            row["count"] = len(pattern.lines_in_file(note, _document(vault, note).text.encode()))
    return row


def _hit(vault: Reader, note: Entry, pattern: Pattern | None) -> Hit:
    document = _document(vault, note)
    hit = _with_opening(note, document)
    if pattern:
        with explaining_patterns():
            _show_matches(hit, note, document, pattern)
    if note.stated_day:
        hit["date"] = note.date.isoformat()
    return hit


def _with_opening(note: Entry, document: Document) -> Hit:
    start, end = document.spans[0] if document.spans else (0, 0)
    end = min(end, start + _SNIPPET_CHARS)
    first, last = document.lines((start, end))
    return {
        "path": note.path,
        "title": note.title,
        "score": 1.0,
        "similarity": None,
        "matched": "words",
        "snippet": document.text[start:end].strip(),
        "heading": "",
        "line_start": first,
        "line_end": last,
    }


def _show_matches(hit: Hit, note: Entry, document: Document, pattern: Pattern) -> None:
    """Give the hit its matching lines. The first of them takes the place of the note's opening."""
    found = pattern.lines_in_file(note, document.text.encode())
    shown = found[:_SHOWN_LINES]
    width = min(_LINE_CHARS, _NOTE_CHARS // max(len(shown), 1))
    lines: list[MatchingLine] = [{"line": number, "text": pattern.shown(line, width)} for number, line in shown]
    first = lines[0]["line"] if lines else 1
    hit["snippet"] = pattern.around_first(shown[0][1], _SNIPPET_CHARS) if shown else ""
    if document.headings:
        hit["heading"] = document.heading_at(Lines(document.text).span(first, first)[0])
    if not note.is_note:
        _show_place(hit, note, document, Lines(document.text).span(first, first)[0])
    hit["line_start"] = hit["line_end"] = first
    hit["lines"] = lines
    if len(found) > len(lines):
        hit["lines_total"] = len(found)


def _show_place(hit: Hit, file: Entry, document: Document, offset: int) -> None:
    hit["format"] = suffix_of(file.path)
    hit["origin"] = file.origin
    if place := file.format.place_at(document.text, offset):
        hit["place"] = place
    if header := document.layout.header_above(document.text, offset):
        hit["header"] = header


def may_have_operators(query: str) -> bool:
    return any(found[1] for found in _OPERATOR.finditer(query))


def read_operators(view: View, query: str, filters: Filters) -> tuple[str, Filters, Understood]:
    """Take each `tag:x`, `path:x` and `file:x` that fits some file out of the query, and add it to the filters."""
    understood: Understood = {}
    operators = (found for found in _OPERATOR.finditer(query) if found[1])
    # From the last to the first, so that cutting one out moves none of the others.
    for found in reversed(list(islice(operators, _MOST_OPERATORS))):
        operator = found[1]
        value = found[2] or found[3]
        field = _FILTER_FIELDS[operator]
        given: dict[str, Any] = {field: (value,)}
        if value.strip("#/") and view.where(Filters(**given)).count:
            given[field] += getattr(filters, field)
            filters = replace(filters, **given)
            query = query[: found.start()] + query[found.end() :]
            understood.setdefault(_REPLY_KEYS[operator], []).insert(0, value)
    return query, filters, understood


def check_words(vault: Reader, query: str) -> None:
    """Say so if a search by words cannot find what the query seems to ask for."""
    if _PATTERN.search(query):
        vault.warn("This mode takes signs as they are typed, not as a pattern. For a pattern, use the mode regex.")
    elif query.strip() and not any(map(str.isalnum, query)):
        vault.warn("This mode ranks notes. For every line with those signs, use the mode exact.")
