"""The rules that put a file ahead whatever its score."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from indexer.notes.names import fold, name_of
from indexer.ranking.query.analyse import Query
from indexer.ranking.weights import Weights
from indexer.records import Entry
from indexer.view.view import View

_LEAST_STEP = 1e-4


def no_lower_than(order: list[int], doc_id: int, place: int) -> list[int]:
    """Return the order, with that file moved up to `place`, counted from 1, if it is below."""
    if doc_id in order[:place]:
        return order
    rest = [other for other in order if other != doc_id]
    return [*rest[: place - 1], doc_id, *rest[place - 1 :]]


def in_front(order: list[int], first: Sequence[int]) -> list[int]:
    return list(dict.fromkeys([*first, *order]))


def falling_scores(order: list[int], scores: dict[int, float]) -> list[float]:
    """Return the scores to show. A file that a rule put ahead gets just more than the next, so that they fall."""
    shown: list[float] = []
    for doc_id in reversed(order):
        score = scores.get(doc_id, 0.0)
        shown.append(score if not shown or score >= shown[-1] else shown[-1] + _LEAST_STEP)
    return shown[::-1]


def named(view: View, query: Query, bm25: dict[int, float]) -> list[int]:
    """Return the files whose name, title or alias is the query, the closest spelling first."""
    asked = fold(query.text.strip())
    entries = [entry for entry in view.labelled(query.text) if entry.has_text]
    if query.words.required:
        entries = [entry for entry in entries if entry.id in bm25]

    def distance(entry: Entry) -> tuple[bool, bool, float]:
        names = [fold(name) for name in (name_of(entry.path), entry.title, *entry.aliases)]
        return asked not in names, asked not in names[:2], -bm25.get(entry.id, 0)

    return [entry.id for entry in sorted(entries, key=distance)]


def with_the_code(
    view: View,
    query: Query,
    held: Mapping[str, list[str]],
    bm25: dict[int, float],
    scores: dict[int, float],
    weights: Weights,
) -> list[int]:
    """Return the files that hold the query, or else its code, as it was typed. `held` has their literals by path."""
    entries = [entry for entry in map(view.get, held) if entry]
    if query.words.required:
        entries = [entry for entry in entries if entry.id in bm25]
    holders = Counter(literal for entry in entries for literal in held[entry.path])
    least_score = weights.order.code_share * max(scores.values(), default=0.0)
    other_words = query.words_beside_code

    def is_meant(entry: Entry) -> bool:
        if query.literals.whole in held[entry.path] or not other_words or scores.get(entry.id, 0) >= least_score:
            return True
        is_rare = min(holders[literal] for literal in held[entry.path]) <= weights.order.rare_code
        return is_rare and other_words <= weights.analysis.identifier_company

    def fit(entry: Entry) -> tuple[int, float, str]:
        return -sum(map(len, held[entry.path])), -scores.get(entry.id, 0), entry.path

    return [entry.id for entry in sorted(filter(is_meant, entries), key=fit)]


def identified(
    view: View, query: Query, counts: Mapping[str, int], bm25: dict[int, float], scores: dict[int, float]
) -> list[int]:
    """Return the files that hold an identifier of the query whole. `counts` tells by path how many each holds."""
    entries = [entry for entry in map(view.get, counts) if entry]
    if query.words.required:
        entries = [entry for entry in entries if entry.id in bm25]
    entries.sort(key=lambda entry: (-counts[entry.path], -scores.get(entry.id, 0), entry.path))
    return [entry.id for entry in entries]
