"""Notes that are related to one by meaning, links and tags."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from math import log, sqrt

from indexer.links.graph import LinkGraph
from indexer.notes.links import IMPLIED_STYLES
from indexer.ranking.notes.links import INDEX_LINKS
from indexer.ranking.notes.pipeline import Ranked
from indexer.ranking.notes.search import Search, copies_last
from indexer.records import Entry, by_path
from indexer.view.view import View

_CANDIDATES = 40
_CITING_NOTES = 20


class Ties:
    """The files that a note is linked with, in either direction. They are known by path, and so hold in any view."""

    def __init__(self, graph: LinkGraph, note: Entry) -> None:
        backlinks = graph.backlinks(note)
        self.citing = list(dict.fromkeys(source.path for link, source in backlinks if link.style not in IMPLIED_STYLES))
        self.neighbours = {*self.citing, *(target.path for target in graph.cited(note))}
        """Ranking counts these, which a written link ties to the note."""
        self.linked = {source.path for _, source in backlinks} | {end.path for _, end in graph.outgoing(note) if end}
        """These also include those that a tag or a block reference ties to it."""


class Related:
    def __init__(self, view: View, note: Entry, ties: Ties, search: Search, *, unlinked: bool) -> None:
        """`search` is for the notes like this one. With `unlinked`, those that are linked with it are left out."""
        self._view = view
        self._note = note
        self._ties = ties
        self._unwanted = ties.linked if unlinked else set()
        self.search = search

    def _targets(self, source: Entry) -> set[str]:
        return {target.path for target in self._view.graph.cited(source, INDEX_LINKS)}

    def ranking(self) -> Iterator[Ranked]:
        """Yield the search's order, with its head sorted again by what links and tags add."""
        return copies_last(self._with_ties())

    def _with_ties(self) -> Iterator[Ranked]:
        alike = self.search.matches_in_use()
        rest = (ranked for ranked in alike if ranked.entry.is_note and ranked.entry.path not in self._unwanted)
        head = {ranked.entry.path: ranked for ranked in islice(rest, _CANDIDATES)}
        others = map(self.search.view.in_use.get, self._ties.neighbours - head.keys() - self._unwanted)
        for other in sorted((entry for entry in others if entry and entry.is_note), key=by_path)[:_CANDIDATES]:
            head[other.path] = Ranked(other, 0.0, by_words=False, by_meaning=True)
        together = self._cited_together()
        scored = [ranked._replace(score=ranked.score + self._bonus(ranked.entry, together)) for ranked in head.values()]
        yield from sorted(scored, key=lambda ranked: (-ranked.score, ranked.entry.path))
        yield from (ranked._replace(score=0.0) for ranked in rest if ranked.entry.path not in head)

    def _cited_together(self) -> dict[str, float]:
        """Weigh each file by the notes that link both to it and to this note. One with many links counts less."""
        together: defaultdict[str, float] = defaultdict(float)
        for source in filter(None, map(self._view.get, self._ties.citing[:_CITING_NOTES])):
            cited = self._targets(source)
            for path in cited:
                together[path] += 1 / log(len(cited) + 2)
        return together

    def _bonus(self, other: Entry, together: dict[str, float]) -> float:
        weights = self.search.plan.weights.related
        neighbours = self._ties.neighbours
        return (
            (weights.linked if other.path in neighbours else 0.0)
            + weights.same_neighbours * _overlap(neighbours - {other.path}, self._targets(other) - {self._note.path})
            + weights.cited_together * min(together.get(other.path, 0.0), 1)
            + weights.same_tags * _overlap(set(self._note.tags), set(other.tags))
        )


def _overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / sqrt(len(one) * len(other)) if one and other else 0.0
