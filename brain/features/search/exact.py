"""The modes `exact` and `regex`, and the operators that a query may hold."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import islice

from brain.base.envelope import listed
from brain.base.errors import BrainError, Code, Json
from brain.features.search.results import sorted_by
from brain.framework.receivers.reader import Reader
from indexer.base.patterns import BadPattern
from indexer.filters import Filters
from indexer.notes.lines import Lines
from indexer.queries.exact import SECONDS, Pattern, TooSlow, matching
from indexer.queries.gaps import Needs, Part
from indexer.ranking.notes.pipeline import Sort
from indexer.records import Document, Entry, by_path
from indexer.view.view import View

_SHOWN_LINES, _MOST_OPERATORS, _SNIPPET_CHARS = 20, 10, 400
_OPERATOR = re.compile(r'(?<!\S)(tag|path|file):(?:"([^"]+)"|([^\s"]+))|"[^"]*"')
_FIELDS = {"tag": "tags", "path": "in_path", "file": "in_name"}
_PATTERN = re.compile(r"\\[dwsb]|\.[*+]|\[\w-\w[\w-]*\]|\{\d+,?\d*\}|\w\|\w|\w\*(?![\w*])|\A\^\S|\A/.+/\Z")


def exact_results(
    vault: Reader, query: str, filters: Filters, sort: Sort, *, regex: bool, case_sensitive: bool
) -> Json:
    if not query:
        raise BrainError(Code.INVALID_REQUEST, "`query` is empty. Give the text to find, or use list_notes.")
    try:
        pattern = Pattern(query, regex=regex, case_sensitive=case_sensitive)
        files = vault.view.where(filters).entries
        vault.depends_on(Needs(Part.TEXT | sorted_by(sort), filters, attachments=True))
        found = matching(vault.lease, [entry for entry in files if entry.has_text], pattern)
        if attachments := sorted(entry.path for entry in found if not entry.is_note):
            vault.page.reserve(others := listed("attachments", attachments))
            vault.warn(
                "`total` counts notes. The files in `attachments` match too; the mode keyword gives their pages."
            )
        data = _hits(vault, [entry for entry in found if entry.is_note], sort, pattern)
    except BadPattern as error:
        message = f"The pattern is not valid: {error}. The syntax is ripgrep's; the mode exact takes text as it is."
        raise BrainError(Code.INVALID_REQUEST, message) from error
    except TooSlow as error:
        message = f"The search took more than {SECONDS} seconds. Simplify the pattern, or narrow it with `scope`."
        raise BrainError(Code.TOO_LARGE, message) from error
    if not found:
        vault.found_nothing()
        if not regex and _PATTERN.search(query):
            vault.warn("The mode exact takes text as it is. For a pattern, use the mode regex.")
    return data | (others if attachments else {})


def all_results(vault: Reader, filters: Filters, sort: Sort) -> Json:
    """For a query of operators alone: every note that they let through, each with its opening."""
    view = vault.view.where(filters)
    vault.depends_on(Needs(Part.NAME | sorted_by(sort), filters))
    if not view.notes:
        vault.found_nothing()
    return _hits(vault, view.notes, sort, None, {view[number].path for number in view.set_aside})


def _hits(vault: Reader, notes: list[Entry], sort: Sort, pattern: Pattern | None, last: set[str] | None = None) -> Json:
    notes = sorted(notes, key=by_path)
    if sort != "relevance":
        notes.sort(key=lambda note: note.date, reverse=sort == "newest")
    if last:
        notes.sort(key=lambda note: note.path in last)

    def row(note: Entry) -> Json:
        document = vault.view.document(present) if (present := vault.view.get(note.path)) else Document()
        vault.release()
        shown = _matches(document, pattern) if pattern else _opening(document)
        about = {"path": note.path, "title": note.title, "score": 1.0, "similarity": None, "matched": "words"}
        return about | shown | ({"date": note.date.isoformat()} if note.stated_day else {})

    return {"results": vault.page.take("results", notes, row, lambda note: note.path), "total": len(notes)}


def _matches(document: Document, pattern: Pattern) -> Json:
    found = pattern.lines_in(document.text.encode())
    lines: list[Json] = [{"line": number, "text": pattern.shown(line)} for number, line in found[:_SHOWN_LINES]]
    first, text = (lines[0]["line"], lines[0]["text"]) if lines else (1, "")
    heading = document.heading_at(Lines(document.text).span(first, first)[0]) if document.headings else ""
    shown = {"snippet": text.strip("…"), "heading": heading, "line_start": first, "line_end": first, "lines": lines}
    return shown | ({"lines_total": len(found)} if len(found) > len(lines) else {})


def _opening(document: Document) -> Json:
    start, end = document.spans[0] if document.spans else (0, 0)
    end = min(end, start + _SNIPPET_CHARS)
    first, last = document.lines((start, end))
    return {"snippet": document.text[start:end].strip(), "heading": "", "line_start": first, "line_end": last}


def read_operators(view: View, query: str, filters: Filters) -> tuple[str, Filters, Json]:
    """The query without each `tag:x`, `path:x` and `file:x` that fits some file; the filters with them; and those."""
    understood: Json = {}
    for found in reversed(list(islice((each for each in _OPERATOR.finditer(query) if each[1]), _MOST_OPERATORS))):
        field, value = _FIELDS[found[1]], found[2] or found[3]
        given: Json = {field: (value,)}
        if value.strip("#/") and view.where(Filters(**given)).count:
            given[field] += getattr(filters, field)
            filters, query = replace(filters, **given), query[: found.start()] + query[found.end() :]
            understood.setdefault("tags" if found[1] == "tag" else found[1], []).insert(0, value)
    return query, filters, understood


def check_words(vault: Reader, query: str) -> None:
    """Say so if a search by words cannot find what the query seems to ask for."""
    if _PATTERN.search(query):
        vault.warn("This mode goes by words and ignores signs. For a pattern, use the mode regex.")
    elif query.strip() and not any(map(str.isalnum, query)):
        vault.warn("This mode goes by words and ignores most signs. To find signs, use the mode exact.")
