"""The rules that put a file ahead whatever its score."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from indexer.notes.names import fold, name_of
from indexer.ranking.query.analyse import Query
from indexer.records import Entry
from indexer.text.tokens import tokens
from indexer.text.words import simplify
from indexer.view.view import View

_MOST_CHECKED = 200
_LEAST_STEP = 1e-4


def no_lower_than(order: list[int], number: int, place: int) -> list[int]:
    """The order, with that file moved up to `place`, counted from 1, if it is below."""
    if number in order[:place]:
        return order
    rest = [other for other in order if other != number]
    return [*rest[: place - 1], number, *rest[place - 1 :]]


def in_front(order: list[int], first: Sequence[int]) -> list[int]:
    return list(dict.fromkeys([*first, *order]))


def falling_scores(order: list[int], scores: dict[int, float]) -> list[float]:
    """What replies show. A file that a rule put ahead gets just more than the next, so that scores give the order."""
    shown: list[float] = []
    for number in reversed(order):
        score = scores.get(number, 0.0)
        shown.append(score if not shown or score >= shown[-1] else shown[-1] + _LEAST_STEP)
    return shown[::-1]


def named(view: View, query: Query, bm25: dict[int, float]) -> list[int]:
    """The files whose name, title or alias is the query, the closest spelling first."""
    asked = fold(query.text.strip())
    entries = [entry for entry in view.labelled(query.text) if entry.has_text]
    if query.words.required:
        entries = [entry for entry in entries if entry.id in bm25]

    def distance(entry: Entry) -> tuple[bool, bool, float]:
        names = [fold(name) for name in (name_of(entry.path), entry.title, *entry.aliases)]
        return asked not in names, asked not in names[:2], -bm25.get(entry.id, 0)

    return [entry.id for entry in sorted(entries, key=distance)]


def identified(view: View, query: Query, bm25: dict[int, float], scores: dict[int, float]) -> list[int]:
    """The files that hold an identifier of the query whole, those with more of them first."""
    held: Counter[int] = Counter()
    for whole in query.identifiers:
        pattern = re.compile(rf"(?<![^\W_v])(?<!\d\.){re.escape(whole)}(?![^\W_]|[.-]\d)")
        for number in view.words.containing([word for word, _ in tokens(whole)], _MOST_CHECKED):
            if number in bm25 or not query.words.required:
                entry = view[number]
                held[number] += bool(pattern.search(simplify(f"{entry.path}\n{view.document(entry).text}")))
    return sorted(+held, key=lambda number: (-held[number], -scores.get(number, 0), view[number].path))
