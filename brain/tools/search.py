"""Find notes by words and by meaning."""

from typing import Annotated

from pydantic import Field

from brain.base.errors import BrainError, Code, Json
from brain.toolkit.arguments import NotePath, QueryText
from brain.toolkit.reader import Reader
from brain.toolkit.registry import tool
from brain.toolkit.results import results, searched
from indexer.filters import Filters
from indexer.ranking.search import Mode, Sort, search_like


@tool(limit=(10, 50))
def search_notes(
    vault: Reader,
    query: Annotated[QueryText, Field(description="Plain words, a question, a title or an identifier")],
    filters: Filters,
    mode: Annotated[Mode, Field(description='keyword requires each "quoted phrase"')] = "hybrid",
    sort: Annotated[Sort, Field(description="newest or oldest: the real matches, by date")] = "relevance",
) -> Json:
    """Find notes by words and meaning together. Each hit has its best passage, with the lines to read or cite."""
    return results(vault, searched(vault, query, filters, mode, sort=sort))


@tool(limit=(5, 50))
def similar_notes(vault: Reader, filters: Filters, query: QueryText = "", path: NotePath = "") -> Json:
    """Find notes like a text (`query`) or like a whole note (`path`), mostly by meaning. Give one of the two."""
    if bool(query) == bool(path):
        raise BrainError(Code.INVALID_REQUEST, "Give either `query` or `path`, but not both.")
    note = vault.find(path) if path else None
    vault.needs_model()
    if note:
        return results(vault, search_like(vault.view, note, vault.view.where(filters)))
    return results(vault, searched(vault, query, filters, similar=True))
