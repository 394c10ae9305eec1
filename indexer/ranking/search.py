"""The one ranking, stage by stage, within a view."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np

from indexer.embedding.base import EmbeddingError, Vectors
from indexer.embedding.long_texts import unit
from indexer.filters import Filters
from indexer.ranking import fuse, order
from indexer.ranking.analyse import Query, analyse, analyse_note
from indexer.ranking.passages import QueryTerm, query_terms
from indexer.ranking.retrieve import least_similarity, retrieve
from indexer.ranking.spelling import respelled
from indexer.ranking.weights import WEIGHTS, Weights
from indexer.records import Entry
from indexer.view.lease import Lease
from indexer.view.model import Model
from indexer.view.view import View

Mode = Literal["hybrid", "keyword", "semantic"]

# Tantivy and the model both release the interpreter, so they run side by side.
_embedding = ThreadPoolExecutor(8, "query")


class Ranked(NamedTuple):
    entry: Entry
    score: float
    by_words: bool
    by_meaning: bool


@dataclass(frozen=True)
class Search:
    """One query's outcome. It can be used while its view is open."""

    view: View
    query: Query
    vector: Vectors | None
    weights: Weights
    head: list[Ranked]
    uses_words: bool
    has_tail: bool
    """Whether more files match by words than were fused."""
    failure: str = ""
    """Why the query could not be embedded."""

    def ranking(self) -> Iterator[Ranked]:
        """Every match, best first."""
        yield from self.head
        if self.has_tail:
            rest, view = self.view.words.search(self.query.words), self.view
            least = min([0.0, *(ranked.score for ranked in self.head)])
            others = rest.keys() - {ranked.entry.id for ranked in self.head}
            for number in sorted(others, key=lambda number: (-rest[number], view[number].path)):
                yield Ranked(view[number], least, True, False)

    @cached_property
    def terms(self) -> list[QueryTerm]:
        return query_terms(self.view, self.query)

    def similarities(self, entry: Entry) -> list[float]:
        """That of each of a file's chunks, or none if it has no vectors."""
        if self.vector is None or (vectors := self.view.vectors) is None:
            return []
        cosines = vectors.chunks(entry).dot(self.vector)
        return list(vectors.model.calibrated(cosines).clip(0, 1).tolist()) if cosines.any() else []


class _Meaning(NamedTuple):
    vector: Vectors
    least: float
    """What some file must reach, if none matches by words."""


def search_text(
    lease: Lease,
    text: str,
    filters: Filters,
    mode: Mode = "hybrid",
    *,
    similar: bool = False,
    weights: Weights = WEIGHTS,
) -> Search:
    """Without a model at hand, every mode goes by words. `similar` leans further on meaning."""
    model = lease.view.model if mode != "keyword" and text.strip() else None
    embedded = _embedding.submit(model.embed_query, text) if model else None

    def by_words(view: View) -> tuple[View, Query, dict[int, float]]:
        query = analyse(view, text, weights, strict=mode == "keyword")
        return view, query, view.words.search(query.words, weights.pool + 1)

    view, query, bm25 = by_words(lease.view.where(filters))
    meaning, failure = None, ""
    if model and embedded:
        lease.release()
        try:
            meaning = _embed(model, embedded, query, weights, has_words=bool(bm25))
        except EmbeddingError as error:
            failure = str(error)
        if lease.view.where(filters) is not view:
            view, query, bm25 = by_words(lease.view.where(filters))
        if view.model != model:
            meaning, failure = None, failure or "The model has just been changed."
    vector = _meant(view, meaning, bm25)
    if mode == "semantic" and vector is not None:
        return Search(view, query, vector, weights, _by_meaning(view, vector, weights), False, False)
    head = _hybrid(view, query, vector, bm25, weights, similar)
    return Search(view, query, vector, weights, head, True, len(bm25) > weights.pool, failure)


def _embed(model: Model, embedded: Future[Vectors], query: Query, weights: Weights, *, has_words: bool) -> _Meaning:
    # A model makes little of a misspelt word, but the correction may be wrong too, so both count.
    rows = [model.embed_query(respelled(query.text, query.corrections))] if query.corrections else []
    vector = unit(np.sum([embedded.result(), *rows], axis=0))
    words = [term.word for term in query.words.terms]
    return _Meaning(vector, weights.off_topic if has_words else least_similarity(model, vector, words, weights))


