"""Order and count notes by a property."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable

from indexer.notes.frontmatter import texts
from indexer.notes.names import fold
from indexer.notes.values import link_in, normal, ordered
from indexer.records import Entry

_LABEL_CHARS = 200
Column = dict[int, str]
"""A property's values as JSON, by the notes' ids."""


def order_by(notes: list[Entry], column: Column, *, descending: bool) -> list[Entry]:
    """By a value's first item: numbers, then dates, then text, then the notes without one. Ties keep their order."""
    keys = {packed: ordered(items[0]) for packed in set(column.values()) if (items := texts(json.loads(packed)))}
    distinct = sorted(sorted(set(keys.values()), reverse=descending), key=lambda key: key.kind)
    place = {key: number for number, key in enumerate(distinct)}
    places = {packed: place[key] for packed, key in keys.items()}
    return sorted(notes, key=lambda note: places.get(column.get(note.id, ""), len(place)))


def count_by(column: Column) -> tuple[list[tuple[str, int]], int]:
    """The notes with each value, most first, and the number that have any. Each item of a list counts."""
    spelled, filled = Counter[str](), 0
    for packed, notes in Counter(column.values()).items():
        labels = {_key(label): label for label in map(_label, texts(json.loads(packed)))}
        filled += notes * bool(labels)
        for label in labels.values():
            spelled[label] += notes
    return merged(spelled.items()), filled


def merged(counts: Iterable[tuple[str, int]]) -> list[tuple[str, int]]:
    """Spellings of one thing count together, under the commonest."""
    totals: dict[str, tuple[str, int]] = {}
    for label, count in sorted(counts, key=lambda pair: (-pair[1], pair[0])):
        first, before = totals.get(key := _key(label), (label, 0))
        totals[key] = (first, before + count)
    return sorted(totals.values(), key=lambda pair: (-pair[1], fold(pair[0])))


def _label(text: str) -> str:
    return (f"[[{link[0]}]]" if (link := link_in(text)) else text)[:_LABEL_CHARS]


def _key(label: str) -> str:
    return normal(link[0] if (link := link_in(label)) else label)
