"""The console's routes for finding notes: by a search, by folder, tag and date, and from another note."""

from __future__ import annotations

import re
from contextlib import suppress

from brain.base.errors import BrainError, Json
from brain.base.replies import calls
from brain.base.replies.search import Hit
from brain.web.viewpoint import Viewpoint
from indexer.formats.table import format_of
from indexer.text.tokens import highlights, telling_words
from indexer.text.words import simplify

_HITS = 20
_LEAD_IN = 50
"""How many characters of a snippet are shown before its first match."""
SENTENCE_END = re.compile(r"[.!?·›] |[。！？]")
_HALF_TYPED = re.compile(r"(?<!\S)[^\W\d_]{2,30}\Z")
_LEAST_SIMILARITY = 0.3
"""A note that shares no word with the query, and is less similar than this, is on another subject."""
LITERAL_MODES = ("exact", "regex")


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
    """Return the hits for what has been typed so far."""
    arguments = _filters(asked)
    if asked["sort"] in ("newest", "oldest"):
        arguments["sort"] = asked["sort"]
    return _literal(asked, arguments) if asked["mode"] in LITERAL_MODES else _ranked(asked, arguments)


def _literal(asked: Viewpoint, arguments: Json) -> Json:
    unfolded = list(filter(None, asked["unfolded"].split("\n")))
    most = asked.number("shown", _HITS)
    found = asked.ask(calls.FIND_LINES, **literal_arguments(asked), **arguments, unfolded=unfolded, most=most)
    return {**found, "searched": asked["q"], "more": found["total"] > most}


def literal_arguments(asked: Viewpoint) -> Json:
    return {"query": asked["q"], "regex": asked["mode"] == "regex", "case_sensitive": bool(asked["case"])}


def _ranked(asked: Viewpoint, arguments: Json) -> Json:
    """Search by words, meaning or both. The query's last word may be completed first."""
    typed = asked["q"]
    mode = asked["mode"] or "hybrid"
    finished, sure = ("", False) if mode == "semantic" else _finished(asked, typed)
    query = finished if finished and sure else typed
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
    absent = data.get("absent", [])
    named = asked.ask(calls.FILES_NAMED, query=typed, **_filters(asked))["paths"]
    by_meaning_alone = not (named or "understood" in data) and all(
        hit["matched"] == "meaning" for hit in data["results"]
    )
    return {
        "hits": _with_named_files(_previewed(asked, data["results"], searched, absent), named, query),
        "total": data.get("total"),
        "understood": data.get("understood"),
        "absent": [word for word in absent if not highlights(word, " ".join(named))],
        "by_meaning_alone": by_meaning_alone,
        "weak": by_meaning_alone and all((hit["similarity"] or 0) < _LEAST_SIMILARITY for hit in data["results"]),
        "searched": searched,
        "assumed": assumed,
        "instead": instead,
        "more": envelope["more"],
        "behind": envelope.get("coverage", {}).get("reason"),
        "warnings": envelope.get("warnings", []),
    }


def _previewed(asked: Viewpoint, hits: list[Hit], query: str, absent: list[str]) -> list[Json]:
    """Return the hits with previews for their snippets, and the words to mark in those."""
    passages = [(hit["path"], hit["line_start"], hit["snippet"]) for hit in hits]
    previews = asked.ask(calls.PREVIEWS, passages=passages, query=query)["previews"]
    # If half of the query's words are in no note, the others match by chance, and do not show where the answer is.
    if 2 * len(absent) < len(telling_words(simplify(query))):
        previews = [_from_first_match(preview, query) for preview in previews]
    return [
        {**hit, "snippet": preview, "words": matched_words(query, f"{hit['title']}\n{preview}")}
        for hit, preview in zip(hits, previews, strict=True)
    ]


def _with_named_files(hits: list[Json], paths: list[str], query: str) -> list[Json]:
    """Put the files that were found by name in front, but after a first hit whose title has a word of the query."""
    found = {hit["path"] for hit in hits}
    rows = [_named_file(path, query) for path in paths if path not in found]
    place = 1 if hits and highlights(query, hits[0]["title"]) else 0
    return [*hits[:place], *rows, *hits[place:]]


def _named_file(path: str, query: str) -> Json:
    name = path.rpartition("/")[2]
    about = "A base: a table of notes." if format_of(path).is_query else ""
    return {"path": path, "title": name, "snippet": about, "matched": "name", "words": matched_words(query, name)}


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


def _from_first_match(preview: str, query: str) -> str:
    """Return a preview from shortly before its first match, as the list shows only a few lines of each."""
    starts = (start for start, _ in highlights(query, preview))
    # A tag says nothing of the text around it.
    first = next((start for start in starts if not preview[:start].rpartition(" ")[2].startswith("#")), 0)
    if first < 2 * _LEAD_IN:
        return preview
    if ends := list(SENTENCE_END.finditer(preview, first - 2 * _LEAD_IN, first)):
        return preview[ends[-1].end() :]
    start = preview.find(" ", first - _LEAD_IN, first) + 1 or first - _LEAD_IN
    return f"…{preview[start:]}"
