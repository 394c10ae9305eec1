"""The stages of the one ranking: retrieve, fuse, feed back, favour a time, follow links, matching, order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import compress
from types import MappingProxyType
from typing import Literal, NamedTuple

from indexer.embedding.base import Vectors
from indexer.ranking.notes import fuse, links, matching, order
from indexer.ranking.notes.languages import trust_in_words
from indexer.ranking.notes.naming import named_by_match
from indexer.ranking.notes.newer import newer_first
from indexer.ranking.notes.retrieve import retrieve
from indexer.ranking.query import periods
from indexer.ranking.query.analyse import Query
from indexer.ranking.query.terms import QueryTerm
from indexer.ranking.weights import Weights
from indexer.records import Entry
from indexer.view.view import View

Mode = Literal["hybrid", "keyword", "semantic"]
Sort = Literal["relevance", "newest", "oldest"]
Scores = dict[int, float]
_JUST_AHEAD = 1.01


class Plan(NamedTuple):
    """All that is known of a query before files are ranked."""

    query: Query
    terms: list[QueryTerm]
    vector: Vectors | None
    weights: Weights
    mode: Mode = "hybrid"
    similar: bool = False
    sort: Sort = "relevance"
    identifier_counts: Mapping[str, int] = MappingProxyType({})
    """This tells by path how many of the query's identifiers a file holds whole."""
    verbatim: Mapping[str, list[str]] = MappingProxyType({})
    """This tells by path which of the query's literals a file holds."""

    @property
    def uses_words(self) -> bool:
        return self.mode != "semantic" or self.vector is None

    @property
    def follows_links(self) -> bool:
        return self.mode == "hybrid" and self.sort == "relevance" and not self.similar

    def share_held(self, simple: str) -> float:
        """Return how much of the query a text holds. A rare word counts more, and one in no note as the rarest."""
        worths = {term: term.weight * term.idf for term in self.terms}
        total = sum(worths.values()) + len(self.query.absent) * max(worths.values(), default=1.0)
        return sum(worth for term, worth in worths.items() if term.is_in(simple)) / total if total else 1.0


class Ranked(NamedTuple):
    entry: Entry
    score: float
    by_words: bool
    by_meaning: bool
    via: Entry | None = None
    """A link or a name in this note made it rise."""
    is_first: bool = False
    copy_of: Entry | None = None
    """This note has the same name and text, and came earlier."""


class WordMatches(NamedTuple):
    """What a ranking takes from the words alone, and so can be found before the query has its vector."""

    bm25: Scores
    by_link_text: dict[int, tuple[float, int]]


class _Fused(NamedTuple):
    scores: Scores
    related: Scores
    """This has the best chunk's similarity for each file that matches by meaning."""
    embedded_share: float = 1.0
    """This share of the matches by words has vectors."""


class _Linked(NamedTuple):
    scores: Scores
    best_first: list[int]
    via: dict[int, Entry]
    """This has, for each note that rose in the order, the note that links to it."""


def rank(view: View, plan: Plan, matches: WordMatches | None = None) -> Iterator[Ranked]:
    """Yield every match, best first. `matches` has those by words, if they are known already."""
    if not plan.uses_words:
        matches = WordMatches({}, {})
    elif matches is None:
        matches = word_matches(view, plan)
    bm25 = matches.bm25
    fused = _fuse(view, plan, bm25)
    if plan.sort != "relevance":
        yield from _by_date(view, plan, fused)
        return
    own_scores = _with_time(view, plan, fused)
    linked = _with_links(view, plan, own_scores, matches.by_link_text)
    scores = linked.scores
    certain = _certain(view, plan, scores, bm25)
    ranking = _with_nearest(linked.best_first, plan, fused)
    if not plan.similar:
        # A note that only a link has raised does not outdate the note that links to it.
        ranking = newer_first(view, ranking, own_scores, plan.query, plan.terms, plan.vector, plan.weights.newer)
    ranking = order.in_front(ranking, certain)
    for doc_id, score in zip(ranking, order.falling_scores(ranking, scores), strict=True):
        if doc_id in certain:
            yield Ranked(view[doc_id], score, by_words=True, by_meaning=doc_id in fused.related)
        else:
            yield Ranked(view[doc_id], score, doc_id in bm25, doc_id in fused.related, linked.via.get(doc_id))
    yield from tail(view, plan, bm25, set(ranking), min([0.0, *scores.values()]))


