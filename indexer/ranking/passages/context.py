"""The evidence for a question: runs of many notes compete for one budget."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from indexer.notes.lines import Span
from indexer.ranking.notes.search import Search
from indexer.ranking.passages.quotation import Quotation
from indexer.ranking.passages.scoring import Groups, Runs, Source, score_runs, searchable
from indexer.ranking.passages.snippets import around
from indexer.ranking.query import periods
from indexer.ranking.query.terms import QueryTerm
from indexer.ranking.weights import Weights
from indexer.text.words import simplify_in_place

_LEAST_GATHERED, _MOST_GATHERED = 100_000, 2_000_000
"""In characters."""
_LEAST_NOTES, _MOST_NOTES = 8, 600
_CITATION_BYTES, _PLACE_BYTES = 22, 16
_MOST_MISSES = 12
_SHORTEST_REPEAT, _SHORTEST_QUOTE = 20, 20
_BY_DATE_SHARE = 0.6
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class Gathered(NamedTuple):
    """A copy of what choosing needs, so that it can be done outside the view."""

    quotations: list[Quotation]
    sources: list[Source]
    terms: list[QueryTerm]
    weights: Weights
    by_date: bool
    more: bool
    """Whether further notes match."""
    linked: set[int]
    """The places of the leading sources that a link led to."""


class Context(NamedTuple):
    quotations: list[Quotation]
    truncated: bool
    """Whether anything that matched was left out."""


def gather(search: Search, budget: int) -> Gathered:
    """The best notes, until their text is many times the `budget` in bytes."""
    weights, timely = search.plan.weights, search.query.timely
    quotations, sources, held, top, more = list[Quotation](), list[Source](), 0, 0.0, False
    enough, period = max(weights.gathered * budget, _LEAST_GATHERED), weights.run_period * periods.sharpness(timely)
    named, linked = {entry.id for entry in search.view.labelled(search.query.text)}, set[int]()
    for ranked in search.ranking(set_aside=False):
        if more := held > _MOST_GATHERED or len(sources) >= (_LEAST_NOTES if held > enough else _MOST_NOTES):
            break
        entry, top = ranked.entry, top or ranked.score
        document, prior = search.view.document(entry), weights.run_note * ranked.score / top if top > 0 else 0.0
        # A note that is asked for by its name, or that the first hit leads to, matters whatever its words are.
        standing = weights.run_named * (entry.id in named) + prior * bool(ranked.via)
        if document.text.strip():
            linked |= {len(sources)} if ranked.via and len(sources) < weights.link_leaders else set()
            quotations.append(Quotation(entry, document))
            sources.append(
                Source(document, search.similarities(entry), prior, period * timely.get(entry.id, 0) + standing)
            )
            held += len(document.text)
    return Gathered(quotations, sources, search.plan.terms, weights, search.plan.sort != "relevance", more, linked)


def choose(gathered: Gathered, budget: int) -> Context:
    """Fill `budget` bytes with the best runs, and stop early where the rest is noise."""
    if not gathered.sources:
        return Context([], gathered.more)
    runs = score_runs(gathered.sources, gathered.terms, gathered.weights)
    order = _worth_reading(runs, gathered)
    filling, given, misses = _Filling(gathered, budget), np.zeros(len(runs.score), np.bool_), 0
    for run in order:
        given[run] = filling.add(int(runs.source[run]), (int(runs.start[run]), int(runs.end[run])))
        misses += not given[run]
        if misses > _MOST_MISSES:
            break
    cut = filling.fit()
    touched = np.bincount(runs.source, given, len(gathered.sources)) > 0
    left_out = cut or not given[order].all() or (runs.holds_words & ~given).any() or not touched.all()
    return Context(filling.quotations, bool(gathered.more or left_out))


def _worth_reading(runs: Runs, gathered: Gathered) -> list[int]:
    """The runs that are no noise, in the order in which they are given room."""
    evidence = np.where(np.isfinite(runs.score), runs.evidence, -np.inf)
    notes = Groups(runs.source)
    is_best = runs.score == notes.most(runs.score)[runs.source]
    if gathered.by_date:
        # Each note really matches, so its best runs are given, note by note.
        worth = is_best | (evidence > np.maximum(_BY_DATE_SHARE * notes.most(evidence), 0)[runs.source])
        order = np.lexsort((-runs.score, runs.source))
    else:
        # A note may match by its name or by a link alone, and then its opening is all there is to give.
        is_owed = np.isin(runs.source, [0, *gathered.linked])
        worth = (evidence > max(gathered.weights.noise * evidence.max(), 0)) | (is_best & is_owed)
        order = np.argsort(-runs.score.round(6), kind="stable")
    return list(order[(worth & np.isfinite(runs.score))[order]].tolist())


class _Filling:
    def __init__(self, gathered: Gathered, budget: int) -> None:
        self._gathered, self._budget, self._room = gathered, budget, budget
        self.quotations: list[Quotation] = []
        self._added: list[tuple[Quotation, int]] = []
        self._said: dict[str, Quotation] = {}
        self._shortened = False
        for quotation in gathered.quotations:
            quotation.spans, quotation.also_in = [], []

    def add(self, source: int, run: Span) -> bool:
        """Quote what is new in a run. False if there is no room for it."""
        quotation = self._gathered.quotations[source]
        lines = list(self._lines(quotation, run))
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
        spans = [part for span in _joined([span for span, _ in new]) for part in quotation.completed(span)]
        if (cost := self._cost(quotation, spans)) > self._room:
            if self._added or not (spans := self._fitted(quotation, run)):
                return False
            cost, self._shortened = self._room, True
        self.quotations += [] if quotation.spans else [quotation]
        self._added.append((quotation, len(quotation.spans)))
        quotation.spans += spans
        self._said |= {key: quotation for _, key in new if key}
        self._room -= cost
        return True

    @staticmethod
    def _lines(quotation: Quotation, run: Span) -> Iterator[tuple[Span, str]]:
        """Each with the key by which a repeat is known; none for one that is short, or is code or a table's row."""
        found = list(_LINE.finditer(quotation.flat, *run))
        if quotation.touches_block(run):
            yield run, " ".join(quotation.flat[slice(*run)].split())
            return
        for line in found:
            key = " ".join(line[0].lower().split())
            is_whole = len(key) >= _SHORTEST_REPEAT or len(found) == 1
            yield line.span(), key if is_whole and not key.startswith(("#", "|")) else ""

    def _matches(self, quotation: Quotation, span: Span) -> bool:
        part = simplify_in_place(quotation.flat[slice(*span)])
        return any(term.is_in(part) for term in self._gathered.terms)

    def _adds_something(self, quotation: Quotation, repeats: list[Span], new: list[tuple[Span, str]]) -> bool:
        """Not if the run was chosen for a line that has been given, or only scraps are left of it."""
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

    def _fitted(self, quotation: Quotation, run: Span) -> list[Span]:
        """As much of the very best run as a small budget holds."""
        document, size = quotation.document, self._room - len(quotation.entry.path.encode()) - _CITATION_BYTES
        whole = replace(document, simple=searchable(document))
        while size >= _SHORTEST_QUOTE:
            quotation.spans = [around(whole, run, self._gathered.terms, size, run)]
            spans, excess = quotation.spans, len(quotation.text(1).encode()) - self._room
            quotation.spans = []
            if excess <= 0:
                return spans
            size -= max(excess // 4, 1)
        return []

    def fit(self) -> bool:
        """Costs are estimates, so take back the last runs until the text fits. Returns whether anything was cut."""
        sizes = {one: len(one.text(number).encode()) + 2 for number, one in enumerate(self.quotations, 1)}
        while sum(sizes.values()) - 2 > self._budget:
            quotation, before = self._added.pop()
            del quotation.spans[before:]
            sizes[quotation] = len(quotation.text(self.quotations.index(quotation) + 1).encode()) + 2 if before else 0
            self._shortened = True
        self.quotations = [one for one in self.quotations if one.parts()]
        return self._shortened


def _joined(spans: list[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in spans:
        if joined and joined[-1][1] == start:
            start = joined.pop()[0]
        joined.append((start, end))
    return joined
