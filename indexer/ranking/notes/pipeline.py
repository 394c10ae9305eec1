"""The stages of the one ranking: retrieve, fuse, feed back, favour a time, follow links, matching, order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import compress
from typing import Literal, NamedTuple

from indexer.embedding.base import Vectors
from indexer.ranking.notes import fuse, links, matching, order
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


class Plan(NamedTuple):
    query: Query
    terms: list[QueryTerm]
    vector: Vectors | None
    weights: Weights
    mode: Mode = "hybrid"
    similar: bool = False
    sort: Sort = "relevance"

    @property
    def uses_words(self) -> bool:
        return self.mode != "semantic" or self.vector is None


class Ranked(NamedTuple):
    entry: Entry
    score: float
    by_words: bool
    by_meaning: bool
    via: Entry | None = None
    """The note whose link made it rise."""


class _Fused(NamedTuple):
    scores: Scores
    related: Scores
    """The best chunk's similarity, for each file that matches by meaning."""
    known: float = 1.0
    """How far the matches by words have vectors."""


def rank(view: View, plan: Plan, bm25: Scores | None = None) -> Iterator[Ranked]:
    """Every match, best first. `bm25` is the best by words, if they are known already."""
    query, weights = plan.query, plan.weights
    if not plan.uses_words:
        bm25 = {}
    elif bm25 is None:
        bm25 = view.words.search(query.words, weights.pool + 1)
    fused = _fuse(view, plan, bm25)
    if plan.sort != "relevance":
        yield from _by_date(view, plan, fused)
        return
    scores = _with_time(view, plan, fused)
    scores, via = _with_links(view, plan, scores, bm25)
    ranking, certain = _best_first(view, scores), []
    if plan.uses_words:
        if fused.related and weights.nearest_place and not query.timely and fused.known >= weights.nearest_known:
            # Feedback favours long, general notes, and could bury a short one that says it in other words.
            best = max(fused.related.values())
            nearest = next(number for number in ranking if fused.related.get(number) == best)
            ranking = order.no_lower_than(ranking, nearest, weights.nearest_place)
        certain += order.named(view, query, bm25) if weights.names_first else []
        certain += order.identified(view, query, bm25, scores) if weights.identifiers_first else []
    ranking = order.in_front(ranking, certain)
    for number, score in zip(ranking, order.falling_scores(ranking, scores), strict=True):
        by_words, linking = number in bm25 or number in certain, None if number in certain else via.get(number)
        yield Ranked(view[number], score, by_words, number in fused.related, linking)
    yield from _tail(view, plan, bm25, set(ranking), min([0.0, *scores.values()]))


def rank_like(view: View, plan: Plan, centre: Vectors | None) -> Iterator[Ranked]:
    """For a whole note as the query, which is compared with others by what sets them apart from `centre`."""
    weights = plan.weights
    bm25 = view.words.search(plan.query.words, weights.pool + 1)
    scores, related = fuse.lexical_shares(bm25), Scores()
    if plan.vector is not None and centre is not None and (vectors := view.vectors):
        found = retrieve(vectors, plan.vector, scores, weights, by_mean=True)
        similarity = fuse.centred(found.means, plan.vector, centre)
        scores, related = fuse.scored(found, similarity, scores, weights.semantic_for_note), _related(found)
    for number in _best_first(view, scores):
        yield Ranked(view[number], scores[number], number in bm25, number in related)
    yield from _tail(view, plan, bm25, set(scores), min([0.0, *scores.values()]))


def _fuse(view: View, plan: Plan, bm25: Scores) -> _Fused:
    query, weights = plan.query, plan.weights
    semantic, lexical = _semantic_weight(plan), fuse.lexical_shares(bm25)
    # The notes of a time that was asked for are found even when no word matches.
    timely = [] if query.words.required else periods.timeliest(view, query.timely, weights.pool)
    unscored = dict.fromkeys(timely, 0.0)
    if plan.vector is None or (vectors := view.vectors) is None:
        return _Fused(unscored | lexical, {})
    found = retrieve(vectors, plan.vector, lexical, weights, also=timely)
    similarity = found.similarity
    if plan.uses_words and weights.feedback:
        first_pass = fuse.fuse(similarity, found.lexical, semantic)
        similarity = fuse.feed_back(found, first_pass, vectors.model.unrelated, weights)
    scores = unscored | fuse.scored(found, similarity, lexical, semantic)
    return _Fused(scores, _related(found), fuse.known(found, lexical))


def _semantic_weight(plan: Plan) -> float:
    weights = plan.weights
    if not plan.uses_words:
        return 1.0
    if plan.similar:
        return weights.semantic_for_similar
    return weights.semantic_for_one_word if plan.query.is_one_word else weights.semantic


