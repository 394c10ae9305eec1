"""Count notes by a property."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from indexer.notes.dialect import Dialect
from indexer.notes.names import fold
from indexer.notes.values import Value, link_in, normal

_LABEL_CHARS = 200


def count_by(values: Iterable[tuple[Value, int]], dialect: Dialect) -> tuple[list[tuple[str, int]], int]:
    """Count the notes with each value, most first, and those that have any. Each item of a list counts."""
    spelled = Counter[str]()
    filled = 0
    for value, notes in values:
        labels = {_key(label): label for label in (_label(text, dialect) for text in value.texts)}
        filled += notes
        for label in labels.values():
            spelled[label] += notes
    return merged(spelled.items()), filled


def merged(counts: Iterable[tuple[str, int]]) -> list[tuple[str, int]]:
    """Spellings of one thing count together, under the commonest."""
    totals: dict[str, tuple[str, int]] = {}
    for label, count in sorted(counts, key=lambda pair: (-pair[1], pair[0])):
        key = _key(label)
        first, before = totals.get(key, (label, 0))
        totals[key] = (first, before + count)
    return sorted(totals.values(), key=lambda pair: (-pair[1], fold(pair[0])))


def _label(text: str, dialect: Dialect) -> str:
    """A link is shown without its folders."""
    if link := link_in(text, dialect):
        text = f"[[{dialect.linked_name(link[0])}]]"
    return text[:_LABEL_CHARS]


def _key(label: str) -> str:
    return normal(link[0] if (link := link_in(label)) else label)
