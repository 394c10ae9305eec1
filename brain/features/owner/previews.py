"""What a person is shown of a passage, in the console and the terminal: plain prose that bears on the query."""

import re
from contextlib import suppress
from pathlib import PurePosixPath

from brain.base.replies.console import BestFit, Previews
from brain.framework.receivers.tracker import Tracker
from brain.framework.registry import owner_call
from indexer.embedding.base import EmbeddingError
from indexer.formats.documents.escaping import with_prose_escaped
from indexer.formats.table import format_of
from indexer.notes.frontmatter import read_frontmatter, texts
from indexer.notes.lines import Lines
from indexer.notes.links import wikilinks
from indexer.notes.plain import Wanted, joined, plain_line, with_labels, without_addresses
from indexer.ranking.passages.hits import SNIPPET_CHARS
from indexer.records import Document, Entry
from indexer.text.tokens import highlights, telling_words
from indexer.text.words import simplify

_MOST_EMBEDS = 3
_MOST_READ = 12
"""The model reads so many sentences of a passage."""
_WORDS_WEIGHT = 0.5
_FULL_SENTENCE_CHARS = 30
"""The meaning of a shorter text counts for less, as a lone word is close to any query that has it."""
_PROPERTY_NAME = re.compile(r"""(?m)^["']?([^\s#:=-][^\r\n:=]*?)["']?[ \t]*[:=]""")


@owner_call
def previews(
    owner: Tracker,
    passages: list[tuple[str, int, str]],
    query: str = "",
    are_links: bool = False,
) -> Previews:
    """Give each passage as one line. It comes as its path, its first line's number and its text.

    If they `are_links`, each is the line of a link, and of a note's properties only the one with that line is shown.
    """
    with owner.vault() as vault:
        shown = {}
        for entry, document in vault.lease.documents({path for path, _, _ in passages}):
            for place, (path, line, text) in enumerate(passages):
                if path == entry.path:
                    shown[place] = _preview(entry, document, line, text, query, is_link=are_links)
    return {"previews": [shown.get(place, "") for place in range(len(passages))]}


def _preview(entry: Entry, document: Document, line: int, text: str, query: str, *, is_link: bool) -> str:
    def is_wanted(hidden: str) -> bool:
        return bool(highlights(query, hidden))

    text = _opening_fence(document, line) + text
    if not entry.is_note:
        is_markdown = entry.format.markup in ("markdown", "mail", "grids")
        markdown = text if entry.format.is_written_in_markdown else with_prose_escaped(text)
        return (is_markdown and plain_line(markdown, entry.dialect, is_wanted)) or " ".join(text.split())
    head = document.text[: read_frontmatter(document.text).body_start]
    head_lines = Lines(head)
    if head and line <= head_lines.at(len(head) - 1):
        if is_link and (names := _PROPERTY_NAME.findall(head, 0, head_lines.span(line, line)[1])):
            return _properties(entry, document, is_wanted, only=names[-1])
        body = document.text[len(head) : len(head) + SNIPPET_CHARS]
        return joined([_properties(entry, document, is_wanted), _embeds(body, entry)])
    if prose := plain_line(text, entry.dialect, is_wanted):
        return prose
    properties = "" if is_link else _properties(entry, document, is_wanted)
    return joined([_embeds(text, entry), properties]) or plain_line(text.replace("#", ""), entry.dialect, bool)


def _opening_fence(document: Document, line: int) -> str:
    """Return what opens the block of code in which a line lies. Without it, the closing fence would open one."""
    if not document.layout.fences:
        return ""
    lines = Lines(document.text)
    line = min(line, len(lines))
    offset, _ = lines.span(line, line)
    around = (fence for fence in document.layout.fences if fence.content_start <= offset < fence.end)
    return next((document.text[fence.start : fence.content_start] for fence in around), "")


def _properties(entry: Entry, document: Document, is_wanted: Wanted, only: str = "") -> str:
    """List the properties that say something. Those with a word of the query come first."""
    shown = []
    for name, value in document.properties.items():
        values = (without_addresses(with_labels(each, entry.dialect), is_wanted) for each in texts(value))
        if (said := ", ".join(filter(None, values))) and only in ("", name):
            shown.append(" ".join(f"{name}: {said}".split()))
    line = " · ".join(sorted(shown, key=lambda each: not is_wanted(each)))
    return line if len(line) <= SNIPPET_CHARS else f"{line[:SNIPPET_CHARS].rpartition(' ')[0]}…"


def _embeds(text: str, entry: Entry) -> str:
    """Say what a passage without prose shows."""
    targets = dict.fromkeys(link.target for link in wikilinks(text, entry.dialect) if link.embed)
    files = list(map(PurePosixPath, targets))[:_MOST_EMBEDS]
    if not files:
        return ""
    if all(format_of(file.name).is_query for file in files):
        return f"Shows the table{'s' if files[1:] else ''} {', '.join(f'“{file.stem}”' for file in files)}."
    return f"Shows {', '.join(file.name for file in files)}."


@owner_call
def best_fit(owner: Tracker, query: str, sentences: list[str], by_meaning: bool) -> BestFit:
    """Find which sentence of a hit's passage answers the query best. That is None if nothing tells them apart."""
    with owner.vault() as vault:
        model = vault.view.model
    asked = max(len(telling_words(simplify(query))), 1)
    # Squared, so that one word in common with a long query counts for little.
    scores = [_WORDS_WEIGHT * (_words_held(query, sentence) / asked) ** 2 for sentence in sentences]
    if by_meaning and model and model.is_local:
        with suppress(EmbeddingError):
            vector = model.embed_query(query)
            for place in sorted(range(len(sentences)), key=lambda place: -scores[place])[:_MOST_READ]:
                sentence = sentences[place][:SNIPPET_CHARS]
                similarity = model.similarity(float(model.embed_query(sentence) @ vector))
                scores[place] += similarity * min(len(sentence) / _FULL_SENTENCE_CHARS, 1)
    best = max(scores, default=0.0)
    return {"place": scores.index(best) if best else None}


def _words_held(query: str, text: str) -> int:
    return len(telling_words(simplify(" ".join(text[start:end] for start, end in highlights(query, text)))))
