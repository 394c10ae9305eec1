"""Score the passages of some files against a query. Context and snippets are both chosen by these scores."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.embedding.base import Vectors
from indexer.notes.lines import with_newlines
from indexer.notes.parse import HIDDEN
from indexer.notes.passages import PASSAGE_CHARS
from indexer.ranking.query.terms import QueryTerm
from indexer.ranking.weights import PassageWeights
from indexer.records import Document
from indexer.text.words import simplify_in_place

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
_MOST_OCCURRENCES = 20_000
_NAMES = re.compile(r"^(?:title|alias(?:es)?):.*(?:\n[ -] .*)*", re.MULTILINE)


class Source(NamedTuple):
    """A copy of a file whose passages compete."""

    document: Document
    similarities: Vectors | None
    prior: float = 0.0
    """Each of its passages gains this much from the file's own rank."""
    standing: float = 0.0
    """Each of its passages has this much evidence, as the query names the file or its time."""
    part_standing: Sequence[tuple[int, float]] = ()
    """From each of these offsets on, its passages have so much more, as the query names that part's time."""


class Passages(NamedTuple):
    """The passages of all sources, in order, in arrays of one length."""

    source: Ints
    start: Ints
    end: Ints
    score: Floats
    evidence: Floats
    """This part of the score comes from the query."""
    holds_words: NDArray[np.bool_]


class Groups:
    """Neighbouring rows that belong together. `of` is each row's group, and counts up from 0."""

    def __init__(self, of: Ints) -> None:
        self.of = of
        self.sizes = np.bincount(of)
        self.firsts = self.sizes.cumsum() - self.sizes

    def sums(self, values: Floats | NDArray[np.bool_]) -> Floats:
        return np.add.reduceat(values, self.firsts, dtype=np.float64)

    def most(self, values: Floats) -> Floats:
        return np.maximum.reduceat(values, self.firsts)


def body_start(document: Document) -> int:
    """Return where the properties end. In a note of properties alone, they are the body."""
    return document.spans[0][0] if document.spans else 0


def searchable(document: Document, terms: Sequence[QueryTerm] = ()) -> str:
    """Return the simplified prose and properties, less a title or aliases that add none of the `terms`."""
    end = body_start(document) if document.simple.strip(HIDDEN + " \t\n") else len(document.text)
    if document.boilerplate.fills_body:
        end = document.boilerplate.runs[0][0]
    if not document.simple.startswith(HIDDEN) or not end:
        return document.simple
    body = document.simple[end:]

    def kept_if_needed(names: re.Match[str]) -> str:
        is_needed = any(term.is_in(names[0]) and not term.is_in(body) for term in terms)
        return names[0] if is_needed else " " * len(names[0])

    head = simplify_in_place(with_newlines(document.text[:end]))
    return (_NAMES.sub(kept_if_needed, head) if terms else head) + body


class _Layout:
    """The passages of all sources, as spans of one text that joins them."""

    def __init__(self, sources: Sequence[Source], terms: Sequence[QueryTerm]) -> None:
        texts = [searchable(source.document, terms) for source in sources]
        starts = [source.document.passage_starts for source in sources]
        counts = np.array([len(own) for own in starts])
        ends = np.cumsum(counts)
        self.text = "\n".join(texts)
        self.source = np.repeat(np.arange(len(sources)), counts)
        self.offsets = np.cumsum([0, *(len(own) + 1 for own in texts)])
        """Each source's text starts here."""
        self.start = np.concatenate(starts) + self.offsets[self.source]
        self.end = np.append(self.start[1:], self.offsets[-1])
        self.end[ends - 1] -= 1  # The line end that joins two sources is in neither.
        self.spans = list(zip(self.start.tolist(), self.end.tolist(), strict=True))
        hidden = [self.text.count(HIDDEN, *span) for span in self.spans] if HIDDEN in self.text else 0
        self.prose_sizes: Floats = self.end - self.start - hidden + 1.0
        self._first_of_source = (ends - counts)[self.source]
        self._end_of_source = ends[self.source]

    def frequencies(self, terms: Sequence[QueryTerm]) -> Floats:
        """Count each term in each passage."""
        counts = np.zeros((len(self.start), len(terms)))
        for column, term in enumerate(terms):
            offsets = list(islice(term.occurrences(self.text), _MOST_OCCURRENCES))
            counts[:, column] = np.bincount(np.searchsorted(self.start, offsets, "right") - 1, minlength=len(counts))
        return counts

    def boilerplate(self, sources: Sequence[Source]) -> NDArray[np.bool_]:
        """Tell for each passage whether it is boilerplate."""
        edges = [
            offset + edge
            for source, offset in zip(sources, self.offsets.tolist(), strict=False)
            for run in source.document.boilerplate.runs
            for edge in run
        ]
        # Within a run, an odd number of edges lies at or before an offset.
        is_within: NDArray[np.bool_] = np.searchsorted(edges, self.start, "right") % 2 == 1
        return is_within

    def lines(self) -> Groups:
        """Group the passages that are parts of one long line."""
        starts_a_line = [not start or self.text[start - 1] == "\n" for start, _ in self.spans]
        return Groups(np.cumsum(starts_a_line) - 1)

    def chunks(self, sources: Sequence[Source]) -> Ints:
        """Return each passage's chunk, counted through all sources."""
        starts = []
        for source, offset in zip(sources, self.offsets.tolist(), strict=False):
            starts += [offset, *(offset + start for start, _ in source.document.spans[1:])]
        chunks: Ints = np.searchsorted(starts, self.start, "right") - 1
        return chunks

    def around(self, values: Floats, before: int, after: int) -> tuple[Floats, Ints]:
        """Return the sum over each passage and its neighbours in the same source, and how many those are."""
        places = np.arange(len(values))
        sums = np.append(0, np.cumsum(values))
        low = np.maximum(places - before, self._first_of_source)
        high = np.minimum(places + after + 1, self._end_of_source)
        return sums[high] - sums[low], high - low