def word_matches(view: View, plan: Plan) -> WordMatches:
    bm25 = best_by_words(view, plan.query, plan.weights)
    weights = plan.weights.links
    if not (plan.follows_links and weights.text):
        return WordMatches(bm25, {})
    return WordMatches(bm25, links.by_link_text(view, plan.terms, list(bm25), weights))


def best_by_words(view: View, query: Query, weights: Weights) -> Scores:
    """Return the pool by BM25 and one file more, which tells whether there are others."""
    return view.words.search(query.words, weights.retrieval.pool + 1)


def _fuse(view: View, plan: Plan, bm25: Scores) -> _Fused:
    query = plan.query
    weights = plan.weights
    lexical = fuse.lexical_shares(bm25)
    # The notes of a time that was asked for are found even when no word matches.
    timely = [] if query.words.required else periods.timeliest(view, query.timely, weights.retrieval.pool)
    unscored = dict.fromkeys(timely, 0.0)
    if plan.vector is None or (vectors := view.vectors) is None:
        return _Fused(unscored | lexical, {})
    found = retrieve(vectors, plan.vector, lexical, weights.retrieval, also=timely)
    semantic = _semantic_weight(plan)
    semantic /= semantic + (1 - semantic) * trust_in_words(view, query, bm25, found, weights.fusion)
    similarity = found.similarity
    if plan.uses_words and weights.feedback.likeness:
        first_pass = fuse.fuse(similarity, found.lexical, semantic)
        similarity = fuse.feed_back(found, first_pass, vectors.model.unrelated, weights.feedback)
    scores = unscored | fuse.scored(found, similarity, lexical, semantic)
    return _Fused(scores, _related(found), fuse.embedded_share(found, lexical))


def _semantic_weight(plan: Plan) -> float:
    weights = plan.weights.fusion
    if not plan.uses_words:
        return 1.0
    if plan.similar:
        return weights.semantic_for_similar
    return weights.semantic_for_one_word if plan.query.is_one_word else weights.semantic


def _related(found: fuse.Candidates) -> Scores:
    return dict(compress(zip(found.ids, found.best_chunk.tolist(), strict=True), found.related))


def _with_time(view: View, plan: Plan, fused: _Fused) -> Scores:
    query = plan.query
    weights = plan.weights.time
    scores = fused.scores
    if query.timely and weights.period:
        shares = {doc_id: query.timely[doc_id] for doc_id in scores if doc_id in query.timely}
        sharpness = periods.sharpness(query.timely)
        if query.has_subject:
            scores = periods.favoured(scores, shares, weights.period * sharpness, weights.period_anyway)
            scores = _own_period_first(view, plan, scores) if plan.uses_words else scores
        else:
            scores = periods.favoured(scores, shares, weights.period_alone * sharpness)
    if query.recency and weights.recency and any(view[doc_id].stated_day for doc_id in scores):
        _, matches = _real_matches(view, plan, fused)
        # One that was past the pool by words is still a real match, as good as the worst in it.
        least = min((scores[doc_id] for doc_id in matches if doc_id in scores), default=0.0)
        shares = periods.recency_shares(view, matches, query.recency, plan.weights.retrieval.pool)
        scores = periods.favoured(dict.fromkeys(shares, least) | scores, shares, weights.recency)
    return scores


def _own_period_first(view: View, plan: Plan, scores: Scores) -> Scores:
    """A note of other days does not lead, for being shorter, where one of the period holds as much of the query."""
    timely = plan.query.timely
    own = [doc_id for doc_id in scores if timely.get(doc_id) == 1]
    top = max(scores.values(), default=0.0)
    if not own or max(scores[doc_id] for doc_id in own) == top:
        return scores
    holders = matching.by_words(view, plan.query, plan.weights.real_match._replace(words_share=1.0))
    best = best_first(view, {doc_id: scores[doc_id] for doc_id in own if doc_id in holders})[:1]
    return scores | dict.fromkeys(best, top * _JUST_AHEAD)


def _real_matches(view: View, plan: Plan, fused: _Fused) -> tuple[set[int], set[int]]:
    """Return the files that really match by words, and those that do by words or by meaning."""
    weights = plan.weights.real_match
    holders = matching.by_words(view, plan.query, weights) if plan.uses_words else set()
    return holders, holders | matching.by_meaning(fused.related, weights, beside_words=bool(holders))


