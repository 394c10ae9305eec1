"""Finding notes in the console: by a search, by folder, tag and date, and from another note."""

from __future__ import annotations

import re
from contextlib import suppress

from brain.base.errors import BrainError, Json
from brain.web.rendering.blocks import summary
from brain.web.viewpoint import Viewpoint
from indexer.text.tokens import highlights

_HITS, _LINES, _LEAD_IN = 20, 3, 50
_HALF_TYPED = re.compile(r"(?<!\S)[^\W\d_]{2,30}\Z")
_LITERAL = ("exact", "regex")


def version(asked: Viewpoint) -> Json:
    return asked.session.ask("vault_version")


def outline(asked: Viewpoint) -> Json:
    return asked.ask("outline")


def notes(asked: Viewpoint) -> Json:
    found = asked.ask("browse", order=asked["sort"] or "modified", most=asked.number("shown", _HITS), **_filters(asked))
    return found | {"more": found["total"] > len(found["hits"])}


def search(asked: Viewpoint) -> Json:
    typed, mode = asked["q"], asked["mode"] or "hybrid"
    finished, sure = _finished(asked, typed) if mode in ("hybrid", "keyword") else ("", False)
    query = finished if finished and sure else typed
    arguments = _filters(asked) | ({"sort": asked["sort"]} if asked["sort"] in ("newest", "oldest") else {})
    arguments |= {"case_sensitive": True} if mode in _LITERAL and asked["case"] else {}
    envelope = asked.rows(
        "search_notes", "results", asked.number("shown", _HITS), query=query, mode=mode, limit=_HITS, **arguments
    )
    data = envelope["data"]
    corrected = list(data.get("corrected", {}).values())
    searched = " ".join([query, *corrected])
    return {key: data.get(key) for key in ("total", "understood", "absent", "attachments", "attachments_total")} | {
        "hits": [_literal_hit(hit, query, mode) if "lines" in hit else _hit(hit, searched) for hit in data["results"]],
        "searched": searched,
        "assumed": [*(query.split()[-1:] if query != typed else []), *corrected],
        "instead": f"{typed} " if query != typed else finished,
        "more": envelope["more"],
        "behind": envelope.get("coverage", {}).get("reason"),
        "warnings": envelope.get("warnings", []),
    }


def neighbours(asked: Viewpoint) -> Json:
    """`related` is null while it cannot be had, as without a model."""
    links, related = asked.call("get_backlinks", path=asked["path"]), None
    backlinks = [link | {"context": summary(link["context"])} for link in links["backlinks"]]
    with suppress(BrainError):
        related = asked.call("find_related", path=asked["path"])["results"]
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
    """The query with its last word finished, if that is the start of one; and whether that is surely what is meant."""
    if not (last := _HALF_TYPED.search(query[-40:])):
        return "", False
    found = asked.ask("finish_word", prefix=last[0])
    return found["word"] and query[: -len(last[0])] + found["word"], found["sure"]


def _hit(hit: Json, query: str) -> Json:
    snippet = summary(hit["snippet"])
    snippet = _from(snippet, min((start for start, _ in highlights(query, snippet)), default=0))
    return hit | {"snippet": snippet, "words": matched_words(query, f"{hit['title']}\n{snippet}")}


def _literal_hit(hit: Json, query: str, mode: str) -> Json:
    """The engine says which lines a pattern matches, but not where in them."""
    words = [query] if mode == "exact" else []
    lines = [
        line | {"text": _from(line["text"], line["text"].lower().find(query.lower()), _LEAD_IN // 4)}
        for line in hit["lines"][:_LINES]
    ]
    return hit | {"lines": lines, "other_lines": hit.get("lines_total", len(hit["lines"])) - len(lines), "words": words}


def _from(snippet: str, first: int, lead_in: int = _LEAD_IN) -> str:
    """The list shows a few lines of each passage, and those should hold the first match."""
    if first < lead_in * 2:
        return snippet
    cut = first - lead_in
    return "…" + snippet[max(snippet.find(" ", cut, first) + 1, cut) :]
