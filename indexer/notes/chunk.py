"""Cut a note into chunks along its Markdown structure."""

from __future__ import annotations

import hashlib
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from indexer.notes.frontmatter import texts
from indexer.notes.lines import Span
from indexer.notes.names import fold, name_of
from indexer.notes.parse import HIDDEN, Heading, Note, plain

# Sizes are UTF-8 bytes of prose: about four to a token in any script, and known before a model has loaded.
CHUNK_BYTES = 1000
_TABLE_CHUNKS = 100
"""A larger table is cut into about so many parts, each embedded by its first rows. All of it would take hours."""
_PREFIX_CHARS = 200
_DESCRIBING = frozenset({"description", "desc", "summary", "subtitle"})
_SEPARATORS = tuple(map(re.compile, (r"\n[ \t]*\n\s*", r"\n", r"(?<=[.!?]) +|(?<=[。！？])", r" +")))
_ADDRESS = re.compile(r"https?://\S+")
_RULE = re.compile(r"[-=_|: ][-=_|: ]{7,}")  # With one sign spelled out, the search can skip ahead to it.
_SURELY_READABLE = re.compile(r"[\W_]*+[^h]")
"""A text's first letter or digit is always kept, unless it opens a web address."""
_RULE_SIGNS_AS_SPACES = bytes.maketrans(b"-=_|:", b"     ")


@dataclass(frozen=True, slots=True)
class Chunk:
    start: int
    end: int
    text: str
    """This is what is embedded: the title and heading trail, then the prose."""


def key_of(text: str) -> int:
    """Vectors are stored under the hash of what was embedded."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


def readable(prose: str) -> str:
    """Return prose as it is given to a model."""
    text = _ADDRESS.sub(HIDDEN, prose.replace(HIDDEN, ""))
    for markup in ("[[", "]]", "**"):
        text = text.replace(markup, HIDDEN)
    if b" " * 8 in text.encode(errors="replace").translate(_RULE_SIGNS_AS_SPACES):  # The pattern stops at each space.
        text = _RULE.sub(" ", text)
    return " ".join(text.replace(HIDDEN, " ").split())


def chunk(note: Note, size: int = CHUNK_BYTES) -> list[Chunk]:
    """Every note has at least one chunk, and all of its prose is in one."""
    return chunks_at(note, _all_spans(note, size), size)


def chunk_spans(note: Note) -> list[Span]:
    """Return where a note's chunks lie, which is much quicker than to make their texts."""
    bodies = _bodies(note, _all_spans(note, CHUNK_BYTES), CHUNK_BYTES)
    with_prose = [span for span, _, body in bodies if _SURELY_READABLE.match(body) or readable(body)]
    return with_prose or [(0, len(note.prose))]


def _all_spans(note: Note, size: int) -> Iterator[Span]:
    span_size = max(size, len(note.prose) // _TABLE_CHUNKS) if note.is_table else size
    return spans_within(note, (note.frontmatter.body_start, len(note.prose)), span_size)


def _bodies(note: Note, spans: Iterable[Span], size: int) -> Iterator[tuple[Span, int, str]]:
    """Yield each span, how many headings start before it or with it, and its prose after the last of them."""
    starts = [heading.start for heading in note.headings]
    for start, end in spans:
        above = bisect_right(starts, start)
        skip = note.headings[above - 1].end if above else start
        stop = min(end, start + size + size // 4) if note.is_table else end
        yield (start, end), above, note.prose[max(start, skip) : stop]


def chunks_at(note: Note, spans: Iterable[Span], size: int = CHUNK_BYTES) -> list[Chunk]:
    """Return the chunks of those spans that have any prose."""
    prose = note.prose
    trails = _trails(note)
    chunks = []
    for span, above, written in _bodies(note, spans, size):
        if body := readable(written):
            prefix = _prefix(note, trails[above - 1]) if above else note.title[:_PREFIX_CHARS]
            chunks.append(Chunk(*span, f"{prefix}\n{body}"))
    described = [value for key, value in note.frontmatter.properties.items() if fold(key) in _DESCRIBING]
    if not chunks:
        # A note of properties alone, such as a book or a contact, is what those say.
        stated = "; ".join(f"{k}: {', '.join(texts(v))}" for k, v in note.frontmatter.properties.items() if texts(v))
        return [Chunk(0, len(prose), f"{note.title}\n{readable(stated[:size])}".strip() or name_of(note.path))]
    if summary := readable(" ".join([*note.aliases, *texts(described)])[: size // 2]):
        first = chunks[0]
        chunks[0] = Chunk(first.start, first.end, first.text.replace("\n", f"\n{summary}\n", 1))
    return chunks


def _trails(note: Note) -> list[list[Heading]]:
    """Return for each heading those that it stands under, and then itself."""
    trails = []
    trail: list[Heading] = []
    for heading in note.headings:
        while trail and trail[-1].level >= heading.level:
            trail.pop()
        trail.append(heading)
        trails.append(trail.copy())
    return trails


def _prefix(note: Note, trail: list[Heading]) -> str:
    names = dict.fromkeys([note.title, *(plain(heading.text) for heading in trail)])
    return " > ".join(filter(None, names))[: _PREFIX_CHARS + len(note.title)]


def spans_within(note: Note, part: Span, size: int = CHUNK_BYTES) -> Iterator[Span]:
    """Small sections share a chunk. A large one is cut on its own, so an edit there moves no other cut."""
    prose = note.prose
    first, last = (bisect_left(note.headings, edge, key=lambda heading: heading.start) for edge in part)
    cuts = [part[0], *(heading.start for heading in note.headings[first:last]), part[1]]
    start = cuts[0]
    held = 0
    for section in pairwise(cuts):
        weight = weight_of(prose, section)
        if held > size // 4 and held + weight > size:
            yield start, section[0]
            start = section[0]
            held = 0
        held += weight
        if held > size:
            yield from _split(prose, (start, section[1]), held, size)
            start = section[1]
            held = 0
    if held:
        yield start, part[1]


def _split(prose: str, span: Span, weight: int, size: int) -> Iterator[Span]:
    start = span[0]
    held = 0
    for piece, piece_weight in _pieces(prose, span, weight, size, 0):
        # A short remainder stays with what precedes it.
        if held > size // 4 and held + piece_weight > size and weight > size // 4:
            yield start, piece[0]
            start = piece[0]
            held = 0
        held += piece_weight
        weight -= piece_weight
    yield start, span[1]


def _pieces(prose: str, span: Span, weight: int, size: int, level: int) -> Iterator[tuple[Span, int]]:
    """Yield the largest units that fit, each with its weight: paragraphs, else lines, else sentences, else words."""
    start, end = span
    if weight <= size:
        yield span, weight
        return
    if level < len(_SEPARATORS):
        cuts = [start, *(found.end() for found in _SEPARATORS[level].finditer(prose, start, end)), end]
    else:
        cuts = [*range(start, end, size // 4), end]
    for piece in pairwise(cuts):
        yield from _pieces(prose, piece, weight_of(prose, piece), size, level + 1)


def weight_of(prose: str, span: Span) -> int:
    """Count the span's bytes of prose."""
    text = prose[span[0] : span[1]]
    return (len(text) if text.isascii() else len(text.encode())) - text.count(HIDDEN)
