"""Follow the links between notes, and find those that are missing."""

from collections.abc import Callable
from functools import cache
from typing import Annotated

from pydantic import Field

from brain.base.errors import Json
from brain.toolkit.arguments import Folders, NotePath, Share
from brain.toolkit.reader import Reader
from brain.toolkit.registry import tool
from brain.toolkit.results import results
from indexer.filters import Filters
from indexer.queries.gaps import Needs, Part
from indexer.queries.graph import Broken, Graph, likeliest_heading
from indexer.ranking.excerpts import line_around
from indexer.ranking.related import Related
from indexer.ranking.topics import nearest_others, note_vectors
from indexer.records import Entry, StoredLink
from indexer.view.view import View

_SHOWN_TAGS = 20


@tool(limit=(100, 500))
def get_backlinks(
    vault: Reader,
    path: NotePath,
    depth: Annotated[int, Field(ge=1, le=3, description="2 or 3 adds nearby notes")] = 1,
) -> Json:
    """The links to a note or attachment, each with its line, and the note's own links (`path` is null if broken)."""
    entry, view = vault.find(path), vault.view
    vault.depends_on(Needs(Part.LINKS, attachments=True))
    document_of = cache(view.document)

    def incoming(pair: tuple[StoredLink, Entry]) -> Json:
        link, source = pair
        context = line_around(document_of(source), link.start) if source.is_note else link.target[:1000]
        return {"path": source.path, "line": link.line, "context": context, "embed": bool(link.embed)}

    def outgoing(pair: tuple[StoredLink, Entry | None]) -> Json:
        link, target = pair
        return {"target": link.target[:1000], "path": target and target.path, "line": link.line}

    backlinks, page, deep = view.backlinks(entry), vault.page, depth > 1
    data = page.reserve({"path": entry.path, "total_backlinks": len(backlinks)}) | {
        "backlinks": page.take(
            "in", backlinks, incoming, lambda pair: (pair[1].path, pair[0].line), share=0.4 if deep else 0.7
        ),
        "outgoing": page.take(
            "out", view.outgoing(entry), outgoing, lambda pair: (pair[0].target, pair[0].line), share=0.4 if deep else 1
        ),
    }
    if deep:
        graph = Graph.of(view)
        vault.release()
        nearby = [{"path": other.path, "distance": distance} for other, distance in graph.nearby(entry, depth)]
        data |= {"nearby": page.take("nearby", nearby, dict, lambda row: row["path"]), "total_nearby": len(nearby)}
    return data


@tool(limit=(100, 500))
def find_broken_links(vault: Reader, filters: Filters) -> Json:
    """Links to a missing note, heading or block, with suggestions."""
    graph, sources = Graph.of(vault.view), {entry.id for entry in vault.view.where(filters).entries}
    vault.depends_on(Needs(Part.LINKS, filters, attachments=True))
    vault.release()
    broken = [each for each in graph.broken(vault) if each.source.id in sources]
    if broken:  # A missing target may be among the files that were not seen.
        vault.depends_on(Needs(Part.NAME, attachments=True))

    def row(each: Broken) -> Json:
        link = each.link
        target = f"{link.target}#{link.part}" if link.part else link.target
        if each.reason == "note":
            suggestion = graph.files.likeliest(link.target, each.source.path)
        else:
            heading = likeliest_heading(link.part, each.headings) if each.reason == "heading" else None
            suggestion = heading and f"{link.target[:1000]}#{heading}"
        shown = {"path": each.source.path, "line": link.line, "target": target[:1000], "reason": each.reason}
        return shown | ({"suggestion": suggestion} if suggestion else {})

    if not broken:
        vault.found_nothing()
    elif graph.files.settings.app == "logseq":
        vault.warn("Logseq makes a page's file only once it has text, so a link to a missing note may be meant.")
    rows = vault.page.take("links", broken, row, lambda each: (each.source.path, each.link.target, each.link.part))
    return {"links": rows, "total": len(broken)}


@tool(limit=(5, 50), needs_model=True)
def find_related(vault: Reader, path: NotePath, scope: Folders = ()) -> Json:
    """Notes related to this one by meaning, links and tags. Those with `linked` false are links worth adding."""
    note, view = vault.find(path), vault.view
    vault.needs_model()
    vault.depends_on_file(note, Part.TEXT)
    vault.depends_on(Needs(Part.TEXT, Filters(scope), set_aside=False))
    related = Related(view, note, view.where(Filters(scope)))

    def ties(other: Entry) -> Json:
        shared = [tag for tag in note.tags if tag in other.tags]
        return {"linked": other.id in related.linked, "shared_tags": shared[:_SHOWN_TAGS]}

    return results(vault, related.search, related.ranking(), ties)


@tool(limit=(10, 200))
def find_orphans(
    vault: Reader,
    min_isolation: Annotated[Share, Field(description="1 minus the similarity of the nearest note")] = 0,
    scope: Folders = (),
) -> Json:
    """Notes that no other note links to, those least like any other first. `nearest` is where a link might go."""
    vault.wants_vectors()
    if min_isolation:
        vault.vectors()
    elif not vault.has_model:
        vault.warn("The model is `none`, so isolation is unknown and the notes are in the order of their paths.")
    vault.depends_on(Needs(Part.LINKS, attachments=True))
    placed = Filters(scope).place_test()
    rows = vault.worked_out("orphans", _orphans)
    rows = [row for row in rows if placed(row["path"]) and (row["isolation"] or 0) >= min_isolation]
    if not rows:
        vault.found_nothing()
    return {"notes": vault.page.take("notes", rows, dict, lambda row: row["path"]), "total": len(rows)}


def _orphans(view: View) -> Callable[[], list[Json]]:
    notes, graph = view.notes, Graph.of(view)
    compared = note_vectors(view.vectors, view.notes, unit=True) if view.vectors else None

    def rows() -> list[Json]:
        orphans = [note for note in notes if note.id not in graph.linked_to]
        nearest = nearest_others(orphans, compared) if compared else {}
        found: list[Json] = []
        for note in orphans:
            found.append({"path": note.path, "title": note.title, "isolation": None})
            if note.id in nearest:
                other, similarity = nearest[note.id]
                found[-1] |= {"isolation": round(1 - similarity, 3), "nearest": other.path if other else None}
        return sorted(found, key=lambda row: 1 if row["isolation"] is None else -row["isolation"])

    return rows