def _with_links(view: View, plan: Plan, scores: Scores, by_text: dict[int, tuple[float, int]]) -> _Linked:
    weights = plan.weights.links
    before = best_first(view, scores)
    if not (plan.follows_links and scores):
        return _Linked(scores, before, {})
    sources = {doc_id: source for doc_id, (_, source) in by_text.items()}
    shares = {doc_id: share for doc_id, (share, _) in by_text.items()}
    new = periods.favoured(scores, shares, weights.text)
    named_by = partial(named_by_match, view, plan.terms, plan.vector)
    votes, floor = links.votes(view, best_first(view, new) if by_text else before, new, named_by, weights)
    if plan.query.is_one_word:  # One word asks for the notes that are about it, and not for their neighbours.
        votes = {doc_id: vote for doc_id, vote in votes.items() if doc_id in new}
    risen = links.raised(new, votes, floor, weights.rise) if weights.rise else {}
    sources |= {doc_id: votes[doc_id].source for doc_id in risen}
    if not sources:
        return _Linked(scores, before, {})
    new |= risen
    old_place = {doc_id: place for place, doc_id in enumerate(before)}
    after = best_first(view, new)
    via = {
        doc_id: view[sources[doc_id]]
        for place, doc_id in enumerate(after)
        if doc_id in sources and place < old_place.get(doc_id, len(new))
    }
    return _Linked(new, after, via)


def _with_nearest(ranking: list[int], plan: Plan, fused: _Fused) -> list[int]:
    """Feedback favours long, general notes, and could bury a short one that says it in other words."""
    rules = plan.weights.order
    if not (plan.uses_words and fused.related and rules.nearest_place):
        return ranking
    if plan.query.timely or fused.embedded_share < rules.nearest_embedded_share:
        return ranking
    best = max(fused.related.values())
    nearest = next(doc_id for doc_id in ranking if fused.related.get(doc_id) == best)
    return order.no_lower_than(ranking, nearest, rules.nearest_place)


def _certain(view: View, plan: Plan, scores: Scores, bm25: Scores) -> list[int]:
    """Return the files that go in front of all others: those that the query names, then those with its code."""
    rules = plan.weights.order
    certain = []
    if plan.uses_words and rules.names_first:
        certain += order.named(view, plan.query, bm25)
    if plan.uses_words and rules.identifiers_first:
        certain += (
            order.with_the_code(view, plan.query, plan.verbatim, bm25, scores, plan.weights) if plan.verbatim else []
        )
        certain += order.identified(view, plan.query, plan.identifier_counts, bm25, scores)
    return certain


def _by_date(view: View, plan: Plan, fused: _Fused) -> Iterator[Ranked]:
    query = plan.query

    def is_of_the_time(entry: Entry) -> bool:
        """Whether a note is of the query's time, by its own date, by a heading's or as it spells the date."""
        return query.timely.get(entry.id) == 1 or any(period.overlaps(entry.period) for period in query.periods)

    if query.timely and not query.has_subject:
        matches = {doc_id for doc_id in query.timely if view.has(doc_id) and is_of_the_time(view[doc_id])}
        holders = set[int]()
    else:
        holders, matches = _real_matches(view, plan, fused)
    entries = sorted((view[doc_id] for doc_id in matches), key=lambda entry: entry.path)
    entries.sort(key=lambda entry: (entry.date, entry.mtime), reverse=plan.sort == "newest")
    entries.sort(key=lambda entry: not is_of_the_time(entry))
    for place, entry in enumerate(entries):
        yield Ranked(entry, 1 - place / len(entries), entry.id in holders, entry.id in fused.related)


def tail(view: View, plan: Plan, bm25: Scores, given: set[int], score: float) -> Iterator[Ranked]:
    """Past the pool that was fused come the other matches by words, and the other notes of the query's time."""
    query = plan.query
    rest: Scores = {}
    if len(bm25) > plan.weights.retrieval.pool:
        rest = view.words.search(query.words)
        for doc_id in best_first(view, {doc_id: rest[doc_id] for doc_id in rest.keys() - given}):
            yield Ranked(view[doc_id], score, by_words=True, by_meaning=False)
    if query.words.required:
        return
    for doc_id in periods.timeliest(view, query.timely, view.count):
        if doc_id not in given and doc_id not in rest:
            yield Ranked(view[doc_id], score, by_words=False, by_meaning=False)


def best_first(view: View, scores: Scores) -> list[int]:
    """Order files by score. Equal scores go by path, which is looked up only for those."""
    counts = Counter(scores.values())
    tied = view.in_path_order([doc_id for doc_id, score in scores.items() if counts[score] > 1])
    return sorted(dict.fromkeys([*tied, *scores]), key=scores.__getitem__, reverse=True)
