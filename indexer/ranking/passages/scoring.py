"""Score the runs of some files against a query. Context and snippets are both chosen by these scores."""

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
from indexer.ranking.passages.runs import RUN_CHARS, run_starts
from indexer.ranking.query.terms import QueryTerm
from indexer.ranking.weights import Weights
from indexer.records import Document
from indexer.text.words import simplify_in_place

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
_MOST_OCCURRENCES = 20_000
_UNRELATED_SHARE = 0.5
_NAMES = re.compile(r"^(?:title|alias(?:es)?):.*(?:\n[ -] .*)*", re.MULTILINE)


class Source(NamedTuple):
    """A file whose runs compete."""

    document: Document
    similarities: Vectors | None
    prior: float = 0.0
    """What each of its runs gains from the file's own rank."""
    standing: float = 0.0
    """Evidence that each of its runs has, as the query names the file or its time."""


class Runs(NamedTuple):
    """The runs of all sources, in order, in arrays of one length."""

    source: Ints
    start: Ints
    end: Ints
    score: Floats
    evidence: Floats
    """The part of the score that comes from the query."""
    holds_words: NDArray[np.bool_]


class Groups:
    """Neighbouring rows that belong together. `of` is each row's group, and counts up from 0."""

    def __init__(self, of: Ints) -> None:
        self.of, self.sizes = of, np.bincount(of)
        self.firsts = self.sizes.cumsum() - self.sizes

    def sums(self, values: Floats | NDArray[np.bool_]) -> Floats:
        return np.add.reduceat(values, self.firsts, dtype=np.float64)

    def most(self, values: Floats) -> Floats:
        return np.maximum.reduceat(values, self.firsts)


def body_start(document: Document) -> int:
    """Where the properties end. In a note of properties alone, they are the body."""
    return document.spans[0][0] if document.spans else 0


def searchable(document: Document, terms: Sequence[QueryTerm] = ()) -> str:
    """The simplified prose, with the properties put back, less a title or aliases that add none of the `terms`."""
    end = body_start(document) if document.simple.strip(HIDDEN + " \t\n") else len(document.text)
    if not document.simple.startswith(HIDDEN) or not end:
        return document.simple
    body = document.simple[end:]

    def if_news(names: re.Match[str]) -> str:
        is_news = any(term.is_in(names[0]) and not term.is_in(body) for term in terms)
        return names[0] if is_news else " " * len(names[0])

    head = simplify_in_place(with_newlines(document.text[:end]))
    return (_NAMES.sub(if_news, head) if terms else head) + body


