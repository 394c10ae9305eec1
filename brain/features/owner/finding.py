"""What the console finds beyond a ranked search: every line with a text or a pattern, and files by their names."""

from itertools import pairwise
from pathlib import PurePosixPath

from brain.base.replies.console import FileLines, FoundLines, MarkedLine, NamedFiles
from brain.features.search.exact import count_unread, explaining_patterns, matching_files, sorted_notes
from brain.framework.arguments import Names, QueryText
from brain.framework.receivers.reader import Reader
from brain.framework.receivers.tracker import Tracker
from brain.framework.registry import owner_call
from indexer.filters import Filters
from indexer.notes.lines import Lines
from indexer.notes.names import fold
from indexer.queries.exact import Pattern
from indexer.ranking.notes.pipeline import Sort
from indexer.records import Document, Entry, by_path
from indexer.text.tokens import tokens
from indexer.text.words import simplify

_FIRST_LINES = 3
_MOST_LINES = 2000
_MARKED_CHARS = 2000
"""Matches are looked for in so much of a line."""
_SHOWN_CHARS = 200
_LEAD_IN = 18
_MOST_NAMED = 5


@owner_call
def find_lines(
    owner: Tracker,
    query: QueryText,
    filters: Filters,
    most: int,
    regex: bool = False,
    case_sensitive: bool = False,
    sort: Sort = "relevance",
    unfolded: Names = (),
) -> FoundLines:
    """Find the files with a match, each with its first lines or, if it is `unfolded`, all.

    A text is also found where a note wraps it, since the console may show that on one line.
    """
    with Reader(owner.services, owner.request, answers=True) as vault:
        pattern, found = matching_files(
            vault, query, filters, sort, regex=regex, case_sensitive=case_sensitive, across_lines=True
        )
        paths = [entry.path for entry in sorted_notes(found, sort)[:most]]
        shows_dates = sort != "relevance" or bool(filters.since or filters.until)
        hits = []
        with explaining_patterns():
            for entry, document in vault.lease.documents(paths):
                hit = _file_lines(entry, document, pattern, _MOST_LINES if entry.path in unfolded else _FIRST_LINES)
                if entry.stated_day or shows_dates:
                    hit["date"] = entry.date.isoformat()
                hits.append(hit)
        unread = count_unread(vault, filters)
    return {
        "hits": hits,
        "total": len(found),
        "notes": sum(entry.is_note for entry in found),
        "unread": unread,
        # The gate would repeat it as a warning.
        "behind": owner.request.coverage.pop("reason", None),
    }


def _file_lines(entry: Entry, document: Document, pattern: Pattern, most: int) -> FileLines:
    found = pattern.lines_in_file(entry, document.text.encode())
    lines = Lines(document.text)
    marked = []
    for number, text in found[:most]:
        line: MarkedLine = {"line": number, "parts": _parts(text, pattern)}
        if page := document.page_at(lines.span(number, number)[0]):
            line["page"] = page
        marked.append(line)
    return {"path": entry.path, "title": entry.title, "lines": marked, "lines_total": len(found)}


def _parts(line: bytes, pattern: Pattern) -> list[str]:
    """Cut a line at the edges of its matches. It starts shortly before the first, as a row is narrow."""
    text = line.decode()
    if len(text) > _MARKED_CHARS:
        text = pattern.around_first(line, _MARKED_CHARS)
    spans = pattern.spans_in(text)
    first = spans[0] if spans else (0, 0)
    indentation = min(len(text) - len(text.lstrip()), first[0] if spans else len(text))
    start = indentation
    if first[0] - start > _LEAD_IN:
        start = text.find(" ", first[0] - _LEAD_IN, first[0]) + 1 or first[0] - _LEAD_IN
    end = min(max(start + _SHOWN_CHARS, first[1]), len(text))
    edges = [start, *(edge for span in spans if span[1] <= end for edge in span), end]
    parts = [text[left:right] for left, right in pairwise(edges)]
    if start > indentation:
        parts[0] = f"…{parts[0]}"
    if end < len(text):
        parts[-1] += "…"
    return parts


@owner_call
def files_named(owner: Tracker, query: str, filters: Filters) -> NamedFiles:
    """Find files without text, which no search ranks: a base by words of its name, and any other by all of it."""
    with owner.vault() as vault:
        view = vault.view.where(filters)
        files = view.remember("without text", lambda: [each for each in view.entries if _lacks_text(each)])
    name = fold(query.strip())
    stems = _stems(query)

    def is_named(file: Entry) -> bool:
        path = PurePosixPath(file.path)
        if file.format.is_query and stems:
            return stems <= _stems(path.name) and stems != _stems(path.suffix)
        return name in (fold(path.name), fold(path.stem))

    named = sorted(filter(is_named, files), key=lambda file: (len(file.title), by_path(file)))
    return {"paths": [file.path for file in named[:_MOST_NAMED]]}


def _lacks_text(entry: Entry) -> bool:
    return not (entry.is_note or entry.has_text)


def _stems(text: str) -> set[str]:
    return {stem for _, stem in tokens(simplify(text))}
