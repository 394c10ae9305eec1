"""Fill a budget with the best passages of a shortlist, and say nothing twice."""

from __future__ import annotations

import re
from collections.abc import Iterator, Set
from dataclasses import replace
from typing import NamedTuple

from indexer.notes.lines import Span
from indexer.notes.prompts import is_prompt
from indexer.ranking.passages.context import Shortlist
from indexer.ranking.passages.offers import Offer
from indexer.ranking.passages.quotation import Quotation, find_shared_days
from indexer.ranking.passages.scoring import searchable
from indexer.ranking.passages.snippets import around
from indexer.text.words import simplify_in_place

_CITATION_BYTES = 22
_PLACE_BYTES = 16
_MOST_MISSES = 12
LOOK_AHEAD = 18
"""After a passage that has no room, one of so many later ones may still fit."""
_SHORTEST_REPEAT = 20
_SHORTEST_QUOTE = 20
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_OPEN_TASK = "[ ]"
_NEXT_PARAGRAPH = re.compile(r"\s*+(?:(?!\n *\n).){1,400}", re.DOTALL)


class Context(NamedTuple):
    quotations: list[Quotation]
    truncated: bool
    """This tells whether anything that matched was left out."""
    given: set[int]
    """These are the places on the shortlist of the offers that this page or an earlier one has given."""


def choose(listed: Shortlist, budget: int, earlier: Set[int] = frozenset()) -> Context:
    """Fill `budget` bytes with the best passages, other than those in the places that `earlier` pages gave."""
    filling = _Filling(listed, budget)
    misses: list[int] = []
    given = set(earlier)
    for place in earlier:
        filling.recall(listed.offers[place])
    for place, offer in enumerate(listed.offers):
        if len(misses) > _MOST_MISSES or (misses and place > misses[0] + LOOK_AHEAD):
            break
        if place in earlier or filling.add(offer, place):
            given.add(place)
        else:
            misses.append(place)
    taken_back = filling.fit()
    # A later repeat counted as given because of a line that may have been taken back.
    given = {place for place in given if place in earlier or place < min(taken_back, default=len(listed.offers))}
    is_cut = filling.has_shortened or len(given) < len(listed.offers)
    return Context(filling.quotations, listed.more or is_cut, given)


class _Added(NamedTuple):
    quotation: Quotation
    spans_before: int
    place: int