def score_runs(sources: Sequence[Source], terms: Sequence[QueryTerm], weights: Weights, *, apart: bool = False) -> Runs:
    """All runs compete with each other, or if `apart` only with those of their own file."""
    texts = [searchable(source.document, terms) for source in sources]
    text = "\n".join(texts)
    starts = [run_starts(source.document) for source in sources]
    counts = np.array([len(own) for own in starts])
    owner = np.repeat(np.arange(len(sources)), counts)
    bases = np.cumsum([0, *(len(own) + 1 for own in texts)])
    at = np.concatenate(starts) + bases[owner]
    until = np.append(at[1:], bases[-1])
    last = np.cumsum(counts)
    until[last - 1] -= 1
    bounds = (last - counts)[owner], last[owner]
    contests = Groups(owner if apart else np.zeros_like(owner))

    edges = list(zip(at.tolist(), until.tolist(), strict=True))
    sizes = until - at - ([text.count(HIDDEN, *edge) for edge in edges] if HIDDEN in text else 0) + 1.0
    frequencies = np.zeros((len(at), len(terms)))
    for column, term in enumerate(terms):
        places = np.searchsorted(at, list(islice(term.occurrences(text), _MOST_OCCURRENCES)), "right") - 1
        frequencies[:, column] = np.bincount(places, minlength=len(at))
    holders, rivals = contests.sums(frequencies > 0), contests.sizes[:, None]
    # A word that is in every run here, such as the writer's own name, tells none apart, however rare in the vault.
    local = np.log(1 + (rivals - holders + 0.5) / (holders + 0.5))
    importance = np.array([term.weight * term.rarity**0.5 for term in terms]) * local**0.5

    chunk_starts = np.concatenate(
        [
            [base, *(base + start for start, _ in source.document.spans[1:])]
            for source, base in zip(sources, bases, strict=False)
        ]
    )
    chunk = np.searchsorted(chunk_starts, at, "right") - 1
    lines = Groups(np.cumsum([not start or text[start - 1] == "\n" for start, _ in edges]) - 1)
    own = _bm25(frequencies, sizes, contests, importance, weights)
    contests_of_lines = Groups(contests.of[lines.firsts])
    of_lines = _bm25(lines.sums(frequencies), lines.sums(sizes), contests_of_lines, importance, weights)
    evidence = (
        weights.run_words * own
        + weights.line_words * of_lines[lines.of]
        + weights.next_run * (_around(own, 0, 1, *bounds)[0] - own)
        + weights.earlier_runs * np.divide(*_around(own, weights.earlier_reach, 0, *bounds))
    )
    # A list of links holds many of the words and says little. What is not prose there is mostly addresses.
    evidence *= np.minimum(sizes / (until - at + 1) / weights.least_prose, 1)
    if any(source.similarities is not None for source in sources):
        similarity = _similarities(sources)[chunk]
        similarity -= _UNRELATED_SHARE * contests.most(similarity)[contests.of]
        near = np.divide(*_around(similarity, weights.near_reach, weights.near_reach, *bounds))
        evidence += weights.chunk_similarity * similarity + weights.near_similarity * near
    evidence += np.array([source.standing for source in sources])[owner]

    start, holds_words = at - bases[owner], frequencies.sum(axis=1) > 0
    into_body = start - np.array([body_start(source.document) for source in sources])[owner]
    score = evidence + np.array([source.prior for source in sources])[owner]
    score += weights.run_opening * np.exp(-np.abs(into_body) / weights.opening_chars) * (into_body >= 0)
    score += weights.run_fullness * np.log(sizes / RUN_CHARS + 0.1)
    # Properties are quoted for their words alone, and data that is no prose never.
    score[((into_body < 0) | (sizes <= 1)) & ~holds_words] = -np.inf
    return Runs(owner, start, until - bases[owner], score, evidence, holds_words)


def _bm25(frequencies: Floats, sizes: Floats, contests: Groups, importance: Floats, weights: Weights) -> Floats:
    """Each row's, as a share of the best in its contest. `importance` has a row of terms for each contest."""
    usual = (contests.sums(sizes) / contests.sizes)[contests.of]
    saturation = weights.k1 * (1 - weights.b + weights.b * sizes / usual)
    scores = (frequencies / (frequencies + saturation[:, None]) * importance[contests.of]).sum(axis=1)
    best = contests.most(scores)
    shares: Floats = scores / np.where(best, best, 1)[contests.of]
    return shares


def _around(values: Floats, before: int, after: int, first: Ints, end: Ints) -> tuple[Floats, Ints]:
    """The sum over each run and its neighbours in the same file, and their number."""
    places, sums = np.arange(len(values)), np.append(0, np.cumsum(values))
    low, high = np.maximum(places - before, first), np.minimum(places + after + 1, end)
    return sums[high] - sums[low], high - low


def _similarities(sources: Sequence[Source]) -> Floats:
    """Of every chunk. A file that waits for its vectors is taken to be like the others."""
    known = np.concatenate([source.similarities for source in sources if source.similarities is not None])
    return np.concatenate(
        [
            np.full(max(len(document.spans), 1), known.mean()) if similarities is None else similarities
            for document, similarities, _, _ in sources
        ],
        dtype=np.float64,
    )
