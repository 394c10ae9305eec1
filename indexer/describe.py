"""Works out a file's record from its text."""

from __future__ import annotations

import json
from array import array
from collections.abc import Sequence
from dataclasses import replace

from indexer.attachments.mentioned import mentioned_attachments
from indexer.attachments.near_links import nearly_linked
from indexer.formats.documents.outline import outlined
from indexer.notes.anchors import Anchors
from indexer.notes.chunk import Chunk, chunk, chunk_spans, chunks_at, key_of, readable
from indexer.notes.dated_parts import dated_parts
from indexer.notes.fingerprint import fingerprint_of
from indexer.notes.frontmatter import texts
from indexer.notes.lines import Lines, Span
from indexer.notes.links import Link
from indexer.notes.names import fold, folder_of, name_of
from indexer.notes.packed_values import pack
from indexer.notes.parse import HIDDEN, Note, parse, plain
from indexer.notes.time_of_day import time_of_day
from indexer.records import FACETS, Document, Entry, Fields, Record, StoredLink, StoredProperty, StoredTask, facet
from indexer.text.boilerplate import Boilerplate, without_boilerplate
from indexer.text.language import language_of
from indexer.text.words import simplify, simplify_in_place

_LABEL_CHARS = 200
_TASK_CHARS = 1000
_USUAL_KEYS = frozenset({"title", "alias", "aliases", "tag", "tags", "date", "created", "modified", "updated", "id"})
"""Names of properties that say nothing of the note. Others, such as "birthday", are words to find it by."""


def as_note(entry: Entry, text: str) -> Note:
    """A note is parsed. Of an attachment's text, only the headings, tables and code are looked for."""
    if entry.is_note:
        return parse(entry.path, text, entry.dialect, entry.date_order)
    return outlined(entry.path, text, entry.format)


def as_embedded(entry: Entry, document: Document) -> Note:
    """Return the note from which a file's chunks are cut."""
    return without_boilerplate(as_note(entry, document.text), document.boilerplate)


def with_chunks(record: Record, chunks: list[Chunk]) -> Record:
    """Return the record cut into those chunks."""
    assert record.document
    keys = array("q", [key_of(piece.text) for piece in chunks])
    spans = array("i", [offset for piece in chunks for offset in (piece.start, piece.end)])
    entry = replace(record.entry, chunk_keys=keys.tobytes())
    return replace(record, entry=entry, document=replace(record.document, packed_spans=spans.tobytes()))


def task_texts(note: Note) -> list[str]:
    """Return the text that is embedded for each task."""
    return [readable(task.text[:_TASK_CHARS]) or "task" for task in note.tasks]


def fields_of(note: Note, boilerplate: Sequence[Span] = ()) -> Fields:
    names = list(dict.fromkeys([name_of(note.path), note.title, *note.aliases]))
    headings = [heading.text for heading in note.headings if heading.text != note.title]
    opening = note.prose[note.frontmatter.body_start : note.frontmatter.body_start + 400]
    unsaid = [name for name in names if name not in opening]
    stated = note.frontmatter.properties.items()
    keys = [key for key, value in stated if texts(value) and fold(key).strip() not in _USUAL_KEYS]
    # Properties that were skipped are still words to find the note by.
    values = [note.text[slice(*note.frontmatter.span)]] if note.frontmatter.problem else []
    values += texts(note.frontmatter.properties)
    return Fields(
        names,
        "\n".join([folder_of(note.path), *note.tags, *headings]),
        "\n".join([*unsaid, *keys, *values, note.prose.replace(HIDDEN, " ")]),
        "\n".join(note.prose[start:end] for start, end in boilerplate).replace(HIDDEN, " "),
    )


def describe(entry: Entry, text: str, pages: tuple[int, ...] = ()) -> Record:
    """Complete an entry that so far knows only its path, kind, stamp and revision."""
    return finished(drafted(entry, as_note(entry, text), pages), Boilerplate())


