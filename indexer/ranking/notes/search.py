"""Run a query in a view: analyse it, embed it outside the view, and rank."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import date
from functools import partial

import numpy as np

from indexer.embedding.base import EmbeddingError, Vectors
from indexer.embedding.long_texts import unit
from indexer.filters import Filters
from indexer.ranking.notes.pipeline import Mode, Plan, Ranked, Sort, rank, rank_like
from indexer.ranking.notes.retrieve import least_similarity
from indexer.ranking.query.analyse import Query, analyse, analyse_note
from indexer.ranking.query.spelling import respelled
from indexer.ranking.query.terms import QueryTerm, query_terms
from indexer.ranking.weights import WEIGHTS, Weights
from indexer.records import Entry
from indexer.view.lease import Lease
from indexer.view.model import Model
from indexer.view.view import View

# Tantivy and the model both release the interpreter, so they run side by side.
_embedding = ThreadPoolExecutor(8, "query")


@dataclass(frozen=True)
class Search:
    """One query in one view. It can be used while that view is open."""

    view: View
    plan: Plan
    _rank: Callable[[View], Iterator[Ranked]] = field(repr=False)
    failure: str = ""
    """Why the query could not be embedded."""

    @property
    def query(self) -> Query:
        return self.plan.query

    def ranking(self, *, set_aside: bool = True) -> Iterator[Ranked]:
        """Every match, best first. Templates and excluded files come after all others, or not at all."""
        least = 0.0
        for ranked in self._rank(_in_use(self.view)):
            least = min(least, ranked.score)
            yield ranked
        if set_aside and self.view.set_aside:
            yield from (ranked._replace(score=least) for ranked in self._rank(self.view.only(self.view.set_aside)))

    def similarities(self, entry: Entry) -> Vectors | None:
        """That of each of a file's chunks, or None if it has no vectors. Chunks yet to come get the others' mean."""
        if self.plan.vector is None or (vectors := self.view.vectors) is None:
            return None
        cosines = vectors.chunks(entry) @ self.plan.vector
        if not cosines.all():
            if not cosines.any():
                return None
            cosines[cosines == 0] = cosines[cosines != 0].mean()
        return vectors.model.calibrated(cosines).clip(0, 1)


def _in_use(view: View) -> View:
    return view.in_use if view.set_aside else view


def search_text(
    lease: Lease,
    text: str,
    filters: Filters,
    mode: Mode = "hybrid",
    *,
    similar: bool = False,
    sort: Sort = "relevance",
    today: date | None = None,
    weights: Weights = WEIGHTS,
) -> Search:
    """Without a model at hand, every mode goes by words. `similar` leans further on meaning."""
    model = lease.view.model if mode != "keyword" and text.strip() else None
    embedded = _embedding.submit(model.embed_query, text) if model else None

    def by_words(view: View) -> tuple[View, Query, list[QueryTerm], dict[int, float]]:
        query = analyse(view, text, today or date.today(), weights, strict=mode == "keyword")
        return view, query, query_terms(view, query), _in_use(view).words.search(query.words, weights.pool + 1)

    view, query, terms, bm25 = by_words(lease.view.where(filters))
    vector, least, failure = None, 0.0, ""
    if model and embedded:
        lease.release()
        try:
            vector = _vector(model, embedded, query)
            if not bm25:
                least = least_similarity(model, vector, [term.word for term in query.words.terms], weights)
        except EmbeddingError as error:
            vector, failure = None, str(error)
        if lease.view.where(filters) is not view:
            view, query, terms, bm25 = by_words(lease.view.where(filters))
        if view.model != model:
            vector, failure = None, failure or "The model has just been changed."
    if vector is not None and least and _best_similarity(view, vector) < least:
        vector = None
    plan, searched = Plan(query, terms, vector, weights, mode, similar, sort), _in_use(view)
    return Search(view, plan, lambda part: rank(part, plan, bm25 if part is searched else None), failure)


def _vector(model: Model, embedded: Future[Vectors], query: Query) -> Vectors:
    # A model makes little of a misspelt word, but the correction may be wrong too, so both count.
    rows = [model.embed_query(respelled(query.text, query.corrections))] if query.corrections else []
    return unit(np.sum([embedded.result(), *rows], axis=0))


def _best_similarity(view: View, vector: Vectors) -> float:
    vectors = view.vectors
    return vectors.model.calibrated(float(vectors.closeness(vector).best.max(initial=0))) if vectors else 0.0


def search_like(view: View, entry: Entry, within: View, weights: Weights = WEIGHTS) -> Search:
    """The whole note is the query, and is left out. `within` narrows where to look."""
    vectors = view.vectors
    mean = vectors.mean(entry) if vectors else None
    query, others = analyse_note(view, entry, weights), within.without(entry)
    plan = Plan(query, query_terms(others, query), mean if mean is not None and mean.any() else None, weights)
    return Search(others, plan, partial(rank_like, plan=plan, centre=vectors.centre if vectors else None))
