"""What a time in a query means in this vault, and how much it favours each note."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from indexer.notes.periods import Period
from indexer.ranking.weights import TimeWeights
from indexer.records import Entry
from indexer.text.recency import Recency
from indexer.text.times import Time
from indexer.text.tokens import tokens
from indexer.view.view import View

_FADED = 3
"""After so many fading times, a note is no longer of the period."""


class _Dated(NamedTuple):
    period: Period
    is_stated: bool
    """It is false if only the last save gives the date."""


def _periods_of(note: Entry) -> Iterator[_Dated]:
    yield _Dated(note.period, bool(note.stated_day))
    for part in note.dated_parts:
        if period := part.period:
            yield _Dated(period, is_stated=True)


class _Timeline:
    """The periods of the notes that have text, and of their dated parts, in order."""

    def __init__(self, view: View) -> None:
        self.doc_ids: defaultdict[_Dated, list[int]] = defaultdict(list)
        """The notes of each period. A large vault has far fewer periods than notes."""
        for note in view.entries:
            if note.is_note and note.has_text:
                for dated in _periods_of(note):
                    self.doc_ids[dated].append(note.id)
        self._dated = sorted(self.doc_ids)
        self._first_days = [dated.period.since.toordinal() for dated in self._dated]
        self._longest = max((dated.period.days for dated in self._dated), default=1)

    def within(self, period: Period, later: float = 0) -> Iterator[_Dated]:
        """Yield what overlaps the period, or begins up to `later` days after it."""
        first = bisect_right(self._first_days, period.since.toordinal() - self._longest)
        end = bisect_right(self._first_days, period.until.toordinal() + later)
        return (dated for dated in self._dated[first:end] if dated.period.until >= period.since)


def _timeline(view: View) -> _Timeline:
    return view.remember("timeline", lambda: _Timeline(view))


def _share(dated: _Dated, asked: Period, weights: TimeWeights) -> float:
    """Give 1 to what is of the period, and less to what is of the days after it, as people write afterwards."""
    late = (dated.period.since - asked.until).days
    if dated.period.until < asked.since or late > _FADED * weights.fading_days:
        return 0.0
    # The day of the last save says less than a date that the note states.
    if not dated.is_stated:
        return weights.dated_by_mtime if late <= 0 else 0.0
    share = 1.0 if late <= 0 else weights.afterwards * math.exp(-late / weights.fading_days)
    return share * weights.longer if dated.period.days > asked.days else share


def settle(view: View, time: Time) -> list[Period]:
    """Choose the likeliest reading, or all that are equally likely. Those with notes in the vault go first."""
    readings = [period for period in time.readings if any(_timeline(view).within(period))] or time.readings
    return readings if time.either else readings[:1]


def spellings(typed: str, time: Time, periods: list[Period]) -> list[str]:
    """Return how notes may spell the time: as typed, if that is an absolute date, and each day in ISO form."""
    is_date = not time.is_relative and len(tokens(typed)) > 1 and any(map(str.isdigit, typed))
    days = [str(period.since) for period in periods if period.since == period.until]
    return list(dict.fromkeys([typed, *days] if is_date else days))


def timeliness(view: View, periods: list[Period], spelt: list[str], weights: TimeWeights) -> dict[int, float]:
    """Return how much the periods favour each note, from 0 to 1.

    A note that spells the date, as a journal does in a heading, is of that time too.
    """
    if not periods:
        return {}
    found: dict[int, float] = {}
    timeline = _timeline(view)
    for period in periods:
        for dated in timeline.within(period, later=_FADED * weights.fading_days):
            share = _share(dated, period, weights)
            for doc_id in timeline.doc_ids[dated]:
                if share > found.get(doc_id, 0):
                    found[doc_id] = share
    for spelling in spelt:
        found |= dict.fromkeys(view.words.containing([word for word, _ in tokens(spelling)]), 1.0)
    return found


def timeliness_of_parts(note: Entry, periods: list[Period], weights: TimeWeights) -> list[tuple[int, float]]:
    """Return where each part of a note with dated headings starts, and how much the periods favour it."""
    shares = []
    for start in (0, *(part.start for part in note.dated_parts)):
        stated = note.period_at(start)
        dated = _Dated(stated or note.period, stated is not None)
        shares.append((start, max(_share(dated, period, weights) for period in periods)))
    return shares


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
