"""The evidence for a question: passages of many notes compete for one budget."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from indexer.notes.lines import Span
from indexer.ranking.notes.search import Search
from indexer.ranking.passages.quotation import Quotation, find_shared_days
from indexer.ranking.passages.scoring import Groups, Passages, Source, score_passages, searchable
from indexer.ranking.passages.snippets import around
from indexer.ranking.query.terms import QueryTerm
from indexer.ranking.weights import Weights
from indexer.text.words import simplify_in_place

_LEAST_GATHERED_CHARS = 100_000
_MOST_GATHERED_CHARS = 2_000_000
_LEAST_NOTES = 8
_MOST_NOTES = 600
_CITATION_BYTES = 22
_PLACE_BYTES = 16
_MOST_MISSES = 12
_SHORTEST_REPEAT = 20
_SHORTEST_QUOTE = 20
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class Gathered(NamedTuple):
    """A copy of what choosing needs, so that it can be done outside the view."""

    quotations: list[Quotation]
    sources: list[Source]
    terms: list[QueryTerm]
    weights: Weights
    by_date: bool
    more: bool
    """This tells whether further notes match."""
    linked: set[int]
    """These are the places of the leading sources that a link led to."""


class Context(NamedTuple):
    quotations: list[Quotation]
    truncated: bool
    """This tells whether anything that matched was left out."""


def gather(search: Search, budget: int) -> Gathered:
    """Copy the best notes, until their text is many times the `budget` in bytes."""
    weights = search.plan.weights
    timely = search.query.timely
    enough = max(weights.context.gathered * budget, _LEAST_GATHERED_CHARS)
    named = {entry.id for entry in search.view.labelled(search.query.text)}
    quotations: list[Quotation] = []
    sources: list[Source] = []
    linked: set[int] = set()
    chars = 0
    top = 0.0
    more = False
    for ranked in search.ranking(set_aside=False):
        most_notes = _LEAST_NOTES if chars > enough else _MOST_NOTES
        if chars > _MOST_GATHERED_CHARS or len(sources) >= most_notes:
            more = True
            break
        entry = ranked.entry
        top = top or ranked.score
        document = search.view.document(entry)
        if not document.text.strip():
            continue
        prior = weights.passages.note_rank * ranked.score / top if top > 0 else 0.0
        # A note that is asked for by its name, or that the first hit leads to, matters whatever its words are.
        standing = weights.passages.note_named if entry.id in named else 0.0
        if ranked.via:
            standing += prior
            if len(sources) < weights.links.leaders:
                linked.add(len(sources))
        part_standing = search.part_standing(entry)
        if not part_standing:
            standing += search.period_weight * timely.get(entry.id, 0)
        quotations.append(Quotation(entry, document))
        sources.append(Source(document, search.similarities(search.view, entry), prior, standing, part_standing))
        chars += len(document.text)
    return Gathered(quotations, sources, search.plan.terms, weights, search.plan.sort != "relevance", more, linked)


def choose(gathered: Gathered, budget: int) -> Context:
    """Fill `budget` bytes with the best passages, and stop early where the rest is noise."""
    if not gathered.sources:
        return Context([], gathered.more)
    passages = score_passages(gathered.sources, gathered.terms, gathered.weights.passages)
    order = _worth_reading(passages, gathered)
    filling = _Filling(gathered, budget)
    given = np.zeros(len(passages.score), np.bool_)
    misses = 0
    for passage in order:
        given[passage] = filling.add(
            int(passages.source[passage]), (int(passages.start[passage]), int(passages.end[passage]))
        )
        if not given[passage]:
            misses += 1
        if misses > _MOST_MISSES:
            break
    cut = filling.fit()
    touched = np.bincount(passages.source, given, len(gathered.sources)) > 0
    left_out = cut or not given[order].all() or (passages.holds_words & ~given).any() or not touched.all()
    return Context(filling.quotations, bool(gathered.more or left_out))


def _worth_reading(passages: Passages, gathered: Gathered) -> list[int]:
    """Return the passages that are no noise, in the order in which they are given room."""
    evidence = np.where(np.isfinite(passages.score), passages.evidence, -np.inf)
    notes = Groups(passages.source)
    is_best = passages.score == notes.most(passages.score)[passages.source]
    if gathered.by_date:
        # Each note really matches, so its best passages are given, note by note.
        worth = is_best | (
            evidence > np.maximum(gathered.weights.context.by_date_share * notes.most(evidence), 0)[passages.source]
        )
        order = np.lexsort((-passages.score, passages.source))
    else:
        # A note may match by its name or by a link alone, and then its opening is all there is to give.
        is_owed = np.isin(passages.source, [0, *gathered.linked])
        worth = (evidence > max(gathered.weights.context.noise * evidence.max(), 0)) | (is_best & is_owed)
        order = np.argsort(-passages.score.round(6), kind="stable")
    worth &= np.isfinite(passages.score)
    return list(order[worth[order]].tolist())


class _Filling:
    """The quotations of a context, while passages are added to them."""

    def __init__(self, gathered: Gathered, budget: int) -> None:
        self._gathered = gathered
        self._budget = budget
        self._room = budget
        self.quotations: list[Quotation] = []
        self._added: list[tuple[Quotation, int]] = []
        self._said: dict[str, Quotation] = {}
        self._shortened = False
        for quotation in gathered.quotations:
            quotation.spans = []
            quotation.also_in = []
            quotation.shares_its_day = False

    def add(self, source: int, passage: Span) -> bool:
        """Quote what is new in a passage. Returns False if there is no room for it."""
        quotation = self._gathered.quotations[source]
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
        return any(term.is_in(part) for term in self._gathered.terms)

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
            quotation.spans = [around(whole, passage, self._gathered.terms, size, passage)]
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
