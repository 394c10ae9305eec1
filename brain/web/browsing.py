"""The console's routes for finding notes: by a search, by folder, tag and date, and from another note."""

from __future__ import annotations

import re
from contextlib import suppress

from brain.base.errors import BrainError, Json
from brain.base.replies import calls
from brain.base.replies.search import Hit
from brain.web.viewpoint import Viewpoint
from indexer.text.tokens import highlights

_HITS = 20
_LINES = 3
_LEAD_IN = 50
"""How many characters of a snippet are shown before its first match."""
_HALF_TYPED = re.compile(r"(?<!\S)[^\W\d_]{2,30}\Z")
_LITERAL = ("exact", "regex")


def version(asked: Viewpoint) -> Json:
    return dict(asked.session.ask(calls.VAULT_VERSION))


def outline(asked: Viewpoint) -> Json:
    return dict(asked.ask(calls.OUTLINE))


def notes(asked: Viewpoint) -> Json:
    found = asked.ask(
        calls.BROWSE, order=asked["sort"] or "modified", most=asked.number("shown", _HITS), **_filters(asked)
    )
    return {**found, "more": found["total"] > len(found["hits"])}


def search(asked: Viewpoint) -> Json:
    """The hits for what has been typed so far, whose last word may be completed first."""
    typed = asked["q"]
    mode = asked["mode"] or "hybrid"
    finished, sure = _finished(asked, typed) if mode in ("hybrid", "keyword") else ("", False)
    query = finished if finished and sure else typed
    arguments = _filters(asked)
    if asked["sort"] in ("newest", "oldest"):
        arguments["sort"] = asked["sort"]
    if mode in _LITERAL and asked["case"]:
        arguments["case_sensitive"] = True
    envelope = asked.rows(
        calls.SEARCH_NOTES, "results", asked.number("shown", _HITS), query=query, mode=mode, limit=_HITS, **arguments
    )
    data = calls.SEARCH_NOTES.data(envelope)
    corrected = list(data.get("corrected", {}).values())
    searched = " ".join([query, *corrected])
    if query == typed:
        assumed = corrected
        instead = finished
    else:
        assumed = [*query.split()[-1:], *corrected]
        instead = f"{typed} "  # The space keeps the last word from being completed.
    passages = [(hit["path"], hit["line_start"], hit["snippet"]) for hit in data["results"]]
    previews = asked.ask(calls.PREVIEWS, passages=passages, query=searched)["previews"]
    hits = [
        _literal_hit(hit, query, mode) if "lines" in hit else _hit(hit, preview, searched)
        for hit, preview in zip(data["results"], previews, strict=True)
    ]
    return {
        "total": data.get("total"),
        "understood": data.get("understood"),
        "absent": data.get("absent"),
        "attachments": data.get("attachments"),
        "attachments_total": data.get("attachments_total"),
        "hits": hits,
        "searched": searched,
        "assumed": assumed,
        "instead": instead,
        "more": envelope["more"],
        "behind": envelope.get("coverage", {}).get("reason"),
        "warnings": envelope.get("warnings", []),
    }


def neighbours(asked: Viewpoint) -> Json:
    """Return a note's backlinks and related notes.

    `related` is null while those cannot be found, as without a model.
    """
    links = asked.call(calls.GET_BACKLINKS, path=asked["path"])
    lines = [(link["path"], link["line"], link["context"]) for link in links["backlinks"]]
    previews = asked.ask(calls.PREVIEWS, passages=lines, are_links=True)["previews"]
    backlinks = [{**link, "context": preview} for link, preview in zip(links["backlinks"], previews, strict=True)]
    related = None
    with suppress(BrainError):
        related = asked.call(calls.FIND_RELATED, path=asked["path"])["results"]
    return {"backlinks": backlinks, "total": links["total_backlinks"], "related": related}


def matched_words(query: str, text: str) -> list[str]:
    return sorted({text[start:end] for start, end in highlights(query, text)})


def _filters(asked: Viewpoint) -> Json:
    tags = list(filter(None, asked["tags"].split(",")))
    return {
        "scope": [asked["folder"]] if asked["folder"] else [],
        "tags": tags,
        "since": asked["since"],
        "until": asked["until"],
    }


def _finished(asked: Viewpoint, query: str) -> tuple[str, bool]:
    """Complete the query's last word, and tell whether that is surely meant. Gives "" if it starts no word."""
    last = _HALF_TYPED.search(query[-40:])
    if not last:
        return "", False
    found = asked.ask(calls.FINISH_WORD, prefix=last[0])
    if not found["word"]:
        return "", False
    return query[: -len(last[0])] + found["word"], found["sure"]


def _hit(hit: Hit, snippet: str, query: str) -> Json:
    first_match = min((start for start, _ in highlights(query, snippet)), default=0)
    snippet = _starting_near(snippet, first_match)
    return {**hit, "snippet": snippet, "words": matched_words(query, f"{hit['title']}\n{snippet}")}


def _literal_hit(hit: Hit, query: str, mode: str) -> Json:
    """Return a hit of an exact or regex search, with its first few lines."""
    # The engine says which lines a pattern matches, but not where in them, so only exact text can be highlighted.
    words = [query] if mode == "exact" else []
    lines = []
    for line in hit["lines"][:_LINES]:
        first_match = line["text"].lower().find(query.lower())
        lines.append({**line, "text": _starting_near(line["text"], first_match, _LEAD_IN // 4)})
    total = hit.get("lines_total", len(hit["lines"]))
    return {**hit, "lines": lines, "other_lines": total - len(lines), "words": words}


def _starting_near(snippet: str, first: int, lead_in: int = _LEAD_IN) -> str:
    """Return the snippet from shortly before its first match, as the list shows only a few lines of each passage."""
    if first < lead_in * 2:
        return snippet
    cut = first - lead_in
    space = snippet.find(" ", cut, first)
    start = cut if space < 0 else space + 1
    return "…" + snippet[start:]