class _Filling:
    """The quotations of a context, while passages are added to them."""

    def __init__(self, listed: Shortlist, budget: int) -> None:
        self._terms = listed.terms
        self._budget = budget
        self._room = budget
        self.quotations: list[Quotation] = []
        self._added: list[_Added] = []
        self._said: dict[str, Quotation | None] = {}
        """Each line that has been given has its quotation, or None if that was on an earlier page."""
        self.has_shortened = False
        for quotation in {offer.quotation for offer in listed.offers}:
            quotation.spans = []
            quotation.also_in = list(quotation.copies)
            quotation.shares_its_day = False

    def recall(self, offer: Offer) -> None:
        """Take the lines of an earlier page's passage as said."""
        self._said |= {key: None for _, key in self._lines(offer.quotation, offer.span) if key}

    def add(self, offer: Offer, place: int) -> bool:
        """Quote what is new in a passage. Returns False if there is no room for it."""
        quotation = offer.quotation
        passage = offer.span
        lines = list(self._lines(quotation, passage))
        repeats = [(span, self._said[key]) for span, key in lines if key in self._said]
        new = [(span, key) for span, key in lines if key not in self._said]
        for span, earlier in repeats:
            if (
                earlier
                and earlier is not quotation
                and quotation.entry.path not in earlier.also_in
                and self._matches(quotation, span)
            ):
                earlier.also_in.append(quotation.entry.path)
        if repeats and not self._adds_something(quotation, [span for span, _ in repeats], new):
            return True
        joined = _joined([span for span, _ in new])
        spans = [part for span in joined for part in quotation.completed(span)]
        cost = self._cost(quotation, spans)
        if cost > self._room:
            spans = [] if self._added else self._fitted(quotation, passage)
            if not spans:
                return False
            cost = self._room
            self.has_shortened = True
        if not quotation.spans:
            self.quotations.append(quotation)
            quotation.via = offer.via
        self._added.append(_Added(quotation, len(quotation.spans), place))
        quotation.spans += spans
        self._said |= {key: quotation for _, key in new if key}
        self._room -= cost
        return True

    @staticmethod
    def _lines(quotation: Quotation, passage: Span) -> Iterator[tuple[Span, str]]:
        """Yield each line with the key by which a repeat is known. A short line or a heading has none."""
        if quotation.touches_block(passage):
            yield passage, " ".join(quotation.flat[slice(*passage)].split())
            return
        found = list(_LINE.finditer(quotation.flat, *passage))
        for line in found:
            key = " ".join(line[0].lower().split())
            if is_prompt(key):
                # A template's question is a repeat only together with its answer.
                key += " ".join(_answer_below(quotation.flat, line.end()).lower().split())
            is_whole = len(key) >= _SHORTEST_REPEAT or len(found) == 1
            has_key = key and is_whole and not key.startswith(("#", "|"))
            yield line.span(), key + _day_of_entry(quotation, line) if has_key else ""

    def _matches(self, quotation: Quotation, span: Span) -> bool:
        part = simplify_in_place(quotation.flat[slice(*span)])
        return any(term.is_in(part) for term in self._terms)

    def _adds_something(self, quotation: Quotation, repeats: list[Span], new: list[tuple[Span, str]]) -> bool:
        """A passage adds nothing if it was chosen for a line that has been given, or only scraps are left of it."""
        if any(self._matches(quotation, span) for span, _ in new):
            return True
        return any(key for _, key in new) and not any(self._matches(quotation, span) for span in repeats)

    @staticmethod
    def _cost(quotation: Quotation, spans: list[Span]) -> int:
        def size(parts: list[Span]) -> int:
            return sum(len(quotation.document.text[start:end].encode()) + _PLACE_BYTES for start, end in parts)

        if not quotation.spans:
            return size(quotation.parts(spans)) + len(quotation.entry.path.encode()) + _CITATION_BYTES - _PLACE_BYTES
        return size(quotation.parts(spans)) - size(quotation.parts())

    def _fitted(self, quotation: Quotation, passage: Span) -> list[Span]:
        """Return as much of the very best passage as a small budget holds."""
        document = quotation.document
        size = self._room - len(quotation.entry.path.encode()) - _CITATION_BYTES
        whole = replace(document, simple=searchable(document))
        while size >= _SHORTEST_QUOTE:
            quotation.spans = [around(whole, passage, self._terms, size, passage)]
            spans = quotation.spans
            excess = len(quotation.text(1).encode()) - self._room
            quotation.spans = []
            if excess <= 0:
                return spans
            size -= max(excess // 4, 1)
        return []

    def fit(self) -> list[int]:
        """Costs are estimates, so take back the last passages until the text fits. Returns their places."""
        taken_back = []
        find_shared_days(self.quotations)
        sizes = {one: len(one.text(number).encode()) + 2 for number, one in enumerate(self.quotations, 1)}
        while sum(sizes.values()) - 2 > self._budget:
            quotation, before, place = self._added.pop()
            del quotation.spans[before:]
            number = self.quotations.index(quotation) + 1
            sizes[quotation] = len(quotation.text(number).encode()) + 2 if before else 0
            taken_back.append(place)
        self.quotations = [one for one in self.quotations if one.parts()]
        # A time whose fellow was taken back goes too. None is added, as the text must not grow.
        find_shared_days([one for one in self.quotations if one.shares_its_day])
        return taken_back


def _day_of_entry(quotation: Quotation, line: re.Match[str]) -> str:
    """Return the day of a line in a diary or a log, where the same words on another day tell of another event.

    A template's line has none, nor has an open task, which is carried from day to day.
    """
    entry = quotation.entry
    start = line.start()
    period = entry.period_at(start)
    is_in_a_diary = period and (entry.is_named_by_date or period != entry.period)
    is_carried_over = _OPEN_TASK in line[0] or quotation.document.boilerplate.skipped(start) > start
    return f" {period}" if is_in_a_diary and not is_carried_over else ""


def _answer_below(flat: str, offset: int) -> str:
    found = _NEXT_PARAGRAPH.match(flat, offset)
    return found[0] if found else ""


def _joined(spans: list[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in spans:
        if joined and joined[-1][1] == start:
            start = joined.pop()[0]
        joined.append((start, end))
    return joined
