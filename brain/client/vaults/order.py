"""In which order rows from different vaults go. Pure functions; each vault's own order is always kept."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable
from datetime import date

from brain.base.errors import Json
from indexer.notes.lines import blank
from indexer.notes.names import fold, name_of
from indexer.text.times import find_time
from indexer.text.words import ROOT_LETTERS, STOP_WORDS, label, simplify, spaced

Keys = Callable[[list[Json]], list[tuple[float, str]]]
"""For one vault's page, a key for each row. The lowest goes first."""
MEANING = 0.7
"""The weight of similarity beside that of the query's words."""
TIMELY = 0.3
"""What a hit gains if it is dated within the time that the query names."""
_LEADERS = 3


def by_relevance(query: str, answers: list[Json]) -> Keys:
    """A score says nothing across vaults, as each one's best words score full marks. So hits are judged anew.

    Similarity is calibrated for each model, and compares. The query's words are counted in what a hit shows, those
    that few hits hold weighing most. A vault's leaders set its level, and its scores the steps down from it.
    """
    hits, readings = [hit for data in answers for hit in data["results"]], [a.get("understood", {}) for a in answers]
    periods = [period for each in readings for period in (each, each.get("or", {})) if "since" in period]

    def is_timely(hit: Json) -> bool:
        return any(period["since"] <= hit.get("date", "") <= period["until"] for period in periods)

    wanted = _roots(query, STOP_WORDS) or _roots(query)
    if any(map(is_timely, hits)) and (time := find_time(simple := simplify(query), date.today())):
        # In a note, "yesterday" is another day.
        wanted = _roots(blank(simple, [time.span]), STOP_WORDS)
    # Beside a vault that has no vectors, words are all that compares.
    meaning = MEANING if all(hit.get("similarity") is not None for hit in hits) else 0
    held = [wanted & _shown(hit) for hit in hits]
    counts = Counter(root for roots in held for root in roots)
    weights = {root: math.log(1 + (len(held) + 1) / (counts[root] + 1)) for root in wanted}

    def evidence(hit: Json) -> float:
        words = math.fsum(weights[root] for root in wanted & _shown(hit)) / (math.fsum(weights.values()) or 1)
        return meaning * float(hit.get("similarity") or 0) + (1 - meaning) * words + TIMELY * is_timely(hit)

    def keys(page: list[Json]) -> list[tuple[float, str]]:
        level = max(map(evidence, page[:_LEADERS]), default=0) / (page[0]["score"] or 1) if page else 0
        named = [label(query) in (label(hit["title"]), label(name_of(hit["path"]))) for hit in page]
        return [
            (-(level * hit["score"] + evidence(hit)) / 2 - is_named, "")
            for hit, is_named in zip(page, named, strict=True)
        ]

    return keys


def _roots(text: str, without: frozenset[str] = frozenset()) -> set[str]:
    words = (word for word in re.findall(r"[^\W_]+", spaced(simplify(text))) if word not in without)
    return {word.removesuffix("s")[:ROOT_LETTERS] or word if word.isalpha() else word for word in words}


def _shown(hit: Json) -> set[str]:
    return _roots(" ".join(str(hit.get(key) or "") for key in ("path", "title", "heading", "snippet")))


def by_number(name: str, sign: int = -1) -> Keys:
    """The highest first. A row that lacks the number stays behind the row before it."""

    def keys(page: list[Json]) -> list[tuple[float, str]]:
        values = [row.get(name) for row in page]
        numbers = [date.fromisoformat(v[:10]).toordinal() if isinstance(v, str) else v for v in values]
        last = next((number for number in numbers if number is not None), sign * math.inf)
        return [(sign * (last := last if number is None else number), "") for number in numbers]

    return keys


def by_path(page: list[Json]) -> list[tuple[float, str]]:
    return [(0, fold(row["path"])) for row in page]


def by_vault(page: list[Json]) -> list[tuple[float, str]]:
    return [(0, "")] * len(page)