def _related(found: fuse.Candidates) -> Scores:
    return dict(compress(zip(found.ids, found.best_chunk.tolist(), strict=True), found.related))


def _with_time(view: View, plan: Plan, fused: _Fused) -> Scores:
    query, weights, scores = plan.query, plan.weights, fused.scores
    if query.timely and weights.period:
        shares = {number: query.timely[number] for number in scores if number in query.timely}
        weight, anyway = (weights.period, weights.period_anyway) if query.has_subject else (weights.period_alone, 1.0)
        scores = periods.favoured(scores, shares, weight * periods.sharpness(query.timely), anyway)
    if query.recency and weights.lean and any(view[number].stated_day for number in scores):
        _, matches = _real_matches(view, plan, fused)
        # One that was past the pool by words is still a real match, as good as the worst in it.
        least = min((scores[number] for number in matches if number in scores), default=0.0)
        shares = periods.recency_shares(view, matches, query.recency, weights.pool)
        scores = periods.favoured(dict.fromkeys(shares, least) | scores, shares, weights.lean)
    return scores


def _real_matches(view: View, plan: Plan, fused: _Fused) -> tuple[set[int], set[int]]:
    """Those that really match by words, and those that do in either way."""
    holders = matching.by_words(view, plan.query, plan.weights) if plan.uses_words else set()
    return holders, holders | matching.by_meaning(fused.related, plan.weights, beside_words=bool(holders))


def _with_links(view: View, plan: Plan, scores: Scores, bm25: Scores) -> tuple[Scores, dict[int, Entry]]:
    """The scores, and for each note that rose in the order, the note that links to it."""
    weights = plan.weights
    if plan.mode != "hybrid" or plan.similar or not scores:
        return scores, {}
    before = _best_first(view, scores)
    called = links.called(view, plan.terms, list(bm25)) if weights.link_text else {}
    sources = {number: source for number, (_, source) in called.items()}
    new = periods.favoured(scores, {number: share for number, (share, _) in called.items()}, weights.link_text)
    votes, floor = links.votes(view, _best_first(view, new) if called else before, new, weights)
    if plan.query.is_one_word:  # One word asks for the notes that are about it, and not for their neighbours.
        votes = {number: vote for number, vote in votes.items() if number in new}
    risen = links.raised(new, votes, floor, weights.link) if weights.link else {}
    if not (sources := sources | {number: votes[number].source for number in risen}):
        return scores, {}
    new, was = new | risen, {number: place for place, number in enumerate(before)}
    after = enumerate(_best_first(view, new))
    rose = (number for place, number in after if number in sources and place < was.get(number, len(new)))
    return new, {number: view[sources[number]] for number in rose}


def _by_date(view: View, plan: Plan, fused: _Fused) -> Iterator[Ranked]:
    query = plan.query

    def is_of_the_time(entry: Entry) -> bool:
        """By its own date, or as it spells the date."""
        return query.timely.get(entry.id) == 1 or any(period.holds(entry.date) for period in query.periods)

    if query.timely and not query.has_subject:
        matches = {number for number in query.timely if view.has(number) and is_of_the_time(view[number])}
        holders = set[int]()
    else:
        holders, matches = _real_matches(view, plan, fused)
    entries = sorted((view[number] for number in matches), key=lambda entry: entry.path)
    entries.sort(key=lambda entry: (entry.date, entry.mtime), reverse=plan.sort == "newest")
    entries.sort(key=lambda entry: not is_of_the_time(entry))
    for place, entry in enumerate(entries):
        yield Ranked(entry, 1 - place / len(entries), entry.id in holders, entry.id in fused.related)


def _tail(view: View, plan: Plan, bm25: Scores, given: set[int], score: float) -> Iterator[Ranked]:
    """Past the pool that was fused come the other matches by words, and the other notes of the query's time."""
    query, rest = plan.query, Scores()
    if len(bm25) > plan.weights.pool:
        rest = view.words.search(query.words)
        for number in _best_first(view, {number: rest[number] for number in rest.keys() - given}):
            yield Ranked(view[number], score, True, False)
    for number in [] if query.words.required else periods.timeliest(view, query.timely, view.count):
        if number not in given and number not in rest:
            yield Ranked(view[number], score, False, False)


def _best_first(view: View, scores: Scores) -> list[int]:
    """Equal scores go by path, which is looked up only for those."""
    counts = Counter(scores.values())
    tied = view.in_path_order([number for number, score in scores.items() if counts[score] > 1])
    return sorted(dict.fromkeys([*tied, *scores]), key=scores.__getitem__, reverse=True)
