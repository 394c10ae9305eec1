"""The tools that follow links, find those that are missing, and gather what a vault says of one subject."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Annotated

from pydantic import Field

from brain.base.errors import BrainError, Code
from brain.base.replies import links as replies
from brain.base.replies.merging import SortKey
from brain.base.replies.search import Hit, Results
from brain.base.replies.similar import RelatedHit
from brain.features.links.duplicates import duplicates
from brain.features.links.mending import Mender
from brain.features.links.targets import missing_targets
from brain.features.links.unlinked import unlinked_mentions
from brain.features.listing.rows import dated_row, task_key, task_row
from brain.features.search.results import extended_results, shown_properties
from brain.features.search.similar import example_of, with_like
from brain.framework.arguments import LATER, Folders, NotePath, Share
from brain.framework.receivers.names import link_target, resembling
from brain.framework.receivers.reader import Reader
from brain.framework.registry import tool
from brain.framework.rows import LAST, Rows, in_path_order
from indexer.filters import Filters
from indexer.links.broken import BrokenLink, broken_links
from indexer.notes.names import is_note
from indexer.queries.gaps import Needs, Part
from indexer.ranking.passages.excerpts import line_around, opening
from indexer.ranking.passages.mentions import Mentions, namesakes
from indexer.ranking.related.linked import Related, Ties
from indexer.ranking.related.topics import nearest_others, note_vectors
from indexer.ranking.similar.search import search_like
from indexer.records import Document, Entry, StoredLink, by_path
from indexer.view.view import View

_SHOWN_TAGS = 20
_TARGET_CHARS = 1000
_MOST_ALIASES = 20
_MOST_CANDIDATES = 8
_SUMMARY_CHARS = 400


@tool(limit=(100, 500))
def get_backlinks(
    vault: Reader,
    path: NotePath,
    depth: Annotated[int, Field(ge=1, le=3, description="2 or 3 adds nearby notes")] = 1,
    unlinked: Annotated[bool, Field(description="Add mentions of its name with no link")] = False,
) -> replies.Backlinks:
    """The links to a note or attachment, each with its line, and the note's own links (`path` is null if broken)."""
    deep = depth > 1
    has_more = deep or unlinked
    with vault.copying() as view:
        entry = vault.find(path)
        vault.depends_on(Needs(Part.LINKS, attachments=True))
        graph = view.copy_of_graph() if deep else view.graph.around([entry.path])
    backlinks = graph.backlinks(entry)
    own_links = graph.outgoing(entry)
    nearby = graph.nearby(entry, depth) if deep else []
    document_of = lru_cache(1)(vault.lease.document)  # The links of one note follow each other.

    def incoming(pair: tuple[StoredLink, Entry]) -> replies.Backlink:
        link, source = pair
        document = document_of(source) if source.is_note else None
        context = line_around(document, link.start) if document else link.target[:_TARGET_CHARS]
        return {"path": source.path, "line": link.line, "context": context, "embed": bool(link.embed)}

    def outgoing(pair: tuple[StoredLink, Entry | None]) -> replies.OutgoingLink:
        link, target = pair
        return {"target": link.target[:_TARGET_CHARS], "path": target.path if target else None, "line": link.line}

    def near(pair: tuple[Entry, int]) -> replies.NearbyNote:
        other, distance = pair
        return {"path": other.path, "distance": distance}

    reply: replies.Backlinks = {
        "path": entry.path,
        "total_backlinks": len(backlinks),
        "backlinks": Rows(
            backlinks, incoming, identity=lambda pair: (pair[1].path, pair[0].line), share=0.4 if has_more else 0.7
        ),
        "outgoing": Rows(
            own_links, outgoing, identity=lambda pair: (pair[0].target, pair[0].line), share=0.4 if has_more else 1
        ),
    }
    if unlinked:
        reply["unlinked"] = unlinked_mentions(vault, entry.path, share=0.6 if deep else 1)
    if deep:
        reply["nearby"] = Rows(nearby, near, identity=lambda pair: pair[0].path)
        reply["total_nearby"] = len(nearby)
    return reply


