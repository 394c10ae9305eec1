"""Where a note's name or an alias stands in another's prose with no link, and the edit that makes it one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from brain.base.replies import links as replies
from brain.edits.new_links import fitted_link, new_link, plain_link
from brain.edits.prose import Prose
from brain.edits.text import with_lf
from brain.features.links.fixes import Fixer
from brain.framework.receivers.reader import Reader
from brain.framework.rows import Rows
from indexer.links.graph import LinkGraph
from indexer.notes.lines import Lines, Span, blank
from indexer.notes.names import name_of
from indexer.notes.parse import HIDDEN, Note, parse
from indexer.queries.gaps import Needs, Part
from indexer.ranking.passages.excerpts import line_around
from indexer.ranking.passages.mentions import Mentions
from indexer.records import Document, Entry, by_path
from indexer.text.words import is_unspaced, simplify_in_place

_LABEL = re.compile(r"\[\[[^\[\]\n]*+\]\]|\[(?:[^\[\]\n]|\[[^\[\]\n]*+\]){0,1000}+\][(\[]|<a\s[^<>]*+>[^<>]*+")
"""A link's label is prose, but cannot hold another link."""


class _Mention(NamedTuple):
    note: Note
    fixer: Fixer
    line: int
    span: Span


def unlinked_mentions(vault: Reader, path: str, share: float) -> list[replies.UnlinkedMention]:
    """Declare a row for the first mention on each line. A note is parsed only once a page comes to it."""
    with vault.copying() as view:
        subject = vault.find(path)
        vault.depends_on(Needs(Part.TEXT, set_aside=False))
        mentions = Mentions(view, subject.title, subject)
        graph = view.graph.around([subject.path])
    can_write = vault.rights.can_write
    pattern = _pattern(mentions.names)
    sources = sorted((entry for entry in mentions.naming() if entry.is_note), key=by_path)
    found = (
        mention
        for entry, document in vault.lease.documents(entry.path for entry in sources)
        for mention in _in_note(parse(entry.path, with_lf(document.text), entry.dialect), pattern)
    )

    def row(mention: _Mention) -> replies.UnlinkedMention:
        note = mention.note
        text = line_around(Document(note.text), mention.span[0])
        shown: replies.UnlinkedMention = {"path": note.path, "line": mention.line, "text": text}
        link = _link(graph, note, mention.span, subject) if can_write(note.path) else None
        if link and (fix := mention.fixer.fix((mention.span, link))):
            shown["fix"] = fix
        return shown

    return Rows(found, row, identity=lambda mention: (mention.note.path, mention.line), share=share)


def _pattern(names: list[str]) -> re.Pattern[str]:
    """Match any of the names as whole words, the longest first, in text that is simplified in place."""
    forms = []
    for name in sorted(names, key=len, reverse=True):
        if words := simplify_in_place(name).split():
            form = r"[ \t]+".join(map(re.escape, words))
            forms.append(form if is_unspaced(words[0]) else rf"(?<!\w)(?<!\w[/\\]){form}(?!\w|[./]\w)")
    return re.compile("|".join(forms) or "(?!)")


def _in_note(note: Note, pattern: re.Pattern[str]) -> Iterator[_Mention]:
    if note.is_drawing:
        return
    labels = [found.span() for found in _LABEL.finditer(note.text)]
    unseen = [(0, note.frontmatter.body_start), *note.comments, *note.html, *labels]
    prose = Prose(note)
    lines = Lines(note.text)
    fixer = Fixer(note.path, note.text)
    last_line = 0
    for found in pattern.finditer(blank(simplify_in_place(note.text), unseen, HIDDEN)):
        line = lines.at(found.start())
        if line != last_line and prose.holds(found.span()):
            last_line = line
            yield _Mention(note, fixer, line, found.span())


def _link(graph: LinkGraph, note: Note, span: Span, subject: Entry) -> str | None:
    """Return a link that shows the mention's own words, and that is read as leading to the subject."""
    written = note.text[slice(*span)]
    dialect = note.dialect
    if dialect.links_by_title:
        forms = [dialect.wikilink(written, written), f"[{written}]([[{subject.title}]])"]
    elif dialect.page_level:
        forms = [dialect.wikilink(name_of(subject.path), written)]
    else:
        is_unique = len(graph.named(subject.path)) == 1
        forms = [new_link(graph.settings, note.path, subject.path, written, is_unique=is_unique)[0]]
    forms = [fitted_link(note, span[0], form) for form in forms]
    before = note.text[max(span[0] - 1, 0) : span[0]]
    for form in (*forms, plain_link(note.path, subject.path, written)):
        # An exclamation mark in front would make it an embed.
        links = parse(note.path, before.strip() + form, dialect).links
        if [graph.resolve(link.target, note.path, link.style) for link in links if not link.embed] == [subject]:
            return form
    return None