def score_passages(
    sources: Sequence[Source], terms: Sequence[QueryTerm], weights: PassageWeights, *, apart: bool = False
) -> Passages:
    """Score every passage. All form one normalisation group, or if `apart` those of each file form their own."""
    layout = _Layout(sources, terms)
    owner = layout.source
    groups = Groups(owner if apart else np.zeros_like(owner))
    frequencies = layout.frequencies(terms)
    is_boilerplate = layout.boilerplate(sources)
    if is_boilerplate.any():
        frequencies[is_boilerplate & ~_is_asked_for(frequencies, terms, is_boilerplate, apart=apart)] = 0
    evidence = _by_words(layout, frequencies, groups, terms, weights)
    if any(source.similarities is not None for source in sources):
        evidence += _by_meaning(layout, sources, groups, weights)
    evidence += np.array([source.standing for source in sources])[owner]

    start = layout.start - layout.offsets[owner]
    for index, source in enumerate(sources):
        if source.part_standing:
            own = slice(*np.searchsorted(owner, [index, index + 1]))
            offsets, standings = zip(*source.part_standing, strict=True)
            evidence[own] += np.array(standings)[np.searchsorted(offsets, start[own], "right") - 1]
    into_body = start - np.array([body_start(source.document) for source in sources])[owner]
    score = evidence + np.array([source.prior for source in sources])[owner]
    score += np.where(into_body >= 0, weights.opening * np.exp(-np.abs(into_body) / weights.opening_chars), 0)
    score += weights.fullness * np.log(layout.prose_sizes / PASSAGE_CHARS + 0.1)
    # Properties and boilerplate are quoted for their words alone, and data that is no prose never.
    holds_words = frequencies.sum(axis=1) > 0
    score[((into_body < 0) | is_boilerplate | (layout.prose_sizes <= 1)) & ~holds_words] = -np.inf
    return Passages(owner, start, layout.end - layout.offsets[owner], score, evidence, holds_words)


def _is_asked_for(
    frequencies: Floats, terms: Sequence[QueryTerm], is_boilerplate: NDArray[np.bool_], *, apart: bool
) -> NDArray[np.bool_]:
    """Tell for each passage whether it holds half of the query's words, or one that nothing but boilerplate has.

    A habit or a weight is logged in a template's line. But that one file has a word nowhere else says little.
    """
    words = [column for column, term in enumerate(terms) if not any(map(str.isdigit, term.letters))]
    holds = frequencies[:, words] > 0
    is_asked_for: NDArray[np.bool_] = 2 * holds.sum(axis=1) >= holds.shape[1]
    if apart:
        return is_asked_for
    return is_asked_for | holds[:, ~holds[~is_boilerplate].any(axis=0)].any(axis=1)


def _by_words(
    layout: _Layout, frequencies: Floats, groups: Groups, terms: Sequence[QueryTerm], weights: PassageWeights
) -> Floats:
    holders = groups.sums(frequencies > 0)
    # A word that is in every passage here, such as the writer's own name, tells none apart, however rare in the vault.
    local_idf = np.log(1 + (groups.sizes[:, None] - holders + 0.5) / (holders + 0.5))
    importance = np.array([term.weight * term.idf**0.5 for term in terms]) * local_idf**0.5
    sizes = layout.prose_sizes
    own = _bm25(frequencies, sizes, groups, importance, weights)
    lines = layout.lines()
    of_lines = _bm25(lines.sums(frequencies), lines.sums(sizes), Groups(groups.of[lines.firsts]), importance, weights)
    with_next, _ = layout.around(own, 0, 1)
    evidence = (
        weights.words * own
        + weights.line_words * of_lines[lines.of]
        + weights.next_words * (with_next - own)
        + weights.earlier_words * np.divide(*layout.around(own, weights.earlier_reach, 0))
    )
    # A list of links holds many of the words and says little. What is not prose there is mostly addresses.
    prose_share = sizes / (layout.end - layout.start + 1)
    damped: Floats = evidence * np.minimum(prose_share / weights.least_prose, 1)
    return damped


def _by_meaning(layout: _Layout, sources: Sequence[Source], groups: Groups, weights: PassageWeights) -> Floats:
    similarity = _similarities(sources)[layout.chunks(sources)]
    similarity -= weights.unrelated_share * groups.most(similarity)[groups.of]
    near: Floats = np.divide(*layout.around(similarity, weights.near_reach, weights.near_reach))
    return weights.chunk_similarity * similarity + weights.near_similarity * near


def _bm25(frequencies: Floats, sizes: Floats, groups: Groups, importance: Floats, weights: PassageWeights) -> Floats:
    """Return each row's BM25 score as a share of the best in its normalisation group.

    `importance` has the terms' weights, in a row for each group.
    """
    mean_size = (groups.sums(sizes) / groups.sizes)[groups.of]
    saturation = weights.k1 * (1 - weights.b + weights.b * sizes / mean_size)
    scores = (frequencies / (frequencies + saturation[:, None]) * importance[groups.of]).sum(axis=1)
    best = groups.most(scores)
    shares: Floats = scores / np.where(best, best, 1)[groups.of]
    return shares


def _similarities(sources: Sequence[Source]) -> Floats:
    """Return the similarity of every chunk. A file that waits for its vectors is taken to be like the others."""
    known = np.concatenate([source.similarities for source in sources if source.similarities is not None])
    return np.concatenate(
        [
            np.full(max(len(document.spans), 1), known.mean()) if similarities is None else similarities
            for document, similarities, *_ in sources
        ],
        dtype=np.float64,
    )
