"""The passages that answer a question, as one cited text within a budget."""

from typing import Annotated

from pydantic import Field

from brain.base.errors import Json
from brain.toolkit.arguments import QueryText
from brain.toolkit.reader import Reader
from brain.toolkit.registry import tool
from brain.toolkit.results import searched
from indexer.filters import Filters
from indexer.ranking.context import PASSAGE_CHARS, REPEATED, SHORTEST_CHARS, Passage, in_order, shortened, word_runs

TOKEN_BYTES = 4
MOST_TOKENS = 6000


@tool()
def context_for_query(
    vault: Reader,
    query: Annotated[QueryText, Field(description="The question, in plain words")],
    filters: Filters,
    budget_tokens: Annotated[int, Field(ge=1, json_schema_extra={"maximum": MOST_TOKENS})] = 2000,
) -> Json:
    """Answer a question in one step: the best passages from all notes as one text, each cited by path and lines."""
    if budget_tokens > MOST_TOKENS:
        vault.warn(f"`budget_tokens` was lowered to {MOST_TOKENS}, the most for one reply.")
    room = min(budget_tokens, MOST_TOKENS) * TOKEN_BYTES
    search, size = searched(vault, query, filters), min(max(room // 3, SHORTEST_CHARS), PASSAGE_CHARS)
    blocks: list[str] = []
    sources: list[Json] = []
    said: set[tuple[str, ...]] = set()
    truncated = False
    for passage in in_order(search, size):
        runs = word_runs(passage)
        if len(runs & said) >= REPEATED * len(runs):
            continue
        block, source = _cited(passage, len(blocks) + 1)
        if truncated := len(block.encode()) > room:
            passage = shortened(search, passage, len(block.encode()) - room, SHORTEST_CHARS if blocks else 20)
            block, source = _cited(passage, len(blocks) + 1)
        vault.page.reserve([block, source])
        if len(block.encode()) > room or vault.page.room < 0:
            truncated = True
            break
        blocks.append(block)
        sources.append(source)
        said |= runs
        room -= len(block.encode()) + 2
        if truncated:
            break
    if truncated and not blocks:
        vault.warn("No passage fits in `budget_tokens`. Raise it.")
    elif not blocks:
        vault.found_nothing()
    return {"text": "\n\n".join(blocks), "sources": sources, "truncated": truncated}


def _cited(passage: Passage, number: int) -> tuple[str, Json]:
    _, entry, document, (start, end) = passage
    first, last = document.lines((start, end))
    source = {"path": entry.path, "heading": document.heading_at(start), "line_start": first, "line_end": last}
    if page := document.page_at(start):
        source["page"] = page
    place = f"page {page}" if page else f"lines {first}-{last}"
    return f"[{number}] {entry.path}, {place}\n{document.text[start:end]}", source
