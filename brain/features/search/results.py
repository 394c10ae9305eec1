"""Run a search for a tool, and show its hits and tasks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from brain.base.envelope import size_of
from brain.base.errors import Json
from brain.framework.receivers.reader import Reader
from indexer.filters import Filters
from indexer.queries.gaps import Needs, Part
from indexer.ranking.notes.pipeline import Mode, Ranked, Sort
from indexer.ranking.notes.search import Search, search_text
from indexer.ranking.passages.hits import Hit, hits_of
from indexer.records import Document, Entry, StoredTask
from indexer.view.view import View

_PROPERTY_BYTES, _MOST_ABSENT = 8000, 12


def searched(
    vault: Reader,
    query: str,
    filters: Filters,
    mode: Mode = "hybrid",
    *,
    similar: bool = False,
    sort: Sort = "relevance",
    set_aside: bool = True,
) -> Search:
    """Run a query, and let the reply's coverage and warnings say how that went.

    `set_aside` is whether the caller will give templates and excluded files too.
    """
    search = search_text(vault.lease, query, filters, mode, similar=similar, sort=sort, today=vault.now.date())
    vault.depends_on(Needs(Part.TEXT | sorted_by(sort), filters, attachments=True, set_aside=set_aside))
    if mode != "keyword":
        vault.wants_vectors(search.failure)
    if mode == "semantic" and not vault.has_model:
        vault.warn("The model is `none`, so this search went by words alone.")
    return search


def sorted_by(sort: Sort) -> Part:
    return Part.NOTHING if sort == "relevance" else Part.DATE


def hit_row(hit: Hit) -> Json:
    row = {
        "path": hit.path,
        "title": hit.title,
        "score": hit.score,
        "similarity": hit.similarity,
        "matched": hit.matched,
        "snippet": hit.snippet,
        "heading": hit.heading,
        "line_start": hit.line_start,
        "line_end": hit.line_end,
    }
    optional = {"date": hit.date and hit.date.isoformat(), "via": hit.via, "page": hit.page, "origin": hit.origin}
    return row | {name: value for name, value in optional.items() if value}


def about_query(vault: Reader, search: Search) -> Json:
    """What was read out of the query, which of its words were respelt, and which no readable note holds."""
    query, understood = search.query, Json()
    if query.periods:
        spans = [{"since": since.isoformat(), "until": until.isoformat()} for since, until in query.periods]
        understood = spans[0] | ({"or": spans[1]} if spans[1:] else {})
        if not query.timely:
            vault.warn("No note is dated within the time that the query names; see `understood`.")
    if query.recency:
        understood["prefer"] = query.recency
    # A word that only the filters hide is not absent from the vault.
    absent = [term.word for term in query.absent if not vault.view.words.holds(term.stem)]
    if absent and not vault.knows_every_word():
        absent = []
    about = {"corrected": query.corrections, "understood": understood, "absent": absent[:_MOST_ABSENT]}
    return {name: value for name, value in about.items() if value}


def results(
    vault: Reader,
    search: Search,
    ranking: Iterable[Ranked] | None = None,
    extra: Callable[[Entry], Json] = lambda entry: {},
) -> Json:
    """This page of a search's hits, or of another order of them, each with `extra` fields."""
    about = vault.page.reserve(about_query(vault, search))

    def show(shown: list[Ranked]) -> Iterator[Json]:
        for ranked, hit in zip(shown, hits_of(search, shown), strict=True):
            yield hit_row(hit) | extra(ranked.entry)

    ranking = search.ranking() if ranking is None else ranking
    rows = vault.page.take_together("results", ranking, show, lambda ranked: ranked.entry.path)
    if not rows:
        vault.found_nothing()
    return {"results": rows} | about


def task_key(view: View, task: StoredTask) -> object:
    return view[task.source].path, task.text


def shown_properties(vault: Reader, document: Document) -> Json:
    if size_of(properties := document.properties) <= _PROPERTY_BYTES:
        return properties
    vault.warn("The properties are too long to list; they are at the top of the note's text.")
    return {}
