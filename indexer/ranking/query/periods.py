"""What a time in a query means in this vault, and how much it favours each note."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from datetime import date

from indexer.ranking.weights import TimeWeights
from indexer.text.recency import Recency
from indexer.text.times import Period, Time, is_relative
from indexer.text.tokens import tokens
from indexer.view.view import View

_FADED = 3
"""After so many fading times, a note is no longer of the period."""


def _timeline(view: View) -> tuple[list[int], list[int]]:
    """Return the days of the notes that have text, in order, and their ids."""

    def make() -> tuple[list[int], list[int]]:
        pairs = sorted((note.date.toordinal(), note.id) for note in view.entries if note.is_note and note.has_text)
        return [day for day, _ in pairs], [doc_id for _, doc_id in pairs]

    return view.remember("timeline", make)


def _within(days: list[int], since: date, until: date, later: float = 0) -> range:
    return range(bisect_left(days, since.toordinal()), bisect_right(days, until.toordinal() + later))


def settle(view: View, time: Time) -> list[Period]:
    """Choose the likeliest reading, or all that are equally likely. Those with notes in the vault go first."""
    days, _ = _timeline(view)
    readings = [period for period in time.readings if _within(days, *period)] or time.readings
    return readings if time.either else readings[:1]


def spellings(typed: str, periods: list[Period]) -> list[str]:
    """Return how notes may spell the time: as typed, if that is an absolute date, and each day in ISO form."""
    is_date = not is_relative(typed) and len(tokens(typed)) > 1 and any(map(str.isdigit, typed))
    days = [str(period.since) for period in periods if period.since == period.until]
    return list(dict.fromkeys([typed, *days] if is_date else days))


def timeliness(view: View, periods: list[Period], spelt: list[str], weights: TimeWeights) -> dict[int, float]:
    """Give 1 to a note of the period, and less to one of the days after it, as people write of things afterwards.

    A note that spells the date, as a journal does in a heading, is of it too.
    """
    if not periods:
        return {}
    days, doc_ids = _timeline(view)
    found: dict[int, float] = {}
    for period in periods:
        for place in _within(days, *period, later=_FADED * weights.fading_days):
            late = days[place] - period.until.toordinal()
            doc_id = doc_ids[place]
            share = 1.0 if late <= 0 else weights.afterwards * math.exp(-late / weights.fading_days)
            # The day of the last save says less than a date that the note states.
            if not view[doc_id].stated_day:
                share = weights.dated_by_mtime if late <= 0 else 0.0
            if share > found.get(doc_id, 0):
                found[doc_id] = share
    for spelling in spelt:
        found |= dict.fromkeys(view.words.containing([word for word, _ in tokens(spelling)]), 1.0)
    return found


def timeliest(view: View, timely: dict[int, float], most: int) -> list[int]:
    """Return the most favoured notes in view, the newest first among equals."""
    entries = [view[doc_id] for doc_id in timely if view.has(doc_id)]
    entries.sort(key=lambda entry: (-timely[entry.id], -entry.date.toordinal(), entry.path))
    return [entry.id for entry in entries[:most]]


def sharpness(timely: dict[int, float]) -> float:
    """Return a factor from 1 to 2. A time that few notes are of says more than one that many are."""
    return 1 + 1 / math.sqrt(max(sum(timely.values()), 1))


def favoured(
    scores: dict[int, float], shares: dict[int, float], weight: float, anyway: float = 1.0
) -> dict[int, float]:
    """Return the scores, with each note's share of a bonus of up to `weight` times the best score.

    A note gets the part `anyway` of it whatever its own score, and the rest as far as that is near the best.
    """
    top = max(scores.values(), default=0.0) or 1.0
    risen = {}
    for doc_id, share in shares.items():
        own = scores.get(doc_id, 0.0)
        risen[doc_id] = own + weight * top * share * (anyway + (1 - anyway) * (max(own, 0) / top) ** 2)
    return scores | risen


def recency_shares(view: View, doc_ids: set[int], recency: Recency, most: int) -> dict[int, float]:
    """Give 1 to the newest, or the oldest, of those notes that state a date, a half to the next day's, and so on."""
    dated = {doc_id: view[doc_id].stated_day for doc_id in doc_ids if view[doc_id].stated_day}
    days = sorted(set(dated.values()), reverse=recency == "newest")
    share = {day: 1 / place for place, day in enumerate(days[:most], 1)}
    return {doc_id: share[day] for doc_id, day in dated.items() if day in share} if len(days) > 1 else {}
