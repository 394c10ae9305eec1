"""The evidence for a question, or the notes of a period, as one cited text within a budget."""

from typing import Annotated

from pydantic import Field

from brain.base.replies.search import TOKEN_BYTES, WHOLE_NOTES_TOKENS, Context
from brain.features.context.evidence import evidence_for
from brain.features.context.whole import read_whole
from brain.framework.arguments import QueryText
from brain.framework.receivers.reader import Reader
from brain.framework.registry import tool
from indexer.filters import Filters
from indexer.ranking.notes.pipeline import Sort

MOST_TOKENS = 6000


@tool(cursor=True, finds=("sources", "truncated"), joining="context")
def context_for_query(
    vault: Reader,
    filters: Filters,
    query: Annotated[QueryText, Field(description="The question, in plain words")] = "",
    budget_tokens: Annotated[
        int | None, Field(ge=1, description="Default: suits the question", json_schema_extra={"maximum": MOST_TOKENS})
    ] = None,
    sort: Sort = "relevance",
) -> Context:
    """Answer a question in one step: the best passages of all notes as one text, cited by path, date and lines.
    With filters and no query, it reads those notes whole, oldest first."""
    if budget_tokens and budget_tokens > MOST_TOKENS:
        vault.warn(f"`budget_tokens` was lowered to {MOST_TOKENS}, the most for one reply.")
    budget = min(budget_tokens, MOST_TOKENS) * TOKEN_BYTES if budget_tokens else None
    if not query.strip() and filters != Filters():
        return read_whole(vault, filters, budget or WHOLE_NOTES_TOKENS * TOKEN_BYTES, newest=sort == "newest")
    if not query.strip():
        vault.warn("Give a `query`, or filters such as `since` and `until` to read those notes whole.")
    return evidence_for(vault, query, filters, sort, budget)
