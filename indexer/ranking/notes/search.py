"""Answer a query: analyse it in a view, embed it outside the view, and rank."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, reduce
from itertools import islice
from typing import NamedTuple

import numpy as np

from indexer.embedding.base import EmbeddingError, Vectors
from indexer.embedding.long_texts import unit
from indexer.filters import Filters
from indexer.notes.names import file_name, fold
from indexer.ranking.notes.identifiers import count_identifiers
from indexer.ranking.notes.links import INDEX_LINKS
from indexer.ranking.notes.pipeline import Mode, Plan, Ranked, Sort, WordMatches, rank, word_matches
from indexer.ranking.notes.retrieve import least_similarity
from indexer.ranking.notes.verbatim import held_verbatim, possibly_verbatim
from indexer.ranking.query.analyse import Query, analyse
from indexer.ranking.query.periods import sharpness, timeliness_of_parts
from indexer.ranking.query.spelling import respelled
from indexer.ranking.query.terms import query_terms
from indexer.ranking.weights import WEIGHTS, Weights
from indexer.records import Document, Entry
from indexer.view.lease import Lease
from indexer.view.model import Model, PendingQuery
from indexer.view.view import View

_LIKELY_HITS = 20
_LIKELY_LEADERS = 10


@dataclass(frozen=True)
class Search:
    """One query in one view. Its ranking can be asked for while that view is open."""

    view: View
    plan: Plan
    _rank: Callable[[View], Iterator[Ranked]] = field(repr=False)
    model: Model | None = None
    """The plan's vector is of this model."""
    failure: str = ""
    """This says why the query could not be embedded."""
    matters: Vectors | None = None
    """If the query is a text on several matters, this has a vector for each, and the nearest of them counts."""

    @property
    def query(self) -> Query:
        return self.plan.query

    def ranking(self) -> Iterator[Ranked]:
        """Yield every match, best first. Copies come last, and after them any templates and excluded files."""
        least = 0.0
        matches = self.matches_in_use()
        for place, ranked in enumerate(copies_last(matches) if self.plan.sort == "relevance" else matches):
            least = min(least, ranked.score)
            yield ranked._replace(is_first=True) if place == 0 else ranked
        if self.view.set_aside:
            yield from (ranked._replace(score=least) for ranked in self._rank(_set_aside(self.view)))

    def matches_in_use(self) -> Iterator[Ranked]:
        """Yield the matches that are not set aside, best first, with each copy where its score puts it."""
        return self._rank(_in_use(self.view))

    def part_standing(self, entry: Entry) -> list[tuple[int, float]]:
        """Return where each dated part of a note starts, and what its passages gain by the query's time."""
        if not (entry.dated_parts and self.query.periods):
            return []
        weights = self.plan.weights
        shares = timeliness_of_parts(entry, self.query.periods, weights.time)
        return [(start, self.period_weight * share) for start, share in shares]

    @cached_property
    def period_weight(self) -> float:
        """A passage of the query's time gains this much."""
        return self.plan.weights.passages.note_period * sharpness(self.query.timely)

    def similarities(self, view: View, entry: Entry) -> Vectors | None:
        """Return the similarity of each of a file's chunks, or None without vectors. The view may be a later one."""
        if self.plan.vector is None or (vectors := view.vectors) is None or vectors.model != self.model:
            return None
        queries = [self.plan.vector] if self.matters is None else self.matters
        cosines = reduce(np.maximum, (vectors.cosines(entry, query) for query in queries))
        if not cosines.all():
            if not cosines.any():
                return None
            # A chunk whose vector is yet to come is taken to be like the others.
            cosines[cosines == 0] = cosines[cosines != 0].mean()
        return vectors.model.calibrated(cosines).clip(0, 1)


class _ByWords(NamedTuple):
    """What one view's words say of a query."""

    view: View
    plan: Plan
    """It has no vector yet."""
    matches: WordMatches


def with_copies_marked(ranking: Iterable[Ranked]) -> Iterator[Ranked]:
    """Of the notes with one name and one text, all but the first are given as copies of that."""
    originals: dict[tuple[str, str], Entry] = {}
    for ranked in ranking:
        entry = ranked.entry
        original = originals.setdefault((fold(file_name(entry.path)), entry.text_fingerprint or entry.path), entry)
        yield ranked if original is entry else ranked._replace(copy_of=original)