@tool(limit=(100, 500), finds=("links", "targets"), joining="rows")
def find_broken_links(
    vault: Reader, filters: Filters, group: Annotated[bool, Field(description="Count by target")] = False
) -> replies.BrokenLinks:
    """Links to a missing note, heading or block. A row's `fix` is the arguments of an edit_note."""
    with vault.copying() as view:
        graph = view.remember("doubtful links", view.graph.doubtful)
        folders = view.folders
        sources = {entry.id for entry in view.where(filters).entries}
        mender = view.remember("mender", lambda: Mender(graph))
        kept = view.remember("broken links", list[list[BrokenLink]])
        vault.depends_on(Needs(Part.LINKS, filters, attachments=True))
    if not kept:
        kept.append(broken_links(graph, folders, vault.lease.documents))
    broken = [each for each in kept[0] if each.source.id in sources]
    if broken:  # A missing target may be among the files that were not seen.
        vault.depends_on(Needs(Part.NAME, attachments=True))

    def row(each: BrokenLink) -> replies.BrokenLink:
        target, suggestion, fix = mender.mend(each, vault.lease.documents)
        shown: replies.BrokenLink = {
            "path": each.source.path,
            "line": each.link.line,
            "target": target,
            "reason": each.reason,
        }
        if suggestion:
            shown["suggestion"] = suggestion
        if fix and vault.rights.can_write(each.source.path):
            shown["fix"] = fix.copy()
        return shown

    if broken and (warning := graph.settings.dialect.missing_page_warning):
        vault.warn(warning)
    if group:
        vault.release()
        return {"targets": missing_targets(broken), "total": len(broken)}
    rows = Rows(
        broken,
        row,
        identity=lambda each: (each.source.path, each.link.target, each.link.part),
        order=lambda each: in_path_order(each.source.path),
    )
    return {"links": rows, "total": len(broken)}


@tool(limit=(5, 50), finds=("results", "duplicates"))
def find_related(
    vault: Reader,
    filters: Filters,
    path: NotePath = "",
    unlinked: Annotated[bool, LATER, Field(description="Only links worth adding")] = False,
) -> Results[RelatedHit] | replies.Duplicates:
    """Notes related to this one by meaning, links and tags. With no path: the duplicates in the vault."""
    if not path:
        return duplicates(vault, filters)
    example = example_of(vault, path)
    with vault.copying() as view:
        note = vault.find(example.entry.path)  # It may have been saved meanwhile.
        graph = view.graph.around([note.path])
    ties = Ties(graph, note)
    search = search_like(vault.lease, [example], filters)
    vault.depends_on(Needs(Part.TEXT, filters, set_aside=False))
    vault.wants_vectors(search.failure)
    related = Related(vault.view, note, ties, search, unlinked=unlinked)

    def with_ties(hit: Hit, other: Entry) -> RelatedHit:
        shared = [tag for tag in note.tags if tag in other.tags]
        similar = with_like(vault, example, hit, other)
        return {**similar, "linked": other.path in ties.linked, "shared_tags": shared[:_SHOWN_TAGS]}

    return extended_results(vault, related.search, related.ranking(), with_ties)


@tool(limit=(10, 200), finds=("notes",), joining="rows")
def find_orphans(
    vault: Reader,
    min_isolation: Annotated[Share, Field(description="1 minus the similarity of the nearest note")] = 0,
    scope: Folders = (),
) -> replies.Orphans:
    """Notes that no other note links to, those least like any other first. `nearest` is where a link might go."""
    vault.wants_vectors()
    if min_isolation:
        vault.vectors()
    elif not vault.has_model:
        vault.warn("The model is `none`, so isolation is unknown and the notes are in the order of their paths.")
    vault.depends_on(Needs(Part.LINKS, attachments=True))
    is_in_scope = Filters(scope).place_test()
    view = vault.view
    in_scope = view.where(Filters(scope))
    # Files that are set aside count only where the scope names their folder.
    left_out = frozenset(doc_id for doc_id in view.set_aside if not in_scope.in_use.has(doc_id))
    rows = vault.lease.worked_out(("orphans", left_out), partial(_orphans, left_out))
    rows = [row for row in rows if is_in_scope(row["path"]) and (row["isolation"] or 0) >= min_isolation]
    notes = Rows(rows, lambda row: row.copy(), identity=lambda row: row["path"], order=_most_isolated_first)
    return {"notes": notes, "total": len(rows)}


