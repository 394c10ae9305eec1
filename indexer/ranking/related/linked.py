"""Notes that are related to one by meaning, links and tags."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from math import log, sqrt

from indexer.links.graph import LinkGraph
from indexer.notes.links import IMPLIED_STYLES
from indexer.ranking.notes.links import INDEX_LINKS
from indexer.ranking.notes.pipeline import Ranked
from indexer.ranking.notes.search import search_like
from indexer.records import Entry, by_path
from indexer.view.view import View

_CANDIDATES = 40
_CITING_NOTES = 20


class Ties:
    """The files that a note is linked with, in either direction."""

    def __init__(self, graph: LinkGraph, note: Entry) -> None:
        backlinks = graph.backlinks(note)
        citing = {source.id: source for link, source in backlinks if link.style not in IMPLIED_STYLES}
        self.citing = list(citing.values())
        self.neighbours = citing.keys() | {target.id for target in graph.cited(note)}
        """Ranking counts these, which a written link ties to the note."""
        self.linked = {source.id for _, source in backlinks} | {end.id for _, end in graph.outgoing(note) if end}
        """These also include those that a tag or a block reference ties to it."""


class Related:
    def __init__(self, view: View, note: Entry, ties: Ties, within: View) -> None:
        self._view = view
        self._note = note
        self._ties = ties
        self.search = search_like(view, note, within)

    def _targets(self, source: Entry) -> set[int]:
        return {target.id for target in self._view.graph.cited(source, INDEX_LINKS)}

    def ranking(self) -> Iterator[Ranked]:
        """The search's order, with its head sorted again by what links and tags add."""
        note, linked, weights, within = (
            self._note,
            self._ties.neighbours,
            self.search.plan.weights.related,
            self.search.view,
        )
        together: Counter[int] = Counter()
        for cited in map(self._targets, self._ties.citing[:_CITING_NOTES]):
            together.update(dict.fromkeys(cited, 1 / log(len(cited) + 2)))

        def scored(ranked: Ranked) -> Ranked:
            other = ranked.entry
            bonus = (
                weights.linked * (other.id in linked)
                + weights.same_neighbours * _overlap(linked - {other.id}, self._targets(other) - {note.id})
                + weights.cited_together * min(together[other.id], 1)
                + weights.same_tags * _overlap(set(note.tags), set(other.tags))
            )
            return ranked._replace(score=ranked.score + bonus)

        rest = (ranked for ranked in self.search.ranking(set_aside=False) if ranked.entry.is_note)
        head = {ranked.entry.id: ranked for ranked in islice(rest, _CANDIDATES)}
        neighbours = (within[number] for number in linked - head.keys() if within.in_use.has(number))
        for other in sorted((entry for entry in neighbours if entry.is_note), key=by_path)[:_CANDIDATES]:
            head[other.id] = Ranked(other, 0.0, False, True)
        yield from sorted(map(scored, head.values()), key=lambda ranked: (-ranked.score, ranked.entry.path))
        yield from (ranked._replace(score=0.0) for ranked in rest if ranked.entry.id not in head)


def _overlap(one: set[int] | set[str], other: set[int] | set[str]) -> float:
    return len(one & other) / sqrt(len(one) * len(other)) if one and other else 0.0
