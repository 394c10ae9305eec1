"""Find notes by words and by meaning."""

from collections.abc import Callable, Iterable
from typing import Annotated

from pydantic import Field

from brain.base.errors import BrainError, Code, Json
from brain.toolkit.arguments import NotePath, QueryText
from brain.toolkit.reader import Reader
from brain.toolkit.registry import tool
from indexer.filters import Filters
from indexer.ranking.search import SIMILAR_LEAN, Hit, Mode, Ranked, Search
from indexer.records import Entry


def searched(vault: Reader, query: str, filters: Filters, mode: Mode = "hybrid", lean: float | None = None) -> Search:
    """Run a query, and let the reply's coverage and warnings say how that went."""
    search = Search.for_text(vault.view.where(filters), query, mode, lean)
    if mode != "keyword":
        vault.wants_vectors(search.failure)
    if mode == "semantic" and not vault.has_model:
        vault.warn("The model is `none`, so this search went by words alone.")
    return search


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
    return row | {name: value for name, value in (("page", hit.page), ("origin", hit.origin)) if value}


def results(
    vault: Reader,
    search: Search,
    ranking: Iterable[Ranked] | None = None,
    extra: Callable[[Entry], Json] = lambda entry: {},
) -> Json:
    """This page of a search's hits, or of another order of them, each with `extra` fields."""
    rows = vault.page.take(
        "results",
        search.ranking() if ranking is None else ranking,
        lambda ranked: hit_row(search.hit(ranked)) | extra(ranked.entry),
        lambda ranked: ranked.entry.path,
    )
    if not rows:
        vault.found_nothing()
    return {"results": rows} | ({"corrected": search.query.corrections} if rows and search.query.corrections else {})


@tool(limit=(10, 50))
def search_notes(
    vault: Reader,
    query: Annotated[QueryText, Field(description="Plain words, a question, a title or an identifier")],
    filters: Filters,
    mode: Annotated[Mode, Field(description='keyword requires each "quoted phrase"')] = "hybrid",
) -> Json:
    """Find notes by words and meaning together. Each hit has its best passage, with the lines to read or cite."""
    return results(vault, searched(vault, query, filters, mode))


@tool(limit=(5, 50))
def similar_notes(vault: Reader, filters: Filters, query: QueryText = "", path: NotePath = "") -> Json:
    """Find notes like a text (`query`) or like a whole note (`path`), mostly by meaning. Give one of the two."""
    if bool(query) == bool(path):
        raise BrainError(Code.INVALID_REQUEST, "Give either `query` or `path`, but not both.")
    note = vault.find(path) if path else None
    vault.needs_model()
    if note:
        return results(vault, Search.for_note(vault.view, note, vault.view.where(filters)))
    return results(vault, searched(vault, query, filters, lean=SIMILAR_LEAN))
