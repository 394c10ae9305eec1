"""The tools that search: brain's own, and `search` and `fetch` in the shapes that ChatGPT's connectors require."""

from dataclasses import replace
from typing import Annotated, Literal
from urllib.parse import quote

from pydantic import Field

from brain.base.errors import BrainError, Code, Json
from brain.base.replies.search import Address, Fetched, Hit, ResearchHit, Results
from brain.base.replies.similar import SimilarHit
from brain.features.attachments import opening
from brain.features.search.exact import (
    AnyResults,
    Detail,
    all_results,
    check_words,
    exact_results,
    may_have_operators,
    read_operators,
)
from brain.features.search.results import extended_results, path_results, results, run_search
from brain.features.search.similar import like_a_draft, like_a_note
from brain.framework.arguments import LATER, NAMES_FILE, DraftText, Names, NotePath, QueryText
from brain.framework.receivers.reader import Reader
from brain.framework.registry import RESEARCH, tool
from indexer.filters import Filters
from indexer.ranking.notes.pipeline import Mode, Sort
from indexer.records import Entry
from indexer.text.tokens import tokens
from indexer.text.words import simplify

_MOST_UNWANTED = 50


def _embeds_query(arguments: Json) -> bool:
    return arguments.get("mode") in (None, "hybrid", "semantic") and not may_have_operators(arguments["query"])


@tool(limit=(10, 50), finds=("results", "attachments"), joining="rows", explains_filters=True, embeds=_embeds_query)
def search_notes(
    vault: Reader,
    query: Annotated[QueryText, Field(description="Words, a question or a title; tag:x, path:x, file:x filter")],
    filters: Filters,
    mode: Annotated[
        Literal[Mode, "exact", "regex"],
        Field(description='keyword requires each "quoted phrase"; exact, regex: like grep'),
    ] = "hybrid",
    sort: Annotated[Sort, Field(description="newest or oldest: the real matches, by date")] = "relevance",
    without: Annotated[Names, Field(description="Words that no hit holds")] = (),
    case_sensitive: bool = False,
    detail: Annotated[Detail, LATER, Field(description="paths: no text, like grep -c")] = "passages",
) -> AnyResults:
    """Find notes by words and meaning together. Each hit has its best passage, with the lines to read or cite."""
    if len(without) > _MOST_UNWANTED or not all(tokens(simplify(each)) for each in without):
        message = f"`without` takes up to {_MOST_UNWANTED} words or phrases, and no signs alone. Correct it."
        raise BrainError(Code.INVALID_REQUEST, message)
    filters = replace(filters, without=without)
    if mode == "exact" or mode == "regex":
        return exact_results(vault, query, filters, sort, detail, regex=mode == "regex", case_sensitive=case_sensitive)
    if case_sensitive:
        raise BrainError(Code.INVALID_REQUEST, "`case_sensitive` needs the mode exact or regex. Give one of them.")
    query, filters, operators = read_operators(vault.view, query, filters)
    check_words(vault, query)
    if operators and not query.strip():
        reply = all_results(vault, filters, sort, detail)
    else:
        found = run_search(vault, query, filters, mode, sort=sort)
        reply = path_results(vault, found) if detail == "paths" else results(vault, found)
    if operators:
        reply.setdefault("understood", {}).update(operators)
    return reply


@tool(limit=(5, 50), needs_model=True, finds=("results",), joining="rows")
def similar_notes(
    vault: Reader,
    filters: Filters,
    query: DraftText = "",
    path: NotePath = "",
    heading: Annotated[str, LATER, Field(description="Only this section")] = "",
    also: Annotated[Names, LATER, NAMES_FILE, Field(description="Like these notes too")] = (),
    unlike: Annotated[Names, LATER, NAMES_FILE] = (),
) -> Results[SimilarHit]:
    """Find notes like a draft (`query`) or a note (`path`), by meaning. `like`: the lines that a hit resembles."""
    if bool(query) == bool(path):
        raise BrainError(Code.INVALID_REQUEST, "Give either `query` or `path`, but not both.")
    if path:
        return like_a_note(vault, path, heading, also, unlike, filters)
    if heading:
        raise BrainError(Code.INVALID_REQUEST, "`heading` names a section of a note. Give it with `path`.")
    return like_a_draft(vault, query, also, unlike, filters)


def _address(entry: Entry) -> Address:
    return {"id": entry.path, "url": f"vault://note/{quote(entry.path, errors='surrogatepass')}"}


def _research_hit(hit: Hit, entry: Entry) -> ResearchHit:
    return {**hit, **_address(entry)}


@tool(sets=RESEARCH, limit=(10, 50), finds=("results",), joining="rows", embeds=lambda arguments: True)
def search(vault: Reader, query: QueryText) -> Results[ResearchHit]:
    """Find the user's notes by words and meaning. Each result has its best passage, and the id to fetch."""
    found = run_search(vault, query, Filters())
    return extended_results(vault, found, found.ranking(), _research_hit)


@tool(sets=RESEARCH, cursor=True)
def fetch(vault: Reader, id: Annotated[str, NAMES_FILE, Field(description="From a result of search")]) -> Fetched:
    """Read a note's whole text. A long one comes in parts."""
    with vault.copying():
        entry = vault.find(id)
        if entry.is_note or not entry.format.indexed:
            document = vault.whole_text(entry)
        else:
            entry, document = opening.whole_text(vault, entry)
    reply: Fetched = {**_address(entry), "title": entry.title, "metadata": {"path": entry.path}, "text": ""}
    start, end = vault.page.text_span(document.text, entry.revision or str(entry.stamp.mtime_ns), beside=reply)
    vault.seen.read(entry, document, (start, end))
    reply["text"] = document.text[start:end]
    return reply
