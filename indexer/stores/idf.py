"""The inverse document frequency (IDF) of a word among the files that a reader may see.

Tantivy counts in all that its segments hold, denied and replaced files too. A term's score is in proportion to its
IDF, so a boost of the right IDF over Tantivy's takes those files out.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from tantivy import Query

from indexer.stores.allowed import Allowed
from indexer.stores.word_fields import PRESENT, phrase_query, term_query
from indexer.stores.word_shard import Shard

_MOST_KEPT = 20_000


class Idf:
    """Counts terms in the readable files of some shards, and weighs the queries for one of them by those counts."""

    def __init__(self, shards: Sequence[Shard], readable: Allowed, searched: Shard) -> None:
        self._shards = shards
        self._searched = searched
        self._readable = readable
        self._counts_all = readable.everything and len(shards) == 1 and not shards[0].replaced
        # With one more, a word that is in every file keeps a little weight.
        self._files = self.holders("names", PRESENT) + 1

    def holders(self, field: str, term: str) -> int:
        """Count the readable files that hold a term."""
        if self._counts_all:
            return self._shards[0].searcher.doc_freq(field, term)
        known = self._readable.holders
        if (count := known.get((field, term))) is None:
            if len(known) > _MOST_KEPT:
                known.clear()
            count = known[field, term] = sum(self._count(shard, field, term) for shard in self._shards)
        return count

    def _count(self, shard: Shard, field: str, term: str) -> int:
        most = shard.searcher.doc_freq(field, term)
        if not most or (self._readable.everything and not shard.replaced):
            return most
        query = term_query(field, term)
        if self._readable.is_quick:
            return shard.count(self._readable.within(query))
        hits = shard.searcher.search(query, most, count=False, order_by_field="id").hits
        return int(self._readable.flags[[doc_id for doc_id, _ in hits]].sum())

    def share(self, stem: str) -> float:
        """Return the share of the readable files that hold a stem."""
        return self.holders("body", stem) / self._files

    def of_body(self, stem: str) -> float:
        """BM25's IDF of a stem in the files' text. It is highest for one that no readable file holds."""
        return _bm25_idf(self.holders("body", stem), self._files)

    def of_stem(self, stem: str) -> float:
        """Return the IDF of a stem, for the matches that Tantivy does not score."""
        return math.log((self._files + 1) / (max(self.holders("body", stem), 1) + 0.5) + 0.1)

    def scored(self, field: str, words: Sequence[str], weight: float = 1.0, slop: int = 0) -> list[Query]:
        """Return the query for a term or a phrase, in a list that is empty if no readable file can match it."""
        right = 0.0
        tantivys = 0.0
        for word in words:
            if not (holders := self.holders(field, word)):
                return []
            right += _bm25_idf(holders, self._files)
            tantivys += _bm25_idf(self._searched.searcher.doc_freq(field, word), self._searched.size)
        query = phrase_query(field, words, slop)
        if slop:
            # Words that are near each other count once. Tantivy's count depends on which is the rarer in all files.
            return [Query.const_score_query(query, weight * right)]
        return [Query.boost_query(query, weight * right / tantivys)]


@lru_cache(maxsize=4096)
def _bm25_idf(holders: int, files: int) -> float:
    """BM25's IDF in single precision, as Tantivy has it, so that the boost cancels its rounding too."""
    odds = np.float32((files - holders + 0.5) / (holders + 0.5))
    return float(np.float32(math.log(np.float32(1) + odds)))
