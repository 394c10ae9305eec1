"""The keys by which a line of a template is known in every note that was made from it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from datetime import date
from enum import IntEnum
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from indexer.notes.calendar_words import WORD, is_weekday_of
from indexer.notes.chunk import key_of
from indexer.notes.frontmatter import texts
from indexer.notes.lines import Span, blank, with_newlines
from indexer.notes.markers import ITEM_MARKER
from indexer.notes.names import fold, name_of
from indexer.notes.parse import Note
from indexer.text.times import without_date_words
from indexer.text.words import simplify

MARKERS = rf"(?:[ \t>]|{ITEM_MARKER}(?=\s|$)|#+(?=\s|$)|\[[^\]\n]\](?=\s|$))*+"
"""A line opens with these: indentation, and the markers of quotes, list items, headings and checkboxes."""

_MOST_CHARS = 200_000
_MOST_LINES = 2000
_LINE = re.compile(rf"(?m)^{MARKERS}(\S.*)")
_LABEL = re.compile(r"(?=[\W_]{0,8}+[^\W\d_])\|?[^:：?|\[]{1,80}+(?:::?(?=[\s*_]|$)|[：?|])[*_]*+\s*+")
_DATE = re.compile(r"[0-9](?:[0-9]{3}|:[0-9]{2}|[./-][0-9]{1,2}[./-][0-9]|(?:st|nd|rd|th)\b)")
_LETTER = re.compile(r"[^\W\d_]")
_MEASURE = re.compile(r"(?:[\W\d_]|(?<=\d) ?[^\W\d_]{1,7}+|\b[^\W\d_]\b)*+")
_ONE_WORD = re.compile(rf"[\W_]*+({WORD})[\W_]*+")
_EMPTY_SLOT = re.compile(
    rf"[| ]*+\d\d?:\d\d(?: ?[-–] ?\d\d?:\d\d)?[-|: ]*+(?=\n{MARKERS}[| ]*+\d\d?:\d\d|\n++#|\n*+\Z)"
)
"""This is an hour of a day's plan with nothing written beside it or below it."""
_NUMBER = re.compile(r"[0-9]+")
_NUMBERED_CHARS = 40
_SHORTEST_NAME = 3
_SPEECH_CHARS = 80
_DATED_CHARS = 200
_STOCK_PROPERTIES = frozenset({"title", "id", "uid", "tags", "tag", "cssclass", "cssclasses"})


class Spread(IntEnum):
    """In how many notes of its folder a line stands, at the least."""

    MANY = 5
    VERY_MANY = 20


class Piece(NamedTuple):
    """A line, the label at a line's start, or a fenced block."""

    span: Span
    key: int
    is_label: bool = False
    """Whether something was written after it on its line."""
    is_loose: bool = False
    """Whether its key leaves out its numbers, as a template may count the days or the meetings."""


class Pieces(NamedTuple):
    """All in a note that a template may have put there."""

    body: list[Piece]
    properties: list[int]
    """These are the keys of the properties that say something in words."""
    keys: list[int]
    """Each key of the two, once."""


def pieces_of(note: Note) -> Pieces:
    flat = with_newlines(note.text[:_MOST_CHARS])
    blocks = [(fence.start, fence.end) for fence in note.layout.fences if fence.end <= len(flat)]
    names = [name for name in dict.fromkeys([note.title, name_of(note.path)]) if len(name) >= _SHORTEST_NAME]
    outside_blocks = blank(flat, blocks)
    body = [Piece(span, _key(flat[slice(*span)], names)) for span in blocks[:_MOST_LINES]]
    body += _lines(outside_blocks, note.frontmatter.body_start, names, note.date)
    properties = list(_property_keys(note, names))
    return Pieces(body, properties, list({*(piece.key for piece in body), *properties}))


@lru_cache(256)  # A note's title is asked about several times.
def is_only_a_date(text: str) -> bool:
    """Whether a text has no word but those of a date."""
    return not _LETTER.search(without_date_words(simplify(text)))


def _lines(flat: str, start: int, names: list[str], day: date | None) -> Iterator[Piece]:
    lines = list(islice(_LINE.finditer(flat, start), _MOST_LINES))
    labels = [found[0] if (found := _LABEL.match(line[1])) else "" for line in lines]
    uses = Counter(labels)
    for line, label in zip(lines, labels, strict=True):
        said = line[1]
        value = said[len(label) :]
        if ":" in said and _EMPTY_SLOT.match(flat, line.start(1)):
            yield Piece(line.span(), key_of(said.rstrip()))
            continue
        if not _LETTER.search(said) or (label and _is_speech(label, value, uses[label])):
            continue
        # "Mood: 7" and "Mood:" are one line of a template, and so are "Day: Monday" and "Day: Tuesday".
        if (label and _MEASURE.fullmatch(value)) or _is_the_weekday(value, day):
            yield Piece(line.span(), _key(label, names))
            continue
        yield Piece(line.span(), _key(said, names))
        if len(said) <= _NUMBERED_CHARS and (unnumbered := _NUMBER.sub("0", said)) != said:
            yield Piece(line.span(), _key(unnumbered, names), is_loose=True)
        if label:
            yield Piece((line.start(), line.start(1) + len(label)), _key(label, names), is_label=True)


def _is_the_weekday(value: str, day: date | None) -> bool:
    """Whether a value is only the weekday of the note's own day, which a template fills in."""
    return bool(day and (word := _ONE_WORD.fullmatch(value)) and is_weekday_of(word[1], day))


def _is_speech(label: str, value: str, uses: int) -> bool:
    """In a dialogue the speakers recur, and by chance their short replies do, but no template wrote them."""
    name = label.rstrip(": ")
    if not (name[:1].isalpha() and label.endswith(": ") and _LETTER.search(value)):
        return False
    return uses > 1 or (name.isalpha() and len(value) > _SPEECH_CHARS)


def _property_keys(note: Note, names: list[str]) -> Iterator[int]:
    for name, value in list(note.frontmatter.properties.items())[:_MOST_LINES]:
        said = " ".join(texts(value))[:_MOST_LINES]
        if fold(name) in _STOCK_PROPERTIES or not _LETTER.search(said):
            continue
        if not (_is_a_moment(said) or _is_the_weekday(said, note.date)):
            yield _key(f"{name}: {said}", names)


@lru_cache(1024)
def _is_a_moment(value: str) -> bool:
    """Whether a value is a date with at most the letters of a time, as in 2026-03-01T09:30Z or 9:30 pm."""
    return bool(_DATE.search(value)) and len(_LETTER.findall(without_date_words(simplify(value)))) <= 2


def _key(text: str, names: list[str]) -> int:
    """A template's placeholders become the note's name and dates, so those make no difference."""
    for name in names:
        # A line that is the name alone would otherwise recur in every note.
        if name in text and _LETTER.search(rest := text.replace(name, "")):
            text = rest
    return _key_of_short(text) if len(text) <= _DATED_CHARS else key_of(" ".join(text.split()))


@lru_cache(4096)  # In a folder, many short lines come again and again.
def _key_of_short(text: str) -> int:
    if _DATE.search(text):
        text = without_date_words(simplify(text))
    return key_of(" ".join(text.split()))