def copies_last(ranking: Iterable[Ranked]) -> Iterator[Ranked]:
    copies = []
    least = 0.0
    for ranked in with_copies_marked(ranking):
        least = min(least, ranked.score)
        if ranked.copy_of:
            copies.append(ranked)
        else:
            yield ranked
    yield from (ranked._replace(score=least) for ranked in copies)


def _in_use(view: View) -> View:
    return view.in_use if view.set_aside else view


def _set_aside(view: View) -> View:
    return view.only(view.set_aside)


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
    begun: PendingQuery | None = None,
) -> Search:
    """Search for a text. Without a model, every mode goes by words. With `similar`, it is a draft.

    The caller may have `begun` to embed it.
    """

    def by_words(view: View) -> _ByWords:
        query = analyse(view, text, today or date.today(), weights, strict=mode == "keyword", is_draft=similar)
        plan = Plan(query, query_terms(view, query, weights.analysis), None, weights, mode, similar, sort)
        return _ByWords(view, plan, word_matches(_in_use(view), plan))

    model = lease.view.model if mode != "keyword" and text.strip() else None
    embedded = model.begin_query(text, begun).vector if model else None
    found = by_words(lease.view.where(filters))

    # Reading notes and embedding happen outside the view.
    identifier_counts: Mapping[str, int] = {}
    verbatim: Mapping[str, list[str]] = {}
    if sort == "relevance":
        possible = possibly_verbatim(found.view, found.plan.query.literals.all)
        if identifiers := found.plan.query.identifiers:
            parts = [found.view.in_use, _set_aside(found.view)] if found.view.set_aside else [found.view]
            identifier_counts = count_identifiers(lease, parts, identifiers)
        verbatim = held_verbatim(lease, possible)
    meaning = _Meaning()
    if model and embedded:
        if lease.view.where(filters) is found.view:
            _read_ahead(lease, found, embedded.done)
        lease.release()
        meaning = _meaning(model, embedded, found, weights)

    view = lease.view.where(filters)
    if view is not found.view:  # A file has changed meanwhile, so ids may mean other files.
        found = by_words(view)
    if model and view.model != model:
        meaning = _Meaning(failure=meaning.failure or "The model has just been changed.")
    vector = meaning.vector
    if vector is not None and meaning.least_similarity and _best_similarity(view, vector) < meaning.least_similarity:
        vector = None
    plan = found.plan._replace(vector=vector, identifier_counts=identifier_counts, verbatim=verbatim)
    in_use = _in_use(view)

    def rank_part(part: View) -> Iterator[Ranked]:
        # The matches by words are known already for the files in use, but not for those that are set aside.
        return rank(part, plan, found.matches if part is in_use else None)

    return Search(view, plan, rank_part, model, meaning.failure)


def _read_ahead(lease: Lease, found: _ByWords, has_vector: Callable[[], bool]) -> None:
    """Use the wait for the model: the best files by words are likely hits, and the view keeps what is read of them."""
    view = _in_use(found.view)
    documents: list[Document] = []
    for place, doc_id in enumerate(islice(found.matches.bm25, _LIKELY_HITS)):
        if has_vector():
            break
        entry = view[doc_id]
        if entry.is_short:
            documents.append(view.document(entry))
        if found.plan.follows_links and place < _LIKELY_LEADERS:
            view.graph.cited(entry, INDEX_LINKS)
    lease.release()
    for document in documents:
        if not has_vector():
            _ = document.passage_starts


class _Meaning(NamedTuple):
    vector: Vectors | None = None
    least_similarity: float = 0.0
    """If no file reaches this, the query is taken for gibberish."""
    failure: str = ""


def _meaning(model: Model, embedded: Future[Vectors], found: _ByWords, weights: Weights) -> _Meaning:
    try:
        vector = _vector(model, embedded, found.plan.query)
        if found.matches.bm25:
            return _Meaning(vector)
        words = [term.word for term in found.plan.query.words.terms]
        return _Meaning(vector, least_similarity(model, vector, words, weights.retrieval))
    except EmbeddingError as error:
        return _Meaning(failure=str(error))


def _vector(model: Model, embedded: Future[Vectors], query: Query) -> Vectors:
    # A model makes little of a misspelt word, but the correction may be wrong too, so both count.
    rows = [model.embed_query(respelled(query.text, query.corrections))] if query.corrections else []
    return unit(np.sum([embedded.result(), *rows], axis=0))


def _best_similarity(view: View, vector: Vectors) -> float:
    vectors = view.vectors
    return vectors.model.calibrated(float(vectors.closeness(vector).best.max(initial=0))) if vectors else 0.0