def finished(draft: Record, boilerplate: Boilerplate) -> Record:
    """Add to a draft what depends on its boilerplate: the words to find it by, and its chunks."""
    note = draft.note
    assert note and draft.document
    spans = boilerplate.spans
    # The cuts ignore the boilerplate, so that a chunk without any keeps its vector.
    chunks = chunks_at(without_boilerplate(note, boilerplate), chunk_spans(note)) if spans else chunk(note)
    document = replace(draft.document, packed_boilerplate=boilerplate.packed())
    return with_chunks(replace(draft, document=document, fields=fields_of(note, spans)), chunks)


def drafted(entry: Entry, note: Note, pages: tuple[int, ...] = ()) -> Record:
    """Return as much of a file's record as its own text tells, for `finished` to complete."""
    text = note.text
    properties = note.frontmatter.properties
    simple = simplify_in_place(note.prose)
    implied_links = [*note.implied_links, *mentioned_attachments(note)]
    lines = Lines(text if note.links or note.own_links or implied_links or note.tasks else "")
    entry = replace(
        entry,
        title=note.title,
        aliases=tuple(note.aliases),
        tags=tuple(note.tags),
        referable_blocks=tuple(note.referable_blocks),
        nearly_linked=nearly_linked(text, [*note.links, *implied_links]) if entry.is_note else (),
        facets="".join(
            facet(key, text)
            for key, value in properties.items()
            if fold(key).strip() in FACETS
            for text in texts(value)[:1]
        ),
        stated_day=note.date.toordinal() if note.date else 0,
        stated_length=note.period.days if note.period else 1,
        time_of_day=time_of_day(note),
        dated_parts=dated_parts(note),
        numeric_date=note.numeric_date,
        language=int(language_of(simple[note.frontmatter.body_start :])),
        problem=entry.problem or note.problem,
        problem_kinds=entry.problem_kinds | note.problem_kinds,
        text_fingerprint=fingerprint_of(text) if entry.is_note else "",
        task_keys=array("q", map(key_of, task_texts(note))).tobytes(),
    )
    document = Document(
        text,
        simple,
        packed_headings=json.dumps([(heading.start, heading.level, plain(heading.text)) for heading in note.headings]),
        packed_properties=json.dumps(properties),
        packed_pages=json.dumps(pages),
        packed_layout=note.layout.packed(),
    )
    links = [_stored(entry, link, lines) for link in (*note.links, *implied_links, *_broken_own_links(note))]
    return Record(entry, document, None, links, _tasks(entry, note, lines), _properties(entry, note), note)


def _properties(entry: Entry, note: Note) -> list[StoredProperty]:
    """A property in the frontmatter wins over an inline field of its name."""
    stated = note.frontmatter.properties
    taken = {fold(name).strip() for name in stated}
    inline = {name: value for name, value in note.inline_fields.items() if fold(name) not in taken}
    rows = {}
    for name, value in (stated | inline).items():
        key = fold(name).strip()
        rows[key] = StoredProperty(entry.id, key, name, pack(value), inline=name in inline)
    return list(rows.values())


def _stored(entry: Entry, link: Link, lines: Lines) -> StoredLink:
    start = link.span[0]
    label = "" if link.embed else simplify(link.label[:_LABEL_CHARS])
    return StoredLink(entry.id, link.target, link.style, link.embed, lines.at(start), start, link.part, label)


def _broken_own_links(note: Note) -> list[Link]:
    """No other file can mend or break a note's links to itself, so only the broken ones are stored."""
    anchors = Anchors.of(note) if note.own_links else None
    return [link for link in note.own_links if anchors and anchors.lacks(link.part)]


def _tasks(entry: Entry, note: Note, lines: Lines) -> list[StoredTask]:
    return [
        StoredTask(
            source=entry.id,
            number=number,
            line=lines.at(task.start),
            text=task.text[:_TASK_CHARS],
            status=task.status,
            is_finished=task.status in note.dialect.finished_marks,
            due=str(task.due or ""),
            scheduled=str(task.scheduled or ""),
            start=str(task.starts or ""),
            done_on=str(task.done_on or ""),
            priority=task.priority,
            recurs=task.recurs,
            tags="".join(f"{tag}\n" for tag in task.tags),
        )
        for number, task in enumerate(note.tasks)
    ]
