"""Fill a budget with the best passages of a shortlist, and say no line twice."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from indexer.notes.lines import Span
from indexer.ranking.passages.context import Shortlist
from indexer.ranking.passages.quotation import Quotation, find_shared_days
from indexer.ranking.passages.scoring import searchable
from indexer.ranking.passages.snippets import around
from indexer.text.words import simplify_in_place

_CITATION_BYTES = 22
_PLACE_BYTES = 16
_MOST_MISSES = 12
_SHORTEST_REPEAT = 20
_SHORTEST_QUOTE = 20
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class Context(NamedTuple):
    quotations: list[Quotation]
    truncated: bool
    """This tells whether anything that matched was left out."""


def choose(listed: Shortlist, budget: int) -> Context:
    """Fill `budget` bytes with the best passages."""
    filling = _Filling(listed, budget)
    misses = 0
    for offer in listed.offers:
        if not filling.add(offer.quotation, offer.span):
            misses += 1
        if misses > _MOST_MISSES:
            break
    cut = filling.fit()
    return Context(filling.quotations, listed.more or cut or misses > 0)


class _Filling:
    """The quotations of a context, while passages are added to them."""

    def __init__(self, listed: Shortlist, budget: int) -> None:
        self._terms = listed.terms
        self._budget = budget
        self._room = budget
        self.quotations: list[Quotation] = []
        self._added: list[tuple[Quotation, int]] = []
        self._said: dict[str, Quotation] = {}
        self._shortened = False
        for quotation in {offer.quotation for offer in listed.offers}:
            quotation.spans = []
            quotation.also_in = []
            quotation.shares_its_day = False

    def add(self, quotation: Quotation, passage: Span) -> bool:
        """Quote what is new in a passage. Returns False if there is no room for it."""
        lines = list(self._lines(quotation, passage))
        repeats = [(span, self._said[key]) for span, key in lines if key in self._said]
        new = [(span, key) for span, key in lines if key not in self._said]
        for span, earlier in repeats:
            if (
                earlier is not quotation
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
            self._shortened = True
        if not quotation.spans:
            self.quotations.append(quotation)
        self._added.append((quotation, len(quotation.spans)))
        quotation.spans += spans
        self._said |= {key: quotation for _, key in new if key}
        self._room -= cost
        return True

    @staticmethod
    def _lines(quotation: Quotation, passage: Span) -> Iterator[tuple[Span, str]]:
        """Yield each line with the key by which a repeat is known. A short line or a heading has none."""
        found = list(_LINE.finditer(quotation.flat, *passage))
        if quotation.touches_block(passage):
            yield passage, " ".join(quotation.flat[slice(*passage)].split())
            return
        for line in found:
            key = " ".join(line[0].lower().split())
            is_whole = len(key) >= _SHORTEST_REPEAT or len(found) == 1
            yield line.span(), key if is_whole and not key.startswith(("#", "|")) else ""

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

    def fit(self) -> bool:
        """Costs are estimates, so take back the last passages until the text fits. Returns whether anything was cut."""
        find_shared_days(self.quotations)
        sizes = {one: len(one.text(number).encode()) + 2 for number, one in enumerate(self.quotations, 1)}
        while sum(sizes.values()) - 2 > self._budget:
            quotation, before = self._added.pop()
            del quotation.spans[before:]
            number = self.quotations.index(quotation) + 1
            sizes[quotation] = len(quotation.text(number).encode()) + 2 if before else 0
            self._shortened = True
        self.quotations = [one for one in self.quotations if one.parts()]
        # A time whose fellow was taken back goes too. None is added, as the text must not grow.
        find_shared_days([one for one in self.quotations if one.shares_its_day])
        return self._shortened


def _joined(spans: list[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in spans:
        if joined and joined[-1][1] == start:
            start = joined.pop()[0]
        joined.append((start, end))
    return joined
