"""The topics of one note, and those of the notes that changed lately."""

from collections import Counter
from functools import partial
from typing import Annotated, NamedTuple

from pydantic import Field

from brain.base.errors import BrainError, Code
from brain.base.replies.reading import Digest, DigestTopic, NoteTopic, NoteTopics
from brain.framework.arguments import Folders, NotePath, Share, read_moment
from brain.framework.receivers.reader import Reader
from brain.framework.registry import tool
from brain.framework.rows import Rows
from indexer.filters import Filters
from indexer.notes.lines import Lines
from indexer.queries.gaps import Needs, Part
from indexer.ranking.passages.excerpts import opening
from indexer.ranking.related.outline import Topic, outline
from indexer.ranking.related.topics import cluster, label, note_vectors
from indexer.records import Entry

DIGEST_THRESHOLD = 0.3
_TOPIC_PATHS = 25
_TOPIC_TAGS = 5


class _GroupPart(NamedTuple):
    """The notes of a group that one row lists."""

    group: list[Entry]
    start: int

    def paths(self) -> list[str]:
        return [note.path for note in self.group[self.start : self.start + _TOPIC_PATHS]]


@tool(limit=(50, 200), needs_model=True)
def semantic_outline(
    vault: Reader,
    path: NotePath,
    threshold: Annotated[Share | None, Field(description="Higher gives more topics; by default fits the note")] = None,
) -> NoteTopics:
    """Split a note where its subject changes, with or without headings. Use it to choose lines of a long note."""
    with vault.copying():
        note = vault.note(path)
        vectors = vault.vectors()
        document = vault.whole_text(note)
        if note.has_text and not vectors.is_embedded(note):
            message = "This note has no vectors yet. Try again shortly, or use read_note."
            raise BrainError(Code.PROVIDER_UNAVAILABLE, message)
        chunks = vectors.chunks(note).copy()
    topics, threshold = outline(vectors.model, note.title, document, chunks, threshold)
    lines = Lines(document.text)

    def row(topic: Topic) -> NoteTopic:
        start, end = topic.span
        text = document.text[start:end]
        start += len(text) - len(text.lstrip())
        first, last = lines.around((start, start + len(text.strip())))
        return {
            "heading": document.heading_at(start),
            "representative": opening(document, topic.typical),
            "line_start": first,
            "line_end": last,
        }

    rows = Rows(topics, row, identity=lambda topic: (note.revision, *topic.span))
    return {"path": note.path, "threshold": threshold, "topics": rows}


@tool(limit=(20, 100), needs_model=True, finds=("topics",), joining="rows")
def weekly_digest(
    vault: Reader,
    since: Annotated[str, Field(description="Last changed: ISO date or 7d")] = "7d",
    threshold: Annotated[Share, Field(description="Higher gives smaller topics")] = DIGEST_THRESHOLD,
    scope: Folders = (),
) -> Digest:
    """Group the notes that changed lately by topic, the largest first. A large topic's later rows are `continued`."""
    start_ns = read_moment("since", since, vault.now).timestamp() * 1e9
    vault.vectors()
    vault.depends_on(Needs(Part.TEXT, Filters(scope), set_aside=False))
    recent = [note for note in vault.view.where(Filters(scope)).in_use.notes if note.stamp.mtime_ns >= start_ns]
    # Within one view, a later start only drops notes, so their number tells which they are.
    groups = vault.lease.worked_out(
        ("topics", scope, len(recent), threshold),
        lambda _: partial(cluster, recent, note_vectors(vault.vectors(), recent, unit=False), threshold),
    )
    parts = [_GroupPart(group, start) for group in groups for start in range(0, len(group), _TOPIC_PATHS)]
    parts.sort(key=lambda part: (part.start, -len(part.group), -part.group[0].mtime, part.group[0].path))

    def row(part: _GroupPart) -> DigestTopic:
        group = part.group
        typical = vault.lease.document(group[0])
        tags = Counter(tag for note in group for tag in note.tags).most_common(_TOPIC_TAGS)
        topic: DigestTopic = {
            "label": label(vault.lease, group),
            "notes": len(group),
            "tags": [tag for tag, count in tags if 2 * count > len(group)],
            "paths": part.paths(),
            "representative": opening(typical) if typical else "",
        }
        if part.start:
            topic["continued"] = True
        return topic

    return {"topics": Rows(parts, row, identity=_GroupPart.paths), "total_notes": len(recent)}
