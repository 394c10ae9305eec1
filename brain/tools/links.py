"""Follow the links between notes, and find those that are missing."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import islice
from math import log, sqrt
from typing import Annotated

from pydantic import Field

from brain.base.errors import Json
from brain.toolkit.arguments import Folders, NotePath, Share
from brain.toolkit.excerpts import line_around
from brain.toolkit.reader import Reader
from brain.toolkit.registry import tool
from brain.tools.search import results
from indexer.filters import Filters
from indexer.ranking.search import Ranked, Search
from indexer.ranking.topics import nearest_others
from indexer.records import Entry, StoredLink
from indexer.view.view import View, by_path

LINKED, SAME_NEIGHBOURS, CITED_TOGETHER, SAME_TAGS = 0.15, 0.3, 0.15, 0.1
"""The most that each adds to a score by meaning, which runs from 0 to 1."""
_CANDIDATES, _CITING_NOTES = 40, 20
_INDEX_LINKS = 60
"""A note with more links is an index, and says little about any two of them."""
_SHOWN_TAGS = 20


@tool(limit=(100, 500))
def get_backlinks(vault: Reader, path: NotePath) -> Json:
    """The links to a note or attachment, each with its line, and the note's own links (`path` is null if broken)."""
    entry, view = vault.find(path), vault.view
    document_of = cache(view.document)

    def incoming(pair: tuple[StoredLink, Entry]) -> Json:
        link, source = pair
        context = line_around(document_of(source), link.start)
        return {"path": source.path, "line": link.line, "context": context, "embed": bool(link.embed)}

    def outgoing(pair: tuple[StoredLink, Entry | None]) -> Json:
        link, target = pair
        return {"target": link.target[:1000], "path": target and target.path, "line": link.line}

    backlinks = view.backlinks(entry)
    return vault.page.reserve({"path": entry.path, "total_backlinks": len(backlinks)}) | {
        "backlinks": vault.page.take("in", backlinks, incoming, lambda pair: (pair[1].path, pair[0].line), share=0.7),
        "outgoing": vault.page.take("out", view.outgoing(entry), outgoing, lambda pair: (pair[0].target, pair[0].line)),
    }


@tool(limit=(5, 50))
def find_related(vault: Reader, path: NotePath, scope: Folders = ()) -> Json:
    """Notes related to this one by meaning, links and tags. Those with `linked` false are links worth adding."""
    note, view = vault.find(path), vault.view
    vault.needs_model()
    search = Search.for_note(view, note, view.where(Filters(scope)))
    citing = list(dict.fromkeys(source for _, source in view.backlinks(note)))
    linked = {source.id for source in citing} | {target.id for _, target in view.outgoing(note) if target}

    def ties(other: Entry) -> Json:
        shared = [tag for tag in note.tags if tag in other.tags]
        return {"linked": other.id in linked, "shared_tags": shared[:_SHOWN_TAGS]}

    return results(vault, search, _with_graph(view, search, note, citing, linked), ties)


def _with_graph(view: View, search: Search, note: Entry, citing: list[Entry], linked: set[int]) -> Iterator[Ranked]:
    """The search's order, with its head sorted again by what links and tags add."""

    def targets(source: Entry) -> set[int]:
        return {target.id for _, target in view.outgoing(source, most=_INDEX_LINKS) if target}

    together: Counter[int] = Counter()
    for cited in map(targets, citing[:_CITING_NOTES]):
        together.update(dict.fromkeys(cited, 1 / log(len(cited) + 2)))

    def scored(ranked: Ranked) -> Ranked:
        other = ranked.entry
        bonus = (
            LINKED * (other.id in linked)
            + SAME_NEIGHBOURS * _overlap(linked - {other.id}, targets(other) - {note.id})
            + CITED_TOGETHER * min(together[other.id], 1)
            + SAME_TAGS * _overlap(set(note.tags), set(other.tags))
        )
        return ranked._replace(score=ranked.score + bonus)

    rest = (ranked for ranked in search.ranking() if ranked.entry.is_note)
    head = {ranked.entry.id: ranked for ranked in islice(rest, _CANDIDATES)}
    neighbours = (view[number] for number in linked - head.keys() if search.view.flags[number])
    for other in sorted((entry for entry in neighbours if entry.is_note), key=by_path)[:_CANDIDATES]:
        head[other.id] = Ranked(other, 0.0, False, True)
    tail = (ranked._replace(score=0.0) for ranked in rest if ranked.entry.id not in head)
    yield from sorted(map(scored, head.values()), key=lambda ranked: (-ranked.score, ranked.entry.path))
    yield from tail


def _overlap(one: set[int] | set[str], other: set[int] | set[str]) -> float:
    return len(one & other) / sqrt(len(one) * len(other)) if one and other else 0.0


@tool(limit=(10, 200))
def find_orphans(
    vault: Reader,
    min_isolation: Annotated[Share, Field(description="1 minus the similarity of the nearest note")] = 0,
    scope: Folders = (),
) -> Json:
    """Notes that no other note links to, those least like any other first. `nearest` is where a link might go."""
    view = vault.view
    vault.wants_vectors()
    if min_isolation:
        vault.space()
    elif not vault.has_model:
        vault.warn("The model is `none`, so isolation is unknown and the notes are in the order of their paths.")
    placed = Filters(scope).place_test()
    rows = view.remember("orphans", lambda: _orphans(view), vectors=True)
    rows = [row for row in rows if placed(row["path"]) and (row["isolation"] or 0) >= min_isolation]
    if not rows:
        vault.found_nothing()
    return {"notes": vault.page.take("notes", rows, dict, lambda row: row["path"]), "total": len(rows)}


def _orphans(view: View) -> list[Json]:
    orphans = [note for note in view.notes if note.id not in view.linked_to]
    nearest = nearest_others(view.space, orphans, view.notes) if view.space else {}
    rows: list[Json] = []
    for note in orphans:
        rows.append({"path": note.path, "title": note.title, "isolation": None})
        if note.id in nearest:
            other, similarity = nearest[note.id]
            rows[-1] |= {"isolation": round(1 - similarity, 3), "nearest": other.path if other else None}
    return sorted(rows, key=lambda row: 1 if row["isolation"] is None else -row["isolation"])