def _most_isolated_first(row: replies.Orphan) -> SortKey:
    return LAST if row["isolation"] is None else (-row["isolation"], "")


def _orphans(left_out: frozenset[int], view: View) -> Callable[[], list[replies.Orphan]]:
    notes = [note for note in view.notes if note.id not in left_out]
    graph = view.copy_of_graph()
    compared = note_vectors(view.vectors, notes, unit=True) if view.vectors else None

    def rows() -> list[replies.Orphan]:
        orphans = [note for note in notes if graph.is_orphan(note)]
        nearest = nearest_others(orphans, compared) if compared else {}
        found: list[replies.Orphan] = []
        for note in orphans:
            found.append({"path": note.path, "title": note.title, "isolation": None})
            if note.id in nearest:
                other, similarity = nearest[note.id]
                found[-1]["isolation"] = round(1 - similarity, 3)
                found[-1]["nearest"] = other.path if other else None
        return sorted(found, key=_most_isolated_first)

    return rows


@tool(limit=(20, 100), finds=("note", "mentions"))
def get_profile(
    vault: Reader, target: Annotated[str, Field(description="A name, alias, path or [[link]]", max_length=1000)]
) -> replies.Profile:
    """All about a person, project or topic: its note if there is one, the notes that link to it or name it (newest
    first), and its open tasks."""
    name = link_target(target, vault.view.settings.dialect)
    if not name:
        raise BrainError(Code.INVALID_REQUEST, "`target` is empty. Give the name of a person, a project or a topic.")
    with vault.copying() as view:
        note = _note(vault, target)
        vault.depends_on(Needs(Part.TEXT | Part.LINKS | Part.TASKS, attachments=True, set_aside=False))
        mentions = Mentions(view, name, note)
        if note:
            vault.depends_on_file(note, Part.PROPERTIES)
            document = view.document(note)
        else:
            candidates = [*(entry.path for entry in namesakes(view, name)), *resembling(view, name)]
    about: replies.Subject
    if note:
        about = {
            "note": note.path,
            "title": note.title,
            "summary": opening(document, size=_SUMMARY_CHARS),
            "aliases": list(note.aliases[:_MOST_ALIASES]),
            "properties": shown_properties(vault, document),
        }
    else:
        about = {"note": None, "aliases": [], "properties": {}}
        about["candidates"] = list(dict.fromkeys(candidates))[:_MOST_CANDIDATES]

    def mention(entry: Entry) -> replies.Mention:
        present, document = next(vault.lease.documents([entry.path]), (None, Document()))
        offset = mentions.place(
            entry, document, is_unchanged=present is not None and present.revision == entry.revision
        )
        return {
            **dated_row(entry),
            "linked": mentions.is_linked(entry),
            "line": document.lines((offset, offset))[0],
            "context": line_around(document, offset),
        }

    notes = mentions.notes()
    tasks = mentions.open_tasks(vault.lease)
    return {
        **about,
        "total_mentions": len(notes),
        "mentions": Rows(notes, mention, identity=by_path, share=0.7),
        "open_tasks": Rows(tasks, partial(task_row, mentions.tasks), identity=partial(task_key, mentions.tasks)),
    }


def _note(vault: Reader, target: str) -> Entry | None:
    """Return the note that a profile is about, if the subject has one."""
    try:
        entry = vault.find(target)
    except BrainError as error:
        # A topic may only look like a path that is out of reach: .NET, or TCP/IP.
        name = link_target(target, vault.view.settings.dialect)
        is_topic = error.code == Code.PERMISSION_DENIED and not is_note(name)
        if is_topic or error.code in (Code.NOT_FOUND, Code.IO_ERROR):
            return None
        raise
    return entry if entry.is_note else None