def _meant(view: View, meaning: _Meaning | None, bm25: dict[int, float]) -> Vectors | None:
    """The query's vector, unless it means nothing in this view."""
    if meaning is None or (vectors := view.vectors) is None:
        return None
    if bm25:
        return meaning.vector
    best = vectors.model.calibrated(float(vectors.closeness(meaning.vector).best.max(initial=0)))
    return meaning.vector if best >= meaning.least else None


def _by_meaning(view: View, vector: Vectors, weights: Weights) -> list[Ranked]:
    assert view.vectors
    found = retrieve(view.vectors, vector, {}, weights, weights.note_mean)
    scores = dict(zip(found.ids, found.similarity.tolist(), strict=True))
    return _ranked(view, _best_first(view, scores), scores, set(), set(found.ids))


def _hybrid(
    view: View, query: Query, vector: Vectors | None, bm25: dict[int, float], weights: Weights, similar: bool
) -> list[Ranked]:
    if query.is_one_word and not similar:
        semantic, presence = weights.semantic_for_one_word, weights.presence_of_one_word
    else:
        # The best match by words means less if most of the query's words are in no note.
        usual = weights.semantic_for_similar if similar else weights.semantic
        semantic, presence = 1 - (1 - usual) * max(query.matchable, weights.least_matchable), 0.0
    scores = lexical = fuse.lexical_shares(bm25, presence)
    related, nearest = set[int](), None
    if vector is not None and (vectors := view.vectors):
        found = retrieve(vectors, vector, lexical, weights, weights.note_mean)
        first_pass = fuse.fuse(found.similarity, found.lexical, semantic)
        similarity = fuse.feed_back(found, first_pass, vectors.model.unrelated, weights)
        scores, related = _scored(found, similarity, lexical, semantic)
        nearest = found.ids[found.best_chunk.argmax()] if found.ids else None
    ranking = _best_first(view, scores)
    if nearest is not None:
        # Feedback favours long, general notes, and could bury a short one that says it in other words.
        ranking = order.no_lower_than(ranking, nearest, weights.nearest_place)
    certain = order.named(view, query, bm25) + order.identified(view, query, bm25, scores)
    return _ranked(view, order.in_front(ranking, certain), scores, {*bm25, *certain}, related)


def search_like(view: View, entry: Entry, within: View, weights: Weights = WEIGHTS) -> Search:
    """The whole note is the query, and is left out. `within` narrows where to look."""
    query, others = analyse_note(view, entry, weights), within.without(entry)
    bm25 = others.words.search(query.words, weights.pool + 1)
    scores = lexical = fuse.lexical_shares(bm25)
    related, vector = set[int](), None
    if view.vectors and others.vectors and (mean := view.vectors.mean(entry)).any():
        found, vector = retrieve(others.vectors, mean, lexical, weights, note_mean=1.0), mean
        similarity = fuse.centred(found.means, mean, view.vectors.centre)
        scores, related = _scored(found, similarity, lexical, weights.semantic_for_note)
    head = _ranked(others, _best_first(others, scores), scores, set(bm25), related)
    return Search(others, query, vector, weights, head, True, len(bm25) > weights.pool)


def _scored(
    found: fuse.Candidates, similarity: Vectors, lexical: dict[int, float], semantic: float
) -> tuple[dict[int, float], set[int]]:
    """Every candidate's score, and those that match by meaning."""
    scores = dict(zip(found.ids, fuse.fuse(similarity, found.lexical, semantic).tolist(), strict=True))
    return fuse.with_unembedded(scores, lexical, semantic), set(compress(found.ids, found.related))


def _best_first(view: View, scores: dict[int, float]) -> list[int]:
    return sorted(scores, key=lambda number: (-scores[number], view[number].path))


def _ranked(
    view: View, ranking: list[int], scores: dict[int, float], by_words: set[int], by_meaning: set[int]
) -> list[Ranked]:
    shown = zip(ranking, order.falling_scores(ranking, scores), strict=True)
    return [Ranked(view[number], score, number in by_words, number in by_meaning) for number, score in shown]
