"""Rank the notes that are like some examples, and unlike others."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.embedding.base import Vectors
from indexer.embedding.long_texts import unit
from indexer.filters import Filters
from indexer.ranking.notes import fuse, order
from indexer.ranking.notes.naming import named_in
from indexer.ranking.notes.pipeline import Plan, Ranked, Scores, best_by_words, best_first, tail
from indexer.ranking.notes.retrieve import least_related
from indexer.ranking.notes.search import Search
from indexer.ranking.query.analyse import Query, analyse_example
from indexer.ranking.query.terms import query_terms
from indexer.ranking.similar import likeness
from indexer.ranking.similar.examples import Example
from indexer.ranking.weights import WEIGHTS, Weights
from indexer.text.query import Term
from indexer.text.vocabulary import commonest_terms
from indexer.text.words import simplify
from indexer.view.columns import Flags
from indexer.view.lease import Lease
from indexer.view.vectors import VectorView
from indexer.view.view import View

_NAMING_CHARS = 4000
_FOR_EACH_MATTER = 5


class _Meaning(NamedTuple):
    """The unit vectors of one example."""

    mean: Vectors
    matters: Vectors


class _Asked(NamedTuple):
    """All that ranking needs of the examples."""

    queries: list[Query]
    named: set[int]
    """The examples hold the titles or aliases of these notes."""
    wanted: list[_Meaning]
    unwanted: list[_Meaning]
    centre: Vectors | None


class _Near(NamedTuple):
    """The candidates that have vectors, and what else is known of each."""

    found: fuse.Candidates
    penalty: Vectors
    by_matter: Vectors
    """This has a column for each matter of the first example."""


def search_like(
    lease: Lease,
    wanted: Sequence[Example],
    filters: Filters,
    unwanted: Sequence[Example] = (),
    weights: Weights = WEIGHTS,
) -> Search:
    """Search with examples as the query, and leave their notes out. Call this with no view open; it leaves one open."""
    given = [*wanted, *unwanted]
    written = [example for example in wanted if example.pieces]
    vocabularies = [_vocabulary(example) for example in written]
    view = lease.view
    own = [entry.id for example in given if (entry := view.get(example.entry.path))]
    others = view.where(filters).without([*own, *view.unfilled]) if written else view.only([])
    queries = [analyse_example(view, vocabulary, weights) for vocabulary in vocabularies]
    named = {entry.id for example in written for _, entry in named_in(view, example.sample[:_NAMING_CHARS])}
    asked = _Asked(queries, named, [], [], None)
    vector = matters = None
    if (vectors := view.vectors) and (for_wanted := _meanings(written, vectors, weights)):
        asked = _Asked(queries, named, for_wanted, _meanings(unwanted, vectors, weights), vectors.centre)
        vector = unit(np.sum([meaning.mean for meaning in for_wanted], axis=0))
        matters = np.concatenate([[vector], *(meaning.matters for meaning in for_wanted)])
    query = _joined(queries) or analyse_example(view, [], weights)
    plan = Plan(query, query_terms(others, query, weights.analysis), vector, weights, similar=True)
    failure = next((example.failure for example in given if example.failure), "")
    return Search(others, plan, partial(_rank, asked=asked, plan=plan), view.model, failure, matters)


def _vocabulary(example: Example) -> list[Term]:
    has_title = example.is_whole and not example.entry.is_named_by_date
    title = simplify(example.entry.title) if has_title else ""
    return [term for term in commonest_terms(f"{title} {example.sample}") if not term.word.isdigit()]


def _joined(queries: list[Query]) -> Query | None:
    terms = {term.stem: term for query in queries for term in query.words.terms}
    return Query(replace(queries[0].words, terms=list(terms.values()))) if queries else None


def _meanings(examples: Sequence[Example], vectors: VectorView, weights: Weights) -> list[_Meaning]:
    rows = (example.known_vectors for example in examples if example.model == vectors.model)
    return [
        _Meaning(unit(own.sum(axis=0)), likeness.matters_of(own, vectors.centre, weights.similar))
        for own in rows
        if own is not None
    ]


def _rank(view: View, asked: _Asked, plan: Plan) -> Iterator[Ranked]:
    weights = plan.weights
    bm25 = [best_by_words(view, query, weights) for query in asked.queries]
    shares = [_shares(view, query, of_query, weights) for query, of_query in zip(asked.queries, bm25, strict=True)]
    named = set(filter(view.has, asked.named))
    lexical = dict.fromkeys(named, 0.0) | (_like_all_by_words(shares) if shares else {})
    scores = dict(lexical)
    near = None
    if asked.wanted and (vectors := view.vectors):
        near = _near(vectors, asked, lexical, weights)
        scores = fuse.scored(near.found, near.found.similarity, lexical, weights.similar.semantic)
        for doc_id, penalty in zip(near.found.ids, near.penalty.tolist(), strict=True):
            scores[doc_id] -= penalty
    for doc_id in named:
        scores[doc_id] += weights.similar.named
    ranking = best_first(view, scores)
    if near and len(asked.wanted) == 1:
        ranking = _with_each_matter(ranking, near, weights)
    related = set(compress(near.found.ids, near.found.related)) if near else set()
    for doc_id, score in zip(ranking, order.falling_scores(ranking, scores), strict=True):
        yield Ranked(view[doc_id], score, doc_id in lexical, doc_id in related)
    yield from tail(view, plan, max(bm25, key=len, default={}), set(ranking), min([0.0, *scores.values()]))


def _with_each_matter(ranking: list[int], near: _Near, weights: Weights) -> list[int]:
    ids = near.found.ids
    if not ids or near.by_matter.shape[1] == 1:
        return ranking
    row_of = {doc_id: row for row, doc_id in enumerate(ids)}
    rows = [row_of[doc_id] for doc_id in ranking if doc_id in row_of]
    leaders = likeness.one_for_each_matter(rows, near.by_matter, weights.similar)
    return order.in_front(ranking, [ranking[0], *(ids[row] for row in leaders)])


def _shares(view: View, query: Query, bm25: Scores, weights: Weights) -> Scores:
    """Return each BM25 score as a share of the best. A word or two in common is never a full match."""
    rarest = max((term.weight * view.words.idf(term.stem) for term in query.words.terms), default=0.0)
    full = max([weights.similar.least_words * rarest, *bm25.values()])
    return {doc_id: score / full for doc_id, score in bm25.items()}


def _like_all_by_words(shares: list[Scores]) -> Scores:
    ids = list({doc_id: None for each in shares for doc_id in each})
    joined = likeness.like_all([np.array([each.get(doc_id, 0) for doc_id in ids], np.float32) for each in shares])
    return dict(zip(ids, joined.tolist(), strict=True))


def _near(vectors: VectorView, asked: _Asked, lexical: Scores, weights: Weights) -> _Near:
    """A file is as like an example as its mean is to the example's, and as its best chunk is to any one matter."""
    centre = asked.centre
    assert centre is not None
    meanings = [*asked.wanted, *asked.unwanted]
    wanted = len(asked.wanted)
    matters = np.concatenate([meaning.matters for meaning in meanings])
    ends = np.cumsum([len(meaning.matters) for meaning in meanings])
    ids, starts, cosines = vectors.row_cosines(matters, centre, list(lexical))
    by_matter = _best_rows(likeness.centred_cosines(cosines[:, :-1], cosines[:, -1], matters, centre), starts)
    by_example = [columns.max(axis=1) for columns in np.split(by_matter, ends[:-1], axis=1)]
    of_first = by_matter[:, : ends[0]]

    best_chunk = vectors.model.calibrated(_best_rows(cosines[:, : ends[wanted - 1]], starts))
    is_related = np.asarray((best_chunk >= least_related(best_chunk, weights.retrieval)).any(axis=1))
    rough = likeness.like_all(by_example[:wanted])
    rough -= likeness.penalty(rough, by_example[wanted:], weights.similar)
    is_leading = _among_the_best(rough[:, None], weights.retrieval.pool) | _among_the_best(of_first, _FOR_EACH_MATTER)
    has_vectors = by_example[0] > likeness.YET_TO_COME
    chosen = has_vectors & (np.isin(ids, list(lexical)) | (is_related & is_leading))

    doc_ids = ids[chosen].tolist()
    means = vectors.means(doc_ids)
    each = [
        (fuse.centred(means, meaning.mean, centre) + of_chunks[chosen]) / 2
        for meaning, of_chunks in zip(meanings, by_example, strict=True)
    ]
    found = fuse.Candidates(
        doc_ids,
        lexical=np.array([lexical.get(doc_id, 0) for doc_id in doc_ids], np.float32),
        similarity=likeness.like_all(each[:wanted]),
        best_chunk=best_chunk[chosen].max(axis=1),
        related=is_related[chosen],
        means=means,
        embedded=vectors.embedded_shares(doc_ids),
    )
    penalty = likeness.penalty(found.similarity, each[wanted:], weights.similar)
    # No hit is owed to a matter for being like an unwanted note.
    return _Near(found, penalty, np.where(penalty[:, None] > weights.similar.slight_penalty, 0, of_first[chosen]))


def _best_rows(values: Vectors, starts: NDArray[np.int64]) -> Vectors:
    """Return each file's highest value in every column. A file's rows begin at its start."""
    return np.maximum.reduceat(values, starts) if len(starts) else values


def _among_the_best(values: Vectors, count: int) -> Flags:
    """Flag the rows that are among the best so many in some column."""
    if len(values) <= count:
        return np.ones(len(values), np.bool_)
    flags: Flags = (values >= np.partition(values, -count, axis=0)[-count]).any(axis=1)
    return flags
